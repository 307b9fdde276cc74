"""Starts a server for the length of a `with` block, and talks to it without simbench."""

import contextlib
import os
import shutil
import socket
import subprocess
import urllib.request

from harness import PATIENCE_S, wait_until


def find_program(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    assert path, f"{name} is not installed: run `make deps-integration`"
    return path


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


def fetch(url):
    """The body of an answer to GET, past any proxy."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=PATIENCE_S) as answer:
        return answer.read()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(folder, name, *arguments, ready):
    """Runs a program in `folder`, without our environment, and waits until `ready()`."""
    log = folder / f"{name}.log"
    with open(log, "wb") as output:
        process = subprocess.Popen([find_program(name), *map(str, arguments)], cwd=folder,
                                   env={"HOME": str(folder), "TMPDIR": str(folder)},
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        wait_until(lambda: process.poll() is not None or ready(), f"{name}; see {log}")
        assert process.poll() is None, log.read_text()
        yield
    finally:
        process.kill()
        process.wait()
