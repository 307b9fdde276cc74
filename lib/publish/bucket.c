#include "publish/bucket.h"

#include <string.h>

#include "publish/variable.h"

#define STYLE_VARIABLE "AWS_S3_ADDRESSING_STYLE"

static bool read_region(const char **region, struct sb_error *error)
{
    const char *name = sb_variable_get("AWS_REGION") ? "AWS_REGION" : "AWS_DEFAULT_REGION";
    const char *value = sb_variable_get(name);
    *region = value ? value : "us-east-1";
    return !(*region)[strspn(*region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                      "0123456789_-")] ||
           SB_FAIL(error, SB_ERROR_INPUT, "%s is not the name of a region, such as eu-west-1",
                   name);
}

static bool read_endpoint(struct sb_url *endpoint, struct sb_arena *arena, struct sb_error *error)
{
    const char *name =
        sb_variable_get("AWS_ENDPOINT_URL_S3") ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL";
    const char *value = sb_variable_get(name);
    if (value && strncasecmp(value, "http", 4) != 0)
        return SB_FAIL(error, SB_ERROR_INPUT, "%s must start with http:// or https://", name);
    return !value || sb_url_parse(endpoint, value, arena, error) ||
           SB_FAIL_WITHIN(error, "%s", name);
}

/* A name with a dot would not match AWS's certificate, and other servers seldom have a host name
 * for each bucket. */
static bool read_style(struct sb_bucket *bucket, const char *name, struct sb_error *error)
{
    const char *style = sb_variable_get(STYLE_VARIABLE);
    bool possible = sb_url_can_host_bucket(bucket->endpoint, name);
    if (!style || strcmp(style, "auto") == 0) {
        bucket->in_host = possible && !bucket->endpoint && !strchr(name, '.');
        bucket->may_go_to_host = possible && !bucket->in_host;
        return true;
    }
    bucket->in_host = strcmp(style, "virtual") == 0;
    if (!bucket->in_host && strcmp(style, "path") != 0)
        return SB_FAIL(error, SB_ERROR_INPUT, STYLE_VARIABLE " must be auto, path or virtual");
    return possible || !bucket->in_host ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   STYLE_VARIABLE "=virtual puts the bucket in the host name, so the endpoint "
                                  "cannot be an IP address, nor the bucket's name have capitals "
                                  "or '_'");
}

static void set_address(struct sb_server *server, const char *region)
{
    server->address = sb_url_of_bucket(&server->url, server->bucket.endpoint, region,
                                       server->bucket.in_host, &server->arena);
}

bool sb_bucket_open(struct sb_server *server, struct sb_http_settings *settings,
                    struct sb_error *error)
{
    struct sb_sigv4_key *key = &settings->s3;
    struct sb_url endpoint = {0};
    if (!sb_variable_get_credential("AWS_ACCESS_KEY_ID", &key->id, error) ||
        !sb_variable_get_credential("AWS_SECRET_ACCESS_KEY", &key->secret, error) ||
        !sb_variable_get_credential("AWS_SESSION_TOKEN", &key->session_token, error) ||
        !read_region(&key->region, error) || !read_endpoint(&endpoint, &server->arena, error))
        return false;
    if (!key->id || !key->secret)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "s3:// needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the "
                       "environment; profiles and instance roles are not read");
    if (!settings->ca_file)
        settings->ca_file = sb_variable_get("AWS_CA_BUNDLE");
    server->bucket = (struct sb_bucket){endpoint.text, .may_change_region = true};
    if (!read_style(&server->bucket, server->url.bucket, error))
        return false;
    set_address(server, key->region);
    return true;
}

static bool asks_for_host(const char *code)
{
    static const char *const codes[] = {
        "PathStyleRequestNotAllowed", /* CoreWeave */
        "PathStyleDomainForbidden",   /* Tencent COS */
        "SecondLevelDomainForbidden", /* Alibaba OSS */
    };
    for (size_t i = 0; i < SB_COUNT(codes); i++)
        if (strcmp(code, codes[i]) == 0)
            return true;
    return false;
}

bool sb_bucket_follow(struct sb_server *server)
{
    const struct sb_http_reply *reply = &server->reply;
    struct sb_bucket *bucket = &server->bucket;
    const char **region = &server->http.settings.s3.region;
    if (bucket->may_go_to_host && asks_for_host(reply->s3_code)) {
        bucket->may_go_to_host = false;
        bucket->in_host = true;
    } else if (bucket->may_change_region && (reply->status / 100 == 3 || reply->status == 400) &&
               *reply->s3_region && strcmp(reply->s3_region, *region) != 0) {
        bucket->may_change_region = false;
        *region = sb_arena_printf(&server->arena, "%s", reply->s3_region);
    } else {
        return false;
    }
    set_address(server, *region);
    return true;
}
