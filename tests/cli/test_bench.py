"""simbench bench: its rows, its exit statuses, and what it makes of the host."""

import csv
import os
import shlex
import subprocess

import pytest

from harness import NO_GPU, case, check_schema, fake_gpus, manifest_of, parse_json, read_csv, sh

KERNELS = ["read", "write", "copy", "scale", "add", "triad", "dot"]
SPREAD = ["_min", "_low", "", "_high", "_max"]
CPUS = sorted(os.sched_getaffinity(0))


def bench(simbench, line, **options):
    """Runs a workload briefly; returns the rows of its CSV and the finished process."""
    result = simbench("bench", *line.split(), "--max-time", "2ms", "--csv", "rows.csv", **options)
    path = simbench.folder / "rows.csv"
    return read_csv(path) if path.exists() else None, result


def last_line(result):
    return result.stderr.splitlines()[-1]


def workloads(simbench):
    document = parse_json(simbench("bench", "--list", "--json").stdout)
    return {entry["name"]: entry for entry in check_schema("bench-list", document)["workloads"]}


@pytest.mark.parametrize("line, column", [("stream --size 64KiB", "gb_per_s"),
                                          ("latency --max-size 64KiB", "latency_ns")])
def test_rows_have_the_listed_columns_and_an_ordered_spread(simbench, line, column):
    rows, result = bench(simbench, line)
    listed = workloads(simbench)[line.split()[0]]["columns"]
    assert list(rows[0]) == [entry["name"] for entry in listed]
    for row in rows:
        figures = [float(row[column + suffix]) for suffix in SPREAD]
        assert figures == sorted(figures) and figures[0] > 0
        assert int(row["samples"]) >= 6 and row["stop"] in ("precision", "max_time")
        assert (row["device"], row["result_scope"], row["check"]) == ("cpu", "kernel", "passed")
    assert result.stdout.count("passed") == len(rows) and result.stderr == ""


def test_latency_climbs_by_half_steps_and_names_each_level(simbench):
    caches = "l3:1(size=16384) l2:1(size=8192) l1d:1(size=4096) core:1 pu:1"
    rows, _ = bench(simbench, "latency --min-size 3KiB --max-size 24KiB",
                    env={"HWLOC_SYNTHETIC": caches})
    assert [(int(row["size_bytes"]) // 1024, row["fits_in"]) for row in rows] == [
        (3, "L1"), (4, "L1"), (6, "L2"), (8, "L2"), (12, "L3"), (16, "L3"), (24, "memory")]


def test_help_has_every_parameter_and_examples_that_parse(simbench):
    for name, entry in workloads(simbench).items():
        assert name in simbench("bench", "--list").stdout
        assert name in simbench("bench", "--help").stdout
        text = simbench("bench", name, "--help").stdout
        for param in entry["params"]:
            assert "--" + param["name"].replace("_", "-") in text
        examples = text.split("Example:\n")[1].splitlines()
        assert examples
        for example in examples:
            for command in example.split(" -- "):
                simbench(*shlex.split(command)[1:], "--help")


@pytest.mark.parametrize("option", ["--list", "--help"])
def test_the_summaries_of_the_workloads_line_up(simbench, option):
    listed = workloads(simbench)
    lines = simbench("bench", option).stdout.splitlines()[-len(listed):]
    starts = {line.index("  " + entry["summary"]) for line, entry in zip(lines, listed.values())}
    assert len(starts) == 1 and [line.split()[0] for line in lines] == list(listed)


@pytest.mark.parametrize("line, cause", [
    ("", "bench WORKLOAD"),
    ("--json", "bench --list"),
    ("--list stream", "bench --list"),
    ("straem", "did you mean 'stream'"),
    ("stream extra", "unexpected argument 'extra'"),
    ("stream --sise 8", "did you mean '--size'"),
    ("stream --kernel traid", "did you mean 'triad'"),
    ("stream --size 0", "--size"),
    ("stream --size -8", "--size"),
    ("stream --size 4294967297", "multiple of 8"),
    ("stream --size 18446744073709551624", "--size"),
    ("stream --threads 0", "--threads"),
    ("stream --threads 4294967297", "--threads"),
    ("stream --precision nan", "--precision"),
    ("stream --duration 0", "--duration"),
    ("stream --device gpu", "cuda:all"),
    ("stream --device cuda:", "not a device"),
    ("stream --device cuda:-1", "not a device"),
    ("stream --device cuda:4294967296", "not a device"),
    ("stream --device cuda --threads 2", "only to the device cpu"),
    ("stream --device cuda --stores cached", "only to the device cpu"),
    ("stream --csv .", "not a plain file"),
    ("latency --max-size 100MiB", "power of two"),
    ("latency --min-size 2MiB --max-size 1MiB", "is above"),
    ("collective --min-size 2GiB", "is above"),
    ("collective --min-size 1001", "multiples of 4"),
    ("collective --ranks-per-gpu 0", "--ranks-per-gpu"),
])
def test_bad_usage_names_its_cause_and_runs_nothing(simbench, line, cause):
    result = simbench("bench", *line.split(), status=2)
    assert cause in result.stderr and result.stdout == ""


@pytest.mark.parametrize("line, cause", [
    ("stream --device cuda", "cuda:0"),
    ("latency --device cuda:3", "cuda:3"),
    ("stream --device cuda:all", ""),
    ("collective --device cuda:all", ""),
    ("collective --device cpu", "needs a library of collective operations"),
    (f"stream --size {2**61}", "memory"),
    (f"latency --max-size {2**61}", "memory"),
    (f"stream --threads {len(CPUS) + 1}", f"may use {len(CPUS)}"),
    ("stream --isa portable --stores non_temporal", "no non-temporal"),
    ("stream --isa " + ("neon" if os.uname().machine == "x86_64" else "avx2"), "does not have"),
])
def test_what_this_host_cannot_do_is_77_with_the_reason_last(simbench, line, cause):
    rows, result = bench(simbench, line, status=77, env=NO_GPU)
    assert rows is None and result.stdout == "" and list(simbench.folder.iterdir()) == []
    assert cause in last_line(result)
    if "cuda" in line:
        assert any(word in last_line(result) for word in ("driver", "GPU", "no CUDA code"))


@pytest.mark.parametrize("size", [2**31, 2**32 + 8])
def test_a_size_past_32_bits_is_exact_or_refused(simbench, size):
    rows, result = bench(simbench, f"stream --kernel read --access sequential --size {size}",
                         status=None)
    if result.returncode == 77:
        assert rows is None and "memory" in last_line(result)
    else:
        assert result.returncode == 0
        assert [(int(row["size_bytes"]), row["check"]) for row in rows] == [(size, "passed")]


@pytest.mark.parametrize("line", [f"stream --size 8008 --kernel {kernel}" for kernel in KERNELS]
                         + ["latency --max-size 4KiB"])
def test_a_failed_check_prints_no_figure_and_exits_1(simbench, line):
    (row,), result = bench(simbench, line, status=1, env={"SIMBENCH_TEST_CORRUPT": "1"})
    figures = [name for name in row if name.startswith(("gb_per_s", "latency", "ceiling_percent"))]
    assert len(figures) >= 5 and not any(row[name] for name in figures)
    assert (row["check"], row["stop"]) == ("failed", "failed_check")
    assert "failed" in result.stdout and "GB/s" not in result.stdout and " ns " not in result.stdout
    assert "the check failed" in last_line(result)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_results_are_exact_at_any_thread_count(simbench, threads):
    rows, _ = bench(simbench, f"stream --size 1000008 --threads {threads}",
                    env={"HWLOC_SYNTHETIC": "core:8 pu:1"})
    assert [(row["kernel"], row["threads"], row["check"]) for row in rows] == [
        (kernel, str(threads), "passed") for kernel in KERNELS]


def test_threads_that_help_each_other_give_exact_results(simbench):
    rows, _ = bench(simbench, "stream --size 20000008",
                    env={"HWLOC_SYNTHETIC": "l3:1(size=1048576) core:3 pu:1"})
    assert [(row["source"], row["check"]) for row in rows] == 7 * [("memory", "passed")]


EIGHT_L3 = {"HWLOC_SYNTHETIC": "package:1 l3:8(size=10485760) core:1 pu:2"}


def test_the_default_size_outgrows_all_eight_caches(simbench):
    (row,), _ = bench(simbench, "stream --kernel read", env=EIGHT_L3)
    assert (row["threads"], int(row["size_bytes"])) == ("8", 4 * 8 * 10 * 2**20)
    assert (float(row["cache_ratio"]), row["source"]) == (4, "memory")


@pytest.mark.parametrize("line, env, ratio, source", [
    ("--kernel read --size 80MiB", EIGHT_L3, "1", "cache"),
    ("--kernel copy --size 60MiB", EIGHT_L3, "0.75", "mixed"),
    ("--kernel read --size 60MiB --threads 2", EIGHT_L3, "3", "mixed"),
    ("--kernel read --size 1MiB", {"HWLOC_SYNTHETIC": "core:2 pu:1"}, "", "unknown"),
])
def test_a_rate_that_caches_may_serve_is_not_called_memory(simbench, line, env, ratio, source):
    (row,), _ = bench(simbench, f"stream {line}", env=env)
    assert (row["cache_ratio"], row["source"], row["ceiling_percent"]) == (ratio, source, "")


def test_the_affinity_mask_bounds_the_threads(simbench):
    taskset = ["taskset", "-c", str(CPUS[-1])]
    _, result = bench(simbench, "stream --size 4KiB --threads 2", under=taskset, status=77)
    assert "may use 1" in last_line(result)
    rows, _ = bench(simbench, "stream --size 4KiB", under=taskset)
    assert {row["threads"] for row in rows} == {"1"}


def test_the_mask_also_holds_with_a_topology_from_a_file(simbench):
    machine = 'cpuset="{0}" complete_cpuset="{0}" nodeset="0x1" complete_nodeset="0x1"'.format
    cpus = [cpu for cpu in CPUS[:2] if cpu < 32]
    if len(cpus) < 2:
        pytest.skip("it needs two CPUs")
    both = machine(hex(sum(1 << cpu for cpu in cpus)))
    path = simbench.write(
        f'<?xml version="1.0"?>\n<topology version="2.0"><object type="Machine" {both}>'
        f'<object type="NUMANode" os_index="0" {both}/>'
        + "".join(f'<object type="PU" os_index="{cpu}" {machine(hex(1 << cpu))}/>' for cpu in cpus)
        + "</object></topology>", "host.xml")
    (row,), _ = bench(simbench, "stream --size 4KiB --kernel read",
                      env={"HWLOC_XMLFILE": str(path)}, under=["taskset", "-c", str(cpus[1])])
    assert (row["threads"], row["source"]) == ("1", "unknown")


def test_a_known_cpu_gives_a_rate_from_memory_its_share_of_the_ceiling(simbench):
    cpuinfo = simbench.write("processor : 0\nvendor_id : GenuineIntel\ncpu family : 6\n"
                             "model : 189\nmodel name : Ultra 7 256V\n", "cpuinfo")
    wrapper = ["unshare", "--map-root-user", "--mount",
               *sh('mount --bind "$1" /proc/cpuinfo && shift && exec "$@"', cpuinfo)]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this host lets no user mount a file")
    caches = {"HWLOC_SYNTHETIC": "l3:1(size=1048576) core:1 pu:1"}
    (row,), _ = bench(simbench, "stream --kernel copy --size 4MiB", env=caches, under=wrapper)
    assert row["ceiling_gb_per_s"] == "136.5"
    assert float(row["ceiling_percent"]) == pytest.approx(float(row["gb_per_s"]) / 1.365, 1e-4)
    (row,), _ = bench(simbench, "stream --kernel copy --size 3MiB", env=caches, under=wrapper)
    assert row["ceiling_percent"] == ""


def test_a_huge_page_of_512_mib_counts_against_the_free_memory(simbench):
    meminfo = simbench.write("MemTotal: 1000000 kB\nMemAvailable: 300000 kB\n", "meminfo")
    size = simbench.write(f"{512 << 20}\n", "size")
    wrapper = ["unshare", "--map-root-user", "--mount", *sh(
        'mount --bind "$1" /proc/meminfo && mount --bind "$2" "$3" && shift 3 && exec "$@"',
        meminfo, size, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size")]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this host lets no user mount a file, or has no huge pages")
    result = simbench("bench", "probe", "--binding", "thp", under=wrapper, status=77)
    assert "it needs 0.5181 GiB of memory" in result.stderr


@pytest.mark.parametrize("fault, words", [({"lost": 1}, "GPU 1 of NVML's 2 does not answer"),
                                          ({"init": 18}, "driver is faulty")])
def test_a_sick_gpu_fails_the_built_in_case_in_place_of_skipping_it(simbench, fault, words):
    if "init" in fault and os.path.exists("/dev/nvidiactl"):
        pytest.skip("CUDA would work here")
    archive = simbench.campaign(
        {"include": ["builtin"], **manifest_of(case("cpu"), "gpu-stream", backend="cuda")},
        status=1, env=fake_gpus(2, **fault), under=["env", "-u", "CUDA_VISIBLE_DEVICES"])
    assert archive.statuses == ["FAIL_HEALTH", "FAIL_COMMAND"]
    assert words in archive.row("gpu-stream")["reason"]


def test_a_loop_that_is_asked_for_is_the_one_that_runs(simbench):
    (row,), _ = bench(simbench, "stream --kernel copy --size 1MiB --stores cached --isa portable "
                                "--access prefetched --clock host")
    assert [row[name] for name in ("stores", "isa", "access", "result_scope")] == [
        "cached", "portable", "prefetched", "end_to_end"]


def test_a_duration_is_why_sampling_stops(simbench):
    rows, _ = bench(simbench, "stream --size 4KiB --duration 100ms")
    assert {row["stop"] for row in rows} == {"duration"}


def test_numbers_keep_their_point_in_a_german_locale(simbench, german):
    point = subprocess.check_output(["locale", "decimal_point"], env={**os.environ, **german})
    assert point == b",\n"
    rows, result = bench(simbench, "stream --size 1.5KiB --precision 0.25", env=german)
    assert all(row["size_bytes"] == "1536" and float(row["gb_per_s"]) > 0 for row in rows)
    assert "1.5 KiB" in result.stdout


def test_csv_goes_to_standard_output_in_place_of_the_table(simbench):
    result = simbench("bench", "stream", "--size", "4KiB", "--max-time", "2ms", "--csv", "-")
    assert [row["kernel"] for row in csv.DictReader(result.stdout.splitlines())] == KERNELS


def test_a_csv_that_cannot_be_written_stops_the_run_before_it_starts(simbench):
    result = simbench("bench", "stream", "--duration", "1h", "--csv", "no/such.csv", status=3)
    assert "no/such.csv" in last_line(result)
