"""Hosts n1, n2 and so on, each in namespaces of its own, on a switch that leads nowhere else.

Each has an sshd, and reaches the others by name. The controller runs on the switch. Needs root."""

import contextlib
import os
import subprocess

from harness import PATIENCE_S, wait_until
from servers import find_program, running


class Lan:
    def __init__(self, count):
        self.names = [f"n{number}" for number in range(1, count + 1)]
        self.pids = {}

    def address(self, name):
        number = 0 if name == "switch" else int(name[1:])
        return f"10.77.{number // 200}.{number % 200 + 1}"

    def inside(self, name="switch"):
        """The words that run a command on that host."""
        return ["nsenter", f"--target={self.pids[name]}", "--net", "--uts", "--mount", "--wd=."]

    def run(self, name, script):
        return subprocess.run([*self.inside(name), "sh", "-ec", script], check=True, text=True,
                              env={"PATH": os.environ["PATH"] + ":/usr/sbin"},
                              stdout=subprocess.PIPE, timeout=PATIENCE_S).stdout

    def listens(self, name, port):
        return bool(self.run(name, f"ss -Hltn sport = :{port}"))

    def limit(self, name, rate):
        """Sets the speed of a host's cable in both directions. None cuts it."""
        for side, device in (name, "eth0"), ("switch", name):
            self.run(side, f"tc qdisc replace dev {device} root {bucket(rate)}")

    def limit_between(self, one, other, rate):
        """Gives two hosts a cable of their own, at that speed."""
        self.run(one, f"ip link add {other} type veth peer name {one} netns {self.pids[other]}")
        for side, far in (one, other), (other, one):
            self.run(side, f"ip link set {far} up; tc qdisc add dev {far} root {bucket(rate)}; "
                           f"ip route add {self.address(far)} dev {far} src {self.address(side)}")

    def processes(self, name):
        """The names of those that run on the host."""
        own = os.readlink(f"/proc/{self.pids[name]}/ns/net")
        found = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") == own:
                    found[int(pid)] = open(f"/proc/{pid}/comm").read().strip()
        return found

    def is_idle(self):
        return all(set(self.processes(name).values()) <= {"cat", "sshd", "slurmd", "slurmstepd"}
                   for name in self.names)


def bucket(rate):
    return f"tbf rate {rate} burst 128kb latency 20ms" if rate else "tbf rate 8bit burst 1 limit 1"


def write_files(lan, folder):
    for name in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name],
                       check=True)
    (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
        f"{lan.address(name)} {name}\n" for name in ["switch", *lan.names]))
    (folder / "known").write_text("server " + (folder / "host.pub").read_text())
    (folder / "sshd_config").write_text(f"""
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        PidFile none
        StrictModes no
        PermitUserRC no
        SetEnv HOME={folder}
        """)
    (folder / "ssh_config").write_text(f"""
        HostKeyAlias server
        UserKnownHostsFile {folder}/known
        IdentityFile {folder}/user
        IdentityAgent none
        KexAlgorithms curve25519-sha256
        """)


@contextlib.contextmanager
def namespaces(name, folder):
    """They last as long as one process, whose id this gives."""
    script = (f"hostname {name}; ip link set lo up; mount --bind hosts /etc/hosts; "
              "mount --bind ssh_config /etc/ssh/ssh_config; echo; exec cat")
    with subprocess.Popen(["unshare", "--net", "--uts", "--mount", "sh", "-ec", script], cwd=folder,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), f"cannot make the namespaces of {name}"
        yield holder.pid


@contextlib.contextmanager
def lan(folder, count):
    net = Lan(count)
    write_files(net, folder)
    os.makedirs("/run/sshd", exist_ok=True)
    with contextlib.ExitStack() as stack:
        for name in ["switch", *net.names]:
            net.pids[name] = stack.enter_context(namespaces(name, folder))
        net.run("switch", "ip link add lan up type bridge; "
                          f"ip address add {net.address('switch')}/16 dev lan")
        for name in net.names:
            net.run("switch", f"ip link add {name} up master lan type veth "
                              f"peer name eth0 netns {net.pids[name]}")
            net.run(name, f"ip address add {net.address(name)}/16 dev eth0; ip link set eth0 up")
            (folder / name).mkdir()
            stack.enter_context(running(
                folder / name, *net.inside(name), find_program("sshd"), "-D", "-e", "-f",
                folder / "sshd_config", ready=lambda name=name: net.listens(name, 22)))
        yield net
        wait_until(net.is_idle, "all that the campaign started to end")
