"""The archives that earlier releases wrote, as tests/data keeps them."""

import hashlib
import shutil

import pytest

from harness import REPO, Archive, case, manifest_of

STORED = sorted((REPO / "tests" / "data").glob("archive-v*"))
SEALS = {"archive-v1": "36ed7e8ed0549a60f84ec51adf759437673867b2b1621aa69a8166fefb6bee58"}


def test_each_version_up_to_the_current_one_is_kept_unchanged(simbench):
    current = simbench.campaign(manifest_of(case("a"))).campaign["schema_version"]
    assert sorted(Archive(path).campaign["schema_version"] for path in STORED) == list(
        range(1, current + 1))
    assert {path.name: hashlib.sha256((path / "SHA256SUMS").read_bytes()).hexdigest()
            for path in STORED} == SEALS


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_it_verifies_and_fits_the_schemas(simbench, path):
    simbench.audit(Archive(path))


@pytest.mark.parametrize("form", ["text", "html", "markdown", "junit", "prometheus"])
@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_it_is_reported_with_each_case_that_has_something_to_show(simbench, path, form):
    archive = Archive(path)
    report = simbench("report", "--format", form, path).stdout
    names = {row["case"] for row in (archive.metrics if form == "prometheus" else archive.cases)}
    assert names and [name for name in names if name not in report] == []
    assert "FAIL_THRESHOLD" in report


def test_git_keeps_it_whole_where_it_converts_line_endings(simbench, checkout):
    shutil.copytree(REPO / "tests" / "data", checkout.path / "tests" / "data")
    for name in [".gitattributes", ".gitignore"]:
        shutil.copy(REPO / name, checkout.path)
    checkout.git("-c", "core.autocrlf=true", "add", ".")
    checkout.commit()
    checkout.git("clone", "-c", "core.autocrlf=true", ".", "../clone")
    assert (simbench.folder / "clone" / "tracked").read_bytes() == b"one\r\n"
    for path in STORED:
        simbench("verify", simbench.folder / "clone" / "tests" / "data" / path.name)
