#!/usr/bin/env python3
"""Measures what a fleet costs its controller, with hosts that all point at one ssh destination.

Usage: fleet_cost.py SIMBENCH HOSTS[,HOSTS]... SSH_OPTION...

The options must lead any name to a machine that has SIMBENCH at the same path. Each host waits
until all have connected, reads the clock in a case with `together`, and then runs `true` in ten
rounds of pairs. The true spread of the start is known only if all hosts have one clock.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def kib(pid: str, file: str, label: str) -> int:
    return int(Path("/proc", pid, file).read_text().partition(label)[2].split()[0])


def measure(program: str, hosts: int, options: list[str], folder: Path) -> None:
    gate = folder / "gate"
    os.mkfifo(gate)
    wait = {"id": "wait", "command": ["cat", str(gate)], "timeout": "1h"}
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps({"schema_version": 1, "platforms": {"rack": {
        "transport": "ssh", "hosts": [f"n[1-{hosts}]"], "ssh_options": options,
        "simbench": program, "host_timeout": "10m",
        "cases": [wait, {"id": "start", "together": True, "command": ["date", "+%s.%N"]},
                  {"id": "pairs", "group": {"size": 2, "rounds": 10}, "command": ["true"]}]}}}))
    holder = os.open(gate, os.O_RDWR)
    with subprocess.Popen([program, "run", "--manifest", manifest, "--output", folder, "--run-id",
                           "run", "--execute"], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as run:
        pid = str(run.pid)
        while len(list(folder.glob("run/*/inventory/inventory.json"))) < hosts:
            if run.poll() is not None or list(folder.glob("run/*/transport.json")):
                run.terminate()
                sys.exit("a host failed")
            time.sleep(1)
        time.sleep(10)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        ssh_kib = sum(kib(child, "smaps_rollup", "Pss:") for child in children)
        os.close(holder)
        peak_kib = 0
        # It is not reaped meanwhile, so its own processor time can be told from its children's.
        while not os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            try:
                peak_kib = kib(pid, "status", "VmHWM:")
            except IndexError:
                break
            time.sleep(0.02)
        cpu_s = int(Path("/proc", pid, "schedstat").read_text().split()[0]) / 1e9
    if run.returncode:
        sys.exit("the campaign failed")
    folders = list(folder.glob("run/*/cases/*-start"))
    starts = [float((path / "stdout.log").read_text()) for path in folders]
    recorded_s = json.loads((folders[0] / "case.json").read_text())["start"]["spread_s"]
    print(f"{hosts} hosts: peak {peak_kib / 1024:.1f} MiB, {cpu_s / hosts * 1000:.1f} ms of "
          f"processor time a host; each ssh holds {ssh_kib / hosts / 1024:.1f} MiB; they "
          f"started within {(max(starts) - min(starts)) * 1000:.0f} ms, recorded as "
          f"{recorded_s * 1000:.0f} ms")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for hosts in sys.argv[2].split(","):
        with tempfile.TemporaryDirectory() as folder:
            measure(os.path.abspath(sys.argv[1]), int(hosts), sys.argv[3:], Path(folder))


if __name__ == "__main__":
    main()
