"""What the program says about itself."""

import re
import shlex

import pytest

from harness import REPO, manifest_of, read_json

COMMANDS = ["validate", "plan", "inventory", "run", "verify", "soak", "bench", "init", "compare",
            "ab", "history", "report", "matrix", "publish", "reference", "agent", "import",
            "readers", "health"]


def test_version_names_the_program(simbench):
    assert re.fullmatch(r"simbench \d+\.\d+\.\d+( [0-9a-f]{40}(-dirty)?)?\n",
                        simbench("--version").stdout)


def test_no_command_is_bad_usage(simbench):
    result = simbench(status=2)
    assert result.stdout == "" and "Usage:" in result.stderr


def test_a_near_miss_of_a_command_gets_a_hint(simbench):
    assert "did you mean 'verify'" in simbench("verfiy", status=2).stderr


def test_help_lists_the_commands(simbench):
    listed = simbench("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    assert sorted(line.split()[0] for line in listed.splitlines()) == sorted(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example_that_it_accepts(simbench, command):
    result = simbench(command, "--help")
    assert result.stdout.startswith(f"Usage: simbench {command}") and result.stderr == ""
    examples = re.findall(rf"^  simbench ((?:--manifest \S+ )?{command}\b[^|>#\n]*)",
                          result.stdout.split("Example:\n")[1], re.MULTILINE)
    assert examples
    for example in examples:
        # Options are parsed before --help is obeyed, so this tries them without running anything.
        simbench(*shlex.split(example.partition(" -- ")[0]), "--help")
    assert "--no-such-option" in simbench(command, "--no-such-option", status=2).stderr


def test_the_reference_page_is_what_the_tables_give(simbench):
    page = (REPO / "docs" / "reference.md").read_text(encoding="utf-8")
    assert simbench("reference").stdout == page, "run `make docs`"


def test_each_id_of_the_builtin_catalog_is_in_the_reference_and_can_be_used(simbench):
    names = list(read_json(REPO / "manifests" / "builtin.json")["catalog"])
    page = simbench("reference").stdout
    assert names and [name for name in names if name not in page] == []
    cases = simbench.plan({**manifest_of(*names, backend="cuda"), "include": ["builtin"]},
                          "--profile", "all")
    assert len(cases) >= len(names)
    assert [each["id"] for each in cases if each["state"] != "ready"
            and not each["id"].startswith("intel-")] == [
                "storage", "network-pairs.round-1", "cuda-perf-ssd"]


def test_a_users_entry_shadows_a_builtin_one(simbench):
    name = next(each for each in read_json(REPO / "manifests" / "builtin.json")["catalog"]
                if "{" not in each)
    (planned,) = simbench.plan({**manifest_of(name), "include": ["builtin"],
                                "catalog": {name: {"command": ["mine"]}}})
    assert planned["command"] == ["mine"]
