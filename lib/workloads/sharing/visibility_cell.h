/* One cell of the visibility matrix: who does what in it, and what its outcome means. Nothing here
 * looks at the host. */
#ifndef SB_WORKLOADS_SHARING_VISIBILITY_CELL_H
#define SB_WORKLOADS_SHARING_VISIBILITY_CELL_H

#include "device/backend.h"
#include "kernels/visibility.h"

enum sb_direction {
    SB_CPU_TO_CPU,
    SB_CPU_TO_GPU,
    SB_GPU_TO_CPU,
    SB_DIRECTIONS,
};

extern const char *const sb_direction_names[];

/* The directions before this one are those of a run on it. */
enum sb_direction sb_count_directions(const struct sb_backend *backend);

enum sb_classification {
    SB_PASS_IMMEDIATE,
    SB_PASS_CONVERGED,
    SB_FAIL_STABLE,
    SB_INCONCLUSIVE,
    SB_SKIP,
};

enum sb_visibility_expectation {
    SB_EXPECT_PASS,
    SB_EXPECT_FAIL,
    SB_EXPECT_ANY,
};

/* In place of a policy: the reader loads a private copy of the old data, as if from a cache that is
 * never told of the write. */
#define SB_CONTROL SB_POLICIES

struct sb_visibility_cell {
    enum sb_direction direction;
    enum simrt_binding binding;
    enum sb_policy policy;
    uint64_t bytes, seed;
    bool is_unpromised; /* the device does not say that both sides may use the data and the flags at
                           once */
    bool is_gpu_a_cpu;
    bool lacks_atomics; /* that the back end's safest policies need */
};

/* Whether the writer can store with it, or the reader load. */
bool sb_direction_has(const struct sb_backend *backend, enum sb_direction direction,
                      enum sb_policy policy);

/* The cell's own on the side that has it. The other side is as safe as can be. */
enum sb_policy sb_visibility_policy(const struct sb_backend *backend,
                                    const struct sb_visibility_cell *cell, bool of_writer);

enum sb_visibility_expectation sb_visibility_expect(const struct sb_visibility_cell *cell);

/* Whether the flags order the data, so that the first read after one must be right. */
bool sb_policy_is_ordered(enum sb_policy policy);

struct sb_visibility_outcome {
    enum sb_classification classification;
    const char *reason; /* NULL for a pass, and for stale data, where they were allowed */
    uint32_t rounds;    /* that every reader passed */
    uint64_t converged_ns;
    bool checked, failed; /* against the expectation */
    bool timed_out;
};

struct sb_visibility_lanes {
    struct sb_visibility_lane writers[SB_MAX_LANES], readers[SB_MAX_LANES];
};

/* Judges the first so many lanes of each side, after both have ended. It is `crowded` if two
 * threads had one core, or if another process used the GPU. */
struct sb_visibility_outcome sb_visibility_judge(const struct sb_visibility_cell *cell,
                                                 const struct sb_visibility_lanes *lanes,
                                                 unsigned writers, unsigned readers, bool crowded);

/* Judges a cell that is not tried, since others got no flag, as if it had got none either. */
struct sb_visibility_outcome sb_visibility_forgo(const struct sb_visibility_cell *cell);

#endif
