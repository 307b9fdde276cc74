"""From a manifest to its resolved cases: catalogs, matrices, order and selection."""

import subprocess

import pytest

from harness import case, check_schema, declared, manifest_of, parse_json, read_tree


def ids(cases):
    return [each["id"] for each in cases]


def test_a_plan_has_the_documented_fields(simbench):
    ready, skipped = simbench.plan(manifest_of({"id": "a", "command": ["echo", "a b"]},
                                               declared("b", "external_setup")))
    assert ready.items() >= {"platform": "host", "ordinal": 1, "id": "a", "repetition": 1,
                             "state": "ready", "command": ["echo", "a b"]}.items()
    assert not ready["reason"]
    assert skipped.items() >= {"ordinal": 2, "state": "external_setup", "reason": "why b",
                               "command": []}.items()


def test_the_text_shows_state_reason_and_time_limit(simbench):
    path = simbench.write(manifest_of(case("usual"), case("brief", timeout="45s"), declared("b")))
    lines = simbench("--manifest", path, "plan").stdout.splitlines()
    for words in [("host", "usual", "ready", "10m"), ("brief", "45"), ("unsupported", "why b")]:
        assert any(all(word in line for word in words) for line in lines), lines


def test_a_shell_reads_the_shown_command_back(simbench):
    words = ["", "a b", "it's", "$HOME", "*", "`id`", "back\\slash", "é", "\x1b[2J", "a\tb", "x\ny"]
    path = simbench.write(manifest_of({"id": "a", "command": ["printf", "%s|", *words]}))
    text = simbench("plan", "--manifest", path).stdout
    assert "\x1b" not in text
    # The command may span lines, so take them until the shell has a whole one.
    lines = text[text.index("printf"):].split("\n")
    scripts = ["\n".join(lines[:count + 1]) for count in range(len(lines))]
    results = (subprocess.run(["sh", "-c", script], capture_output=True) for script in scripts)
    printed = next(result.stdout for result in results if result.returncode == 0)
    assert printed.decode() == "".join(word + "|" for word in words)


def test_repetitions_come_in_rounds_in_an_order_that_is_always_the_same(simbench):
    cases = simbench.plan(manifest_of(case("a", repetitions=4), case("b"), case("c", repetitions=3),
                                      case("d", repetitions=2)))
    assert [f"{each['id']}{each['repetition']}" for each in cases] == (
        "a1 b1 c1 d1 c2 a2 d2 a3 c3 a4".split())
    assert [each["ordinal"] for each in cases] == list(range(1, 11))


def test_a_matrix_makes_every_combination(simbench):
    cases = simbench.plan(manifest_of({"id": "m-{size}-{n}", "command": ["echo", "{n}x{size}"],
                                       "matrix": {"size": ["4KiB", "1MiB"], "n": [1, 0.5]}}))
    assert {each["id"]: each["command"][1] for each in cases} == {
        f"m-{size}-{n}": f"{n}x{size}" for size in ["4KiB", "1MiB"] for n in [1, 0.5]}


@pytest.mark.parametrize("number", [2**31, 2**32 + 1, 2**53 + 1, 2**61])
def test_a_large_number_keeps_every_digit(simbench, number):
    (planned,) = simbench.plan(manifest_of({"id": "n{n}", "matrix": {"n": [number]},
                                            "command": ["echo", "{n}"]}))
    assert planned["command"] == ["echo", str(number)]


def test_only_an_identifier_in_braces_is_a_placeholder(simbench):
    kept = ["${HOME}", "${case}", "{print $1}", "{}", "{1,2}", "{", "}", '{"a": {"b": 1}}', "{9}"]
    (planned,) = simbench.plan(manifest_of({"id": "a", "command": [
        "echo", "{platform}/{case}.{repetition}", "{{name}}", "{{case}}", *kept]}))
    assert planned["command"] == ["echo", "host/a.1", "{name}", "{case}", *kept]


def test_includes_start_at_the_including_file(simbench):
    def catalog(name, *includes):
        return {"schema_version": 1, "include": includes, "catalog": {name: {"command": [name]}}}

    simbench.write(catalog("near", "deeper/far.json"), "lib/near.json")
    simbench.write(catalog("far"), "lib/deeper/far.json")
    # Two ways to one file are no collision.
    cases = simbench.plan({**manifest_of("far", "near"),
                           "include": ["lib/near.json", "lib/deeper/far.json"]}, cwd="/")
    assert [each["command"] for each in cases] == [["far"], ["near"]]


def test_use_replaces_keys_merges_params_and_null_removes(simbench):
    catalog = {"s": {"workload": "stream", "repetitions": 2,
                     "params": {"kernel": "copy", "size": "2MiB", "threads": 1}}}
    (planned,) = simbench.plan({**manifest_of({
        "use": "s", "id": "mine", "repetitions": None,
        "params": {"kernel": "triad", "threads": None}}), "catalog": catalog})
    command = " ".join(planned["command"][1:]).replace("=", " ")
    assert planned["id"] == "mine" and command.startswith("bench stream ")
    assert "--kernel triad" in command and "--size 2MiB" in command
    assert "copy" not in command and "--threads" not in command


def test_use_leaves_the_catalog_as_it_was(simbench):
    cases = simbench.plan({**manifest_of({"use": "a", "id": "b", "command": ["new"]}, "a"),
                           "catalog": {"a": {"command": ["old", "words"]}}})
    assert [each["command"] for each in cases] == [["new"], ["old", "words"]]


@pytest.mark.parametrize("backend, workload, words", [
    ("opencl", "stream", None), ("intel", "stream", None), ("cuda", "stream", "backend 'opencl'"),
    ("opencl", "burn", "multiplies matrices"), ("intel", "dispatch", "task graphs"),
    ("opencl", "pipeline", "two processes")])
def test_an_opencl_case_needs_that_backend_and_its_kernels(simbench, backend, workload, words):
    (planned,) = simbench.plan(manifest_of(
        {"id": "a", "workload": workload, "params": {"device": "opencl"}}, backend=backend))
    assert planned["state"] == ("unsupported" if words else "ready")
    assert not words or words in planned["reason"]


@pytest.mark.parametrize("backend", ["intel", "cuda"])
def test_the_catalog_has_a_memory_study_for_each_kind_of_gpu(simbench, backend):
    names = ["correctness-smoke", "correctness-4k", "correctness-64k", "correctness-1m",
             "perf-bind", "perf-cpu-read", "perf-cpu-write", "perf-gpu-read", "perf-gpu-write",
             "perf-contention", "perf-ssd"]
    manifest = manifest_of(*[f"{backend}-{name}" for name in names], backend=backend,
                           remote_work_root="/tmp/campaigns")
    cases = simbench.plan({**manifest, "include": ["builtin"]}, "--profile", "all")
    assert [each["state"] for each in cases] == ["ready"] * 10 + ["external_setup"]


@pytest.mark.parametrize("backend, state", [
    ("cpu", "unsupported"), ("intel", "unsupported"), ("cuda", "ready")])
def test_a_gpu_workload_needs_the_cuda_backend(simbench, backend, state):
    on_gpu, on_cpu = simbench.plan(manifest_of(
        *({"id": device, "workload": "stream", "params": {"device": device}}
          for device in ["cuda", "cpu"]), backend=backend))
    assert (on_gpu["state"], on_cpu["state"]) == (state, "ready")
    assert state == "ready" or "backend" in on_gpu["reason"]


FLEET = {"schema_version": 1, "platforms": {
    "one": {"cases": [case("any"), case("long", suite="mine", profiles=["full", "nightly"]),
                      case("leak", suite="soak"), declared("never", profiles=["full"])]},
    "gpu": {"transport": "ssh", "hosts": ["n[09-10]", "spare"], "cases": [case("any")]},
}}
ON_GPUS = "gpu.n09/any gpu.n10/any gpu.spare/any"


@pytest.mark.parametrize("options, expected", [
    ("", f"one/any {ON_GPUS}"),
    ("--platform gpu", ON_GPUS),
    ("--platform gpu.n10 --platform one --platform one", "one/any gpu.n10/any"),
    ("--platform one --profile full", "one/any one/long one/never"),
    ("--platform one --profile nightly", "one/any one/long"),
    ("--platform one --profile soak", "one/any one/leak"),
    ("--platform one --profile all", "one/any one/long one/leak one/never"),
    ("--profile all --suite mine --suite soak", "one/long one/leak"),
    ("--profile all --case l*", "one/long one/leak"),
    ("--profile all --case [ln]e* --suite correctness", "one/never"),
])
def test_selection(simbench, options, expected):
    cases = simbench.plan(FLEET, *options.split())
    assert [f"{each['platform']}/{each['id']}" for each in cases] == expected.split()
    for platform in {each["platform"] for each in cases}:
        ordinals = [each["ordinal"] for each in cases if each["platform"] == platform]
        assert ordinals == list(range(1, len(ordinals) + 1))


@pytest.mark.parametrize("options, words", [
    ("--platform elsewhere", ["elsewhere", "one", "gpu"]),
    ("--platform one --platform elsewhere", ["elsewhere"]),
    ("--suite unheard", ["unheard", "correctness"]),
    ("--suite correctness --suite unheard", ["unheard"]),
    ("--profile weekly-big", ["weekly-big", "nightly"]),
    ("--case zzz*", ["zzz*", "any"]),
    ("--case an", ["any"]),
    ("--case long", ["long"]),
    ("--platform gpu --profile all --suite mine", ["mine"]),
])
@pytest.mark.parametrize("command", ["plan", "run", "inventory"])
def test_a_selection_that_matches_nothing_lists_what_exists(simbench, command, options, words):
    result = simbench(command, "--manifest", simbench.write(FLEET), *options.split(), status=2)
    assert result.stdout == "" and all(word in result.stderr for word in words), result.stderr


def test_a_platform_that_is_named_may_not_drop_out(simbench):
    result = simbench("plan", "--manifest", simbench.write(FLEET), "--platform", "one",
                      "--platform", "gpu", "--profile", "full", "--suite", "mine", status=2)
    assert "--platform 'gpu'" in result.stderr


def test_a_program_with_an_equals_sign_is_not_shown_as_an_assignment(simbench):
    path = simbench.write(manifest_of({"id": "a", "command": ["A=b", "c=d"]}))
    assert simbench("plan", "--manifest", path).stdout.endswith(" ''A=b c=d\n")


@pytest.mark.parametrize("command", ["plan", "run", "inventory"])
def test_without_execute_nothing_starts_and_nothing_is_written(simbench, command):
    spy = f"#!/bin/sh\necho \"$0\" >>'{simbench.folder}/started'\n"
    for name in "git", "ssh", "sh", "tool":
        simbench.write(spy, f"bin/{name}").chmod(0o755)
    path = simbench.write({"schema_version": 1, "platforms": {
        "here": {"cases": [case("shown")], "probes": {"p": ["tool"]}},
        "there": {"cases": [case("shown")], "transport": "ssh", "host": "127.0.0.1"}}})
    before = read_tree(simbench.folder)
    result = simbench(command, "--manifest", path, env={"PATH": str(simbench.folder / "bin")})
    assert "here" in result.stdout and read_tree(simbench.folder) == before


def test_the_manifest_option_goes_before_or_after_the_command(simbench):
    path = simbench.write(manifest_of(case("mine")))
    spellings = [("--manifest", path, "plan"), (f"--manifest={path}", "plan"),
                 ("plan", "--manifest", path)]
    (text,) = {simbench(*words).stdout for words in spellings}
    assert "mine" in text
    assert "absent.json" in simbench("--manifest", "absent.json", "plan", status=2).stderr


@pytest.mark.parametrize("profile", ["smoke", "full", "soak"])
def test_the_default_manifest_has_its_profiles_on_one_platform(simbench, profile):
    document = parse_json(simbench("plan", "--json", "--profile", profile).stdout)
    assert {each["platform"] for each in check_schema("plan", document)["cases"]} == {"local"}


def test_a_plan_that_cannot_be_written_is_no_success(simbench):
    with open("/dev/full", "w") as full:
        assert "No space" in simbench("plan", stdout=full, status=3).stderr
