/* `stream`, `latency` and their kernels on OpenCL's first device. */
#define DEVICE "opencl"
#include "tests/support/conformance.h"

void sb_test_register(TCase *tests)
{
    register_conformance(tests);
}
