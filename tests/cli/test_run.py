"""What `run` makes of each case, and the exit status that follows."""

import os
import re
import subprocess

import pytest

from harness import (NO_GPU, PROGRAM, Archive, case, declared, fake_gpus, manifest_of, metric,
                     read_csv, sh)

ROWS = {"path": "rows.csv", "columns": {"gb_s": {"type": "number", "min": 0}}}
ON_GPU = {"workload": "stream", "params": {"device": "cuda", "size": "1MiB"}}

# A case, its status, and a part of its reason.
OUTCOMES = {
    "exit 3": (case("a", "echo rate 5; exit 3", metrics=[metric()]), "FAIL_COMMAND", "3"),
    "exit 77 of a command": (case("a", "exit 77"), "FAIL_COMMAND", "77"),
    "signal": (case("a", "kill -KILL $$"), "FAIL_COMMAND", "signal"),
    "no program": ({"id": "a", "command": ["no-such-tool"]}, "FAIL_COMMAND", "no-such-tool"),
    "no folder": (case("a", cwd="{repo}/nowhere"), "FAIL_COMMAND", "nowhere"),
    "timeout": (case("a", "sleep 300", timeout="50ms"), "FAIL_TIMEOUT", "timeout"),
    "no artifact": (case("a", artifacts=[ROWS]), "FAIL_CONTRACT", "rows.csv"),
    "only a header": (case("a", "echo gb_s >rows.csv", artifacts=[ROWS]), "FAIL_CONTRACT", "row"),
    "nan cell": (case("a", r"printf 'gb_s\nnan\n' >rows.csv", artifacts=[ROWS]),
                 "FAIL_CONTRACT", "nan"),
    "no metric": (case("a", metrics=[metric()]), "FAIL_CONTRACT", "rate"),
    "infinite metric": (case("a", "echo rate 1e999", metrics=[metric(min=1)]),
                        "FAIL_CONTRACT", "1e999"),
    "contract before threshold": (case("a", "echo rate 1", metrics=[metric(min=2)],
                                       artifacts=[ROWS]), "FAIL_CONTRACT", "rows.csv"),
    "own bound": (case("a", "echo rate 1", metrics=[metric(min=2)]), "FAIL_THRESHOLD", "rate"),
    "threshold": (case("a", "echo rate 9", metrics=[metric()], thresholds={"rate": {"max": 2}}),
                  "FAIL_THRESHOLD", "rate"),
    "unsupported": (declared("a"), "SKIP_UNSUPPORTED", "why a"),
    "external setup": (declared("a", "external_setup"), "SKIP_EXTERNAL_SETUP", "why a"),
    "no gpu": ({"id": "a", **ON_GPU}, "SKIP_PRECONDITION", ""),
    **{f"requires {key}": (case("a", "touch {repo}/ran", requires={key: value}),
                           "SKIP_PRECONDITION", word)
       for key, value, word in [
           ("programs", ["sh", "no-such-tool"], "no-such-tool"),
           ("files", ["{repo}/no-such-file"], "no-such-file"),
           ("loaded_modules", ["no_such_module"], "no_such_module"),
           ("cpu_flags", ["no_such_flag"], "no_such_flag"),
           ("gpus", 1, "GPU"),
           ("min_memory", "2EiB", "memory")]},
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_each_status_has_its_reason_and_exit_status(simbench, name):
    tested, status, reason = OUTCOMES[name]
    archive = simbench.campaign(manifest_of(tested, case("next"), backend="cuda"), env=NO_GPU,
                                status=int(status.startswith("FAIL")))
    assert archive.statuses == [status, "RECORDED"]
    assert reason in archive.row("a")["reason"] and status in archive.output.stdout
    assert len(archive.metrics) == (status == "FAIL_THRESHOLD")
    assert not (simbench.folder / "ran").exists()


SKIPS = ["unsupported", "external setup", "no gpu", "requires programs"]


@pytest.mark.parametrize("name", SKIPS)
def test_a_required_skip_fails_the_campaign(simbench, name):
    tested, status, _ = OUTCOMES[name]
    archive = simbench.campaign(manifest_of({**tested, "required": True}, case("next"),
                                            backend="cuda"), env=NO_GPU, status=1)
    assert archive.statuses == [status, "RECORDED"]


def test_a_campaign_of_skips_is_no_success(simbench):
    skips = [{**OUTCOMES[name][0], "id": f"c{i}"} for i, name in enumerate(SKIPS)]
    archive = simbench.campaign(manifest_of(*skips, backend="cuda"), env=NO_GPU, status=1)
    assert archive.campaign["status"] == "failed"
    assert all(status.startswith("SKIP_") for status in archive.statuses)


def test_a_workload_that_does_not_fit_is_skipped_and_never_shrunk(simbench):
    archive = simbench.campaign(manifest_of(
        {"id": "huge", "workload": "stream", "params": {"device": "cpu", "size": "256TiB"}},
        case("next")))
    assert archive.statuses == ["SKIP_PRECONDITION", "RECORDED"]
    assert "memory" in archive.row("huge")["reason"] and archive.metrics == []


def test_a_workload_brings_its_contract_and_takes_thresholds(simbench):
    stream = {"workload": "stream", "params": {"kernel": "triad", "size": "1MiB", "threads": 1}}
    archive = simbench.campaign(manifest_of({"id": "a", **stream}))
    (row,) = read_csv(archive.folder("a") / "work" / "results.csv")
    (figure,) = [each for each in archive.metrics if each["unit"] == "GB/s"]
    assert float(figure["value"]) == float(row["gb_per_s"])
    assert "kernel=triad" in figure["coordinate"].split(";")

    strict = {"id": "a", **stream, "thresholds": {figure["metric"]: {"min": 1e9}}}
    assert simbench.campaign(manifest_of(strict), status=1).statuses == ["FAIL_THRESHOLD"]


def test_requirements_that_are_met_let_the_case_run(simbench):
    simbench.write("#!/bin/sh\n", "build/tool").chmod(0o755)
    archive = simbench.campaign(manifest_of(
        case("make", "touch {repo}/made"),
        {"id": "use", "command": ["tool"], "env": {"PATH": "{build}"}, "requires": {
            "programs": ["tool"], "files": ["{repo}/made"], "min_memory": "1MiB", "gpus": 0}}))
    assert archive.statuses == ["RECORDED", "RECORDED"]


def test_cases_run_in_the_planned_order_each_in_a_new_process(simbench):
    script = "echo {case}{repetition} $$ >>{repo}/log"
    archive = simbench.campaign(manifest_of(case("a", script), case("b", script, repetitions=9)),
                                "--repetitions", 3)
    names, pids = zip(*map(str.split, (simbench.folder / "log").read_text().splitlines()))
    assert names == ("a1", "b1", "b2", "a2", "a3", "b3") and len(set(pids)) == 6
    assert [(row["ordinal"], row["case"] + row["repetition"], row["directory"])
            for row in archive.cases] == [
        (str(n), name, f"host/cases/{n}-{name[0]}") for n, name in enumerate(names, 1)]


def test_placeholders_name_real_places(simbench):
    (simbench.folder / "my {case} source").mkdir()
    words = ["{repo}", "{build}", "{work}", "{scratch}", "{simbench}"]
    script = 'printf "%s\\n" "$@" "$(pwd -P)"; ls -A "$3"; ls -A "$4"; cat; touch "$3/w" "$4/s"'
    archive = simbench.campaign(
        manifest_of({"id": "a", "command": sh(script, *words), "artifacts": [{"path": "w"}]},
                    {"id": "b", "command": sh(script, *words), "cwd": "{scratch}"},
                    repo_root="my {case} source", build_root="out"), cwd="/")
    for name in "a", "b":
        repo, build, work, scratch, program, cwd = archive.stdout(name).splitlines()
        assert repo == str(simbench.folder / "my {case} source") and build == f"{repo}/out"
        assert work == str(archive.folder(name) / "work") and os.listdir(work) == ["w"]
        assert os.path.isabs(scratch) and not os.path.exists(scratch)
        assert cwd == (work if name == "a" else scratch) and os.path.samefile(program, PROGRAM)


def test_placeholders_work_in_env_and_artifact_paths(simbench):
    archive = simbench.campaign(manifest_of(case(
        "a{n}", 'touch "$OUT" {n}-{case}', matrix={"n": [7]}, env={"OUT": "{work}/{n}.out"},
        artifacts=[{"path": "{n}-{case}"}, {"path": "{work}/7.out"}])))
    assert archive.statuses == ["RECORDED"]


def test_a_command_does_not_read_our_input(simbench):
    with open(simbench.write("typed\n", "input")) as typed:
        assert simbench.campaign(manifest_of(case("a", "cat")), stdin=typed).stdout("a") == ""


def test_a_command_gets_our_environment_and_only_its_own_additions(simbench):
    catalog = {"show": {"command": ["env", "-0"], "env": {"A": "old", "B": "kept", "C": "gone"}}}
    changed = {"use": "show", "id": "changed", "env": {"A": "x=y z", "C": None, "LC_ALL": "POSIX"}}
    archive = simbench.campaign({**manifest_of(changed, "show"), "catalog": catalog},
                                under=["env", "-i", "PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8", "A=1"])
    for name, added in [("changed", {"A=x=y z", "B=kept", "LC_ALL=POSIX"}),
                        ("show", {"A=old", "B=kept", "C=gone", "LC_ALL=C"})]:
        seen = {entry for entry in archive.stdout(name).split("\0")[:-1]
                if not entry.startswith("PWD=")}
        assert seen == {"PATH=/usr/bin:/bin", *added}


def test_a_command_inherits_no_descriptor_of_ours(simbench):
    archive = simbench.campaign(manifest_of({"id": "a", "command": ["ls", "/proc/self/fd"]}))
    assert archive.stdout("a").split() == ["0", "1", "2", "3"]  # the last is the listing's own


def test_a_decimal_comma_changes_no_number(simbench, german):
    printf = ["env", "printf", "rate %.2f\n", "3"]
    assert subprocess.check_output(printf, env={**os.environ, **german}) == b"rate 3,00\n"
    archive = simbench.campaign(manifest_of(
        {"id": "a", "command": printf, "metrics": [metric(min=2.5)], "timeout": "100.5s"},
        case("b", "echo rate 1.25", metrics=[metric()])), env=german)
    assert [row["value"] for row in archive.metrics] == ["3", "1.25"]
    assert all(float(row["duration_s"]) > 0 for row in archive.cases)


def test_the_summary_has_statuses_reasons_figures_and_the_path(simbench):
    archive = simbench.campaign(manifest_of(case("fast", "echo rate 4284", metrics=[metric()]),
                                            declared("absent")))
    summary = archive.output.stdout
    assert re.search(r"fast .*RECORDED .*4284", summary)
    assert re.search(r"absent .*SKIP_UNSUPPORTED .*why absent", summary)
    assert str(archive.path) in summary


@pytest.mark.parametrize("options", [
    "--repetitions 0", "--repetitions -1", "--repetitions 4294967297", "--jobs 0", "--note plain",
    "--note =value", "--expected-commit main", "--exec", "stray"])
def test_a_bad_option_runs_nothing(simbench, options):
    archive = simbench.campaign(manifest_of(case("a")), *options.split(), status=2)
    assert options.split()[0] in archive.output.stderr


def test_repetitions_on_the_command_line_keep_to_the_limit_of_cases(simbench):
    manifest = manifest_of(case("a{n}", matrix={"n": list(range(11))}))
    archive = simbench.campaign(manifest, "--repetitions", 10000, status=2)
    assert re.search("100,?000", archive.output.stderr)


def test_init_prints_a_manifest_that_plans_and_writes_nothing(simbench):
    text = simbench("init").stdout
    assert os.listdir(simbench.folder) == []
    assert any(each["state"] == "ready" for each in simbench.plan(text))


@pytest.mark.parametrize("has_gpu", [False, True])
def test_init_lists_only_the_cases_that_suit_the_host(simbench, has_gpu):
    text = simbench("init", "--machine", env=fake_gpus(1) if has_gpu else NO_GPU).stdout
    states = {each["id"]: each["state"] for each in simbench.plan(text, "--profile", "all")}
    assert states.pop("storage") == "external_setup" and set(states.values()) == {"ready"}
    assert "cpu-stream" in states and ("gpu-stream" in states) == has_gpu


def test_the_default_campaign_measures_the_cpu_and_says_why_not_the_gpu(simbench):
    simbench("run", "--execute", "--run-id", "default", env=NO_GPU)
    archive = Archive(simbench.folder / "simbench-results" / "default")
    simbench.audit(archive)
    assert {"RECORDED", "SKIP_PRECONDITION"} == set(archive.statuses)
    assert archive.metrics and all(float(row["value"]) > 0 for row in archive.metrics)
