#!/usr/bin/env python3
"""Soaks real programs with and without planted faults, and counts the right verdicts.

  install   fetch the programs; needs root on Debian, and micromamba for torch
  run       soak them all side by side with default options, and then `check`
  check     show that each run got its load and its leak, and what it cost; shows no verdict
  score     count the verdicts; exits with 1 if any is wrong or missing

  trials.py install
  trials.py run --output /var/lib/soak-trials/1
  trials.py score --output /var/lib/soak-trials/1
  trials.py score tuning --output /var/lib/soak-trials/1 --analyze --simbench other/simbench
  trials.py run gpu --output gpu-trials --duration 480

A selection names groups (tuning, held-out, gpu), programs (redis) or runs (redis-heap-5), as
programs.py lists them. By default it is all but gpu, which needs no `install`: only a python3 that
has torch. Keep the held-out verdicts out of any tuning. As root, some servers run as nobody, who
must be able to reach the output and the programs.
"""

import argparse
import contextlib
import csv
import json
import math
import os
import re
import shlex
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from programs import FAULTS, GROWTH, PROGRAMS, Program, fill

TOOL = Path(__file__).resolve().parent
MIB = 1 << 20
NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups" if os.geteuid() == 0 else ""
OUTCOMES = ("right", "inconclusive", "wrong", "missing")
# Samples alone do not show these, so the recorded verdict stands under --analyze.
BEYOND_SAMPLES = {
    "interrupted", "device_fault", "startup_timeout", "stall", "overran", "command_failed",
    "residual_processes", "child_killed", "out_of_memory", "idle", "unobserved", "slowdown"}


class Run(NamedTuple):
    program: Program
    name: str
    fault: str
    amount: int
    output: Path

    @property
    def folder(self) -> Path:
        return self.output / "work" / self.name

    @property
    def case(self) -> Path:
        return self.output / self.name / "local" / "cases" / "1-soak"

    @property
    def pid(self) -> str:
        """The process in which the fault is planted, if known."""
        path = self.folder / "pid"
        return path.read_text() if path.exists() else ""

    @property
    def leaks_bytes(self) -> bool:
        return FAULTS[self.fault].resource.endswith("_bytes")


def select(words: list[str], output: Path) -> list[Run]:
    runs, unknown = [], set(words)
    for program in PROGRAMS:
        for variant in program.runs.split():
            fault, _, amount = variant.partition("-")
            run = Run(program, f"{program.name}-{variant}", fault, int(amount or 0), output)
            if matched := {program.group, program.name, run.name}.intersection(words):
                runs.append(run)
                unknown -= matched
    if unknown:
        sys.exit(f"no such group, program or run: {', '.join(sorted(unknown))}")
    return runs


def by_program(runs: list[Run]) -> list[tuple[Program, list[Run]]]:
    return [(program, own) for program in PROGRAMS
            if (own := [run for run in runs if run.program is program])]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text()) if path.exists() else {}


def install(runs: list[Run], folder: Path) -> None:
    def packages(program: Program, source: str) -> list[str]:
        return re.findall(source + r":(\S+)", program.packages)

    def call(*command: str | Path) -> None:
        subprocess.run(command, check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})

    programs = [program for program, _ in by_program(runs)]
    folder.mkdir(parents=True, exist_ok=True)
    policy = Path("/usr/sbin/policy-rc.d")
    with contextlib.ExitStack() as undo:
        if not policy.exists():  # keeps Debian from starting the services
            policy.write_text("#!/bin/sh\nexit 101\n")
            undo.callback(policy.unlink)
            policy.chmod(0o755)
        call("apt-get", "-o", "DPkg::Lock::Timeout=300", "install", "-y", "--no-install-recommends",
             "--no-upgrade", "iproute2",
             *{name for program in programs for name in packages(program, "apt")})
    call("cc", "-O2", "-shared", "-fPIC", "-o", folder / "lose.so", TOOL / "lose.c", "-ldl")
    for program in programs:
        prefix = folder / program.name
        if names := packages(program, "pip"):
            call(sys.executable, "-m", "venv", prefix)
            call(prefix / "bin" / "pip", "install", "-q", *names)
        if names := packages(program, "conda"):
            call("micromamba", "install" if prefix.exists() else "create", "-qy", "-p", prefix,
                 "--override-channels", "-c", "conda-forge", *names)


def reserve_port(stack: contextlib.ExitStack) -> int:
    """The kernel gives a bound port to nobody else, yet a server that names it may listen there."""
    holder = stack.enter_context(socket.socket())
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return int(holder.getsockname()[1])


def remove_shared_files(run: Run, prefix: str) -> None:
    """The planted ones, and the one that LLVM's OpenMP leaves when a signal ends PyTorch."""
    for pattern in prefix + "*", f"__KMP_REGISTERED_LIB_{run.pid}_*":
        for path in Path("/dev/shm").glob(pattern):
            path.unlink()


def start(run: Run, options: argparse.Namespace,
          stack: contextlib.ExitStack) -> subprocess.Popen[bytes]:
    program, port = run.program, reserve_port(stack)
    values = {"port": port, "port2": reserve_port(stack), "run": run.folder, "tool": TOOL,
              "programs": options.programs, "device": options.device, "fault": run.fault,
              "amount": run.amount, "duration": options.duration}
    for folder in run.folder, run.folder / "tmp":
        folder.mkdir(parents=True)
        if "{nobody}" in program.command and NOBODY:
            subprocess.run(["chown", "nobody", folder], check=True)
    for name, text in program.files.items():
        (run.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (run.folder / name).write_text(fill(text, values))

    command = [options.simbench, "soak", "--duration", f"{options.duration}s", "--output",
               run.output, "--run-id", run.name, *program.options, *FAULTS[run.fault].options]
    if program.traffic and run.fault != "idle":
        amount = run.amount * (program.footprint_mib * MIB / 100 if run.leaks_bytes else 1)
        for option, action, *rest in (("--ready", "ready"),
                                      ("--traffic", "send", run.fault, amount, options.duration)):
            words = sys.executable, "-S", TOOL / "load.py", action, program.name, port, *rest
            command += [option, "exec " + shlex.join(map(str, words))]
    job = shlex.split(fill(program.command, {"nobody": NOBODY}))
    command += ["--", *(fill(word, values) for word in job)]

    prefix = f"soak-trial-{port}-"
    stack.callback(remove_shared_files, run, prefix)
    env = {**os.environ, "TMPDIR": str(run.folder / "tmp"), "TRIAL_PREFIX": prefix,
           **{name: fill(value, values) for name, value in program.env.items()}}
    with open(run.folder / "console.log", "w") as log:
        subprocess.run(fill(program.prepare, {"nobody": NOBODY}), shell=True, check=True,
                       cwd=run.folder, stdout=log, stderr=log)
        soak = subprocess.Popen(command, cwd=run.folder, env=env, stdin=subprocess.DEVNULL,
                                stdout=log, stderr=log)
    stack.callback(soak.wait)
    stack.callback(soak.terminate)
    return soak


def soak_all(runs: list[Run], options: argparse.Namespace) -> None:
    if taken := [run.name for run in runs if run.folder.exists()]:
        sys.exit(f"{options.output} has {taken[0]} already: score it, or name another --output")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{len(runs)} runs of {options.duration} s, {options.stagger} s apart", flush=True)
    # Each program's starts are spread over all of them, since some take seconds of a core.
    place = {run.name: (index + 0.5) / len(own)
             for _, own in by_program(runs) for index, run in enumerate(own)}
    with contextlib.ExitStack() as stack:
        soaks = []
        for run in sorted(runs, key=lambda run: place[run.name]):
            soaks.append(start(run, options, stack))
            time.sleep(options.stagger)
        for soak in soaks:
            soak.wait()
    times = os.times()
    print(f"The round took {times.children_user + times.children_system:.0f} s of processor time.")


def column(run: Run, name: str) -> list[tuple[float, float]]:
    with open(run.case / "samples.csv", newline="") as file:
        return [(float(row["elapsed_s"]), float(row[name]))
                for row in csv.DictReader(file) if row.get(name)]


def level(run: Run, name: str) -> float:
    """The median of the last 5% of the samples."""
    values = [value for _, value in column(run, name)] or [0]
    return statistics.median(values[-len(values) // 20:])


def cores(run: Run) -> float:
    """What the job used in the second half of its run."""
    used = column(run, "cpu_s") or [(0, 0)]
    (middle, before), (end, after) = used[len(used) // 2], used[-1]
    return (after - before) / (end - middle) if end > middle else 0


def check(runs: list[Run]) -> None:
    """`Over clean` compares the leaking resource with the program's first clean run."""
    print(f"{'RUN':26}{'SECONDS':>8}{'MIB':>8}{'CPU':>7}{'OVER CLEAN':>12}  END, REQUESTS")
    finished = [run for run in runs if (run.case / "soak.json").exists()]
    for run in runs:
        if run not in finished:
            print(f"{run.name:26}no verdict: see {run.folder / 'console.log'}")
            continue
        record, resource = read_json(run.case / "case.json"), FAULTS[run.fault].resource
        if resource == "gpu_bytes" and not level(run, resource):
            resource = "memory_bytes"
        family = run.program.name.partition("-")[0]
        clean = next((other for other in finished
                      if other.fault == "clean" and other.name.startswith(family)), None)
        excess = ""
        if resource and clean:
            more = level(run, resource) - level(clean, resource)
            whole = level(clean, resource) if resource == "gpu_bytes" else 0
            whole = whole or level(clean, "memory_bytes") or math.nan
            excess = f"{more / whole:+.1%}" if run.leaks_bytes else f"{more:+.0f}"
        end = (f"exit {record['exit_code']}" if record["exit_code"] is not None
               else f"{record['process']['end']} {record['process'].get('signal', '')}")
        requests = "".join(f", {count} {kind}"
                           for kind, count in read_json(run.folder / "load.json").items())
        print(f"{run.name:26}{record['duration_s']:8.0f}{level(run, 'memory_bytes') / MIB:8.1f}"
              f"{cores(run):7.1%}{excess:>12}  {end}{requests}")
    print(f"The jobs held {sum(level(run, 'memory_bytes') for run in finished) / MIB:.0f} MiB, "
          f"and used {sum(map(cores, finished)):.2f} cores.")


def outcome(run: Run, verdict: Any) -> str:
    if not verdict:
        return "missing"
    if FAULTS[run.fault].expected == (verdict["classification"] or verdict["status"]):
        return "right"
    return "inconclusive" if verdict["status"] == "inconclusive" else "wrong"


def culprit_fault(run: Run, recorded: Any) -> str | None:
    """What is amiss with the first culprit: "" if nothing, and None if there is none to know."""
    fault = FAULTS[run.fault]
    if not (fault.expected == recorded.get("classification") == GROWTH and run.pid):
        return None
    growing = {name: entry["culprits"] for name, entry in recorded["resources"].items()
               if entry["verdict"] == "growing" and entry.get("culprits")}
    # Heaps have columns of their own, so any may show memory.
    if not growing or (fault.resource not in (*growing, "memory_bytes", "gpu_bytes")):
        return f"no culprit is named for {fault.resource}"
    first = (growing.get(fault.resource) or next(iter(growing.values())))[0]
    if str(first.get("pid")) == run.pid and re.search(fault.what, first.get("what") or ""):
        return ""
    return f"expected pid {run.pid} {fault.what}, but got {json.dumps(first)}"


def score_run(run: Run, options: argparse.Namespace, notes: list[str]) -> Counter[str]:
    verdict = recorded = read_json(run.case / "soak.json")
    if options.analyze and recorded and recorded["classification"] not in BEYOND_SAMPLES:
        judged = subprocess.run([options.simbench, "soak", "--analyze", run.case / "samples.csv"],
                                stdout=subprocess.PIPE, check=False)
        verdict = json.loads(judged.stdout or "{}")
    result = outcome(run, verdict)
    if result == "missing":
        notes.append(f"missing: {run.name}")
    elif result != "right":
        got = f"{verdict['classification']}: {verdict['reason']}" if verdict["reason"] else "passed"
        notes.append(f"{result}: {run.name}: expected {FAULTS[run.fault].expected}, got {got}")
    if amiss := culprit_fault(run, recorded):
        notes.append(f"culprit: {run.name}: {amiss}")
    return Counter({result: 1, "known": int(amiss is not None), "named": int(amiss == "")})


def score(runs: list[Run], options: argparse.Namespace) -> bool:
    def show(name: str, counts: Counter[str]) -> None:
        print(f"{name:14}" + "".join(f"{counts[word]:14}" for word in OUTCOMES)
              + f"{counts['named']:9} of {counts['known']}")

    is_right = True
    for group in dict.fromkeys(run.program.group for run in runs):
        total: Counter[str] = Counter()
        notes: list[str] = []
        print(f"{group.upper():14}" + "".join(f"{word:>14}" for word in (*OUTCOMES, "culprits")))
        for program, own in by_program([run for run in runs if run.program.group == group]):
            counts = sum((score_run(run, options, notes) for run in own), Counter[str]())
            show(program.name, counts)
            total += counts
        show("total", total)
        print("", *sorted(notes, reverse=True), "", sep="\n")
        is_right = is_right and not total["wrong"] and not total["missing"]
    return is_right


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["install", "run", "check", "score"])
    parser.add_argument("selection", nargs="*", default=["tuning", "held-out"])
    parser.add_argument("--simbench", type=path, default="build/simbench",
                        help="default: %(default)s")
    parser.add_argument("--programs", type=path, default="/var/lib/soak-trials/programs",
                        help="where `install` puts what is not Debian's; default: %(default)s")
    parser.add_argument("--output", type=path, default="/var/lib/soak-trials/1",
                        help="the folder of one round; default: %(default)s")
    parser.add_argument("--duration", type=int, default=1200,
                        help="seconds for each run; default: %(default)s")
    parser.add_argument("--stagger", type=float, default=2,
                        help="seconds between starts; default: %(default)s")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda",
                        help="cpu tries the group gpu without one")
    parser.add_argument("--analyze", action="store_true",
                        help="score what --simbench makes of the samples now")
    options = parser.parse_intermixed_args()
    runs = select(options.selection, options.output)
    if options.action == "install":
        install(runs, options.programs)
    elif options.action == "score":
        sys.exit(not score(runs, options))
    else:
        if options.action == "run":
            soak_all(runs, options)
        check(runs)


if __name__ == "__main__":
    main()
