"""manifests/peers.json and tools/peer_ratios.py, with scripts in place of the programs."""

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
             "--repetitions", "1", "--execute", "--run-id", "peers",
             env={**NO_GPU, "PATH": str(tmp_path)}, status=1)
    rows = (tmp_path / "simbench-results" / "peers" / "cases.csv").read_text().splitlines()[1:]
    assert len(rows) > 20 and all("SKIP_PRECONDITION" in row for row in rows)
    assert all(any(peer in row for peer in ["likwid-bench", "cuda-stream", "bare-cublas", "fio"])
               for row in rows)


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


def test_storage_is_compared_by_its_mean(simbench):
    archive = simbench.campaign(manifest_of(
        case("storage-a.simbench", "echo mean_bandwidth 1; echo bandwidth 3", repetitions=6,
             metrics=[metric("mean_bandwidth", unit="GB/s"), metric("bandwidth", unit="GB/s")]),
        case("storage-a.fio.read.1", "echo mean_bandwidth 2e9", repetitions=6,
             metrics=[metric("mean_bandwidth", unit="B/s")])))
    assert [" ".join(line.split()) for line in run_ratios(archive).stdout.splitlines()] == [
        "storage-a: simbench 1000.0 [1000.0, 1000.0] MB/s",
        "fio 2000.0 [2000.0, 2000.0] ratio 0.500 [0.500, 0.500]"]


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
