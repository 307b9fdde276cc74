#include "contract/row_rules.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct sb_key row_count_keys[] = {
    {"min", SB_KEY_INTEGER, offsetof(struct sb_row_count, min), .max = 0x1p63},
    {"max", SB_KEY_INTEGER, offsetof(struct sb_row_count, max), .max = 0x1p63},
    {0},
};

struct sb_row_count sb_row_count_read(const cJSON *rows, struct sb_arena *arena,
                                      struct sb_faults *faults)
{
    struct sb_row_count count = {1, INT64_MAX};
    if (sb_json_is_number(rows)) {
        sb_key_read(&row_count_keys[0], rows, &count, arena, faults);
        count.max = count.min;
    } else if (rows && !cJSON_IsObject(rows)) {
        sb_faults_add(faults, rows, "must be a count, or an object with 'min' and 'max', got %s",
                      sb_json_type_name(rows));
    } else if (sb_keys_read(row_count_keys, rows, &count, arena, faults) && count.min > count.max) {
        sb_faults_add(faults, rows, "%s",
                      sb_json_get(rows, "min")
                          ? "'min' is above 'max', so no file can pass"
                          : "'min' is 1 unless it is given; write \"rows\": 0");
    }
    return count;
}

void sb_row_count_check(const struct sb_row_count *count, int64_t found, bool is_filtered,
                        struct sb_findings *findings)
{
    bool too_few = found < count->min;
    const char *bound = too_few ? "at least " : "at most ";
    if (too_few || found > count->max)
        sb_findings_add(findings, "found %" PRId64 " row%s%s, but 'rows' asks for %s%" PRId64,
                        found, found == 1 ? "" : "s", is_filtered ? " matching 'where'" : "",
                        count->min == count->max ? "" : bound, too_few ? count->min : count->max);
}

uint64_t sb_repeats_note(struct sb_repeats *repeats, const struct sb_text *key, uint64_t place)
{
    size_t count = repeats->seen.count;
    size_t number = sb_dictionary_add(&repeats->seen, sb_text_string(key), key->length);
    if (number < count)
        return repeats->places[number];
    if ((count & (count - 1)) == 0)
        repeats->places = sb_memory_resize(repeats->places, 2 * count + 1, sizeof *repeats->places);
    repeats->places[count] = place;
    return SB_NO_INDEX;
}

void sb_repeats_release(struct sb_repeats *repeats)
{
    sb_dictionary_release(&repeats->seen);
    free(repeats->places);
    repeats->places = NULL;
}
