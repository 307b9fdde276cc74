#include "publish/pushgateway.h"

#include <string.h>

#include "report/formats.h"

bool sb_pushgateway_open(struct sb_server *gateway, const char *url,
                         const struct sb_network *network, struct sb_error *error)
{
    *gateway = (struct sb_server){0};
    if (strncasecmp(url, "http", 4) != 0)
        return SB_FAIL(error, SB_ERROR_INPUT, "the URL must start with http:// or https://");
    return sb_server_open(gateway, url, "SIMBENCH_PUSHGATEWAY_TOKEN", network, error) &&
           (!strstr(url, "/metrics/job") ||
            SB_FAIL(error, SB_ERROR_INPUT,
                    "give the gateway's URL without /metrics/job, and the job's name in --job"));
}

static bool write_metrics(const struct sb_archive *archive, const struct sb_tally *tally,
                          FILE *stream, struct sb_error *error)
{
    struct sb_evidence evidence;
    struct sb_report_options options = {0};
    struct sb_report report = {0};
    bool ok = sb_evidence_read(&evidence, archive->path, archive, tally, error);
    if (ok) {
        sb_keys_set_defaults(sb_report_keys, &options, &evidence.arena);
        sb_report_build(&report, &evidence, 1, &options);
        sb_report_write_prometheus(&report, stream);
    }
    sb_report_release(&report);
    sb_evidence_release(&evidence);
    return ok;
}

bool sb_pushgateway_push(struct sb_server *gateway, const char *job,
                         const struct sb_archive *archive, const struct sb_tally *tally,
                         struct sb_error *error)
{
    struct sb_http_request request = {"PUT", "Content-Type: text/plain; version=0.0.4",
                                      .body = tmpfile()};
    if (!request.body)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create a file for the metrics");
    const char *group = sb_arena_printf(&gateway->arena, "metrics/job/%s", job);
    bool ok = write_metrics(archive, tally, request.body, error) &&
              ((fflush(request.body) == 0 && !ferror(request.body)) ||
               SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write the metrics to a file")) &&
              sb_server_send(gateway, group, &request, error);
    fclose(request.body);
    return ok;
}
