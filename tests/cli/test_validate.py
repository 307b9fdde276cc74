"""Bad manifests: each gets a message with the file, the place and the mend, and nothing runs."""

import json
import re

import pytest

from harness import REPO, case, declared, manifest_of, metric, read_tree

METADATA = {"direction": "none", "result_scope": "end_to_end", "timing_boundary": "the process",
            "units": "1/s", "classification_source": "its output"}
STREAM = {"id": "a", "workload": "stream"}


def with_case(**keys):
    return manifest_of({**case("a"), **keys})


def with_platform(**keys):
    return manifest_of(case("a"), **keys)


def with_top(**keys):
    return {**with_case(), **keys}


def faults_of(simbench, content):
    """The lines that `validate` prints about a manifest that it refuses."""
    simbench.write(content, "m.json")
    result = simbench("validate", "m.json", status=2)
    return [line for line in result.stderr.splitlines() if re.search(r"\.json:\d+:\d+: ", line)]


# A manifest, then the words that one fault must have.
BAD = {
    "not an object": ([], "object"),
    "no version": ({"platforms": with_case()["platforms"]}, "schema_version"),
    "later version": (with_top(schema_version=2), "schema_version", "2"),
    "version as text": (with_top(schema_version="1"), "schema_version"),
    "top key": (with_top(catalogue={}), "catalogue", "did you mean 'catalog'"),
    "platforms as list": (with_top(platforms=[]), "platforms", "object"),
    "include as text": (with_top(include="builtin"), "include", "list"),
    "missing include": (with_top(include=["absent.json"]), "include[0]", "absent.json"),
    "catalog id": (with_top(catalog={"a b": {"command": ["true"]}}), "a b"),
    "unused catalog entry": (with_top(catalog={"x": {"comand": ["true"]}}), "catalog.x.comand"),
    "misspelt removal": ({"include": ["builtin"], **manifest_of(
        {"use": "cpu-stream", "sute": None})}, "sute", "did you mean 'suite'"),
    "misspelt removed parameter": ({"include": ["builtin"], **manifest_of(
        {"use": "cpu-stream", "params": {"max_tim": None}})}, "did you mean 'max_time'"),
    "platform key": (with_platform(bakend="cpu"), "platforms.host.bakend", "mean 'backend'"),
    "transport": (with_platform(transport="rsh"), "transport", "ssh"),
    "backend": (with_platform(backend="rocm"), "backend", "cuda"),
    "ssh without host": (with_platform(transport="ssh"), "host"),
    "host on local": (with_platform(host="node"), "platforms.host.host"),
    "host as option": (with_platform(transport="ssh", host="-oProxyCommand=x"), "host.host"),
    "host and hosts": (with_platform(transport="ssh", host="a", hosts=["b"]), "hosts"),
    "backward range": (with_platform(transport="ssh", hosts=["n[9-1]"]), "host.hosts", "n[9-1]"),
    "open range": (with_platform(transport="ssh", hosts=["n[1-"]), "host.hosts", "n[1-"),
    "host twice": (with_platform(transport="ssh", hosts=["n[1-2]", "n2"]), "n2"),
    "probe as text": (with_platform(probes={"p": "pip freeze"}), "probes.p"),
    "empty probe": (with_platform(probes={"p": []}), "probes.p"),
    "hardware key": (with_platform(expected_hardware={"gpu_cuont": 1}), "mean 'gpu_count'"),
    "hardware size": (with_platform(expected_hardware={"min_memory": "lots"}), "min_memory"),
    "gpu count": (with_platform(expected_hardware={"gpu_count": -1}), "gpu_count"),
    "cases as object": (with_top(platforms={"p": {"cases": {}}}), "cases", "list"),
    "case as number": (manifest_of(7), "cases[0]"),
    "unknown catalog id": ({**manifest_of("alpah"), "catalog": {"alpha": {"command": ["true"]}}},
                           "cases[0]", "did you mean 'alpha'"),
    "unknown use": (manifest_of({"use": "nothing"}), "cases[0]", "nothing"),
    "no id": (manifest_of({"command": ["true"]}), "cases[0]", "id"),
    "id twice": (manifest_of(case("twin"), case("twin")), "cases[1]", "twin"),
    "id twice by matrix": (manifest_of(case("a-1"), case("a-{n}", matrix={"n": [1]})), "a-1"),
    "id with repetition": (with_case(id="a-{repetition}"), "id", "repetition"),
    "id spoilt by matrix": (with_case(id="a-{n}", matrix={"n": ["../x"]}), "../x"),
    "case key": (with_case(timeot=1), "cases[0].timeot", "did you mean 'timeout'"),
    "key in other case": (with_case(Timeout=1), "Timeout", "did you mean 'timeout'"),
    "no command": (manifest_of({"id": "a"}), "command"),
    "empty command": (with_case(command=[]), "command"),
    "empty program": (with_case(command=[""]), "command"),
    "command as text": (with_case(command="ls -l"), "command", "list"),
    "list in command": (with_case(command=["ls", ["-l"]]), "command[1]"),
    "command and workload": (with_case(workload="stream"), "workload", "command"),
    "params without workload": (with_case(params={"size": 1}), "params"),
    "workload": (manifest_of({**STREAM, "workload": "steam"}), "did you mean 'stream'"),
    "param": (manifest_of({**STREAM, "params": {"kernal": "copy"}}), "params.kernal", "'kernel'"),
    "param value": (manifest_of({**STREAM, "params": {"kernel": "trad"}}), "kernel", "triad"),
    "param from matrix": (manifest_of({**STREAM, "id": "a-{s}", "matrix": {"s": ["1MiB", "big"]},
                                       "params": {"size": "{s}"}}), "size", "big"),
    "threshold name": (with_case(metrics=[metric()], thresholds={"rtae": {"min": 1}}), "'rate'"),
    "workload threshold": (manifest_of({**STREAM, "thresholds": {"zzz": {"min": 1}}}), "zzz"),
    "state": (with_case(state="skip"), "state", "unsupported"),
    "skip without reason": (with_case(state="unsupported", command=[]), "reason"),
    "skip with empty reason": (manifest_of(declared("a", "external_setup", reason="")), "reason"),
    "skip with command": (manifest_of(declared("a", command=["true"])), "command"),
    "profiles as text": (with_case(profiles="full"), "profiles", "list"),
    "required as text": (with_case(required="yes"), "required"),
    "no repetitions": (with_case(repetitions=0), "repetitions", "0"),
    "half a repetition": (with_case(repetitions=1.5), "repetitions"),
    "repetitions wrap": (with_case(repetitions=2**32 + 1), "repetitions", "4294967297"),
    "no time": (with_case(timeout=0), "timeout"),
    "negative time": (with_case(timeout=-1), "timeout"),
    "time unit": (with_case(timeout="5 fortnights"), "timeout", "ms"),
    "timeout below soak": (with_case(timeout="1m", soak={"duration": "1h"}), "timeout"),
    "timeout at the end of a soak": (with_case(timeout="1h", soak={"duration": "1h"}), "timeout",
                                     "no time to stop"),
    "soak that cuts a workload off": (manifest_of({
        "id": "a", "workload": "stream", "params": {"duration": "1h"},
        "soak": {"max_duration": "1m"}}), "soak", "workload's duration"),
    "soak without end": (with_case(soak={}), "soak", "duration"),
    "exit grace": (with_case(exit_grace="soon"), "exit_grace"),
    "env as list": (with_case(env=["A=1"]), "env", "object"),
    "env name": (with_case(env={"A=B": "1"}), "A=B"),
    "env value": (with_case(env={"A": ["1"]}), "env.A"),
    "requires key": (with_case(requires={"program": ["ls"]}), "did you mean 'programs'"),
    "requires as text": (with_case(requires={"programs": "ls"}), "requires.programs", "list"),
    "negative gpus": (with_case(requires={"gpus": -1}), "requires.gpus"),
    "size wraps": (with_case(requires={"min_memory": 2**64 + 1}), "min_memory"),
    "matrix not in id": (with_case(matrix={"size": [1, 2]}), "size", "id"),
    "empty matrix list": (with_case(id="a-{n}", matrix={"n": []}), "matrix.n"),
    "matrix value": (with_case(id="a-{n}", matrix={"n": [[1]]}), "matrix.n[0]"),
    "matrix hides placeholder": (with_case(id="a-{work}", matrix={"work": [1]}), "work"),
    "placeholder": (with_case(command=["ls", "{wrok}"]), "command[1]", "wrok", "work"),
    "placeholder in env": (with_case(env={"A": "{nope}"}), "env.A", "nope"),
    "placeholder in cwd": (with_case(cwd="{nope}"), "cwd", "nope"),
    "placeholder in requires": (with_case(requires={"files": ["{nope}"]}), "files[0]", "nope"),
    "placeholder in artifact": (with_case(artifacts=[{"path": "{nope}"}]), "path", "nope"),
    "artifact above work": (with_case(artifacts=[{"path": "../case.json"}]), "artifacts[0].path"),
    "artifact in repo": (with_case(artifacts=[{"path": "{repo}/f"}]), "artifacts[0].path"),
    "metric pattern": (with_case(metrics=[metric(pattern="(")]), "metrics[0].pattern"),
    "no metadata": (with_case(suite="performance", metrics=[metric()]), "performance_metadata"),
    "no evidence": (with_case(suite="performance", performance_metadata=METADATA), "metric"),
    **{f"no {key}": (with_case(suite="performance", metrics=[metric()], performance_metadata={
        other: text for other, text in METADATA.items() if other != key}), key)
       for key in METADATA},
    **{f"starts with {program}": (with_case(command=[program, "true"]), "command", program[-2:])
       for program in ["sudo", "doas", "su", "pkexec", "/usr/bin/sudo"]},
    "sudo by matrix": (with_case(id="a-{p}", matrix={"p": ["sudo"]}, command=["{p}"]), "sudo"),
    **{f"id {name[:9]!r}": (with_case(id=name), "cases[0].id")
       for name in ["", "-a", ".a", "a/b", "a b", "é", "a\n", "a" * 101]},
    **{f"platform {name[:22]}": (with_top(platforms={name: {"cases": [case("a")]}}), name)
       for name in ["..", "a/b", "p" * 101, "campaign.json", "cases.csv", "metrics.csv",
                    "manifest.snapshot.json", "SHA256SUMS", "SHA256SUMS.sig"]},
}


@pytest.mark.parametrize("name", BAD)
def test_a_fault_is_named_with_its_place(simbench, name):
    manifest, *words = BAD[name]
    faults = faults_of(simbench, manifest)
    assert [fault for fault in faults if all(word in fault for word in words)], faults


NOTES = {"description": "text", "$schema": "any", "x-mine": {"anything": [None]}}
GOOD = {
    "annotations": {**manifest_of({**case("a", requires=NOTES, **NOTES),
                                   "artifacts": [{"path": "f", **NOTES}]},
                                  expected_hardware=NOTES, **NOTES), **NOTES},
    "only a catalog": {"schema_version": 1, "catalog": {"a": {"command": ["true"]}}},
    "longest names": with_top(platforms={"P" * 100: {"cases": [case("0._-" * 25)]}}),
    "sudo as an argument": with_case(command=["echo", "sudo"]),
    "sum is not su": with_case(command=["sum"]),
    "performance": with_case(suite="performance", metrics=[metric()], result_scope="kernel",
                             paper_claim="figure 3", performance_metadata=METADATA),
    "skipped performance": manifest_of(declared("a", suite="performance")),
    "units": with_case(timeout="500ms", exit_grace=0, requires={"min_memory": "1 GB"}),
    "soak": with_case(suite="soak", soak={"duration": "12h"}),
    "intel": with_platform(backend="intel", repo_root="..", build_root="/opt/b"),
    "ssh": with_platform(transport="ssh", host="me@node", ssh_options=["-p", "2222"],
                         remote_work_root="/tmp/w", simbench="/opt/simbench"),
    "slurm": with_platform(transport="slurm", hosts=["gpu[01-04]"], queue_timeout="2h",
                           slurm_options=["--gres=gpu:1"], deploy=True),
}


@pytest.mark.parametrize("name", GOOD)
def test_a_sound_manifest_passes(simbench, name):
    assert simbench("validate", simbench.write(GOOD[name])).stderr == ""


def test_the_manifests_that_ship_pass(simbench):
    files = sorted((REPO / "manifests").glob("*.json"))
    assert files
    simbench("validate", *files)
    simbench("validate")


@pytest.mark.parametrize("text, place, word", [
    ('{"schema_version": 1,\n "schema_version": 1}', "2:2", "duplicate"),
    ('{"schema_version": 1}\n\n  more', "3:3", ""),
    ('{"schema_version": 1,\n}', "2:1", ""),
    ('{"schema_version": 1, // why\n}', "1:23", ""),
    ('{"schema_version": NaN}', "1:20", ""),
    ('{"schema_version": 1', "1:", ""),
    ("", "1:1", ""),
    ('{"schema_version": 1,\n"description": "cut\\u0000here"}', "2:", ""),
    (b'{"schema_version": 1,\n"description": "\xeb"}', "2:", "UTF-8"),
    (json.dumps(with_case(timeout=7)).replace("7", "1e999"), "1:", ""),
], ids=["duplicate", "trailing", "comma", "comment", "nan", "cut", "empty", "nul", "bytes", "inf"])
def test_bad_syntax_is_placed(simbench, text, place, word):
    fault = faults_of(simbench, text)[0]
    assert f"m.json:{place}" in fault and word in fault


def test_every_fault_is_reported_at_its_own_line_and_column(simbench):
    faults = faults_of(simbench, """{"schema_version": 1, "platforms": {"p": {"cases": [
  {"id": "a", "command": ["true"], "timeot": 1},
  {"id": "b", "command": ["true"],
      "repetitions": 0}]},
 "q": {"backend": "gpu", "cases": [{"id": "c", "command": ["ls", "{nope}"]}]}}}""")
    assert sorted(re.search(r"m\.json:\d+:\d+: \S+", fault)[0] for fault in faults) == [
        "m.json:2:36: platforms.p.cases[0].timeot:",
        "m.json:4:7: platforms.p.cases[1].repetitions:",
        "m.json:5:66: platforms.q.cases[0].command[1]:",
        "m.json:5:8: platforms.q.backend:"]


def test_a_fault_in_an_included_file_names_that_file_once(simbench):
    simbench.write({"schema_version": 1, "catalog": {"a": {"command": ["true"], "timeout": "x"}}},
                   "more.json")
    (fault,) = faults_of(simbench, {**manifest_of("a", {"use": "a", "id": "b"}),
                                    "include": ["more.json"]})
    assert re.search(r"more\.json:\d+:\d+: catalog\.a\.timeout: ", fault)


def test_includes_may_not_circle_or_collide(simbench):
    catalog = {"schema_version": 1, "catalog": {"twin": {"command": ["true"]}}}
    simbench.write({"schema_version": 1, "include": ["./m.json"]}, "circle.json")
    simbench.write(catalog, "one.json")
    simbench.write(catalog, "two.json")
    assert "circle.json" in faults_of(simbench, with_top(include=["circle.json"]))[0]
    (fault,) = faults_of(simbench, with_top(include=["one.json", "two.json"]))
    assert "twin" in fault and "one.json" in fault and "two.json" in fault


def test_each_file_is_checked_and_one_bad_file_fails_the_call(simbench):
    simbench.write(with_case(timeout=0), "first.json")
    simbench.write(with_case(), "last.json")
    result = simbench("validate", "first.json", "absent.json", ".", "last.json", status=2)
    assert "first.json:" in result.stderr and "absent.json" in result.stderr
    assert "last.json" not in result.stderr
    simbench("--manifest", "first.json", "validate", status=2)


def test_a_file_may_hold_16_mib_and_no_more(simbench):
    text = json.dumps(with_case())
    simbench("validate", simbench.write(text.ljust(16 << 20)))
    for path in simbench.write(text.ljust((16 << 20) + 1)), "/dev/zero":
        assert "16 MiB" in simbench("validate", path, status=2).stderr


def test_nesting_may_reach_64_levels_and_no_more(simbench):
    def nested(levels):
        return json.dumps(with_case())[:-1] + f', "x-deep": {"[" * levels}{"]" * levels}}}'

    simbench("validate", simbench.write(nested(63)))
    for levels in 64, 1_000_000:
        assert "64" in faults_of(simbench, nested(levels))[0]


def grid(**sizes):
    return case("-".join(f"{{{key}}}" for key in sizes),
                matrix={key: list(range(size)) for key, size in sizes.items()})


def test_a_manifest_may_resolve_to_100000_cases(simbench):
    simbench("validate", simbench.write(manifest_of({**grid(a=100), "repetitions": 1000})))


@pytest.mark.parametrize("manifest", [
    manifest_of({**grid(a=100), "repetitions": 1000}, case("one-more")),
    manifest_of(grid(**{f"k{i}": 256 for i in range(8)})),
    manifest_of(grid(a=1000), transport="ssh", hosts=["n[1-101]"]),
    with_platform(transport="ssh", hosts=["n[1-999999999]"]),
], ids=["one more", "a product of 2^64", "hosts times cases", "hosts"])
def test_more_cases_are_refused_by_name(simbench, manifest):
    assert re.search("100,?000", "".join(faults_of(simbench, manifest)))


def test_a_message_cannot_drive_the_terminal(simbench):
    (fault,) = faults_of(simbench, with_case(**{"\x1b[2J\r": 1}))
    assert fault.isprintable()


@pytest.mark.parametrize("command", ["run", "inventory"])
def test_nothing_runs_if_even_an_unselected_case_is_bad(simbench, command):
    manifest = manifest_of(case("good", "touch {repo}/ran"), case("bad", timeout=0))
    archive = simbench.campaign(manifest, "--case", "good", command=command, status=2)
    assert "cases[1].timeout" in archive.output.stderr
    assert list(read_tree(simbench.folder)) == ["manifest.json"]


def test_a_whole_number_may_have_a_point(simbench):
    manifest = manifest_of({**STREAM, "repetitions": 2.0,
                            "params": {"kernel": "read", "size": 4096.0, "threads": 1.0}})
    assert simbench.campaign(manifest).statuses == ["RECORDED", "RECORDED"]


def test_the_manual_has_a_valid_example(simbench):
    example = re.search(r"```json\n(.*?)```", (REPO / "docs" / "manifest.md").read_text(), re.S)
    assert "11 cases" in simbench("validate", simbench.write(example[1])).stdout
