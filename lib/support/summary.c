#include "support/summary.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/keys.h"

typedef bool key_filter(const char *key);

static bool counts_in_case(const char *key)
{
    static const char *const idle[] = {"id",          "suite",  "profiles",   "required",
                                       "repetitions", "matrix", "paper_claim"};
    for (size_t i = 0; i < SB_COUNT(idle); i++)
        if (strcmp(key, idle[i]) == 0)
            return false;
    return !sb_key_is_annotation(key);
}

static bool counts_in_hardware(const char *key)
{
    return !sb_key_is_annotation(key) && strcmp(key, "platform") != 0;
}

static int compare_keys(const void *left, const void *right)
{
    const cJSON *a = *(const void *const *)left, *b = *(const void *const *)right;
    return strcmp(a->string, b->string);
}

/* Each text has its length in front, so that no two values are spelled alike. */
static void add_canonical(struct sb_text *out, const cJSON *node, key_filter *counts,
                          struct sb_arena *arena)
{
    const char *scalar = sb_json_scalar_text(node);
    const void **members = NULL;
    size_t count = 0;
    if (scalar) {
        sb_text_printf(out, "%c%zu:%s", cJSON_IsString(node) ? 's' : 'v', strlen(scalar), scalar);
        return;
    }
    SB_JSON_EACH (member, node)
        if (!counts || counts(member->string))
            *SB_ARENA_PUSH(arena, members, count) = member;
    if (count && cJSON_IsObject(node))
        qsort((void *)members, count, sizeof *members, compare_keys);
    sb_text_puts(out, "(");
    for (size_t i = 0; i < count; i++) {
        const cJSON *member = members[i];
        if (cJSON_IsObject(node))
            sb_text_printf(out, "k%zu:%s", strlen(member->string), member->string);
        add_canonical(out, member, NULL, arena);
    }
    sb_text_puts(out, ")");
}

bool sb_support_definition_digest(const struct sb_platform *platform,
                                  const struct sb_variant *variant, struct sb_sha256 *digest,
                                  struct sb_error *error)
{
    const struct sb_matrix *matrix = &variant->definition->matrix;
    struct sb_arena arena = {0};
    struct sb_text text = {0};
    cJSON *values = sb_json_object();
    for (size_t i = 0; i < matrix->axis_count; i++)
        sb_json_add(values, matrix->axes[i].node->string,
                    sb_json_copy(sb_matrix_value(matrix, variant->combination, i)));
    sb_text_puts(&text, sb_platform_backend_names[platform->backend]);
    add_canonical(&text, sb_json_get(platform->node, "build_root"), NULL, &arena);
    add_canonical(&text, platform->expected_hardware, counts_in_hardware, &arena);
    add_canonical(&text, variant->definition->node, counts_in_case, &arena);
    add_canonical(&text, values, NULL, &arena);
    bool ok = sb_sha256_bytes(text.data, text.length, digest, error);
    cJSON_Delete(values);
    sb_text_release(&text);
    sb_arena_release(&arena);
    return ok;
}

bool sb_support_is_phase(const char *scope)
{
    return scope && strcasestr(scope, "phase");
}

static void add_if_known(cJSON *parent, const char *key, const char *text)
{
    if (text && *text)
        sb_json_add_string(parent, key, text);
}

/* A case may state its scope in two places, and the narrower claim counts. */
static const char *scope_of(const cJSON *record)
{
    const char *own = sb_json_get_string(record, "result_scope");
    const char *stated =
        sb_json_get_string(sb_json_get(record, "performance_metadata"), "result_scope");
    if (!own || !*own || !stated)
        return stated ? stated : own;
    return sb_support_is_phase(own) || fnmatch("end?to?end", stated, FNM_CASEFOLD) == 0 ? own
                                                                                        : stated;
}

/* A lost connection must not hide that another repetition ran and failed. */
static const char *worst_status(const struct sb_case_evidence *evidence)
{
    for (size_t i = 0; i < evidence->trial_count; i++)
        if (sb_support_is_failure(evidence->trials[i].status))
            return sb_statuses[evidence->trials[i].status].name;
    return evidence->lost ? sb_causes[sb_attempts_finding(&evidence->lost->attempts)->cause].finding
                          : sb_statuses[evidence->worst->status].name;
}

bool sb_support_is_failure(enum sb_status status)
{
    return sb_statuses[status].class == SB_CLASS_FAILED && !sb_statuses[status].resumed;
}

static bool add_case(cJSON *node, const struct sb_case_evidence *evidence, struct sb_error *error)
{
    const struct sb_entry *entry = evidence->trials[0].entry;
    struct sb_sha256 digest;
    struct sb_record record;
    bool ok = sb_evidence_record(&record, evidence->host->evidence->archive, entry, error) &&
              sb_support_definition_digest(entry->host->platform, entry->variant, &digest, error);
    if (ok) {
        sb_json_add_string(node, "id", evidence->id);
        sb_json_add_string(node, "definition_sha256", digest.hex);
        sb_json_add_string(node, "status", worst_status(evidence));
        sb_json_add_integer(node, "repetitions", (int64_t)evidence->trial_count);
        /* A group's first host has its figures, and decides. */
        sb_json_add_bool(node, "metrics", evidence->figure_count || evidence->group.rank);
        add_if_known(node, "scope", scope_of(record.root));
    }
    sb_record_release(&record);
    return ok;
}

static bool add_host(cJSON *node, const struct sb_host_evidence *host, struct sb_error *error)
{
    sb_json_add_string(node, "name", host->name);
    add_if_known(node, "hardware", host->machine.known ? host->machine.description : NULL);
    add_if_known(node, "commit", host->machine.commit);
    sb_json_add_bool(node, "clean", host->machine.clean);
    cJSON *cases = sb_json_add_array(node, "cases");
    for (size_t i = 0; i < host->case_count; i++)
        if (!add_case(sb_json_add_object(cases, NULL), &host->cases[i], error))
            return false;
    return true;
}

bool sb_support_summarise(const struct sb_evidence *evidence, cJSON *entry, struct sb_error *error)
{
    const struct sb_archive *archive = evidence->archive;
    struct sb_arena arena = {0};
    struct sb_sha256 seal;
    if (archive->request.is_imported)
        return SB_FAIL(error, SB_ERROR_INPUT, "'%s' was imported, so it shows nothing about a host",
                       sb_excerpt(evidence->name).text);
    bool ok = sb_sha256_file(sb_path_join(archive->path, SB_SEAL_FILE, &arena), &seal, error);
    sb_arena_release(&arena);
    if (!ok)
        return false;
    sb_json_add_string(entry, "run_id", archive->request.run_id);
    sb_json_add_string(entry, "seal_sha256", seal.hex);
    sb_json_add_number(entry, "archive_version",
                       sb_json_get_number(archive->campaign, "schema_version"));
    sb_json_add_string(entry, "started_at", evidence->started_at);
    sb_json_add_string(entry, "finished_at", evidence->finished_at);
    add_if_known(entry, "simbench_commit",
                 sb_json_get_string(sb_json_get(archive->campaign, "simbench"), "commit"));
    cJSON *hosts = sb_json_add_array(entry, "platforms");
    for (size_t i = 0; ok && i < evidence->host_count; i++)
        ok = add_host(sb_json_add_object(hosts, NULL), &evidence->hosts[i], error);
    return ok;
}
