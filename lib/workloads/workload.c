#include "workloads/workload.h"

#include <string.h>

#include "base/units.h"

extern const struct sb_workload sb_stream_workload, sb_latency_workload, sb_burn_workload,
    sb_memtest_workload, sb_probe_workload, sb_visibility_workload, sb_bind_workload,
    sb_access_workload, sb_contention_workload, sb_storage_workload, sb_transfer_workload,
    sb_pipeline_workload, sb_dispatch_workload, sb_bgemm_workload, sb_attention_workload;

const struct sb_workload *const sb_workloads[] = {
    &sb_stream_workload,     &sb_latency_workload,    &sb_burn_workload,      &sb_memtest_workload,
    &sb_probe_workload,      &sb_visibility_workload, &sb_bind_workload,      &sb_access_workload,
    &sb_contention_workload, &sb_transfer_workload,   &sb_storage_workload,   &sb_pipeline_workload,
    &sb_dispatch_workload,   &sb_bgemm_workload,      &sb_attention_workload, NULL,
};

const struct sb_workload *sb_workload_find(const char *name, struct sb_error *error)
{
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        if (strcmp((*workload)->name, name) == 0)
            return *workload;

    struct sb_arena arena = {0};
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        sb_strings_add(&known, (*workload)->name, &arena);
    sb_text_add_hint(&hint, name, &known);
    sb_error_set(error, SB_ERROR_INPUT, "unknown workload '%s'; %s", sb_excerpt(name).text,
                 sb_text_finish(&hint, &arena));
    sb_arena_release(&arena);
    return NULL;
}

bool sb_workload_check(const struct sb_workload *workload, const void *params,
                       struct sb_error *error)
{
    return !workload->check || workload->check(params, error);
}

const char *sb_column_type_name(const struct sb_column *column)
{
    return column->type == SB_COLUMN_TEXT     ? "string"
           : column->type == SB_COLUMN_NUMBER ? "number"
                                              : "integer";
}

bool sb_check_size_order(uint64_t min_bytes, uint64_t max_bytes, struct sb_error *error)
{
    return min_bytes <= max_bytes ||
           SB_FAIL(error, SB_ERROR_INPUT, "'min_size', %s, is above 'max_size', %s",
                   sb_format_size(min_bytes).text, sb_format_size(max_bytes).text);
}
