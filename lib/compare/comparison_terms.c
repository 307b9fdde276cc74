#include "compare/comparison_terms.h"

#include <math.h>
#include <stdlib.h>

#include "base/rules.h"
#include "base/units.h"

#define METRIC_TERM "metric "
#define UNSET "not set"
#define SIDECAR_LIMIT_BYTES (1 << 20)

struct sb_term {
    const char *name, *value;
    bool bars;
    bool is_default; /* of a parameter, which the other side's build may not have had */
    double tolerance;
};

void sb_change_log_add(struct sb_change_log *log, const char *case_id, const char *what,
                       const char *before, const char *after)
{
    struct sb_comparison *comparison = log->comparison;
    struct sb_arena *arena = &comparison->arena;
    const char *parts[] = {case_id ? case_id : "", what, before, after};
    struct sb_text key = {0};
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        sb_dictionary_add_part(&key, parts[i], strlen(parts[i]));
    size_t number = sb_dictionary_add(&log->seen, key.data, key.length);
    sb_text_release(&key);
    if (number == comparison->change_count) {
        log->latest = sb_arena_grow(arena, (void *)log->latest, number, sizeof *log->latest);
        *SB_ARENA_PUSH(arena, comparison->changes, comparison->change_count) =
            (struct sb_comparison_change){.what = sb_arena_strdup(arena, what),
                                          .before = sb_arena_strdup(arena, before),
                                          .after = sb_arena_strdup(arena, after),
                                          .case_id = case_id,
                                          .platform = log->platform};
    }
    struct sb_comparison_change *change = &comparison->changes[number];
    if (log->platform && (!change->platform_count || log->latest[number] != log->platform))
        change->platform_count++;
    log->latest[number] = log->platform;
}

/* `log` and `bar` may each be NULL. */
static void note(struct sb_change_log *log, const char *case_id, const char *what,
                 const char *before, const char *after, struct sb_text *bar)
{
    if (strcmp(before, after) == 0)
        return;
    if (log)
        sb_change_log_add(log, case_id, what, before, after);
    if (!bar)
        return;
    struct sb_text entry = {0};
    sb_text_printf(&entry, "%s: %s -> %s", what, before, after);
    /* Eight GPUs of one kind differ from eight of another in the same way. */
    if (!strstr(sb_text_string(bar), entry.data)) {
        sb_text_separate(bar, "; ");
        sb_text_puts(bar, entry.data);
    }
    sb_text_release(&entry);
}

static void compare_facts(struct sb_change_log *log, const struct sb_facts *a,
                          const struct sb_facts *b, struct sb_text *bar)
{
    for (size_t i = 0; i < a->count; i++) {
        const struct sb_fact *before = &a->items[i], *after = &b->items[i];
        /* The number of GPUs bars only the rows that could see them. */
        bool bars = before->kind != SB_FACT_SOFTWARE && strcmp(before->name, "GPUs") != 0;
        if (sb_fact_differs(before, after))
            note(log, NULL, before->name, sb_fact_text(before), sb_fact_text(after),
                 bars ? bar : NULL);
    }
}

void sb_machines_compare(struct sb_change_log *log, const struct sb_machine *a,
                         const struct sb_machine *b, struct sb_text *bar)
{
    if (!a->known || !b->known)
        return;
    compare_facts(log, &a->facts, &b->facts, bar);
    note(log, NULL, "host name", a->hostname, b->hostname, NULL);
    for (size_t i = 0; i < a->gpu_count && i < b->gpu_count; i++) {
        compare_facts(log, &a->gpus[i].facts, &b->gpus[i].facts, NULL);
        if (strcmp(a->hostname, b->hostname) == 0)
            note(log, NULL, "GPU card", a->gpus[i].uuid, b->gpus[i].uuid, NULL);
    }
}

/* The next GPU, from `*at` on, that the case could see. Its own list may show a hidden one. */
static const struct sb_machine_gpu *next_gpu(const struct sb_machine *machine,
                                             const struct sb_case_terms *terms, size_t *at)
{
    const char *wanted = terms->gpus_wanted;
    while (*at < machine->gpu_count) {
        const struct sb_machine_gpu *gpu = &machine->gpus[(*at)++];
        if (wanted ? *wanted && *wanted != '-' : !gpu->hidden)
            return gpu;
    }
    return NULL;
}

void sb_devices_compare(const struct sb_machine *const machines[2],
                        const struct sb_case_terms terms[2], const struct sb_figure *a,
                        const struct sb_figure *b, struct sb_text *bar)
{
    if (a->gpu && b->gpu) {
        compare_facts(NULL, &a->gpu->facts, &b->gpu->facts, bar);
        return;
    }
    if (!terms[0].is_command && (!a->device || strcmp(a->device, "cpu") == 0))
        return;
    if (a->device_name && b->device_name)
        note(NULL, NULL, "GPU", a->device_name, b->device_name, bar);
    /* Which cards such a list chose is not recorded. */
    if (machines[0]->gpu_count || machines[1]->gpu_count)
        note(NULL, NULL, "CUDA_VISIBLE_DEVICES",
             terms[0].gpus_wanted ? terms[0].gpus_wanted : UNSET,
             terms[1].gpus_wanted ? terms[1].gpus_wanted : UNSET, bar);
    size_t at[2] = {0};
    double counts[2] = {0};
    for (bool more = true; more;) {
        const struct sb_machine_gpu *before = next_gpu(machines[0], &terms[0], &at[0]),
                                    *after = next_gpu(machines[1], &terms[1], &at[1]);
        counts[0] += before != NULL;
        counts[1] += after != NULL;
        if (before && after)
            compare_facts(NULL, &before->facts, &after->facts, bar);
        more = before || after;
    }
    note(NULL, NULL, "visible GPUs", sb_format_number(counts[0]).text,
         sb_format_number(counts[1]).text, bar);
}

static struct sb_term *add_term(struct sb_case_terms *terms, const char *name, const char *value,
                                bool bars, struct sb_arena *arena)
{
    struct sb_term *term = SB_ARENA_PUSH(arena, terms->items, terms->count);
    *term = (struct sb_term){name, sb_arena_strdup(arena, value ? value : UNSET), bars, false, NAN};
    return term;
}

static const char *show_json(const cJSON *node, struct sb_arena *arena)
{
    struct sb_text text = {0};
    if (!node)
        return NULL;
    sb_json_print_compact(node, &text);
    return sb_text_finish(&text, arena);
}

static const char *replace(const char *text, const char *part, const char *by,
                           struct sb_arena *arena)
{
    struct sb_text result = {0};
    for (const char *at; *part == '/' && (at = strstr(text, part)) != NULL;
         text = at + strlen(part))
        sb_text_printf(&result, "%.*s%s", (int)(at - text), text, by);
    sb_text_puts(&result, text);
    return sb_text_finish(&result, arena);
}

/* The folders of its own that each case gets are no difference, nor is where simbench lies. */
static const char *generalise(const struct sb_record *record, const char *text,
                              struct sb_arena *arena)
{
    struct sb_places places = sb_record_places(record);
    text = replace(replace(text, places.work, "{work}", arena), places.scratch, "{scratch}", arena);
    return replace(text, places.simbench, "{simbench}", arena);
}

/* NULL without any. */
static const char *show_words(const struct sb_record *record, const cJSON *words,
                              struct sb_arena *arena)
{
    struct sb_text text = {0};
    SB_JSON_EACH (word, words) {
        sb_text_separate(&text, " ");
        if (cJSON_IsString(word))
            sb_text_add_shell_word(&text, generalise(record, word->valuestring, arena));
    }
    return words ? sb_text_finish(&text, arena) : NULL;
}

static void add_invocation(struct sb_case_terms *terms, const struct sb_record *record,
                           struct sb_arena *arena)
{
    const cJSON *command = terms->is_command ? sb_json_get(record->root, "command") : NULL;
    add_term(terms, "command", show_words(record, command, arena), false, arena);
    add_term(terms, "launcher", show_words(record, sb_json_get(record->root, "launcher"), arena),
             false, arena);
    for (size_t i = 0; i < SB_STEP_COUNT; i++) {
        const cJSON *step = sb_json_get(record->root, sb_step_names[i]);
        add_term(terms, sb_step_names[i],
                 cJSON_IsArray(step) ? show_words(record, step, arena) : show_json(step, arena),
                 false, arena);
    }
    add_term(terms, "cwd", generalise(record, sb_json_get_text(record->root, "cwd"), arena), false,
             arena);
    const cJSON *env = sb_json_get(record->root, "env");
    SB_JSON_EACH (variable, cJSON_IsObject(env) ? env : NULL) {
        const char *value = cJSON_IsString(variable) ? variable->valuestring : "";
        value = add_term(terms, sb_arena_printf(arena, "environment %s", variable->string),
                         generalise(record, value, arena), false, arena)
                    ->value;
        if (strcmp(variable->string, "CUDA_VISIBLE_DEVICES") == 0)
            terms->gpus_wanted = value;
    }
    add_term(terms, "pass_env", show_json(sb_json_get(record->root, "pass_env"), arena), false,
             arena);
}

static void add_stored(struct sb_case_terms *terms, const cJSON *record, struct sb_arena *arena)
{
    const cJSON *metadata = sb_json_get(record, "performance_metadata");
    add_term(terms, "timing boundary", sb_json_get_string(metadata, "timing_boundary"), true,
             arena);
    add_term(terms, "scope", sb_json_get_string(metadata, "result_scope"), true, arena);
    add_term(terms, "direction", sb_json_get_string(metadata, "direction"), true, arena);
    add_term(terms, "units", sb_json_get_string(metadata, "units"), true, arena);
    add_term(terms, "result_scope", sb_json_get_string(record, "result_scope"), true, arena);
    add_term(terms, "rules", sb_format_number(sb_rules_of(record)).text, false, arena);
    add_term(terms, "origin", sb_json_get(record, "imported") ? "imported" : "run", false, arena);
    add_term(terms, "soak", show_json(sb_json_get(record, "soak"), arena), false, arena);
    const char *reader = sb_json_get_string(record, "reader");
    add_term(terms, "reader", reader, false, arena);
    SB_JSON_EACH (metric, sb_json_get(record, "metrics")) {
        if (reader && !sb_json_get(metric, "tolerance"))
            continue;
        const char *name =
            sb_arena_printf(arena, METRIC_TERM "%s", sb_json_get_text(metric, "name"));
        add_term(terms, name, show_json(metric, arena), false, arena)->tolerance =
            sb_json_get_number(metric, "tolerance");
    }
}

/* The inventory does not say which drive a workload read, but its sidecar does. That is the first
 * artifact with fields. */
static void add_drive(struct sb_case_terms *terms, const struct sb_record *record,
                      struct sb_arena *arena)
{
    const cJSON *artifact = sb_json_first(sb_json_get(record->root, "artifacts"));
    while (artifact && !sb_json_get(artifact, "fields"))
        artifact = artifact->next;
    if (!artifact || sb_json_get_bool(artifact, "external"))
        return;
    struct sb_error unread; /* then the drive is unknown, which differs from a known one */
    cJSON *root = sb_json_read_file(
        sb_arena_printf(arena, "%s/work/%s", record->folder, sb_json_get_text(artifact, "path")),
        SIDECAR_LIMIT_BYTES, &unread);
    const cJSON *device = sb_json_get(root, "device");
    add_term(terms, "drive", sb_json_get_string(device, "model"), true, arena);
    add_term(terms, "kind of drive", sb_json_get_string(device, "kind"), true, arena);
    add_term(terms, "I/O scheduler", sb_json_get_string(device, "scheduler"), false, arena);
    add_term(terms, "file system", sb_json_get_string(sb_json_get(root, "file_system"), "type"),
             false, arena);
    cJSON_Delete(root);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct sb_term *)a)->name, ((const struct sb_term *)b)->name);
}

static void sort_terms(struct sb_case_terms *terms)
{
    if (terms->items)
        qsort(terms->items, terms->count, sizeof *terms->items, by_name);
}

bool sb_case_terms_read(struct sb_case_terms *terms, const struct sb_case_evidence *result,
                        struct sb_arena *arena, struct sb_error *error)
{
    const struct sb_archive *archive = result->host->evidence->archive;
    const struct sb_stored_workload *workload = result->workload;
    struct sb_record record;
    *terms = (struct sb_case_terms){.is_command = !workload};
    add_term(terms, "workload", workload ? workload->name : "a command", true, arena);
    for (size_t i = 0; workload && i < workload->param_count; i++) {
        const struct sb_stored_param *param = &workload->params[i];
        add_term(terms, sb_arena_printf(arena, "parameter %s", param->name), param->value, true,
                 arena)
            ->is_default = param->is_default;
    }
    if (sb_case_has_partners(result))
        add_term(terms, "group", sb_group_join(&result->group, ",", arena), false, arena);
    bool ok = sb_evidence_record(&record, archive, result->trials->entry, error);
    if (ok)
        add_invocation(terms, &record, arena);
    sb_record_release(&record);
    sort_terms(terms);
    struct sb_text invocation = {0};
    for (size_t i = 0; i < terms->count; i++)
        sb_text_printf(&invocation, "%s=%s\n", terms->items[i].name, terms->items[i].value);
    terms->invocation = sb_text_finish(&invocation, arena);

    const struct sb_repetition *trial = result->trials, *last = trial + result->trial_count - 1;
    while (trial < last && !sb_statuses[trial->status].has_metrics)
        trial++;
    ok = ok && sb_evidence_record(&record, archive, trial->entry, error);
    if (ok)
        add_stored(terms, record.root, arena);
    if (ok && sb_statuses[trial->status].has_metrics &&
        sb_workload_has(workload, SB_TRAIT_READS_DRIVE))
        add_drive(terms, &record, arena);
    sb_record_release(&record);
    sort_terms(terms);
    return ok;
}

double sb_case_terms_tolerance(const struct sb_case_terms *terms, const char *metric)
{
    struct sb_text name = {0};
    sb_text_printf(&name, METRIC_TERM "%s", metric);
    const struct sb_term *found = bsearch(&(struct sb_term){.name = name.data}, terms->items,
                                          terms->count, sizeof *terms->items, by_name);
    sb_text_release(&name);
    return found ? found->tolerance : NAN;
}

void sb_case_terms_compare(struct sb_change_log *log, const char *case_id,
                           const struct sb_case_terms terms[2], struct sb_text *bar)
{
    for (size_t i = 0, j = 0; i < terms[0].count || j < terms[1].count;) {
        int order = i == terms[0].count   ? 1
                    : j == terms[1].count ? -1
                                          : by_name(&terms[0].items[i], &terms[1].items[j]);
        const struct sb_term *term = order <= 0 ? &terms[0].items[i] : &terms[1].items[j];
        const char *before = order <= 0 ? terms[0].items[i++].value : UNSET;
        const char *after = order >= 0 ? terms[1].items[j++].value : UNSET;
        /* A metric that only one side has is a row, or a change, of its own. */
        if (order == 0 || !sb_string_starts_with(term->name, METRIC_TERM))
            note(log, case_id, term->name, before, after,
                 term->bars && (order == 0 || !term->is_default) ? bar : NULL);
    }
}
