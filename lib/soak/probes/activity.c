/* Totals that show a job at work, even if it prints nothing and computes little. */
#include <math.h>

#include "soak/probes/probe.h"
#include "soak/probes/proc_files.h"

/* Only first threads are asked how often they woke: the others are often a runtime's timers. */
static void read_activity(struct sb_soak_reading *reading)
{
    const struct sb_census *census = reading->census;
    double io_bytes = 0, wakeups = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        struct sb_proc_page page;
        sb_proc_read_page(census, &census->tree.members[i], "io", &page);
        io_bytes += fmax(sb_proc_field(&page, "rchar:") + sb_proc_field(&page, "\nwchar:"), 0);
        sb_proc_read_page(census, &census->tree.members[i], "status", &page);
        wakeups += fmax(sb_proc_field(&page, "\nvoluntary_ctxt_switches:"), 0);
    }
    reading->sample->values[SB_SOAK_IO_BYTES] = io_bytes;
    reading->sample->values[SB_SOAK_WAKEUPS] = wakeups;
}

const struct sb_soak_probe sb_activity_probe = {read_activity, NULL};
