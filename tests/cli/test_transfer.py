"""The transfer workload, as a user runs it."""

import os

import pytest

from harness import NO_GPU, manifest_of, read_csv

ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
TWO_CORES = {"HWLOC_SYNTHETIC": "core:2 pu:1"}


def transfer(simbench, line, **options):
    return simbench("bench", "transfer", "--max-time", "1ms", "--min-overlap", "0",
                    "--csv", "rows.csv", *line.split(), **options)


def test_sizes_grow_by_16_and_end_at_the_largest_where_engines_also_overlap(simbench):
    result = transfer(simbench, "--route device_to_host --max-size 1KiB", env=TWO_CORES)
    rows = read_csv(simbench.folder / "rows.csv")
    assert [(row["method"], row["size_bytes"]) for row in rows] == [
        *((method, size) for method in ["copy_engine", "kernel", "pageable", "staged", "pending"]
          for size in ["16", "256", "1024"]), ("overlapped", "1024")]
    assert {row["method"] for row in rows if row["check"] != "passed"} == {"kernel"}
    assert [bool(row["speedup"]) for row in rows] == [False] * 15 + [True]
    assert "device_to_host: the method kernel needs a GPU" in result.stdout


def test_one_cpu_has_no_second_engine_and_says_so(simbench):
    transfer(simbench, "--route within_device --max-size 16", under=ONE_CPU)
    alone, published = read_csv(simbench.folder / "rows.csv")
    assert (alone["check"], published["status"]) == ("passed", "unsupported")
    assert published["reason"].startswith("a second engine: ") and not published["gb_per_s"]


@pytest.mark.parametrize("line, status, cause", [
    ("--route to_peer --method staged", 2, "the route to_peer has no method staged"),
    ("--min-size 24", 2, "'min_size' must be a multiple of 16, got 24"),
    ("--max-size 1000", 2, "'max_size' must be a multiple of 16, got 1000"),
    ("--min-size 2GiB", 2, "'min_size', 2 GiB, is above 'max_size', 1 GiB"),
    ("--peer cuda:1", 2, "'peer' needs a GPU"),
    ("--device cuda --peer cuda:all", 2, "'cuda:all' is not one GPU"),
    ("--device cuda --peer cpu", 2, "'cpu' is not one GPU"),
    ("--route from_peer", 77, "it needs two GPUs, and the device is the CPU"),
    ("--method staged --min-size 1TiB --max-size 1TiB", 77, "GiB of memory"),
])
def test_what_cannot_be_measured_is_refused_with_its_cause(simbench, line, status, cause):
    assert cause in transfer(simbench, line, status=status, env=NO_GPU).stderr


def test_a_damaged_copy_exits_1_and_names_its_row(simbench):
    result = transfer(simbench, "--method pending --max-size 16", status=1,
                      env={"SIMBENCH_TEST_CORRUPT": "1"})
    assert "route host_to_device, method pending, size_bytes 16: the check failed" in result.stderr


def test_a_campaign_keeps_a_figure_for_each_supported_row(simbench):
    archive = simbench.campaign(manifest_of(
        {"id": "copies", "workload": "transfer", "env": TWO_CORES,
         "params": {"method": "copy_engine", "max_size": 16, "max_time": "1ms", "min_overlap": 0}}))
    assert {row["coordinate"] for row in read_csv(archive.path / "metrics.csv")} == {
        f"method=copy_engine;route={route};size_bytes=16"
        for route in ["host_to_device", "device_to_host", "host_both_ways", "within_device"]}
