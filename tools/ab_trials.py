#!/usr/bin/env python3
"""Measures how often `ab`, `compare` and hyperfine are right about eight real programs.

ab         Compares each program with itself given PERCENT more work; with 0, any alarm is false.
           hyperfine then gets the same commands and the same time.
campaigns  Runs a campaign of ten repetitions for each trial, waits, and runs it again.
cost       Times one run of `true` under `ab` and under `hyperfine -N`.

It works in a temporary folder. The host is busy with --load or --jobs.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PYTHON = "/usr/bin/python3"
SQL = ("with recursive c(x) as (select 1 union all select x+1 from c where x<{}) "
       "select sum(x) from c")


def text_file(lines: float) -> str:
    """The name of a file of that many lines; a longer one starts with a shorter one."""
    path = Path(f"{round(lines):07}.txt")
    if not path.exists():
        draw = random.Random(1)
        words = ["".join(draw.choices("etaoinshrdlucmfw", k=draw.randint(2, 9)))
                 for _ in range(5000)]
        path.write_text("".join(" ".join(draw.choices(words, k=8)) + "\n"
                                for _ in range(round(lines))))
    return str(path.resolve())


def run(*command: str) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return time.perf_counter() - started, done.stdout


def sums_in_a_start() -> float:
    """How many numbers Python adds in the time that it takes to start."""
    def best(count: int) -> float:
        return min(run(PYTHON, "-c", f"sum(range({count}))")[0] for _ in range(30))

    start = best(0)
    return 2_000_000 * start / (best(2_000_000) - start)


def programs(work: float, sums: float) -> dict[str, str]:
    return {"gzip": f"gzip -c {text_file(9000 * work)}",
            "xz": f"xz -c {text_file(1500 * work)}",
            "bzip2": f"bzip2 -c {text_file(6000 * work)}",
            "zstd": f"zstd -q -5 -c {text_file(25000 * work)}",
            "sort": f"env LC_ALL=C sort --parallel=1 {text_file(70000 * work)}",
            "sqlite3": f"sqlite3 :memory: '{SQL.format(round(110000 * work))}'",
            "perl": f"perl -e '$h{{$_%5000}}+=$_ for 1..{round(300000 * work)}'",
            "python": f"{PYTHON} -c 'sum(range({round(sums * (work - 1))}))'"}


def keep_busy(seed: int) -> None:
    """Computes, copies memory and rests, in spells of up to many seconds."""
    draw, data = random.Random(seed), random.randbytes(32 << 20)
    while True:
        until, kind = time.time() + draw.expovariate(1 / draw.choice([0.1, 1, 8])), draw.random()
        while time.time() < until:
            if kind < 0.4:
                zlib.compress(data[:20000])
            elif kind < 0.7:
                bytearray(data)
            else:
                time.sleep(0.02)


def finding(printed: str) -> str:
    document = json.loads(printed)
    return next((verdict for verdict in ("regressed", "improved") if document["counts"][verdict]),
                str(document["outcome"]))


def ask_hyperfine(commands: list[str], runs: int) -> tuple[str, str]:
    """What its means say: if they differ by more than its ± deviation, and by a t test."""
    with tempfile.NamedTemporaryFile("r", dir=".") as file:
        run("hyperfine", "-N", "-w1", f"-r{runs}", "--export-json", file.name, *commands)
        a, b = json.load(file)["results"]
    change = b["mean"] / a["mean"] - 1
    deviation = (1 + change) * math.hypot(*(each["stddev"] / each["mean"] for each in (a, b)))
    word = "regressed" if change > 0 else "improved"
    return (word if abs(change) > deviation else "passed",
            word if abs(change) > max(0.02, 1.96 * deviation / math.sqrt(runs)) else "passed")


def show(name: str, findings: list[str]) -> None:
    counts = ", ".join(f"{count} {word}" for word, count in sorted(Counter(findings).items()))
    print(f"{name}, of {len(findings)}: {counts}", flush=True)


def each_trial(options: argparse.Namespace, trial: Callable[[int, str, list[str]], Any]
               ) -> list[Any]:
    old, new = (programs(work, options.sums) for work in (1, 1 + options.percent / 100))
    names = [list(old)[number % len(old)] for number in range(options.trials)]
    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(trial, range(options.trials), names,
                             ([old[name], new[name]] for name in names)))


def measure_ab(options: argparse.Namespace) -> None:
    limit = ["--max-time", options.max_time] if options.max_time else []

    def trial(number: int, name: str, commands: list[str]) -> tuple[Any, ...]:
        seconds, printed = run(options.simbench, "ab", "--json", *limit, *commands)
        runs = json.loads(printed)["rows"][0]["a"]["repetitions"]
        with_peer = number // 8 % options.peer_every == 0
        return name, finding(printed), seconds, with_peer and ask_hyperfine(commands, runs)

    results = each_trial(options, trial)
    for name in dict.fromkeys(each[0] for each in results):
        show(f"  {name}", [each[1] for each in results if each[0] == name])
    show("ab", [each[1] for each in results])
    print(f"  in a median of {statistics.median(each[2] for each in results):.1f} s")
    show("hyperfine, by its deviation", [each[3][0] for each in results if each[3]])
    show("hyperfine, by a t test", [each[3][1] for each in results if each[3]])


def measure_campaigns(options: argparse.Namespace) -> None:
    def campaign(side: int, number: int, command: str) -> None:
        cases = [{"id": "case", "repetitions": 10, "command": ["sh", "-c", f"exec {command}"]}]
        manifest = Path(f"{number}.json")
        manifest.write_text(json.dumps({"schema_version": 1, "platforms": {"p": {"cases": cases}}}))
        run(options.simbench, "run", "--manifest", str(manifest), "--execute", "--output", ".",
            "--run-id", f"{side}-{number}")

    started = time.time()
    each_trial(options, lambda number, _, commands: campaign(0, number, commands[0]))
    time.sleep(max(0, started + 120 - time.time()))
    print(f"The campaigns are {(time.time() - started) / 60:.1f} minutes apart")
    each_trial(options, lambda number, _, commands: campaign(1, number, commands[1]))
    show("compare", [finding(run(options.simbench, "compare", "--json", f"0-{n}", f"1-{n}")[1])
                     for n in range(options.trials)])


def measure_cost(options: argparse.Namespace) -> None:
    """From start to exit, so each tool's own start and its output count."""
    ours, theirs = [], []
    for _ in range(options.trials):
        seconds, printed = run(options.simbench, "ab", "--json", "--threshold", "0", "--max-time",
                               "5s", "true", "true")
        runs = json.loads(printed)["rows"][0]["a"]["repetitions"]
        ours.append(seconds / runs / 2)
        theirs.append(run("hyperfine", "-N", "-w1", f"-r{runs}", "true", "true")[0] / runs / 2)
    ratios = sorted(a / b for a, b in zip(ours, theirs))
    print(f"A run takes {statistics.median(ours) * 1e3:.3f} ms under ab, and "
          f"{statistics.median(theirs) * 1e3:.3f} ms under hyperfine -N: "
          f"{statistics.median(ratios):.2f}x, from {ratios[0]:.2f} to {ratios[-1]:.2f}")


def main() -> None:
    modes = {"ab": measure_ab, "campaigns": measure_campaigns, "cost": measure_cost}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("simbench")
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--percent", type=float, default=0)
    parser.add_argument("--max-time", help="for ab")
    parser.add_argument("--peer-every", type=int, default=1, help="rounds of eight trials")
    parser.add_argument("--jobs", type=int, default=1, help="trials at a time")
    parser.add_argument("--load", type=int, default=0, help="processes that keep the host busy")
    options = parser.parse_args()
    options.simbench = os.path.abspath(options.simbench)
    options.sums = sums_in_a_start() if options.percent else 0
    for seed in range(options.load):
        multiprocessing.Process(target=keep_busy, args=(seed,), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        modes[options.mode](options)
    print(f"Load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} CPUs")


if __name__ == "__main__":
    main()
