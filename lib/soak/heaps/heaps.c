#include "soak/heaps/heaps.h"

#include "soak/heaps/jvm.h"
#include "soak/probe.h"

bool sb_heaps_start(struct sb_heaps *heaps, const struct sb_soak_options *options,
                    struct sb_process *process, struct sb_error *error)
{
    (void)process, (void)error;
    heaps->options = options;
    return true;
}

void sb_heaps_finish(struct sb_heaps *heaps, cJSON *observed)
{
    (void)heaps, (void)observed;
}

void sb_heaps_release(struct sb_heaps *heaps)
{
    *heaps = (struct sb_heaps){0};
}

static void read_heaps(struct sb_soak_reading *reading)
{
    if (reading->options->heaps == SB_HEAPS_ON)
        reading->sample->values[SB_SOAK_JVM_HEAP_BYTES] = sb_jvm_tree_heap_bytes(reading->census);
}

const struct sb_soak_probe sb_heaps_probe = {read_heaps, NULL};
