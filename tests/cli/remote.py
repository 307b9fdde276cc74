"""What the tests of remote hosts share, whether ssh is the real one or a stand-in."""

import os
import random
import signal
import sys

from harness import PROGRAM, case, metric, wait_until

# The stand-in for ssh. A host does what the script of its name says, if there is one.
SSH = """#!/bin/sh
while [ "$1" != -- ]; do shift; done
echo "$2" >> "${0%/*}/calls"
[ ! -e "${0%/*}/$2" ] || . "${0%/*}/$2"
exec "$3"
"""

AWKWARD = ["two words", "", "it's", '"quoted"', "$HOME `id` $(id)", "line\nbreak", "\\", "-x",
           "é\t*"]


def host(simbench, /, *cases, **keys):
    """A platform whose scratch folders are under `scratch` in the test's folder."""
    return {"transport": "ssh", "simbench": str(PROGRAM), "cases": list(cases),
            "remote_work_root": str(simbench.folder / "scratch"), **keys}


def fleet(**platforms):
    return {"schema_version": 1, "platforms": platforms}


def scratch(simbench):
    return sorted((simbench.folder / "scratch").glob("*"))


def gated(name, **keys):
    """A case that adds its process id to NAME.pids, and goes on once there is a file NAME.go."""
    return case(name, "echo started; echo $$ >> {repo}/{case}.pids; "
                      "until [ -e {repo}/{case}.go ]; do sleep 0.02; done; echo rate 5",
                metrics=[metric()], **keys)


def starts(simbench, name):
    path = simbench.folder / f"{name}.pids"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def await_start(simbench, name, count=1):
    """Returns the process id of that start of a gated case."""
    wait_until(lambda: len(starts(simbench, name)) >= count, f"{name} to start")
    return starts(simbench, name)[count - 1]


def await_output(path):
    """What a case prints passes through simbench, so a kill may come before it is in the log."""
    wait_until(lambda: path.exists() and path.read_text(), path)


def finish(simbench, process, archive, status):
    archive.output = simbench.finish(process, status)
    simbench.audit(archive)
    return archive.statuses


def resume(simbench, archive, status=0, **options):
    process = simbench.start("run", "--resume", archive.path, "--execute", **options)
    return finish(simbench, process, archive, status)


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as file:
        return [int(child) for child in file.read().split()]


def behave(simbench, name, script):
    simbench.write(script + "\n", f"bin/{name}")


def calls(simbench):
    return (simbench.folder / "bin/calls").read_text().split()


def cut_off(process):
    for child in children(process.pid):
        os.killpg(child, signal.SIGKILL)


def ancestor(pid, generations):
    for _ in range(generations):
        with open(f"/proc/{pid}/stat") as file:
            pid = int(file.read().rpartition(")")[2].split()[1])
    return pid


EXACT_CASES = [
    {"id": "words", "env": {"ODD": "a 'b'\n$c"},
     "command": [sys.executable, "-c", "import os, sys; print([*sys.argv[1:], os.environ['ODD']])",
                 *AWKWARD]},
    {"id": "files", "command": [sys.executable, "-c", """if True:
        import os, random
        os.makedirs("deep/er/empty")
        open("deep/er/a\\nb \\\\ c", "wb").write(random.Random(1).randbytes(3_000_001))
        open("frames", "wb").write(b"\\nsb1 done 0 0\\n\\n\\0\\r\\n" * 5000)
        open(b"not utf-8 \\xeb", "w").close()
        os.chmod("frames", 0o755)
        os.symlink("/etc/passwd", "link")"""]}]


def check_exact(archive):
    """Asserts that the words of EXACT_CASES arrived, and that their files came back, unchanged."""
    work = archive.folder("files") / "work"
    assert archive.stdout("words") == str([*AWKWARD, "a 'b'\n$c"]) + "\n"
    assert (work / "deep/er/a\nb \\ c").read_bytes() == random.Random(1).randbytes(3_000_001)
    assert (work / "frames").read_bytes() == b"\nsb1 done 0 0\n\n\0\r\n" * 5000
    assert os.access(work / "frames", os.X_OK) and (work / "deep/er/empty").is_dir()
    assert sorted(os.listdir(os.fsencode(work))) == [b"deep", b"frames", b"not utf-8 \xeb"]
