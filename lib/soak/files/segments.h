/* What a tree holds that has no path: shared segments, for shm_bytes, and deleted files and memfds,
 * for deleted_bytes.
 *
 * Each counts once. One that is mapped for writing counts at that size, so that touching it bit by
 * bit is no growth. */
#ifndef SB_SOAK_FILES_SEGMENTS_H
#define SB_SOAK_FILES_SEGMENTS_H

#include "soak/files/means.h"
#include "soak/probes/probe.h"
#include "soak/probes/proc_files.h"

/* Zero is empty. */
struct sb_segments {
    struct sb_segment *held;      /* in this reading */
    struct sb_system_v *system_v; /* those of the host as of the last one, by id */
    size_t system_v_count;
    double started_unix_s;
};

void sb_segments_note_descriptor(struct sb_segments *segments, pid_t pid,
                                 const struct sb_proc_descriptor *descriptor);
void sb_segments_note_mapping(struct sb_segments *segments, const struct sb_census *census,
                              const struct sb_tree_member *member,
                              const struct sb_proc_mapping *mapping);

/* Adds to the cells what was noted since the last call, and the System V segments that the tree
 * made and does not map. */
void sb_segments_tally(struct sb_segments *segments, struct sb_soak_reading *reading,
                       const struct sb_job_means *means);

/* What the mapping can come to fill of its file; 0 if no host could hold that much. */
double sb_mapping_reserved_bytes(const struct sb_proc_mapping *mapping);

#endif
