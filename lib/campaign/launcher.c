#include "campaign/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/process.h"
#include "campaign/log.h"
#include "host/expect.h"
#include "manifest/placeholder.h"

/* An answer is a line that starts with this, since a launcher may print too. */
#define MARK "\nsimbench:"
#define SAY "say() { printf '\\nsimbench:%s\\n' \"$1\"; }; "
#define GPUS "CUDA_VISIBLE_DEVICES"
#define HINT                                                                                       \
    "It must run the words after it and give back their status, as in [\"bash\", \"-c\", \"... "   \
    "&& exec \\\"$@\\\"\", \"-\"], and name its own files from {repo}"

enum {
    ANSWERED = 42,
    MOST_OUTPUT_BYTES = 16 << 20,
};

struct question {
    const struct sb_archive *archive;
    const struct sb_host *host;
    const struct sb_entry *entry; /* or NULL */
    struct sb_strings words;      /* a script for sh, "-", and its arguments */
    struct sb_strings unset;      /* variables that are set to nothing, unless they are set */
    struct sb_arena *arena;

    struct sb_text output;
    struct sb_log errors;
    const char *gpus;  /* that it was started with, or NULL */
    const char *fault; /* NULL if the script ran, and its status came back */
};

static void set_script(struct question *question, const char *script)
{
    const char *const words[] = {
        "sh", "-c", sb_arena_printf(question->arena, "%s%s; exit %d", SAY, script, ANSWERED), "-",
        NULL};
    question->words = sb_strings_join(NULL, words, question->arena);
}

static bool keep_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                        struct sb_error *error)
{
    struct question *question = context;
    if (stream == SB_STDOUT && question->output.length < MOST_OUTPUT_BYTES)
        sb_text_add(&question->output, bytes, length);
    return stream == SB_STDOUT || sb_log_write(&question->errors, bytes, length, error);
}

static const char *explain(const struct question *question, const struct sb_resolved *real,
                           const struct sb_process *process, const struct sb_process_result *result)
{
    struct sb_text text = {0};
    struct sb_excerpt last = sb_log_last_line(&question->errors);
    struct sb_masks masks = {.more = &question->archive->manifest.secrets.masks};
    sb_text_puts(&text, "given a command that exits with 42, it ");
    sb_process_describe(process, result, &text);
    if (*last.text)
        sb_text_printf(&text, "; stderr ends with: %s", last.text);
    sb_resolved_add_masks(real, &masks);
    const char *shown =
        sb_masks_hide(&masks, sb_text_finish(&text, question->arena), question->arena);
    sb_masks_release(&masks);
    return sb_arena_printf(question->arena, "%s. " HINT, shown);
}

static bool ask_in(struct question *question, const char *folder, struct sb_error *error)
{
    struct sb_arena *arena = question->arena;
    const struct sb_platform *platform = question->host->platform;
    const struct sb_secrets *secrets = &question->archive->manifest.secrets;
    const struct sb_places places = {platform->repo_root,
                                     platform->build_root,
                                     sb_path_join(folder, "work", arena),
                                     sb_path_join(folder, "scratch", arena),
                                     sb_own_program(),
                                     .port = 0};
    struct sb_resolved real;
    struct sb_process_result result;
    if (question->entry)
        sb_entry_reveal(question->entry, &places, secrets, &real, arena, NULL);
    else
        sb_host_reveal(question->host, &places, secrets, &real, arena, NULL);
    question->gpus = sb_case_variable(&real.env, GPUS);
    for (size_t i = 0; i < question->unset.count; i++)
        if (!sb_case_variable(&real.env, question->unset.items[i]))
            sb_strings_add(&real.env, sb_arena_printf(arena, "%s=", question->unset.items[i]),
                           arena);
    if (!sb_folder_create(real.places.work, error) || !sb_folder_create(real.places.scratch, error))
        return false;
    const struct sb_process process = {
        .argv = sb_strings_join(&real.launcher, question->words.items, arena).items,
        .env = real.env,
        .cwd = sb_path_exists(real.cwd) ? real.cwd : real.places.work,
        .timeout_s = SB_LAUNCHER_TIMEOUT_S,
        .exit_grace_s = 1,
        .on_output = keep_output,
        .context = question};
    if (!sb_process_run(&process, &result, error))
        return false;
    if (result.end != SB_PROCESS_EXITED || result.code != ANSWERED)
        question->fault = explain(question, &real, &process, &result);
    return true;
}

/* Returns what it printed, or "" after a fault. */
static const char *ask(struct question *question)
{
    struct sb_error error;
    const char *parent = getenv("TMPDIR");
    char *folder = sb_path_join(parent && *parent == '/' ? parent : "/tmp", "simbench-XXXXXX",
                                question->arena);
    bool is_made =
        mkdtemp(folder) || SB_FAIL_ERRNO(&error, SB_ERROR_SYSTEM, "cannot create '%s'", folder);
    if (!is_made || !ask_in(question, folder, &error)) {
        sb_trouble_raise(&error);
        question->fault = sb_arena_strdup(question->arena, error.message);
    }
    if (is_made)
        sb_folder_remove(folder, &error);
    const char *output = sb_text_finish(&question->output, question->arena);
    return question->fault ? "" : output;
}

/* The rest of the next answer that starts with `label`, or NULL. */
static const char *take_answer(const char **output, const char *label, struct sb_arena *arena)
{
    const char *start = sb_arena_printf(arena, MARK "%s ", label), *at = strstr(*output, start);
    if (!at)
        return NULL;
    *output = at += strlen(start);
    return sb_arena_copy(arena, at, strcspn(at, "\r\n"));
}

static void add_variables(const cJSON *env, const struct sb_strings *passed,
                          struct question *question)
{
    SB_JSON_EACH (variable, env)
        if (sb_placeholder_is_identifier(variable->string))
            sb_strings_add(&question->unset, variable->string, question->arena);
    for (size_t i = 0; i < passed->count; i++)
        if (sb_placeholder_is_identifier(passed->items[i]))
            sb_strings_add(&question->unset, passed->items[i], question->arena);
}

static const char *find_fault(struct question *question)
{
    const char *output = ask(question), *lost = take_answer(&output, "lost", question->arena);
    const char *gpus = take_answer(&output, "gpus", question->arena);
    if (question->fault)
        return question->fault;
    if (lost)
        return sb_arena_printf(question->arena,
                               "it drops the variable %s, which the manifest gives to its cases",
                               lost);
    if (!gpus)
        return "it keeps the command's output from simbench";
    if (question->gpus && *gpus && strcmp(gpus, question->gpus) != 0)
        return "it changes " GPUS ", so the wrong GPUs would be watched; set that in 'env'";
    return NULL;
}

void sb_launcher_try(const struct sb_archive *archive, const struct sb_host *host, cJSON *inventory)
{
    const struct sb_platform *platform = host->platform;
    if (!sb_json_first(platform->launcher))
        return;
    struct sb_arena arena = {0};
    struct question question = {archive, host, .arena = &arena};
    set_script(&question, "for sb_name; do eval \"[ \\\"\\${$sb_name+set}\\\" ]\" || say \"lost "
                          "$sb_name\"; done; say \"gpus $" GPUS "\"");
    add_variables(platform->env, &platform->pass_env, &question);
    for (size_t i = 0; i < platform->variant_count; i++)
        add_variables(platform->variants[i].definition->env,
                      &platform->variants[i].definition->pass_env, &question);
    sb_strings_sort_unique(&question.unset);
    for (size_t i = 0; i < question.unset.count; i++)
        sb_strings_add(&question.words, question.unset.items[i], &arena);
    sb_json_add_string(sb_json_add_object(inventory, "launcher"), "fault", find_fault(&question));
    sb_arena_release(&arena);
}

/* If the launcher gives no answer, the case will run and show why. */
static void require(const struct sb_archive *archive, const struct sb_entry *entry,
                    const char *what, const char *test, const struct sb_strings *names,
                    struct sb_text *reason)
{
    struct sb_arena arena = {0};
    struct question question = {archive, entry->host, entry, .arena = &arena};
    if (!names->count)
        return;
    set_script(&question,
               sb_arena_printf(&arena,
                               "for sb_name; do %s \"$sb_name\" || say \"lacks $sb_name\"; done",
                               test));
    question.words = sb_strings_join(&question.words, names->items, &arena);
    const char *output = ask(&question);
    for (const char *name; (name = take_answer(&output, "lacks", &arena)) != NULL;) {
        sb_text_separate(reason, "; ");
        sb_text_printf(reason, "requires the %s '%s', which is not there under the launcher", what,
                       sb_excerpt(name).text);
    }
    sb_arena_release(&arena);
}

bool sb_launcher_provides(const struct sb_archive *archive, const struct sb_resolved *real,
                          struct sb_text *reason)
{
    size_t length = reason->length;
    require(archive, real->entry, "program", "command -v", &real->requirements.programs, reason);
    require(archive, real->entry, "file", "test -e", &real->requirements.files, reason);
    return reason->length == length;
}

const char *sb_launcher_path(const struct sb_archive *archive, const struct sb_resolved *real,
                             struct sb_arena *arena)
{
    struct question question = {archive, real->entry->host, real->entry, .arena = arena};
    if (!real->launcher.count)
        return sb_settings_get(&real->env, "PATH");
    set_script(&question, "say \"path $PATH\"");
    return take_answer(&(const char *){ask(&question)}, "path", arena);
}
