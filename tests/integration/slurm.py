"""Slurm clusters: one on 127.0.0.1 of two nodes, n1 and n2, each with four made-up GPUs, and one on
the hosts of a Lan."""

import contextlib
import functools
import getpass
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import FAKES, PATIENCE_S, wait_until
from servers import find_program, free_ports, listens, running

CONFIG = """
ClusterName=test
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
GresTypes=gpu
"""
ON_LAN = """
SlurmctldHost=switch
TmpFS={folder}/%n
NodeName={nodes} CPUs=2 Gres=gpu:a:3
PartitionName=main Nodes={nodes} Default=YES
PartitionName=brief Nodes={nodes} MaxTime=3
"""
ON_LOOPBACK = """
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 Gres=gpu:a:4
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2 Gres=gpu:a:3,gpu:b:1
PartitionName=main Nodes=n1,n2 Default=YES PriorityTier=1
PartitionName=urgent Nodes=n1,n2 PriorityTier=2
PartitionName=short Nodes=n1,n2 MaxTime=7 DefaultTime=1
PartitionName=brief Nodes=n1,n2 MaxTime=3
PartitionName=closed Nodes=n1,n2 State=DOWN
"""
GPUS = """
Name=gpu Type=a File=/dev/null,/dev/zero,/dev/full Flags=nvidia_gpu_env
NodeName=n1 Name=gpu Type=a File=/dev/random Flags=nvidia_gpu_env
NodeName=n2 Name=gpu Type=b File=/dev/random Flags=nvidia_gpu_env
"""


class Cluster:
    def __init__(self, folder, lan):
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "SLURM_JOB_ID": "",
                    "LD_PRELOAD": "" if lan else str(FAKES / "libhostname.so")}
        self.nodes = lan.names if lan else ["n1", "n2"]
        self.inside = lan.inside if lan else lambda name="": []

    def environment(self):
        return {name: value for name, value in {**os.environ, **self.env}.items() if value}

    def __call__(self, *command):
        return subprocess.run([*self.inside(), *command], env=self.environment(), check=True,
                              text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              timeout=PATIENCE_S).stdout

    def jobs(self, *options):
        return self("squeue", "--noheader", "--format=%i", *options).split()

    def reset(self):
        self("scancel", "--user", getpass.getuser())
        for name in re.findall(r"ReservationName=(\S+)", self("scontrol", "show", "reservation")):
            self("scontrol", "delete", f"reservation={name}")
        failed = self("sinfo", "--noheader", "--Node", "--states=down,drain", "-o%N")
        for node in set(failed.split()):
            self("scontrol", "update", f"NodeName={node}", "State=RESUME")
        wait_until(lambda: self("sinfo", "--noheader", "--partition=main", "-o%D %t")
                   == f"{len(self.nodes)} idle\n", "all nodes to be idle")


def end_steps(folder):
    """A step that has lost its job, as on a node that was set down, outlives its slurmd."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if folder in (process / "cwd").readlink().parents:
                os.kill(int(process.name), signal.SIGKILL)


@contextlib.contextmanager
def cluster(lan=None):
    # The paths of its sockets must be short.
    with tempfile.TemporaryDirectory(prefix="slurm") as name, contextlib.ExitStack() as stack:
        folder, ports = Path(name), free_ports(3)
        slurm = Cluster(folder, lan)
        stack.callback(end_steps, folder)
        (folder / "slurm.conf").write_text((CONFIG + (ON_LAN if lan else ON_LOOPBACK)).format(
            folder=folder, ports=ports, user=getpass.getuser(), nodes=",".join(slurm.nodes)))
        (folder / "gres.conf").write_text(GPUS.partition("NodeName")[0] if lan else GPUS)
        (folder / "key").write_bytes(os.urandom(128))
        stack.enter_context(running(
            folder, "munged", "--foreground", "--force", "--key-file=key",
            f"--socket={folder}/munge", f"--pid-file={folder}/munge.pid",
            f"--seed-file={folder}/seed", ready=(folder / "munge").exists))
        settings = [f"{key}={value}" for key, value in slurm.env.items() if value]
        for number, place in enumerate(["switch", *slurm.nodes]):
            daemon, *options = ["slurmd", "-N", place] if number else ["slurmctld"]
            own = folder / f"{daemon}-{place}"
            own.mkdir()
            is_up = (functools.partial(lan.listens, place, 6818 if number else 6817) if lan else
                     functools.partial(listens, ports[number]))
            stack.enter_context(running(own, *slurm.inside(place), "env", *settings,
                                        find_program(daemon), "-D", *options, ready=is_up))
        slurm.reset()
        yield slurm
