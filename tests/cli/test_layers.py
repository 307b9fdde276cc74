"""What the runtime may include, and what may be included of it."""

import re

from harness import REPO


def includes(*folders):
    """Pairs of a source file and a header of ours that it names."""
    found = [(str(path.relative_to(REPO)), header)
             for folder in folders for path in (REPO / folder).rglob("*")
             if path.suffix in {".c", ".h", ".cu", ".cuh"}
             for header in re.findall(r'^\s*#\s*include "(.*)"', path.read_text(), re.M)]
    assert found
    return found


def test_the_program_reaches_the_runtime_only_through_its_public_headers():
    assert {header for path, header in includes("cmd", "lib", "kernels")
            if header.startswith("runtime/") and not path.startswith("lib/runtime/")
            } == {"runtime/simrt.h", "runtime/simrt.cuh"}


def test_the_runtime_needs_only_the_core_and_kernels_and_its_headers_each_other():
    assert {(path, header) for path, header in includes("lib/runtime", "lib/core")
            if not header.startswith(("runtime/", "core/", "kernels/"))
            or path.startswith("lib/runtime/simrt")
            } == {("lib/runtime/simrt.cuh", "simrt_plan.h"),
                  ("lib/runtime/simrt_plan.h", "simrt.h")}
