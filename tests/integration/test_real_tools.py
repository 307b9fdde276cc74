"""The readers on the real tools, wherever Debian has a package."""

import socket
import subprocess
import sys

import pytest

from harness import case, manifest_of, wait_until

GO = """package a
import ("testing"; "time")
func BenchmarkNap(b *testing.B) { for i := 0; i < b.N; i++ { time.Sleep(2 * time.Millisecond) } }
func BenchmarkLeftOut(b *testing.B) { b.Skip("no device") }
"""

GOOGLE = """#include <benchmark/benchmark.h>
#include <unistd.h>
static void nap(benchmark::State &state) { for (auto _ : state) usleep(2000); }
static void broken(benchmark::State &state) { state.SkipWithError("no device"); }
BENCHMARK(nap)->Iterations(3)->Unit(benchmark::kMicrosecond);
BENCHMARK(broken);
BENCHMARK_MAIN();
"""

CRITERION = """use criterion::Criterion;
use std::time::Duration;
fn main() {
    let short = Duration::from_millis(30);
    Criterion::default().sample_size(10).nresamples(1001).warm_up_time(short)
        .measurement_time(short).without_plots()
        .bench_function("a nap whose name is too long for its line",
                        |b| b.iter(|| std::thread::sleep(Duration::from_millis(2))));
}
"""

CARGO = """[package]
name = "nap"
version = "0.1.0"
edition = "2021"
[dependencies]
criterion = "0.3"
[profile.dev]
debug = false
"""


def run(simbench, reader, *scripts, failing=(), **keys):
    """The times of each script, by coordinate. Each of `failing` exits with 0, yet must fail."""
    cases = [case(f"c{i}", script, reader=reader, **keys)
             for i, script in enumerate([*scripts, *failing])]
    archive = simbench.campaign(manifest_of(*cases), status=int(bool(failing)))
    assert archive.statuses == ["RECORDED"] * len(scripts) + ["FAIL_CONTRACT"] * len(failing)
    return [{(each["metric"], each["coordinate"]): each["value"]
             for each in archive.record(f"c{i}")["measurements"]} for i in range(len(scripts))]


def is_a_nap(seconds):
    """A wrong unit would be off by a factor of 1,000."""
    return 0.001 < seconds < 1


def test_go(simbench):
    simbench.write("module naps\ngo 1.18\n", "go.mod")
    for package in "ab":
        simbench.write(GO, f"{package}/a_test.go")
    go = "go test -bench . -benchtime 3x -count 2 -vet off ./..."
    (found,) = run(simbench, "go-test", go + " -cpu 1", failing=[go + " -v"], cwd=".")
    assert list(found) == [("time", f"name=BenchmarkNap;package=naps/{each}") for each in "ab"]
    assert all(map(is_a_nap, found.values()))


def test_google_benchmark(simbench):
    subprocess.run(["g++", simbench.write(GOOGLE, "a.cc"), "-lbenchmark", "-pthread", "-o",
                    simbench.folder / "a"], check=True)
    forms = [f"{{repo}}/a --benchmark_format={form} {more}" for form in ("json", "console")
             for more in ("--benchmark_color=true", "--benchmark_repetitions=3",
                          "--benchmark_repetitions=3 --benchmark_report_aggregates_only")]
    for found in run(simbench, "google-benchmark",
                     *[form + " --benchmark_filter=nap" for form in forms], failing=forms):
        assert len(found) == 2 and is_a_nap(found["time", "name=nap/iterations:3"])


def test_criterion(simbench):
    simbench.write(CARGO, "Cargo.toml")
    simbench.write(CRITERION, "src/main.rs")
    simbench.write('[source.crates-io]\nreplace-with = "debian"\n'
                   '[source.debian]\ndirectory = "/usr/share/cargo/registry"\n',
                   ".cargo/config.toml")
    subprocess.run(["cargo", "build", "--offline", "--quiet"], cwd=simbench.folder, check=True)
    for found in run(simbench, "criterion", *["target/debug/nap"] * 2, cwd="."):
        assert is_a_nap(found["time", "name=a nap whose name is too long for its line"])


def test_pytest_benchmark(simbench):
    simbench.write("import time\ndef test_nap(benchmark): benchmark(time.sleep, 0.002)\n",
                   "test_a.py")
    command = (f"{sys.executable} -m pytest --benchmark-max-time=0.02 "
               "--benchmark-json={work}/out.json")
    (found,) = run(simbench, {"name": "pytest-benchmark", "artifact": "out.json"}, command,
                   failing=[command + " --benchmark-skip"], cwd=".")
    assert is_a_nap(found["time", "name=test_a.py::test_nap"])


@pytest.mark.parametrize("reader", ["hyperfine", {"name": "hyperfine", "artifact": "out.json"}])
def test_hyperfine(simbench, reader):
    command = "hyperfine -N -r 3 --style full --export-json out.json "
    (found,) = run(simbench, reader, command + "'sleep 0.002'", failing=[command + "-i false"])
    assert is_a_nap(found["time", "command=sleep 0.002"])


def test_perf(simbench):
    """perf starts its clock after the command, so on a busy host it can miss a short nap."""
    command = "perf stat {} -e page-faults,duration_time sleep 0.2"
    if subprocess.run(command.format("").split(), capture_output=True, check=False).returncode:
        pytest.skip("this user may not count events")
    for found in run(simbench, "perf-stat", *map(command.format, ["", "-x,", "-j", "-r 2"])):
        by_event = {(name, place.split(":")[0]): value for (name, place), value in found.items()}
        assert is_a_nap(by_event["time", "event=duration_time"])
        assert by_event["count", "event=page-faults"] > 10


def test_fio(simbench):
    (found,) = run(simbench, "fio", "fio --output-format=json --name=j --filename={scratch}/f "
                   "--size=4m --bs=4k --rw=rw --numjobs=2 --iodepth=4",
                   failing=["fio --name=j --filename={scratch}/f --size=1m"])
    for place in "direction=read;job=j;number=0", "direction=write;job=j;number=1":
        assert found["bandwidth", place] == pytest.approx(4096 * found["iops", place], rel=0.01)
        assert 1e-8 < found["time", place] < 0.1


def test_iperf3(simbench):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    log = simbench.folder / "server.log"
    client = f"iperf3 -J -c 127.0.0.1 -p {port} -n 1M"
    with subprocess.Popen(["iperf3", "-s", "-1", "-B", "127.0.0.1", "-p", str(port), "--logfile",
                           log, "--forceflush"]) as server:
        try:
            wait_until(lambda: log.exists() and "listening" in log.read_text(), "the server")
            (found,) = run(simbench, "iperf3", client + " -b 20M")
        finally:
            server.kill()
    assert 1e5 < found["bandwidth", ""] < 1e11
    run(simbench, "iperf3", failing=[client + " || true"])
