"""simbench history, on series of real campaigns."""

import csv
import io
import json
import re
import shutil

import pytest

from harness import (Archive, Checkout, Simbench, case, check_schema, fake_gpus, manifest_of,
                     metric, parse_json)

JITTER = [1, 1.003, 0.998, 1.001, 0.997, 1.002, 1, 0.999, 1.002, 0.998, 1.001, 1]
# Rates, so higher is better. None is a night without the figure.
FIGURES = {
    "steady": [100] * 12,
    "step": [100] * 7 + [80] * 5,
    "creep": [100 - 1.5 * night for night in range(12)],
    "repaired": [100] * 4 + [70] * 4 + [100] * 4,
    "bad-night": [100] * 5 + [40] + [100] * 6,
    "bad-end": [100] * 11 + [40],
    "gone": [100] * 9 + [None] * 3,
    "new": [None] * 10 + [100] * 2,
    "=1+1|*x*": [0] * 6 + [5] * 6,
}


def run(simbench, name, *cases, options=(), status=0, **keys):
    """A campaign without the harness's audit, which would take most of the time."""
    simbench("run", "--manifest", simbench.write(manifest_of(*cases)), "--execute", "--output",
             simbench.folder / "results", "--run-id", name, *options, status=status, **keys)
    Archive(simbench.folder / "results" / name).detach_from_host()
    return simbench.folder / "results" / name


def rate(value, **keys):
    return case("job", f"echo rate {value}", metrics=[metric(**keys)])


def nights_of(simbench, *cases):
    return [run(simbench, f"n{i}", each) for i, each in enumerate(cases)]


def history(simbench, archives, *options, status):
    result = simbench("history", "--format", "json", *options, *archives, status=status)
    return check_schema("history", parse_json(result.stdout))


def brief(changes):
    return [(each["state"], each["kind"], each["first_run"]) for each in changes]


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Twelve archives of FIGURES, whose names sort against their age, and the commit of each."""
    simbench = Simbench(tmp_path_factory.mktemp("nights"))
    checkout = Checkout(simbench.folder / "source")
    commits = {}
    for night, jitter in enumerate(JITTER):
        checkout.commit()
        lines = "".join(f"{name} {values[night] * jitter:.3f}\n"
                        for name, values in FIGURES.items() if values[night] is not None)
        job = case("job", f"cat {simbench.write(lines, 'figures')}",
                   metrics=[metric(by=["n"], pattern="^(.*) (.*)$")])
        manifest = simbench.write({**manifest_of(job, repo_root=str(checkout.path))})
        simbench("run", "--manifest", manifest, "--execute", "--output", simbench.folder,
                 "--run-id", f"n{99 - night}", "--repetitions", 1 + night % 2)
        Archive(simbench.folder / f"n{99 - night}").detach_from_host()
        commits[simbench.folder / f"n{99 - night}"] = checkout.head
    return commits


def test_it_names_each_change_with_its_run_and_commits(simbench, nights):
    found = history(simbench, sorted(nights), status=1)
    assert [each["run_id"] for each in found["runs"]] == [path.name for path in nights]
    assert [(each["coordinate"][:5], *brief([each])[0]) for each in found["changes"]] == [
        ("n=cre", "regressed", "creep", "n98"), ("n=ste", "regressed", "step", "n92"),
        ("n=rep", "repaired", "step", "n95"), ("n=%3D", "improved", "step", "n93"),
        ("n=rep", "improved", "step", "n91")]
    step = found["changes"][1]
    assert (step["platform"], step["case"], step["metric"]) == ("host", "job", "rate")
    assert step["ratio"] == pytest.approx(0.8, rel=0.005)
    assert [step["commit_before"], step["commit_after"]] == list(nights.values())[6:8]
    assert (found["changes"][3]["ratio"], found["changes"][3]["before"]) == (None, 0)
    assert [(each["coordinate"], each["first_run"]) for each in found["unconfirmed"]] == [
        ("n=bad-end", "n88")]
    assert [(each["coordinate"], each["last_run"]) for each in found["missing"]] == [
        ("n=gone", "n91")]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_people_are_told_the_same(simbench, nights, form):
    text = simbench("history", "--format", form, *nights, status=1).stdout.replace("\\", "")
    before, after = list(nights.values())[6:8]
    assert re.search(rf"regressed.*n=step.*step.*-20\.0%.*n92.*{before[:10]}\.\.{after[:10]}", text)
    assert "Missing since n90 (3 runs): job rate n=gone." in text
    assert ("Failed: 2 of 9 figures stand worse than before; 1 worse but unconfirmed; 1 missing "
            "from the last run; 1 with too few comparable runs.") in text


def test_a_repair_and_a_bad_last_night_do_not_fail_and_are_no_plain_pass(simbench, nights):
    found = history(simbench, nights, "--threshold", 25, status=0)
    assert ("repaired", "step", "n95") in brief(found["changes"]) and found["unconfirmed"]
    assert found["summary"].startswith("No regression shown")


def test_the_table_has_every_value_once(simbench, nights):
    first = next(iter(nights))
    copy = shutil.copytree(first, simbench.folder / "copy")
    result = simbench("history", "--format", "csv", *nights, first, copy, status=1)
    rows = list(csv.DictReader(io.StringIO(result.stdout), strict=True))
    assert [(row["run"], row["commit"], int(row["repetition"]), float(row["value"]))
            for row in rows if row["coordinate"] == "n=steady"] == [
        (path.name, commit, 1 + i, round(100 * JITTER[night], 3))
        for night, (path, commit) in enumerate(nights.items()) for i in range(1 + night % 2)]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT.*Z", row["time"]) for row in rows)
    assert "Failed: 2 of 9" in result.stderr


def test_the_report_marks_the_changes(simbench, nights):
    page = simbench("report", "--format", "html", *nights).stdout
    trend = page[page.index('<section id="trend"'):].partition("</section>")[0]
    assert re.findall(r'class="event (\w+)"', trend) == [
        "bad", "warn", "good", "bad", "good", "mute"]
    assert "step stepped by -20.0% at run 8 (regressed; commits " in trend
    assert "over runs 2 to 12" in trend


def test_too_few_runs_or_no_figure_is_no_pass(simbench, nights):
    first, second, third = list(nights)[:3]
    found = history(simbench, [first, second, third, first, second], status=1)
    assert (found["verdict"], len(found["runs"])) == ("undecided", 3)
    failed = run(simbench, "failed", case("job", "exit 1"), status=1)
    assert "Undecided: these archives have no figure" in simbench("history", failed,
                                                                  status=1).stdout
    assert "needs an ARCHIVE" in simbench("history", status=2).stderr


def test_the_first_archive_that_is_altered_is_named(simbench, nights):
    copies = [shutil.copytree(path, simbench.folder / path.name) for path in list(nights)[:4]]
    for copy in copies[1:3]:
        (copy / "metrics.csv").write_text("")
    result = simbench("history", *copies, status=1)
    assert f"{copies[1]} is altered" in result.stderr and not result.stdout


def test_archives_may_be_urls(simbench, server, nights):
    first, *rest = nights
    simbench("publish", first, "--to", f"{server.url}/first")
    found = history(simbench, [*rest, f"{server.url}/first"], status=1)
    assert found["runs"][0]["archive"] == f"{server.url}/first"
    assert found["changes"] == history(simbench, nights, status=1)["changes"]


def test_other_hardware_is_no_regression_and_hides_none(simbench):
    runs = [(100, 2), (50, 1), (101, 2), (50.2, 1), (99, 2), (49.9, 1), (100, 2), (50.1, 1),
            (30, 1), (30.1, 1), (100, 2)]
    archives = [run(simbench, f"n{i}", rate(f"{value:.2f}"), env=fake_gpus(gpus))
                for i, (value, gpus) in enumerate(runs)]
    found = history(simbench, archives[:8], status=0)
    assert found["changes"] == [] and found["summary"].startswith("No regression shown")
    assert [(each["first_run"], each["what"]) for each in found["setup_changes"]] == [
        ("n1", "visible GPUs: 2 -> 1")]
    assert brief(history(simbench, archives, status=1)["changes"]) == [("regressed", "step", "n8")]


def test_a_new_unit_and_a_failed_night_are_said(simbench):
    archives = nights_of(simbench, *[rate("5000.0")] * 4, rate("5.0", unit="1/ms"))
    archives.append(run(simbench, "broken", case("job", "exit 1"), status=1))
    text = simbench("history", *archives).stdout
    for part in ["changed at n4, for 1 figure (unit: 1/s -> 1/ms)", "Missing since broken (1 run)",
                 "1 run did not pass", "No regression shown"]:
        assert part in text


def test_a_tolerance_holds_unless_it_came_with_the_change(simbench):
    strict, *tolerant = nights_of(simbench, rate("100.0"), *[rate("100.0", tolerance=20)] * 3,
                                  *[rate("90.0", tolerance=20)] * 3)
    assert history(simbench, tolerant, status=0)["changes"] == []
    late = [run(simbench, f"late{i}", rate("90.0")) for i in range(2)]
    assert brief(history(simbench, [strict, *tolerant[:3], *late], status=1)["changes"]) == [
        ("regressed", "step", "late0")]


def test_a_command_without_figures_is_followed_by_time_and_memory(simbench):
    small, large = (case("job", f"dd if=/dev/zero of=/dev/null bs={size} count=1")
                    for size in ("16M", "48M"))
    found = history(simbench, nights_of(simbench, *[small] * 4, *[large] * 4), status=1)
    assert [each["metric"] for each in found["figures"]] == ["cpu_time", "max_rss", "wall_time"]
    assert brief(each for each in found["changes"] if each["metric"] == "max_rss") == [
        ("regressed", "step", "n4")]


def test_imported_results_have_a_history(simbench):
    for night, time in enumerate([1000, 1010, 990, 1300, 1310, 1290]):
        simbench("import", "--reader", "go-test", "--output", "results", "--run-id", f"n{night}",
                 simbench.write(f"BenchmarkSort-8 1000 {time} ns/op\nPASS\n", "out.txt"))
    (change,) = history(simbench, (simbench.folder / "results").glob("n*"), status=1)["changes"]
    assert (change["metric"], change["first_run"], change["commit_after"]) == ("time", "n3", None)


@pytest.mark.parametrize("hosts, works, states", [
    ("1111122222", "1111111111", ["host"]), ("1111122222", "1111188888", ["regressed"]),
    ("1111111111", "1111122222", ["regressed"]),
    ("2222222111", "1111222222", ["regressed", "host"])])
def test_a_change_that_the_host_could_have_made_fails_nothing(simbench, hosts, works, states):
    archives = nights_of(simbench, *[case("job")] * len(hosts))
    for path, host, work, jitter in zip(archives, hosts, works, JITTER):
        (file,) = path.glob("*/cases/*/case.json")
        record = parse_json(file.read_text())
        record["resources"].update(user_s=int(host) * int(work) * jitter, system_s=0)
        record["host_state"].update(probe_s=int(host) * 1e-4, cpu_wait_s=0, steal_s=0)
        file.write_text(json.dumps(record))
        Archive(path).reseal()
    found = history(simbench, archives, status=None)
    assert [each["state"] for each in found["changes"] + found["unconfirmed"]
            if each["metric"] == "cpu_time"] == states


def test_an_unfinished_night_is_left_out_and_equal_ids_go_by_their_paths(simbench):
    archives = []
    for night, value in enumerate([100, 101, 99, 100, 50, 51, 50]):
        archives.append(run(simbench, "nightly", rate(value)).rename(simbench.folder / f"d{night}"))
    (archives[-1] / "SHA256SUMS").unlink()
    (change,) = history(simbench, archives, status=1)["changes"]
    assert change["first_run"] == str(archives[4])
    assert "d6, which is unfinished" in simbench("history", *archives, status=1).stdout
    assert "unfinished" in simbench("history", archives[-1], status=1).stderr
