"""What an archive holds, and where it is put."""

import json
import os
import re
import shutil

import pytest

from harness import (PROGRAM, Archive, Simbench, case, declared, manifest_of, metric, read_json,
                     read_tree, sh)

ONE_CASE = manifest_of(case("a"))


def test_the_layout_and_the_headers(simbench):
    archive = simbench.campaign(manifest_of(
        case("a", "echo rate 0.1; echo oops >&2; mkdir d; echo x >d/f", metrics=[metric()],
             suite="mine", paper_claim="table 2", result_scope="all of it"),
        case("b", "exit 3"), declared("c")), status=1)
    assert sorted(os.listdir(archive.path)) == [
        "SHA256SUMS", "campaign.json", "cases.csv", "host", "manifest.snapshot.json", "metrics.csv"]
    assert sorted(os.listdir(archive.path / "host")) == ["cases", "inventory"]
    files = read_tree(archive.path / "host" / "cases" / "1-a")
    record = files.pop("case.json")
    assert b'"table 2"' in record and b'"all of it"' in record
    assert files == {"stdout.log": b"rate 0.1\n", "stderr.log": b"oops\n", "work": None,
                     "work/d": None, "work/d/f": b"x\n"}
    assert (archive.path / "metrics.csv").read_text() == (
        "platform,case,repetition,metric,coordinate,value,unit,better\n"
        "host,a,1,rate,,0.1,1/s,higher\n")
    assert ",".join(archive.cases[0]) == (
        "platform,ordinal,case,repetition,suite,status,reason,exit_code,duration_s,directory")
    assert [(row["suite"], row["exit_code"]) for row in archive.cases] == [
        ("mine", "0"), ("correctness", "3"), ("correctness", "")]


def test_the_campaign_records_its_selection_and_notes(simbench):
    manifest = manifest_of(case("chosen", suite="mine", profiles=["nightly"]), case("other"))
    archive = simbench.campaign(manifest, "--platform", "host", "--suite", "mine", "--profile",
                                "nightly", "--case", "cho*", "--note", "bios=a=b", "--note", "x=")
    campaign = archive.campaign
    assert (campaign["schema_version"], campaign["run_id"]) == (1, archive.path.name)
    assert campaign["notes"] == {"bios": "a=b", "x": ""}
    for word in "host", "mine", "nightly", "cho*":
        assert f'"{word}"' in json.dumps(campaign["selection"])
    assert [row["case"] for row in archive.cases] == ["chosen"]


def test_each_platform_has_its_own_folder_and_ordinals(simbench):
    archive = simbench.campaign({"schema_version": 1, "platforms": {
        name: {"cases": [case("a", f"test {{platform}} = {name}")]} for name in ["p", "q"]}})
    assert [row["directory"] for row in archive.cases] == ["p/cases/1-a", "q/cases/1-a"]
    assert archive.inventory("p")["cpu"].keys() == archive.inventory("q")["cpu"].keys()


def test_the_snapshot_plans_on_its_own(simbench):
    simbench.write({"schema_version": 1, "catalog": {"a": {
        "command": ["echo", "{repo}", "{{case}}"], "repetitions": 2}}}, "more.json")
    manifest = {**manifest_of("a", case("b{n}", matrix={"n": [1, 2]})),
                "include": ["builtin", "more.json"]}
    planned = simbench.plan(manifest)
    snapshot = simbench.campaign(manifest).path / "manifest.snapshot.json"
    (simbench.folder / "more.json").unlink()
    assert not read_json(snapshot).get("include")
    assert json.loads(simbench("plan", "--json", "--manifest", snapshot).stdout)["cases"] == planned


def test_coordinates_are_sorted_and_encoded_and_values_exact(simbench):
    archive = simbench.campaign(manifest_of(case(
        "a", "echo 'x=y;5% 1 0.30000000000000004'",
        metrics=[metric(pattern="(.*) (.*) (.*)", by=["z", "b"])])))
    assert [(row["coordinate"], row["value"]) for row in archive.metrics] == [
        ("b=1;z=x%3Dy%3B5%25", "0.30000000000000004")]


def test_no_text_in_the_tables_reads_as_a_formula(simbench):
    texts = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", "\r=1+1", " =1+1", 'a",=1+1', "a\n=1+1"]
    archive = simbench.campaign(manifest_of(
        *(declared(f"c{i}", reason=text) for i, text in enumerate(texts)),
        case("a", "echo rate -2", metrics=[metric(unit="=1+1")])))
    (figure,) = archive.metrics
    assert figure.pop("value") == "-2"
    for row in [*archive.cases, figure]:
        assert None not in row and not any(re.match(r"\s*[-=+@]", cell) for cell in row.values())
    assert [archive.record(f"c{i}")["reason"] for i in range(len(texts))] == texts


def test_awkward_file_names_are_sealed(simbench):
    names = ["a b", " lead", "trail ", "-dash", "*star", "back\\slash", "new\nline", "ret\rurn",
             "é", "SHA256SUMS", "SHA256SUMS.sig", "case.json", "x.tmp", ".hidden", "n" * 255]
    script = 'for name; do echo x >"./$name"; done; echo x >"$(printf "\\353")"; echo x >"\\\\xEB"'
    archive = simbench.campaign(manifest_of({"id": "a", "command": sh(script, *names)}))
    work = archive.folder("a") / "work"
    assert sorted(os.listdir(work)) == sorted([*names, "\udceb", "\\xEB"])
    for name in "new\nline", "\udceb", "SHA256SUMS":
        (work / name).write_text("y\n")
        simbench("verify", archive.path, status=1)
        (work / name).write_text("x\n")


def test_links_and_special_files_are_removed_unread_and_named(simbench):
    simbench.write("private words", "outside/secret")
    archive = simbench.campaign(manifest_of(
        case("a", "mkdir d; mkfifo d/a-fifo; ln -s {repo}/outside to-folder; echo x >kept;"
                  "ln -s {repo}/outside/secret to-file; ln -s nowhere dangling;"
                  "ln -s {repo}/outside {scratch}/link"),
        case("link", "ln -s {repo}/outside/secret f", artifacts=[{"path": "f"}]),
        case("through", "ln -s {repo}/outside d", artifacts=[{"path": "d/secret"}]),
        case("fifo", "mkfifo f", metrics=[metric(artifact="f")])), status=1)
    assert archive.statuses == ["RECORDED"] + 3 * ["FAIL_CONTRACT"]
    assert sorted(read_tree(archive.folder("a") / "work")) == ["d", "kept"]
    for name in "d/a-fifo", "to-folder", "to-file", "dangling":
        assert name in json.dumps(archive.record("a"))
    assert not any(b"private words" in (data or b"") for data in read_tree(archive.path).values())
    assert read_tree(simbench.folder / "outside") == {"secret": b"private words"}


@pytest.mark.parametrize("script", [
    "cd ..; rm -r work",
    "cd ..; rm -r work; ln -s {repo}/outside work",
    "mkdir d {scratch}/d; touch d/f {scratch}/d/f; chmod 0 d/f d {scratch}/d .",
    "ln {repo}/outside/f f",
], ids=["removed", "replaced by a link", "unreadable", "hard link"])
def test_a_command_that_mistreats_its_work_folder_costs_at_most_itself(simbench, script):
    simbench.write("before", "outside/f")
    (simbench.folder / "outside" / "link").symlink_to("f")
    archive = simbench.campaign(
        manifest_of(case("a", script), case("next", "echo after >{repo}/outside/f")), status=None)
    assert archive.statuses[1] == "RECORDED"
    assert sorted(os.listdir(simbench.folder / "outside")) == ["f", "link"]


def test_an_external_file_is_judged_but_not_archived(simbench):
    def writing(name, size):
        return case(name, f"head -c {size} /dev/zero >{{scratch}}/big", artifacts=[
            {"path": "{scratch}/big", "external": True, "min_bytes": "1KiB"}])

    archive = simbench.campaign(manifest_of(writing("a", 1024), writing("b", 1023)), status=1)
    assert archive.statuses == ["RECORDED", "FAIL_CONTRACT"]
    assert not list(archive.path.rglob("big"))


def test_runs_that_start_together_get_their_own_folders(simbench):
    path = simbench.write(ONE_CASE)
    for process in [simbench.start("run", "--manifest", path, "--execute") for _ in range(3)]:
        simbench.finish(process)
    output = simbench.folder / "simbench-results"
    assert (output / ".gitignore").read_text().strip() == "*"
    folders = [path for path in output.iterdir() if path.is_dir()]
    assert len(folders) == 3
    for folder in folders:
        assert re.match(r"\d{4}-?\d\d-?\d\dT", folder.name)
        simbench.audit(Archive(folder))


def test_one_run_id_goes_to_one_run(simbench):
    words = ["run", "--manifest", simbench.write(ONE_CASE), "--execute", "--run-id", "same"]
    racers = [simbench.start(*words) for _ in range(3)]
    assert sorted(simbench.finish(each, None).returncode for each in racers) == [0, 2, 2]
    before = read_tree(simbench.folder)
    assert "same" in simbench(*words, status=2).stderr
    assert read_tree(simbench.folder) == before
    simbench.audit(Archive(simbench.folder / "simbench-results" / "same"))


@pytest.mark.parametrize("run_id", ["", "..", "../up", "a/b", ".hidden", "a b", "r" * 101])
def test_a_run_id_is_a_plain_name(simbench, run_id):
    result = simbench("run", "--manifest", simbench.write(ONE_CASE), "--execute", "--run-id",
                      run_id, status=2)
    assert "--run-id" in result.stderr and os.listdir(simbench.folder) == ["manifest.json"]


def test_a_folder_of_the_users_gets_no_gitignore(simbench):
    (simbench.folder / "results").mkdir()
    archive = simbench.campaign(ONE_CASE)
    assert os.listdir(simbench.folder / "results") == [archive.path.name]


def test_an_output_that_cannot_be_made_is_exit_3(simbench):
    simbench.write("", "results")
    archive = simbench.campaign(manifest_of(case("a", "touch {repo}/ran")), status=3)
    assert "results" in archive.output.stderr and not (simbench.folder / "ran").exists()


def test_a_write_that_is_refused_is_exit_3_and_leaves_no_seal(simbench):
    archive = simbench.campaign(manifest_of(case("a", "head -c 3000000 /dev/zero")),
                                under=["prlimit", "--fsize=2000000"], status=3)
    assert "File too large" in archive.output.stderr
    simbench("verify", archive.path, status=1)


def test_a_rebuild_during_a_run_does_not_change_the_program_that_measures(simbench):
    program = shutil.copy(PROGRAM, simbench.folder / "copied")
    rebuild = "rm {simbench}; printf '#!/bin/sh\\necho other' >{simbench}; chmod +x {simbench}"
    archive = simbench.campaign(
        manifest_of(case("make", rebuild), {"id": "own", "command": ["{simbench}", "--version"]}),
        under=sh('program=$1; shift 2; exec "$program" "$@"', program))
    assert archive.stdout("own") == simbench("--version").stdout


@pytest.mark.parametrize("script", [
    "echo more >>../../1-a/work/f", "ln -s nowhere {repo}/results/run1/link",
], ids=["an earlier case's file", "a link at the root"])
def test_a_run_does_not_pass_with_an_archive_that_verify_refuses(simbench, script):
    process, archive = simbench.start_campaign(manifest_of(case("a", "touch f"), case("b", script)))
    passed = simbench.finish(process, None).returncode == 0
    assert simbench("verify", archive.path, status=None).returncode == 0 or not passed


@pytest.mark.parametrize("name", ["a {case} 'b' $c", "back\\slash\nnewline", "\udce9"], ids=ascii)
def test_an_awkward_folder_is_used_as_it_is_or_refused(simbench, name):
    inner = Simbench(simbench.folder / name)
    archive = inner.campaign(manifest_of({"id": "a", "artifacts": [{"path": "f"}], "command": [
        "cp", "{repo}/manifest.json", "{work}/f"]}), status=None)
    if archive.output.returncode == 2:
        assert "\udce9" in name and "UTF-8" in archive.output.stderr
    else:
        assert archive.statuses == ["RECORDED"]
