"""simbench bench pipeline on the CPU: each way in which it ends, alone and under the monitor."""

import os
import re
import signal

import pytest

import test_soak
from harness import (NO_GPU, PROGRAM, check_schema, is_running, manifest_of, read_csv, read_json,
                     schema_errors, wait_until)

SUMMARY = "pipeline-summary.json"
SMALL = ["bench", "pipeline", "--envs", "9", "--csv", "rows.csv"]
ENDLESS = [*SMALL, "--duration", "1h", "--interval", "10ms"]
EITHER = pytest.mark.parametrize("role", ["collector", "learner"])


def summary(simbench):
    return check_schema("pipeline", read_json(simbench.folder / SUMMARY))


def rows(simbench):
    """Those that are whole."""
    path = simbench.folder / "rows.csv"
    return [row for row in (read_csv(path) if path.exists() else []) if row["check"]]


def assert_drained(simbench, shutdown):
    document = summary(simbench)
    ring, ingress = document["inference"], document["ingress"]
    assert (document["shutdown"], document["reason"]) == (shutdown, None)
    assert ring["requested"] == ring["answered"] == ingress["published"] == ingress["released"] > 0
    assert ring["depth"] == ingress["depth"] == ingress["dropped"] == 0
    assert 1 <= ingress["high_water"] <= ingress["capacity"]
    assert document["steps"] == ingress["released"] * document["envs"] * 32
    assert not any(is_running(each["pid"]) for each in document["processes"].values())
    return document


def under_way(simbench, stream):
    """Waits for a row, and returns the children's ids by role."""
    lines = (re.search(r"collector is process (\d+), the learner (\d+)", line) for line in stream)
    ids = next(filter(None, lines)).groups()
    wait_until(lambda: rows(simbench), "a row")
    return dict(zip(["collector", "learner"], map(int, ids)))


def assert_blamed(simbench, children, role, shutdown):
    document = summary(simbench)
    assert (document["shutdown"], document["failed_process"]) == (shutdown, role)
    assert {name: each["pid"] for name, each in document["processes"].items()} == children
    assert not any(map(is_running, children.values()))


@pytest.mark.parametrize("options", ["", "--ring 1 --ingress 1", "--ring 7 --ingress 2 --epochs 1"])
def test_it_drains_and_its_rows_add_up(simbench, options):
    result = simbench(*SMALL, "--duration", "200ms", "--interval", "40ms", *options.split())
    document, series = assert_drained(simbench, "normal"), rows(simbench)
    assert sum(int(row["steps"]) for row in series) == document["steps"]
    assert document["elapsed_s"] >= 0.2 and "passed" in result.stdout
    for row in series:
        assert (row["check"], row["result_scope"], row["time_us"]) == ("passed", "end_to_end", "")
        assert float(row["steps_per_s"]) * float(row["span_s"]) == pytest.approx(
            int(row["steps"]), 1e-4)


@pytest.mark.parametrize("cores, threads, first_cpus", [(1, 1, [0, 0]), (3, 2, [0, 0]),
                                                        (4, 2, [0, 2])])
def test_the_processes_share_cores_only_if_they_must(simbench, cores, threads, first_cpus):
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    result = simbench(*SMALL, "--duration", "1ms", "--threads", threads, under=one_cpu, status=None,
                      env={"HWLOC_SYNTHETIC": f"core:{cores} pu:1"})
    if "quota" in result.stderr:
        pytest.skip("the cgroup allows too few CPUs")
    processes = assert_drained(simbench, "normal")["processes"].values()
    assert [(each["device"], each["threads"], each["first_cpu"]) for each in processes] == [
        ("cpu", threads, cpu) for cpu in first_cpus]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_slow_learner_blocks_the_collector_and_a_signal_drains_it_all(simbench, stop):
    process = simbench.start(*ENDLESS, "--epochs", "1000", "--ring", "2", "--ingress", "5")
    wait_until(lambda: any(int(row["blocked"]) for row in rows(simbench)), "a full ingress")
    process.send_signal(stop)
    simbench.finish(process, 128 + stop)
    assert assert_drained(simbench, "signal")["ingress"]["high_water"] == 5


def test_a_probe_times_phases_and_has_no_rate(simbench):
    result = simbench(*SMALL, "--probe", "--duration", "1ms")
    assert assert_drained(simbench, "normal")["ingress"]["high_water"] == 1
    assert [row["phase"] for row in rows(simbench)] == ["infer", "simulate", "learn", "check"]
    for row in rows(simbench):
        assert (row["result_scope"], row["steps_per_s"], row["steps"]) == ("phase", "", "")
        assert float(row["time_us"]) > 0 and int(row["samples"]) >= 6
    assert "steps/s" not in result.stdout


@pytest.mark.parametrize("options", [[], ["--probe"]])
@pytest.mark.parametrize("damage, cause, dropped", [("1", "step 31: the sum of the velocities", 0),
                                                    ("lose", "is lost", 1)])
def test_a_damaged_last_batch_exits_1_without_a_figure(simbench, options, damage, cause, dropped):
    result = simbench(*SMALL, "--duration", "1ms", *options, status=1,
                      env={"SIMBENCH_TEST_CORRUPT": damage})
    (row,), document = rows(simbench), summary(simbench)
    assert (row["check"], row["steps_per_s"], row["time_us"]) == ("failed", "", "")
    assert cause in result.stderr and cause in document["reason"] and "passed" not in result.stdout
    assert (document["shutdown"], document["ingress"]["dropped"], document["ingress"]["depth"]) == (
        "failed_check", dropped, 1)


@EITHER
def test_a_death_fails_it_and_leaves_no_process(simbench, role):
    process = simbench.start(*ENDLESS)
    children = under_way(simbench, process.stderr)
    os.kill(children[role], signal.SIGKILL)
    result = simbench.finish(process, 3)
    assert f"the {role} died of signal 9" in result.stderr
    assert "unfinished" in result.stdout and "steps/s" not in result.stdout
    assert_blamed(simbench, children, role, "process_died")


@EITHER
def test_a_stall_is_blamed_on_the_process_that_stands_still(simbench, role):
    process = simbench.start(*ENDLESS, "--hang-timeout", "3s")
    children = under_way(simbench, process.stderr)
    os.kill(children[role], signal.SIGSTOP)
    assert re.search(f"the {role} stalled: .* a signal has stopped it",
                     simbench.finish(process, 3).stderr)
    assert_blamed(simbench, children, role, "process_stalled")


def test_each_descriptor_that_is_refused_ends_it_with_that_cause(simbench):
    """Each shared buffer and event takes one, and so does an import."""
    for limit in range(12, 64):
        result = simbench(*SMALL, "--duration", "1ms", "--ingress", "16", status=None,
                          under=["prlimit", f"--nofile={limit}"])
        if result.returncode == 0:
            break
        document = summary(simbench)
        assert (result.returncode, document["shutdown"]) == (3, "error")
        assert re.match(f"the {document['failed_process']} on cpu: .*Too many open files",
                        document["reason"])
        assert not any(is_running(each["pid"]) for each in document["processes"].values())
    assert limit > 16
    assert_drained(simbench, "normal")


def test_the_children_die_with_their_parent(simbench):
    process = simbench.start(*ENDLESS)
    children = under_way(simbench, process.stderr)
    os.kill(children["learner"], signal.SIGSTOP)
    process.kill()
    wait_until(lambda: not any(map(is_running, children.values())), "the children's end")


def test_a_reader_that_leaves_ends_the_run(simbench):
    process = simbench.start("bench", "pipeline", "--envs", "1", "--duration", "1h", "--interval",
                             "5ms", "--csv", "-")
    assert process.stdout.readline().startswith("device,")
    process.stdout.close()
    assert "cannot write a row" in process.stderr.read() and process.wait() == 3
    assert summary(simbench)["shutdown"] == "error"


def start_soak(simbench, *options):
    """Growth is left out: a run this short has not settled."""
    drained = simbench.write({"fields": {"/ingress/released": {"equals": "/inference/requested"}}},
                             "drained.json")
    return test_soak.start(simbench, [str(PROGRAM), *ENDLESS], "--summary", SUMMARY, "--contract",
                           drained, *test_soak.allowing(*test_soak.UNJUDGED), *options)


def test_it_drains_on_the_stop_signal_of_the_monitor_and_passes(simbench):
    process, archive = start_soak(simbench, "--duration", "2s")
    simbench.finish(process)
    assert archive.soak()["status"] == "passed"
    assert_drained(simbench, "signal")


@EITHER
def test_the_monitor_tells_which_process_died(simbench, role):
    process, archive = start_soak(simbench)
    children = under_way(simbench, process.stderr)
    os.kill(children[role], signal.SIGKILL)
    simbench.finish(process, 1)
    assert archive.soak()["classification"] == "command_failed"
    assert f"the {role} died of signal 9" in archive.soak()["reason"]
    assert_blamed(simbench, children, role, "process_died")


@EITHER
def test_the_monitor_sees_a_stall(simbench, role):
    process, archive = start_soak(simbench, "--stall-timeout", "4s", "--progress", "rows.csv")
    children = under_way(simbench, process.stderr)
    os.kill(children[role], signal.SIGSTOP)
    simbench.finish(process, 1)
    assert archive.soak()["classification"] == "stall"
    assert not any(map(is_running, children.values()))


def test_a_campaign_records_the_built_in_cases(simbench):
    brief = {"duration": "20ms", "envs": 9}
    archive = simbench.campaign({"include": ["builtin"], **manifest_of(
        {"use": "cpu-pipeline", "params": brief}, {"use": "cpu-pipeline-probe", "params": brief},
        {"use": "cpu-pipeline-soak", "soak": None, "params": brief}, "gpu-pipeline",
        backend="cuda")}, "--profile", "all", env=NO_GPU)
    assert archive.statuses == [*3 * ["RECORDED"], "SKIP_PRECONDITION"]
    assert [(row["metric"], row["coordinate"]) for row in archive.metrics
            if row["case"] == "cpu-pipeline"] == [("throughput", "phase=all")]
    assert [row["metric"] for row in archive.metrics if "probe" in row["case"]] == 4 * ["time"]
    document = read_json(archive.folder("cpu-pipeline") / "work" / SUMMARY)
    assert [key for key in document if not schema_errors("pipeline", {**document, key: [[]]})] == []


@pytest.mark.parametrize("line, status, cause", [
    ("--device cuda:all", 2, "not one device"),
    ("--device cuda --threads 2", 2, "only to the device cpu"),
    ("--ingress 0", 2, "--ingress"),
    ("--ring 65", 2, "--ring"),
    ("--summary .", 2, "not a plain file"),
    ("--summary missing/summary.json", 3, "cannot write 'missing/summary.json'"),
    ("--device cuda", 77, "the collector on cuda: .*(driver|GPU|no CUDA code)"),
    ("--threads 65536", 77, "threads need"),
])
def test_a_refusal_names_its_cause_and_leaves_no_file(simbench, line, status, cause):
    result = simbench("bench", "pipeline", *line.split(), status=status, env=NO_GPU)
    assert re.search(cause, result.stderr) and list(simbench.folder.iterdir()) == []
