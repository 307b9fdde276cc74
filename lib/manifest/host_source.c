#include "manifest/host_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/line_read.h"
#include "base/process.h"
#include "contract/dictionary.h"
#include "manifest/host_range.h"
#include "manifest/srun_options.h"

#define SINFO_TIMEOUT_S 60.0
#define NODE_MARK "node|"
#define BLANKS " \t"

enum {
    LEAST_PORT = 1024, /* of those that someone would give ssh */
};

struct source {
    const char *file, *partition;
    struct sb_strings names;
};

#define AT(field) .offset = offsetof(struct source, field)
const struct sb_key sb_host_source_keys[] = {
    {.name = "file",
     .type = SB_KEY_TEXT,
     AT(file),
     .value_name = "PATH",
     .help = "A file with a host or a range on each line, from the manifest's folder."},
    {.name = "partition",
     .type = SB_KEY_TEXT,
     AT(partition),
     .help = "slurm: every node of this partition, whatever its state."},
    {.name = "names",
     .type = SB_KEY_TEXTS,
     AT(names),
     .help = "What the file or the partition gave, as an archive keeps it. Neither is then read."},
    {0},
};
#undef AT

struct listing {
    struct sb_strings hosts;
    size_t room;
    struct sb_arena *arena;
    struct sb_text output[2]; /* sinfo's */
};

static bool add_list(struct listing *listing, const char *list, struct sb_error *error)
{
    return sb_host_list_expand(list, listing->room, &listing->hosts, listing->arena, error);
}

static bool is_count(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool counts_slots(const char *word)
{
    static const char *const keys[] = {"slots=", "max_slots=", "max-slots=", "cpu=", "count="};
    for (size_t i = 0; i < SB_COUNT(keys); i++)
        if (sb_string_starts_with(word, keys[i]))
            return is_count(word + strlen(keys[i]));
    return false;
}

/* MPI's host files give a count of processes too, as `slots=8` or as `:8`. */
static bool add_line(struct listing *listing, char *line, struct sb_error *error)
{
    char *rest = NULL;
    line[strcspn(line, "#")] = '\0';
    char *list = strtok_r(line, BLANKS, &rest), *colon = list ? strchr(list, ':') : NULL;
    if (!list)
        return true;
    long slots = colon && is_count(colon + 1) ? strtol(colon + 1, NULL, 10) : 0;
    if (slots && slots < LEAST_PORT)
        *colon = '\0';
    if (strpbrk(list, ":;"))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'%s' is not a host. Give each a line, and a port in 'ssh_options'",
                       sb_excerpt(list).text);
    for (const char *word; (word = strtok_r(NULL, BLANKS, &rest)) != NULL;)
        if (!counts_slots(word))
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "is '%s' a host? Give each a line, and start a remark with #",
                           sb_excerpt(word).text);
    return add_list(listing, list, error);
}

static bool read_file(struct listing *listing, const char *path, struct sb_error *error)
{
    struct sb_line_reader reader = {.stream = fopen(path, "re")};
    if (!reader.stream)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot read '%s'", path);
    bool ok;
    while ((ok = sb_line_read(&reader, error)) && reader.line.text) {
        char *line = sb_arena_copy(listing->arena, reader.line.text, reader.line.length);
        ok = strlen(line) == reader.line.length
                 ? add_line(listing, line, error)
                 : SB_FAIL(error, SB_ERROR_INPUT, "this is no text; save it as UTF-8");
        if (!ok) {
            sb_error_prefix(error, "line %llu", (unsigned long long)reader.number);
            break;
        }
    }
    fclose(reader.stream);
    sb_line_reader_release(&reader);
    if (!ok)
        sb_error_prefix(error, "%s", path);
    return ok &&
           (listing->hosts.count || SB_FAIL(error, SB_ERROR_INPUT, "'%s' names no host", path));
}

static bool keep_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                        struct sb_error *error)
{
    (void)error;
    sb_text_add(&((struct listing *)context)->output[stream], bytes, length);
    return true;
}

static bool ask_slurm(struct listing *listing, const struct sb_platform *platform,
                      struct sb_error *error)
{
    struct sb_arena *arena = listing->arena;
    struct sb_srun_options options = sb_srun_options_read(&platform->slurm_options, arena);
    const char *clusters = sb_srun_options_get(&options, SB_SRUN_CLUSTERS);
    const char *const argv[] = {"sinfo",
                                "--noheader",
                                "--Node",
                                sb_arena_printf(arena, "--format=%s%%N", NODE_MARK),
                                sb_arena_printf(arena, "--partition=%s", platform->partition),
                                clusters ? sb_arena_printf(arena, "--clusters=%s", clusters) : NULL,
                                NULL};
    const struct sb_process process = {.argv = argv,
                                       .timeout_s = SINFO_TIMEOUT_S,
                                       .exit_grace_s = 1,
                                       .on_output = keep_output,
                                       .context = listing};
    struct sb_process_result result;
    bool ok = sb_process_run(&process, &result, error);
    char *rest = sb_arena_strdup(arena, sb_text_string(&listing->output[SB_STDOUT]));
    const char *complaint = sb_text_finish(&listing->output[SB_STDERR], arena);
    sb_text_release(&listing->output[SB_STDOUT]);
    if (ok && !sb_process_succeeded(&result)) {
        struct sb_text end = {0};
        sb_process_describe(&process, &result, &end);
        return SB_FAIL(error, SB_ERROR_INPUT, "cannot list the partition with sinfo: %s%s%s",
                       sb_text_finish(&end, arena), *complaint ? ": " : "",
                       sb_excerpt_bytes(complaint, strcspn(complaint, "\n")).text);
    }
    for (const char *line; ok && (line = strsep(&rest, "\n")) != NULL;)
        ok = !sb_string_starts_with(line, NODE_MARK) ||
             add_list(listing, line + strlen(NODE_MARK), error);
    return ok && (listing->hosts.count ||
                  SB_FAIL(error, SB_ERROR_INPUT, "Slurm knows no node in a partition '%s'",
                          sb_excerpt(platform->partition).text));
}

/* A batch system's file has a line for each process, and a node may be in two partitions. */
static void drop_repeats(struct listing *listing)
{
    struct sb_dictionary seen = {.arena = listing->arena};
    struct sb_strings all = listing->hosts;
    listing->hosts = (struct sb_strings){0};
    for (size_t i = 0; i < all.count; i++)
        if (sb_dictionary_number(&seen, all.items[i]) == listing->hosts.count)
            sb_strings_add(&listing->hosts, all.items[i], listing->arena);
}

static bool read_source(struct listing *listing, const struct sb_platform *platform,
                        const struct source *source, const char *folder, bool is_stored,
                        struct sb_error *error)
{
    if (!source->file == !source->partition)
        return SB_FAIL(error, SB_ERROR_INPUT, "give either 'file' or 'partition'");
    if (source->partition && !sb_platform_transport(platform)->is_queued)
        return SB_FAIL(error, SB_ERROR_INPUT, "a 'partition' needs the transport 'slurm'");
    if (source->partition && !*source->partition)
        return SB_FAIL(error, SB_ERROR_INPUT, "the partition's name is empty");
    bool ok = true;
    for (size_t i = 0; ok && i < source->names.count; i++)
        ok = add_list(listing, source->names.items[i], error);
    if (ok && !source->names.count && !is_stored)
        ok = source->file
                 ? read_file(listing, sb_path_join(folder, source->file, listing->arena), error)
                 : ask_slurm(listing, platform, error);
    drop_repeats(listing);
    return ok;
}

/* Returns the node at fault, or NULL. */
static const cJSON *read_lists(struct listing *listing, const cJSON *node, struct sb_error *error)
{
    bool is_list = cJSON_IsArray(node);
    for (const cJSON *item = is_list ? node->child : node; item;
         item = is_list ? item->next : NULL) {
        const char *text = cJSON_GetStringValue(item);
        if (!(text || SB_FAIL(error, SB_ERROR_INPUT, "must be a string, got %s",
                              sb_json_type_name(item))) ||
            (is_list && !sb_host_check_address(text, error)) || !add_list(listing, text, error))
            return item;
    }
    return NULL;
}

void sb_host_source_read(struct sb_platform *platform, const char *folder, bool is_stored,
                         size_t room, struct sb_arena *arena, struct sb_faults *faults)
{
    const cJSON *node = platform->hosts, *faulty = NULL;
    struct listing listing = {.room = room, .arena = arena};
    struct sb_error error;
    if (cJSON_IsObject(node)) {
        struct source source = {0};
        size_t before = faults->count;
        sb_keys_read(sb_host_source_keys, node, &source, arena, faults);
        platform->partition = source.partition;
        if (faults->count != before)
            return;
        if (!read_source(&listing, platform, &source, folder, is_stored, &error))
            faulty = node;
    } else {
        faulty = read_lists(&listing, node, &error);
    }
    for (size_t i = 0; !faulty && i < listing.hosts.count; i++)
        if (!sb_host_check_address(listing.hosts.items[i], &error))
            faulty = node;
    if (faulty)
        sb_faults_add(faults, faulty, "%s", error.message);
    else if (!listing.hosts.count && !(is_stored && cJSON_IsObject(node)))
        sb_faults_add(faults, node, "name at least one host");
    else
        platform->addresses = listing.hosts;
}

cJSON *sb_host_source_describe(const struct sb_platform *platform)
{
    cJSON *copy = sb_json_copy(platform->hosts);
    if (cJSON_IsObject(copy)) {
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "names");
        sb_json_add_strings(copy, "names", &platform->addresses);
    }
    return copy;
}
