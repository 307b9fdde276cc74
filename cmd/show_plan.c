#include "cmd/show_plan.h"

#include <inttypes.h>
#include <string.h>

#include "archive/archive.h"
#include "base/table.h"
#include "base/units.h"
#include "fleet/bootstrap.h"
#include "fleet/route.h"
#include "fleet/slurm/joint_job.h"

#define FUTURE_TAG "simbench-RUN-ID"

enum {
    PLAN_VERSION = 1,
};

static struct sb_resolved resolve(const struct sb_entry *entry, const char *archive,
                                  struct sb_arena *arena)
{
    const struct sb_platform *platform = entry->host->platform;
    if (!sb_platform_is_local(platform))
        archive = sb_bootstrap_folder(platform, FUTURE_TAG, arena);
    struct sb_places places = sb_case_places(archive, entry, arena);
    struct sb_resolved resolved;
    sb_entry_resolve(entry, &places, &resolved, arena, NULL);
    return resolved;
}

static void widen(int *width, const char *text)
{
    if ((int)strlen(text) > *width)
        *width = (int)strlen(text);
}

static void add_command(const struct sb_strings *words, struct sb_text *text)
{
    for (size_t i = 0; i < words->count; i++) {
        sb_text_separate(text, " ");
        /* Quotes in front keep a shell from taking the program for an assignment. */
        if (i == 0 && strchr(words->items[i], '='))
            sb_text_puts(text, "''");
        sb_text_add_shell_word(text, words->items[i]);
    }
}

static void add_last_column(const struct sb_resolved *resolved, struct sb_text *text)
{
    if (resolved->reason)
        sb_text_add_printable(text, resolved->reason, strlen(resolved->reason));
    else if (!resolved->command.count)
        sb_text_printf(text, "(in the group of %s)", resolved->group.hosts[0]->name);
    add_command(&resolved->command, text);
}

/* Each on a line of its own, in the last column. */
static void show_steps(const struct sb_resolved *resolved, int indent)
{
    const struct sb_variant *variant = resolved->entry->variant;
    const struct sb_variant *variants = resolved->entry->host->platform->variants;
    for (size_t i = 0; i < variant->need_count; i++)
        printf("%*sneeds: %s\n", indent, "", variants[variant->needs[i]].id);
    for (size_t i = 1; !resolved->group.rank && i < resolved->group.count; i++)
        printf("%*swith: %s\n", indent, "", resolved->group.hosts[i]->name);
    if (variant->definition->together && sb_entry_is_joint(resolved->entry))
        printf("%*stogether: on %zu hosts\n", indent, "", resolved->entry->roster->count);
    if (resolved->launcher.count && resolved->command.count) {
        struct sb_text text = {0};
        add_command(&resolved->launcher, &text);
        printf("%*slauncher: %s\n", indent, "", text.data);
        sb_text_release(&text);
    }
    for (int i = 0; i < SB_STEP_COUNT; i++) {
        struct sb_text text = {0};
        int64_t runs = variant->definition->warmup;
        if (!resolved->steps[i].count)
            continue;
        if (i == SB_STEP_WARMUP)
            sb_text_printf(&text, "%" PRId64 " run%s", runs, runs == 1 ? "" : "s");
        else
            add_command(&resolved->steps[i], &text);
        printf("%*s%s: %s\n", indent, "", sb_step_names[i], sb_text_string(&text));
        sb_text_release(&text);
    }
}

static const char *quote(struct sb_strings words, struct sb_arena *arena)
{
    struct sb_text line = {0};
    for (size_t i = 0; i < words.count; i++) {
        sb_text_separate(&line, " ");
        sb_text_add_shell_word(&line, words.items[i]);
    }
    return sb_text_finish(&line, arena);
}

static void show_routes(const struct sb_plan *plan)
{
    const char *gap = "\n";
    for (const struct sb_slice *slice = plan->slices; slice != plan->slices + plan->slice_count;
         slice++) {
        const struct sb_platform *platform = slice->host->platform;
        if (sb_platform_is_local(platform))
            continue;
        struct sb_arena arena = {0};
        if (slice == plan->slices || slice[-1].host->platform != platform) {
            const char *job = quote(sb_joint_job_plan(plan, slice, FUTURE_TAG, &arena), &arena);
            if (*job)
                printf("\n%s: one job for all of its hosts, through: %s\n", platform->name, job);
            gap = *job ? "" : gap;
        }
        printf("%s%s: at worst %s", gap, slice->host->name,
               sb_format_duration(sb_route_worst_case_s(slice)).text);
        if (sb_platform_transport(platform)->is_queued)
            printf(" after %s in the queue", sb_format_duration(platform->queue_timeout_s).text);
        printf(", through: %s\n", quote(sb_route_command(slice, FUTURE_TAG, NULL, &arena), &arena));
        gap = "";
        sb_arena_release(&arena);
    }
}

/* Not an sb_table, which would hold every row, and would escape a newline that a shell needs. */
void sb_show_plan(const struct sb_plan *plan, const char *archive)
{
    int host_width = (int)strlen("PLATFORM"), id_width = (int)strlen("CASE");
    int ordinal_width = snprintf(NULL, 0, "%zu", plan->case_count);
    SB_PLAN_EACH (entry, plan) {
        widen(&host_width, entry->host->name);
        widen(&id_width, entry->variant->id);
    }
    int indent = printf("%-*s  %*s  %-*s  REP  %-14s  %8s  ", host_width, "PLATFORM", ordinal_width,
                        "#", id_width, "CASE", "STATE", "LIMIT");
    puts("COMMAND OR REASON");
    SB_PLAN_EACH (entry, plan) {
        struct sb_arena arena = {0};
        struct sb_text last = {0};
        struct sb_resolved resolved = resolve(entry, archive, &arena);
        add_last_column(&resolved, &last);
        printf("%-*s  %*zu  %-*s  %3" PRId64 "  %-14s  %8s  %s\n", host_width, entry->host->name,
               ordinal_width, entry->ordinal, id_width, entry->variant->id, entry->repetition,
               sb_case_state_names[resolved.state],
               resolved.reason ? "-" : sb_format_duration(resolved.timeout_s).text,
               sb_text_string(&last));
        if (entry->repetition == 1 && !resolved.reason)
            show_steps(&resolved, indent + 2);
        sb_text_release(&last);
        sb_arena_release(&arena);
    }
    show_routes(plan);
}

static cJSON *describe(const struct sb_resolved *resolved)
{
    const struct sb_entry *entry = resolved->entry;
    cJSON *item = sb_json_object();
    sb_json_add_string(item, "platform", entry->host->name);
    sb_json_add_integer(item, "ordinal", (int64_t)entry->ordinal);
    sb_json_add_string(item, "id", entry->variant->id);
    sb_json_add_integer(item, "repetition", entry->repetition);
    sb_json_add_string(item, "suite", entry->variant->definition->suite);
    sb_json_add_string(item, "state", sb_case_state_names[resolved->state]);
    sb_json_add_string(item, "reason", resolved->reason);
    sb_json_add_number(item, "timeout_s", resolved->timeout_s);
    sb_json_add_strings(item, "command", &resolved->command);
    sb_resolved_add_steps(resolved, item);
    return item;
}

static void print_item(cJSON *item, const char **separator)
{
    struct sb_text line = {0};
    sb_json_print_compact(item, &line);
    printf("%s\n%s", *separator, line.data);
    *separator = ",";
    cJSON_Delete(item);
    sb_text_release(&line);
}

static cJSON *describe_route(const struct sb_slice *slice)
{
    const struct sb_platform *platform = slice->host->platform;
    struct sb_arena arena = {0};
    struct sb_strings command = sb_route_command(slice, FUTURE_TAG, NULL, &arena);
    cJSON *item = sb_json_object();
    sb_json_add_string(item, "platform", slice->host->name);
    sb_json_add_strings(item, "command", &command);
    sb_json_add_number(item, "worst_case_s", sb_route_worst_case_s(slice));
    if (sb_platform_transport(platform)->is_queued)
        sb_json_add_number(item, "queue_timeout_s", platform->queue_timeout_s);
    sb_arena_release(&arena);
    return item;
}

void sb_show_plan_json(const struct sb_plan *plan, const char *archive)
{
    const char *separator = "";
    printf("{\"schema_version\":%d,\"cases\":[", PLAN_VERSION);
    SB_PLAN_EACH (entry, plan) {
        struct sb_arena arena = {0};
        struct sb_resolved resolved = resolve(entry, archive, &arena);
        print_item(describe(&resolved), &separator);
        sb_arena_release(&arena);
    }
    separator = "";
    fputs("\n],\"remote_hosts\":[", stdout);
    for (size_t i = 0; i < plan->slice_count; i++)
        if (!sb_platform_is_local(plan->slices[i].host->platform))
            print_item(describe_route(&plan->slices[i]), &separator);
    puts("\n]}");
}

void sb_show_plan_hosts(const struct sb_plan *plan)
{
    static const char *const headings[] = {"PLATFORM", "TRANSPORT", "REPO", "EXTRA PROBES"};
    struct sb_table table = {.columns = SB_COUNT(headings)};
    for (size_t i = 0; i < SB_COUNT(headings); i++)
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", headings[i]);
    for (size_t i = 0; i < plan->slice_count; i++) {
        const struct sb_host *host = plan->slices[i].host;
        struct sb_text probes = {0};
        SB_JSON_EACH (probe, host->platform->probes) {
            sb_text_separate(&probes, "; ");
            sb_text_printf(&probes, "%s:", probe->string);
            SB_JSON_EACH (word, probe) {
                sb_text_puts(&probes, " ");
                sb_text_add_shell_word(&probes, word->valuestring);
            }
        }
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", host->name);
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", sb_transport_names[host->platform->transport]);
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", host->platform->repo_root);
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", sb_text_string(&probes));
        sb_text_release(&probes);
    }
    sb_table_print(&table, stdout);
    sb_table_release(&table);
    show_routes(plan);
}
