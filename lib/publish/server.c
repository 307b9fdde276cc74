#include "publish/server.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/signals.h"
#include "core/clock.h"
#include "publish/bucket.h"
#include "publish/variable.h"
#include "publish/webdav.h"

#define FIRST_WAIT_S 0.5
#define LONGEST_WAIT_S 60.0

bool sb_server_open(struct sb_server *server, const char *url, const char *token_variable,
                    const struct sb_network *network, struct sb_error *error)
{
    struct sb_http_settings settings = {.stall_timeout_s = network->stall_timeout_s,
                                        .ca_file = network->ca_file,
                                        .netrc_file = sb_variable_get("NETRC")};
    *server = (struct sb_server){.network = network, .token_variable = token_variable};
    if (!sb_url_parse(&server->url, url, &server->arena, error))
        return false;
    if (network->ca_file && access(network->ca_file, R_OK) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot read the CA file '%s'",
                             network->ca_file);
    server->address = server->url.text;
    bool ok = server->url.bucket
                  ? sb_bucket_open(server, &settings, error)
                  : sb_variable_get_credential(token_variable, &settings.token, error);
    if (!settings.ca_file)
        settings.ca_file = sb_variable_get("SSL_CERT_FILE");
    return ok && sb_http_open(&server->http, &settings, error);
}

static void add_remedy(const struct sb_server *server, struct sb_error *error)
{
    long status = server->reply.status;
    struct sb_error cause = *error;
    if (status / 100 == 3)
        sb_error_set(error, cause.kind, "%s, a redirect; %s", cause.message,
                     server->url.bucket ? "set AWS_REGION to the bucket's region"
                                        : "give the URL that it leads to");
    else if ((status == 401 || status == 403) && !server->url.bucket)
        sb_error_set(error, cause.kind, "%s; check the credentials in ~/.netrc or %s",
                     cause.message, server->token_variable);
}

/* Doubles each time. The random part keeps many hosts from coming back together. */
static double next_wait_s(const struct sb_server *server, int64_t retries_made)
{
    double share = 0.5 + 0.5 * fmod(sb_clock_now_s() * 1e4, 1);
    double backoff_s = share * fmin(ldexp(FIRST_WAIT_S, (int)retries_made), LONGEST_WAIT_S);
    return fmax(backoff_s, fmin(server->reply.retry_after_s, LONGEST_WAIT_S));
}

static void wait_unless_stopped(double wait_s)
{
    double end_s = sb_clock_now_s() + wait_s;
    while (!sb_signals_stop_request() && sb_clock_now_s() < end_s)
        sb_clock_sleep(0.02);
}

/* One try, and one more after each refusal that says what to change. */
static bool attempt(struct sb_server *server, const char *name,
                    const struct sb_http_request *request, struct sb_error *error)
{
    struct sb_text url = {0};
    bool ok;
    do {
        sb_text_truncate(&url, 0);
        sb_text_printf(&url, "%s/", server->address);
        sb_url_add_path(&url, name);
        ok = sb_http_send(&server->http, url.data, request, &server->reply, error);
    } while (!ok && server->url.bucket && sb_bucket_follow(server));
    if (!ok && request->needs_folder && !server->url.bucket &&
        sb_webdav_make_folders(&server->http, url.data, &server->reply, error))
        ok = sb_http_send(&server->http, url.data, request, &server->reply, error);
    sb_text_release(&url);
    return ok;
}

bool sb_server_send(struct sb_server *server, const char *name,
                    const struct sb_http_request *request, struct sb_error *error)
{
    for (int64_t retries = 0; !sb_signals_stop_request(); retries++) {
        if (attempt(server, name, request, error))
            return true;
        if (sb_signals_stop_request())
            break;
        add_remedy(server, error);
        sb_error_prefix(error, "%s %s/%s", request->method, server->url.text,
                        sb_excerpt(name).text);
        if (!server->reply.transient)
            return false;
        if (retries == server->network->retries)
            return retries && SB_FAIL_WITHIN(error, "gave up after %d attempts", (int)retries + 1);
        double wait_s = next_wait_s(server, retries);
        server->network->on_retry(error, wait_s);
        wait_unless_stopped(wait_s);
    }
    server->reply = (struct sb_http_reply){0};
    return SB_FAIL(error, SB_ERROR_SYSTEM, "the transfer was interrupted");
}

bool sb_server_read(struct sb_server *server, const char *name, struct sb_text *text,
                    struct sb_error *error)
{
    struct sb_http_request request = {"GET", .text = text, .limit_bytes = SB_LARGEST_LIST_BYTES};
    return sb_server_send(server, name, &request, error);
}

bool sb_server_lacks_it(const struct sb_server *server)
{
    return server->reply.status == 404 || server->reply.status == 410;
}

void sb_server_release(struct sb_server *server)
{
    sb_http_release(&server->http);
    sb_arena_release(&server->arena);
    *server = (struct sb_server){0};
}
