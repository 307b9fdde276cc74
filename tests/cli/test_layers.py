"""The rules of docs/architecture.md that can be read from the source."""

import re

from harness import REPO


def sources(*folders):
    found = {str(path.relative_to(REPO)): path.read_text()
             for folder in folders for path in (REPO / folder).rglob("*")
             if path.suffix in {".c", ".h", ".cu", ".cuh"}}
    assert found
    return found.items()


def includes(*folders):
    """Pairs of a source file and a header of ours that it names."""
    return [(path, header) for path, text in sources(*folders)
            for header in re.findall(r'^\s*#\s*include "(.*)"', text, re.M)]


def test_only_a_back_end_reaches_past_the_runtimes_public_headers():
    assert {path for path, header in includes("cmd", "lib", "kernels")
            if header.startswith("runtime/") and not header.startswith("runtime/simrt.")
            and not path.startswith("lib/runtime/")} == {
        "lib/device/backend.c", "kernels/opencl/launch.c"}


def test_no_workload_names_a_back_end_and_one_file_asks_for_cuda():
    assert [path for path, text in sources("lib/bench", "lib/workloads")
            if re.search(r"\bSIMRT_(CPU|CUDA|OPENCL)\b|\bsb_(cuda|opencl)_", text)] == []
    assert [path for path, text in sources("cmd", "lib", "kernels")
            if "SB_HAVE_CUDA" in text] == ["lib/runtime/backends.h"]


def test_each_type_is_defined_once():
    names = [name for _, text in sources("cmd", "lib", "kernels")
             for name in re.findall(r"^(?:struct|enum|union) ((?:sb|simrt)_\w+) \{", text, re.M)]
    assert len(names) > 100 and [name for name in set(names) if names.count(name) > 1] == []


def test_the_runtime_needs_only_the_core_and_its_headers_each_other():
    assert {(path, header) for path, header in includes("lib/runtime", "lib/core")
            if not header.startswith(("runtime/", "core/"))
            or path.startswith("lib/runtime/simrt")
            } == {("lib/runtime/simrt.cuh", "simrt_plan.h"),
                  ("lib/runtime/simrt_plan.h", "simrt.h")}
