"""Tests of the real program against real servers, which they start on 127.0.0.1.

`make deps-integration` installs the servers. The helpers of tests/cli serve here too."""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
pytest.register_assert_rewrite("harness")

from harness import REPO, Simbench  # noqa: E402 (it must follow the lines above)


@pytest.fixture
def simbench(tmp_path):
    program = Simbench(tmp_path)
    yield program
    program.end_started()


@pytest.fixture(params=["system", "7.61.1", "7.68.0", "7.81.0"])
def each_libcurl(request, monkeypatch):
    """Runs a test with this host's libcurl, and with those of RHEL 8 and Ubuntu 20.04 and 22.04."""
    if request.param != "system":
        folder = Path(os.environ.get("LIBCURLS", REPO / "build" / "libcurl"))
        library = folder / request.param / "lib" / "libcurl.so.4"
        assert library.exists(), f"{library} is not installed: run `make deps-integration`"
        monkeypatch.setenv("SIMBENCH_LIBCURL", str(library))
