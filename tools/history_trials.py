#!/usr/bin/env python3
"""Measures `simbench history` through the real program, and prints the tables of docs/history.md.

Usage: history_trials.py SIMBENCH accuracy [SEED]
       history_trials.py SIMBENCH speed [ARCHIVES]

accuracy  Gives the same series, whose changes are known, to simbench and to Apache Otava. It needs
          `pip install apache-otava otava-test-data`. The detector was tuned on seeds below 100.
speed     Times a history of that many archives of 100 figures, 1,000 by default, in three shapes.

It works in a temporary folder.
"""

import importlib
import json
import math
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

FIGURES = 100
THRESHOLD = 0.02
Span = tuple[int, int]  # the first and the last run of a change
Noise = Callable[[random.Random, int], list[float]]


class Series(NamedTuple):
    values: list[float]
    changes: list[Span]


Maker = Callable[[random.Random], Series]


def normal(rng: random.Random, count: int) -> list[float]:
    return [rng.gauss(0, 1) for _ in range(count)]


def heavy(rng: random.Random, count: int) -> list[float]:
    """Student's t with 3 degrees of freedom."""
    return [rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3) for _ in range(count)]


def correlated(rng: random.Random, count: int) -> list[float]:
    """Each night keeps 0.6 of the night before."""
    values = [rng.gauss(0, 1)]
    while len(values) < count:
        values.append(0.6 * values[-1] + rng.gauss(0, 0.8))
    return values


def bad_nights(rng: random.Random, count: int) -> list[float]:
    return [value + 15 * (rng.random() < 0.03) for value in normal(rng, count)]


def ours(count: int, noise: Noise, size: float = 0, steps: int = 1, length: int = 1) -> Maker:
    """2% of that noise, and changes of that size up or down, each over `length` runs."""

    def make(rng: random.Random) -> Series:
        logs = [0.02 * value for value in noise(rng, count)]
        room, changes = count // steps, []
        margin = max(3, room // 10)
        for number in range(steps if size else 0):
            first = number * room + rng.randint(margin, room - margin - length + 1)
            sign = rng.choice([-1, 1])
            for i in range(first, count):
                logs[i] += sign * math.log1p(size) * min(1, (i - first + 1) / length)
            changes.append((first, first + length - 1))
        return Series([100 * math.exp(each) for each in logs], changes)

    return make


def theirs(count: int, *names: str) -> Maker:
    """One of these generators of otava-test-data as it comes, with noise of 2, 5 or 10."""

    def make(rng: random.Random) -> Series:
        blocks = importlib.import_module("otava_test_data.generators.combiner")
        generator = dict(blocks.CombinationGenerator().generate_basic_blocks())[rng.choice(names)]
        made = blocks.add_noise(generator(length=count, seed=rng.getrandbits(32)),
                                sigma=rng.choice([2, 5, 10]), seed=rng.getrandbits(32))
        return Series([float(value) for value in made.data],
                      [(each.index, each.index) for each in made.change_points
                       if each.change_type in ("step", "regression_start", "regression_end")])

    return make


def rarely(rare: Maker, usual: Maker) -> Maker:
    return lambda rng: rare(rng) if rng.random() < 0.05 else usual(rng)


MOVING = ("step_function", "regression_fix", "multiple_changes")
STILL = ("constant", "noise_normal", "noise_uniform", "outlier", "banding", "variance_change")
SCENES = {
    "Otava's steps and fixes, 50 runs": theirs(50, *MOVING),
    "Otava's steps and fixes, 500 runs": theirs(500, *MOVING),
    "Otava's series with no step, 50 runs": theirs(50, *STILL),
    "Otava's series with no step, 500 runs": theirs(500, *STILL),
    "A step of 30%, 6 runs": ours(6, normal, 0.3),
    "A step of 15%, 12 runs": ours(12, normal, 0.15),
    "A step of 3%": ours(100, normal, 0.03),
    "A step of 5%": ours(100, normal, 0.05),
    "Four steps of 8%": ours(100, normal, 0.08, steps=4),
    "A step of 8%, heavy tails": ours(100, heavy, 0.08),
    "A step of 8%, correlated nights": ours(100, correlated, 0.08),
    "A step of 8%, bad nights": ours(100, bad_nights, 0.08),
    "A step of 5% in 1 figure of 20": rarely(ours(100, normal, 0.05), ours(100, normal)),
    "A step of 15% in 1 figure of 20, 12 runs": rarely(ours(12, normal, 0.15), ours(12, normal)),
    "Creep of 8% over 50 runs": ours(100, normal, 0.08, length=50),
    "No change, 12 runs": ours(12, normal),
    "No change, 12 correlated nights": ours(12, correlated),
    "No change, 30 correlated nights": ours(30, correlated),
    "No change": ours(100, normal),
    "No change, heavy tails": ours(100, heavy),
    "No change, correlated nights": ours(100, correlated),
    "No change, bad nights": ours(100, bad_nights),
}


def record(program: str, nights: Iterator[list[float]], cases: int = 1,
           repetitions: int = 1) -> list[str]:
    """Runs a campaign for each night's figures in the working folder, and returns the archives."""
    Path("m.json").write_text(json.dumps({"schema_version": 1, "platforms": {"local": {"cases": [
        {"id": f"case{i}", "command": ["cat", f"{{repo}}/figures{i}"],
         "metrics": [{"name": "time", "unit": "s", "better": "lower", "by": ["n"],
                      "pattern": "^(.*) (.*)$"}]} for i in range(cases)]}}}))
    archives = []
    for night, values in enumerate(nights):
        for i in range(cases):
            Path(f"figures{i}").write_text("".join(
                f"{n} {value:.4f}\n" for n, value in enumerate(values[i::cases])))
        subprocess.run([program, "run", "--manifest", "m.json", "--execute", "--output", "nights",
                        "--run-id", str(night), "--repetitions", str(repetitions)],
                       check=True, capture_output=True)
        archives.append(f"nights/{night}")
    return archives


def ask_simbench(program: str, series: list[Series]) -> list[list[Span]]:
    """All series are figures of one history, so each is corrected for the others."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        archives = record(program, map(list, zip(*(each.values for each in series))))
        done = subprocess.run([program, "history", "--format", "json", *archives],
                              capture_output=True, check=False)
        os.chdir("/")
    found: list[list[Span]] = [[] for _ in series]
    for change in json.loads(done.stdout)["changes"]:
        found[int(change["coordinate"].removeprefix("n="))].append(
            (int(change["first_run"]), int(change["last_run"])))
    return found


def ask_otava(series: Series) -> list[Span]:
    """Its defaults, and the threshold that simbench has."""
    points, _ = importlib.import_module("otava.analysis").compute_change_points(
        series.values, min_magnitude=THRESHOLD)
    return [(int(point.index), int(point.index)) for point in points]


def score(series: list[Series], found: list[list[Span]]) -> Counter[str]:
    """A step is found by one report that begins within 5 runs, or a twelfth of a short series. All
    reports that overlap a creep count as one find."""
    counts: Counter[str] = Counter()
    for each, reports in zip(series, found):
        slack, left = min(5, len(each.values) // 12), list(reports)
        for first, last in each.changes:
            near = sorted((at for at in left
                           if first - slack <= at[last > first] and at[0] <= last + slack),
                          key=lambda at: abs(at[0] - first))
            for at in near if last > first else near[:1]:
                left.remove(at)
            counts["found"] += bool(near)
        counts.update(known=len(each.changes), false=len(left))
    return counts


def draw(seed: int, name: str) -> list[Series]:
    rng = random.Random(f"{seed} {name}")
    return [SCENES[name](rng) for _ in range(FIGURES)]


def accuracy(program: str, seed: int) -> None:
    print("| Series | Known changes | simbench found | Otava found | simbench false | Otava false |"
          "\n|---|--:|--:|--:|--:|--:|")
    totals: list[Counter[str]] = [Counter(), Counter()]
    for name in SCENES:
        series = draw(seed, name)
        a, b = score(series, ask_simbench(program, series)), score(
            series, [ask_otava(each) for each in series])
        print(f"| {name} | {a['known']} | {a['found']} | {b['found']} | {a['false']} "
              f"| {b['false']} |", flush=True)
        totals = [totals[0] + a, totals[1] + b]
    for who, total in zip(["simbench", "Otava"], totals):
        print(f"{who}: precision {total['found'] / (total['found'] + total['false']):.3f}, "
              f"recall {total['found'] / total['known']:.3f}")


def time_history(program: str, archives: list[str]) -> tuple[float, resource.struct_rusage]:
    start = time.monotonic()
    with subprocess.Popen([program, "history", *archives], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit("history gave no verdict")
    return time.monotonic() - start, usage


def speed(program: str, count: int) -> None:
    print("| Each archive | Wall time | CPU time | Peak memory |\n|---|--:|--:|--:|")
    rng = random.Random(1)
    series = [ours(count, normal, 0.08, steps=4)(rng).values for _ in range(FIGURES)]
    for cases, repetitions in [(1, 1), (10, 1), (1, 10)]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            archives = record(program, map(list, zip(*series)), cases, repetitions)
            runs: list[Any] = [time_history(program, archives) for _ in range(3)]
            os.chdir("/")
        print(f"| {cases} x {FIGURES // cases} figures, {repetitions} repetitions "
              f"| {statistics.median(wall for wall, _ in runs):.1f} s "
              f"| {statistics.median(use.ru_utime + use.ru_stime for _, use in runs):.1f} s "
              f"| {max(use.ru_maxrss for _, use in runs) / 1024:.0f} MiB |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[2] not in ("accuracy", "speed"):
        sys.exit(__doc__)
    {"accuracy": accuracy, "speed": speed}[sys.argv[2]](
        os.path.abspath(sys.argv[1]), int(sys.argv[3]) if len(sys.argv) == 4 else 1000)
