"""Tests of the real program on the OpenCL drivers in OCL_ICD_VENDORS: see `make check-opencl`."""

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
