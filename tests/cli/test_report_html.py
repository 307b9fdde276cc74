"""`report --format html`: what the page says. tests/integration shows it in a browser."""

import csv
import hashlib
import json
import re
import shutil

import pytest

from harness import Simbench, case, fake_gpus, manifest_of, metric, read_csv
from html_page import HOSTILE, fleet_campaign, printing, report, varied_campaign
from reporting import faking_bench, fleet_of, gpu_campaign, rated, run


def read_axis(figure, axis):
    """The function from a place in percent to a value, as a reader takes it from the labels."""
    first, *_, last = [(float(label[axis].rstrip("%")), float(label.text))
                       for label in figure.all(f"text.{axis}")]
    slope = (last[1] - first[1]) / (last[0] - first[0])
    return lambda place: first[1] + (float(str(place).rstrip("%")) - first[0]) * slope


def near(value):
    return pytest.approx(value, rel=0.005, abs=0.02)


@pytest.fixture(scope="module")
def module_simbench(tmp_path_factory):
    return Simbench(tmp_path_factory.mktemp("html"))


@pytest.fixture(scope="module")
def archive(module_simbench):
    return varied_campaign(module_simbench)


@pytest.fixture(scope="module")
def page(module_simbench, archive):
    return report(module_simbench, archive)


@pytest.fixture(scope="module")
def fleet_page(module_simbench):
    return report(module_simbench, fleet_campaign(module_simbench))


def test_the_verdict_and_the_failures_come_first(page):
    assert page.root.one(".verdict.bad").one(".headline").text.startswith("Failed: ")
    assert list(page.sections) == ["failures", "measurements", "visibility", "soaks", "cases",
                                   "inventory", "provenance"]
    failure = page["failures"].one("li", "broken")
    assert "FAIL_COMMAND" in failure.text and "exited with status 3" in failure.text
    assert failure.one("pre").text.startswith("92 93 94 95 96 97 98 99 100 caf")
    assert failure.one(".source").text == "The end of host/cases/8-broken/stderr.log"


def test_every_case_has_its_status(page, archive):
    rows = [(row.one("th").text, row.one(".badge").text) for row in page["cases"].all("tr")[1:]]
    assert rows == [(row["case"], row["status"]) for row in archive.cases]


def test_text_from_outside_stays_text(page):
    assert page["failures"].one("pre").text.endswith(f"caf\\xE9 \\x00\\x1B[31m{HOSTILE}")
    figure = page["measurements"].one("figure", "hostile")
    assert figure.texts(".label") == [HOSTILE, "W" * 300]
    assert figure.one("p.x").text == "rate (<b>\"/s)"
    assert HOSTILE in page["cases"].text and HOSTILE in page["provenance"].text


def test_a_copy_elsewhere_gives_the_same_bytes_and_names_its_seal(page, archive, simbench, german):
    shutil.copytree(archive.path, simbench.folder / "copy")
    again = simbench("report", "--format", "html", "copy", env={**german, "TZ": "Asia/Tokyo"})
    assert again.stdout == page.path.read_text(encoding="utf-8")
    seal = hashlib.sha256((archive.path / "SHA256SUMS").read_bytes()).hexdigest()
    assert page["provenance"].one("code").text == seal


def test_a_numeric_coordinate_is_an_axis_that_reads_true(page):
    figure = page["measurements"].one("figure", "scaling")
    x, y = read_axis(figure, "x"), read_axis(figure, "y")
    assert (figure.one("p.x").text, figure.one("p.y").text) == ("threads", "rate (1/s)")
    assert figure.one(".keys").text == "a b"
    assert [(x(dot["cx"]), y(dot["cy"])) for dot in figure.all("circle")] == [
        near((1, 10)), near((2, 20)), near((3, 25)), near((1, 5)), near((3, 7))]
    assert "no interval" in figure.one("figcaption").text and not figure.all(".whisker")


def test_built_in_sweeps_have_the_intervals_of_their_rows(page, archive):
    figure = page["measurements"].one("figure", "chase")
    rows = read_csv(archive.folder("chase") / "work" / "results.csv")
    assert [float(dot.text.split()[0]) for dot in figure.all("circle")] == [
        near(float(row["latency_ns"])) for row in rows]
    assert len(figure.all(".whisker")) == sum(
        row["latency_ns_low"] != row["latency_ns_high"] for row in rows)
    assert "samples of one process" in figure.one("figcaption").text
    sweep = page["measurements"].one("figure", "copy-{size}")
    assert len(sweep.all("circle")) == 2 and sweep.one("p.x").text == "size (log scale)"
    assert {"16 KiB", "256 KiB"} <= set(sweep.texts("text.x"))


@pytest.mark.parametrize("repetitions, cells", [
    (3, ["2 1/s higher is better", "1 to 3 range of the repetitions"]),
    (9, ["5 1/s higher is better", "2 to 8 95% interval over the repetitions"])])
def test_an_interval_says_what_it_is(simbench, repetitions, cells):
    counting = case("count", "echo rate {repetition}", metrics=[metric()], repetitions=repetitions)
    page = report(simbench, simbench.campaign(manifest_of(counting)))
    assert page["measurements"].texts("td") == cells


def test_a_soak_has_the_verdicts_slope_drawn_in(page, archive):
    memory = archive.soak("leak")["resources"]["memory_bytes"]
    row = page["soaks"].one("tr", "memory peak")
    assert row.one(".badge").text == memory["verdict"]
    if memory["slope_per_hour"] is not None:  # which a loaded machine may give too few samples for
        figure = page["soaks"].one("figure", memory["reason"])
        assert (figure.one("p.x").text, figure.one("p.y").text) == ("time (s)", "memory (MiB)")
        x, y = read_axis(figure, "x"), read_axis(figure, "y")
        x1, y1, x2, y2 = (int(units) / 20 for units in re.findall(
            r"-?\d+", figure.one(".plot").one(".trend")["d"]))
        assert x(x1) == near(memory["from_s"])
        assert (y(y2) - y(y1)) / (x(x2) - x(x1)) == pytest.approx(
            memory["slope_per_hour"] / 2**20 / 3600, rel=0.02, abs=0.05)


def test_a_burn_in_has_a_line_for_each_kind_of_work(page, archive):
    rows = read_csv(archive.folder("cells") / "work" / "results.csv")
    figure = page["soaks"].one("figure", "cells on host")
    assert figure.one(".keys").text.split()[:3] == ["address", "walking", "random"]
    assert sorted(float(dot.text.split()[0]) for dot in figure.all("circle")) == [
        near(rate) for rate in sorted(float(row["gb_per_s"]) for row in rows)]


def rewrite_rows(archive, name, change):
    """Changes a built-in case's rows as if its host had given them so."""
    path, record = archive.folder(name) / "work" / "results.csv", archive.record(name)
    rows = [{**row, **change(row)} for row in read_csv(path)]
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    (entry,) = [entry for entry in record["files"] if entry["path"] == "work/results.csv"]
    entry.update(bytes=path.stat().st_size, sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    (archive.folder(name) / "case.json").write_text(json.dumps(record))
    archive.reseal()


@pytest.fixture
def copy(archive, simbench):
    return type(archive)(shutil.copytree(archive.path, simbench.folder / "copy"))


@pytest.mark.parametrize("basis", ["", "derived"])
def test_a_ceiling_is_drawn_where_it_lies(copy, simbench, basis):
    top = 2 * max(float(row["value"]) for row in copy.metrics if row["case"].startswith("copy"))
    rewrite_rows(copy, "copy-1MiB", lambda row: {"ceiling_gb_per_s": top, "ceiling_basis": basis})
    figure = report(simbench, copy)["measurements"].one("figure", "copy-{size}")
    assert ("derived ceiling" in figure.text, "stated limit" in figure.text) == (
        bool(basis), not basis)
    assert float(re.search(r"ceiling, (\S+) GB/s", figure.one(".keys").text)[1]) == near(top)
    if "log" not in figure.one("p.y").text:
        assert read_axis(figure, "y")(figure.one("line.ceiling")["y1"]) == near(top)


def test_a_cell_of_the_visibility_grid_is_the_worst_of_its_seeds(copy, simbench):
    odd = {("plain", "4096", "2"): {"classification": "FAIL_STABLE", "expected": "any"},
           ("flushed", "65536", "1"): {"classification": "PASS_CONVERGED", "converged_us": "12.5"},
           ("flushed", "4096", "1"): {"classification": "INCONCLUSIVE", "reason": HOSTILE,
                                      "check": ""}}
    rewrite_rows(copy, "seen", lambda row: {
        "classification": "FAIL_STABLE" if row["policy"] == "control" else "PASS_IMMEDIATE",
        "reason": "", "check": "passed",
        **odd.get((row["policy"], row["size_bytes"], row["seed"]), {})})
    grid = report(simbench, copy)["visibility"]
    heading, *rows = grid.all("tr")
    cells = {(row.one("th").text, policy): cell for row in rows
             for policy, cell in zip(heading.texts("th")[1:], row.texts("td"))}
    assert cells["pageable 4 KiB", "plain"] == "✕ stale 1 of 2"
    assert cells["pageable 64 KiB", "plain"] == "● at once"
    assert cells["pageable 4 KiB", "flushed"] == "? unclear 1 of 2"
    assert cells["pageable 64 KiB", "flushed"] == "◐ later 12.5 µs 1 of 2"
    assert cells["pageable 4 KiB", "control"] == "○ control"
    assert grid.texts(".remark") == [f"unclear: {HOSTILE}"]


def test_a_failures_reason_is_not_crowded_out_by_those_of_skips(copy, simbench):
    rewrite_rows(copy, "seen", lambda row: (
        {} if (row["policy"], row["size_bytes"]) == ("plain", "4096") else
        {"classification": "INCONCLUSIVE", "reason": "it matters", "check": ""}
        if (row["policy"], row["size_bytes"]) == ("control", "65536") else
        {"classification": "SKIP", "check": "",
         "reason": " ".join(row[key] for key in ("policy", "size_bytes", "seed"))}))
    assert report(simbench, copy)["visibility"].texts(".remark")[0] == "unclear: it matters"


def test_outliers_are_named_and_lie_outside_the_limits(fleet_page):
    assert fleet_page.root.one(".verdict.warn").one(".headline").text.startswith("Anomalous")
    assert fleet_page["anomalies"].texts("th")[3:] == ["n1 cuda:3", "n2 cuda:0"]
    figure = fleet_page["fleet"].one("figure")
    x, row = read_axis(figure, "x"), figure.all(".strip")[1]
    assert row.one("p.bad").text == "n1 cuda:3: 331 1/s; n2 cuda:0: 500 1/s"
    outliers = re.findall(r"M([\d.]+)", row.one(".crowd.bad")["d"])
    assert [x(float(units) / 10) for units in outliers] == [near(331), near(500)]
    assert 500 < x(row.one(".band")["x1"]) < 1000 < 1007 < x(row.one(".band")["x2"])
    assert fleet_page["inventory"].texts("h3") == ["n0, n1, n2 3 alike"]


def test_a_known_gpu_is_held_against_its_floor_and_ceiling(simbench):
    page = report(simbench, gpu_campaign(simbench, [1000, 3040, 3044, 3050]))
    floor = float(re.search(r"measured floor, (\d+)", page["anomalies"].text)[1])
    for section in "measurements", "fleet":
        x = read_axis(page[section], "x")
        assert x(page[section].one("line.floor")["x1"]) == near(floor)
        assert "measured floor" in page[section].one(".keys").text
    bars, x = page["measurements"], read_axis(page["measurements"], "x")
    assert x(bars.one("line.ceiling")["x1"]) == near(3352.3)
    assert x(bars.one(".bar")["x2"]) == near(3044)
    assert bars.one(".value").text == "3044 1000 to 3050 · 90.8%"
    assert page["fleet"].one(".value").text == "3044 GB/s median of 4"
    assert "the median of 4, 3044 GB/s" in page["anomalies"].text


def test_a_host_that_differs_is_shown_by_its_difference(simbench):
    page = report(simbench, run(simbench, fleet_of(a=1, b=1), env=fake_gpus(2, driver="580.1")),
                  run(simbench, fleet_of(c=1), env=fake_gpus(2, driver="535.2")))
    assert page["inventory"].texts("tr")[1].startswith("c GPU driver 535.2 580.1 in 2 of 3")
    assert page["inventory"].texts("h3") == ["a, b 2 alike", "c"]
    assert page["inventory"].texts("dl")[1] == "GPU driver 535.2"


def test_a_failure_that_a_repair_replaced_is_still_shown(simbench):
    page = report(simbench, run(simbench, fleet_of(a=case("bw", "exit 3"))),
                  run(simbench, fleet_of(a=1)), options=["--latest"])
    assert page.root.one(".verdict.good").one(".headline").text.startswith("Passed")
    assert "Set aside for a newer result FAIL_COMMAND bw on a" in page["failures"].text


def test_too_many_lines_are_split_by_a_key(simbench):
    rows = [(size, kind, side, 1) for size in (1024, 2048) for kind in "abcde" for side in "xy"]
    page = report(simbench, run(simbench, manifest_of(
        printing("wide", rows, by=["size_bytes", "kind", "side"]))))
    assert [(figure.one("h4").children[0], figure.one(".keys").text)
            for figure in page["measurements"].all("figure")] == [
        (f"wide · rate · side {side} ", "a b c d e") for side in "xy"]


def test_a_comparison_is_drawn_with_the_figures_of_compare(simbench):
    def job(name, rate):
        return case(name, f"echo rate {rate}.{{repetition}}1", metrics=[metric()], repetitions=4)

    old = run(simbench, manifest_of(job("job", 100), job("gone", 100)))
    new = run(simbench, manifest_of(job("job", 80)))
    for archive in old, new:
        archive.detach_from_host()
    expected = json.loads(simbench("compare", "--json", old.path, new.path, status=1).stdout)
    (row,) = [row for row in expected["rows"] if row["case"] == "job"]
    page = report(simbench, new, options=["--baseline", old.path])
    section, x = page["comparison"], read_axis(page["comparison"], "x")
    assert "1 regressed, 1 missing" in page.root.one(".verdict.bad").text
    assert section.one(".value").text.startswith("-19.9% regressed")
    interval, band = section.one("line.thick"), section.one("line.band")
    assert [x(section.one("circle")["cx"]), x(interval["x1"]), x(interval["x2"])] == pytest.approx(
        [100 * (row[key] - 1) for key in ("ratio", "low", "high")], abs=0.01)
    assert [x(band["x1"]), x(band["x2"])] == near([-2, 2])
    assert section.one("tr").text.startswith("gone · rate missing")
    assert page["provenance"].texts("h3")[:2] == ["run2", "run1 baseline"]
    within = report(simbench, old, options=["--cases", "gone", "job"])["comparison"]
    assert within.one(".lead").texts("b") == ["run1 · gone", "run1 · job"]


def test_several_archives_give_a_trend_from_the_oldest(simbench):
    archives = [simbench.campaign(manifest_of(printing("job", [[rate]]))) for rate in (30, 10, 20)]
    for options in [], ["--latest"]:
        page = report(simbench, *reversed(archives), options=options)
        y = read_axis(page["trend"], "y")
        assert [y(dot["cy"]) for dot in page["trend"].all("circle")] == near([30, 10, 20])
        assert page["provenance"].texts("h3")[:3] == [f"run{i} run {i}" for i in (1, 2, 3)]


def test_degenerate_figures_are_drawn(simbench):
    series = [[0, 0, 0], [7, 7, 7], [-5, 0, -1e-3], [1e300, -1e300, 1], [1.7e308, -1.7e308, 1e308],
              [1e-320, 3e-320, 2e-320], [1e-300, 1, 1e300]]

    def cases(turn):
        return [printing(f"c{i}-{key}", zip(places, values[turn:] + values[:turn]), by=[key])
                for i, values in enumerate(series)
                for key, places in [("n", [-1e300, 0, 1e300]), ("size_bytes", [1, 4096, 1e30]),
                                    ("name", "abc")]]
    archives = [simbench.campaign({"schema_version": 1, "platforms": {
        f"h{i}": {"cases": cases((i + day) % 3)} for i in range(2 - day)}}) for day in range(2)]
    page = report(simbench, *archives)
    assert len(page["measurements"].all("figure")) == 3 * len(series)
    assert not re.search(r"\b(nan|inf)\b", " ".join(
        page[section].text for section in ("measurements", "fleet", "trend")))


def test_a_page_is_bounded_and_says_what_it_leaves_out(simbench):
    page = report(simbench, simbench.campaign(manifest_of(
        case("dense", "seq 5000 | sed 's/.*/rate & &/'",
             metrics=[metric(pattern="^rate (.*) (.*)$", by=["n"])]),
        printing("many", [(f"k{i}", i) for i in range(100)], by=["name"]),
        case("fail-{n}", "echo {n} >&2; exit 1", matrix={"n": list(range(70))})), status=1))
    assert page.path.stat().st_size < 100_000
    assert [" ".join(text.split()[:6]) for text in page.root.texts(".left-out")] == [
        "Left out: 10 of 70 failures.", "Left out: 76 of 100 bars."]
    assert "Thinned" in page["measurements"].one("figure", "dense").text


def test_an_inventory_alone_has_no_empty_sections(simbench):
    page = report(simbench, simbench.campaign(manifest_of(case("a")), command="inventory"))
    assert list(page.sections) == ["inventory", "provenance"]


def test_a_figure_says_where_its_case_did_not_pass(simbench):
    page = report(simbench, run(simbench, fleet_of(
        a=[case("sweep-{n}", "echo rate {n}; test {n} != 3", matrix={"n": [1, 2, 3, 4]},
                metrics=[metric()]),
           rated(5, "slow", metrics=[metric(min=10)]), rated(5, "fine")],
        b=rated(20, "slow", metrics=[metric(min=10)]))))
    assert page["measurements"].one("figure").texts(".unpassed") == [
        "Did not pass: sweep-3 on a (FAIL_COMMAND)"]
    for place in page["measurements"].one("tr", "slow"), page["fleet"].one("figure"):
        assert place.texts(".unpassed") == ["Did not pass: slow on a (FAIL_THRESHOLD)"]
    assert not page["measurements"].one("tr", "fine").all(".unpassed")
    assert "20 1/s higher is better; the better of the middle two" in page["measurements"].text


def test_the_good_rows_of_a_workload_that_crashed_do_not_pass_for_the_whole(simbench, archive):
    cases = [{"id": name, "workload": workload, "params": {"device": "cpu"},
              "env": {"ROWS": str(archive.folder(name) / "work" / "results.csv")}}
             for name, workload in [("seen", "visibility"), ("cells", "memtest")]]
    page = report(simbench, run(simbench, manifest_of(*cases), env=faking_bench(
        'head -c -30 "$ROWS" >results.csv; exit 1')))
    assert page["visibility"].texts(".unpassed") == ["Did not pass: seen on host (FAIL_COMMAND)"]
    assert page["soaks"].one("figure").texts(".unpassed") == ["Did not pass: FAIL_COMMAND"]


def test_a_full_chart_or_table_keeps_the_outlier(simbench):
    def cases(last):
        names = [(f"k{i}", 100) for i in range(30)] + [("odd", last)]
        return [printing("bars", names, by=["name"]),
                printing("lines", [(n, *row) for row in names for n in (1, 2, 3)],
                         by=["n", "name"]),
                *(rated(100, f"c{i}", metrics=[metric(f"m{j}", pattern="^rate (.*)$")
                                               for j in range(30)]) for i in range(7)),
                rated(last, "odd")]
    section = report(simbench, run(simbench, fleet_of(a=cases(100), b=cases(10))))["measurements"]
    assert section.one("figure", "bars · rate").texts(".label")[-1] == "odd"
    assert section.one("figure", "lines · rate").one(".keys").text.endswith(" odd")
    assert section.all("tr")[-1].text.startswith("odd · rate")


def test_a_gpu_that_was_slow_in_one_repetition_is_named(simbench):
    def job(second):
        return rated(f"$(test {{repetition}} = 2 && echo {second} || echo 100)", repetitions=3)

    page = report(simbench, run(simbench, fleet_of(a=job(100), b=job(10), c=job(100))))
    assert page["cases"].texts(".remark") == [
        "warning : bw · rate on b was worse than the median by over a factor of two in 1 of 3 "
        "repetitions"]


def test_a_matrix_over_gpus_is_not_labelled_with_the_first(simbench):
    page = report(simbench, gpu_campaign(simbench, [3000, 3000], cases=[
        {"id": "copy-{gpu}", "workload": "stream", "matrix": {"gpu": [0, 1]},
         "env": {"CUDA_VISIBLE_DEVICES": "{gpu}"},
         "params": {"device": "cuda:0", "kernel": "copy"}}]))
    assert page["fleet"].texts(".label") == page["measurements"].texts(".label") == ["copy"]


def test_a_trend_marks_a_failed_run_and_is_cut_where_runs_are_incomparable(simbench):
    runs = [(100, 2), (101, 2), (case("bw", "exit 1"), 2), (102, 2), (50, 1), (51, 1)]
    figure = report(simbench, *(run(simbench, fleet_of(a=given), env=fake_gpus(gpus))
                                for given, gpus in runs))["trend"].one("figure")
    places = [float(dot["cx"].rstrip("%")) for dot in figure.all("circle")]
    assert [len(piece.all("circle")) for piece in figure.all("g.s0")] == [3, 2]
    assert len(figure.one(".plot").all("path.line")) == 2
    assert places[1] < float(figure.one(".event").one("line")["x1"].rstrip("%")) < places[2]
    assert figure.one("figcaption").text.endswith("not joined: run 5 (visible GPUs: 2 -> 1).")
