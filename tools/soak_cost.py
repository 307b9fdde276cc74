#!/usr/bin/env python3
"""Measures what the soak monitor costs: to sample 50 processes, and to judge a week.

Usage: soak_cost.py SIMBENCH [SECONDS]

It watches each tree for SECONDS, 120 by default, and needs 6 GB.
"""

import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SETTLE_S = 20
TREE = """
import os, sys, time
for _ in range(49):
    if not os.fork():
        break
held = b"x" * (int(sys.argv[1]) << 20), [os.pipe() for _ in range(10)]
time.sleep(1e6)
"""


def own_processes(pid: int) -> list[Path]:
    """simbench and its children: the keeper, the sampler and the other companions."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [Path("/proc", name) for name in [str(pid), *children]]


def cpu_s(processes: list[Path]) -> float:
    return sum(int(path.read_text().split()[0])
               for process in processes for path in process.glob("task/*/schedstat")) / 1e9


def anonymous_kib(processes: list[Path]) -> int:
    return sum(int((process / "status").read_text().partition("RssAnon:")[2].split()[0])
               for process in processes)


def read_samples(run_id: str) -> list[dict[str, str]]:
    with open(f"{run_id}/local/cases/1-soak/samples.csv", encoding="ascii") as file:
        return list(csv.DictReader(file))


def measure_sampling(program: str, seconds: float, mib_each: int) -> None:
    run_id = f"tree{mib_each}"
    with subprocess.Popen([program, "soak", "--output", ".", "--run-id", run_id, "--",
                           sys.executable, "-c", TREE, str(mib_each)],
                          stdout=subprocess.DEVNULL) as soak:
        time.sleep(SETTLE_S)
        processes = own_processes(soak.pid)
        used_s, kib = cpu_s(processes), anonymous_kib(processes)
        time.sleep(seconds)
        used_s, kib_after = cpu_s(processes) - used_s, anonymous_kib(processes)
        soak.terminate()
    rows = read_samples(run_id)
    with_memory = sum(1 for row in rows if row["memory_bytes"])
    print(f"50 processes of {mib_each} MiB: {used_s / seconds:.2%} of a core, "
          f"{kib} KiB then {kib_after} KiB, memory in {with_memory} of {len(rows)} samples")


def measure_judging(program: str) -> None:
    """Every cell that the tree ever had is in every row, with noise where it is not zero."""
    usual = {name: cell for row in read_samples("tree10") for name, cell in row.items() if cell}
    levels = [int(float(cell)) for cell in list(usual.values())[1:]]
    with open("week.csv", "w", encoding="ascii") as file:
        print(*usual, sep=",", file=file)
        for second in range(7 * 86400):
            print(second, *(level + random.randrange(level // 100 + 1) for level in levels),
                  sep=",", file=file)
    times = []
    for _ in range(5):
        start = time.monotonic()
        subprocess.run([program, "soak", "--analyze", "week.csv"], stdout=subprocess.DEVNULL,
                       check=True)
        times.append(time.monotonic() - start)
    print(f"a week of samples, {os.path.getsize('week.csv') / 1e6:.0f} MB: "
          f"{statistics.median(times):.2f} s [{min(times):.2f}, {max(times):.2f}]")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for mib_each in 10, 100:
            measure_sampling(program, float(sys.argv[2]) if sys.argv[2:] else 120, mib_each)
        measure_judging(program)


if __name__ == "__main__":
    main()
