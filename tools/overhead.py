#!/usr/bin/env python3
"""Measures simbench's own cost: of a case, of a plan and of judging artifacts.

Usage: overhead.py SIMBENCH

It works in a temporary folder below the current one, so start it on the disk to be measured.
It needs GNU time and 4 GB.
Each figure is the median of five runs, with the least and the greatest in brackets.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
RUNS = 5
ARTIFACT_BYTES = 50_000_000
COLUMNS = {"size": {"type": "integer", "min": 1}, "policy": {"allowed": ["cached", "bypass"]},
           "gb_s": {"type": "number", "min": 0}}


def spread(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):.3g} {unit} [{min(values):.3g}, {max(values):.3g}]"


def measure(case: Json, *command: str) -> tuple[float, float]:
    """Seconds, and the MiB of the largest process, for a command on a manifest of that case."""
    Path("m.json").write_text(json.dumps({"schema_version": 1,
                                          "platforms": {"local": {"cases": [case]}}}))
    os.sync()
    start = time.monotonic()
    # GNU time, because a child of this script would start out with the script's own memory.
    subprocess.run(["time", "-f", "%M", "-o", "kib", *command, "--manifest", "m.json"], check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.monotonic() - start, int(Path("kib").read_text()) / 1024


def many_cases(count: int) -> Json:
    return {"id": "c{n}", "command": ["true"], "matrix": {"n": list(range(count))}}


def measure_cases(program: str, count: int) -> None:
    runs = [measure(many_cases(count), program, "run", "--execute") for _ in range(RUNS)]
    print(f"{count} cases of true:", spread([run[0] / count * 1e3 for run in runs], "ms a case"),
          spread([run[1] for run in runs], "MiB"))


def measure_contract(program: str, name: str, line: Callable[[int, float], str], keys: Json,
                     head: str = "", tail: str = "") -> None:
    """The rate is that of the time which the contract adds to a case with the same file."""
    with open("data", "w", encoding="ascii") as file:
        written, count = file.write(head), 0
        while written < ARTIFACT_BYTES:
            count += 1
            written += file.write(line(count, random.random() * 100))
        file.write(tail)
    plain: Json = {"id": "a", "command": ["cp", "{repo}/data", "f"]}
    metric = {"name": "m", "unit": "1", "better": "higher", "artifact": "f", **keys.pop("metric")}
    judged: Json = {**plain, "artifacts": [{"path": "f", **keys}], "metrics": [metric]}
    pairs = [[measure(case, program, "run", "--execute") for case in (plain, judged)]
             for _ in range(RUNS)]
    least = min(b[0] for _, b in pairs) - min(a[0] for a, _ in pairs)
    print(f"{name}:", spread([written / 1e6 / (b[0] - a[0]) for a, b in pairs], "MB/s"),
          f"({written / 1e6 / least:.3g} MB/s between the fastest runs)",
          spread([b[1] for _, b in pairs], "MiB"))


def measure_contracts(program: str) -> None:
    rows: Json = {"columns": COLUMNS, "metric": {"column": "gb_s"}}
    measure_contract(program, "CSV", lambda n, x: f"{n},cached,{x:.3f}\n", dict(rows),
                     "size,policy,gb_s\n")
    measure_contract(program, "CSV, quoted", lambda n, x: f'"{n}","cached","{x:.3f}"\n', dict(rows),
                     "size,policy,gb_s\n")
    measure_contract(program, "JSON records",
                     lambda n, x: f'{{"size": {n}, "policy": "cached", "gb_s": {x}}},\n',
                     {**rows, "records": "/rows"}, '{"rows": [',
                     '{"size": 1, "policy": "cached", "gb_s": 1}]}')
    measure_contract(program, "JSON Lines",
                     lambda n, x: f'{{"size": {n}, "policy": "cached", "gb_s": {x}}}\n',
                     {**rows, "format": "json-lines"})
    measure_contract(program, "pattern", lambda n, x: f"step {n} of the run: p99={x:.3f} ms\n",
                     {"metric": {"pattern": "p99=([^ ]+) ms", "unit": "ms"}})
    measure_contract(program, "pattern, lines with ids",
                     lambda _, x: f"request {random.getrandbits(64):016x} took {x:.3f} ms\n",
                     {"metric": {"pattern": "([0-9.]+) ms", "unit": "s"}})
    measure_contract(program, "pattern, a log with few rows",
                     lambda n, x: (f"  at step {n}: the cache has {x:.0f} of its pages\n" if n % 100
                                   else f"copy{n % 7} time: {x:.3f}\n"),
                     {"metric": {"pattern": r"^(\S+) time: ([0-9.]+)", "by": ["name"]}})


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    random.seed(1)
    with tempfile.TemporaryDirectory(dir=os.getcwd()) as folder:
        os.chdir(os.path.abspath(folder))
        measure_cases(program, 1000)
        measure_cases(program, 10000)
        times = [measure(many_cases(100000), program, "plan", "--json")[0] for _ in range(RUNS)]
        print("plan of 100000 cases:", spread(times, "s"))
        measure_contracts(program)


if __name__ == "__main__":
    main()
