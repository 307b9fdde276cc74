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


@pytest.mark.parametrize("mib, status", [(1, 0), (48, 1)])
def test_the_jobs_give_the_verdict_and_always_the_reports(checkout, mib, status):
    (checkout.path / "Makefile").write_text("bench: bench.sh\n\tinstall $< $@\n")
    for each in 24, mib:
        script = f"dd if=/dev/zero of=/dev/null bs={each + 8}M count=1"
        (checkout.path / "bench.sh").write_text(script)
        checkout.git("add", ".")
        checkout.commit()
    github, gitlab = blocks("ci.md", "yaml")
    steps = re.findall(r"- run: (simbench .*)", github)
    result = run_script(checkout.path, "-c", "\n".join(["GITHUB_STEP_SUMMARY=../summary", *steps]))
    assert result.returncode == status, result.stderr
    assert ["improved", "regressed"][status] in (checkout.path.parent / "summary").read_text()
    steps = re.findall(r"- (.*)", re.search(r"\n  script:(.*)artifacts:", gitlab, re.S)[1])
    result = run_script(checkout.path, "-ec", "\n".join(
        ["rm -r simbench-results; CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD^1", *steps]))
    assert result.returncode == status, result.stderr
    junit = ElementTree.parse(checkout.path / "junit.xml")
    assert junit.findall(".//testcase") and bool(junit.findall(".//failure")) == bool(status)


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
