"""The built-in readers, on output that is written here as each tool's source prints it.

tests/integration/test_real_tools.py runs those tools that have a package."""

import json

import pytest

from harness import Archive, case, check_schema, manifest_of, metric

GO = """goos: linux
pkg: shop/cart
BenchmarkEncode-4   \t  150000\t      8012 ns/op\t 136.82 MB/s\t      64 B/op\t       1 allocs/op
PASS
pkg: shop/token
BenchmarkEncode-4   \tloading keys
30000000\t        40.21 ns/op
PASS
"""

GOOGLE = {"context": {}, "benchmarks": [
    {"name": "add", "run_name": "add", "run_type": "iteration", "real_time": time,
     "cpu_time": 1, "time_unit": "us", "misses": 7} for time in (1, 2, 6)] + [
    {"name": "add_cv", "run_name": "add", "run_type": "aggregate", "aggregate_name": "cv",
     "real_time": 0.5, "cpu_time": float("nan"), "time_unit": "us"},
    {"name": "mul_median", "run_name": "mul", "run_type": "aggregate", "aggregate_name": "median",
     "real_time": 3, "cpu_time": 3, "time_unit": "ms", "bytes_per_second": 5e9}]}

GOOGLE_TABLE = """Benchmark               Time             CPU   Iterations
sort<int, 4>_mean     162 ns         89.7 ns            3
sort<int, 4>_median   114 ns         89.4 ns            3
sort<int, 4>_stddev  99.3 ns         2.27 ns            3
sort<int, 4>_cv     61.42 %          2.54 %             3
"""

CRITERION = """short name              time:   [998.12 ns 1.0021 µs 1.0093 µs]
                        change: [−12.310% −11.020% −9.8700%] (p = 0.00 < 0.05)
group/a_name_of_more_than_23_letters
                        time:   [21.702 ms 21.950 ms 22.241 ms]
                        thrpt:  [1.9505 GiB/s 2.0000 GiB/s 2.0480 GiB/s]
                 change:
                        time:   [−1.0000% +0.5000% +2.0000%] (p = 0.51 > 0.05)
                        thrpt:  [−1.9608% −0.4975% +1.0101%]
"""

JMH = [{"benchmark": "a.B.sum", "mode": mode, "threads": 1, "params": {"size": size},
        "primaryMetric": {"score": 4, "scoreError": "NaN", "scoreUnit": unit}}
       for mode, size, unit in [("avgt", "1", "us/op"), ("avgt", "9", "ms/op"),
                                ("thrpt", "1", "ops/ms")]]

PERF = """
 Performance counter stats for './a.out':

          1,812.44 msec task-clock:u       #    0.999 CPUs utilized
             1,523      page-faults        #    7.898 K/sec
   <not supported>      cycles

           0.05847 +- 0.00544 seconds time elapsed  ( +-  9.31% )
"""
PERF_FIGURES = {"time event=task-clock:u": 1.81244, "count event=page-faults": 1523}


def job(name, direction, **more):
    idle = {"iops": 0, "bw_bytes": 0, "lat_ns": {"mean": 0}}
    return {"jobname": name, "error": 0, "read": idle, "write": idle, "sync": {}, **more,
            direction: {"iops": 50, "bw_bytes": 204800, "lat_ns": {"mean": 2000}}}


NCCL = """# Collective test starting: all_reduce_perf
#                                                   out-of-place                in-place
#       size     count    type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
    67108864  16777216   float     sum      -1    39012    1.72    3.01      0  39100.5    1.71    3.00    N/A
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 3.005
"""  # noqa: E501
ROW = "collective=all_reduce_perf;op=sum;root=-1;size=67108864;type=float"

OSU = """# OSU MPI Latency Test v7.4
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)          Validation
1                       0.22                Pass
# OSU MPI Bandwidth Test v7.4
# Datatype: MPI_CHAR.
# Size      Bandwidth (MB/s)
1                       9.37
"""

NVBANDWIDTH = """Running device_to_device_memcpy_read_ce.
memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
           0         1
 0       N/A    391.25
 1     21.70       N/A

SUM device_to_device_memcpy_read_ce 412.95

Waived:
Running host_device_latency_sm.
memory latency SM CPU(row) <-> GPU(column) (ns)
           0
 0    712.41
"""
NVBANDWIDTH_JSON = {"nvbandwidth": {"testcases": [
    {"bandwidth_matrix": [["N/A", "391.25"], ["21.7", "N/A"]],
     "name": "device_to_device_memcpy_read_ce", "status": "Passed"},
    {"name": "multinode_bisect_write_ce", "status": "Waived"},
    {"bandwidth_matrix": [["712.41"]], "name": "host_device_latency_sm", "status": "Passed"}]}}
MATRIX = {"bandwidth column=1;row=0;test=device_to_device_memcpy_read_ce": 391.25,
          "bandwidth column=0;row=1;test=device_to_device_memcpy_read_ce": 21.7,
          "time column=0;row=0;test=host_device_latency_sm": 712.41e-9}

# The reader, the output, all of its figures, and changes to the output that each make it fail.
SAMPLES = [
    ("go-test", GO,
     {"time name=BenchmarkEncode-4;package=shop/cart": 8012e-9,
      "time name=BenchmarkEncode-4;package=shop/token": 40.21e-9,
      "throughput name=BenchmarkEncode-4;package=shop/cart": 136.82,
      "allocated name=BenchmarkEncode-4;package=shop/cart": 64,
      "allocations name=BenchmarkEncode-4;package=shop/cart": 1},
     [("PASS", "--- SKIP: BenchmarkGPU"), ("loading keys", "--- FAIL: x"), ("40.21", "NaN")]),
    ("google-benchmark", GOOGLE,
     {"time name=add": 2e-6, "cpu_time name=add": 1e-6, "time name=mul": 3e-3,
      "cpu_time name=mul": 3e-3, "bytes_per_second name=mul": 5e9},
     [('"misses": 7', '"error_occurred": true'), ('"misses": 7', '"skipped": true')]),
    ("google-benchmark", GOOGLE_TABLE,
     {"time name=sort<int, 4>": 114e-9, "cpu_time name=sort<int, 4>": 89.4e-9},
     [("162 ns", "ERROR OCCURRED: 'no'"), ("162 ns", "SKIPPED: 'no'")]),
    ("criterion", CRITERION,
     {"time name=short name": 1.0021e-6, "time name=group/a_name_of_more_than_23_letters": 0.02195,
      "throughput name=group/a_name_of_more_than_23_letters": 2**31},
     [("group/a_name_of_more_than_23_letters", "short name")]),
    ("criterion", "test large ... bench:      27,455 ns/iter (+/- 512)\n",
     {"time name=large": 27455e-9}, [("bench:", "ignored")]),
    ("pytest-benchmark",
     {"benchmarks": [{"name": "test_a", "fullname": f"{file}::test_a", "stats": {"median": time}}
                     for file, time in [("x.py", 0.25), ("y.py", 2)]]},
     {"time name=x.py::test_a": 0.25, "time name=y.py::test_a": 2}, [("0.25", "null")]),
    ("jmh", JMH,
     {"time mode=avgt;name=a.B.sum;size=1": 4e-6, "time mode=avgt;name=a.B.sum;size=9": 4e-3,
      "throughput mode=thrpt;name=a.B.sum;size=1": 4000},
     [('"score": 4', '"score": "NaN"'), ("us/op", "ops/us/op/B")]),
    ("hyperfine",
     {"results": [{"command": "a", "median": time, "exit_codes": [0, 0]} for time in (1, 3)]},
     {"time command=a;number=0": 1, "time command=a;number=1": 3}, [("[0, 0]", "[0, 137]")]),
    ("hyperfine", "Benchmark 1: ls -l\n  Time (\x1b[1mmean\x1b[0m ± σ):     694.9 µs ±  82.7 µs\n",
     {"time command=ls -l": 694.9e-6}, [("694.9 µs", "")]),
    ("perf-stat", PERF, {**PERF_FIGURES, "time event=elapsed": 0.05847},
     [("0.05847", "0,05847"), ("\n Perf", "a.out: Killed\n Perf")]),
    ("perf-stat", "1812.44,msec,task-clock:u,812440000,100.00\n1523,,page-faults,812440000,100.00\n"
     "<not counted>,,cycles,0,100.00\n", PERF_FIGURES, [("1523,", "     1.000123456,1523,")]),
    ("perf-stat", '{"counter-value" : "1812.440000", "unit" : "msec", "event" : "task-clock:u"}\n'
     '{"counter-value" : "1523.000000", "unit" : "", "event" : "page-faults"}\n', PERF_FIGURES,
     [("msec", "MiB")]),
    ("fio", "note: queue depth capped\n" + json.dumps({"jobs": [job("j", "write")]}),
     {"time direction=write;job=j": 2e-6, "iops direction=write;job=j": 50,
      "bandwidth direction=write;job=j": 204800},
     [('"error": 0', '"error": 84'), ('"iops": 50', '"iops": 0')]),
    ("iperf3", {"end": {"sum_sent": {"retransmits": 2}, "sum_received": {"bits_per_second": 9e9}}},
     {"bandwidth ": 9e9, "retransmits ": 2}, [('"end"', '"error": "refused", "end"')]),
    ("nccl-tests", NCCL,
     {f"time {ROW}": 0.039012, f"algbw {ROW}": 1.72, f"busbw {ROW}": 3.01,
      f"in_place_time {ROW}": 0.0391005, f"in_place_algbw {ROW}": 1.71, f"in_place_busbw {ROW}": 3,
      "average_busbw collective=all_reduce_perf": 3.005},
     [(": 0 OK", ": 2 FAILED"), ("3.01      0", "3.01     12"), ("N/A", "2.68435e+08"),
      ("-1 ", "-1node:1:1 [0] NCCL INFO ready\n"), ("0  39100.5", "0node:1 INFO\n  39100.5"),
      (NCCL[NCCL.index("# Out"):], "")]),
    ("osu", OSU,
     {"time datatype=MPI_CHAR;size=1;test=MPI Latency": 0.22e-6,
      "bandwidth datatype=MPI_CHAR;size=1;test=MPI Bandwidth": 9.37},
     [("Pass", "Fail"), ("9.37", "-nan")]),
    ("nvbandwidth", NVBANDWIDTH, MATRIX, [("Waived:", "ERROR: Testcase x not found!")]),
    ("nvbandwidth", NVBANDWIDTH_JSON, MATRIX,
     [("Waived", "Running"), ("host_device_latency_sm", "new_latency_ce")]),
]


def text_of(output):
    return output if isinstance(output, str) else json.dumps(output)


def figures(archive, repetition=1):
    return {f"{row['metric']} {row['coordinate']}": float(row["value"]) for row in archive.metrics
            if row["repetition"] == str(repetition)}


def bring_in(simbench, reader, *outputs, name="old", status=0):
    files = [simbench.write(text_of(output), f"{name}{i}") for i, output in enumerate(outputs)]
    simbench("import", "--reader", reader, "--run-id", name, "--note", "by=me", *files,
             status=status)
    archive = Archive(simbench.folder / "simbench-results" / name)
    archive.check_documents()
    simbench("verify", archive.path)
    return archive


@pytest.mark.parametrize("reader, output, expected, faults", SAMPLES,
                         ids=[sample[0] for sample in SAMPLES])
def test_a_reader_gives_every_figure_and_knows_the_failures(simbench, reader, output, expected,
                                                            faults):
    text = text_of(output)
    saved = "\ufeff" + text.replace("\n", "\r\n")
    broken = [text.replace(*fault, 1) for fault in faults] + ["", "segmentation fault\n"]
    archive = bring_in(simbench, reader, text, saved, *broken, status=1)
    assert archive.statuses == ["RECORDED"] * 2 + ["FAIL_CONTRACT"] * len(broken)
    assert figures(archive) == figures(archive, 2) == pytest.approx(expected, rel=1e-12, abs=0)
    for row in archive.metrics:
        assert (row["unit"] == "s") == (row["metric"].endswith("time"))
        assert (row["better"] == "higher") == row["unit"].endswith("/s")


def test_each_reader_is_listed_and_its_printed_contract_does_the_same(simbench):
    names = [line.split()[0] for line in simbench("readers").stdout.splitlines()]
    assert sorted(names) == sorted({sample[0] for sample in SAMPLES})
    cases = []
    for i, (reader, output, _, _) in enumerate(SAMPLES):
        simbench.write(text_of(output), f"out{i}")
        printed = check_schema("contract", json.loads(simbench("readers", reader).stdout))
        cases += [case(f"named{i}", f"cat {{repo}}/out{i}", reader=reader),
                  case(f"copied{i}", f"cat {{repo}}/out{i}", **printed)]
    archive = simbench.campaign(manifest_of(*cases))
    for i in range(len(SAMPLES)):
        assert (archive.record(f"named{i}")["measurements"]
                == archive.record(f"copied{i}")["measurements"])


def test_a_case_names_the_file_and_adds_metrics_and_thresholds(simbench):
    simbench.write(GOOGLE, "made")
    misses = {"name": "misses", "unit": "1", "better": "lower", "artifact": "out.json",
              "column": "misses", "by": ["name"], "optional": True}
    archive = simbench.campaign(manifest_of(case(
        "a", "cp {repo}/made out.json", metrics=[misses], thresholds={"time": {"max": 1e-3}},
        reader={"name": "google-benchmark", "artifact": "{work}/out.json"})), status=1)
    assert archive.statuses == ["FAIL_THRESHOLD"] and "name=mul" in archive.row("a")["reason"]
    assert figures(archive)["misses name=add"] == 7


def test_perf_is_read_from_either_stream(simbench):
    simbench.write(PERF, "made")
    archive = simbench.campaign(manifest_of(case("a", "cat {repo}/made >&2", reader="perf-stat")))
    assert figures(archive)["count event=page-faults"] == 1523


@pytest.mark.parametrize("reader, message", [
    ("gotest", "did you mean 'go-test'"), (7, "must be a reader's name"),
    ({"artifact": "a"}, "'name' is missing"), ({"name": "fio", "artifact": "../a"}, "inside")])
def test_a_wrong_reader_is_refused(simbench, reader, message):
    path = simbench.write(manifest_of(case("a", reader=reader)))
    assert message in simbench("validate", "--manifest", path, status=2).stderr


def test_imports_are_compared_and_claim_nothing_about_a_host(simbench):
    old = bring_in(simbench, "go-test", *[GO] * 5)
    new = bring_in(simbench, "go-test", *[GO.replace("40.21", "120.63")] * 5, name="new")
    assert (old.campaign["kind"], old.campaign["notes"]) == ("imported", {"by": "me"})
    assert not list(old.path.glob("*/inventory"))
    assert {(row["case"], row["duration_s"], row["exit_code"]) for row in old.cases} == {
        ("go-test", "", "")}
    comparison = json.loads(simbench("compare", "--json", old.path, new.path, status=1).stdout)
    assert [(row["coordinate"], round(row["ratio"], 3)) for row in comparison["rows"]
            if row["verdict"] != "same"] == [("name=BenchmarkEncode-4;package=shop/token", 3)]
    assert "imported" in " ".join(comparison["warnings"])
    for form in "text", "markdown", "html":
        assert "imported, and say nothing" in simbench("report", "--format", form, old.path).stdout


def test_an_import_is_judged_again_and_holds_no_password(simbench):
    output = {"results": [{"command": "curl http://me:hunter2x@localhost/", "median": 1}]}
    archive = bring_in(simbench, "hyperfine", output)
    assert not [path for path in archive.path.rglob("*")
                if path.is_file() and b"hunter2x" in path.read_bytes()]
    record = archive.folder("hyperfine") / "case.json"
    record.write_text(record.read_text().replace('"value": 1', '"value": 2'))
    archive.reseal()
    assert "not those that its files give" in simbench("verify", archive.path, status=1).stdout


@pytest.mark.parametrize("arguments, message", [
    (["a"], "--reader"), (["--reader", "fio"], "name from 1"), (["--reader", "fio", "."], "folder"),
    (["--reader", "fio", "a", "b"], "cannot read 'b'"), (["--reader", "fi", "a"], "'fio'")])
def test_a_wrong_import_leaves_nothing(simbench, arguments, message):
    simbench.write("", "a")
    assert message in simbench("import", *arguments, status=2).stderr
    assert not (simbench.folder / "simbench-results").exists()


@pytest.mark.parametrize("unit, old, new, verdict", [
    ("us", "950.37 µs", "1.9013 ms", "regressed"),
    ("s", "0.01", "0.02", "inconclusive"), ("s", "0.02", "0.01", "inconclusive"),
    ("ms", "1 s", "2 s", "inconclusive"), ("s", "9", "10", "inconclusive"),
    ("s", "0.010", "0.020", "regressed"), ("s", "0.01", "0.05", "regressed"),
    ("errors", "1", "2", "regressed"), ("1", "0", "1", "regressed")])
def test_a_last_digit_alone_is_no_change(simbench, unit, old, new, verdict):
    cases = [case(name, f"echo t {value}", repetitions=10,
                  metrics=[metric("t", unit=unit, better="lower")])
             for name, value in [("old", old), ("new", new)]]
    archive = simbench.campaign(manifest_of(*cases))
    result = simbench("compare", "--json", archive.path, "--cases", "old", "new",
                      status=int(verdict == "regressed"))
    assert [row["verdict"] for row in json.loads(result.stdout)["rows"]] == [verdict]
