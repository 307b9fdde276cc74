"""Contracts and metrics from the manifest to the archive. tests/unit has each rule's edges."""

import json
import random
import re
import statistics
from urllib.parse import unquote

import pytest

from harness import REPO, case, check_schema, manifest_of, metric, schema_errors

NUMBER = {"type": "number"}
ROWS = {"path": "out", "columns": {"size": {"type": "integer", "max": 2**53}, "gb_s": NUMBER}}
FIELDS = {"path": "out", "fields": {"/error": {"allowed": [0]}}}
RECORDS = {"path": "out", "records": "/benchmarks", "where": {"run_type": "iteration"},
           "columns": {"real_time": {**NUMBER, "min": 1e-9}, "error_occurred": {"absent": True}}}


def column(name, **keys):
    return {"name": "m", "unit": "s", "better": "lower", "artifact": "out", "column": name, **keys}


def benchmarks(*records):
    return {"benchmarks": [{"run_type": "iteration", **record} for record in records]}


def run(simbench, *cases, status=0):
    """The archive of these cases, after `verify` has reached the same verdicts."""
    archive = simbench.campaign(manifest_of(*cases), status=status)
    archive.check_documents()
    simbench("verify", archive.path)
    return archive


def judge(simbench, content, status=0, **contract):
    """Runs a case `a` that leaves `content` in the file `out`."""
    source = simbench.write(content, "content")
    archive = run(simbench, case("a", "cp {repo}/content out", **contract), status=status)
    assert (archive.folder("a") / "work" / "out").read_bytes() == source.read_bytes()
    return archive


def figures(archive):
    return {row["coordinate"]: float(row["value"]) for row in archive.metrics}


# A contract, a file that breaks it, and a part of the reason.
BROKEN = {
    "empty": (ROWS, "", "empty"),
    "only a header": (ROWS, "size,gb_s\n", "found 0 rows"),
    **{cell or "blank": (ROWS, f"size,gb_s\n1,2\n1,{cell}\n", f"line 3: 'gb_s' is {shown}")
       for cell, shown in [("nan", "'nan'"), ("inf", "'inf'"), ("1e999", "'1e999'"),
                           ("N/A", "'N/A'"), ("12abc", "'12abc'"), ("", "empty")]},
    "decimal comma": (ROWS, 'size,gb_s\n1,"2,5"\n', "decimal point"),
    "bare decimal comma": (ROWS, "size,gb_s\n1,2,5\n", "line 2 has 3 cells"),
    "cut short": (ROWS, "size,gb_s\r\n\r\n1,2\r\n4", "line 4 has 1 cell"),
    "past 2^53": (ROWS, f"size,gb_s\n{2**53 + 1},1\n", "above the maximum"),
    "not text": (ROWS, b"size,gb_s\n1,2\xeb\0\x7f\n", r"2\xEB\x00\x7F"),
    "UTF-16 CSV": (ROWS, "size,gb_s\n1,2\n".encode("utf-16"), "UTF-16"),
    "UTF-16 JSON": (FIELDS, '{"error": 0}'.encode("utf-16"), "UTF-16"),
    "duplicate key": (FIELDS, '{"error": 5, "error": 0}', "duplicate key 'error'"),
    "two documents": (FIELDS, '{"error": 0}\n{"error": 5}', "trailing text"),
    "skipped benchmark": (RECORDS, benchmarks({"real_time": 1},
                                              {"real_time": 0, "error_occurred": True}),
                          "record /benchmarks/1"),
    "only aggregates": (RECORDS, benchmarks({"run_type": "aggregate", "real_time": 1}), "'where'"),
}


@pytest.mark.parametrize("artifact, content, reason", BROKEN.values(), ids=BROKEN)
def test_a_broken_artifact_fails_with_its_place(simbench, artifact, content, reason):
    archive = judge(simbench, content, status=1, artifacts=[artifact])
    assert archive.statuses == ["FAIL_CONTRACT"]
    assert reason in archive.row("a")["reason"]
    for violation in archive.record("a")["violations"]:
        assert violation["artifact"] == "out"
        assert violation["message"].isprintable()
        assert str(simbench.folder) not in violation["message"]


@pytest.mark.parametrize("artifact, content, shown", [
    (FIELDS, 'note: queue depth capped\n\n{\n"error": 0}', "note: queue depth capped"),
    (ROWS, "Run 7\n\nsize;gb_s\n1;2\n", "Run 7"),
    (ROWS, '"size"\t"gb_s"\n1\t2\n', '"size"'),
])
def test_the_keys_that_a_message_names_mend_the_case(simbench, artifact, content, shown):
    reason = judge(simbench, content, status=1, artifacts=[artifact]).row("a")["reason"]
    assert shown in reason
    mend = json.loads("{" + reason.split("; set ")[1].replace(" and ", ", ") + "}")
    assert judge(simbench, content, artifacts=[{**artifact, **mend}]).statuses == ["RECORDED"]


def test_a_spreadsheets_file_reads_like_a_clean_one(simbench):
    saved = '\ufeff"Size", GB_S ,note\r\n\r\n 4 ,"2.5","a, b"\r\n,,\r\n8,3,caf\u00e9'
    archive = judge(simbench, saved, artifacts=[{**ROWS, "rows": 2}],
                    metrics=[column("gb_s", by=["size"])])
    assert figures(archive) == {"size=4": 2.5, "size=8": 3}


def test_records_are_selected_by_name_and_not_by_position(simbench):
    records = [{"name": "copy", "real_time": 4}, {"name": "triad", "real_time": 7},
               {"name": "copy", "real_time": 0, "run_type": "aggregate"}]
    for order in records, records[::-1]:
        archive = judge(simbench, benchmarks(*order), artifacts=[RECORDS],
                        metrics=[column("real_time", by=["name"])])
        assert figures(archive) == {"name=copy": 4, "name=triad": 7}


def test_coordinates_decode_to_their_values_and_medians(simbench):
    generator = random.Random(1)
    names = ["a;b", "a=b", "50%", "%3B", "a\nb", "caf\u00e9", '"q", r', ""]
    series = {(name, size): [generator.uniform(-1, 1) for _ in range(generator.randint(1, 6))]
              for name in names for size in ("1", "2")}
    records = [{"size": int(size), "name": name, "t": value}
               for (name, size), values in series.items() for value in values]
    generator.shuffle(records)
    archive = judge(simbench, records, metrics=[column("t", records="", by=["size", "name"])])
    found = {tuple(map(unquote, re.fullmatch("name=([^;=]*);size=(.)", coordinate).groups())): value
             for coordinate, value in figures(archive).items()}
    assert found == {key: statistics.median(values) for key, values in series.items()}


def test_an_unavailable_value_is_never_zero(simbench):
    content = "gb_s\nN/A\n4\nN/A\n"
    nullable = [{"path": "out", "columns": {"gb_s": {**NUMBER, "nullable": True}}}]
    archive = judge(simbench, content, artifacts=nullable, metrics=[column("gb_s")])
    assert figures(archive) == {"": 4}
    for contract in ({"metrics": [column("gb_s")]},
                     {"metrics": [column("gb_s", max=5)], "artifacts": nullable}):
        archive = judge(simbench, content, status=1, **contract)
        assert (archive.statuses, archive.metrics) == (["FAIL_CONTRACT"], [])


def test_a_threshold_is_on_every_value_and_keeps_the_figure(simbench):
    archive = judge(simbench, "gb_s\n9\n1\n8\n", status=1, metrics=[column("gb_s")],
                    thresholds={"m": {"min": 5}})
    assert archive.statuses == ["FAIL_THRESHOLD"]
    assert "line 3" in archive.row("a")["reason"]
    assert figures(archive) == {"": 8}


def test_a_pattern_finds_its_line_among_any_bytes(simbench):
    archive = run(simbench, case("a", r"printf '\353\000\033[2K\rrate 2.5\r\n' >&2",
                                 metrics=[metric(artifact="stderr")]))
    assert figures(archive) == {"": 2.5}


def test_a_pattern_does_not_stop_at_a_decimal_comma(simbench):
    archive = run(simbench, case("a", "echo rate 2,9", metrics=[metric(pattern="rate ([0-9.]+)")]),
                  status=1)
    assert (archive.statuses, archive.metrics) == (["FAIL_CONTRACT"], [])
    assert "rate 2,9" in archive.row("a")["reason"]


def test_a_contract_on_a_cut_log_fails(simbench):
    script = "echo rate 1; echo rate 2 >&2; yes | head -c 70000000"
    archive = run(simbench, case("a", script, metrics=[metric(), metric(
        "other", artifact="stderr", pattern="rate (.*)")]), status=1)
    assert archive.statuses == ["FAIL_CONTRACT"]
    (violation,) = archive.record("a")["violations"]
    assert violation["artifact"] == "stdout" and "cut" in violation["message"]


def test_external_files_and_holes_are_judged_at_run_time_only(simbench):
    data = simbench.write(random.Random(1).randbytes(1 << 16), "data")
    external = {"path": "{repo}/data", "external": True, "sparse": False}
    archive = run(simbench, case("whole", artifacts=[{**external, "min_bytes": "64KiB"}]),
                  case("small", artifacts=[{**external, "min_bytes": "65KiB"}]),
                  case("holes", "truncate -s 1M f", artifacts=[{"path": "f", "sparse": False}]),
                  status=1)
    assert archive.statuses == ["RECORDED", "FAIL_CONTRACT", "FAIL_CONTRACT"]
    data.unlink()
    (archive.folder("holes") / "work" / "f").write_bytes(bytes(1 << 20))
    simbench("verify", archive.path)


@pytest.mark.parametrize("contract, fault", [
    ({"artifacts": [{"path": "out", "columns": {"a": {"min": 1}}}]}, "columns.a.min: "),
    ({"artifacts": [{"path": "out", "fields": {"a.b": {}}}]}, "did you mean '/a/b'"),
    ({"artifacts": [{**ROWS, "row": 1}]}, "did you mean 'rows'"),
    ({"artifacts": [{**ROWS, "delimiter": "||"}]}, "delimiter: "),
    ({"metrics": [metric(column="a")]}, "exactly one of"),
    ({"metrics": [metric()], "thresholds": {"rate": {}}}, "never fail"),
])
def test_the_program_and_the_schema_refuse_a_mistake(simbench, contract, fault):
    manifest = manifest_of(case("a", **contract))
    assert fault in simbench("validate", simbench.write(manifest), status=2).stderr
    assert schema_errors("contract", contract)


def test_the_manuals_examples_are_valid(simbench):
    manual = "".join((REPO / "docs" / page).read_text() for page in ("contracts.md", "readers.md"))
    parts = list(map(json.loads, re.findall(r"```json\n(.*?)```", manual, re.S)))
    manifest = manifest_of(*[part for part in parts if "id" in part],
                           case("a", artifacts=[part for part in parts if "path" in part],
                                metrics=[part for part in parts if "better" in part]))
    assert "7 cases" in simbench("validate", simbench.write(manifest)).stdout
    check_schema("manifest", manifest)
