#!/usr/bin/env python3
"""Soak the programs of tests/programs with and without a planted leak, and count the verdicts.

A leak is a share of the footprint that the runs without one reach, spread over the duration.
Archives that are already in the output folder are judged again, not run again.
"""

import argparse
import json
import statistics
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).resolve().parent.parent / "tests" / "programs"
LEAK_PERCENTS = (2, 20)
VERDICTS = ("bounded", "inconclusive", "growing")


class Run(NamedTuple):
    language: str
    percent: int
    seed: int
    leak_bytes_per_s: int


class Result(NamedTuple):
    verdict: str
    footprint: float


def prepare(language: str, folder: Path) -> list[str]:
    """Builds the program if it needs that, and returns its command."""
    if language == "c":
        subprocess.run(["cc", "-O2", "-o", folder / "service", PROGRAMS / "service.c"], check=True)
        return [str(folder / "service")]
    if language == "java":
        subprocess.run(["javac", "-d", folder, PROGRAMS / "Service.java"], check=True)
        return ["java", "-cp", str(folder), "Service"]
    if language == "node":
        return ["node", str(PROGRAMS / "service.js")]
    return ["python3", str(PROGRAMS / ("train.py" if language == "torch" else "service.py"))]


def soak(options: argparse.Namespace, command: list[str], run: Run) -> Result:
    name = f"{run.language}-{run.percent}-{run.seed}"
    case = options.output / name / "local" / "cases" / "1-soak"
    if not case.exists():
        subprocess.run(
            [options.simbench, "soak", "--output", options.output, "--run-id", name,
             "--duration", str(options.duration), "--interval", str(options.interval), "--",
             *command, str(run.seed), str(run.leak_bytes_per_s)],
            stdout=subprocess.DEVNULL, check=False)
    record = json.loads((case / "case.json").read_text())
    if not record["monitor"]["stop_signal"]:
        raise SystemExit(f"{name} ended early: {record['reason']}")
    judged = subprocess.run([options.simbench, "soak", "--analyze", case / "samples.csv"],
                            stdout=subprocess.PIPE, check=False)
    resources = json.loads(judged.stdout)["resources"]
    leaking = resources["memory_bytes"]
    if run.language == "torch":
        leaking = resources.get("gpu_bytes") or resources["gpu_device_bytes"]
    # Without a leak, the worst verdict of any resource counts.
    counted = ([leaking, resources.get("jvm_heap_bytes", leaking)] if run.percent
               else resources.values())
    return Result(max((entry["verdict"] for entry in counted), key=VERDICTS.index), leaking["last"])


def measure(options: argparse.Namespace) -> dict[Run, Result]:
    commands = {language: prepare(language, options.output) for language in options.languages}

    def soak_all(runs: list[Run]) -> dict[Run, Result]:
        with ThreadPoolExecutor(options.jobs) as pool:
            results = pool.map(lambda run: soak(options, commands[run.language], run), runs)
            return dict(zip(runs, results))

    clean = soak_all([Run(language, 0, seed, 0)
                      for seed in range(options.clean_runs) for language in commands])
    footprints = {language: statistics.median(result.footprint for run, result in clean.items()
                                              if run.language == language)
                  for language in commands}
    return clean | soak_all([
        Run(language, percent, seed, int(footprint * percent / 100 / options.duration))
        for seed in range(options.leaky_runs) for percent in LEAK_PERCENTS
        for language, footprint in footprints.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="+", choices=["c", "python", "node", "java", "torch"])
    parser.add_argument("--simbench", default="build/simbench")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--duration", type=float, default=1200, help="in seconds")
    parser.add_argument("--interval", type=float, default=1, help="in seconds")
    parser.add_argument("--clean-runs", type=int, default=28)
    parser.add_argument("--leaky-runs", type=int, default=7, help="for each size of leak")
    parser.add_argument("--jobs", type=int, default=56, help="soaks at a time")
    options = parser.parse_args()
    options.output = options.output.resolve()
    options.output.mkdir(parents=True, exist_ok=True)
    results = measure(options)
    print("program, leak in percent, footprint in MiB: " + ", ".join(VERDICTS))
    for language in options.languages:
        for percent in (0, *LEAK_PERCENTS):
            group = [result for run, result in results.items() if run[:2] == (language, percent)]
            counts = Counter(result.verdict for result in group)
            footprint = statistics.median(result.footprint for result in group) / 2**20
            print(f"{language}, {percent}, {footprint:.0f}: "
                  + ", ".join(str(counts[verdict]) for verdict in VERDICTS))


if __name__ == "__main__":
    main()
