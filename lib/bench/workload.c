#include "bench/workload.h"

#include "base/units.h"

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
