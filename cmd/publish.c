#include <string.h>

#include "base/signals.h"
#include "base/units.h"
#include "cmd/open_options.h"
#include "cmd/summary.h"
#include "publish/pushgateway.h"
#include "publish/upload.h"

struct options {
    const char *to, *pushgateway, *job;
    bool replace;
    struct sb_open_settings open;
};

#define AT(field) .offset = offsetof(struct options, field)

static const struct sb_key publish_options[] = {
    {.name = "to",
     .type = SB_KEY_TEXT,
     AT(to),
     .value_name = "URL",
     .help = "The folder that is to be the archive: http://, https:// or s3://BUCKET/PREFIX."},
    {.name = "replace",
     .type = SB_KEY_FLAG,
     AT(replace),
     .help = "Remove another archive that is at that URL."},
    {.name = "pushgateway",
     .type = SB_KEY_TEXT,
     AT(pushgateway),
     .value_name = "URL",
     .help = "Send the statuses and figures to this Prometheus Pushgateway."},
    {.name = "job",
     .type = SB_KEY_TEXT,
     AT(job),
     .value_name = "NAME",
     .fallback = "simbench",
     .check = sb_name_check,
     .help = "The job on the Pushgateway, whose earlier figures they replace."},
    {0},
};

static bool check_usage(const struct options *options, const struct sb_arguments *arguments,
                        struct sb_error *error)
{
    const char *fault = arguments->operands.count != 1 ? "publish takes one ARCHIVE"
                        : !options->to && !options->pushgateway
                            ? "publish needs --to, --pushgateway or both"
                        : options->replace && !options->to ? "--replace needs --to"
                        : !options->pushgateway && sb_strings_contain(&arguments->given, "job")
                            ? "--job needs --pushgateway"
                            : NULL;
    return !fault || SB_FAIL(error, SB_ERROR_INPUT, "%s; see 'simbench publish --help'", fault);
}

static void print_done(const char *what, const struct sb_server *server)
{
    struct sb_text url = {0};
    sb_text_add_printable(&url, server->url.text, strlen(server->url.text));
    printf("%s to %s\n", what, url.data);
    fflush(stdout);
    sb_text_release(&url);
}

static bool upload(const struct sb_archive *archive, struct sb_server *server, bool replace,
                   struct sb_error *error)
{
    struct sb_upload_result result;
    if (!sb_upload_archive(archive, server, replace, &result, error))
        return false;
    if (!result.confirmed)
        fputs("simbench: the server lets us write but not read, so neither what it held before nor "
              "what it holds now was checked\n",
              stderr);
    print_done(sb_arena_printf(&server->arena, "Published %zu files (%s)", result.file_count,
                               sb_format_size(result.bytes).text),
               server);
    return true;
}

static bool send_all(const struct sb_opened *opened, const struct options *options,
                     struct sb_server *store, struct sb_server *gateway, struct sb_error *error)
{
    const struct sb_tally *tally = &opened->verification.tally;
    struct sb_text verdict = {0};
    sb_summary_add_verdict(&opened->archive, tally, &verdict);
    puts(verdict.data);
    sb_text_release(&verdict);
    sb_signals_catch();
    if (options->to && !upload(&opened->archive, store, options->replace, error))
        return false;
    if (!options->pushgateway)
        return true;
    if (!sb_pushgateway_push(gateway, options->job, &opened->archive, tally, error))
        return false;
    print_done(sb_arena_printf(&gateway->arena, "Pushed the job %s", options->job), gateway);
    return true;
}

static bool publish(const char *path, const struct options *options, struct sb_error *error)
{
    const struct sb_network *network = &options->open.network;
    struct sb_server store = {0}, gateway = {0};
    struct sb_opened opened = {0};
    bool ok = (!options->to ||
               sb_server_open(&store, options->to, SB_ARCHIVE_TOKEN_VARIABLE, network, error) ||
               SB_FAIL_WITHIN(error, "--to")) &&
              (!options->pushgateway ||
               sb_pushgateway_open(&gateway, options->pushgateway, network, error) ||
               SB_FAIL_WITHIN(error, "--pushgateway")) &&
              sb_open_verified(&opened, path, &options->open, error) &&
              send_all(&opened, options, &store, &gateway, error);
    sb_opened_release(&opened);
    sb_server_release(&gateway);
    sb_server_release(&store);
    return ok;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {.open = SB_OPEN_SETTINGS};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(&sb_publish_command, argc, argv, (void *[]){&options, &options.open},
                               &arguments, arena, &status))
        return status;
    return check_usage(&options, &arguments, &error) &&
                   publish(arguments.operands.items[0], &options, &error)
               ? SB_EXIT_OK
               : sb_command_fail_or_stop(&error);
}

const struct sb_command sb_publish_command = {
    .name = "publish",
    .operands = "ARCHIVE",
    .summary = "Upload an archive, or push its figures to Prometheus",
    .details = "Verifies the archive, and sends it by HTTP PUT or to S3, with SHA256SUMS last. "
               "Credentials come from ~/.netrc, SIMBENCH_HTTP_TOKEN or the AWS variables, never "
               "from the URL. It exits with 0 once all is sent, even if cases failed, with 1 if "
               "the archive does not verify, and with 3 if a server fails or refuses.",
    .example = "simbench publish simbench-results/nightly --to s3://bench/2026/nightly\n"
               "simbench publish simbench-results/nightly --pushgateway http://localhost:9091",
    .options = {publish_options, sb_open_options},
    .run = run,
};
