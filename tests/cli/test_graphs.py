"""The workloads that are task graphs, as a user runs them."""

import json
import re

import pytest

from harness import NO_GPU, REPO, read_csv

SMALL = {"dispatch": "--tasks 300", "bgemm": "--order 256 --batch 1",
         "paged-attention": "--sequences 2 --context 300"}


def bench(simbench, workload, line="", **options):
    """At a small size, unless the line begins with one of its own."""
    size = "" if line.startswith(SMALL[workload].split()[0]) else SMALL[workload]
    return simbench("bench", workload, "--max-time", "1ms", "--csv", "rows.csv",
                    *size.split(), *line.split(), **options)


def test_dispatch_infers_one_dependency_for_each_input_from_a_task(simbench):
    bench(simbench, "dispatch")
    rows = read_csv(simbench.folder / "rows.csv")
    assert [(row["width"], row["method"]) for row in rows] == [
        (width, method) for width in ["1", "16", "128"]
        for method in ["streaming", "whole", "replay"]]
    assert [int(row["dependencies"]) for row in rows if row["method"] == "replay"] == [
        299, 2 * (300 - 16), 2 * (300 - 128)]
    assert not any(row["speedup"] for row in rows)


@pytest.mark.parametrize("workload", SMALL)
def test_a_damaged_result_has_no_figure(simbench, workload):
    bench(simbench, workload, env={"SIMBENCH_TEST_CORRUPT": "1"}, status=1)
    for row in read_csv(simbench.folder / "rows.csv"):
        assert row["check"] == "failed"
        assert not any(row.get(figure) for figure in ["task_ns", "tflop_per_s", "gb_per_s"])


@pytest.mark.parametrize("workload, line, option, enough", [
    ("dispatch", "--method whole", "task_window", "300"),
    ("dispatch", "--method replay", "dep_pool", "568"),
    ("bgemm", "--method streaming", "heap_bytes", "24KiB"),
    ("paged-attention", "--method replay", "heap_bytes", "1MiB"),
])
def test_raising_the_option_that_an_error_names_ends_it(simbench, workload, line, option, enough):
    flag = "--" + option.replace("_", "-")
    assert f"raise {option}" in bench(simbench, workload, f"{line} {flag} 1", status=2).stderr
    bench(simbench, workload, f"{line} {flag} {enough}")


def test_each_option_that_the_runtime_names_in_a_message_exists(simbench):
    runtime = REPO / "lib" / "runtime"
    texts = [text for path in [*(runtime / "graph").glob("*.c"), runtime / "guard.c"]
             if path.name != "trace_write.c"  # whose texts are no messages
             for text in re.findall(r'"(.*)"', re.sub(r"#include.*", "", path.read_text()))]
    named = {word for text in texts for word in re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", text)
             if not word.startswith("simrt_")}
    advised = {word for text in texts for word in re.findall(r"(?:raise|longer) (\w+)", text)}
    header = (runtime / "simrt.h").read_text()

    def members(struct):
        body = re.search(rf"struct {struct} {{(.*?)\n}};", header, re.S)[1]
        return set(re.findall(r"(\w+)[;,]", re.sub(r"/\*.*?\*/", "", body, flags=re.S)))

    assert advised == {"task_window", "dep_pool", "heap_bytes", "stall_timeout_s"}
    assert advised <= members("simrt_flow_options")
    assert named <= set().union(*map(members, ["simrt_flow_options", "simrt_view",
                                               "simrt_submit_options"]))
    for workload in json.loads(simbench("bench", "--list", "--json").stdout)["workloads"]:
        if workload["name"] in SMALL:
            lacks = advised - {param["name"] for param in workload["params"]}
            assert lacks == ({"heap_bytes"} if workload["name"] == "dispatch" else set())


@pytest.mark.parametrize("workload, line, status, cause", [
    ("dispatch", "--tasks 255", 2, "at least two layers of the 'width' 128, got 255"),
    ("dispatch", "--method cuda_graph", 2, "the method cuda_graph needs a GPU"),
    ("dispatch", "--device cuda --threads 2", 2, "'threads' is for the CPU"),
    ("bgemm", "--order 300", 2, "'order' must be a multiple of 256, got 300"),
    ("bgemm", "--order 32768 --batch 65536", 77, "memory"),
    ("paged-attention", "--sequences 1048576 --context 1048576", 77, "memory"),
    ("paged-attention", "--device cuda", 77, ""),
])
def test_what_cannot_run_is_refused_with_its_cause(simbench, workload, line, status, cause):
    assert cause in bench(simbench, workload, line, status=status, env=NO_GPU).stderr
