"""Campaigns that are stopped or killed, and finished later."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import (Archive, case, declared, fake_gpus, is_running, manifest_of, metric, read_json,
                     read_tree, wait_until)

NOTE = "echo {case} >>{repo}/log; echo rate 1;"
# Until the file `go` exists it stays, with a child in a session of its own.
HOLD = (NOTE + "test -z \"$(ls -A)$(ls -A {scratch})\" || exit 9; test -e {repo}/go && exit;"
        "touch half-done {scratch}/half-done; setsid sleep 300 &"
        "echo $$ $! $PPID {scratch} >{repo}/tmp; mv {repo}/tmp {repo}/held; wait")
THREE = [case(name, script, metrics=[metric()])
         for name, script in [("a", NOTE), ("b", HOLD), ("c", NOTE)]]


def hold_case(simbench, *arguments, cases=THREE, platform={}, **options):
    """Starts a campaign and waits for its HOLD case; returns the process and the Archive."""
    started = simbench.start_campaign(manifest_of(*cases, **platform), *arguments, **options)
    wait_until(lambda: (simbench.folder / "held").exists() or started[0].poll() is not None, "b")
    return started


def stop(simbench, process, number):
    """Signals a held campaign, and waits until it and the tree of its case are gone."""
    *pids, scratch = (simbench.folder / "held").read_text().split()
    (simbench.folder / "held").unlink()
    process.send_signal(number)
    simbench.finish(process, -number if number == signal.SIGKILL else 128 + number)
    if number == signal.SIGKILL:
        wait_until(lambda: not any(map(is_running, pids)), "the end of the case's processes")
    else:
        assert not any(map(is_running, pids)) and not os.path.exists(scratch)
    return scratch


def stopped_campaign(simbench, number=signal.SIGTERM, *arguments, **options):
    process, archive = hold_case(simbench, *arguments, **options)
    archive.scratch = stop(simbench, process, number)
    simbench.write("", "go")
    return archive


def resume(simbench, archive, *arguments, **options):
    return simbench("run", "--resume", archive.path, "--execute", *arguments, **options)


def started_cases(simbench):
    return (simbench.folder / "log").read_text().split()


def assert_refused(simbench, archive, *arguments, **options):
    """A resume fails, runs nothing and changes nothing. Returns its message."""
    before = read_tree(simbench.folder)
    result = resume(simbench, archive, *arguments, status=None, **options)
    assert result.returncode in (1, 2) and read_tree(simbench.folder) == before
    return result.stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_seals_the_archive_and_resume_finishes_it(simbench, name):
    archive = stopped_campaign(simbench, signal.Signals[name])
    simbench.audit(archive)
    assert archive.campaign["status"] == "interrupted"
    assert archive.statuses == ["RECORDED", "INTERRUPTED", "NOT_RUN"]
    assert [row["case"] for row in archive.metrics] == ["a"]
    finished = read_tree(archive.folder("a"))

    resume(simbench, archive)
    simbench.audit(archive)
    assert archive.campaign["status"] == "passed" and archive.statuses == 3 * ["RECORDED"]
    assert [row["case"] for row in archive.metrics] == ["a", "b", "c"]
    assert started_cases(simbench) == ["a", "b", "b", "c"]
    assert read_tree(archive.folder("a")) == finished


def test_a_command_that_exits_0_on_the_same_signal_is_not_recorded(simbench):
    # With simbench stopped, the command is sure to have ended before the request is passed on.
    script = "trap 'echo rate 1; exit 0' TERM; echo $$ $PPID >t; mv t {repo}/held;" \
             "while :; do sleep 0.01; done"
    process, archive = hold_case(simbench, cases=[case("a", script, metrics=[metric()])])
    command, keeper = (simbench.folder / "held").read_text().split()
    process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGTERM)
    os.kill(int(command), signal.SIGTERM)
    wait_until(lambda: not is_running(keeper), "the keeper's end")
    process.send_signal(signal.SIGCONT)
    simbench.finish(process, 143)
    assert archive.statuses == ["INTERRUPTED"] and not archive.metrics


def test_an_insistent_ctrl_c_ends_the_hashing_of_a_huge_file(simbench):
    process, archive = hold_case(simbench,
                                 cases=[case("a", "truncate -s 1T f && touch {repo}/held")])
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None, "its end")
    simbench.finish(process, -signal.SIGINT)
    assert "unfinished" in simbench("verify", archive.path, status=1).stdout
    (archive.path / "host/cases/1-a/work/f").unlink()


def test_a_case_says_that_simbench_was_suspended(simbench):
    script = "touch {repo}/held; until test -e {repo}/go; do sleep 0.01; done"
    process, archive = hold_case(simbench, cases=[case("a", script), case("b")])
    process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    simbench.write("", "go")
    assert "suspended" in simbench.finish(process).stdout
    assert "warnings" in archive.record("a") and "warnings" not in archive.record("b")


def test_the_keeper_is_not_found_by_the_name_simbench(simbench):
    process, _ = hold_case(simbench)
    keeper = Path("/proc", (simbench.folder / "held").read_text().split()[2])
    wait_until(lambda: (keeper / "cmdline").read_text().strip("\0") == "sb-keeper", "its new name")
    assert (keeper / "comm").read_text() == "sb-keeper\n"
    stop(simbench, process, signal.SIGKILL)


def test_kill_9_costs_only_the_case_in_flight(simbench):
    archive = stopped_campaign(simbench, signal.SIGKILL)
    assert archive.campaign["status"] == "running"
    result = simbench("verify", archive.path, status=1)
    assert "unfinished" in result.stdout + result.stderr

    resume(simbench, archive)
    simbench.audit(archive)
    assert archive.statuses == 3 * ["RECORDED"] and started_cases(simbench) == ["a", "b", "b", "c"]
    assert os.listdir(archive.folder("b") / "work") == [] and not os.path.exists(archive.scratch)


def test_kill_9_of_the_whole_process_group_leaves_no_child(simbench):
    process, _ = hold_case(simbench, start_new_session=True)
    os.killpg(process.pid, signal.SIGKILL)
    stop(simbench, process, signal.SIGKILL)


@pytest.mark.parametrize("moment", [
    "campaign.json", "host/inventory", "host/inventory/inventory.json", "host/cases/1-c0",
    "host/cases/3-c2/case.json", "host/cases/8-c7/case.json", "cases.csv", "metrics.csv"])
def test_kill_9_at_any_moment_can_be_resumed(simbench, moment):
    process, archive = simbench.start_campaign(
        manifest_of(case("c{n}", NOTE, matrix={"n": list(range(8))})))
    while not (archive.path / moment).exists() and process.poll() is None:
        pass  # without a pause, since each moment is brief
    process.kill()
    simbench.finish(process, None)
    finished = [path.parent.name[2:] for path in archive.path.glob("host/cases/*/case.json")]
    simbench("verify", archive.path, status=0 if (archive.path / "SHA256SUMS").exists() else 1)

    resume(simbench, archive)
    simbench.audit(archive)
    assert archive.statuses == 8 * ["RECORDED"]
    assert all(started_cases(simbench).count(name) == 1 for name in finished)


def test_a_resumed_run_can_be_killed_and_resumed(simbench):
    process, archive = hold_case(simbench)
    stop(simbench, process, signal.SIGTERM)
    process = simbench.start("run", "--resume", archive.path, "--execute")
    wait_until((simbench.folder / "held").exists, "the second try")
    assert not (archive.path / "SHA256SUMS").exists() and archive.campaign["status"] == "running"
    stop(simbench, process, signal.SIGKILL)
    simbench.write("", "go")
    resume(simbench, archive)
    simbench.audit(archive)
    assert started_cases(simbench) == ["a", "b", "b", "b", "c"]


def test_an_archive_that_a_run_holds_is_refused(simbench):
    process, archive = hold_case(simbench)
    assert "another" in resume(simbench, archive, status=2).stderr
    simbench("verify", archive.path, status=1)
    stop(simbench, process, signal.SIGTERM)
    simbench.audit(archive)
    assert started_cases(simbench) == ["a", "b"]


def test_resume_gives_no_second_chance_to_a_failure_or_a_skip(simbench):
    archive = stopped_campaign(simbench, cases=[
        case("fails", NOTE + "test -e {repo}/go"), declared("declared"),
        case("unmet", NOTE, requires={"files": ["{repo}/go"]}), THREE[1]])
    resume(simbench, archive, status=1)
    simbench.audit(archive)
    assert archive.statuses == ["FAIL_COMMAND", "SKIP_UNSUPPORTED", "SKIP_PRECONDITION", "RECORDED"]
    resume(simbench, archive, status=1)
    simbench.audit(archive)
    assert started_cases(simbench) == ["fails", "b", "b"]


def test_resume_needs_only_the_archive_wherever_it_now_lies(simbench):
    archive = stopped_campaign(simbench, signal.SIGTERM, "--case", "[ab]", "--repetitions", 2,
                               "--note", "k=v")
    before = archive.campaign
    (simbench.folder / "manifest.json").unlink()
    moved = Archive(archive.path.rename(simbench.folder / "moved"))
    resume(simbench, moved, cwd="/")
    simbench.audit(moved)
    assert started_cases(simbench) == ["a", "b", "b", "b", "a"]
    for key in "run_id", "selection", "notes":
        assert moved.campaign[key] == before[key]


def test_without_execute_resume_prints_what_remains(simbench):
    archive = stopped_campaign(simbench, cases=[case("done-already"), THREE[1], case("remains")])
    before = read_tree(simbench.folder)
    text = simbench("run", "--resume", archive.path).stdout
    assert "remains" in text and "done-already" not in text
    assert read_tree(simbench.folder) == before


def test_resume_takes_no_other_selection(simbench):
    archive = stopped_campaign(simbench)
    for option, value in [("--case", "c"), ("--profile", "smoke"), ("--platform", "host"),
                          ("--suite", "correctness"), ("--repetitions", 2), ("--run-id", "new"),
                          ("--output", "other")]:
        assert option in assert_refused(simbench, archive, option, value)
    other = simbench.write(manifest_of(case("other", NOTE)))
    assert "--manifest" in resume(simbench, archive, "--manifest", other).stderr
    assert started_cases(simbench) == ["a", "b", "b", "c"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("file, old, new", [
    ("host/cases/1-a/stdout.log", "rate 1", "rate 9"),
    ("host/cases/1-a/case.json", "RECORDED", "FAIL_CONTRACT"),
    ("manifest.snapshot.json", "echo rate 1", "echo rate 9"),
], ids=["log", "record", "manifest"])
def test_resume_does_not_put_a_fresh_seal_on_altered_files(simbench, name, file, old, new):
    archive = stopped_campaign(simbench, signal.Signals[name])
    (archive.path / file).write_text((archive.path / file).read_text().replace(old, new))
    assert assert_refused(simbench, archive)


def test_resume_refuses_the_archive_of_another_version(simbench):
    archive = stopped_campaign(simbench, signal.SIGKILL)
    version = simbench("--version").stdout.split()[1]
    path = archive.path / "campaign.json"
    path.write_text(json.dumps(read_json(path)).replace(f'"{version}"', '"0.0.1"'))
    assert "0.0.1" in assert_refused(simbench, archive)


def test_resume_refuses_a_changed_commit(simbench, checkout):
    cases = [json.loads(json.dumps(each).replace("{repo}", "{repo}/..")) for each in THREE]
    archive = stopped_campaign(simbench, cases=cases, platform={"repo_root": "source"})
    checkout.commit()
    assert "commit" in assert_refused(simbench, archive)


def test_resume_refuses_an_edited_checkout_but_not_what_cases_left_there(simbench, checkout):
    cases = [json.loads(json.dumps(each).replace("{repo}", "{repo}/..")) for each in THREE]
    archive = stopped_campaign(simbench, cases=cases, platform={"repo_root": "source"})
    simbench.write("", "source/output")
    simbench.write("two\n", "source/tracked")
    assert "tracked" in assert_refused(simbench, archive)
    simbench.write("one\n", "source/tracked")
    resume(simbench, archive)


def test_resume_refuses_a_changed_gpu_or_driver(simbench):
    archive = stopped_campaign(simbench, env=fake_gpus(1))
    assert "GPU" in assert_refused(simbench, archive, env=fake_gpus(2))
    assert "GPU" in assert_refused(simbench, archive, env=fake_gpus(1, serial=7))
    assert "driver" in assert_refused(simbench, archive, env=fake_gpus(1, driver="999.9"))
    resume(simbench, archive, env=fake_gpus(1))


def test_resume_runs_the_cases_of_a_failed_preflight_once_it_passes(simbench, checkout):
    stray = simbench.write("", "source/stray")
    archive = simbench.campaign(manifest_of(case("a"), repo_root="source"), "--require-clean",
                                status=1)
    resume(simbench, archive, status=1)
    assert archive.statuses == ["FAIL_PREFLIGHT"]
    stray.unlink()
    resume(simbench, archive)
    simbench.audit(archive)
    assert archive.statuses == ["RECORDED"]


def test_resume_needs_an_archive(simbench):
    simbench.write("mine", "folder/file")
    for name in "folder", "absent":
        assert name in assert_refused(simbench, Archive(simbench.folder / name))
