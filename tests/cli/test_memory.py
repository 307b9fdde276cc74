"""The workloads on shared memory, as a user runs them."""

import os
import re
import subprocess

import pytest

from harness import NO_GPU, manifest_of, read_csv, sh

BINDINGS = ["pageable", "thp", "hugetlb", "pinned", "write_combined", "registered", "managed",
            "device"]
POLICIES = ["plain", "non_temporal", "flushed"]
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
TWO_CORES = {"HWLOC_SYNTHETIC": "core:2 pu:1"}
VISIBILITY = "visibility --max-size 64KiB --seeds 2 --rounds 2 --budget 1ms"
CONTENTION = "contention --binding pageable --size 2MiB --window 2ms --rounds 6"


def bench(simbench, line, **options):
    """The rows of a workload's CSV, and the finished process."""
    result = simbench("bench", *line.split(), "--csv", "rows.csv", **options)
    path = simbench.folder / "rows.csv"
    return read_csv(path) if path.exists() else None, result


def grid_of(result):
    """The first grid on the terminal, by policy and binding."""
    heading, *lines = result.stdout.split("\n\n")[1].splitlines()
    assert heading.split()[2:] == BINDINGS
    return {line.split()[0]: dict(zip(BINDINGS, line.split()[1:])) for line in lines}


def pageable(rows, column):
    return {(row["policy"], row[column]) for row in rows if row["binding"] == "pageable"}


def test_visibility_passes_each_policy_fails_its_control_and_draws_a_grid(simbench):
    rows, result = bench(simbench, VISIBILITY, env=TWO_CORES)
    assert len(rows) == 8 * 4 * 2 * 2 and {row["direction"] for row in rows} == {"cpu_to_cpu"}
    assert pageable(rows, "classification") == {("control", "FAIL_STABLE"), *(
        (policy, "PASS_IMMEDIATE") for policy in POLICIES)}
    assert pageable(rows, "rounds_passed") == {("control", "0"), *((one, "2") for one in POLICIES)}
    grid = grid_of(result)
    assert [grid[policy]["pageable"] for policy in grid] == ["pass", "pass", "pass", "stale"]
    assert grid["plain"]["pinned"] == "-" and "managed, device: it needs a GPU" in result.stdout


def test_one_cpu_shows_nothing_about_two_and_neither_passes_nor_fails(simbench):
    rows, result = bench(simbench, VISIBILITY, status=77, under=ONE_CPU)
    assert pageable(rows, "classification") == {("control", "FAIL_STABLE"), *(
        (policy, "INCONCLUSIVE") for policy in POLICIES)}
    assert grid_of(result)["plain"]["pageable"] == "?" and "one core" in result.stderr


def test_threads_that_must_fight_for_a_cpu_are_never_called_stale(simbench):
    hog = subprocess.Popen([*ONE_CPU, *sh("while :; do :; done")])
    try:
        rows, _ = bench(simbench, VISIBILITY + " --binding pageable", env=TWO_CORES, under=ONE_CPU)
    finally:
        hog.kill()
        hog.wait()
    assert all((row["classification"] == "FAIL_STABLE") == (row["policy"] == "control")
               for row in rows)


def test_a_guaranteed_policy_that_is_stale_fails_the_workload(simbench):
    rows, result = bench(simbench, VISIBILITY, status=1, env={"SIMBENCH_TEST_CORRUPT": "1"})
    assert {check for _, check in pageable(rows, "check")} == {"failed"}
    grid = grid_of(result)
    assert (grid["plain"]["pageable"], grid["control"]["pageable"]) == ("stale!", "pass!")
    assert "the memory model forbids it" in result.stderr


def test_probe_names_the_platform_that_the_inventory_finds(simbench):
    archive = simbench.campaign({"include": ["builtin"], **manifest_of("cpu-probe")}, env=NO_GPU)
    rows = read_csv(archive.folder("cpu-probe") / "work" / "results.csv")
    (platform,) = {row["platform"] for row in rows}
    assert f"platform {platform}" in archive.output.stderr
    assert f"cpu, {platform}" in archive.stdout("cpu-probe")
    assert pageable(rows, "check") == {(policy, "passed") for policy in POLICIES}


def test_only_supported_rows_become_metrics(simbench):
    archive = simbench.campaign({"include": ["builtin"], **manifest_of(
        {"use": "cpu-bind", "params": {"max_size": "4KiB", "max_time": "1ms"}},
        {"use": "cpu-access", "params": {"size": "64KiB", "max_time": "1ms"}})},
        "--profile", "full")
    found = [row["coordinate"] for row in archive.metrics]
    assert "binding=pageable;phase=first_touch;size_bytes=4096" in found
    assert "binding=pageable;operation=cpu_write;policy=flushed" in found
    assert not [each for each in found if "register" in each or "pinned" in each]


def test_readers_that_take_turns_on_one_cpu_prove_no_overlap(simbench):
    rows, result = bench(simbench, CONTENTION, status=77, env=TWO_CORES, under=ONE_CPU)
    assert [(row["status"], row["slowdown"], row["check"]) for row in rows] == 2 * [
        ("inconclusive", "", "")]
    assert re.search(r"only 0 rounds had a proven overlap of 90%", result.stderr)


def test_contention_halves_the_cores_and_states_its_overlap(simbench):
    rows, _ = bench(simbench, CONTENTION + " --min-overlap 0", under=ONE_CPU,
                    env={"HWLOC_SYNTHETIC": "core:5 pu:1"})
    assert [(row["reader"], row["threads"], row["overlap_percent"]) for row in rows] == [
        ("cpu", "2", "0"), ("other_cores", "2", "0")]
    for row in rows:
        figures = [float(row["slowdown" + end]) for end in ("_min", "_low", "", "_high", "_max")]
        assert figures == sorted(figures) and figures[0] > 0


@pytest.mark.parametrize("line, cause", [
    ("probe --binding pined", "did you mean 'pinned'"),
    ("visibility --max-size 5MiB", "--max-size"),
    ("visibility --min-size 5000", "multiple of 4 KiB"),
    ("visibility --rounds 0", "--rounds"),
    ("bind --min-size 1GiB", "is above"),
    (f"bind --max-size {2**61}", "--max-size"),
    ("access --policy ld.ca", "needs a GPU"),
    ("access --size 4294967297", "multiple of 4 KiB"),
    ("contention --rounds 5", "--rounds"),
])
def test_bad_usage_names_its_cause(simbench, line, cause):
    assert cause in simbench("bench", *line.split(), status=2).stderr


@pytest.mark.parametrize("line, cause", [
    *((f"{name} --device cuda", "cuda:0") for name in ("probe", "visibility", "bind", "access")),
    ("visibility --binding pinned", "it needs a GPU"),
    (f"access --binding pageable --size {2**50}", "memory"),
    (f"bind --binding pageable --min-size {2**50} --max-size {2**50}", "memory"),
    ("contention", "it needs 2 cores"),
    ("policy --size 4KiB --rounds 1", ": cpu: not applicable: no cell passed"),
])
def test_a_run_in_which_nothing_can_be_measured_is_77(simbench, line, cause):
    _, result = bench(simbench, line, status=77, env=NO_GPU, under=ONE_CPU)
    assert cause in result.stderr.splitlines()[-1]


def test_storage_waits_in_the_catalog_until_it_is_given_a_path(simbench):
    given = {"use": "storage", "id": "disk", "state": "ready", "params": {"path": "/data/x.bin"}}
    waiting, ready = simbench.plan({"include": ["builtin"], **manifest_of("storage", given)},
                                   "--profile", "full")
    assert waiting["state"] == "external_setup" and "params.path" in waiting["reason"]
    assert ready["state"] == "ready" and "/data/x.bin" in " ".join(ready["command"])
