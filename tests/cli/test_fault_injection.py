"""A seeded share of tools/fault_trials.py: simbench's own trouble is never a case's verdict."""

import os
import subprocess
import sys

import pytest

from harness import PATIENCE_S, PROGRAM, REPO, read_json

KINDS = {"open", "read", "write", "sync", "rename", "fork", "allocation", "library"}


@pytest.mark.parametrize("scenario", ["local", "resume", "soak", "ssh", "agent"])
def test_a_failed_call_costs_no_verdict_and_no_finished_case(scenario, tmp_path):
    trials = subprocess.run(
        [sys.executable, REPO / "tools/fault_trials.py", "--program", PROGRAM, "--scenarios",
         scenario, "--share", "0.005", "--least", "3", "--seed", "1", "--jobs", "4", "--patience",
         str(PATIENCE_S), "--json", tmp_path / "tally.json"],
        env={**os.environ, "TMPDIR": str(tmp_path)}, capture_output=True, text=True)
    assert trials.returncode == 0, trials.stdout + trials.stderr
    tally = read_json(tmp_path / "tally.json")
    fired = {row.split("/")[1] for row, counts in tally.items() if counts["fired"]}
    # A controller takes no inventory, so it never calls hwloc.
    assert fired == (KINDS - {"library"} if scenario == "ssh" else KINDS)
    assert sum(counts["fired"] - counts["absorbed"] for counts in tally.values()) > 0
