#include "host/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/sysfs.h"

enum {
    DEFAULT_TIMEOUT_S = 60,
    EXIT_GRACE_S = 1,
    HELD_BYTES = 256 << 10, /* of each stream, in memory */
    KEPT_BYTES = 8 << 20,   /* of each stream, in its file */
};

static const char *const stream_names[] = {[SB_STDOUT] = "stdout", [SB_STDERR] = "stderr"};

struct capture {
    struct sb_prober *prober;
    const char *name;
    struct stream {
        struct sb_text start;
        struct sb_output file;
        uint64_t bytes;
    } streams[2];
};

static const char *file_name(const struct capture *capture, enum sb_stream stream)
{
    return sb_arena_printf(&capture->prober->arena, "%s.%s", capture->name, stream_names[stream]);
}

static bool can_keep(const struct sb_prober *prober)
{
    return prober->raw_folder && prober->error.kind == SB_ERROR_NONE;
}

/* How much of a further `length` bytes fits under `limit`. */
static size_t fitting(const struct stream *stream, size_t length, size_t limit)
{
    size_t room = stream->bytes < limit ? limit - (size_t)stream->bytes : 0;
    return length < room ? length : room;
}

static bool take_output(void *context, enum sb_stream which, const char *bytes, size_t length,
                        struct sb_error *error)
{
    (void)error;
    struct capture *capture = context;
    struct sb_prober *prober = capture->prober;
    struct stream *stream = &capture->streams[which];
    if (!stream->file.stream && can_keep(prober))
        sb_output_open(&stream->file,
                       sb_path_join(prober->raw_folder, file_name(capture, which), &prober->arena),
                       &prober->error);
    if (stream->file.stream)
        fwrite(bytes, 1, fitting(stream, length, KEPT_BYTES), stream->file.stream);
    sb_text_add(&stream->start, bytes, fitting(stream, length, HELD_BYTES));
    stream->bytes += length;
    return true;
}

/* exec reports EACCES for a program that is nowhere, if any folder of PATH is closed to us. */
static bool is_missing(const struct sb_probe *probe, int cause, struct sb_arena *arena)
{
    return cause == ENOENT || (cause == EACCES && !strchr(probe->argv[0], '/') &&
                               !sb_program_find(probe->argv[0], NULL, probe->cwd, arena));
}

static const char *status_of(const struct sb_probe *probe, const struct sb_process_result *result,
                             struct sb_arena *arena)
{
    if (result->end == SB_PROCESS_EXITED &&
        (!result->code || result->code == probe->also_succeeded))
        return "ok";
    if (result->end == SB_PROCESS_NOT_STARTED && is_missing(probe, result->code, arena))
        return "missing";
    if (result->end == SB_PROCESS_TIMED_OUT)
        return "timeout";
    return result->end == SB_PROCESS_STOPPED ? "interrupted" : "failed";
}

static void run(const struct sb_probe *probe, struct capture *capture,
                struct sb_probe_answer *answer)
{
    struct sb_arena *arena = &capture->prober->arena;
    double timeout_s = capture->prober->timeout_s;
    struct sb_process process = {
        .argv = probe->argv,
        .function = probe->function,
        .cwd = probe->cwd,
        .timeout_s = timeout_s > 0 ? timeout_s : DEFAULT_TIMEOUT_S,
        .exit_grace_s = EXIT_GRACE_S,
        .on_output = take_output,
        .context = capture,
    };
    sb_strings_add(&process.env, "LC_ALL=C", arena);
    for (size_t i = 0; i < probe->env.count; i++)
        sb_strings_add(&process.env, probe->env.items[i], arena);

    struct sb_process_result result;
    struct sb_error error;
    if (!sb_process_run(&process, &result, &error)) {
        answer->status = "failed";
        answer->reason = sb_arena_strdup(arena, error.message);
        capture->prober->error = error;
        return;
    }
    answer->status = status_of(probe, &result, arena);
    if (strcmp(answer->status, "ok") == 0)
        return;
    struct sb_text reason = {0};
    if (result.end != SB_PROCESS_NOT_STARTED)
        sb_text_printf(&reason, "%s ", sb_excerpt(probe->argv[0]).text);
    sb_process_describe(&process, &result, &reason);
    const char *complaint = sb_text_string(&capture->streams[SB_STDERR].start);
    if (*complaint)
        sb_text_printf(&reason, ": %s", sb_excerpt_bytes(complaint, strcspn(complaint, "\n")).text);
    answer->reason = sb_text_finish(&reason, arena);
}

static void record(const struct sb_probe *probe, const struct capture *capture,
                   const struct sb_probe_answer *answer)
{
    cJSON *record = sb_json_add_object(capture->prober->records, probe->name);
    cJSON *command = sb_json_add_array(record, "command");
    for (size_t i = 0; !probe->function && probe->argv[i]; i++)
        sb_json_add_string(command, NULL, probe->argv[i]);
    sb_json_add_string(record, "status", answer->status);
    sb_json_add_string(record, "reason", answer->reason);
    bool cut = false;
    for (enum sb_stream i = SB_STDOUT; i <= SB_STDERR; i++) {
        const struct stream *stream = &capture->streams[i];
        sb_json_add_string(record, stream_names[i],
                           stream->file.stream ? file_name(capture, i) : NULL);
        cut = cut || stream->bytes > KEPT_BYTES;
    }
    sb_json_add_bool(record, "cut", cut);
}

struct sb_probe_answer sb_probe_run(struct sb_prober *prober, const struct sb_probe *probe)
{
    struct capture capture = {.prober = prober, .name = probe->name};
    struct sb_probe_answer answer = {0};
    run(probe, &capture, &answer);
    if (prober->records)
        record(probe, &capture, &answer);
    for (enum sb_stream i = SB_STDOUT; i <= SB_STDERR; i++) {
        struct stream *stream = &capture.streams[i];
        if (stream->file.stream && can_keep(prober))
            sb_output_commit(&stream->file, SB_BUFFERED, &prober->error);
        sb_output_release(&stream->file);
        answer.output[i] = sb_text_finish(&stream->start, &prober->arena);
    }
    if (answer.reason)
        answer.output[SB_STDOUT] = "";
    return answer;
}

static const char *root_of(const struct sb_prober *prober)
{
    return prober->root ? prober->root : "";
}

const char *sb_probe_file(struct sb_prober *prober, const char *format, ...)
{
    struct sb_text path = {0};
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(&path, format, arguments);
    va_end(arguments);

    const char *text = sb_sysfs_read(&prober->arena, "%s%s", root_of(prober), path.data);
    if (prober->raw_folder)
        sb_text_printf(&prober->files, "==> %s <==\n%s\n\n", path.data,
                       text ? text : "(cannot be read)");
    sb_text_release(&path);
    return text;
}

struct sb_strings sb_probe_glob(struct sb_prober *prober, const char *pattern)
{
    struct sb_strings paths = sb_sysfs_glob(&prober->arena, "%s%s", root_of(prober), pattern);
    for (size_t i = 0; i < paths.count; i++)
        paths.items[i] += strlen(root_of(prober));
    return paths;
}

bool sb_prober_finish(struct sb_prober *prober, struct sb_error *error)
{
    if (can_keep(prober))
        sb_file_write(sb_path_join(prober->raw_folder, "files.txt", &prober->arena),
                      sb_text_string(&prober->files), prober->files.length, SB_BUFFERED,
                      &prober->error);
    if (prober->error.kind == SB_ERROR_NONE)
        return true;
    *error = prober->error;
    return false;
}

void sb_prober_release(struct sb_prober *prober)
{
    sb_text_release(&prober->files);
    sb_arena_release(&prober->arena);
}

int sb_probe_report(cJSON *(*describe)(void))
{
    int report = dup(STDOUT_FILENO);
    if (report < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return EXIT_FAILURE;
    struct sb_text text = {0};
    cJSON *section = describe();
    sb_json_print(section, &text);
    bool written = sb_file_write_all(report, text.data, text.length);
    sb_text_release(&text);
    cJSON_Delete(section);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
