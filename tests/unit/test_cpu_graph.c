/* The conformance suite of task graphs, and their workloads, on the CPU. */
#define BACKEND SIMRT_CPU
#define DEVICE "cpu"
#include "tests/support/graph_flows.h"
#include "tests/support/graph_handles.h"
#include "tests/support/graph_random.h"
#include "tests/support/graph_replays.h"
#include "tests/support/graph_workloads.h"
#include "tests/support/runtime_wrapping.h"

START_TEST(a_cuda_stream_is_refused)
{
    struct rig *rig = open_rig(WHOLE);
    struct simrt_graph *graph = capture(rig);
    assert_refused(simrt_graph_replay_on(graph, NULL, false, &error), SIMRT_UNSUPPORTED, "CUDA");
    release_graph(graph);
    close_rig(rig);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_random_graph_tests(tests);
    register_flow_tests(tests);
    register_handle_tests(tests);
    register_replay_tests(tests);
    register_wrapping_tests(tests);
    register_graph_workloads(tests);
    tcase_add_test(tests, a_cuda_stream_is_refused);
}
