#include "campaign/programs.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "archive/record.h"
#include "base/process.h"
#include "campaign/launcher.h"

#define SEPARATORS " \t\r\n;|&()`="
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum {
    MOST_WORDS = 1024,
    MOST_DEPTH = 8, /* of quotes and scripts */
    LARGEST_SCRIPT_BYTES = 64 << 10,
};

static const char *const shells[] = {"sh", "bash", "dash", "ksh", "zsh", "source", ".", NULL};
static const char *const interpreters[] = {"python*", "perl", "ruby", "node", "Rscript",
                                           "julia",   "lua*", "php",  NULL};
static const char *const shell_scripts[] = {"*.sh", "*.bash", NULL};
static const char *const other_scripts[] = {"*.py", "*.js",  "*.mjs",  "*.ts", "*.jar", "*.java",
                                            "*.rb", "*.pl",  "*.php",  "*.R",  "*.jl",  "*.lua",
                                            "*.go", "*.dll", "*.wasm", NULL};

static bool is_named(const char *word, const char *const *globs)
{
    while (*globs && fnmatch(*globs, basename(word), 0) != 0)
        globs++;
    return *globs;
}

/* Where the reading of a command has got to. */
struct search {
    const struct sb_resolved *real;
    struct sb_program_uses *uses;
    struct sb_dictionary *words;
    const char *previous;        /* the last word that is no option */
    const char *folder;          /* after the last cd */
    const char *beside;          /* the folder of the script that is being read, or NULL */
    struct sb_strings variables; /* that were assigned, as NAME=VALUE */
    int depth;
    struct sb_arena *arena;
    const char *path; /* the PATH; NULL for ours */
};

/* Only a variable at the start. One that holds a command's output counts as empty. */
static const char *expand(const struct search *search, const char *word)
{
    if (*word == '~')
        word = sb_arena_printf(search->arena, "${HOME}%s", word + 1);
    if (*word != '$')
        return word;
    const char *start = word + 1 + (word[1] == '{');
    const char *end = start + strspn(start, LETTERS "_0123456789");
    const char *name = sb_arena_copy(search->arena, start, (size_t)(end - start));
    const char *value = sb_settings_get(&search->variables, name);
    value = value ? value : sb_settings_get(&search->real->env, name);
    value = value ? value : getenv(name);
    return sb_arena_printf(search->arena, "%s%s", value ? value : "", end + (*end == '}'));
}

/* A resume makes such a file anew. */
static bool is_made_by_step(const struct sb_resolved *real, const char *path)
{
    return sb_string_starts_with(path, real->places.work) ||
           sb_string_starts_with(path, real->places.scratch);
}

/* As a shell, or a wrapper such as taskset or python3, would find it from that folder. */
static bool locate(const struct search *search, struct sb_program_use *use, const char *name,
                   const char *folder)
{
    char path[PATH_MAX];
    const char *found = sb_path_join(folder, name, search->arena);
    bool is_script = is_named(name, shell_scripts) || is_named(name, other_scripts) ||
                     is_named(search->previous, shells) || is_named(search->previous, interpreters);
    if (!is_script || !sb_path_exists(found))
        found = sb_program_find(name, search->path, folder, search->arena);
    if (!found || !realpath(found, path) || stat(path, &use->status) != 0 ||
        !S_ISREG(use->status.st_mode) || is_made_by_step(search->real, path))
        return false;
    use->path = sb_arena_strdup(search->arena, path);
    return true;
}

static void add_text(struct search *search, const char *text);

static void add_if_shell_script(struct search search, const struct sb_program_use *use)
{
    struct sb_text text = {0};
    if (use->status.st_size <= LARGEST_SCRIPT_BYTES &&
        sb_file_read(use->path, LARGEST_SCRIPT_BYTES, &text, &(struct sb_error){0})) {
        const char *script = sb_text_string(&text);
        search.beside = sb_path_parent(use->path, search.arena);
        if (sb_string_starts_with(script, "#!")
                ? memmem(script, strcspn(script, "\n"), "sh", 2) != NULL
                : is_named(use->path, shell_scripts) || is_named(search.previous, shells))
            add_text(&search, script);
    }
    sb_text_release(&text);
}

static void add_use(struct search *search, const char *word)
{
    struct sb_program_uses *uses = search->uses;
    struct sb_program_use use = {.word = word};
    const char *name = expand(search, word), *cwd = search->real->cwd;
    /* A cd may have been a subshell's, and a script finds its neighbours through $0. */
    bool is_found =
        locate(search, &use, name, search->folder) ||
        (search->folder != cwd && locate(search, &use, name, cwd)) ||
        (search->beside && strchr(name, '/') &&
         locate(search, &use, sb_arena_printf(search->arena, "./%s", name), search->beside));
    *SB_ARENA_PUSH(search->arena, uses->items, uses->count) = use;
    if (is_found)
        add_if_shell_script(*search, &use);
}

static void add_word(struct search *search, const char *word)
{
    size_t known = search->words->count;
    if (strcmp(search->previous, "cd") == 0)
        search->folder = sb_path_join(search->folder, expand(search, word), search->arena);
    else if (!strchr("-<>", *word) && strpbrk(word, LETTERS) && known < MOST_WORDS &&
             sb_dictionary_number(search->words, word) == known)
        add_use(search, word);
    search->previous = *word == '-' ? search->previous : word;
    if (strpbrk(word, SEPARATORS "\"'"))
        add_text(search, word);
}

static void add_text(struct search *search, const char *text)
{
    const char *start = text;
    search->depth++;
    while (search->depth <= MOST_DEPTH && *(text += strspn(text, SEPARATORS))) {
        struct sb_text word = {0};
        bool is_value = text > start && text[-1] == '=';
        if (*text == '#')
            text += strcspn(text, "\n");
        for (char quote = 0; *text && (quote || !strchr(SEPARATORS, *text)); text++) {
            if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = (char)(quote ? '\0' : *text);
            else
                sb_text_add(&word, text, 1);
        }
        const char *whole = sb_text_finish(&word, search->arena);
        if (is_value && !strpbrk(whole, "(`"))
            sb_strings_add(
                &search->variables,
                sb_arena_printf(search->arena, "%s=%s", search->previous, expand(search, whole)),
                search->arena);
        add_word(search, whole);
    }
    search->depth--;
}

struct sb_program_uses sb_programs_find(const struct sb_archive *archive,
                                        const struct sb_resolved *shown,
                                        const struct sb_resolved *real, struct sb_arena *arena)
{
    struct sb_program_uses uses = {0};
    struct sb_dictionary words = {.arena = arena};
    if (shown->entry->variant->definition->workload_name) {
        struct search search = {real, &uses, &words, "", real->cwd, .arena = arena};
        /* Another build of the same commit may lie in another folder. */
        add_use(&search, shown->command.items[0]);
        uses.items[0].word = "simbench";
        return uses;
    }
    const struct sb_strings *commands[] = {&shown->command, &shown->steps[SB_STEP_SETUP],
                                           &shown->steps[SB_STEP_BEFORE_EACH],
                                           &shown->steps[SB_STEP_SERVER], &shown->launcher};
    const char *path = sb_launcher_path(archive, real, arena);
    for (size_t i = 0; i < SB_COUNT(commands); i++) {
        struct search search = {real, &uses, &words, "", real->cwd, .arena = arena, .path = path};
        for (size_t j = 0; j < commands[i]->count; j++)
            add_word(&search, commands[i]->items[j]);
    }
    return uses;
}

static bool is_unwritten(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return is_unwritten(a, b) && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* NULL for a program that may be run but not read. Sets `is_other` if its contents are new. */
static const char *hash(const struct sb_program_use *use, struct sb_program_cache *cache,
                        bool *is_other)
{
    size_t count = cache->paths.count, number = sb_dictionary_number(&cache->paths, use->path);
    if (number == count)
        cache->items = sb_arena_grow(&cache->arena, cache->items, count, sizeof *cache->items);
    struct sb_program_use *known = &cache->items[number];
    struct sb_sha256 before = known->digest;
    if (!is_unchanged(&known->status, &use->status) &&
        !sb_sha256_file(use->path, &known->digest, &(struct sb_error){0}))
        return NULL;
    known->status = use->status;
    *is_other = *before.hex && strcmp(before.hex, known->digest.hex) != 0;
    return known->digest.hex;
}

const char *sb_programs_record(const struct sb_program_uses *uses, struct sb_program_cache *cache,
                               cJSON *outcome)
{
    cJSON *list = NULL;
    const char *changed = NULL;
    for (size_t i = 0; i < uses->count; i++) {
        struct sb_program_use now = uses->items[i];
        bool is_other = false;
        const char *digest = now.path && stat(now.path, &now.status) == 0 &&
                                     is_unwritten(&uses->items[i].status, &now.status)
                                 ? hash(&now, cache, &is_other)
                                 : NULL;
        if (!digest)
            continue;
        list = list ? list : sb_json_add_object(outcome, "programs");
        sb_json_add_string(list, now.word, digest);
        changed = is_other ? now.word : changed;
    }
    return changed;
}

void sb_program_cache_release(struct sb_program_cache *cache)
{
    sb_dictionary_release(&cache->paths);
    sb_arena_release(&cache->arena);
}

/* One on which the finished repetitions disagree is made anew for each, and becomes null. */
static void add_programs(cJSON *known, const cJSON *programs)
{
    SB_JSON_EACH (program, cJSON_IsObject(programs) ? programs : NULL) {
        const cJSON *before = sb_json_get(known, program->string);
        if (!before)
            sb_json_add(known, program->string, sb_json_copy(program));
        else if (!sb_json_equal(before, program))
            sb_json_set(known, program->string, cJSON_CreateNull());
    }
}

cJSON *sb_programs_earlier(const struct sb_archive *archive, const struct sb_slice *left,
                           struct sb_error *error)
{
    const struct sb_slice *whole = sb_plan_slice_of(&archive->plan, left->host);
    struct sb_arena arena = {0};
    struct sb_dictionary ids = {.arena = &arena};
    cJSON *earlier = sb_json_object();
    cJSON **known = sb_arena_alloc(&arena, left->count, sizeof(cJSON *));
    bool ok = true;
    for (size_t i = 0; i < left->count; i++)
        if (left->entries[i].repetition > 1)
            sb_dictionary_number(&ids, left->entries[i].variant->id);
    for (size_t i = 0; ok && i < whole->count; i++) {
        const struct sb_entry *entry = &whole->entries[i];
        size_t number = sb_dictionary_find(&ids, entry->variant->id, strlen(entry->variant->id));
        struct sb_record record;
        if (number == SB_NOT_FOUND || !sb_record_exists(archive, entry))
            continue;
        ok = sb_record_read(&record, archive, entry, error);
        if (ok && sb_statuses[record.status].has_metrics) {
            known[number] =
                known[number] ? known[number] : sb_json_add_object(earlier, entry->variant->id);
            add_programs(known[number], sb_json_get(record.root, "programs"));
        }
        sb_record_release(&record);
    }
    sb_arena_release(&arena);
    if (!ok)
        cJSON_Delete(earlier);
    return ok ? earlier : NULL;
}

static bool check_entry(const struct sb_archive *archive, const struct sb_entry *entry,
                        const cJSON *programs, struct sb_program_cache *cache,
                        struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_places places = sb_case_places(archive->path, entry, &arena);
    struct sb_resolved shown, real;
    places.simbench = sb_own_program();
    sb_entry_resolve(entry, &places, &shown, &arena, NULL);
    sb_entry_reveal(entry, &places, &archive->manifest.secrets, &real, &arena, NULL);
    struct sb_program_uses uses = sb_programs_find(archive, &shown, &real, &arena);
    bool ok = true, is_other;
    for (size_t i = 0; ok && i < uses.count; i++) {
        struct sb_program_use use = uses.items[i];
        const char *before = sb_json_get_string(programs, use.word);
        const char *now = before && use.path ? hash(&use, cache, &is_other) : NULL;
        ok = !before || (now && strcmp(before, now) == 0) ||
             SB_FAIL(error, SB_ERROR_INPUT,
                     "cannot resume: the program '%s' of the case %s/%s %s since its earlier "
                     "repetitions; put that back, or start a new run",
                     sb_excerpt(use.word).text, entry->host->name, entry->variant->id,
                     now ? "has changed" : "has gone");
    }
    sb_arena_release(&arena);
    return ok;
}

bool sb_programs_check(const struct sb_archive *archive, const struct sb_slice *left,
                       const cJSON *earlier, struct sb_error *error)
{
    struct sb_program_cache cache = {0};
    struct sb_dictionary ids = {0};
    const cJSON **known = NULL;
    size_t count = 0;
    unsigned mark = sb_trouble_mark();
    SB_JSON_EACH (programs, cJSON_IsObject(earlier) ? earlier : NULL)
        if (sb_dictionary_number(&ids, programs->string) == count) {
            known = sb_arena_grow(&cache.arena, (void *)known, count, sizeof(cJSON *));
            known[count++] = programs;
        }
    bool ok = true;
    for (size_t i = 0; ok && count && i < left->count; i++) {
        const char *id = left->entries[i].variant->id;
        size_t number = sb_dictionary_find(&ids, id, strlen(id));
        if (number == SB_NOT_FOUND || !known[number])
            continue;
        ok = check_entry(archive, &left->entries[i], known[number], &cache, error);
        known[number] = NULL;
    }
    sb_dictionary_release(&ids);
    sb_program_cache_release(&cache);
    return sb_trouble_check(mark, error) && ok;
}
