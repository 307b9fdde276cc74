"""A platform's `env` and `launcher`."""

import pytest

from harness import case, manifest_of, read_tree
from remote import AWKWARD, fleet, host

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
    (["sh", "-c", "true"], "exited 0 for a command that fails"),
    (["sh", "-c", '"$@"; true', "-"], "exited 0 for a command that fails"),
    (["sh", "-c", "exec $@", "-"], "exited 0 for a command that fails"),
    (["sh", "-c", 'exec "$@"'], "the launcher does not work"),
    (["sh", "-c", 'echo no such module >&2; false && exec "$@"', "-"], "no such module"),
    (["no-such-launcher"], "no-such-launcher")])
def test_a_launcher_that_loses_its_command_or_the_status_passes_nothing(simbench, launcher, words):
    archive = simbench.campaign(manifest_of(case("a", "exit 1"), launcher=launcher), status=1)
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
    archive = simbench.campaign(fleet(far=host(
        simbench, case("a", 'echo $API_TOKEN $DB_PASSWORD; test ${#API_TOKEN}${#DB_PASSWORD} = 2021'),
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
