"""A platform's `env` and `launcher`."""

import signal
import sys

import pytest

from harness import case, manifest_of, read_tree
from remote import AWKWARD, await_start, finish, fleet, gated, host

MODULE = ["sh", "-c", 'export PATH="{repo}/module:$PATH" LOADED=yes && exec "$@"', "-"]
TOKEN = "f3a9c1d7e5b2468a0c1e"


def test_a_cases_variables_come_before_its_platforms(simbench):
    show = 'echo "$A $B $C $D $LC_ALL"'
    archive = simbench.campaign(manifest_of(
        case("plain", show), case("own", show, env={"A": "case"}, pass_env=["B"]),
        env={"A": "a", "B": "b", "C": "{case}", "LC_ALL": "POSIX"}, pass_env=["C", "D"]),
        env=dict.fromkeys("ABCD", "1"))
    assert archive.stdout("plain") == "a b plain 1 POSIX\n"
    assert archive.stdout("own") == "case 1 own 1 POSIX\n"


def test_the_launcher_wraps_commands_steps_workloads_and_probes(simbench):
    log = ["sh", "-c", 'echo {case} >> {repo}/log; LOADED=yes "$@"', "-"]
    check = 'test "$LOADED$SET" = yesyes'
    archive = simbench.campaign(manifest_of(
        case("steps", check, setup=check, before_each=check, teardown=check),
        {"id": "built-in", "workload": "probe"},
        {"id": "words", "command": ["printf", "<%s>", *AWKWARD]},
        launcher=log, env={"SET": "yes"}, probes={"seen": ["sh", "-c", check]}))
    assert archive.inventory()["probes"]["user.seen"]["status"] == "ok"
    assert archive.stdout("words") == "".join(f"<{word}>" for word in AWKWARD)
    assert (simbench.folder / "log").read_text().split() == [
        "inventory"] * 2 + ["steps"] * 4 + ["built-in", "words"]


@pytest.mark.parametrize("launcher, words", [
    (["sh", "-c", "true"], "it exited with status 0"),
    (["sh", "-c", '"$@"; true', "-"], "it exited with status 0"),
    (["sh", "-c", "exec $@", "-"], "it exited with status 2"),
    (["sh", "-c", 'exec "$@"'], "the launcher does not work"),
    (["sh", "-c", 'echo >&2; echo no such module >&2; false && exec "$@"', "-"], "no such module"),
    (["env", "-i"], "drops the variable OWN"),
    (["sh", "-c", '"$@" > /dev/null', "-"], "keeps the command's output"),
    (["env", "CUDA_VISIBLE_DEVICES=1"], "the wrong GPUs"),
    (["no-such-launcher"], "no-such-launcher")])
def test_a_launcher_that_loses_its_command_or_the_status_passes_nothing(simbench, launcher, words):
    archive = simbench.campaign(manifest_of(case("a", "exit 1", env={"OWN": "1"}),
                                            launcher=launcher),
                                status=1, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert archive.statuses == ["FAIL_PREFLIGHT"] and words in archive.row("a")["reason"]


def test_what_a_case_requires_is_looked_for_under_the_launcher(simbench):
    simbench.write("#!/bin/sh\n", "module/tool").chmod(0o755)
    archive = simbench.campaign(manifest_of(
        case("has", "tool", requires={"programs": ["tool"], "files": ["module/tool"]}),
        case("no-program", requires={"programs": ["no such tool"]}),
        case("no-file", requires={"files": ["nothing"]}), launcher=MODULE))
    assert archive.statuses == ["RECORDED", "SKIP_PRECONDITION", "SKIP_PRECONDITION"]


@pytest.mark.usefixtures("fake_ssh")
def test_their_secrets_reach_a_remote_case_and_not_the_archive(simbench):
    script = "echo $API_TOKEN $DB_PASSWORD; test ${#API_TOKEN}${#DB_PASSWORD} = 2021"
    archive = simbench.campaign(fleet(far=host(
        simbench, case("a", script),
        host="far", env={"API_TOKEN": TOKEN}, launcher=["env", f"DB_PASSWORD={TOKEN[::-1]}x"],
        probes={"all": ["env"]})))
    stored = b"".join(filter(None, read_tree(archive.path).values()))
    assert TOKEN.encode() not in stored and TOKEN[::-1].encode() not in stored


@pytest.mark.parametrize("keys, words", [
    ({"launcher": ["sudo"]}, "may not start with 'sudo'"), ({"launcher": ["{nope}"]}, "nope"),
    ({"launcher": [1]}, "string"), ({"env": {"A": 1}}, "string"), ({"env": {"A=": ""}}, "'='")])
def test_a_fault_in_them_is_named_once(simbench, keys, words):
    path = simbench.write(manifest_of(case("a"), case("b"), **keys))
    errors = simbench("plan", "--manifest", path, status=2).stderr
    assert sum(words in line for line in errors.splitlines()) == 1


def test_a_comparison_names_a_launcher_that_differs(simbench):
    old, new = (simbench.campaign(manifest_of(case("a", measure=["wall_time"]), **keys))
                for keys in ({}, {"launcher": ["env"]}))
    assert "launcher" in simbench("compare", old.path, new.path, status=None).stdout


def test_asking_the_launcher_leaves_nothing_in_the_archive(simbench):
    launcher = ["sh", "-c", 'env | tee here > {work}/env.txt; exec "$@"', "-"]
    archive = simbench.campaign(manifest_of(
        case("a"), case("b", requires={"programs": ["no such tool"]}), launcher=launcher))
    assert [path.name for path in archive.folder("b").iterdir()] == ["case.json"]


@pytest.mark.parametrize("name, script, words", [
    ("wrap", '"$@"; true', "the launcher does not work"),
    ("wrap", 'PATH=${0%/*}/module:$PATH exec "$@" # new', "wrap' of the case"),
    ("module/true", "exit 0 # new", "'true' of the case")])
def test_a_resume_notices_a_change_under_the_launcher(simbench, name, script, words):
    simbench.write('#!/bin/sh\nPATH=${0%/*}/module:$PATH exec "$@"\n', "wrap").chmod(0o755)
    simbench.write("#!/bin/sh\n", "module/true").chmod(0o755)
    process, archive = simbench.start_campaign(manifest_of(
        {"id": "a", "command": ["true"], "repetitions": 2}, gated("b"), launcher=["{repo}/wrap"]))
    await_start(simbench, "b")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write(f"#!/bin/sh\n{script}\n", name)
    assert words in simbench("run", "--resume", archive.path, "--execute", status=2).stderr


@pytest.mark.parametrize("name, status", [("TERM", 1), ("TERM", 0), ("INT", 0)])
def test_a_soaks_stop_signal_reaches_the_command_below_a_launcher_that_waits(
        simbench, name, status):
    job = (f"import signal, sys, time\nsignal.signal(signal.SIG{name}, "
           f"lambda *_: sys.exit({status}))\nwhile True: print(1); time.sleep(0.02)")
    archive = simbench.campaign(manifest_of(
        {"id": "a", "command": [sys.executable, "-c", job],
         "soak": {"duration": "2s", "stop_signal": name}},
        launcher=["bash", "-c", '"$@"; exit $?', "-"]), status=None)
    assert archive.record("a")["exit_code"] == status


def test_a_soaks_traffic_runs_under_the_launcher(simbench):
    archive = simbench.campaign(manifest_of(
        case("a", "exec sleep 60", soak={"duration": "2s", "ready": "echo $LOADED"}),
        launcher=MODULE), status=None)
    assert (archive.folder("a") / "traffic.log").read_text() == "yes\n"


def test_traffic_that_never_worked_is_no_pass_in_a_short_soak(simbench):
    archive = simbench.campaign(manifest_of(case(
        "a", "while echo 1; do sleep 0.05; done", soak={"duration": "4s", "traffic": "exit 9"})),
        status=1)
    assert "the --traffic command failed" in archive.row("a")["reason"]
