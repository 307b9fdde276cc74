#include "soak/heaps/heaps.h"

#include <sys/mman.h>

#include "base/companion.h"
#include "soak/heaps/gaps.h"
#include "soak/heaps/survey.h"

bool sb_heaps_start(struct sb_heaps *heaps, const struct sb_soak_options *options,
                    struct sb_process *process, struct sb_error *error)
{
    (void)process;
    if (options->heaps != SB_HEAPS_ON)
        return true;
    heaps->gaps = sb_companion_share(sizeof *heaps->gaps, error);
    return heaps->gaps && sb_memory_access_start(&heaps->access, error);
}

void sb_heaps_on_tick(const struct sb_heaps *heaps)
{
    sb_memory_access_serve(&heaps->access);
}

void sb_heaps_finish(struct sb_heaps *heaps, cJSON *observed)
{
    if (heaps->gaps)
        sb_heap_gaps_warn(heaps->gaps, cJSON_GetObjectItemCaseSensitive(observed, "warnings"));
}

void sb_heaps_release(struct sb_heaps *heaps)
{
    sb_memory_access_release(&heaps->access);
    if (heaps->gaps)
        munmap(heaps->gaps, sizeof *heaps->gaps);
    *heaps = (struct sb_heaps){0};
}

static void read_heaps(struct sb_soak_reading *reading)
{
    struct sb_heaps *heaps = reading->state;
    if (!heaps->gaps)
        return;
    if (!heaps->survey)
        heaps->survey = sb_heap_survey_create(&heaps->access, heaps->gaps);
    sb_heap_survey_read(heaps->survey, reading);
}

const struct sb_soak_probe sb_heaps_probe = {read_heaps, NULL};
