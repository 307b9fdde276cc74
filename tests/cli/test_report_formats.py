"""How `report` reads and writes: refusals, files, URLs, and users' text in each format."""

import json
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import case, declared, manifest_of, metric
from publishing import files_of, make_keys
from reporting import fleet_of, junit, rated, run

FORMATS = ["text", "html", "markdown", "junit", "prometheus"]


def test_an_altered_archive_or_an_unknown_version_gives_no_report(simbench):
    good, bad = run(simbench, fleet_of(a=1)), run(simbench, fleet_of(a=1))
    kept = simbench.write("kept", "out")
    (bad.path / "metrics.csv").write_text("")
    result = simbench("report", good.path, bad.path, "--output", kept, status=1)
    assert f"{bad.path} is altered" in result.stderr
    (good.path / "campaign.json").write_text(json.dumps({**good.campaign, "schema_version": 2}))
    good.reseal()
    result = simbench("report", good.path, status=2)
    assert "schema_version" in result.stderr and result.stdout == ""
    assert kept.read_text() == "kept"
    assert "ARCHIVE" in simbench("report", status=2).stderr


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_and_a_url_give_what_standard_output_does(simbench, server, german, name):
    private, public = make_keys(simbench.folder)
    archive = run(simbench, fleet_of(a=1.5, b=0.5), "--sign", private)
    server.files.update({f"/a/{path}": data for path, data in files_of(archive.path).items()})
    # Not for the URL: glibc leaks its copy of LOCPATH once libcurl's libraries are loaded.
    expected = simbench("report", "--format", name, archive.path, env=german).stdout
    assert simbench("report", "--format", name, f"{server.url}/a", "--key", public, "--output",
                    "out").stdout == ""
    written = (simbench.folder / "out").read_text()
    assert written.replace(f"{server.url}/a", str(archive.path)) == expected
    simbench("report", archive.path, "--key", make_keys(simbench.folder, "other")[1], status=1)


@pytest.mark.parametrize("output, status, cause", [
    ("results/run1/a/report.txt", 2, "would damage the input"), ("results", 2, "not a plain file"),
    ("link", 2, "not a plain file"), ("absent/out", 3, "No such file")])
def test_an_output_that_would_do_harm_is_refused(simbench, output, status, cause):
    archive = run(simbench, fleet_of(a=1))
    (simbench.folder / "link").symlink_to(archive.path / "cases.csv")
    assert cause in simbench("report", archive.path, "--output", output, status=status).stderr
    simbench("verify", archive.path)


def test_junit_has_a_test_for_each_repetition(simbench):
    archive = run(simbench, manifest_of(
        case("twice", "[ {repetition} = 1 ]", repetitions=2), declared("spare"),
        declared("needed", required=True)))
    _, suite = junit(simbench, archive.path)
    assert [(test.get("classname"), test.get("name"), [part.tag for part in test])
            for test in suite] == [
        ("host.correctness", "twice (repetition 1)", []),
        ("host.correctness", "twice (repetition 2)", ["failure"]),
        ("host.correctness", "spare", ["skipped"]), ("host.correctness", "needed", ["failure"])]
    assert suite.get("skipped") == "1" and suite[2][0].get("message") == "why spare"


def hostile_texts():
    pieces = ["<b>", "</td>", "<script>", "&amp;", "&", '"', "'", "]]>", "<!--", "|", "\\", "\\|",
              "`", "``", "*", "**", "_", "__", "~~", "[x](y)", "![x](y)", "[^1]", "#1", "# ",
              "@all", "a@b.org", "www.x.org", "http://x.org/_a_", ":smile:", "$x$", "é", "x", " "]
    generator = random.Random(8)
    return ["x" + "".join(generator.choices(pieces, k=6)) + "x" for _ in range(90)]


def test_any_text_stays_text_in_markdown_and_junit(simbench):
    reasons = hostile_texts()
    archive = run(simbench, manifest_of(
        *[{**declared(f"c{i}"), "reason": reason} for i, reason in enumerate(reasons)]))
    page = subprocess.run(
        ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough", "-e",
         "footnotes"], input=simbench("report", "--format", "markdown", archive.path).stdout,
        encoding="utf-8", capture_output=True, check=True).stdout
    root = ElementTree.fromstring(f"<p>{page}</p>")
    cells = [row[3] for row in root.iter("tr") if row[1].text == "SKIP_UNSUPPORTED"]
    assert ["".join(cell.itertext()) for cell in cells] == reasons
    assert {part.tag for cell in cells for part in cell} == {"code"}
    # The sites look for these once the page is rendered, everywhere but in code.
    plain = [text or "" for cell in cells for text in [cell.text, *[part.tail for part in cell]]]
    assert not re.search(r"@|#\d|:smile:", " ".join(plain))
    skips = junit(simbench, archive.path).iter("skipped")
    assert [each.get("message") for each in skips] == reasons


@pytest.mark.parametrize("name", FORMATS)
def test_control_characters_and_stray_bytes_are_shown_and_not_obeyed(simbench, name):
    archive = run(simbench, manifest_of(
        case("bytes", r"printf 'a\353\000\033[31m\357\277\277b' >&2; exit 1"),
        rated(1, metrics=[metric(unit="\x1b[2J\nup 1")]),
        {**declared("lines"), "reason": "a\n# b\r\x9b"}))
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]|^up 1|^# b", simbench(
        "report", "--format", name, archive.path).stdout, re.MULTILINE)
    assert r"a\xEB" in junit(simbench, archive.path).find(".//failure").get("message")


def test_markdown_fits_a_comment_and_says_what_it_left_out(simbench):
    archive = run(simbench, manifest_of(
        *[{**declared(f"c{i}", required=True), "reason": "<é" * 900} for i in range(150)]))
    page = simbench("report", "--format", "markdown", archive.path).stdout
    assert len(page) < 65536 and "### Archives" in page
    shown = len(re.findall(r"^\| host \| c\d+ ", page, re.MULTILINE))
    assert shown and f"And {150 - shown} more" in page


def test_prometheus_repeats_no_series_of_several_archives(simbench):
    for folder in "xy":
        simbench("run", "--manifest", simbench.write(fleet_of(a=100, b=30)), "--execute",
                 "--output", folder, "--run-id", "same")
    for options, anomalies in ([], 2), (["--latest"], 1):
        lines = simbench("report", "--format", "prometheus", *options, "x/same",
                         "y/same").stdout.splitlines()
        series = [line.rpartition(" ")[0] for line in lines if not line.startswith("#")]
        assert len(set(series)) == len(series)
        assert f"simbench_campaign_anomalies {anomalies}" in lines
    assert ('simbench_anomaly{platform="b",case="bw",metric="rate",coordinate="",reason="outlier"}'
            in series)


def test_markdown_cuts_a_long_cell_between_characters(simbench):
    archive = run(simbench, fleet_of(a=[declared("long", reason="x" + "é" * 500)]))
    page = simbench("report", "--format", "markdown", archive.path).stdout
    assert f"| x{'é' * 199}... |" in page
