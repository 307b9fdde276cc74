#!/usr/bin/env python3
"""Prints simbench's ratio to each peer, from an archive of manifests/peers.json.

Usage: peer_ratios.py ARCHIVE

A case's id is WORK.PROGRAM, and a peer for the work A is also one for each work A-B.
Runs are paired by repetition. Each figure is a median, with its 95% interval in brackets.
"""

import csv
import json
import math
import statistics
import sys
from collections import defaultdict
from pathlib import Path

Runs = dict[int, float]  # rates by repetition
UNITS = {"GB/s": (1.0, "GB/s"), "MB/s": (1e-3, "GB/s"), "B/s": (1e-9, "GB/s"),
         "TFLOP/s": (1.0, "TFLOP/s"), "ns": (1e3, "tasks/us"), "ms": (6e4, "passes/min"),
         "Gbit/s": (1.0, "Gbit/s"), "bit/s": (1e-9, "Gbit/s")}


def read_rates(archive: Path) -> dict[tuple[str, str], dict[str, Runs]]:
    """By work, such as cpu-copy, with its unit, and then by the program that did it."""
    status = json.loads((archive / "campaign.json").read_text(encoding="utf-8"))["status"]
    if status != "passed":
        sys.exit(f"{archive}: the campaign's status is {status}, so the fastest peer may be absent")
    rates: dict[tuple[str, str], dict[str, Runs]] = defaultdict(lambda: defaultdict(dict))
    with open(archive / "metrics.csv", newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            work, program = row["case"].split(".")[:2]
            if work.endswith("-babelstream"):
                work = work.removesuffix("babelstream")
                work += row["coordinate"].removeprefix("kernel=").lower()
                program = f"BabelStream --only {program}"
            if row["metric"] == "retransmits":
                continue
            scale, unit = UNITS[row["unit"]]
            if work.startswith("storage-"):
                # fio gives a mean. Beside it, a median would leave out only simbench's stalls.
                if row["metric"] != "mean_bandwidth":
                    continue
                scale, unit = scale * 1e3, "MB/s"
            if program == "nvbandwidth" and "both_ways" in work:
                # Its figure is one direction's, or the median of the two, and simbench's their sum.
                scale *= 2
            value = float(row["value"]) ** (-1 if row["unit"] in ("ns", "ms") else 1)
            program = "simbench" if program == "simrt" else program
            runs, repetition = rates[work, unit][program], int(row["repetition"])
            # Both ways at once, iperf3 gives each direction and simbench their sum.
            other_way = runs.get(repetition, 0) if work.startswith("network-") else 0
            runs[repetition] = value * scale + other_way
    return rates


def summarize(values: list[float], digits: int) -> str:
    """The interval is distribution-free, from order statistics; it needs six values."""
    ordered, count = sorted(values), len(values)
    rank = 0
    while sum(math.comb(count, below) for below in range(rank + 1)) / 2**count <= 0.025:
        rank += 1
    ends = f"{ordered[rank - 1]:.{digits}f}, {ordered[-rank]:.{digits}f}" if rank else "too few"
    return f"{statistics.median(ordered):.{digits}f} [{ends}]"


def print_work(work: str, unit: str, programs: dict[str, Runs]) -> None:
    """simbench first, then the peers from the fastest down."""
    ours = programs.pop("simbench", {})
    if ours:
        print(f"{work}: simbench {summarize(list(ours.values()), 1)} {unit}")
    for name in sorted(programs, key=lambda name: -statistics.median(programs[name].values())):
        theirs = programs[name]
        ratios = [ours[run] / theirs[run] for run in ours.keys() & theirs.keys()]
        if ratios:
            print(f"  {name:28}{summarize(list(theirs.values()), 1):28}"
                  f"ratio {summarize(ratios, 3)}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        rates = read_rates(Path(sys.argv[1]))
    except (OSError, KeyError, ValueError) as error:
        sys.exit(f"{sys.argv[1]} is not an archive of manifests/peers.json: {error}")
    for (work, unit), programs in rates.items():
        wider = rates.get((work.rpartition("-")[0], unit), {})
        print_work(work, unit, {**wider, **programs})


if __name__ == "__main__":
    main()
