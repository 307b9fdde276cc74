#!/usr/bin/env python3
"""Fails each open, read, write, sync, rename, fork and allocation of small campaigns in turn.

A trial SCENARIO/KIND/N fails the Nth call of that kind, and SCENARIO/KIND/N+ every one from then
on. The run must end as it does without faults, or with exit status 3 and a message, and leave no
wrong verdict. A resume without faults must then complete the archive. It exits with 1 if any
trial breaks that. tests/fakes/faults.c injects the faults. The kind `library` is the allocations of
libcrypto and hwloc, and `allocation` is all others. Together they outnumber the system calls by
far, so only `--stride 1` tries every one.

Scenarios:
  local    a campaign with contracts, requirements, a secret, and cases that truly fail
  resume   the resume of a campaign that was killed in a case
  soak     a short soak that passes, on the fake GPU if its library lies beside the injector
  ssh      one host behind a stand-in for ssh, with the faults in the controller
  agent    the same with the faults on the host, which may then fail alone, with exit status 1

It works in $TMPDIR. A fault is only returned to the caller, so /dev/shm proves as much, sooner.
"""

import argparse
import contextlib
import csv
import ctypes
import functools
import json
import math
import multiprocessing
import os
import random
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
Verdicts = dict[str, tuple[str, Any]]  # by "CASE REPETITION": the status and the figures

KINDS = ["open", "read", "write", "sync", "rename", "fork", "allocation", "library"]
PLAN = struct.Struct(f"4q{len(KINDS)}q512s")  # the injector's `struct plan`
BROKEN_INJECTOR = 125
PR_SET_CHILD_SUBREAPER = 36
UNFINISHED = {"INTERRUPTED", "NOT_RUN", "FAIL_PREFLIGHT", "FAIL_TRANSPORT"}
ARCHIVE = Path("results/run")
SECRET = "tok-5f1c9e7a2b8d4036"
FIRST_TRY = b"the first try was here"


def case(name: str, script: str, **keys: Any) -> Json:
    log = "echo {case} {repetition} >> {repo}/starts; "
    return {"id": name, "command": ["sh", "-c", log + script], **keys}


def metric(**keys: Any) -> list[Json]:
    return [{"name": "rate", "unit": "1/s", "better": "higher", **keys}]


RATE = metric(pattern="^rate (.*)$")
ROWS = {"path": "rows.csv", "columns": {"size": {"type": "integer"}, "rate": {"type": "number"}}}
TELL = ('read -r real < {repo}/token; [ "$API_TOKEN" = "$real" ] || exit 9; '
        'echo "token $API_TOKEN" > said.txt; echo "token $API_TOKEN"; ')
# Each case, and the status that it must get.
CASES = {entry["id"]: (entry, status) for entry, status in [
    (case("csv", r"printf 'size,rate\n1,10.5\n2,20.25\n' > rows.csv", repetitions=2,
          artifacts=[ROWS], metrics=metric(artifact="rows.csv", column="rate", by=["size"])),
     "RECORDED"),
    (case("json", """echo '{"ok": true, "rate": 125}' > out.json""",
          artifacts=[{"path": "out.json", "fields": {"/ok": {"allowed": [True]}}}],
          metrics=metric(artifact="out.json", pointer="/rate"),
          requires={"programs": ["cp"], "files": ["{repo}/token"], "min_memory": "1MiB"}),
     "RECORDED"),
    (case("secret", TELL + "echo rate 1; echo rate 2; echo rate 6", metrics=RATE,
          env={"API_TOKEN": SECRET}), "RECORDED"),
    (case("held", TELL + f"[ ! -e {{repo}}/hold ] || {{ echo {FIRST_TRY.decode()}; exec sleep 600; "
          "}; echo rate 4", metrics=RATE, env={"API_TOKEN": SECRET}), "RECORDED"),
    (case("exits", "echo rate 5; exit 3", metrics=RATE), "FAIL_COMMAND"),
    (case("bad-row", "cp {repo}/long.csv rows.csv", artifacts=[ROWS]), "FAIL_CONTRACT"),
    (case("slow", "echo rate 7; echo rate 2", metrics=RATE, thresholds={"rate": {"min": 5}}),
     "FAIL_THRESHOLD"),
    # No soak that is this short can show a resource to be bounded.
    (case("soak", TELL + "sleep 0.05; echo rate 3", metrics=RATE, env={"API_TOKEN": SECRET},
          soak={"max_duration": 600, "interval": 0.02, "stall_timeout": 300, "allow": [
              f"{name}=any" for name in ("memory_bytes", "gpu_bytes", "fds", "threads", "processes")
          ]}), "RECORDED")]}
SCENARIOS = {"local": ["csv", "json", "secret", "exits", "bad-row", "slow"],
             "resume": ["csv", "exits", "held", "json", "bad-row"],
             "soak": ["soak"],
             "ssh": ["csv", "secret", "bad-row"],
             "agent": ["json", "secret", "bad-row"]}


class Trial(NamedTuple):
    scenario: str
    kind: str = "open"
    number: int = 0  # 0 is a run without faults
    onward: bool = False

    def __str__(self) -> str:
        return f"{self.scenario}/{self.kind}/{self.number}{'+' * self.onward}"


class Ending(NamedTuple):
    status: int | None  # None if it hung
    output: str
    message: str

    def __str__(self) -> str:
        last_line = self.output.strip().rpartition("\n")[2]
        return f"exit {self.status}: {self.message or last_line}"


@dataclass
class Result:
    trial: Trial
    ending: Ending = Ending(None, "", "")
    fired: int = 0
    call: str = ""
    counts: list[int] = field(default_factory=list)
    verdicts: Verdicts = field(default_factory=dict)
    table: list[list[str]] = field(default_factory=list)
    violations: dict[str, str] = field(default_factory=dict)  # the first of each sort

    def check(self, holds: object, sort: str, detail: object) -> None:
        if not holds:
            self.violations.setdefault(sort, str(detail))


def wait_until(condition: Callable[[], object], limit_s: float) -> bool:
    start_s = time.monotonic()
    while not condition():
        if (waited_s := time.monotonic() - start_s) > limit_s:
            return False
        time.sleep(0.001 + waited_s / 50)
    return True


def is_childless() -> bool:
    """Orphans come to this process, which is a subreaper."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


def end_children() -> list[str]:
    """Kills what a run left, and returns the names."""
    names = []
    while not is_childless():
        for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
            names.append(Path(f"/proc/{pid}/comm").read_text().strip())
            os.kill(int(pid), signal.SIGKILL)
            os.waitpid(int(pid), 0)
    return names


def read_tree(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_starts() -> Counter[str]:
    return Counter(Path("starts").read_text().splitlines())


def holds_first_try(log: str) -> bool:
    return any(FIRST_TRY in path.read_bytes() for path in ARCHIVE.glob(f"*/cases/*-held/{log}"))


def read_finished() -> dict[str, tuple[Path, tuple[str, Any]]]:
    """The folder and the verdict of each case that a resume would not run again."""
    finished = {}
    for path in ARCHIVE.glob("*/cases/*/case.json"):
        try:
            record = json.loads(path.read_bytes())
        except ValueError:
            record = {"id": path.parent.name, "repetition": 0, "status": "UNREADABLE"}
        if record["status"] not in UNFINISHED:
            finished[f"{record['id']} {record['repetition']}"] = path.parent, (
                record["status"], (record.get("exit_code"), record.get("measurements")))
    return finished


def read_rows(name: str) -> list[dict[str, str]]:
    with contextlib.suppress(FileNotFoundError), open(ARCHIVE / name, encoding="utf-8") as file:
        return list(csv.DictReader(file))
    return []


def read_tables() -> list[list[str]]:
    """The statuses and figures of a sealed archive."""
    return [*([row["case"], row["status"]] for row in read_rows("cases.csv")),
            *(list(row.values()) for row in read_rows("metrics.csv"))]


class Run:
    """One trial, in the current folder. `clean` is the result without faults, once it is known."""

    def __init__(self, options: argparse.Namespace, trial: Trial, clean: Result | None) -> None:
        self.options, self.trial, self.result = options, trial, Result(trial)
        self.clean = clean or self.result
        self.kept: dict[str, tuple[Path, dict[Path, bytes], int]] = {}
        self.env = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        self.env.update(PATH=str(Path("bin").resolve()), HOME=os.getcwd(),
                        SIMBENCH_NVML="/nonexistent", FAULTS_PLAN=str(Path("plan").resolve()))
        self.env["ASAN_OPTIONS"] = self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        nvml = options.library.with_name("libnvidia-ml.so")
        if trial.scenario == "soak" and nvml.exists():
            self.env["SIMBENCH_NVML"] = str(nvml)

    def prepare(self) -> None:
        program = str(self.options.program)
        platform: Json = {"expected_hardware": {"min_memory": "1MiB"}, "repo_root": os.getcwd(),
                          "cases": [CASES[name][0] for name in SCENARIOS[self.trial.scenario]]}
        if self.trial.scenario in ("ssh", "agent"):
            platform.update(transport="ssh", host="node", simbench=os.path.abspath("bin/agent"),
                            remote_work_root=os.path.abspath("remote"), reconnect_timeout=1)
        os.mkdir("bin")
        # Without the probes' programs, the inventory is quick.
        for name in ("sh", "cp", "sleep", "mkdir", "rm", "rmdir"):
            os.symlink(shutil.which(name) or name, f"bin/{name}")
        for name, text in {
            "manifest.json": json.dumps({"schema_version": 1, "platforms": {"host": platform}}),
            "token": SECRET + "\n", "starts": "",
            "long.csv": "size,rate,note\n" + f"1,2.5,{'x' * 2000}\n" * 70 + "2,fast,x\n",
            "bin/ssh": "#!/bin/sh\nexec sh\n",
            "bin/agent": '#!/bin/sh\n[ "$1" != agent ] || export LD_PRELOAD="$AGENT_PRELOAD"\n'
                         f'exec {shlex.quote(program)} "$@"\n'}.items():
            Path(name).write_text(text)
        os.chmod("bin/ssh", 0o755)
        os.chmod("bin/agent", 0o755)
        Path("plan").write_bytes(PLAN.pack(
            KINDS.index(self.trial.kind), self.trial.number,
            2**62 if self.trial.onward else self.trial.number, 0, *[0] * len(KINDS), b""))

    def simbench(self, *arguments: str | Path, faults: bool = False,
                 kill_when: Callable[[], object] | None = None) -> Ending:
        preload = "AGENT_PRELOAD" if self.trial.scenario == "agent" else "LD_PRELOAD"
        env = {**self.env, preload: str(self.options.library)} if faults else self.env
        with open("stdout", "wb") as out, open("stderr", "wb") as err:
            process = subprocess.Popen([self.options.program, *arguments], env=env,
                                       stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        wait_until(lambda: process.poll() is not None or (kill_when and kill_when()),
                   self.options.patience)
        status = process.returncode
        process.kill()
        process.wait()
        wait_until(is_childless, 0 if status is None and not kill_when else self.options.patience)
        left = end_children()
        stdout, stderr = (Path(name).read_text(errors="replace") for name in ("stdout", "stderr"))
        if status == BROKEN_INJECTOR:
            raise RuntimeError(stderr)
        ending = Ending(status, stdout + stderr, " ".join(
            line for line in stderr.splitlines()
            if line.startswith("simbench") or "manifest.json" in line))
        check = self.result.check
        check(status is not None or kill_when, "hang", f"{arguments[0]} did not end")
        check((status or 0) >= 0, "signal", f"{arguments[0]} died of signal {-(status or 0)}")
        check(status is None and not kill_when or not left, "process left", ", ".join(left))
        check(SECRET not in ending.output, "secret", "in the output")
        return ending

    def check_cases(self) -> None:
        """No final verdict is wrong, and what was finished at the last call is as it was."""
        check, starts = self.result.check, read_starts()
        for name, (folder, files, count) in self.kept.items():
            check(starts[name] == count, "case lost", f"{name} ran again")
            check(read_tree(folder) == files, "case lost", f"{name} was changed")
        for name, (folder, (status, figures)) in read_finished().items():
            self.kept.setdefault(name, (folder, read_tree(folder), starts[name]))
            self.result.verdicts[name] = status, figures
            right = CASES.get(name.split()[0], ({}, "absent"))[1]
            if status != right:
                reason = "" if status == "UNREADABLE" else json.loads(
                    (folder / "case.json").read_bytes())["reason"]
                sort = {"RECORDED": "false pass", "SKIP": "false skip"}.get(
                    status.split("_")[0], "false failure")
                check(False, sort, f"{name} is {status}, not {right}: {reason}")
            else:
                check((status, figures) == self.clean.verdicts[name], "wrong figure",
                      f"{name} has {figures}")

    def difference(self, ending: Ending) -> str:
        """How the outcome differs from that without faults, if it does."""
        if (ending.status, read_tables()) == (self.clean.ending.status, self.clean.table):
            return ""
        for row in read_rows("cases.csv"):
            if [row["case"], row["status"]] not in self.clean.table:
                return f"exit {ending.status}; {row['case']} is {row['status']}: {row['reason']}"
        return str(ending)

    def check_resume(self) -> None:
        check = self.result.check
        ending = self.simbench("run", "--resume", ARCHIVE, "--execute")
        self.check_cases()
        difference = self.difference(ending)
        check(not difference, "resume", difference)
        ending = self.simbench("verify", ARCHIVE)
        check(ending.status == 0, "verify", " ".join(ending.output.split())[:300])
        for path, content in read_tree(ARCHIVE).items():
            check(SECRET.encode() not in content, "secret", f"in {path.relative_to(ARCHIVE)}")
        check(self.trial.scenario != "resume" or holds_first_try("attempts/*/stdout.log"),
              "attempt lost", "no attempt holds the killed try's output")

    def perform(self) -> Result:
        result = self.result
        command = ["run", "--manifest", "manifest.json", "--execute", "--profile", "all",
                   "--output", str(ARCHIVE.parent), "--run-id", ARCHIVE.name]
        self.prepare()
        if self.trial.scenario == "resume":
            Path("hold").touch()
            ending = self.simbench(*command, kill_when=lambda: holds_first_try("stdout.log"))
            if not holds_first_try("stdout.log"):
                raise RuntimeError(f"the case to be killed logged nothing\n{ending.output}")
            Path("hold").unlink()
            self.check_cases()
            command = ["run", "--resume", str(ARCHIVE), "--execute"]
        ending = result.ending = self.simbench(*command, faults=True)
        _, _, _, result.fired, *result.counts, call = PLAN.unpack(Path("plan").read_bytes())
        result.call = call.rstrip(b"\0").decode(errors="replace").replace(os.getcwd() + "/", "")
        result.table = read_tables()
        self.check_cases()
        host_failed = self.trial.scenario == "agent" and ending.status == 1 and any(
            row[1] == "FAIL_TRANSPORT" for row in result.table)
        if ending.status == 3:
            result.check(ending.message, "no message", "exit 3 without a cause")
        elif ending.status is not None and ending.status >= 0 and not host_failed:
            difference = self.difference(ending)
            result.check(not difference, "wrong ending", difference)
        if (ARCHIVE / "campaign.json").exists():
            self.check_resume()
        else:
            result.check(not read_starts(), "case lost", "cases ran, but there is no archive")
        return result


def perform(options: argparse.Namespace, clean: dict[str, Result], trial: Trial) -> Result:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    folder = tempfile.mkdtemp(prefix="faults-")
    os.chdir(folder)
    try:
        return Run(options, trial, clean.get(trial.scenario)).perform()
    finally:
        end_children()
        if options.keep and trial.number:
            print(f"{trial} is kept in {folder}", flush=True)
        else:
            shutil.rmtree(folder)


def check_clean(result: Result) -> None:
    """The run that the others are held to must itself have the known outcome."""
    right = {f"{name} {repetition + 1}": CASES[name][1] for name in SCENARIOS[result.trial.scenario]
             for repetition in range(CASES[name][0].get("repetitions", 1))}
    found = {name: status for name, (status, _) in result.verdicts.items()}
    if (found, result.ending.status) != (right, int(set(right.values()) != {"RECORDED"})):
        sys.exit(f"without faults, {result.trial.scenario} gave {found}\n{result.ending.output}")
    if not any(result.counts):
        sys.exit(f"the injector saw no call in {result.trial.scenario}\n{result.ending.output}")


def choose(options: argparse.Namespace, clean: dict[str, Result]) -> list[Trial]:
    chosen = []
    for scenario, result in clean.items():
        for kind in options.kinds:
            count = result.counts[KINDS.index(kind)]
            stride = options.stride if kind in ("allocation", "library") else 1
            trials = [Trial(scenario, kind, number, onward) for onward in (False, True)
                      for number in range(1 + options.seed % stride, count + 1, stride)]
            size = min(max(math.ceil(len(trials) * options.share), options.least), len(trials))
            dice = random.Random(f"{options.seed} {scenario} {kind}")
            chosen += sorted(dice.sample(trials, size))
    return chosen


def print_tally(tally: dict[str, Counter[str]]) -> None:
    total = sum(tally.values(), Counter[str]())
    columns = list(dict.fromkeys(["trials", "fired", "exit 3", "absorbed", *sorted(total)]))
    print(f"{'':18}", *(f"{name:>6}" for name in columns), sep="  ")
    for row, counts in {**tally, "all": total}.items():
        print(f"{row:18}", *(f"{counts[name]:{max(len(name), 6)}}" for name in columns), sep="  ")


def parse_trial(text: str) -> Trial:
    scenario, kind, number = text.split("/")
    if scenario not in SCENARIOS or kind not in KINDS:
        raise ValueError(text)
    return Trial(scenario, kind, int(number.rstrip("+")), number.endswith("+"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--program", type=Path, default="build/simbench")
    add("--library", type=Path, help="default: tests/fakes/libfaults.so beside the program")
    add("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    add("--kinds", nargs="+", choices=KINDS, default=KINDS)
    add("--trial", type=parse_trial, action="append", help="only this one, such as local/read/7+")
    add("--keep", action="store_true", help="keep each trial's folder")
    add("--stride", type=int, default=50, help="try every Nth allocation (default: 50)")
    add("--share", type=float, default=1, help="the share of each scenario's trials of each kind")
    add("--least", type=int, default=2, help="but no fewer than this (default: 2)")
    add("--seed", type=int, default=0, help="chooses the share, and where the stride starts")
    add("--jobs", type=int, default=2 * len(os.sched_getaffinity(0)),
        help="default: two for each CPU, since a trial with a lost host mostly waits")
    add("--patience", type=float, default=30, help="the seconds after which a run has hung")
    add("--ignore", nargs="+", default=[], metavar="SORT", help="violations to leave out")
    add("--json", type=Path, help="write the tally to this file too")
    options = parser.parse_args()
    options.program = options.program.resolve()
    options.library = (options.library or
                       options.program.parent / "tests/fakes/libfaults.so").resolve()
    return options


def main() -> int:
    options = parse_options()
    scenarios = [trial.scenario for trial in options.trial or []] or options.scenarios
    tally: dict[str, Counter[str]] = {}
    failed = False
    with multiprocessing.Pool(options.jobs) as pool:
        dry_runs = [Trial(name) for name in dict.fromkeys(scenarios)]
        clean = {result.trial.scenario: result
                 for result in pool.map(functools.partial(perform, options, {}), dry_runs)}
        for name, result in clean.items():
            check_clean(result)
            print(f"{name}:", ", ".join(f"{n} {kind}" for n, kind in zip(result.counts, KINDS)))
        trials = options.trial or choose(options, clean)
        print(f"{len(trials)} trials", flush=True)
        for result in pool.imap(functools.partial(perform, options, clean), trials):
            trial, ending = result.trial, result.ending
            wrong = {sort: detail for sort, detail in result.violations.items()
                     if sort not in options.ignore}
            as_clean = (ending.status, result.table) == (
                clean[trial.scenario].ending.status, clean[trial.scenario].table)
            counts = tally.setdefault(f"{trial.scenario}/{trial.kind}", Counter())
            counts.update({"trials": 1, "fired": int(result.fired > 0), **dict.fromkeys(wrong, 1),
                           "exit 3": int(ending.status == 3),
                           "absorbed": int(result.fired > 0 and as_clean)})
            failed |= bool(wrong)
            if wrong or options.trial:
                print(shlex.join([sys.argv[0], "--program", str(options.program), "--library",
                                  str(options.library), "--trial", str(trial)]))
                print(f"    {result.call or 'no call'} failed; {ending}")
                print(*(f"    {sort}: {detail}\n" for sort, detail in wrong.items()), sep="",
                      end="", flush=True)
    print_tally(tally)
    if options.json:
        options.json.write_text(json.dumps(tally, indent=1) + "\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
