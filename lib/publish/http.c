#include "publish/http.h"

/* The options that replace CURLOPT_REDIR_PROTOCOLS are unknown to libraries before 7.85. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/signals.h"
#include "base/units.h"
#include "core/clock.h"

/* A region goes into a host name, so nothing else of the server's text is taken. */
#define SCAN_REGION "%47[A-Za-z0-9_-]"

enum {
    /* 7.61.0, which brought bearer tokens. Earlier ones would send none. */
    OLDEST_LIBCURL = 0x073d00,
    LEAST_PROGRESS_BYTES = 1024,
    MOST_REDIRECTS = 5,
    /* Only for a larger body is it worth waiting to hear whether the server wants it. */
    SMALL_BODY_BYTES = 1 << 20,
};

#define EACH_FUNCTION(X)                                                                           \
    X(curl_version_info)                                                                           \
    X(curl_getdate)                                                                                \
    X(curl_easy_init)                                                                              \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_perform)                                                                           \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_strerror)                                                                          \
    X(curl_easy_cleanup)                                                                           \
    X(curl_slist_append)                                                                           \
    X(curl_slist_free_all)

/* The header wraps these two in macros that check their arguments and call them directly. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    EACH_FUNCTION(DECLARE)
    bool loaded;
} library;

struct transfer {
    const struct sb_http *http;
    const struct sb_http_request *request;
    struct sb_http_reply *reply;
    struct curl_slist *headers;
    CURLcode setup; /* the first option that was refused */
    uint64_t received_bytes;
    curl_off_t moved_bytes;
    double moved_at_s;
    bool stalled, remark_full;
    int local_errno;
    size_t remark_length;
    char remark[4096]; /* the start of a body that is not the file that was asked for */
    char cause[CURL_ERROR_SIZE];
};

/* It stays loaded: its TLS library has handlers that run at exit. */
static bool load(struct sb_error *error)
{
    const char *path = getenv("SIMBENCH_LIBCURL");
    void *opened = dlopen(path && *path ? path : "libcurl.so.4", RTLD_NOW);
    if (!opened)
        return SB_FAIL(error, SB_ERROR_SYSTEM,
                       "a URL needs libcurl: install it (libcurl4 on Debian), or name the file in "
                       "SIMBENCH_LIBCURL: %s",
                       dlerror());
    library.loaded = true;
#define LOOK_UP(name)                                                                              \
    library.name = __extension__(__typeof__(name) *) dlsym(opened, #name);                         \
    library.loaded &= library.name != NULL;
    EACH_FUNCTION(LOOK_UP)
    return library.loaded ||
           SB_FAIL(error, SB_ERROR_SYSTEM, "the library lacks the functions of libcurl");
}

bool sb_http_open(struct sb_http *http, const struct sb_http_settings *settings,
                  struct sb_error *error)
{
    *http = (struct sb_http){.settings = *settings};
    if (!library.loaded && !load(error))
        return false;
    http->handle = library.curl_easy_init();
    if (!http->handle)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "libcurl cannot start");
    const curl_version_info_data *version = library.curl_version_info(CURLVERSION_FIRST);
    return version->version_num >= OLDEST_LIBCURL ||
           SB_FAIL(error, SB_ERROR_SYSTEM, "a URL needs libcurl 7.61 or later, but this is %s",
                   version->version);
}

void sb_http_release(struct sb_http *http)
{
    if (http->handle)
        library.curl_easy_cleanup(http->handle);
    *http = (struct sb_http){0};
}

static long status_of(const struct transfer *transfer)
{
    long status = 0;
    library.curl_easy_getinfo(transfer->http->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_get(const struct sb_http_request *request)
{
    return request->file || request->text;
}

static size_t keep_remark(struct transfer *transfer, const char *bytes, size_t length)
{
    size_t room = sizeof transfer->remark - 1 - transfer->remark_length;
    size_t kept = length < room ? length : room;
    memcpy(transfer->remark + transfer->remark_length, bytes, kept);
    transfer->remark_length += kept;
    transfer->remark_full = kept < length;
    return kept;
}

static size_t on_bytes(char *bytes, size_t one, size_t length, void *context)
{
    struct transfer *transfer = context;
    const struct sb_http_request *request = transfer->request;
    (void)one;
    if (!is_get(request) || status_of(transfer) != 200)
        return keep_remark(transfer, bytes, length);
    transfer->received_bytes += length;
    transfer->reply->too_large = transfer->received_bytes > request->limit_bytes;
    if (transfer->reply->too_large)
        return 0;
    if (request->text)
        sb_text_add(request->text, bytes, length);
    else if (fwrite(bytes, 1, length, request->file) != length)
        transfer->local_errno = errno;
    return transfer->local_errno ? 0 : length;
}

/* A number of seconds, or a date. libcurl reads it only from 7.66 on. */
static double read_retry_after_s(const char *value)
{
    if (!value[strspn(value, "0123456789")])
        return strtod(value, NULL);
    return fmax(0, (double)library.curl_getdate(value, NULL) - sb_clock_unix_s());
}

static size_t on_header(char *bytes, size_t one, size_t length, void *context)
{
    struct sb_http_reply *reply = context;
    char line[128], name[32], value[64];
    (void)one;
    snprintf(line, sizeof line, "%.*s", (int)length, bytes);
    if (sscanf(line, "%31[^:]: %63[^\r\n]", name, value) != 2)
        return length;
    if (strcasecmp(name, "Retry-After") == 0)
        reply->retry_after_s = read_retry_after_s(value);
    else if (strcasecmp(name, "x-amz-bucket-region") == 0)
        sscanf(value, SCAN_REGION, reply->s3_region);
    return length;
}

static size_t on_room(char *room, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t got = fread(room, 1, size * count, transfer->request->body);
    if (ferror(transfer->request->body))
        transfer->local_errno = errno;
    return transfer->local_errno ? CURL_READFUNC_ABORT : got;
}

/* libcurl starts over by itself when a connection that it kept turns out to be closed. */
static int on_seek(void *body, curl_off_t offset, int origin)
{
    return fseeko(body, offset, origin) == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

/* Called at least once a second. libcurl's own limit would let a byte a second go on for ever. */
static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    struct transfer *transfer = context;
    double now_s = sb_clock_now_s();
    (void)to_get, (void)to_send;
    if (llabs(got + sent - transfer->moved_bytes) >= LEAST_PROGRESS_BYTES) {
        transfer->moved_bytes = got + sent;
        transfer->moved_at_s = now_s;
    }
    transfer->stalled = now_s - transfer->moved_at_s > transfer->http->settings.stall_timeout_s;
    return transfer->stalled || sb_signals_stop_request();
}

static void note_setup(struct transfer *transfer, CURLcode code)
{
    if (transfer->setup == CURLE_OK)
        transfer->setup = code;
}

#define SET(option, value)                                                                         \
    note_setup(transfer, library.curl_easy_setopt(transfer->http->handle, CURLOPT_##option, value))

static void add_header(struct transfer *transfer, const char *line)
{
    struct curl_slist *headers = library.curl_slist_append(transfer->headers, line);
    if (headers)
        transfer->headers = headers;
    else
        note_setup(transfer, CURLE_OUT_OF_MEMORY);
}

static void set_credentials(struct transfer *transfer, const char *url, struct sb_arena *arena)
{
    const struct sb_http_settings *settings = &transfer->http->settings;
    const struct sb_http_request *request = transfer->request;
    if (settings->s3.region) {
        struct sb_strings headers = {0};
        struct sb_sigv4_request signed_part = {request->method, url, request->body_sha256,
                                               (time_t)sb_clock_unix_s()};
        if (!sb_sigv4_sign(&settings->s3, &signed_part, &headers, arena))
            note_setup(transfer, CURLE_OUT_OF_MEMORY);
        for (size_t i = 0; i < headers.count; i++)
            add_header(transfer, headers.items[i]);
    } else if (settings->token) {
        SET(HTTPAUTH, (long)CURLAUTH_BEARER);
        SET(XOAUTH2_BEARER, settings->token);
    } else {
        SET(NETRC, (long)CURL_NETRC_OPTIONAL);
        SET(NETRC_FILE, settings->netrc_file);
    }
}

static void set_body(struct transfer *transfer, FILE *body)
{
    struct stat status = {0};
    if (fseeko(body, 0, SEEK_SET) != 0 || fstat(fileno(body), &status) != 0)
        transfer->local_errno = errno;
    SET(UPLOAD, 1L);
    SET(INFILESIZE_LARGE, (curl_off_t)status.st_size);
    SET(READFUNCTION, on_room);
    SET(READDATA, transfer);
    SET(SEEKFUNCTION, on_seek);
    SET(SEEKDATA, body);
    if (status.st_size < SMALL_BODY_BYTES)
        add_header(transfer, "Expect:");
}

static void set_download(struct transfer *transfer, const char *url)
{
    const struct sb_http_request *request = transfer->request;
    bool secure = strncasecmp(url, "https:", 6) == 0;
    if (request->text)
        sb_text_release(request->text);
    else if (fseeko(request->file, 0, SEEK_SET) != 0 || ftruncate(fileno(request->file), 0) != 0)
        transfer->local_errno = errno;
    /* A session token is an ordinary header, which libcurl would pass on to any host. */
    SET(FOLLOWLOCATION, (long)!transfer->http->settings.s3.region);
    SET(MAXREDIRS, (long)MOST_REDIRECTS);
    SET(REDIR_PROTOCOLS, (long)(CURLPROTO_HTTPS | (secure ? 0 : CURLPROTO_HTTP)));
}

static void set_options(struct transfer *transfer, const char *url)
{
    const struct sb_http_request *request = transfer->request;
    struct sb_arena arena = {0};
    SET(URL, url);
    SET(USERAGENT, sb_arena_printf(&arena, "simbench/%s", sb_version));
    SET(ERRORBUFFER, transfer->cause);
    SET(WRITEFUNCTION, on_bytes);
    SET(WRITEDATA, transfer);
    SET(HEADERFUNCTION, on_header);
    SET(HEADERDATA, transfer->reply);
    SET(XFERINFOFUNCTION, on_progress);
    SET(XFERINFODATA, transfer);
    SET(NOPROGRESS, 0L);
    if (transfer->http->settings.ca_file)
        SET(CAINFO, transfer->http->settings.ca_file);
    if (request->body)
        set_body(transfer, request->body);
    else if (is_get(request))
        set_download(transfer, url);
    else
        SET(CUSTOMREQUEST, request->method);
    set_credentials(transfer, url, &arena);
    if (request->header)
        add_header(transfer, request->header);
    SET(HTTPHEADER, transfer->headers);
    sb_arena_release(&arena);
}

static bool is_transient(CURLcode code)
{
    static const CURLcode transient[] = {
        CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,
        CURLE_SSL_CONNECT_ERROR,    CURLE_SEND_ERROR,      CURLE_RECV_ERROR,
        CURLE_GOT_NOTHING,          CURLE_PARTIAL_FILE,    CURLE_HTTP2,
        CURLE_HTTP2_STREAM,
    };
    for (size_t i = 0; i < SB_COUNT(transient); i++)
        if (transient[i] == code)
            return true;
    return false;
}

static bool explain_break(const struct transfer *transfer, CURLcode code, struct sb_error *error)
{
    transfer->reply->transient = transfer->stalled || is_transient(code);
    if (transfer->stalled)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "the transfer stalled for %s",
                       sb_format_duration(transfer->http->settings.stall_timeout_s).text);
    if (transfer->reply->too_large)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "the server sends more than %s",
                       sb_format_size(transfer->request->limit_bytes).text);
    /* The detail may quote the address of a proxy, with its password. */
    bool detailed = *transfer->cause && !strchr(transfer->cause, '@');
    return SB_FAIL(error, code == CURLE_SSL_CACERT_BADFILE ? SB_ERROR_INPUT : SB_ERROR_SYSTEM,
                   "%s%s", detailed ? transfer->cause : library.curl_easy_strerror(code),
                   code == CURLE_PEER_FAILED_VERIFICATION ? "; --ca-file names a private CA" : "");
}

static void read_s3_error(const char *body, struct sb_http_reply *reply)
{
    const char *code = strstr(body, "<Code>"), *region = strstr(body, "<Region>");
    if (code)
        sscanf(code, "<Code>%47[A-Za-z0-9]", reply->s3_code);
    if (region && !*reply->s3_region)
        sscanf(region, "<Region>" SCAN_REGION, reply->s3_region);
}

/* Of the server's words only S3's error code is shown: the rest may repeat our credentials. */
static bool judge_status(const struct transfer *transfer, struct sb_error *error)
{
    struct sb_http_reply *reply = transfer->reply;
    long status = reply->status = status_of(transfer);
    if (is_get(transfer->request) ? status == 200 : status / 100 == 2)
        return true;
    const char *code = reply->s3_code;
    if (transfer->http->settings.s3.region)
        read_s3_error(transfer->remark, reply);
    reply->transient = status == 408 || status == 429 || status == 500 ||
                       (status >= 502 && status <= 504) || strcmp(code, "RequestTimeout") == 0;
    return SB_FAIL(error, SB_ERROR_SYSTEM, "the server answers HTTP %ld%s%s", status,
                   *code ? " " : "", code);
}

bool sb_http_send(struct sb_http *http, const char *url, const struct sb_http_request *request,
                  struct sb_http_reply *reply, struct sb_error *error)
{
    struct transfer transfer = {
        .http = http, .request = request, .reply = reply, .moved_at_s = sb_clock_now_s()};
    *reply = (struct sb_http_reply){0};
    set_options(&transfer, url);
    CURLcode code = transfer.setup;
    if (code == CURLE_OK && !transfer.local_errno)
        code = library.curl_easy_perform(http->handle);
    if (request->file && fflush(request->file) != 0)
        transfer.local_errno = errno;
    errno = transfer.local_errno;
    bool ok = transfer.local_errno
                  ? SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot %s the local file",
                                  request->body ? "read" : "write")
              : code == CURLE_OK || transfer.remark_full ? judge_status(&transfer, error)
                                                         : explain_break(&transfer, code, error);
    library.curl_easy_reset(http->handle); /* it points into this frame */
    library.curl_slist_free_all(transfer.headers);
    return ok;
}
