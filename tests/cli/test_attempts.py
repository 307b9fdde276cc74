"""A second try of a case keeps the first, and says what became of it."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import (PROGRAM, Archive, case, check_schema, fake_gpus, is_running, manifest_of,
                     metric, read_csv, read_json, read_tree, sh, wait_until)
from remote import (ancestor, await_output, await_start, behave, cut_off, finish, fleet, gated,
                    host, resume, scratch, starts)

pytestmark = pytest.mark.usefixtures("fake_ssh")

FORMATS = ["text", "markdown", "html"]


def causes(archive, name):
    return [attempt["cause"] for attempt in archive.attempts(name)]


def crash(*pids):
    """As a power cut does: none of them sees another go."""
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in pids:
            os.kill(pid, number)
    wait_until(lambda: not any(map(is_running, pids)), "their end")


def after_a_restart(simbench):
    """A wrapper command under which the host has another boot id."""
    boot = simbench.write("00000000-0000-4000-8000-000000000001\n", "boot_id")
    wrapper = ["unshare", "--map-root-user", "--mount",
               *sh('mount --bind "$1" /proc/sys/kernel/random/boot_id && shift && exec "$@"', boot)]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this host lets no user mount a file")
    return wrapper


@pytest.mark.parametrize("number, cause", [
    (signal.SIGINT, "stopped"), (signal.SIGTERM, "terminated"), (signal.SIGKILL, "killed")])
def test_the_samples_and_logs_of_a_soak_outlast_its_resume(simbench, number, cause):
    soak = {"max_duration": 600, "interval": 0.05}
    process, archive = simbench.start_campaign(manifest_of(gated("a", soak=soak)))
    folder = archive.path / "host/cases/1-a"
    await_start(simbench, "a")
    wait_until(lambda: len(read_csv(folder / "samples.csv")) > 2, "samples")
    process.send_signal(number)
    simbench.finish(process, None)
    wait_until(lambda: not is_running(starts(simbench, "a")[0]), "the command's end")
    first = read_tree(folder)
    simbench.write("", "a.go")
    resume(simbench, archive, None)
    kept = read_tree(folder / "attempts/1")
    assert kept.pop("attempt.json") and kept == first and causes(archive, "a") == [cause]
    for form in FORMATS:
        report = simbench("report", "--format", form, archive.path).stdout
        assert "Earlier attempts" in report and "1-a/attempts/1" in report and "HOST_" not in report


def test_each_try_has_its_number_and_the_seal_covers_them(simbench):
    process, archive = simbench.start_campaign(manifest_of(gated("a"), case("b")))
    for count, number in enumerate([signal.SIGINT, signal.SIGKILL, signal.SIGHUP], 1):
        await_start(simbench, "a", count)
        process.send_signal(number)
        simbench.finish(process, None)
        if count == 3:
            simbench.write("", "a.go")
        process = simbench.start("run", "--resume", archive.path, "--execute")
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 2
    assert causes(archive, "a") == ["stopped", "killed", "stopped"] and not archive.attempts("b")
    assert "try 2: simbench was killed" in archive.output.stdout
    assert simbench("report", archive.path).stdout.startswith("Passed")
    shutil.rmtree(archive.folder("a") / "attempts/3")
    assert "attempts/3" in simbench("verify", archive.path, status=1).stdout
    archive.reseal()
    assert "attempts should be 2" in simbench("verify", archive.path, status=1).stdout


def check_finding(simbench, archive, name):
    assert archive.campaign["status"] == "failed" and set(archive.statuses) == {"RECORDED"}
    for form in [*FORMATS, "junit"]:
        report = simbench("report", "--format", form, archive.path).stdout
        assert name in report.replace("\\", "") and "Passed" not in report
    simbench("report", "--latest", "--fail-on-outlier", archive.path, status=1)
    for arguments in ["--record", "--commit", "1" * 40, archive.path], []:
        page = simbench("matrix", "--evidence", "list.json", *arguments).stdout
        assert name in page.replace("\\", "")
    check_schema("evidence", read_json(simbench.folder / "list.json"))


@pytest.mark.parametrize("end, cause", [
    ("crash", "restarted"), ("shutdown", "restarted"), ("ctrl-c", "stopped"),
    ("long ago", "killed")])
def test_a_host_that_restarts_during_a_case_is_a_finding(simbench, end, cause):
    manifest = manifest_of(case("before"), gated("a"))
    process, archive = simbench.start_campaign(manifest)
    pid = await_start(simbench, "a")
    if end == "crash":
        crash(process.pid, ancestor(pid, 1), pid)
    else:
        process.send_signal({"shutdown": 15, "ctrl-c": 2, "long ago": 9}[end])
    simbench.finish(process, None)
    if end == "long ago":
        note = archive.path / "host/in-flight.json"
        wait_until(lambda: "ended_at" in note.read_text(), "the keeper's note")
        note.write_text(json.dumps({**read_json(note), "ended_at": "2020-01-01T00:00:00.000Z"}))
    simbench.write("", "a.go")
    resume(simbench, archive, int(cause == "restarted"), under=after_a_restart(simbench))
    assert causes(archive, "a") == [cause] and not archive.attempts("before")
    if cause == "restarted":
        check_finding(simbench, archive, "HOST_RESTARTED")
        repaired = simbench.campaign(manifest)
        report = simbench("report", "--latest", "--fail-on-outlier", archive.path, repaired.path)
        assert "HOST_RESTARTED" in report.stdout.partition("newer result replaced")[2]


def test_only_a_run_replaces_a_restart_even_if_the_second_try_was_stopped(simbench):
    manifest = manifest_of(gated("a", required=False, requires={"files": ["{repo}/a.there"]}),
                           case("b"))
    there = simbench.write("", "a.there")
    process, archive = simbench.start_campaign(manifest)
    pid = await_start(simbench, "a")
    crash(process.pid, ancestor(pid, 1), pid)
    process = simbench.start("run", "--resume", archive.path, "--execute",
                             under=after_a_restart(simbench))
    await_start(simbench, "a", 2)
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    there.unlink()
    skipped = simbench.campaign(manifest)
    simbench("report", "--latest", "--fail-on-outlier", archive.path, skipped.path, status=1)


@pytest.mark.parametrize("scratch_survives", [True, False])
def test_a_remote_host_that_vanishes_is_a_finding_though_it_then_passes(simbench, scratch_survives):
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, case("before"), gated("a"), case("after"), host="n",
                       reconnect_timeout=1)), env=fake_gpus(2))
    pid = await_start(simbench, "a")
    await_output(scratch(simbench)[0] / "far/cases/2-a/stdout.log")
    behave(simbench, "n", "exit 255")
    crash(ancestor(pid, 2), ancestor(pid, 1), pid)
    cut_off(process)
    finish(simbench, process, archive, 1)
    resume(simbench, archive, 1)  # it is still down
    (simbench.folder / "bin/n").unlink()
    if not scratch_survives:
        shutil.rmtree(scratch(simbench)[0])
    assert resume(simbench, archive, 1, env=fake_gpus(1))[1] == "FAIL_PREFLIGHT"
    simbench.write("", "a.go")
    resume(simbench, archive, 1, env=fake_gpus(2))
    check_finding(simbench, archive, "HOST_VANISHED")
    kept = archive.folder("a") / "attempts/1"
    assert causes(archive, "a") == ["vanished"] and not archive.attempts("after")
    assert read_json(kept / "case.json")["status"] == "FAIL_TRANSPORT" and scratch(simbench) == []
    assert (kept / "stdout.log").exists() == scratch_survives


def test_a_remote_try_that_the_operator_stopped_is_kept_and_is_no_finding(simbench):
    process, archive = simbench.start_campaign(fleet(far=host(simbench, gated("a"), host="n")))
    await_start(simbench, "a")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write("", "a.go")
    assert resume(simbench, archive, under=after_a_restart(simbench)) == ["RECORDED"]
    assert causes(archive, "a") == ["stopped"]
    assert (archive.folder("a") / "attempts/1/stdout.log").read_text() == "started\n"


def test_a_process_of_the_killed_try_cannot_write_into_the_new_one(simbench):
    stray = ("env -i setsid sh -c 'echo $$ >>{repo}/stray.pids; cd /; for i in $(seq 6000); do "
             "echo old >>{work}/out; sleep 0.01; done' >&- 2>&- &")
    script = (f"test -e {{repo}}/a.go || {{ {stray} echo $$ >>{{repo}}/a.pids; sleep 60; }};"
              "sleep 0.2")
    process, archive = simbench.start_campaign(manifest_of(case("a", script)))
    pid, left = await_start(simbench, "a"), await_start(simbench, "stray")
    await_output(archive.path / "host/cases/1-a/work/out")
    crash(process.pid, ancestor(pid, 1), pid)
    simbench.write("", "a.go")
    with open(archive.path / "host/cases/1-a/work/out", "a"):
        said = simbench("run", "--resume", archive.path, "--execute", status=2).stderr
        assert f"process {os.getpid()} " in said
    with open(archive.path / "host/cases/1-a/work/out"):
        assert resume(simbench, archive) == ["RECORDED"]
    assert not is_running(left) and os.listdir(archive.folder("a") / "work") == []
    assert (archive.folder("a") / "attempts/1/work/out").read_text().startswith("old\n")


def test_the_resume_of_a_copy_leaves_the_original_running(simbench):
    process, archive = simbench.start_campaign(manifest_of(gated("a")))
    pid = await_start(simbench, "a")
    copy = Archive(shutil.copytree(archive.path, simbench.folder / "copy"))
    second = simbench.start("run", "--resume", copy.path, "--execute")
    await_start(simbench, "a", 2)
    assert is_running(pid)
    simbench.write("", "a.go")
    assert finish(simbench, second, copy, 0) == finish(simbench, process, archive, 0)


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("command", [
    ["{repo}/bench.sh"], ["sh", "{repo}/bench.sh"], ["sh", "-c", "nice {repo}/bench.sh --n=3"]])
def test_a_resume_does_not_mix_two_programs(simbench, command, remote):
    script = (f"#!/bin/sh\necho rate 1; cd {simbench.folder}; echo $$ >>a.pids\n"
              "[ $(wc -l <a.pids) != 2 ] || exec sleep 60\n")
    simbench.write(script, "bench.sh").chmod(0o755)
    one = {"id": "a", "command": command, "repetitions": 3, "metrics": [metric()]}
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, one, host="n")) if remote else manifest_of(one))
    await_start(simbench, "a", 2)
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write(script.replace("rate 1", "rate 2"), "bench.sh")
    said = simbench("run", "--resume", archive.path, "--execute", status=1 if remote else 2).stderr
    assert "bench.sh' of the case" in said and len(starts(simbench, "a")) == 2
    simbench.write(script, "bench.sh")
    resume(simbench, archive)
    assert [row["value"] for row in archive.metrics] == ["1"] * 3


@pytest.mark.parametrize("name, command", [
    ("build/bench", sh("cd {repo}/build && ./bench")),
    ("build/bench", sh("(cd /); {repo}/run")),
    ("build/bench", ["sh", "{repo}/outer"]),
    ("build/bench", sh('"${BUILT}/bench"')),
    ("build/bench", sh("top={repo}; out=$top/build; $out/bench")),
    ("build/bench", sh("chmod +x {repo}/build/bench; {repo}/build/bench")),
    ("my build/bench", sh("cd '{repo}/my build'; ./bench")),
    ("my build/bench", sh('"{repo}/my build/bench" -n 1')),
    ("build/2mm", ["2mm"]),
    ("build/plain", ["sh", "-e", "{repo}/build/plain"])])
def test_a_program_is_found_as_a_shell_finds_it(simbench, name, command):
    script = (f"#!/bin/sh\ncd {simbench.folder}; echo $$ >>a.pids\n"
              "[ $(wc -l <a.pids) != 2 ] || sleep 60")
    (simbench.folder / name).parent.mkdir()
    simbench.write(script, name).chmod(0o644 if "plain" in name else 0o755)
    simbench.write('#!/bin/sh\n# It\'s beside us.\nexec "$(dirname "$0")/build/bench"',
                   "run").chmod(0o755)
    simbench.write("here=$(dirname $0)\n$here/run", "outer")
    process, archive = simbench.start_campaign(manifest_of(
        {"id": "a", "command": command, "repetitions": 2,
         "env": {"BUILT": "{repo}/build", "PATH": "{repo}/build:/usr/bin:/bin"}}))
    await_start(simbench, "a", 2)
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write(script + " # other", name)
    assert "has changed" in simbench("run", "--resume", archive.path, "--execute", status=2).stderr
    simbench.write(script, name)
    assert resume(simbench, archive) == ["RECORDED"] * 2


def test_a_built_in_workload_is_not_resumed_by_another_build_of_its_commit(simbench):
    latency = {"id": "b", "workload": "latency", "params": {"max_size": "4KiB", "max_time": "1ms"}}
    archive = simbench.campaign(manifest_of(latency), "--repetitions", "2")
    shutil.rmtree(archive.path / "host/cases/2-b")
    (archive.path / "SHA256SUMS").unlink()
    other = shutil.copy(PROGRAM, simbench.folder / "other")
    with open(other, "ab") as file:
        file.write(b"edited")
    said = subprocess.run([other, "run", "--resume", archive.path, "--execute"], text=True,
                          capture_output=True).stderr
    assert "the program 'simbench' of the case host/b has changed" in said


def test_a_program_that_the_case_builds_does_not_bar_its_resume(simbench):
    one = gated("a", repetitions=2)
    one["command"][2] = ("date +%N >{repo}/made; chmod +x {repo}/made; echo rate 5;"
                         "test {repetition} = 1 && exit;" + one["command"][2])
    simbench.write("", "made").chmod(0o755)
    process, archive = simbench.start_campaign(manifest_of(one))
    await_start(simbench, "a")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write("", "a.go")
    assert resume(simbench, archive) == ["RECORDED"] * 2


def test_a_probe_that_failed_for_a_moment_does_not_bar_the_resume(simbench, checkout):
    failing = simbench.write("#!/bin/sh\nexit 1\n", "bin/git")
    failing.chmod(0o755)
    process, archive = simbench.start_campaign(manifest_of(gated("a"), repo_root="source"),
                                               env=fake_gpus(1, init=999))
    await_start(simbench, "source/a")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    assert archive.inventory()["repo"]["commit"] is archive.inventory()["gpus"]["count"] is None
    failing.unlink()
    simbench.write("", "source/a.go")
    assert resume(simbench, archive, env=fake_gpus(1)) == ["RECORDED"]


@pytest.mark.parametrize("year, scripts, status", [
    ("2999", ["false", "true"], 0), ("1999", ["true", "false"], 1)])
def test_the_latest_result_is_not_chosen_by_a_hosts_clock(simbench, year, scripts, status):
    archives = [simbench.campaign(fleet(far=host(simbench, case("a", script), host="n")),
                                  status=None) for script in scripts]
    skewed = archives[status]
    record = skewed.record("a")
    for times in record, record["try"]:
        times.update({key: year + times[key][4:] for key in times if key.endswith("_at")})
    (skewed.folder("a") / "case.json").write_text(json.dumps(record))
    skewed.reseal()
    simbench("report", "--latest", "--fail-on-outlier", *(each.path for each in archives),
             status=status)
