"""Tests of the real program against real servers, which they start on 127.0.0.1.

`make deps-integration` installs the servers. The helpers of tests/cli serve here too."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
pytest.register_assert_rewrite("harness")

from harness import Simbench  # noqa: E402 (it must follow the lines above)


@pytest.fixture
def simbench(tmp_path):
    program = Simbench(tmp_path)
    yield program
    program.end_started()
