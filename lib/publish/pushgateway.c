#include "publish/pushgateway.h"

#include <string.h>

#include "report/prometheus.h"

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

bool sb_pushgateway_push(struct sb_server *gateway, const char *job,
                         const struct sb_archive *archive, const struct sb_tally *tally,
                         struct sb_error *error)
{
    struct sb_http_request request = {"PUT", "Content-Type: text/plain; version=0.0.4",
                                      .body = tmpfile()};
    if (!request.body)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create a file for the metrics");
    const char *group = sb_arena_printf(&gateway->arena, "metrics/job/%s", job);
    bool ok = sb_prometheus_write(archive, tally, request.body, error) &&
              ((fflush(request.body) == 0 && !ferror(request.body)) ||
               SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write the metrics to a file")) &&
              sb_server_send(gateway, group, &request, error);
    fclose(request.body);
    return ok;
}
