#include "publish/url.h"

#include <string.h>

#define DIGITS "0123456789"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS
#define NAME_CHARACTERS ALPHANUMERIC "._-"

enum {
    HIGHEST_PORT = 65535,
};

bool sb_url_has_scheme(const char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strspn(text, ALPHANUMERIC "+-");
    return length && sb_string_starts_with(text + length, "://");
}

bool sb_path_stays_inside(const char *path)
{
    for (size_t length;; path += length + 1) {
        length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        if (!path[length])
            return true;
    }
}

static bool is_host_and_port(const char *at)
{
    size_t length = *at == '[' ? 1 + strspn(at + 1, DIGITS "abcdefABCDEF:.") : 0;
    if (length && at[length++] != ']')
        return false;
    if (!length && !(length = strspn(at, NAME_CHARACTERS)))
        return false;
    at += length;
    if (*at == ':') {
        long port = 0;
        for (at++; *at >= '0' && *at <= '9' && port <= HIGHEST_PORT; at++)
            port = 10 * port + (*at - '0');
        if (port < 1 || port > HIGHEST_PORT)
            return false;
    }
    return !*at || *at == '/';
}

static bool parse_http(const char *rest, struct sb_error *error)
{
    if (!is_host_and_port(rest))
        return SB_FAIL(error, SB_ERROR_INPUT, "the URL's host or port is not valid");
    for (const unsigned char *at = (const unsigned char *)rest; *at; at++)
        if (*at <= ' ' || *at > '~')
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "the URL holds a space or a character that is not printable ASCII; "
                           "percent-encode it, as in %%20");
    return true;
}

static bool parse_s3(struct sb_url *url, const char *rest, struct sb_arena *arena,
                     struct sb_error *error)
{
    size_t length = strspn(rest, NAME_CHARACTERS);
    url->bucket = sb_arena_copy(arena, rest, length);
    url->prefix = rest + length;
    if (!strspn(rest, ALPHANUMERIC) || (*url->prefix && *url->prefix != '/'))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the URL's bucket is not valid: write s3://BUCKET/PREFIX, and name the "
                       "server in AWS_ENDPOINT_URL");
    return !*url->prefix || sb_path_stays_inside(url->prefix + 1) ||
           SB_FAIL(error, SB_ERROR_INPUT, "a part of the URL's prefix is empty, '.' or '..'");
}

bool sb_url_parse(struct sb_url *url, const char *text, struct sb_arena *arena,
                  struct sb_error *error)
{
    bool s3 = strncasecmp(text, "s3://", 5) == 0;
    if (!s3 && strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0)
        return SB_FAIL(error, SB_ERROR_INPUT, "a URL must start with http://, https:// or s3://");
    /* Anywhere, since a password may hold a slash. */
    if (strchr(text, '@'))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the URL holds '@', but credentials do not belong in an argument, where "
                       "others can read them: %s",
                       s3 ? "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                          : "put them in ~/.netrc. In a path, write %40");
    if (strpbrk(text, "?#"))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the URL names a folder, so it cannot have a part after '?' or '#'");
    size_t start = strcspn(text, "/") + 2, length = strlen(text);
    while (length > start && text[length - 1] == '/')
        length--;
    *url = (struct sb_url){.text = sb_arena_copy(arena, text, length)};
    return s3 ? parse_s3(url, url->text + start, arena, error)
              : parse_http(url->text + start, error);
}

void sb_url_add_path(struct sb_text *text, const char *path)
{
    for (; *path; path++) {
        if (strchr(NAME_CHARACTERS "~/", *path))
            sb_text_add(text, path, 1);
        else
            sb_text_printf(text, "%%%02X", (unsigned char)*path);
    }
}

bool sb_url_can_host_bucket(const char *endpoint, const char *bucket)
{
    const char *host = endpoint ? strstr(endpoint, "://") + 3 : "s3";
    bool is_address = *host == '[' || strspn(host, DIGITS ".") == strcspn(host, ":/");
    return !is_address && !bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz" DIGITS ".-")];
}

const char *sb_url_of_bucket(const struct sb_url *url, const char *endpoint, const char *region,
                             bool in_host, struct sb_arena *arena)
{
    struct sb_text address = {0};
    if (!endpoint)
        endpoint = sb_arena_printf(arena, "https://s3.%s.amazonaws.com%s", region,
                                   sb_string_starts_with(region, "cn-") ? ".cn" : "");
    const char *host = strstr(endpoint, "://") + 3;
    if (in_host)
        sb_text_printf(&address, "%.*s%s.%s", (int)(host - endpoint), endpoint, url->bucket, host);
    else
        sb_text_printf(&address, "%s/%s", endpoint, url->bucket);
    sb_url_add_path(&address, url->prefix);
    return sb_text_finish(&address, arena);
}

const char *sb_url_path(const char *address)
{
    return strchrnul(strstr(address, "://") + 3, '/');
}

const char *sb_url_host(const char *address, struct sb_arena *arena)
{
    const char *host = strstr(address, "://") + 3;
    const char *usual = strncasecmp(address, "https:", 6) == 0 ? ":443" : ":80";
    char *copy = sb_arena_copy(arena, host, strcspn(host, "/")), *port = strrchr(copy, ':');
    if (port && strcmp(port, usual) == 0)
        *port = '\0';
    return copy;
}
