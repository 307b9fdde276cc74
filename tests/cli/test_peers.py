"""manifests/peers.json and tools/peer_ratios.py, with scripts in place of the programs."""

import os
import subprocess
import sys

from harness import NO_GPU, REPO, case, manifest_of, metric, parse_json


def run_ratios(archive):
    return subprocess.run([sys.executable, REPO / "tools" / "peer_ratios.py", archive.path],
                          capture_output=True, text=True, check=False)


def rival(name, rate, unit, then="true"):
    return case(name, f"echo rate {rate}; {then}", repetitions=9, metrics=[metric(unit=unit)])


def test_a_peer_that_is_not_on_path_is_skipped(simbench, tmp_path):
    simbench("run", "--manifest", REPO / "manifests" / "peers.json", "--case", "*GB", "--case",
             "gpu-babelstream.*", "--case", "*.cublas-*", "--case", "storage-*-4096.*",
             "--case", "*.nvbandwidth", "--case", "*-pinned-true",
             "--repetitions", "1", "--execute", "--run-id", "peers",
             env={**NO_GPU, "PATH": str(tmp_path)}, status=1)
    rows = (tmp_path / "simbench-results" / "peers" / "cases.csv").read_text().splitlines()[1:]
    assert len(rows) > 20 and all("SKIP_PRECONDITION" in row for row in rows)
    peers = ["likwid-bench", "cuda-stream", "bare-cublas", "fio", "nvbandwidth", "omp-depend"]
    assert all(any(peer in row.partition("SKIP")[2] for peer in peers) for row in rows)


def test_ratios_are_paired_by_repetition_and_the_fastest_peer_comes_first(simbench):
    archive = simbench.campaign(manifest_of(
        rival("cpu-copy.slow.2GB", "500", "MB/s"),
        rival("cpu-copy.fast.2GB", "{repetition}000", "MB/s"),
        rival("cpu-copy.simbench", "{repetition}0", "GB/s"),
        rival("burn-bf16.simbench", "600", "TFLOP/s")))
    assert [" ".join(line.split()) for line in run_ratios(archive).stdout.splitlines()] == [
        "cpu-copy: simbench 50.0 [20.0, 80.0] GB/s",
        "fast 5.0 [2.0, 8.0] ratio 10.000 [10.000, 10.000]",
        "slow 0.5 [0.5, 0.5] ratio 100.000 [40.000, 160.000]",
        "burn-bf16: simbench 600.0 [600.0, 600.0] TFLOP/s"]


def test_a_campaign_in_which_a_peer_failed_gives_no_ratio(simbench):
    archive = simbench.campaign(manifest_of(rival("cpu-copy.simbench", 2, "GB/s"),
                                            rival("cpu-copy.slow", 1, "GB/s"),
                                            rival("cpu-copy.fast", 9, "GB/s", "false")), status=1)
    result = run_ratios(archive)
    assert result.returncode == 1 and not result.stdout and "failed" in result.stderr


def test_a_shorter_time_is_the_higher_ratio_and_a_peer_serves_only_its_own_width(simbench):
    archive = simbench.campaign(manifest_of(
        rival("dispatch-1-replay.simbench", 10, "ns"), rival("dispatch-1.gomp", 500, "ns"),
        rival("dispatch-16-replay.simbench", 20, "ns")))
    assert [" ".join(line.split()) for line in run_ratios(archive).stdout.splitlines()] == [
        "dispatch-1-replay: simbench 100.0 [100.0, 100.0] tasks/us",
        "gomp 2.0 [2.0, 2.0] ratio 50.000 [50.000, 50.000]",
        "dispatch-16-replay: simbench 50.0 [50.0, 50.0] tasks/us"]


def test_storage_is_compared_by_its_mean(simbench):
    archive = simbench.campaign(manifest_of(
        case("storage-a.simbench", "echo mean_bandwidth 1; echo bandwidth 3", repetitions=6,
             metrics=[metric("mean_bandwidth", unit="GB/s"), metric("bandwidth", unit="GB/s")]),
        case("storage-a.fio.read.1", "echo mean_bandwidth 2e9", repetitions=6,
             metrics=[metric("mean_bandwidth", unit="B/s")])))
    assert [" ".join(line.split()) for line in run_ratios(archive).stdout.splitlines()] == [
        "storage-a: simbench 1000.0 [1000.0, 1000.0] MB/s",
        "fio 2000.0 [2000.0, 2000.0] ratio 0.500 [0.500, 0.500]"]


NVBANDWIDTH = """#!/bin/sh
# Two GPUs, as version 0.8 lays them out. The first's rate follows from the test's name.
printf 'nvbandwidth Version: v0.8\\n\\nDevice 0: X1 (00000000:19:00)\\nDevice 1: X1\\n\\n'
shift 3
for name; do
    case $name in
        host_to_device_bi*ce) rate=30.00 ;; device_to_host_bi*ce) rate=40.00 ;;
        *_bi*sm) rate=20.00 ;; *_ce) rate=50.00 ;; *_sm) rate=25.00 ;;
    esac
    printf 'Running %s.\\nmemcpy CPU(row) -> GPU(column) bandwidth (GB/s)\\n' "$name"
    printf '  %10s%10s\\n%2s%10s%10s\\n\\nSUM %s 999.00\\n\\n' 0 1 0 $rate 7.00 "$name"
done
"""


def test_nvbandwidth_is_read_for_the_first_gpu_and_doubled_both_ways(simbench, tmp_path):
    (tmp_path / "nvbandwidth").write_text(NVBANDWIDTH)
    (tmp_path / "nvbandwidth").chmod(0o755)
    peers = parse_json((REPO / "manifests" / "peers.json").read_text())
    entry = {**peers["catalog"]["nvbandwidth"], "requires": {}, "repetitions": 1,
             "env": {"PATH": f"{tmp_path}:{os.environ['PATH']}"}}
    theirs = [{**entry, **{key: value for key, value in each.items() if key != "use"}}
              for each in peers["platforms"]["local"]["cases"] if each["use"] == "nvbandwidth"]
    expected = {"host_to_device-pinned-copy_engine": 50, "host_to_device-pinned-pending": 50,
                "device_to_host-pinned-copy_engine": 50, "device_to_host-kernel": 25,
                "host_both_ways-copy_engine": 70, "host_both_ways-kernel": 40}
    archive = simbench.campaign(manifest_of(*(
        case(f"transfer-{work}.simbench", f"echo rate {2 * rate}", metrics=[metric(unit="GB/s")])
        for work, rate in expected.items()), *theirs))
    assert [" ".join(line.split()) for line in run_ratios(archive).stdout.splitlines()] == [
        line for work, rate in expected.items() for line in (
            f"transfer-{work}: simbench {2 * rate}.0 [too few] GB/s",
            f"nvbandwidth {rate}.0 [too few] ratio 2.000 [too few]")]


def test_both_ways_at_once_iperf3_is_credited_with_the_sum(simbench):
    names = ["bandwidth", "reverse_bandwidth", "retransmits"]
    archive = simbench.campaign(manifest_of(
        case("network-both-1.simbench", "echo rate 60", metrics=[metric(unit="Gbit/s")]),
        case("network-both-1.iperf3",
             "echo bandwidth 1e10; echo reverse_bandwidth 2e10; echo retransmits 7",
             metrics=[metric(name, unit=unit)
                      for name, unit in zip(names, ["bit/s", "bit/s", "1"])])))
    assert " ".join(run_ratios(archive).stdout.split()).endswith(
        "iperf3 30.0 [too few] ratio 2.000 [too few]")


def test_a_staged_copy_is_compared_with_cudamemcpy_of_the_same_memory(simbench):
    plan = simbench("plan", "--manifest", REPO / "manifests" / "peers.json", "--case", "*-staged.*",
                    "--repetitions", "1", "--json")
    ids = [each["id"] for each in parse_json(plan.stdout)["cases"]]
    archive = simbench.campaign(manifest_of(*(
        case(name, f"echo rate {10 if name.endswith('.pageable') else 40}",
             metrics=[metric(unit="GB/s")]) for name in ids)))
    assert [" ".join(line.split()) for line in run_ratios(archive).stdout.splitlines()] == [
        line for route in ["host_to_device", "device_to_host"] for line in (
            f"transfer-{route}-staged: simbench 40.0 [too few] GB/s",
            "cudaMemcpy 10.0 [too few] ratio 4.000 [too few]")]


def test_fio_is_asked_for_the_same_reads_in_each_of_the_48_rows(simbench):
    plan = simbench("plan", "--manifest", REPO / "manifests" / "peers.json", "--case", "storage-*",
                    "--repetitions", "1", "--json")
    commands = {tuple(entry["id"].split(".")[:2]): entry["command"]
                for entry in parse_json(plan.stdout)["cases"]}
    assert len(commands) == 2 * 48 + 24
    for work, peer in [key for key in commands if key[1] != "simbench"]:
        ours = dict(zip(commands[work, "simbench"], commands[work, "simbench"][1:]))
        assert peer == "fio-1g" or (peer, ours["--mode"]) == ("fio-128m", "buffered")
        assert {"--ioengine=io_uring", f"--filename={ours['--path']}",
                f"--bs={ours['--block-size']}", f"--iodepth={ours['--depth']}",
                f"--direct={int(ours['--mode'] == 'direct')}",
                "--rw=randread" if ours["--pattern"] == "random" else "--rw=read",
                } <= set(commands[work, peer])
