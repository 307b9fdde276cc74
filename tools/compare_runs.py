#!/usr/bin/env python3
"""Measures the rates of `simbench compare` through the real program.

Usage: compare_runs.py SIMBENCH synthetic|real [COUNT]

synthetic  COUNT comparisons of each kind, of campaigns whose one case prints 200 seeded figures.
real       COUNT campaigns of the same short `stream` case under two names. Nothing differs, so
           each alarm is false.

COUNT is 100 by default. It works in a temporary folder.
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

REPETITIONS = 10
ROWS = 200
STREAM = {"workload": "stream",
          "params": {"size": "1MiB", "threads": 1, "max_time": "2ms", "isa": "portable",
                     "stores": "cached", "access": "sequential"}}
PRINTED = {"id": "printed", "command": ["cat", "{repo}/figures.{repetition}"],
           "metrics": [{"name": "time", "unit": "s", "better": "lower", "by": ["n"],
                        "pattern": "^(.*) (.*)$"}]}


def campaign(program: str, *cases: dict[str, Any]) -> str:
    """Runs the cases, and returns the archive."""
    Path("m.json").write_text(json.dumps({"schema_version": 1,
                                          "platforms": {"local": {"cases": cases}}}))
    folder = tempfile.mkdtemp(dir=".")
    subprocess.run([program, "run", "--manifest", "m.json", "--execute", "--output", folder,
                    "--run-id", "run", "--repetitions", str(REPETITIONS)],
                   check=True, capture_output=True)
    return f"{folder}/run"


def compare(program: str, *arguments: str) -> list[Any]:
    """The rows of a comparison in which each could be tested."""
    done = subprocess.run([program, "compare", "--json", *arguments], capture_output=True,
                          check=False)
    document = json.loads(done.stdout)
    if document["corrected_for"] != len(document["rows"]):
        sys.exit(document["summary"])
    return list(document["rows"])


def printed(program: str, generator: random.Random, noise: float, slowdown: float = 1) -> str:
    """A campaign of noisy times, whose first is slowed down."""
    for repetition in range(1, REPETITIONS + 1):
        Path(f"figures.{repetition}").write_text("".join(
            f"{n} {math.exp(generator.gauss(0, noise)) * (1 if n else slowdown):.6f}\n"
            for n in range(ROWS)))
    return campaign(program, PRINTED)


def print_alarms(name: str, comparisons: list[list[Any]]) -> None:
    counts = [Counter(row["verdict"] for row in rows) for rows in comparisons]
    alarms = sum(count["regressed"] + count["improved"] > 0 for count in counts)
    failures = sum(count["regressed"] > 0 for count in counts)
    same = sum(count["same"] for count in counts) / sum(map(len, comparisons))
    print(f"{name}: {alarms} of {len(counts)} raise an alarm, {failures} exit with 1; "
          f"{same:.0%} of rows are the same", flush=True)


def measure_synthetic(program: str, count: int) -> None:
    generator = random.Random(1)
    print_alarms("Identical runs, 10% noise", [
        compare(program, printed(program, generator, 0.1), printed(program, generator, 0.1))
        for _ in range(count)])
    caught = sum(
        row["coordinate"] == "n=0" and row["verdict"] == "regressed" for _ in range(count)
        for row in compare(program, printed(program, generator, 0.01),
                           printed(program, generator, 0.01, 1.05)))
    print(f"A slowdown of 5%, 1% noise: {caught} of {count} are caught")


def measure_real(program: str, count: int) -> None:
    archives = [campaign(program, {"id": "old", **STREAM}, {"id": "new", **STREAM})
                for _ in range(count)]
    print(f"Load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} CPUs")
    for name, pairs in [("Campaigns, back to back", zip(archives[::2], archives[1::2])),
                        ("Campaigns, half the run apart", zip(archives, archives[count // 2:]))]:
        print_alarms(name, [compare(program, *pair, "--cases", "old", "new") for pair in pairs])
    print_alarms("Interleaved cases",
                 [compare(program, archive, "--cases", "old", "new") for archive in archives])


def main() -> None:
    modes = {"synthetic": measure_synthetic, "real": measure_real}
    if len(sys.argv) not in (3, 4) or sys.argv[2] not in modes:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        modes[sys.argv[2]](program, int(sys.argv[3]) if len(sys.argv) == 4 else 100)


if __name__ == "__main__":
    main()
