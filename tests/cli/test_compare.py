"""`compare` on real archives. The statistics have their own tests in tests/unit/test_ratio.c."""

import json
import signal

import pytest

from harness import (NO_GPU, Simbench, case, check_schema, declared, fake_gpus, manifest_of, metric,
                     parse_json, read_json, schema_errors, wait_until)
from publishing import files_of, make_keys
from remote import fleet, host
from test_verify import edit_evidence

BASE = [100.2, 99.7, 100.1, 99.9]
METADATA = {"direction": "none", "result_scope": "kernel", "timing_boundary": "the loop",
            "units": "1/s", "classification_source": "its manual"}


def times(factor, values=BASE):
    return [round(value * factor, 4) for value in values]


def measured(name="a", values=BASE, rate=None, **keys):
    """A case whose repetitions print these values. It fails at a value of `fail`."""
    script = (f"set -- {' '.join(map(str, values))}; shift $(({{repetition}} - 1)); "
              "echo rate $1; [ $1 != fail ]")
    return case(name, script, metrics=[metric(**rate or {})], repetitions=len(values), **keys)


def run(simbench, *cases, arguments=(), env=NO_GPU, name="host"):
    manifest = {"schema_version": 1, "platforms": {name: {"cases": list(cases)}}}
    process, archive = simbench.start_campaign(manifest, *arguments, env=env)
    assert simbench.finish(process, None).returncode in (0, 1)
    if "--sign" not in arguments:
        archive.detach_from_host()
    return archive


def compare(simbench, *arguments, status):
    paths = [getattr(each, "path", each) for each in arguments]
    document = parse_json(simbench("compare", "--json", *paths, status=status).stdout)
    assert check_schema("compare", document)["passed"] == (status == 0)
    return document


def only_row(simbench, *arguments, status):
    (row,) = compare(simbench, *arguments, status=status)["rows"]
    return row


def verdicts(document):
    return {row["case"]: row["verdict"] for row in document["rows"]}


def changes(document):
    return {change["what"]: (change["a"], change["b"]) for change in document["changes"]}


def alter_inventory(archive, change):
    inventory = archive.inventory()
    change(inventory)
    (archive.path / "host" / "inventory" / "inventory.json").write_text(json.dumps(inventory))
    archive.reseal()


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return run(Simbench(tmp_path_factory.mktemp("base")), measured())


def test_each_verdict_and_the_worst_first(simbench):
    time = {"better": "lower", "unit": "s"}
    a = run(simbench, *(measured(name) for name in ["same", "up", "noisy", "down", "gone"]),
            measured("slower", rate=time), measured("faster", rate=time))
    b = run(simbench, measured("same"), measured("up", times(1.1)), measured("down", times(0.9)),
            measured("noisy", [60, 150, 80, 120]), measured("slower", times(1.5), time),
            measured("faster", times(0.5), time), measured("new"))
    document = compare(simbench, a, b, status=1)
    assert list(verdicts(document).items()) == [
        ("slower", "regressed"), ("down", "regressed"), ("gone", "missing"),
        ("noisy", "inconclusive"), ("faster", "improved"), ("up", "improved"), ("same", "same")]
    row = document["rows"][0]
    assert row["ratio"] == pytest.approx(1.5) and document["corrected_for"] == 6
    assert row["corrected_low"] < row["low"] < 1.5 < row["high"] < row["corrected_high"]
    assert changes(document)["status"] == ("absent", "RECORDED")
    assert schema_errors("compare", {**document, "schema_version": 2})
    text = simbench("compare", a.path, b.path, status=1).stdout
    assert text.endswith("Failed: 2 regressed, 1 missing, 1 inconclusive, 2 improved, 1 same.\n")
    assert "simbench ab" in text


def test_noise_does_not_fail_and_one_repetition_does(simbench, base):
    document = compare(simbench, base, run(simbench, measured(values=[90, 110, 95, 104])), status=0)
    (row,) = document["rows"]
    assert (document["summary"], document["outcome"]) == ("Undecided: 1 inconclusive.", "undecided")
    arguments = [document["b"]["archive"], "--baseline", base.path]
    assert "Undecided: the comparison is not settled" in simbench("report", *arguments).stdout
    assert "<skipped" in simbench("report", "--format", "junit", *arguments).stdout
    assert only_row(simbench, base, arguments[0], "--require-settled", status=1)["fails"]
    assert row["verdict"] == "inconclusive" and row["repetitions_needed"] > 20
    assert f"about {row['repetitions_needed']} repetitions" in row["reason"]
    single = run(simbench, measured(values=[50]))
    for pair in [(base, single), (single, base)]:
        row = only_row(simbench, *pair, status=1)
        assert (row["verdict"], row["low"], row["fails"]) == ("inconclusive", None, True)
        assert "too few repetitions" in row["reason"] and row["repetitions_needed"] > 2
    assert "nothing judged" in compare(simbench, base, single, "--allow-unjudged",
                                       status=0)["summary"]


def test_a_slowdown_cannot_hide_behind_a_stall(simbench):
    slowed = {"cold": ([40, *BASE[:3]], [41, *times(0.75)[:3]], "first repetition"),
              "stalls": ([*BASE, 60, *BASE[:3]], [*times(0.8), 80, 8, 81, 79], "highest and"),
              "worse": ([100, 104, 97], [50, 52, 25], "each repetition")}
    for name, (before, after, words) in slowed.items():
        archive = run(simbench, measured("old", before), measured("new", after))
        row = only_row(simbench, archive, "--cases", "old", "new", status=1)
        assert row["verdict"] == "regressed" and words in row["reason"], name
        assert row["low"] < row["ratio"] < row["high"] < 0.9, name


def test_a_gross_change_fails_though_the_rows_are_too_many_to_prove_it(simbench):
    archive = run(simbench, measured("a", [100, 104, 97]), measured("b", [50, 52, 25]),
                  *(measured(f"{side}{n}") for n in range(12) for side in "ab"))
    row = compare(simbench, archive, "--cases", "a*", "b*", status=1)["rows"][0]
    assert (row["verdict"], row["fails"]) == ("inconclusive", True) and "far apart" in row["reason"]
    compare(simbench, archive, "--cases", "b*", "a*", status=0)


def test_cases_are_paired_by_what_a_star_matches(simbench):
    archive = run(simbench, measured("old-x"), measured("old-y"), measured("old-gone"),
                  measured("new-y", times(0.5)), measured("new-x"), measured("x"), measured("x-2"))
    document = compare(simbench, archive, "--cases", "old-*", "new-*", status=1)
    assert [(row["baseline_case"], row["case"], row["verdict"]) for row in document["rows"]] == [
        ("old-y", "new-y", "regressed"), ("old-gone", "new-gone", "missing"),
        ("old-x", "new-x", "same")]
    document = compare(simbench, archive, "--cases", "x*", "x*-2", status=0)
    assert verdicts(document) == {"x-2": "same"}


def test_a_command_without_figures_is_compared_by_time_and_memory(simbench):
    def hoard(name, mib, **keys):
        return {"id": name, "repetitions": 4, **keys,
                "command": ["dd", "if=/dev/zero", "of=/dev/null", f"bs={mib}M", "count=1"]}

    archive = run(simbench, hoard("old", 1), hoard("new", 96), hoard("out", 96, measure=[]),
                  hoard("one", 96, measure=["max_rss"]))
    rows = {row["metric"]: row
            for row in compare(simbench, archive, "--cases", "old", "new", status=1)["rows"]}
    assert set(rows) == {"wall_time", "cpu_time", "max_rss"}
    assert rows["max_rss"]["verdict"] == "regressed" and rows["max_rss"]["b"]["centre"] > 96 << 20
    assert only_row(simbench, archive, "--cases", "old", "one", status=1)["metric"] == "max_rss"
    assert only_row(simbench, archive, "--cases", "one", "new", status=0)["verdict"] == "same"
    assert compare(simbench, archive, "--cases", "old", "out", status=1)["rows"] == []

    inventory = archive.inventory()
    inventory["memory"]["page_bytes"] = 64 << 10
    (archive.path / "host/inventory/inventory.json").write_text(json.dumps(inventory))
    archive.reseal()
    row = only_row(simbench, archive, "--cases", "one", "new", status=0)
    assert row["threshold_percent"] / 100 * row["a"]["centre"] == pytest.approx(16 << 20, rel=0.01)


def test_the_threshold_and_the_stricter_tolerance(simbench, base):
    slow = run(simbench, measured(values=times(0.95)))
    assert only_row(simbench, base, slow, "--threshold", 10, status=0)["verdict"] == "same"
    lenient = run(simbench, measured(rate={"tolerance": 10}))
    excused = run(simbench, measured(values=times(0.95), rate={"tolerance": 10}))
    assert only_row(simbench, lenient, excused, "--threshold", 1, status=0)["verdict"] == "same"
    row = only_row(simbench, base, excused, status=1)
    assert row["verdict"] == "regressed" and "A allows 2% and B 10%" in row["reason"]


@pytest.mark.parametrize("other, reason", [
    (measured(values=[100.1, "fail", 100.2, 99.9]), "FAIL_COMMAND in 1 of B's 4"),
    (measured(values=["fail"]), "FAIL_COMMAND in 1 of B's 1"),
    (measured(rate={"min": 100}), "FAIL_THRESHOLD in 2 of B's 4"),
    (declared("a"), "SKIP_UNSUPPORTED"),
    (case("a"), "does not have this figure"),
    (measured("renamed"), "does not have this case")])
def test_what_b_lacks_is_missing(simbench, base, other, reason):
    b = run(simbench, other)
    row = only_row(simbench, base, b, "--allow-unjudged", status=1)
    assert row["verdict"] == "missing" and reason in row["reason"] and row["fails"]


def test_a_bound_that_the_baseline_never_kept_costs_b_nothing(simbench):
    def bounded(least):
        return run(simbench, measured(rate={"min": least}))

    never = bounded(200)
    assert only_row(simbench, never, bounded(300), status=0)["verdict"] == "same"
    assert only_row(simbench, bounded(100), never, status=1)["verdict"] == "missing"


def test_figures_that_never_vary(simbench):
    def constant(**values):
        return run(simbench, *(measured(name, [value] * 4, {"better": "lower", "unit": "errors"})
                               for name, value in values.items()))

    document = compare(simbench, constant(errors=0, none=0, ticks=0.01, count=3, debt=-100),
                       constant(errors=9, none=0, ticks=0.01, count=3, debt=-200), status=1)
    assert [(row["case"], row["verdict"], row["ratio"]) for row in document["rows"]] == [
        ("errors", "regressed", None), ("ticks", "inconclusive", 1), ("debt", "improved", 2),
        ("none", "same", None), ("count", "same", 1)]
    assert "too coarse" in document["rows"][1]["reason"]
    assert "exact count" in document["rows"][4]["reason"]
    assert document["rows"][4]["low"] < 1 < document["rows"][4]["high"]


def test_allow_missing_excuses_only_what_it_names(simbench):
    def sized(script):
        return case("sized", f"echo rate 1 100; {script}", repetitions=3,
                    metrics=[metric(by=["size"], pattern="^rate (.*) (.*)$")])

    a = run(simbench, sized("echo rate 2 100; echo rate 3 100"), case("check"))
    b = run(simbench, sized("[ {repetition} = 2 ] || echo rate 2 100"), case("check", "false"))

    def failing(*globs, status=1):
        options = [word for glob in globs for word in ["--allow-missing", glob]]
        return [(row["case"], row["coordinate"])
                for row in compare(simbench, a, b, *options, status=status)["rows"] if row["fails"]]

    assert failing() == failing("host", "rate") == [
        ("sized", "size=2"), ("sized", "size=3"), ("check", "")]
    assert failing("ch*", "*/sized/rate/size=3") == [("sized", "size=2")]
    assert failing("check", "host/sized", status=0) == []


def test_allow_missing_hides_no_regression(simbench, base):
    b = run(simbench, measured(values=[50.1, "fail", 50.2, 49.9]))
    assert only_row(simbench, base, b, "--allow-missing", "*", status=1)["verdict"] == "regressed"


def test_nothing_compared_fails(simbench, base):
    bare = run(simbench, case("check"))
    for a in [bare, base]:
        document = compare(simbench, a, bare, "--allow-unjudged", "--allow-missing", "*", status=1)
        assert "nothing was compared" in document["summary"]
    assert "--repetitions 10" in compare(simbench, bare, bare, status=1)["warnings"][1]


def test_a_baseline_that_failed_leaves_no_case_unwatched(simbench):
    a = run(simbench, measured(), measured("broken", ["fail"]), declared("ported"))
    b = run(simbench, measured(), measured("broken"), measured("ported"))
    assert verdicts(compare(simbench, a, b, status=1)) == {"broken": "inconclusive", "a": "same"}
    assert compare(simbench, a, b, "--allow-unjudged", status=0)["warnings"]


def test_an_interrupted_campaign_does_not_pass(simbench):
    started = simbench.folder / "started"
    process, cut = simbench.start_campaign(manifest_of(
        measured(), case("wait", f"[ {{repetition}} = 1 ] || {{ touch {started}; sleep 300; }}",
                         repetitions=2), case("last")), env=NO_GPU)
    wait_until(started.exists, "the case to start")
    process.send_signal(signal.SIGINT)
    simbench.finish(process, 130)
    whole = run(simbench, measured(), case("wait"), case("last"))
    document = compare(simbench, whole, cut, "--allow-unjudged", status=1)
    assert verdicts(document) == {"a": "missing", "wait": "missing"}
    assert "interrupted" in document["warnings"][0]
    assert verdicts(compare(simbench, cut, whole, status=1)) == {"a": "inconclusive"}


def test_platforms_are_paired_by_name_or_by_option(simbench, base):
    b = run(simbench, measured(), name="other")
    assert "this platform" in only_row(simbench, base, b, status=1)["reason"]
    row = only_row(simbench, "--platforms", "host", "other", base, b, status=0)
    assert (row["baseline_platform"], row["platform"], row["verdict"]) == ("host", "other", "same")
    both = simbench.campaign({"schema_version": 1, "platforms": {
        "x": {"cases": [measured()]}, "y": {"cases": [measured(values=times(0.5))]}}})
    assert only_row(simbench, both, "--platforms=x", "y", status=1)["verdict"] == "regressed"


def test_the_hosts_of_two_platforms_are_paired_by_their_own_names(simbench, fake_ssh):
    archive = simbench.campaign(fleet(
        x=host(simbench, measured(), hosts=["n[1-3]"]),
        y=host(simbench, measured(env={"MODE": "new"}), hosts=["n[2-4]"])))
    document = compare(simbench, archive, "--platforms", "x", "y", status=1)
    assert [(row["baseline_platform"], row["platform"], row["verdict"])
            for row in document["rows"]] == [
        ("x.n1", "y.n1", "missing"), ("x.n2", "y.n2", "same"), ("x.n3", "y.n3", "same")]
    assert [(change["b"], change["platform_count"]) for change in document["changes"]] == [
        ("new", 2), ("y.n4", 0)]


@pytest.mark.parametrize("keys, reason, has_ratio", [
    ({"rate": {"unit": "1/ms"}}, "unit: 1/s -> 1/ms", False),
    ({"rate": {"better": "lower"}}, "better: higher -> lower", False),
    ({"performance_metadata": METADATA}, "timing boundary: not set -> the loop", True),
    ({"performance_metadata": METADATA}, "scope: not set -> kernel", True),
    ({"result_scope": "phase"}, "result_scope: not set -> phase", True)])
def test_another_definition_is_incomparable(simbench, base, keys, reason, has_ratio):
    b = run(simbench, measured(values=times(2), **keys))
    row = only_row(simbench, base, b, status=1)
    assert (row["verdict"], row["ratio"]) == ("incomparable", None) and reason in row["reason"]
    row = only_row(simbench, base, b, "--across-hardware", "--allow-unjudged", status=0)
    assert row["verdict"] == "incomparable"
    assert row["ratio"] == (pytest.approx(2) if has_ratio else None)


@pytest.mark.parametrize("section, key, value, name, verdict", [
    ("cpu", "name", "Another CPU", "CPU", "incomparable"),
    ("cpu", "governors", ["odd"], "CPU governor", "incomparable"),
    ("kernel", "release", "9.9", "kernel", "same"),
    ("kernel", "hostname", "elsewhere", "host name", "same"),
    ("repo", "commit", "a" * 40, "commit", "same")])
def test_hardware_bars_a_verdict_and_software_is_listed(simbench, base, section, key, value, name,
                                                        verdict):
    b = run(simbench, measured())
    alter_inventory(b, lambda found: found[section].update({key: value}))
    document = compare(simbench, base, b, "--across-hardware", status=int(verdict != "same"))
    assert verdicts(document) == {"a": verdict} and changes(document)[name][1] in str(value)
    assert (name in document["rows"][0]["reason"]) == (verdict != "same")


def stream(name, **params):
    return {"id": name, "workload": "stream", "repetitions": 2,
            "params": {"kernel": "copy", "size": "64KiB", "threads": 1, "max_time": "1ms",
                       "stores": "cached", "access": "sequential", **params}}


def barred(document):
    return {row["case"]: row["reason"] for row in document["rows"]
            if row["verdict"] == "incomparable"}


def test_a_gpu_matters_to_the_rows_that_could_use_it(simbench):
    cases = [measured(), measured("blind", env={"CUDA_VISIBLE_DEVICES": ""}), stream("cpu")]
    a = run(simbench, *cases, env=fake_gpus(2))
    b = run(simbench, *cases, env=fake_gpus(2, driver="999.1"))
    document = parse_json(simbench("compare", "--json", a.path, b.path, status=None).stdout)
    assert barred(document) == {} and changes(document)["GPU driver"][1] == "999.1"
    alter_inventory(b, lambda found: found["gpus"]["devices"][1].update(power_limit_w=300))
    assert barred(compare(simbench, a, b, status=1)) == {"a": "power limit: 650 W -> 300 W"}
    fewer = run(simbench, *cases, env=fake_gpus(1))
    assert barred(compare(simbench, a, fewer, status=1)) == {"a": "visible GPUs: 2 -> 1"}
    assert "CUDA_VISIBLE_DEVICES" in barred(compare(simbench, a, "--cases", "a", "blind",
                                                    status=1))["blind"]


def test_parameters_are_compared_by_their_value(simbench):
    a = run(simbench, stream("spelled"), stream("larger"))
    b = run(simbench, stream("spelled", size=65536, seed=1), stream("larger", size="128KiB"))
    assert barred(compare(simbench, a, b, status=1)) == {
        "larger": "parameter size: 65536 -> 131072"}


def test_another_drive_is_incomparable(simbench):
    a, b = (run(simbench, {"id": "s", "workload": "storage", "params": {
        "path": "{scratch}/data", "size": "2MiB", "block_size": "64KiB", "max_time": "1ms",
        "depth": 1, "mode": "direct", "pattern": "random"}}) for _ in range(2))
    if a.statuses == ["SKIP_PRECONDITION"]:
        pytest.skip(a.row("s")["reason"])
    assert barred(compare(simbench, a, b, status=1)) == {}
    edit_evidence(b, b.row("s")["directory"] + "/", "work/storage.json", '"model":',
                  '"model": "Another", "x":')
    b.reseal()
    assert barred(compare(simbench, a, b, status=1))["s"].endswith("-> Another")


def test_interleaved_cases_are_paired_when_the_host_drifts(simbench):
    drift = [80.3, 120.2, 95.4, 140.7, 70.9, 110.6]
    archive = run(simbench, measured("old", drift), measured("new", times(0.95, drift)),
                  case("other", "false"))
    document = compare(simbench, archive, "--cases", "old", "new", status=1)
    (row,) = document["rows"]
    assert (row["baseline_case"], row["case"], row["verdict"]) == ("old", "new", "regressed")
    assert row["paired"] and "command" in changes(document) and "twice" not in str(document)


def test_a_change_that_the_host_could_have_made_is_inconclusive(simbench):
    a, b = (run(simbench, case("a", repetitions=4)) for _ in range(2))
    for archive, slowness in (a, 1), (b, 2):
        for number, row in enumerate(archive.cases):
            path = archive.path / row["directory"] / "case.json"
            record = read_json(path)
            record["resources"].update(user_s=slowness * (1 + number / 1000), system_s=0)
            record["host_state"].update(probe_s=slowness * 1e-4, cpu_wait_s=0, steal_s=0)
            path.write_text(json.dumps(record))
        archive.reseal()
    document = parse_json(simbench("compare", "--json", a.path, b.path, status=None).stdout)
    (row,) = [row for row in document["rows"] if row["metric"] == "cpu_time"]
    assert (row["verdict"], row["fails"]) == ("inconclusive", False)
    assert row["reason"] == ("the host ran 100% slower for B, which could explain this; "
                             "'simbench ab' can tell")


def test_one_thing_measured_twice_is_said(simbench, base):
    def twin(name, **keys):
        return case(name, "echo rate 100 | tee {work}/out", metrics=[metric()], repetitions=2,
                    **keys)

    archive = run(simbench, twin("old"), twin("new"), twin("tuned", env={"MODE": "fast"}))
    for form in ["text", "markdown", "json"]:
        assert "same command and environment" in simbench(
            "compare", archive.path, "--cases", "old", "new", "--format", form).stdout
    document = compare(simbench, archive, "--cases", "old", "tuned", status=0)
    assert document["warnings"] == []
    assert changes(document) == {"environment MODE": ("not set", "fast")}
    assert "same campaign" in compare(simbench, base, base, status=0)["warnings"][0]


def test_thousands_of_rows_are_short_and_text_stays_text(simbench):
    def many(last):
        script = f"seq -f 'rate %g 100' 3000; printf 'rate <b>|\\033[2J@me {last}\\n'"
        return run(simbench, case("many", script, repetitions=5, env={"X": f"<i>{last}\n#"},
                                  metrics=[metric(by=["n"], pattern="^rate (.*) (.*)$")]))

    arguments = ["compare", many(100).path, many(50).path]
    text = simbench(*arguments, status=1).stdout
    assert len(text.splitlines()) < 30 and "\033" not in text and "11 of 3001 rows" in text
    assert text.index("regressed") < text.index("same ")
    assert len(simbench(*arguments, "--all", status=1).stdout.splitlines()) > 3001
    page = simbench(*arguments, "--format", "markdown", status=1).stdout
    assert not any(markup in page.replace("\\<", "") for markup in ["<b>", "<i>", "\033", "\n#"])
    rows = [line.replace("\\|", "") for line in page.splitlines() if line.startswith("|")]
    assert len(rows) == 13 and {line.count("|") for line in rows} == {9}


def test_archives_are_verified_first(simbench, base):
    b = run(simbench, measured())
    table = b.path / "metrics.csv"
    table.write_text(table.read_text().replace("99.7", "199.7"))
    for pair in [(base.path, b.path), (b.path, base.path)]:
        result = simbench("compare", *pair, "--allow-unjudged", status=1)
        assert result.stdout == "" and "altered" in result.stderr
    (b.path / "campaign.json").write_text(json.dumps({**b.campaign, "schema_version": 99}))
    b.reseal()
    assert "99" in simbench("compare", base.path, b.path, status=2).stderr


def test_a_url_and_a_key(simbench, server, base):
    private, public = make_keys(simbench.folder)
    a, b = (run(simbench, measured(), arguments=["--sign", private]) for _ in range(2))
    server.files.update({f"/a/{name}": content for name, content in files_of(a.path).items()})
    url = f"{server.url}/a"
    document = compare(simbench, url, b, "--key", public, status=0)
    assert document["a"]["archive"] == url and verdicts(document) == {"a": "same"}
    assert "untrusted" in simbench("compare", url, base.path, "--key", public, status=1).stderr


@pytest.mark.parametrize("arguments, message", [
    ([], "two archives"), (["A", "A"], "two archives"), (["--cases", "a", "a"], "different names"),
    (["--cases", "a"], "two names"), (["--platforms", "host", "--json"], "two names"),
    (["--cases", "a*", "b"], "one * in each"), (["--cases", "a*", "b*"], "has no case 'b*'"),
    (["--cases", "a", "b"], "has no case 'b'"), (["A", "--platforms", "host", "hots"], "'host'"),
    (["A", "--threshold", "-1"], "--threshold"), (["A", "--threshold", "nan"], "--threshold"),
    (["A", "--json", "--format", "markdown"], "exclude"), (["absent"], "absent")])
def test_bad_usage(simbench, base, arguments, message):
    words = [base.path if word == "A" else word for word in arguments]
    result = simbench("compare", base.path, *words, status=2)
    assert result.stdout == "" and message in result.stderr
