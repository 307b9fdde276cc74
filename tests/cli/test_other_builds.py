"""An archive that a build with other rules, workloads, defaults or order has written."""

import hashlib
import json
import shutil

import pytest

from harness import (REPO, Archive, Simbench, case, check_schema, manifest_of, metric, parse_json,
                     read_json)

STREAM = {"kernel": "copy", "size": "64KiB", "threads": 1, "max_time": "1ms"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Simbench(tmp_path_factory.mktemp("original")).campaign(manifest_of(
        case("a", "echo rate 7", metrics=[metric()]),
        {"id": "s", "workload": "stream", "params": STREAM},
        {"id": "m", "workload": "memtest",
         "params": {"device": "cpu", "size": "1MiB", "duration": "50ms", "interval": "10ms"}}))


@pytest.fixture
def archive(original, tmp_path):
    return Archive(shutil.copytree(original.path, tmp_path / "copy"))


def edit(archive, name, change):
    record = archive.record(name)
    change(record)
    (archive.folder(name) / "case.json").write_text(json.dumps(record))
    archive.reseal()


def replace(archive, name, old, new):
    text = (archive.path / name).read_text()
    assert old in text
    (archive.path / name).write_text(text.replace(old, new))


def edit_snapshot(archive, old, new):
    replace(archive, "manifest.snapshot.json", old, new)
    digest = hashlib.sha256((archive.path / "manifest.snapshot.json").read_bytes()).hexdigest()
    replace(archive, "campaign.json", archive.campaign["snapshot_sha256"], digest)


def compare(simbench, a, b):
    return parse_json(simbench("compare", "--json", a.path, b.path, status=None).stdout)


def changes(simbench, a, b):
    return {each["what"]: (each["a"], each["b"]) for each in compare(simbench, a, b)["changes"]}


def test_a_verdict_of_other_rules_stands_and_is_counted(simbench, original, archive):
    edit(archive, "a", lambda record: record["process"].update(leftovers=1))
    assert "how its command ended" in simbench("verify", archive.path, status=1).stdout
    edit(archive, "a", lambda record: record.update(rules=record["rules"] + 1))
    assert "Not judged again: 1 of 3 records" in simbench("verify", archive.path).stdout
    answer = check_schema("verify", parse_json(simbench("verify", "--json", archive.path).stdout))
    assert answer["not_judged_again"] == 1
    assert changes(simbench, original, archive) == {
        "rules": (str(answer["rules"]), str(answer["rules"] + 1))}
    assert "other rules" in simbench("report", archive.path).stdout


@pytest.mark.parametrize("name, old, new", [
    ("host/cases/1-a/stdout.log", "7", "8"), ("metrics.csv", ",7,", ",8,"),
    ("campaign.json", '"RECORDED": 3', '"RECORDED": 2')])
def test_its_hashes_tables_and_counts_are_still_checked(simbench, archive, name, old, new):
    replace(archive, name, old, new)
    edit(archive, "a", lambda record: record.update(rules=0))
    assert name.rpartition("/")[2] in simbench("verify", archive.path, status=1).stdout


def test_a_preflight_of_other_rules_stands(simbench):
    archive = simbench.campaign(manifest_of(expected_hardware={"min_memory": "1MiB"}),
                                command="inventory")
    inventory = archive.inventory()
    inventory["memory"]["total_bytes"] = 1
    for rules, status in (inventory["preflight"]["rules"], 1), (0, 0):
        inventory["preflight"]["rules"] = rules
        (archive.path / "host/inventory/inventory.json").write_text(json.dumps(inventory))
        archive.reseal()
        simbench("verify", archive.path, status=status)


def test_a_workload_that_this_build_lacks_is_read_whole(simbench, original, archive):
    for name, workload in ("s", "stream"), ("m", "memtest"):
        edit_snapshot(archive, f'"{workload}"', f'"new-{workload}"')
        edit(archive, name, lambda record: record.update(workload=f"new-{workload}"))
    assert "Not judged" not in simbench("verify", archive.path).stdout
    pages = [simbench("report", "--format", "html", each.path).stdout.split('id="provenance"')[0]
             for each in (original, archive)]
    assert "Soaks and burn-in" in pages[0] and pages[0] == pages[1]
    assert changes(simbench, archive, archive) == {}


def test_compare_sees_a_default_that_has_changed(simbench, original, archive):
    assert archive.record("s")["effective_params"]["size"] == 65536
    edit(archive, "s", lambda record: record["effective_params"].update(stores="streaming"))
    assert changes(simbench, original, archive) == {"parameter stores": ("auto", "streaming")}
    assert compare(simbench, original, archive)["counts"]["incomparable"] == 1


def test_a_parameter_that_one_build_lacks_bars_nothing_at_its_default(simbench, original, archive):
    edit(archive, "s", lambda record: record["effective_params"].update(newer=4))
    assert changes(simbench, original, archive) == {"parameter newer": ("not set", "4")}
    assert compare(simbench, original, archive)["counts"]["incomparable"] == 0


def test_the_first_releases_defaults_are_known_though_it_stored_none(simbench):
    old = Archive(REPO / "tests/data/4cfc16d/verdicts")
    ((name, platform),) = read_json(old.path / "manifest.snapshot.json")["platforms"].items()
    cases = [each for each in platform["cases"] if "workload" in each]
    new = simbench.campaign({"schema_version": 1, "platforms": {name: {"cases": cases}}},
                            "--profile", "all", status=None)
    assert len(cases) > 3
    assert [what for what in changes(simbench, old, new) if "parameter" in what] == []


def test_the_order_is_the_archives_own(simbench):
    archive = simbench.campaign(manifest_of(case("a"), case("b")))
    edit_snapshot(archive, '"id": "a"', '"id": "?"')
    edit_snapshot(archive, '"id": "b"', '"id": "a"')
    edit_snapshot(archive, '"id": "?"', '"id": "b"')
    archive.reseal()
    simbench("verify", archive.path)
