"""Runs what docs/ci.md and docs/extending.md tell a user to write, and follows the docs' links."""

import os
import re
import subprocess
import textwrap
from xml.etree import ElementTree

import pytest

import test_platform_files
from harness import PATIENCE_S, PROGRAM, REPO, check_schema, parse_json


def blocks(page, language):
    text = (REPO / "docs" / page).read_text(encoding="utf-8")
    return [textwrap.dedent(block)
            for block in re.findall(rf"^ *```{language}\n(.*?)^ *```$", text, re.M | re.S)]


def run_script(folder, *arguments):
    return subprocess.run(["sh", *arguments], cwd=folder, capture_output=True, text=True,
                          env={**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
                          timeout=PATIENCE_S)


@pytest.fixture
def gate(checkout):
    """Commits a `bench` of the rate 1000 and then the given one, and runs the page's gate."""
    (checkout.path / "bench.json").write_text(blocks("ci.md", "json")[0])
    (checkout.path / "bench-gate.sh").write_text(blocks("ci.md", "sh")[0])
    (checkout.path / "Makefile").write_text("bench: bench.sh\n\tinstall $< $@\n")

    def run(script, base="HEAD^1"):
        for each in ["echo rate 1000.$n", script]:
            (checkout.path / "bench.sh").write_text(
                '#!/bin/sh\necho >> "$0.runs"; n=$(wc -l < "$0.runs")\n' + each)
            checkout.git("add", ".")
            checkout.commit()
        return run_script(checkout.path, "bench-gate.sh", base)
    return run


@pytest.mark.parametrize("script, status, word", [
    ("echo rate 1001.$n", 0, "same"), ("echo rate 900.$n", 1, "regressed"),
    ("echo rate 1100.$n", 0, "improved"), ("[ $n != 4 ] && echo rate 1000.$n", 1, "FAIL_COMMAND"),
    ("true", 1, "FAIL_CONTRACT")])
def test_the_gate_gives_the_verdict_and_always_the_reports(checkout, gate, script, status, word):
    result = gate(script)
    assert result.returncode == status, result.stdout + result.stderr
    assert word in (checkout.path / "bench-out" / "summary.md").read_text()
    junit = ElementTree.parse(checkout.path / "bench-out" / "junit.xml")
    assert junit.findall(".//testcase") and bool(junit.findall(".//failure")) == bool(status)


def test_the_gate_fails_on_an_unknown_base_and_on_a_bad_manifest(checkout, gate):
    assert gate("echo rate 1000.$n", "nowhere").returncode != 0
    (checkout.path / "bench.json").write_text("{}")
    result = gate("echo rate 1000.$n")
    assert result.returncode == 2 and "bench.json:1:1" in result.stderr


def test_the_guides_platform_and_device_file_are_sound(simbench):
    manifest, device = blocks("extending.md", "json")
    simbench.write(manifest, "lab.json")
    result = run_script(simbench.folder, "-ec", blocks("extending.md", "sh")[0])
    assert result.returncode == 0 and "| gpu-burn | external setup |" in result.stdout
    check_schema("platform", parse_json(device))
    test_platform_files.test_a_floor_follows_from_its_source_and_names_a_real_figure(
        simbench, simbench.folder / simbench.write(device, "device.json"))


def test_the_guides_workload_fits_the_headers():
    flags = subprocess.check_output(["pkg-config", "--cflags", "libcjson"], text=True).split()
    subprocess.run(["cc", "-std=c11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-fsyntax-only", "-Ilib",
                    "-I.", *flags, "-xc", "-"], input=blocks("extending.md", "c")[1], text=True,
                   cwd=REPO, check=True)


def test_every_relative_link_has_its_file_and_heading():
    def prose(page):
        return re.sub(r"^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)

    def anchors(page):
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", prose(page), re.M)]

    links = [(page, *link) for page in [REPO / "README.md", *REPO.glob("docs/*.md")]
             for link in re.findall(r'(?:\]\(|src=")([^)"#:]*)#?([^)":]*)[)"]', prose(page))]
    assert len(links) > 50
    for page, name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (page, name, anchor)
