"""Fleets through Slurm."""

import getpass
import os
import shlex
import signal
import sys
from unittest.mock import ANY

import pytest

from harness import PROGRAM, Archive, case, fake_gpus, is_running, wait_until
from remote import (EXACT_CASES, await_start, check_exact, children, finish, fleet, gated, host,
                    resume, scratch)
from slurm import cluster

WHERE = "echo $SLURMD_NODENAME $SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_CPUS_ON_NODE"
SHARE = case("share", "echo $SLURMD_NODENAME $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES")


@pytest.fixture(scope="module")
def shared_cluster():
    with cluster() as slurm:
        yield slurm


@pytest.fixture
def slurm(shared_cluster, monkeypatch):
    """Runs Slurm's commands. simbench finds the cluster through the environment."""
    for name, value in shared_cluster.env.items():
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name, raising=False)
    yield shared_cluster
    shared_cluster.reset()


def node(simbench, *cases, **keys):
    return host(simbench, *cases, transport="slurm", **keys)


def occupy(slurm, name, *options):
    return slurm("sbatch", "--parsable", "--exclusive", "--output=/dev/null", f"--nodelist={name}",
                 *options, "--wrap=sleep 600").strip()


def start_three(simbench):
    process, archive = simbench.start_campaign(
        fleet(rack=node(simbench, case("a"), gated("b"), case("c"), host="n1")))
    return process, archive, await_start(simbench, "b")


def test_each_node_is_one_whole_allocation_for_all_of_its_cases(simbench, slurm):
    meet = case("meet", WHERE + "; touch {repo}/{platform}; "
                "until [ -e {repo}/rack.n1 -a -e {repo}/rack.n2 ]; do sleep 0.05; done")
    archive = simbench.campaign(fleet(rack=node(
        simbench, meet, case("again", WHERE), hosts=["n[1-2]"], slurm_options=["-J", "my name"])))
    first, again, second, _ = map(str.split, outputs(archive))
    assert first == again and (first[0], second[0]) == ("n1", "n2") and first[1] != second[1]
    assert first[2:] == ["my", "name", "2"]
    assert slurm.jobs("--states=pending,running") == [] and scratch(simbench) == []


def test_a_partition_gives_its_nodes_and_takes_their_jobs(simbench, slurm):
    archive = simbench.campaign(fleet(rack=node(
        simbench, case("a", "echo $SLURMD_NODENAME $SLURM_JOB_PARTITION"),
        hosts={"partition": "urgent"})))
    assert list(map(str.split, outputs(archive))) == [["n1", "urgent"], ["n2", "urgent"]]


def test_words_and_files_cross_unchanged_to_any_node(simbench, slurm):
    check_exact(simbench.campaign(fleet(rack=node(simbench, *EXACT_CASES, deploy=True)),
                                  env={"SLURM_LABELIO": "1"}))
    assert scratch(simbench) == []


def start_batch(simbench, slurm, *cases, options=("--ntasks=4", "--exclusive"), under=(), **keys):
    """Runs the controller in a job that holds both nodes; returns the job and the archive."""
    path = simbench.write(fleet(rack=node(simbench, *cases, hosts=["n[1-2]"], **keys)))
    line = shlex.join([*under, str(PROGRAM), "run", "--manifest", str(path), "--run-id", "batch",
                       "--execute"])
    job = slurm("sbatch", "--parsable", "--nodes=2", *options, f"--chdir={simbench.folder}",
                f"--wrap={line}").strip()
    return job, Archive(simbench.folder / "simbench-results/batch")


def test_inside_an_allocation_each_node_is_a_step(simbench, slurm):
    job, archive = start_batch(simbench, slurm, case("where", WHERE))
    wait_until(lambda: not slurm.jobs(), "the batch job")
    simbench.audit(archive)
    assert list(map(str.split, outputs(archive))) == [["n1", job, ANY, "2"], ["n2", job, ANY, "2"]]


def outputs(archive):
    return [(archive.path / row["directory"] / "stdout.log").read_text().strip()
            for row in archive.cases]


@pytest.mark.parametrize("options, under", [
    ("--gpus-per-task=2 --ntasks-per-node=2 --cpus-per-task=1", ""),
    ("--exclusive --gpus=8 --export=NONE", ""),
    ("--exclusive", "srun --nodes=1 --ntasks=1 --cpus-per-task=1 --gpus-per-task=1")],
    ids=["per task", "per job", "in a step"])
def test_a_step_has_all_that_its_job_holds_on_the_node(simbench, slurm, options, under):
    found = [f"{name}={value}" for name, value in slurm.env.items() if value]
    _, archive = start_batch(simbench, slurm, SHARE, options=options.split(),
                             under=["env", *found, *under.split()], slurm_options=["--exclusive"])
    wait_until(lambda: not slurm.jobs(), "the batch job")
    assert outputs(archive) == ["n1 2 0,1,2,3", "n2 2 0,1,2,3"]


@pytest.mark.parametrize("held, options, untested", [(1, [], 2), (4, [], 0), (1, ["--gpus=1"], 0)])
def test_an_allocation_with_part_of_a_nodes_gpus_leaves_it_untested(simbench, slurm, held, options,
                                                                    untested):
    _, archive = start_batch(
        simbench, slurm, case("a"), options=["--ntasks=2", f"--gpus-per-task={held}"],
        under=["env", *(f"{name}={value}" for name, value in fake_gpus(4).items())],
        backend="cuda", slurm_options=options)
    wait_until(lambda: not slurm.jobs(), "the batch job")
    lines = simbench("report", "--format", "hosts", archive.path).stdout.splitlines()
    assert len(lines) == untested
    assert all("\tuntested: " in line and "1 of the 4 GPUs" in line for line in lines)


def test_a_node_that_slurm_picks_goes_by_slurms_name(simbench, slurm):
    manifest = fleet(rack=node(simbench, case("a", "exit 1"), slurm_options=["--nodelist=n2"]))
    archive = simbench.campaign(manifest, status=1)
    assert simbench("report", "--format", "hosts", archive.path).stdout.startswith("n2\tfailed: ")
    refusal = simbench.campaign(manifest, "--hosts", "n2", status=2).output.stderr
    assert "Slurm picks the node for 'rack', unless you give it a 'host'" in refusal


@pytest.mark.parametrize("keys, words", [({"backend": "cuda"}, "n2 2 0,1,2,3"), ({}, "n2 2"),
                                         ({"slurm_options": ["-n1", "--gres=gpu:a:2"]}, "n2 2 0,1"),
                                         ({"slurm_options": ["-c1"]}, "n2 1")])
def test_only_the_manifest_narrows_a_job(simbench, slurm, keys, words):
    env = dict.fromkeys(["SLURM_GPUS_PER_NODE", "SRUN_CPUS_PER_TASK", "CUDA_VISIBLE_DEVICES"], "1")
    archive = simbench.campaign(fleet(rack=node(simbench, SHARE, host="n2", **keys)), env=env)
    assert outputs(archive) == [words]


@pytest.mark.parametrize("partition", ["short", "short,brief"])
def test_a_worst_case_over_the_partitions_limit_runs_within_that_limit(simbench, slurm, partition):
    limit = case("limit", "squeue --noheader --jobs=$SLURM_JOB_ID --format=%l")
    archive = simbench.campaign(fleet(rack=node(simbench, limit, hosts=["n[1-2]"],
                                                slurm_options=["-p", partition])))
    assert outputs(archive) == ["7:00"] * 2
    assert archive.output.stderr.count("over the partition's time limit, so the jobs") == 1


def test_a_job_that_can_never_start_is_given_up_at_once(simbench, slurm):
    slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")
    causes = {"drained": ({"host": "n2"}, "n2, which is drained: bad fan"),
              "unknown": ({"host": "n9"}, "Invalid node name"),
              "closed": ({"slurm_options": ["-pclosed"]}, "as PENDING (PartitionDown)"),
              "long": ({"slurm_options": ["-pshort", "-t8"]}, "PartitionTimeLimit")}
    archive = simbench.campaign(fleet(**{name: node(simbench, case(name), **keys)
                                         for name, (keys, _) in causes.items()}), status=1)
    for name, (_, words) in causes.items():
        assert words in archive.row(name)["reason"]
    assert slurm.jobs("--states=pending,running") == []


def test_a_node_that_is_drained_while_its_job_waits_is_given_up(simbench, slurm):
    occupy(slurm, "n1")
    wait_until(lambda: slurm.jobs("--states=running"), "the other job")
    process, archive = simbench.start_campaign(fleet(rack=node(simbench, case("a"), host="n1")))
    wait_until(lambda: slurm.jobs("--states=pending"), "the queued job")
    slurm("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=bad fan")
    assert finish(simbench, process, archive, 1) == ["FAIL_TRANSPORT"]
    assert "which is draining: bad fan" in archive.row("a")["reason"]


def test_a_reservation_is_waited_for_only_if_it_ends_in_time(simbench, slurm):
    for name, minutes in ("n1", 120), ("n2", 30):
        slurm("scontrol", "create", f"reservation=on-{name}", f"nodes={name}", "starttime=now",
              f"duration={minutes}", f"users={getpass.getuser()}")
    log = simbench.folder / "errors"
    with log.open("w") as errors:
        process, archive = simbench.start_campaign(
            fleet(rack=node(simbench, case("a"), hosts=["n[1-2]"])), stderr=errors)
    wait_until(lambda: "rack.n2: queued; Slurm's reason is: ReqNodeNotAvail" in log.read_text(),
               "the reason")
    slurm("scontrol", "delete", "reservation=on-n2")
    assert finish(simbench, process, archive, 1) == ["FAIL_TRANSPORT", "RECORDED"]
    assert "the reservation 'on-n1' holds n1" in archive.cases[0]["reason"]


def test_a_cancelled_step_does_not_cancel_the_allocation(simbench, slurm):
    job, archive = start_batch(simbench, slurm, gated("a"))
    await_start(simbench, "a", 2)
    slurm("scancel", f"{job}.0")
    wait_until(lambda: list(archive.path.glob("*/transport.json")), "the failure")
    simbench.write("", "a.go")
    wait_until(lambda: not slurm.jobs(), "the batch job")
    simbench.audit(archive)
    assert sorted(archive.statuses) == ["FAIL_TRANSPORT", "RECORDED"]


def test_an_allocation_that_the_options_name_is_used_whole_and_never_cancelled(simbench, slurm):
    job = occupy(slurm, "n1")
    wait_until(lambda: slurm.jobs("--states=running"), "the allocation")
    process, archive = simbench.start_campaign(fleet(rack=node(
        simbench, case("where", WHERE), gated("a"), slurm_options=[f"--jobid={job}"])))
    await_start(simbench, "a")
    slurm("scancel", f"{job}.0")
    assert finish(simbench, process, archive, 1) == ["RECORDED", "FAIL_TRANSPORT"]
    assert slurm.jobs("--states=running") == [job]
    assert archive.stdout("where").split() == ["n1", job, ANY, "2"]


def test_the_queue_has_its_own_limit(simbench, slurm):
    other = occupy(slurm, "n1")
    wait_until(lambda: slurm.jobs("--states=running"), "the other job")
    archive = simbench.campaign(fleet(busy=node(simbench, case("a"), host="n1", queue_timeout=6),
                                      free=node(simbench, case("b"), host="n2")), status=1)
    assert archive.statuses == ["FAIL_TRANSPORT", "RECORDED"]
    assert "queue_timeout of 6 s" in archive.row("a")["reason"]
    assert "PENDING (Resources)" in archive.row("a")["reason"]
    assert slurm.jobs("--states=pending,running") == [other]


@pytest.mark.parametrize("option, words", [("-pnowhere", "Invalid partition name"),
                                           ("--gres=fpga:1", "Invalid generic resource")])
def test_an_option_that_cannot_work_is_named(simbench, slurm, option, words):
    archive = simbench.campaign(fleet(rack=node(simbench, case("a"), slurm_options=[option])),
                                status=1)
    assert words in archive.row("a")["reason"]


def kill_srun(slurm, process):
    (srun,) = children(process.pid)
    os.killpg(srun, signal.SIGKILL)


@pytest.mark.parametrize("mishap, words", [
    (lambda slurm, _: slurm("scancel", *slurm.jobs()), "CANCELLED"),
    (lambda slurm, _: occupy(slurm, "n1", "--partition=urgent", "--wait-all-nodes=0"), "PREEMPTED"),
    (lambda slurm, _: slurm("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=test"),
     "NODE_FAIL"),
    (kill_srun, "srun died of signal 9")],
    ids=["cancelled", "pre-empted", "node down", "srun lost"])
def test_a_job_that_ends_early_keeps_its_finished_cases(simbench, slurm, mishap, words):
    process, archive, pid = start_three(simbench)
    (job,) = slurm.jobs("--states=running")
    assert (archive.path / "rack/cases/1-a/case.json").exists()
    mishap(slurm, process)
    assert finish(simbench, process, archive, 1) == ["RECORDED", "FAIL_TRANSPORT", "FAIL_TRANSPORT"]
    assert words in archive.row("b")["reason"]
    assert job not in slurm.jobs("--states=pending,running")
    wait_until(lambda: not is_running(pid), "the case to end")
    slurm.reset()
    simbench.write("", "b.go")
    node_failed = words == "NODE_FAIL"
    assert resume(simbench, archive, int(node_failed)) == ["RECORDED"] * 3
    assert [each["cause"] == "vanished" for each in archive.attempts("b")] == [node_failed]
    assert scratch(simbench) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_job_outlives_the_controller(simbench, slurm, number):
    other = occupy(slurm, "n2")
    process, archive = simbench.start_campaign(fleet(running=node(simbench, gated("a"), host="n1"),
                                                     queued=node(simbench, case("b"), host="n2")))
    pid = await_start(simbench, "a")
    wait_until(lambda: len(slurm.jobs()) == 3, "the queued job")
    process.send_signal(number)
    if number == signal.SIGINT:
        assert finish(simbench, process, archive, 130) == ["INTERRUPTED", "NOT_RUN"]
        assert slurm.jobs("--states=pending,running") == [other]
    wait_until(lambda: slurm.jobs() == [other] and not is_running(pid), "the jobs to go")


def test_a_soak_follows_srun_to_a_leak_on_the_same_node(simbench, slurm):
    leak = "import time\nheld = []\nwhile not time.sleep(0.05): held.append(b'x' * 2**19); print(1)"
    result = simbench("soak", "--duration", "8s", "--interval", "0.1", "--output", "out",
                      "--run-id", "run", "--", "srun", sys.executable, "-c", leak, status=1)
    verdict = Archive(simbench.folder / "out" / "run").soak()
    memory = verdict["resources"]["memory_bytes"]
    assert memory["verdict"] == "growing", result.stdout
    assert memory["culprits"][0]["command"].startswith(sys.executable)
    assert "unobserved" not in [finding["classification"] for finding in verdict["findings"]]
