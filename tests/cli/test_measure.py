"""The figures that simbench takes itself, and the summary that ends a run."""

import json
import re

from harness import case, manifest_of, metric


def test_measures_are_figures_with_thresholds_that_verify_holds_to_the_record(simbench):
    archive = simbench.campaign(manifest_of(
        case("all", "echo rate 3", metrics=[metric()],
             measure=["wall_time", "cpu_time", "max_rss"], thresholds={"wall_time": {"max": 1e6}}),
        case("big", measure=["max_rss"], thresholds={"max_rss": {"max": 1}}),
        case("plain"), case("none", measure=[])), status=1)
    assert archive.statuses == ["RECORDED", "FAIL_THRESHOLD", "RECORDED", "RECORDED"]
    assert [(row["case"], row["metric"], row["unit"], row["better"])
            for row in archive.metrics] == [
        ("all", "rate", "1/s", "higher"), ("all", "wall_time", "s", "lower"),
        ("all", "cpu_time", "s", "lower"), ("all", "max_rss", "B", "lower"),
        ("big", "max_rss", "B", "lower")]
    record = archive.record("all")
    assert float(archive.metrics[1]["value"]) == record["duration_s"]
    assert int(archive.metrics[3]["value"]) == record["resources"]["max_rss_bytes"]
    state = archive.record("plain")["host_state"]
    assert set(state) == {"probe_s", "cpu_wait_s", "steal_s", "disk_wait_s"}
    assert state["probe_s"] > 0 and all(value is None or value >= 0 for value in state.values())
    assert re.search(r"plain +RECORDED .* wall_time .*, cpu_time .*, max_rss ",
                     archive.output.stdout)
    assert re.search(r"none +RECORDED +[\d.]+ \S+ *\n", archive.output.stdout)

    record["measurements"][1]["value"] *= 2
    (archive.folder("all") / "case.json").write_text(json.dumps(record))
    archive.reseal()
    result = simbench("verify", archive.path, status=1)
    assert "its figures are not those" in result.stdout + result.stderr


def test_a_counter_is_either_measured_or_missed_in_words(simbench):
    archive = simbench.campaign(manifest_of(
        case("also", measure=["wall_time", "energy"]), case("only", measure=["energy"]),
        case("bound", measure=["wall_time", "energy"], thresholds={"energy": {"min": 0}})),
        status=None)
    has_energy = "energy_j" in archive.record("also")["resources"]
    assert archive.statuses == ["RECORDED"] + ["RECORDED" if has_energy else "FAIL_CONTRACT"] * 2
    assert any(row["metric"] == "energy" for row in archive.metrics) == has_energy
    assert ("warning: 'energy' was not measured: it needs" in archive.output.stdout) != has_energy


def test_a_run_ends_with_each_case_once_with_its_median_and_spread(simbench):
    archive = simbench.campaign(manifest_of(
        case("good", "echo rate $(({repetition} * {repetition}))", metrics=[metric()]),
        case("mixed", "test {repetition} != 2 && echo rate 7", metrics=[metric()]),
        case("bad", "exit 3"), case("plain")), "--repetitions", 3, status=1)
    rows = [re.sub(r" +", " ", line).strip() for line in archive.output.stdout.splitlines()]
    for row, pattern in zip(rows[1:], [
            r"host good 3 RECORDED .* rate 4 1/s, median of 3, from 1 to 9",
            r"host mixed 2 RECORDED, 1 FAIL_COMMAND .* repetition 2: the command exited with .* 1",
            r"rate 7 1/s, median of 2, from 7 to 7",
            r"host bad 3 FAIL_COMMAND \S+ \S+ the command exited with status 3",
            r"host plain 3 RECORDED .* wall_time .*s, median of 3, from .*s to .*s",
            r"cpu_time .*, median of 3, from .*", r"max_rss .*B", r""]):
        assert re.fullmatch(pattern, row)
    assert rows[9].startswith("Campaign failed")


def test_the_starter_is_short_passes_and_can_be_compared(simbench):
    text = simbench("init").stdout
    assert len(text.splitlines()) < 20
    archive = simbench.campaign(text, "--repetitions", 2)
    assert "sort wall_time" in simbench("compare", archive.path, archive.path, status=None).stdout
