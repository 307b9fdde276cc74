#include "soak/options.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "soak/progress.h"

struct setting {
    enum sb_soak_column resource;
    double value;
};

/* 0 if the name is unknown. */
static int find_signal(const char *name)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT},
                   {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2},
                   {"ALRM", SIGALRM}, {"TERM", SIGTERM}, {"WINCH", SIGWINCH}};
    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < SB_COUNT(signals); i++)
        if (strcasecmp(name, signals[i].name) == 0 ||
            strcmp(name, sb_format_number(signals[i].number).text) == 0)
            return signals[i].number;
    return 0;
}

static bool check_signal(const char *text, struct sb_error *error)
{
    return find_signal(text) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a signal to stop with; give SIGTERM, SIGINT, SIGHUP, SIGQUIT, "
                   "SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH or SIGKILL",
                   sb_excerpt(text).text);
}

static bool parse_resource(const char *name, enum sb_soak_column *resource, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    SB_SOAK_EACH_COLUMN (column) {
        *resource = column;
        if (sb_soak_is_resource(column) && strcmp(name, sb_soak_columns[column].name) == 0)
            return true;
    }
    SB_SOAK_EACH_COLUMN (column)
        if (sb_soak_is_resource(column))
            sb_strings_add(&known, sb_soak_columns[column].name, &arena);
    sb_text_add_hint(&hint, name, &known);
    sb_error_set(error, SB_ERROR_INPUT, "unknown resource '%s'; %s", sb_excerpt(name).text,
                 sb_text_finish(&hint, &arena));
    sb_arena_release(&arena);
    return false;
}

static bool parse_amount(const char *text, struct setting *setting, struct sb_error *error)
{
    uint64_t bytes;
    if (!sb_soak_is_bytes(setting->resource))
        return sb_parse_number(text, &setting->value, error) &&
               (setting->value >= 0 || SB_FAIL(error, SB_ERROR_INPUT, "the amount is negative"));
    if (!sb_parse_size(text, &bytes, error))
        return false;
    setting->value = (double)bytes;
    return true;
}

/* "50MiB/h", "3/10m" or "any". */
static bool parse_rate(char *text, struct setting *setting, struct sb_arena *arena,
                       struct sb_error *error)
{
    double period_s;
    setting->value = INFINITY;
    if (strcmp(text, "any") == 0)
        return true;
    const char *amount = strsep(&text, "/");
    if (!text || !*text)
        return SB_FAIL(error, SB_ERROR_INPUT, "a rate needs a time, as in %s/h",
                       sb_excerpt(amount).text);
    const char *period = strchr("0123456789.", *text) ? text : sb_arena_printf(arena, "1%s", text);
    if (!parse_amount(amount, setting, error) || !sb_parse_duration(period, &period_s, error))
        return false;
    setting->value *= 3600 / period_s;
    return isfinite(setting->value) || SB_FAIL(error, SB_ERROR_INPUT, "the time is too short");
}

static bool parse_setting(const char *text, bool is_rate, struct setting *setting,
                          struct sb_error *error)
{
    struct sb_arena arena = {0};
    char *value = sb_arena_strdup(&arena, text);
    const char *name = strsep(&value, "=");
    bool ok = value ? parse_resource(name, &setting->resource, error) &&
                          (is_rate ? parse_rate(value, setting, &arena, error)
                                   : parse_amount(value, setting, error))
                    : SB_FAIL(error, SB_ERROR_INPUT, "expected a setting such as memory_bytes=%s",
                              is_rate ? "50MiB/h" : "64GiB");
    sb_arena_release(&arena);
    return ok || SB_FAIL_WITHIN(error, "'%s'", sb_excerpt(text).text);
}

static bool check_rate(const char *text, struct sb_error *error)
{
    return parse_setting(text, true, &(struct setting){0}, error);
}

static bool check_limit(const char *text, struct sb_error *error)
{
    return parse_setting(text, false, &(struct setting){0}, error);
}

static bool check_summary(const char *text, struct sb_error *error)
{
    const char *name = sb_soak_summary_name(text);
    return (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' does not name a file", sb_excerpt(text).text);
}

#define AT(field) .offset = offsetof(struct sb_soak_options, field)
#define TIME(field) .type = SB_KEY_DURATION, AT(field)
#define POSITIVE .min = 0.001, .max = 0x1p63

const struct sb_key sb_soak_keys[] = {
    {.name = "duration",
     TIME(duration_s),
     POSITIVE,
     .help = "When to stop a command that never ends by itself."},
    {.name = "min_duration",
     TIME(min_duration_s),
     .help = "The shortest run that can pass: by default the duration, if there is one."},
    {.name = "max_duration",
     TIME(max_duration_s),
     POSITIVE,
     .help = "The longest that a command which ends by itself may take."},
    {.name = "interval",
     TIME(interval_s),
     POSITIVE,
     .fallback = "1s",
     .help = "The mean time between samples."},
    {.name = "warmup", TIME(warmup_s), .help = "How much of the start is not judged for growth."},
    {.name = "startup_timeout",
     TIME(startup_timeout_s),
     POSITIVE,
     .help = "The longest wait for the first progress: by default the stall timeout."},
    {.name = "stall_timeout",
     TIME(stall_timeout_s),
     POSITIVE,
     .takes_none = true,
     .help = "The longest pause in progress: by default learned from the run. With none, the job "
             "may be idle."},
    {.name = "progress",
     .type = SB_KEY_TEXT,
     AT(progress),
     .value_name = "PATH",
     .check = sb_key_check_path,
     .help = "Only a change of this file or folder counts as progress."},
    {.name = "progress_pattern",
     .type = SB_KEY_TEXT,
     AT(progress_pattern),
     .value_name = "REGEX",
     .check = sb_progress_check_pattern,
     .help = "Only a counter in the output counts as progress: the one group of this pattern."},
    {.name = "traffic",
     .type = SB_KEY_COMMAND,
     AT(traffic),
     .help = "Load for a server. It is not measured, and is run again whenever it ends."},
    {.name = "ready",
     .type = SB_KEY_COMMAND,
     AT(ready),
     .help = "Tried until it exits with 0, before the traffic starts."},
    {.name = "pid",
     .type = SB_KEY_INTEGER,
     AT(pid),
     .value_name = "PID",
     .min = 1,
     .max = INT32_MAX,
     .help = "Watch this running process and its children, in place of a command."},
    {.name = "cgroup",
     .type = SB_KEY_TEXT,
     AT(cgroup),
     .value_name = "PATH",
     .check = sb_key_check_path,
     .help = "Watch the processes of this control group, in place of a command."},
    {.name = "stop_signal",
     .type = SB_KEY_TEXT,
     AT(stop_signal),
     .value_name = "SIGNAL",
     .fallback = "SIGTERM",
     .check = check_signal,
     .help = "What the command gets at the end of the duration."},
    {.name = "stop_timeout",
     TIME(stop_timeout_s),
     POSITIVE,
     .fallback = "30s",
     .help = "How long it may take to obey."},
    {.name = "exit_grace",
     TIME(exit_grace_s),
     .help = "How long children may outlive the command: by default the case's own, or 5s."},
    {.name = "summary",
     .type = SB_KEY_TEXT,
     AT(summary),
     .value_name = "FILE",
     .check = check_summary,
     .help = "A file that the command must write. It is copied into the case's work folder."},
    {.name = "allow",
     .type = SB_KEY_TEXTS,
     AT(allow),
     .value_name = "RESOURCE=RATE",
     .check = check_rate,
     .help = "Growth that passes, such as memory_bytes=50MiB/h, fds=2/d or threads=any."},
    {.name = "limit",
     .type = SB_KEY_TEXTS,
     AT(limit),
     .value_name = "RESOURCE=AMOUNT",
     .check = check_limit,
     .help = "A ceiling, such as memory_bytes=8GiB: going over it fails."},
    {.name = "watch",
     .type = SB_KEY_TEXTS,
     AT(watch),
     .value_name = "PATH",
     .check = sb_key_check_path,
     .help = "A folder whose bytes are judged too, as watched_bytes."},
    {.name = "heaps",
     .type = SB_KEY_CHOICE,
     AT(heaps),
     .choices = (const char *const[]){"on", "off", NULL},
     .fallback = "on",
     .help = "Whether to read the live memory of malloc, Python, PyTorch, Node.js, Go and JVMs."},
    {.name = "trace_allocations",
     .type = SB_KEY_FLAG,
     AT(trace_allocations),
     .help = "Name the call stacks whose memory grows."},
    {0},
};

double sb_soak_longest_s(const struct sb_soak_options *options)
{
    return fmax(options->duration_s, options->max_duration_s);
}

int sb_soak_stop_signal(const struct sb_soak_options *options)
{
    return sb_soak_is_attached(options) ? SIGTERM : find_signal(options->stop_signal);
}

static bool check_repeats(const struct sb_strings *settings, const char *key,
                          struct sb_error *error)
{
    for (size_t i = 0; i < settings->count; i++) {
        size_t length = strcspn(settings->items[i], "=");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strncmp(settings->items[earlier], settings->items[i], length + 1) == 0)
                return SB_FAIL(error, SB_ERROR_INPUT, "'%s' names %.*s twice", key, (int)length,
                               settings->items[i]);
    }
    return true;
}

static bool check_target(const struct sb_soak_options *options, struct sb_error *error)
{
    const char *key = options->pid ? "pid" : "cgroup";
    if (options->pid && options->cgroup)
        return SB_FAIL(error, SB_ERROR_INPUT, "give 'pid' or 'cgroup', not both");
    if (!(options->duration_s > 0))
        return SB_FAIL(error, SB_ERROR_INPUT, "'%s' needs a 'duration' to watch for", key);
    return !(options->progress_pattern || options->trace_allocations) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' needs a command that simbench starts, so it does not go with '%s'",
                   options->progress_pattern ? "progress_pattern" : "trace_allocations", key);
}

bool sb_soak_options_check(const struct sb_soak_options *options, struct sb_error *error)
{
    double end_s = options->duration_s > 0       ? options->duration_s
                   : options->max_duration_s > 0 ? options->max_duration_s
                                                 : INFINITY;
    if (options->max_duration_s > 0 && options->max_duration_s <= options->duration_s)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'max_duration' would end the soak before 'duration' does; give only one");
    if (options->min_duration_s > end_s)
        return SB_FAIL(error, SB_ERROR_INPUT, "'min_duration' is longer than the soak may run");
    if (options->warmup_s >= end_s)
        return SB_FAIL(error, SB_ERROR_INPUT, "'warmup' leaves nothing of the soak to judge");
    if (options->progress && options->progress_pattern)
        return SB_FAIL(error, SB_ERROR_INPUT, "give 'progress' or 'progress_pattern', not both");
    return (!sb_soak_is_attached(options) || check_target(options, error)) &&
           check_repeats(&options->allow, "allow", error) &&
           check_repeats(&options->limit, "limit", error);
}

static double look_up(const struct sb_strings *settings, bool is_rate, enum sb_soak_column resource)
{
    struct setting setting;
    struct sb_error unused;
    for (size_t i = 0; i < settings->count; i++)
        if (parse_setting(settings->items[i], is_rate, &setting, &unused) &&
            setting.resource == resource)
            return setting.value;
    return NAN;
}

/* A resource that is judged in place of another takes over what was said of that one. */
static double look_up_or_inherit(const struct sb_strings *settings, bool is_rate,
                                 enum sb_soak_column resource)
{
    double value = look_up(settings, is_rate, resource);
    return isnan(value) ? look_up(settings, is_rate, sb_soak_principal(resource)) : value;
}

double sb_soak_allowed_per_hour(const struct sb_soak_options *options, enum sb_soak_column resource)
{
    double own = look_up_or_inherit(&options->allow, true, resource);
    const struct sb_soak_descriptor *part = &sb_soak_columns[resource];
    return isnan(own) && part->whole
               ? look_up(&options->allow, true, part->whole) / part->bytes_each
               : own;
}

double sb_soak_limit(const struct sb_soak_options *options, enum sb_soak_column resource)
{
    return look_up_or_inherit(&options->limit, false, resource);
}

const char *sb_soak_summary_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
