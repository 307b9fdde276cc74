#include "workloads/sharing/visibility_cell.h"

const char *const sb_direction_names[] = {"cpu_to_cpu", "cpu_to_gpu", "gpu_to_cpu", NULL};

enum sb_direction sb_count_directions(const struct sb_backend *backend)
{
    return backend->is_gpu ? SB_DIRECTIONS : SB_CPU_TO_GPU;
}

bool sb_direction_has(const struct sb_backend *backend, enum sb_direction direction,
                      enum sb_policy policy)
{
    if (policy == SB_CONTROL || sb_policy_is_cpu(policy))
        return true;
    return sb_backend_has_policy(backend, policy) &&
           direction == (sb_policy_loads(policy) ? SB_CPU_TO_GPU : SB_GPU_TO_CPU);
}

enum sb_policy sb_visibility_policy(const struct sb_backend *backend,
                                    const struct sb_visibility_cell *cell, bool of_writer)
{
    bool on_gpu = cell->direction == (of_writer ? SB_GPU_TO_CPU : SB_CPU_TO_GPU);
    if (cell->policy != SB_CONTROL && sb_policy_is_cpu(cell->policy) != on_gpu)
        return cell->policy;
    if (on_gpu && cell->lacks_atomics)
        return of_writer ? SB_CL_STORE_VOLATILE : SB_CL_LOAD_VOLATILE;
    return !on_gpu ? SB_PLAIN : of_writer ? backend->safest.store : backend->safest.load;
}

/* PTX calls a cache operator a hint, and makes volatile the same as relaxed.sys. Neither its model
 * nor the CPU's covers write-combined memory. OpenCL's covers only its atomics. */
enum sb_visibility_expectation sb_visibility_expect(const struct sb_visibility_cell *cell)
{
    enum sb_policy policy = cell->policy;
    if (policy == SB_CONTROL)
        return SB_EXPECT_FAIL;
    bool is_hint = (policy >= SB_LD_CA && policy <= SB_LD_NC) ||
                   (policy >= SB_ST_WB && policy <= SB_ST_WT) ||
                   (policy >= SB_CL_LOAD && !sb_policy_needs_atomics(policy));
    return is_hint || cell->is_unpromised || cell->binding == SIMRT_WRITE_COMBINED ? SB_EXPECT_ANY
                                                                                   : SB_EXPECT_PASS;
}

bool sb_policy_is_ordered(enum sb_policy policy)
{
    return sb_policy_is_cpu(policy) || policy == SB_LD_ACQUIRE_SYS || policy == SB_ST_RELEASE_SYS ||
           policy == SB_CL_LOAD_ACQUIRE || policy == SB_CL_STORE_RELEASE;
}

/* A lane that left no report is as good as absent. */
static uint32_t find_worst_end(const struct sb_visibility_lane *lanes, unsigned count,
                               uint32_t worst)
{
    for (unsigned i = 0; i < count; i++) {
        uint32_t end = lanes[i].end ? lanes[i].end : SB_LANE_ALONE;
        worst = end > worst ? end : worst;
    }
    return worst;
}

static struct sb_visibility_outcome classify(uint32_t end, const struct sb_visibility_lane *readers,
                                             unsigned count)
{
    struct sb_visibility_outcome outcome = {SB_PASS_IMMEDIATE, .rounds = UINT32_MAX};
    for (const struct sb_visibility_lane *lane = readers; lane < readers + count; lane++) {
        if (lane->rounds < outcome.rounds)
            outcome.rounds = lane->rounds;
        if (lane->longest_ns > outcome.converged_ns)
            outcome.converged_ns = lane->longest_ns;
        if (lane->late_rounds)
            outcome.classification = SB_PASS_CONVERGED;
    }
    if (end == SB_LANE_STALE) {
        outcome.classification = SB_FAIL_STABLE;
    } else if (end != SB_LANE_DONE) {
        outcome.classification = SB_INCONCLUSIVE;
        outcome.timed_out = end != SB_LANE_UNPRIMED;
        outcome.reason = outcome.timed_out ? "one side waited in vain for the other's flag"
                                           : "the reader did not even see the old data";
    }
    return outcome;
}

struct sb_visibility_outcome sb_visibility_judge(const struct sb_visibility_cell *cell,
                                                 const struct sb_visibility_lanes *lanes,
                                                 unsigned writers, unsigned readers, bool crowded)
{
    uint32_t end = find_worst_end(lanes->writers, writers, SB_LANE_DONE);
    struct sb_visibility_outcome outcome =
        classify(find_worst_end(lanes->readers, readers, end), lanes->readers, readers);
    enum sb_visibility_expectation expected = sb_visibility_expect(cell);
    bool passed = outcome.classification <= SB_PASS_CONVERGED;
    bool stale = outcome.classification == SB_FAIL_STABLE;
    bool on_cpu = cell->direction == SB_CPU_TO_CPU || cell->is_gpu_a_cpu;
    bool overtaken = expected == SB_EXPECT_PASS && outcome.classification == SB_PASS_CONVERGED &&
                     sb_policy_is_ordered(cell->policy);

    /* Between two threads, only the scheduler delays a flag. With a GPU it may be the memory. */
    outcome.checked =
        expected != SB_EXPECT_ANY && !(outcome.timed_out && (on_cpu || cell->is_unpromised));
    outcome.failed =
        outcome.checked && !(expected == SB_EXPECT_PASS ? passed && !overtaken : stale);
    if (overtaken)
        outcome.reason = "the data came after its flag, though the memory model forbids it";
    if (outcome.failed && !outcome.reason)
        outcome.reason = passed ? "the control passed, so no other pass can be trusted"
                                : "the data stayed stale, though the memory model forbids it";
    if (passed && !outcome.failed && crowded && (on_cpu || expected == SB_EXPECT_ANY)) {
        outcome.classification = SB_INCONCLUSIVE;
        outcome.reason =
            on_cpu ? "the writer and the reader had one core, and so one cache"
                   : "another process used the GPU, and each of its turns empties the caches";
        outcome.checked = false;
    }
    return outcome;
}

struct sb_visibility_outcome sb_visibility_forgo(const struct sb_visibility_cell *cell)
{
    struct sb_visibility_outcome outcome =
        sb_visibility_judge(cell, &(struct sb_visibility_lanes){0}, 1, 1, false);
    outcome.reason = "not tried, since the cells before it got no flag";
    return outcome;
}
