#include "campaign/programs.h"

#include <limits.h>
#include <stdlib.h>

#include "archive/record.h"
#include "base/process.h"
#include "host/sysfs.h"

enum {
    MOST_WORDS = 128,
};

static bool is_named_like_script(const char *word)
{
    const char *endings[] = {".py", ".sh", ".bash", ".js", ".mjs", ".ts",  ".jar", ".java",
                             ".rb", ".pl", ".php",  ".R",  ".jl",  ".lua", ".dll", ".wasm"};
    const char *dot = strrchr(word, '.');
    return dot && sb_strings_contain(&(struct sb_strings){endings, SB_COUNT(endings)}, dot);
}

/* As a shell, or a wrapper such as taskset or python3, would find it. */
static bool locate(struct sb_program_use *use, const struct sb_resolved *real,
                   struct sb_arena *arena)
{
    char path[PATH_MAX];
    const char *found = sb_path_join(real->cwd, use->word, arena);
    if (!is_named_like_script(use->word) || !sb_path_exists(found))
        found = sb_program_find(use->word, sb_settings_get(&real->env, "PATH"), real->cwd, arena);
    if (!found || !realpath(found, path) || stat(path, &use->status) != 0 ||
        !S_ISREG(use->status.st_mode))
        return false;
    use->path = sb_arena_strdup(arena, path);
    return true;
}

static struct sb_strings list_words(const struct sb_resolved *shown, struct sb_arena *arena)
{
    struct sb_strings words = {0};
    bool is_builtin = shown->entry->variant->definition->workload_name;
    for (size_t i = 0; i < shown->command.count && !(is_builtin && i); i++) {
        struct sb_strings parts = sb_sysfs_split(shown->command.items[i], " \t\n;|&()'\"`=", arena);
        sb_strings_add(&parts, shown->command.items[i], arena);
        for (size_t j = 0; j < parts.count && words.count < MOST_WORDS; j++)
            if (!strchr("-$<>0123456789", *parts.items[j]) &&
                !sb_strings_contain(&words, parts.items[j]))
                sb_strings_add(&words, parts.items[j], arena);
    }
    return words;
}

struct sb_program_uses sb_programs_find(const struct sb_resolved *shown,
                                        const struct sb_resolved *real, struct sb_arena *arena)
{
    struct sb_program_uses uses = {0};
    struct sb_strings words = list_words(shown, arena);
    for (size_t i = 0; i < words.count; i++) {
        struct sb_program_use use = {.word = words.items[i]};
        if (locate(&use, real, arena))
            *SB_ARENA_PUSH(arena, uses.items, uses.count) = use;
    }
    return uses;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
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
    cJSON *list = uses->count ? sb_json_add_object(outcome, "programs") : NULL;
    const char *changed = NULL;
    for (size_t i = 0; i < uses->count; i++) {
        const struct sb_program_use *use = &uses->items[i];
        struct stat now;
        bool is_other = false;
        const char *digest = stat(use->path, &now) == 0 && is_unchanged(&use->status, &now)
                                 ? hash(use, cache, &is_other)
                                 : NULL;
        if (digest)
            sb_json_add_string(list, use->word, digest);
        changed = is_other ? use->word : changed;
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

static const struct sb_slice *whole_slice(const struct sb_archive *archive,
                                          const struct sb_host *host)
{
    const struct sb_slice *slice = archive->plan.slices;
    while (slice->host != host)
        slice++;
    return slice;
}

cJSON *sb_programs_earlier(const struct sb_archive *archive, const struct sb_slice *left,
                           struct sb_error *error)
{
    const struct sb_slice *whole = whole_slice(archive, left->host);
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
    struct sb_strings words = list_words(&shown, &arena);
    bool ok = true, is_other;
    for (size_t i = 0; ok && i < words.count; i++) {
        struct sb_program_use use = {.word = words.items[i]};
        const char *before = sb_json_get_string(programs, use.word);
        const char *now =
            before && locate(&use, &real, &arena) ? hash(&use, cache, &is_other) : NULL;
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
