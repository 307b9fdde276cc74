"""Fleets, through a stand-in for ssh that starts a shell here. tests/integration has OpenSSH."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys

import pytest

from harness import (PATIENCE_S, PROGRAM, case, check_schema, declared, fake_gpus, is_running,
                     metric, parse_json, sh, wait_until)
from publishing import files_of, make_keys
from remote import (EXACT_CASES, ancestor, await_output, await_start, behave, calls, check_exact,
                    cut_off, finish, fleet, gated, host, resume, scratch, starts)

pytestmark = pytest.mark.usefixtures("fake_ssh")

# Passes each frame of the host through `change(kind, number, data)`, which gives a list of them.
LIAR = """
import subprocess, sys
state = {}
def change(kind, number, data):
    state["parcel"] = number if kind == "open" else state.get("parcel")
    state["file"] = data if kind == "file" else state.get("file")
    mine = state["parcel"] == 2
    %s
    return [(kind, number, data)]
shell = subprocess.Popen("/bin/sh", stdout=subprocess.PIPE).stdout
for line in shell:
    if line.startswith(b"sb1 "):
        _, kind, number, size = line.decode().split()
        for kind, number, data in change(kind, int(number), shell.read(int(size) + 1)[:-1]):
            sys.stdout.buffer.write(f"sb1 {kind} {number} {len(data)}\\n".encode() + data + b"\\n")
            sys.stdout.buffer.flush()
"""


def test_one_archive_holds_remote_and_local_hosts(simbench):
    cases = [case("good", "echo rate 7", metrics=[metric()]), case("bad", "exit 4"),
             case("slow", "sleep 100", timeout=0.1), declared("no")]
    archive = simbench.campaign(fleet(far=host(simbench, *cases, hosts=["me@n[1-2]"]),
                                      here={"cases": cases}), status=1)
    assert archive.statuses == ["RECORDED", "FAIL_COMMAND", "FAIL_TIMEOUT", "SKIP_UNSUPPORTED"] * 3
    assert [(row["platform"], row["value"]) for row in archive.metrics] == [
        ("far.n1", "7"), ("far.n2", "7"), ("here", "7")]
    assert sorted(calls(simbench)) == ["me@n1", "me@n2"] and scratch(simbench) == []
    assert sorted(re.findall(r"^\[(\d+)/12\]", archive.output.stderr, re.M), key=int) == [
        str(number) for number in range(1, 13)]


def test_words_and_files_cross_unchanged_past_a_noisy_start(simbench):
    behave(simbench, "n",
           r"echo Welcome; head -c 300000 /dev/zero; printf 'no newline'; echo a >&2")
    root = simbench.folder / "it's $a \"root\"\n"
    check_exact(simbench.campaign(fleet(far=host(simbench, *EXACT_CASES, host="n",
                                                 remote_work_root=str(root)))))
    assert list(root.iterdir()) == []


def test_a_deployed_program_brings_its_libraries_and_leaves_no_trace(simbench):
    cases = [case("where", "ldd {simbench}; echo path=$LD_LIBRARY_PATH"),
             {"id": "own", "workload": "latency", "profiles": ["smoke"],
              "params": {"device": "cpu", "max_size": "8KiB", "max_time": "5ms"}}]
    archive = simbench.campaign(
        fleet(far=host(simbench, *cases, host="n", deploy=True, simbench="/absent",
                       remote_work_root="~/scratch")),
        env={"HOME": str(simbench.folder), "LD_LIBRARY_PATH": ""})
    assert re.search(rf"libhwloc\S* => {simbench.folder}/scratch/", archive.stdout("where"))
    assert archive.stdout("where").endswith("path=\n") and scratch(simbench) == []


def test_hosts_run_side_by_side(simbench):
    meet = case("meet", "touch {repo}/{platform}.here; "
                        "until [ $(ls {repo} | grep -c '[.]here') = 13 ]; do sleep 0.05; done",
                timeout=PATIENCE_S / 2)
    simbench.campaign(fleet(far=host(simbench, meet, hosts=["n[01-12]"]), near={"cases": [meet]}))


def test_a_local_platform_has_the_users_descriptors_to_itself(simbench):
    for number in range(10, 34):
        behave(simbench, f"n{number}", f"touch {simbench.folder}/n{number}.here; exec sleep 1000")
    wait = case("wait", "until [ $(ls {repo} | grep -c '[.]here') = 24 ]; do sleep 0.05; done")
    process, archive = simbench.start_campaign(
        fleet(first={"cases": [wait]}, second={"cases": [case("limit", "ulimit -Sn")]},
              far=host(simbench, case("a"), hosts=["n[10-33]"], host_timeout="1h")),
        under=sh('ulimit -Sn 48; exec "$@"'))
    wait_until(lambda: process.poll() or (archive.path / "second/cases/1-limit/case.json").exists(),
               "the second platform")
    process.terminate()
    assert finish(simbench, process, archive, 143)[:2] == ["RECORDED"] * 2
    assert archive.stdout("limit") == "48\n"


@pytest.mark.parametrize("names, options", [
    (["a", "b", "c"], ["--jobs", 1]), (["me@Same", "same", "you@same"], []),
    (["localhost", None, "127.0.0.1"], [])])
def test_platforms_take_turns_on_one_host_or_under_jobs(simbench, names, options):
    alone = case("alone", "mkdir {repo}/lock && sleep 0.3 && echo {platform} >> {repo}/order && "
                          "rmdir {repo}/lock")
    simbench.campaign(fleet(**{f"p{i}": host(simbench, alone, host=name) if name
                               else {"cases": [alone]} for i, name in enumerate(names)}), *options)
    assert (simbench.folder / "order").read_text().split() == ["p0", "p1", "p2"]


@pytest.mark.parametrize("script, words", [
    ("echo 'ssh: No route to host' >&2; exit 255", "status 255: ssh: No route to host"),
    ("echo Banner >&2; echo This account is not available.; exit 1", "account is not available."),
    ("exec sleep 1000", "did not answer within the host_timeout of 2 s"),
    ("exec yes", "did not answer"),
    ("exec cat /dev/zero", "did not answer"),
    ("exec cat", "did not answer"),
    ("echo sb1 hello 0 99999999999; exec sleep 1000", "garbled"),
    ("printf 'sb1 done 0 0\\n\\n'; exec sleep 1000", "out of turn"),
    ("printf 'sb1 shell 0 0\\n\\nsb1 want 0 0\\n\\n'; exec cat >/dev/null", "out of turn")])
def test_a_host_that_does_not_answer_costs_only_its_own_cases(simbench, script, words):
    behave(simbench, "bad", script)
    archive = simbench.campaign(fleet(
        bad=host(simbench, case("a"), declared("no"), host="bad", host_timeout=2),
        good=host(simbench, case("b"), host="good")), status=1)
    assert archive.statuses == ["FAIL_TRANSPORT", "SKIP_UNSUPPORTED", "RECORDED"]
    assert words in archive.row("a")["reason"] and calls(simbench).count("bad") == 1
    (simbench.folder / "bin/bad").unlink()
    behave(simbench, "good", "exit 1")
    # A busy test host may miss the short host_timeout, but then a resume gets further.
    wait_until(lambda: resume(simbench, archive, None)[0] == "RECORDED", "the resume")
    assert archive.campaign["status"] == "passed" and calls(simbench).count("good") == 1


def test_hosts_that_share_a_slow_link_share_its_allowance(simbench):
    # Alone, a host would get 4 s and about 2 s more for what it has taken.
    for number in range(10, 26):
        behave(simbench, f"n{number}", "printf 'sb1 shell 0 0\\n\\nsb1 want 0 0\\n\\n'; sleep 2; "
               "head -c 256K >/dev/null; sleep 6; echo outlasted >&2; exit 1")
    archive = simbench.campaign(fleet(far=host(simbench, case("a"), hosts=["n[10-25]"], deploy=True,
                                               host_timeout=4)), status=1)
    assert {row["reason"] for row in archive.cases} == {"ssh exited with status 1: outlasted"}


def test_a_busy_sshd_is_called_again(simbench):
    behave(simbench, "n", 'if [ "$(wc -l < "${0%/*}/calls")" -lt 3 ]; then\n'
                          "echo Connection closed by ::1 port 22 >&2; exit 255; fi")
    simbench.campaign(fleet(far=host(simbench, case("a"), host="n")))
    assert calls(simbench) == ["n"] * 3


@pytest.mark.parametrize("lie, words", [
    ("if mine and data == b'rate 1\\n': data = b'rate 9\\n'", "'stdout.log' was altered"),
    ("if mine and state['file'] == b'case.json': data = data.replace(b'1', b'2')", "checksums"),
    ("if mine and state['file'] == b'stdout.log' and kind in ('file', 'data'): return []",
     "'stdout.log' was altered, added or removed"),
    ("if mine and kind == 'close': return [('file', 0, b'work/extra'), (kind, number, data)]",
     "'work/extra' was altered, added"),
    *[(f"if mine and kind == 'file': data = {path!r}", "is not a path inside its folder")
      for path in [b"../../../../../escaped", b"/escaped", b"work/./x", b"a\0b", b""]],
    ("if mine and kind == 'open': number = 1", "out of turn"),
    ("if mine and kind == 'close': return [('done', 0, b'all is well')]", "all is well"),
    ("if mine and kind == 'open': return []", "has no start")])
def test_a_lying_host_keeps_only_what_was_whole(simbench, lie, words):
    behave(simbench, "n", f"exec {sys.executable} {simbench.write(LIAR % lie, 'liar.py')}")
    cases = [case(name, "echo rate 1", metrics=[metric()]) for name in "abc"]
    archive = simbench.campaign(fleet(far=host(simbench, *cases, host="n")), status=1)
    assert archive.statuses == ["RECORDED", "FAIL_TRANSPORT", "FAIL_TRANSPORT"]
    assert words in archive.row("b")["reason"] and len(archive.metrics) == 1
    assert list(simbench.folder.rglob("escaped")) == []


def test_a_record_that_its_own_files_contradict_is_refused_and_its_scratch_kept(simbench):
    forge = ("if mine and state['file'] == b'case.json' and kind == 'data':\n"
             "        data = state['record'] = data.replace(b'FAIL_COMMAND', b'RECORDED')\n"
             "    if mine and kind == 'close':\n"
             "        from hashlib import sha256\n"
             "        data = sha256(state['record']).hexdigest().encode() + b'[]'")
    behave(simbench, "n", f"exec {sys.executable} {simbench.write(LIAR % forge, 'liar.py')}")
    archive = simbench.campaign(fleet(far=host(simbench, case("a"), case("b", "false"), host="n")),
                                status=1)
    assert "is recorded as RECORDED, but how its command ended" in archive.row("b")["reason"]
    assert str(scratch(simbench)[0]) in archive.row("b")["reason"]
    (simbench.folder / "bin/n").unlink()
    assert resume(simbench, archive, 1) == ["RECORDED", "FAIL_COMMAND"] and scratch(simbench) == []


def test_a_resume_clears_a_failure_that_cost_no_case(simbench):
    lie = "if mine and kind == 'open': number = 1"
    behave(simbench, "n", f"exec {sys.executable} {simbench.write(LIAR % lie, 'liar.py')}")
    archive = simbench.campaign(fleet(far=host(simbench, case("a"), declared("b"), host="n")),
                                status=1)
    (simbench.folder / "bin/n").unlink()
    assert resume(simbench, archive) == ["RECORDED", "SKIP_UNSUPPORTED"] and scratch(simbench) == []


def test_a_host_that_only_says_it_is_alive_is_given_up(simbench):
    stall = "if mine: sys.exit()"
    behave(simbench, "n", f"{sys.executable} {simbench.write(LIAR % stall, 'liar.py')}\n"
                          "while printf 'sb1 alive 1 0\\n\\n'; do sleep 0.1; done")
    archive = simbench.campaign(fleet(far=host(simbench, case("a"), declared("b"), case("c"),
                                               host="n", host_timeout=5)), status=1)
    assert archive.statuses == ["RECORDED", "SKIP_UNSUPPORTED", "FAIL_TRANSPORT"]
    assert "did not deliver b within its time limit" in archive.row("c")["reason"]


@pytest.mark.parametrize("keys, options, status, words", [
    ({"simbench": "old"}, [], "FAIL_PREFLIGHT", "the version 'simbench 0.0.1'"),
    ({"simbench": "absent"}, [], "FAIL_TRANSPORT", "set 'simbench'"),
    ({"remote_work_root": "/dev/null/x"}, [], "FAIL_TRANSPORT", "set 'remote_work_root'"),
    ({"expected_hardware": {"cpu_model": "Z80"}}, [], "FAIL_PREFLIGHT", "Z80"),
    ({"repo_root": "source"}, ["--expected-commit", "abcdef12"], "FAIL_PREFLIGHT", "abcdef12"),
    ({"repo_root": "source"}, ["--require-clean"], "FAIL_PREFLIGHT", "stray")])
@pytest.mark.parametrize("command", ["run", "inventory"])
def test_preflight_is_the_hosts_own(simbench, checkout, command, keys, options, status, words):
    simbench.write("#!/bin/sh\necho simbench 0.0.1\n[ $1 = --version ] || exec " + str(PROGRAM)
                   + ' "$@"', "bin/old").chmod(0o755)
    simbench.write("", "source/stray")
    archive = simbench.campaign(fleet(far=host(simbench, gated("a"), host="n", **keys)), *options,
                                command=command, status=1)
    assert archive.statuses == [status] * (command == "run") and words in archive.output.stderr
    assert archive.campaign["status"] == "failed" and scratch(simbench) == []


def test_verify_wants_evidence_of_a_failed_transport(simbench):
    behave(simbench, "n", "exit 255")
    archive = simbench.campaign(fleet(far=host(simbench, case("a"), host="n")), status=1)
    (archive.path / "far/transport.json").unlink()
    archive.reseal()
    assert "nothing in the archive supports" in simbench("verify", archive.path, status=1).stdout


def start_three(simbench, **keys):
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, case("a"), gated("b"), case("c"), host="n", **keys)))
    return process, archive, await_start(simbench, "b")


def test_a_stop_signal_stops_the_host_and_a_resume_finishes(simbench):
    process, archive, pid = start_three(simbench)
    process.send_signal(signal.SIGINT)
    assert finish(simbench, process, archive, 130) == ["RECORDED", "INTERRUPTED", "NOT_RUN"]
    assert not is_running(pid) and archive.stdout("b") == "started\n" and scratch(simbench) == []
    simbench.write("", "b.go")
    assert resume(simbench, archive) == ["RECORDED"] * 3


def test_a_stop_signal_reaches_every_kind_of_host(simbench):
    behave(simbench, "mute", "exec sleep 1000")
    process, archive = simbench.start_campaign(fleet(
        here={"cases": [gated("a")]}, mute=host(simbench, case("b"), host="mute"),
        waiting=host(simbench, case("c"), host="localhost"), later={"cases": [case("d")]}))
    pid = await_start(simbench, "a")
    process.terminate()
    assert finish(simbench, process, archive, 143) == ["INTERRUPTED"] + ["NOT_RUN"] * 3
    assert not is_running(pid) and "localhost" not in calls(simbench)


def test_a_resume_refuses_a_host_that_has_changed(simbench):
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, case("a"), gated("b"), host="n")), env=fake_gpus(2))
    await_start(simbench, "b")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write("", "b.go")
    assert resume(simbench, archive, 1, env=fake_gpus(1)) == ["RECORDED", "FAIL_PREFLIGHT"]
    assert "the number of GPUs" in archive.row("b")["reason"]
    assert resume(simbench, archive, env=fake_gpus(2)) == ["RECORDED", "RECORDED"]


def test_a_case_outlives_its_connection(simbench):
    behave(simbench, "n", "echo Banner >&2")
    process, archive, _ = start_three(simbench)
    for count in 2, 3:
        cut_off(process)
        wait_until(lambda: len(calls(simbench)) == count, "another call")
    simbench.write("", "b.go")
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 3
    assert len(starts(simbench, "b")) == 1 and "signal 9; reconnecting" in archive.output.stderr
    assert scratch(simbench) == []


def test_a_stop_signal_reaches_a_host_that_was_cut_off(simbench):
    process, archive, pid = start_three(simbench)
    behave(simbench, "n", 'until [ -e "${0%/*}/open" ]; do sleep 0.02; done')
    cut_off(process)
    wait_until(lambda: len(calls(simbench)) == 2, "another call")
    process.send_signal(signal.SIGINT)
    simbench.write("", "bin/open")
    assert finish(simbench, process, archive, 130) == ["RECORDED", "INTERRUPTED", "NOT_RUN"]
    assert not is_running(pid)


@pytest.mark.parametrize("finished", [True, False])
def test_a_resume_collects_what_a_killed_controller_left_running(simbench, finished):
    process, archive, _ = start_three(simbench)
    process.kill()
    process.wait()
    if finished:
        simbench.write("", "b.go")
        wait_until((scratch(simbench)[0] / ".ending").exists, "the host to finish alone")
    process = simbench.start("run", "--resume", archive.path, "--execute")
    wait_until(lambda: len(calls(simbench)) == 2, "the resume's call")
    simbench.write("", "b.go")
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 3
    assert len(starts(simbench, "b")) == 1 and scratch(simbench) == []


def test_a_host_that_is_given_up_goes_on_and_holds_off_its_other_platforms(simbench):
    process, archive = simbench.start_campaign(fleet(
        first=host(simbench, gated("a"), host="n", reconnect_timeout=1),
        second=host(simbench, case("b"), host="n")))
    pid = await_start(simbench, "a")
    behave(simbench, "n", "exit 255")
    cut_off(process)
    assert finish(simbench, process, archive, 1) == ["FAIL_TRANSPORT"] * 2 and is_running(pid)
    assert "may still be at work" in archive.row("a")["reason"]
    assert "'first'" in archive.row("b")["reason"]
    (simbench.folder / "bin/n").unlink()
    simbench.write("", "a.go")
    assert resume(simbench, archive) == ["RECORDED"] * 2 and starts(simbench, "a") == [pid]
    assert [attempt["cause"] for attempt in archive.attempts("a")] == ["disconnected"]


def resume_into_a_slow_check(simbench):
    """Returns a resume whose host compares itself with its inventory until there is a git.go."""
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, case("a"), gated("b"), case("c"), host="n", repo_root="source")))
    await_start(simbench, "source/b")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write("", "source/b.go")
    simbench.write(f"#!/bin/sh\necho $$ >> {simbench.folder}/git.pids\n"
                   f"until [ -e {simbench.folder}/git.go ]; do sleep 0.02; done\n"
                   f'exec {shutil.which("git")} "$@"', "bin/git").chmod(0o755)
    process = simbench.start("run", "--resume", archive.path, "--execute")
    await_start(simbench, "git")
    return process, archive


def test_a_host_that_is_stopped_while_it_checks_itself_has_not_changed(simbench, checkout):
    process, archive = resume_into_a_slow_check(simbench)
    process.send_signal(signal.SIGINT)
    assert finish(simbench, process, archive, 130) == ["RECORDED", "NOT_RUN", "NOT_RUN"]


def test_a_host_that_is_cut_off_while_it_checks_itself_is_joined(simbench, checkout):
    process, archive = resume_into_a_slow_check(simbench)
    behave(simbench, "n", f'"$3" | tee {simbench.folder}/said; exit')
    said = simbench.write("", "said")
    cut_off(process)
    wait_until(lambda: re.search(b"sb1 (alive|done)", said.read_bytes()), "the new agent to speak")
    simbench.write("", "git.go")
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 3
    assert len(starts(simbench, "source/b")) == 2 and scratch(simbench) == []


def test_a_forgotten_agent_spares_the_folder_of_a_later_resume(simbench):
    folder = simbench.folder / "scratch"
    folder.mkdir()
    agent = simbench.start("agent", folder, stdin=subprocess.PIPE)
    assert agent.stdout.readline().startswith("sb1 alive")
    folder.rmdir()
    simbench.write("{}", "scratch/campaign.json")
    simbench.finish(agent, 1)


def leave_the_second_at_work(simbench):
    """Of two platforms on one machine, the first has failed and the second has no controller."""
    behave(simbench, "me@n", 'rm "${0%/*}/me@n"; exit 255')
    process, archive = simbench.start_campaign(fleet(
        first=host(simbench, case("a"), host="me@n"), second=host(simbench, gated("b"), host="n")))
    pid = await_start(simbench, "b")
    process.kill()
    process.wait()
    return archive, pid


def test_a_resume_starts_nothing_beside_a_platform_that_was_left_at_work(simbench):
    archive, pid = leave_the_second_at_work(simbench)
    behave(simbench, "n", 'rm "${0%/*}/n"; exit 255')
    assert resume(simbench, archive, 1) == ["FAIL_TRANSPORT"] * 2
    assert "'second' may still be at work" in archive.row("a")["reason"]
    assert (archive.path / "second/at-work.txt").read_text() == f"{scratch(simbench)[0]}\n"
    simbench.write("", "b.go")
    assert resume(simbench, archive) == ["RECORDED"] * 2 and starts(simbench, "b") == [pid]
    assert calls(simbench) == ["me@n", "n", "n", "n", "me@n"]
    assert list(archive.path.glob("*/at-work.txt")) == []


def test_a_fleet_with_lost_hosts_is_signed_published_and_pushed(simbench, server):
    archive, _ = leave_the_second_at_work(simbench)
    private, public = make_keys(simbench.folder)
    sign = ["run", "--resume", archive.path, "--sign", private, "--execute"]
    url = f"{server.url}/a"
    send = ["publish", archive.path, "--key", public, "--to", url, "--pushgateway", server.url]
    behave(simbench, "n", 'rm "${0%/*}/n"; exit 255')
    simbench(*sign, status=1)
    simbench(*send)
    assert {"second/transport.json", "second/at-work.txt"} < set(server.below("/a"))
    assert "Campaign failed" in simbench("verify", url, "--key", public).stdout
    assert b'_cases{status="FAIL_TRANSPORT"} 2\n' in server.files["/metrics/job/simbench"]
    simbench.write("", "b.go")
    simbench(*sign)
    simbench(*send, "--replace")
    assert server.below("/a") == files_of(archive.path)
    assert "Campaign passed" in simbench("verify", url, "--key", public).stdout
    assert b'simbench_metric_value{platform="second"' in server.files["/metrics/job/simbench"]


def test_a_stop_signal_reaches_a_host_that_a_resume_has_not_yet_joined(simbench):
    archive, pid = leave_the_second_at_work(simbench)
    behave(simbench, "n", 'until [ -e "${0%/*}/open" ]; do sleep 0.02; done')
    process = simbench.start("run", "--resume", archive.path, "--execute")
    wait_until(lambda: calls(simbench).count("n") == 2, "the resume's call")
    process.send_signal(signal.SIGINT)
    simbench.write("", "bin/open")
    assert finish(simbench, process, archive, 130) == ["NOT_RUN", "INTERRUPTED"]
    assert not is_running(pid) and scratch(simbench) == []


@pytest.mark.parametrize("number, words", [(signal.SIGKILL, "the host has restarted"),
                                           (signal.SIGTERM, "stopped by signal 15")])
def test_a_host_that_crashes_is_not_quietly_tried_again(simbench, number, words):
    process, archive, pid = start_three(simbench)
    worker = ancestor(pid, 2)
    await_output(scratch(simbench)[0] / "far/cases/2-b/stdout.log")
    if number == signal.SIGKILL:
        cut_off(process)
    os.kill(worker, number)
    assert finish(simbench, process, archive, 1) == ["RECORDED", "FAIL_TRANSPORT", "FAIL_TRANSPORT"]
    assert words in archive.row("b")["reason"] and starts(simbench, "b") == [pid]
    holder = scratch(simbench)[0] if number == signal.SIGKILL else archive.path
    assert (holder / "far/cases/2-b/stdout.log").read_text() == "started\n"
    simbench.write("", "b.go")
    crashed = number == signal.SIGKILL
    assert resume(simbench, archive, int(crashed)) == ["RECORDED"] * 3 and scratch(simbench) == []
    (attempt,) = archive.attempts("b")
    assert attempt["cause"] == ("vanished" if crashed else "terminated")
    assert words in attempt["reason"]
    assert (archive.folder("b") / "attempts/1/stdout.log").read_text() == "started\n"


def test_a_host_that_is_shut_down_says_so_though_a_skip_follows(simbench):
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, gated("a"), declared("b"), case("c"), host="n")))
    os.kill(ancestor(await_start(simbench, "a"), 2), signal.SIGTERM)
    assert finish(simbench, process, archive, 1) == [
        "FAIL_TRANSPORT", "SKIP_UNSUPPORTED", "FAIL_TRANSPORT"]
    assert archive.row("a")["reason"] == "simbench on the host was stopped by signal 15"
    assert archive.stdout("a") == "started\n" and scratch(simbench) == []


def test_a_case_that_a_batch_system_ends_first_is_not_recorded(simbench):
    script = ("echo $$ > {repo}/a.pids; worker=$(cut -d ' ' -f 4 /proc/$PPID/stat); "
              "kill -CONT $worker; echo $worker > {repo}/worker.pids")
    process, archive = simbench.start_campaign(
        fleet(far=host(simbench, case("a", script), host="n")))
    worker = await_start(simbench, "worker")
    wait_until(lambda: not is_running(starts(simbench, "a")[0]), "the command to exit with 0")
    os.kill(worker, signal.SIGTERM)
    assert finish(simbench, process, archive, 1) == ["FAIL_TRANSPORT"]


def test_a_soak_is_judged_on_its_host(simbench):
    soak = {"duration": 0.2, "interval": 0.05}
    archive = simbench.campaign(fleet(far=host(simbench, case("s", "exec sleep 9", soak=soak),
                                               host="n")), status=1)
    assert archive.statuses == ["FAIL_SOAK"] and archive.soak("s")["classification"] == "too_short"


def test_a_terminal_shows_each_hosts_progress(simbench):
    screen, device = pty.openpty()
    process, _ = simbench.start_campaign(
        fleet(far=host(simbench, case("a"), gated("b"), hosts=["n1", "n2"])), stderr=device)
    os.close(device)
    shown = ""
    board = r"far.n1: 1 of 2 done, b for .*\n.*far.n2: 1 of 2 done, b.*\n2 of 4"
    while not re.search(board, shown):
        assert select.select([screen], [], [], PATIENCE_S)[0]
        shown += os.read(screen, 65536).decode()
    simbench.write("", "b.go")
    simbench.finish(process)
    os.close(screen)


def test_the_plan_shows_how_each_host_is_reached_and_calls_none(simbench):
    timed = case("a", timeout=100, exit_grace=0)
    path = simbench.write(fleet(
        lab=host(simbench, timed, host="me@n", ssh_options=["-o", "BatchMode=no"]),
        rack=host(simbench, timed, transport="slurm", hosts=["g1"], slurm_options=["-p", "a b"]),
        short=host(simbench, timed, transport="slurm", slurm_options=["-t5", "--oversubscribe"])))
    env = {"SLURM_JOB_ID": ""}
    lab, rack, short = check_schema("plan", parse_json(
        simbench("plan", "--manifest", path, "--json", env=env).stdout))["remote_hosts"]
    assert lab["command"].index("BatchMode=yes") < lab["command"].index("BatchMode=no")
    assert lab["command"][-3:] == ["--", "me@n", "/bin/sh"] and lab["worst_case_s"] == 605
    assert {"--time=11", "--exclusive", "--nodelist=g1", "a b"} <= set(rack["command"])
    assert not [word for word in short["command"] if re.match("--(time|exclusive|nodelist)", word)]
    text = simbench("run", "--manifest", path, env=env).stdout
    assert "lab: at worst 10m 05s, through: ssh -o BatchMode=yes" in text and " -p 'a b' " in text
    assert not (simbench.folder / "bin/calls").exists()
