/* Streaming in batches, which is a GPU's way, on a CPU engine that hides its rings. */
#define BACKEND SIMRT_CPU
#define DEVICE "cpu"
#include "runtime/backend.h"
#include "tests/support/graph_flows.h"
#include "tests/support/graph_handles.h"
#include "tests/support/graph_random.h"

WRAP(struct simrt_engine *, simrt_engine_open, const struct simrt_engine_options *options,
     struct simrt_error *fault)
{
    static struct simrt_operations operations;
    static struct simrt_graph_operations graphs;
    struct simrt_engine *engine = __real_simrt_engine_open(options, fault);
    ck_assert_ptr_nonnull(engine);
    operations = *engine->operations;
    graphs = *operations.graphs;
    graphs.rings = NULL;
    operations.graphs = &graphs;
    engine->operations = &operations;
    return engine;
}

void sb_test_register(TCase *tests)
{
    register_random_graph_tests(tests);
    register_flow_tests(tests);
    register_handle_tests(tests);
}
