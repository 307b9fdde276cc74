/* Reads, orders and writes the list. support_summary.c makes its entries from archives. */
#include "support/list.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "support/summary.h"

static size_t hex_length(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return text[length] ? 0 : length;
}

static bool check_commit(const char *text, struct sb_error *error)
{
    return hex_length(text) == 40 || hex_length(text) == 64 ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a whole commit hash in lower case, as git rev-parse gives it",
                   sb_excerpt(text).text);
}

static bool check_digest(const char *text, struct sb_error *error)
{
    return hex_length(text) == SB_SHA256_HEX_LENGTH ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not a SHA-256 in lower case",
                   sb_excerpt(text).text);
}

static bool check_time(const char *text, struct sb_error *error)
{
    return fnmatch("2[0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-6][0-9]."
                   "[0-9][0-9][0-9]Z",
                   text, 0) == 0 ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not a time such as 2026-01-31T09:30:00.250Z",
                   sb_excerpt(text).text);
}

struct header {
    int64_t version;
    const char *commit;
    bool pins_simbench;
    const cJSON *archives;
};

#define AT(type, field) .offset = offsetof(struct type, field)

static const struct sb_key header_keys[] = {
    {"schema_version", SB_KEY_INTEGER, AT(header, version)},
    {"commit", SB_KEY_TEXT, AT(header, commit), .required = true, .check = check_commit},
    {"pins_simbench", SB_KEY_FLAG, AT(header, pins_simbench)},
    {"archives", SB_KEY_ARRAY, AT(header, archives), .required = true},
    {0},
};

static const struct sb_key archive_keys[] = {
    {"run_id", SB_KEY_TEXT, AT(sb_listed_archive, run_id), .required = true},
    {"seal_sha256", SB_KEY_TEXT, AT(sb_listed_archive, seal_sha256), .required = true,
     .check = check_digest},
    {"archive_version", SB_KEY_INTEGER, AT(sb_listed_archive, archive_version), .required = true},
    {"started_at", SB_KEY_TEXT, AT(sb_listed_archive, started_at), .required = true,
     .check = check_time},
    {"finished_at", SB_KEY_TEXT, AT(sb_listed_archive, finished_at), .required = true,
     .check = check_time},
    {"simbench_commit", SB_KEY_TEXT, AT(sb_listed_archive, simbench_commit)},
    {"platforms", SB_KEY_ARRAY, AT(sb_listed_archive, hosts_node), .required = true},
    {0},
};

static const struct sb_key host_keys[] = {
    {"name", SB_KEY_TEXT, AT(sb_listed_host, name), .required = true},
    {"hardware", SB_KEY_TEXT, AT(sb_listed_host, hardware)},
    {"commit", SB_KEY_TEXT, AT(sb_listed_host, commit), .check = check_commit},
    {"clean", SB_KEY_FLAG, AT(sb_listed_host, clean), .required = true},
    {"cases", SB_KEY_ARRAY, AT(sb_listed_host, cases_node), .required = true},
    {0},
};

static const struct sb_key case_keys[] = {
    {"id", SB_KEY_TEXT, AT(sb_listed_case, id), .required = true},
    {"definition_sha256", SB_KEY_TEXT, AT(sb_listed_case, definition_sha256), .required = true,
     .check = check_digest},
    {"status", SB_KEY_TEXT, AT(sb_listed_case, status_name), .required = true},
    {"repetitions", SB_KEY_INTEGER, AT(sb_listed_case, repetitions), .required = true, .min = 1,
     .max = SB_MAX_REPETITIONS},
    {"metrics", SB_KEY_FLAG, AT(sb_listed_case, metrics), .required = true},
    {"scope", SB_KEY_TEXT, AT(sb_listed_case, scope)},
    {0},
};

/* A host that went down in a case counts as one that was lost. */
static bool parse_status(struct sb_listed_case *listed)
{
    listed->status = SB_FAIL_TRANSPORT;
    for (int i = 0; i < SB_CAUSE_COUNT; i++)
        if (sb_causes[i].finding && strcmp(listed->status_name, sb_causes[i].finding) == 0)
            return true;
    return sb_status_parse(listed->status_name, &listed->status);
}

static void read_host(struct sb_support_list *list, const cJSON *node, struct sb_listed_host *host)
{
    sb_keys_read(host_keys, node, host, &list->arena, &list->faults);
    SB_JSON_EACH (item, host->cases_node) {
        struct sb_listed_case *listed = SB_ARENA_PUSH(&list->arena, host->cases, host->case_count);
        if (sb_keys_read(case_keys, item, listed, &list->arena, &list->faults) &&
            !parse_status(listed))
            sb_faults_add(&list->faults, sb_json_get(item, "status"), "'%s' is no case's status",
                          sb_excerpt(listed->status_name).text);
        if (list->faults.count)
            return;
    }
}

static bool read_archive(struct sb_support_list *list, const cJSON *node, struct sb_error *error)
{
    struct sb_listed_archive *archive = SB_ARENA_PUSH(&list->arena, list->archives, list->count);
    archive->node = node;
    archive->arrival = list->count - 1;
    sb_keys_read(archive_keys, node, archive, &list->arena, &list->faults);
    SB_JSON_EACH (item, archive->hosts_node)
        if (!list->faults.count)
            read_host(list, item, SB_ARENA_PUSH(&list->arena, archive->hosts, archive->host_count));
    return sb_faults_check(&list->faults, error);
}

bool sb_support_list_read(struct sb_support_list *list, const char *path, struct sb_error *error)
{
    struct sb_text text = {0};
    struct header header = {0};
    bool ok = sb_file_read(path, SB_SUPPORT_LIST_MAX_BYTES, &text, error);
    if (ok)
        list->root = sb_faults_parse(&list->faults, path, sb_text_string(&text), text.length);
    sb_text_release(&text);
    if (!ok || !sb_faults_check(&list->faults, error) ||
        !sb_document_check_version(list->root, path, SB_SUPPORT_LIST_VERSION, error))
        return false;
    sb_keys_read(header_keys, list->root, &header, &list->arena, &list->faults);
    list->commit = header.commit;
    list->pins_simbench = header.pins_simbench;
    SB_JSON_EACH (node, header.archives)
        if (!read_archive(list, node, error))
            return false;
    return sb_faults_check(&list->faults, error);
}

bool sb_support_list_add(struct sb_support_list *list, const struct sb_evidence *evidence,
                         struct sb_error *error)
{
    if (!list->added)
        list->added = sb_json_array();
    cJSON *node = sb_json_add_object(list->added, NULL);
    return (sb_support_summarise(evidence, node, error) && read_archive(list, node, error)) ||
           SB_FAIL_WITHIN(error, "%s", evidence->name);
}

static int compare_seals(const void *left, const void *right)
{
    const struct sb_listed_archive *a = left, *b = right;
    int order = strcmp(a->seal_sha256, b->seal_sha256);
    return order ? order : (a->arrival < b->arrival) - (a->arrival > b->arrival);
}

static int compare_starts(const void *left, const void *right)
{
    const struct sb_listed_archive *a = left, *b = right;
    int order = strcmp(a->started_at, b->started_at);
    return order ? order : compare_seals(a, b);
}

void sb_support_list_settle(struct sb_support_list *list)
{
    if (!list->count)
        return;
    size_t kept = 1;
    qsort(list->archives, list->count, sizeof *list->archives, compare_seals);
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(list->archives[i].seal_sha256, list->archives[kept - 1].seal_sha256) != 0)
            list->archives[kept++] = list->archives[i];
    list->count = kept;
    qsort(list->archives, list->count, sizeof *list->archives, compare_starts);
}

bool sb_support_list_pin(struct sb_support_list *list, const char *commit, struct sb_error *error)
{
    char *start = sb_arena_strdup(&list->arena, commit);
    for (char *at = start; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *whole =
        list->commit && sb_string_starts_with(list->commit, start) ? list->commit : NULL;
    for (size_t i = 0; i < list->count; i++)
        for (size_t j = 0; j < list->archives[i].host_count; j++) {
            const char *found = list->archives[i].hosts[j].commit;
            if (!found || !sb_string_starts_with(found, start))
                continue;
            if (whole && strcmp(whole, found) != 0)
                return SB_FAIL(error, SB_ERROR_INPUT, "the commit %s may be %s or %s", commit,
                               whole, found);
            whole = found;
        }
    list->commit = whole ? whole : start;
    return true;
}

bool sb_support_list_write(const struct sb_support_list *list, const char *path,
                           struct sb_error *error)
{
    if (!check_commit(list->commit, error))
        return SB_FAIL_WITHIN(error, "no evidence is from the commit to pin");
    struct sb_text text = {0};
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_SUPPORT_LIST_VERSION);
    SB_JSON_EACH (member, list->root)
        if (sb_key_is_annotation(member->string))
            sb_json_add(root, member->string, sb_json_copy(member));
    sb_json_add_string(root, "commit", list->commit);
    sb_json_add_bool(root, "pins_simbench", list->pins_simbench);
    cJSON *archives = sb_json_add_array(root, "archives");
    for (size_t i = 0; i < list->count; i++)
        sb_json_add(archives, NULL, sb_json_copy(list->archives[i].node));
    sb_json_print(root, &text);
    cJSON_Delete(root);
    bool ok =
        text.length <= SB_SUPPORT_LIST_MAX_BYTES
            ? sb_file_write(path, text.data, text.length, SB_DURABLE, error)
            : SB_FAIL(error, SB_ERROR_INPUT,
                      "'%s' would pass the limit of 64 MiB; remove old archives from it", path);
    sb_text_release(&text);
    return ok;
}

void sb_support_list_release(struct sb_support_list *list)
{
    cJSON_Delete(list->added);
    sb_faults_release(&list->faults);
    sb_arena_release(&list->arena);
    *list = (struct sb_support_list){0};
}
