#include "soak/traffic.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "core/clock.h"

#define RETRY_S 0.1
#define READY_TIMEOUT_S 30.0 /* for one try */
/* Without `ready`: how long a server may take to listen, and traffic may fail to reach it. */
#define LISTEN_WITHIN_S 2.0
#define STARTING_S 60.0
#define ENDS_EARLY_S 0.4 /* so that the server has no clients to wait for when it is stopped */
#define FINISH_TIMEOUT_S 15.0

enum {
    MOST_LOG_BYTES = 1 << 20,
    HOPELESS_TRIES = 2,
};

struct loading {
    const struct sb_traffic *traffic;
    const struct sb_soak_options *options;
    int channel, log;
    size_t logged;
    bool is_over;
};

static double elapsed_s(const struct loading *loading)
{
    return sb_clock_now_s() - loading->traffic->sampler->desk->started_s;
}

/* Returns whether to go on. */
static bool rest(struct loading *loading, double wait_s)
{
    const struct sb_sampler *sampler = loading->traffic->sampler;
    double duration_s = loading->options->duration_s;
    bool is_closed = sb_channel_wait(loading->channel, wait_s) == SB_CHANNEL_CLOSED;
    bool is_due = duration_s > 0 && elapsed_s(loading) > duration_s - ENDS_EARLY_S;
    loading->is_over |=
        is_closed || (sampler->desk->command && (is_due || !sb_sampler_is_active(sampler)));
    return !loading->is_over;
}

static bool on_tick(void *context)
{
    return rest(context, 0);
}

/* The log keeps whole lines, and stops when it is full. */
static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct loading *loading = context;
    const char *end = memrchr(bytes, '\n', length);
    (void)stream;
    if (loading->logged >= MOST_LOG_BYTES)
        return true;
    loading->logged += length;
    if (loading->logged >= MOST_LOG_BYTES)
        length = end ? (size_t)(end + 1 - bytes) : 0;
    return sb_file_write_all(loading->log, bytes, length) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", loading->traffic->log_path);
}

/* Returns whether it ended well. Traffic may be bounded with `timeout`. */
static bool run(struct loading *loading, const struct sb_strings *command, double timeout_s)
{
    struct sb_traffic_desk *desk = loading->traffic->desk;
    struct sb_process process = loading->traffic->process;
    struct sb_process_result result;
    struct sb_text how = {0};
    struct sb_arena arena = {0};
    const struct sb_strings launcher = {(const char **)process.argv, process.launcher_words};
    process.argv = sb_strings_join(&launcher, command->items, &arena).items;
    process.timeout_s = timeout_s;
    process.context = loading;
    loading->is_over |= !sb_process_run(&process, &result, &desk->trouble);
    bool is_sound = !rest(loading, 0) || sb_process_succeeded(&result) ||
                    (command == &loading->options->traffic && result.end == SB_PROCESS_EXITED &&
                     result.code == SB_EXIT_TIMEOUT);
    if (!is_sound) {
        sb_process_describe(&process, &result, &how);
        snprintf(desk->last_failure, sizeof desk->last_failure, "%s", how.data);
    }
    sb_text_release(&how);
    sb_arena_release(&arena);
    return is_sound && !loading->is_over;
}

static void await_server(struct loading *loading)
{
    const struct sb_sampler_desk *job = loading->traffic->sampler->desk;
    while (!job->command && rest(loading, RETRY_S / 10))
        continue;
    if (loading->options->ready.count) {
        while (rest(loading, RETRY_S) && !run(loading, &loading->options->ready, READY_TIMEOUT_S))
            continue;
        loading->traffic->desk->ready_s = loading->is_over ? NAN : elapsed_s(loading);
        return;
    }
    while (rest(loading, RETRY_S) && elapsed_s(loading) < LISTEN_WITHIN_S &&
           !(job->latest[SB_SOAK_TCP_LISTENERS] + job->latest[SB_SOAK_UNIX_LISTENERS] > 0))
        continue;
}

static void load(void *context, int channel)
{
    const struct sb_traffic *traffic = context;
    struct loading loading = {
        traffic, traffic->sampler->options, channel,
        .log = open(traffic->log_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    if (loading.log < 0) {
        sb_error_set_errno(&traffic->desk->trouble, SB_ERROR_SYSTEM, "cannot write '%s'",
                           traffic->log_path);
        return;
    }
    await_server(&loading);
    bool is_up = loading.options->ready.count;
    unsigned excused = 0;
    for (bool succeeded = true;
         loading.options->traffic.count && rest(&loading, succeeded ? 0 : RETRY_S);) {
        double from_s = elapsed_s(&loading);
        succeeded = run(&loading, &loading.options->traffic, INFINITY);
        is_up =
            is_up || succeeded || elapsed_s(&loading) > fmin(from_s + LISTEN_WITHIN_S, STARTING_S);
        /* If the server has just ended, that is the finding. */
        traffic->desk->failures += is_up && !succeeded && rest(&loading, RETRY_S);
        excused += !succeeded && !loading.is_over;
    }
    /* A short soak may end while its server still counts as starting. */
    if (!is_up && excused >= HOPELESS_TRIES)
        traffic->desk->failures += excused;
}

bool sb_traffic_start(struct sb_traffic *traffic, const struct sb_sampler *sampler,
                      const struct sb_process *command, const char *log_path,
                      struct sb_error *error)
{
    *traffic = (struct sb_traffic){sampler,
                                   {.argv = command->argv,
                                    .launcher_words = command->launcher_words,
                                    .env = command->env,
                                    .cwd = command->cwd,
                                    .exit_grace_s = INFINITY,
                                    .on_output = on_output,
                                    .on_tick = on_tick},
                                   log_path,
                                   .desk = NULL};
    if (!sampler->options->traffic.count && !sampler->options->ready.count)
        return true;
    if (!(traffic->desk = sb_companion_share(sizeof *traffic->desk, error)))
        return false;
    traffic->desk->ready_s = NAN;
    return sb_companion_start(&traffic->companion, "sb-traffic", load, traffic, error);
}

bool sb_traffic_is_ready(const struct sb_traffic *traffic)
{
    return traffic->desk && !isnan(traffic->desk->ready_s);
}

bool sb_traffic_finish(struct sb_traffic *traffic, cJSON *observed, struct sb_error *error)
{
    const struct sb_traffic_desk *desk = traffic->desk;
    if (!desk)
        return true;
    if (!sb_companion_finish(&traffic->companion, FINISH_TIMEOUT_S))
        sb_json_add_string(cJSON_GetObjectItemCaseSensitive(observed, "sampler_faults"), NULL,
                           "the process that runs the traffic was killed, failed or hung");
    cJSON *entry = sb_json_add_object(observed, "traffic");
    sb_json_add_number(entry, "ready_s", round(desk->ready_s * 10) / 10);
    sb_json_add_integer(entry, "failures", desk->failures);
    sb_json_add_string(entry, "last_failure", *desk->last_failure ? desk->last_failure : NULL);
    return !*desk->trouble.message || SB_FAIL(error, SB_ERROR_SYSTEM, "%s", desk->trouble.message);
}

void sb_traffic_release(struct sb_traffic *traffic)
{
    sb_companion_finish(&traffic->companion, FINISH_TIMEOUT_S);
    if (traffic->desk)
        munmap(traffic->desk, sizeof *traffic->desk);
    *traffic = (struct sb_traffic){0};
}
