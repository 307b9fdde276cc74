/* `memtest` on OpenCL's first device. */
#define DEVICE "opencl"
#define SMALL ""
#include "tests/support/series_conformance.h"

void sb_test_register(TCase *tests)
{
    register_series_conformance(tests);
}
