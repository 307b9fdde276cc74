"""The archives that earlier releases wrote, as tests/data keeps them."""

import collections
import csv
import hashlib
import html
import io
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from harness import (REPO, Archive, case, check_schema, manifest_of, metric, parse_json, read_json,
                     read_tree)
from publishing import files_of

DATA = REPO / "tests" / "data"
VERDICTS, FLEET = "4cfc16d/verdicts", "4cfc16d/fleet"
FORMATS = ["text", "html", "markdown", "junit", "prometheus"]

# The commit of the checkout in which those of 4cfc16d ran.
LAB_COMMIT = "9924bee72603"

# `outcome` is in the words of a report, and `grades` are some of the support matrix's.
Stored = collections.namedtuple("Stored", "seal status outcome grades")
STORED = {
    "archive-v1": Stored(
        "36ed7e8ed0549a60f84ec51adf759437673867b2b1621aa69a8166fefb6bee58",
        "failed", "2 cases failed (5 recorded, 1 skipped)",
        {"copy": "configured", "rdma": "external setup"}),
    VERDICTS: Stored(
        "ff16066916786802c1cbf76fd0447925f9bb4e1b1fe1d4c8d705f64fe5449685",
        "failed", "7 cases failed (15 recorded, 3 skipped)",
        {"csv": "benchmarked", "stream": "benchmarked (kernel)", "steady": "tested",
         "storage": "benchmarked (transfer)", "leak": "failing", "unsupported": "unsupported",
         "needs-program": "configured", "secret-passes": "benchmarked", "secret-fails": "failing"}),
    FLEET: Stored(
        "16ef3e597f5654fb9d936a9c310e9abe22246fb7f1341d9e1f177db8ca37e422",
        "failed", "1 platform failed in transport, 2 cases failed (4 recorded, 0 skipped)",
        {"rate": "configured"}),
    "4cfc16d/interrupted": Stored(
        "fff68fc4336cf7bd64c61e0319532b0b29d7be5b2e75f1fc34d3e491dcbb6c0b",
        "interrupted", "2 cases left to run (1 recorded, 0 skipped)",
        {"first": "benchmarked", "stopped": "configured"}),
    "4cfc16d/inventory": Stored(
        "9501e24b4840947200baa48a5293f94860af047b7872998071df8651e7663c76",
        "passed", "(0 recorded, 0 skipped)", {"never": "configured"}),
    "4cfc16d/soak": Stored(
        "46cd69989941cb672eaaae239254d8a207b5a16852bc0b5b43c9392451137d43",
        "passed", "(1 recorded, 0 skipped)", {"soak": "tested"}),
}

# For each version of the rules and each archive: the folders of the cases that those rules judge
# otherwise than the archive records. Whoever changes a verdict must raise SB_RULES and add a row.
# Never edit a row, or archives that its rules judged would turn `altered`.
CHANGED = {1: {}, 2: {"archive-v1": {"sample/cases/6-idle"}, VERDICTS: {"host/cases/14-leak"}}}

each_archive = pytest.mark.parametrize("name", STORED)


def copy_of(simbench, name):
    return Archive(shutil.copytree(DATA / name, simbench.folder / "copy"))


def verify(simbench, *arguments, status=0):
    result = simbench("verify", "--json", *arguments, status=status)
    return check_schema("verify", parse_json(result.stdout))


def check_gauges(text, archive):
    """Prometheus text has each status and figure of the archive's tables."""
    statuses = re.findall(r'^simbench_case_status\{platform="(.*?)",case="(.*?)".*status="(\w+)"',
                          text, re.M)
    assert sorted(statuses) == sorted(
        (row["platform"], row["case"], row["status"]) for row in archive.cases)
    values = re.findall(r'^simbench_metric_value\{.*?case="(.*?)".*\} (\S+)$', text, re.M)
    assert sorted((name, float(value)) for name, value in values) == sorted(
        (row["case"], float(row["value"])) for row in archive.metrics)


def test_each_is_unchanged_and_each_version_up_to_the_current_one_is_kept(simbench):
    current = simbench.campaign(manifest_of(case("a"))).campaign["schema_version"]
    assert {Archive(DATA / name).campaign["schema_version"] for name in STORED} == set(
        range(1, current + 1))
    assert {str(path.parent.relative_to(DATA)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in DATA.rglob("SHA256SUMS")} == {name: STORED[name].seal for name in STORED}


def test_git_keeps_them_whole_where_it_converts_line_endings(simbench, checkout):
    shutil.copytree(DATA, checkout.path / "tests" / "data")
    for name in [".gitattributes", ".gitignore"]:
        shutil.copy(REPO / name, checkout.path)
    checkout.git("-c", "core.autocrlf=true", "add", ".")
    checkout.commit()
    checkout.git("clone", "-c", "core.autocrlf=true", ".", "../clone")
    assert (simbench.folder / "clone" / "tracked").read_bytes() == b"one\r\n"
    for name in STORED:
        cloned = simbench.folder / "clone" / "tests" / "data" / name
        assert files_of(cloned) == files_of(DATA / name)


@each_archive
def test_it_verifies_and_fits_the_schemas(simbench, name):
    archive = Archive(DATA / name)
    simbench.audit(archive)
    assert not archive.cases or STORED[name].outcome in simbench("verify", archive.path).stdout
    result = verify(simbench, archive.path)
    assert (result["integrity"], result["campaign"]["status"]) == ("verified", STORED[name].status)
    assert +collections.Counter(result["campaign"]["counts"]) == collections.Counter(
        archive.statuses)


@each_archive
def test_the_key_accepts_only_the_signed_one(simbench, name):
    result = verify(simbench, "--key", DATA / f"{FLEET}.pub.pem", DATA / name,
                    status=int(name != FLEET))
    assert result["integrity"] == ("verified" if name == FLEET else "untrusted")
    assert (result.get("signature") == "valid") == (name == FLEET)


@pytest.mark.parametrize("options", [[], ["--latest"]], ids=["all", "latest"])
@pytest.mark.parametrize("form", FORMATS)
@each_archive
def test_it_is_reported_with_its_statuses_and_figures(simbench, name, form, options):
    archive = Archive(DATA / name)
    report = simbench("report", "--format", form, *options, archive.path).stdout
    if form == "prometheus":
        check_gauges(report, archive)
    elif form == "junit":
        suites = [suite for suite in ElementTree.fromstring(report)
                  if suite.get("name") not in ("(hosts that did not pass)", "(findings)")]
        assert sum(len(suite.findall("testcase")) for suite in suites) == len(archive.cases)
        assert [row for row in archive.cases
                if row["status"] != "RECORDED" and row["status"] not in report] == []
    else:
        words = {row[key] for row in archive.cases for key in ("case", "status")}
        assert [word for word in [STORED[name].outcome, *words] if word not in report] == []
        assert name not in (VERDICTS, FLEET) or "20.25" in report


@each_archive
def test_it_is_compared_with_itself(simbench, name):
    archive = Archive(DATA / name)
    result = simbench("compare", "--json", "--allow-unjudged", archive.path, archive.path,
                      status=0 if archive.metrics else 1)
    comparison = parse_json(result.stdout)
    rows = [row for row in comparison["rows"] if row["metric"]]
    assert comparison["changes"] == []
    assert sorted((row["platform"], row["case"], row["metric"], row["ratio"]) for row in rows) == (
        sorted((row["platform"], row["case"], row["metric"], 1) for row in archive.metrics
               if row["repetition"] == "1"))


@each_archive
def test_its_values_are_in_a_history(simbench, name):
    table = simbench("history", "--format", "csv", DATA / name, status=1).stdout
    keys = ["platform", "case", "repetition", "metric", "value", "unit", "better"]
    rows = [[row[key] for key in keys] for row in csv.DictReader(io.StringIO(table))
            if row["metric"] not in ("wall_time", "cpu_time", "max_rss")]
    assert sorted(rows) == sorted([row[key] for key in keys]
                                  for row in Archive(DATA / name).metrics)


def test_two_of_its_cases_are_compared(simbench):
    result = simbench("compare", "--json", "--cases", "solver-1", "solver-8", DATA / VERDICTS,
                      status=None)
    (row,) = parse_json(result.stdout)["rows"]
    assert (row["a"]["repetitions"], row["b"]["repetitions"]) == (2, 2)
    assert row["ratio"] == pytest.approx(801.5 / 101.5, rel=1e-3)


@each_archive
def test_it_is_evidence_for_a_support_matrix(simbench, name):
    page = simbench("matrix", "--manifest", DATA / name / "manifest.snapshot.json", "--commit",
                    LAB_COMMIT, DATA / name).stdout
    grades = dict(re.findall(r"^\| ([^|]+) \| ([^|]+) \|$", page, re.M))
    assert {each: grades.get(each) for each in STORED[name].grades} == STORED[name].grades
    assert STORED[name].seal in page


@each_archive
def test_it_is_published_and_verifies_from_its_url(simbench, server, name):
    url = f"{server.url}/stored"
    simbench("publish", DATA / name, "--to", url, "--pushgateway", server.url)
    assert server.below("/stored") == files_of(DATA / name)
    (pushed,) = server.below("/metrics").values()
    check_gauges(pushed.decode(), Archive(DATA / name))
    assert verify(simbench, url) == {**verify(simbench, DATA / name), "archive": url}


@each_archive
def test_a_resume_shows_what_is_left_and_changes_nothing(simbench, name):
    left = {FLEET: [("rack.node3", "rate"), ("rack.node3", "csv")],
            "4cfc16d/interrupted": [("host", "stopped"), ("host", "never")]}.get(name, [])
    archive = copy_of(simbench, name)
    result = simbench("run", "--resume", archive.path)
    assert re.findall(r"^(\S+) +\d+ +(\S+) +\d+ +ready", result.stdout, re.M) == left
    assert ("Nothing is left" in result.stderr) == (not left)
    assert read_tree(archive.path) == read_tree(DATA / name)


@pytest.mark.parametrize("soak, status, finding", [("steady", 0, None),
                                                   ("leak", 1, "resource_growth")])
def test_its_samples_are_analyzed(simbench, soak, status, finding):
    samples = Archive(DATA / VERDICTS).folder(soak) / "samples.csv"
    result = simbench("soak", "--analyze", samples, status=status)
    assert parse_json(result.stdout)["classification"] == finding


def claim_rules(archive, rules):
    """Makes each record say that these rules judged it."""
    for path in archive.path.glob("*/cases/*/case.json"):
        record = {**read_json(path), "rules": rules}
        for entry in record.get("files", []):
            if entry["path"] == "soak.json":
                soak = path.with_name("soak.json")
                content = json.dumps({**read_json(soak), "rules": rules}).encode()
                soak.write_bytes(content)
                entry.update(bytes=len(content), sha256=hashlib.sha256(content).hexdigest())
        path.write_text(json.dumps(record))
    (archive.path / "SHA256SUMS.sig").unlink(missing_ok=True)
    archive.reseal()


@each_archive
def test_no_verdict_changes_unless_the_rules_do(simbench, name):
    rules = simbench.campaign(manifest_of(case("a"))).record("a")["rules"]
    changed = set(CHANGED[rules].get(name, []))
    archive = copy_of(simbench, name)
    claim_rules(archive, rules)
    result = verify(simbench, archive.path, status=None)
    named = set(re.findall(r"[\w.-]+/cases/\d+-[\w.-]+", "\n".join(result["problems"])))
    assert named == changed, result["problems"]
    assert (result["verified"], result.get("not_judged_again", 0)) == (not changed, 0)


def check_harmless(result):
    text = result.stdout + result.stderr
    # A browser obeys U+202E even where it is written as an entity.
    assert [line for line in text.split("\n")
            if "0ld-s3cret" in line or "##[" in line or "\u202e" in html.unescape(line)] == []


@pytest.mark.parametrize("form", FORMATS)
def test_a_report_shows_no_secret_and_a_jobs_text_stays_text(simbench, form):
    result = simbench("report", "--format", form, DATA / VERDICTS, DATA / "4cfc16d/soak")
    assert "secret-fails" in result.stdout and "odd-coordinate" in result.stdout
    check_harmless(result)


@pytest.mark.parametrize("other", ["itself", "fresh"])
@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_a_comparison_shows_no_secret_and_a_jobs_text_stays_text(simbench, form, other):
    old = new = DATA / VERDICTS
    if other == "fresh":
        new = simbench.campaign(manifest_of(*(
            case(name, "echo rate 7", metrics=[metric()])
            for name in ["secret-passes", "secret-fails", "odd-message", "odd-coordinate"]))).path
    for pair in {(old, new), (new, old)}:
        result = simbench("compare", "--all", "--format", form, *pair, status=1)
        assert "secret-passes" in result.stdout and "odd-coordinate" in result.stdout
        check_harmless(result)


@pytest.mark.parametrize("form", ["text", "markdown", "json", "csv"])
def test_a_history_of_them_all_shows_no_secret_and_a_jobs_text_stays_text(simbench, form):
    result = simbench("history", "--all", "--format", form, *(DATA / name for name in STORED),
                      status=1)
    assert "secret-passes" in result.stdout and "odd-coordinate" in result.stdout
    check_harmless(result)
