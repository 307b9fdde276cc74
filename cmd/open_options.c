#include "cmd/open_options.h"

#include <string.h>

#include "base/signals.h"
#include "base/units.h"

#define AT(field) .offset = offsetof(struct sb_open_settings, field)

const struct sb_key sb_open_options[] = {
    {.name = "key",
     .type = SB_KEY_TEXT,
     AT(key),
     .value_name = "PUB.pem",
     .check = sb_key_check_path,
     .help = "Accept only an archive that was signed for this Ed25519 public key."},
    {.name = "ca_file",
     .type = SB_KEY_TEXT,
     AT(network.ca_file),
     .value_name = "FILE",
     .check = sb_key_check_path,
     .help = "For https: the certificates of a private CA, in PEM form."},
    {.name = "retries",
     .type = SB_KEY_INTEGER,
     AT(network.retries),
     .fallback = "5",
     .max = 100,
     .help = "How often to repeat a request whose failure may pass."},
    {.name = "stall_timeout",
     .type = SB_KEY_DURATION,
     AT(network.stall_timeout_s),
     .fallback = "30s",
     .min = 0.1,
     .max = 86400,
     .help = "End a request that moves less than 1 KiB in this time."},
    {.name = "max_download",
     .type = SB_KEY_SIZE,
     AT(max_download_bytes),
     .fallback = "16GiB",
     .help = "The most to fetch of an archive that is given by its URL."},
    {0},
};

void sb_print_retry(const struct sb_error *cause, double wait_s)
{
    struct sb_text line = {0};
    sb_text_add_printable(&line, cause->message, strlen(cause->message));
    fprintf(stderr, "simbench: %s; trying again in %s\n", line.data,
            sb_format_duration(wait_s).text);
    sb_text_release(&line);
}

int sb_command_fail_or_stop(const struct sb_error *error)
{
    int status = sb_command_fail(error);
    return sb_signals_stop_request() ? SB_EXIT_SIGNAL + sb_signals_stop_request() : status;
}
