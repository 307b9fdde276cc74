"""Paced traffic over one connection to a server of programs.py on this host.

Usage: load.py ready PROGRAM PORT
       load.py send PROGRAM PORT FAULT AMOUNT DURATION

AMOUNT is in bytes or is a count. The current folder gets `pid`, the process that serves the
connection, and `load.json`, the counts of requests so far.
"""

import itertools
import json
import random
import re
import socket
import string
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Callable

from programs import KIB, PROGRAMS, Traffic, fill

TICK_S = 0.5
REQUESTS_PER_TICK = 3
TIMEOUT_S = 60
OVERTIME_S = 300  # the traffic ends by itself this long after the run should have
LETTERS = "".join(random.choices(string.ascii_letters, k=16 * KIB))
SERIAL = itertools.count()


class Connection:
    """Has a method for each protocol, which sends a request and says whether it succeeded."""

    def __init__(self, protocol: str, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self.stream = self.socket.makefile("rb")
        self.ask: Callable[[bytes], bool] = getattr(self, protocol)
        if protocol == "postgres":
            hello = b"user\0trial\0database\0postgres\0\0"
            self.socket.sendall(struct.pack("!II", len(hello) + 8, 3 << 16) + hello)
            self.postgres_reply()

    def line(self) -> bytes:
        if not (line := self.stream.readline()):
            raise ConnectionError("the server closed the connection")
        return line.strip()

    def http(self, request: bytes) -> bool:
        method, path, body = (request.split(b" ", 2) + [b""])[:3]
        self.socket.sendall(b"%b %b HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n"
                            b"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%b"
                            % (method, path, len(body), body))
        head = b"\n".join(iter(self.line, b"")).lower()
        if length := re.search(rb"\ncontent-length: *(\d+)", head):
            self.stream.read(int(length[1]))
        elif b"chunked" in head:
            while size := int(self.line(), 16):
                self.stream.read(size + 2)
            while self.line():
                pass
        return head.startswith(b"http/1.1 2")

    def redis(self, request: bytes) -> bool:
        self.socket.sendall(request + b"\r\n")
        reply = self.line()
        if reply.startswith(b"$") and reply != b"$-1":
            self.line()
        return not reply.startswith(b"-")

    def memcached(self, request: bytes) -> bool:
        self.socket.sendall(request + b"\r\n")
        while (reply := self.line()).startswith(b"VALUE"):
            self.line()
        return reply in (b"STORED", b"END")

    def postgres(self, request: bytes, kind: bytes = b"Q") -> bool:
        self.socket.sendall(kind + struct.pack("!I", len(request) + 5) + request + b"\0")
        # H2 answers in parts, and holds each back until the one before is acknowledged.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return self.postgres_reply()

    def postgres_reply(self) -> bool:
        kinds = b""
        while not kinds.endswith(b"Z"):
            if len(head := self.stream.read(5)) < 5:
                raise ConnectionError("the server closed the connection")
            body = self.stream.read(int.from_bytes(head[1:], "big") - 4)
            kinds += head[:1]
            if kinds == b"R" and body == b"\0\0\0\3":  # H2 takes the first password as its own
                return self.postgres(b"trial", b"p")
        return b"E" not in kinds

    def server_pid(self) -> str:
        ends = f"sport = :{self.socket.getpeername()[1]} dport = :{self.socket.getsockname()[1]}"
        found = re.search(r"pid=(\d+)", subprocess.check_output(["ss", "-Htnp", ends], text=True))
        return found[1] if found else ""


def request_from(template: str, key: int) -> bytes:
    start, length = random.randrange(8 * KIB), 4 * random.randint(16, 2 * KIB)
    return fill(template, {"key": f"{key:08}", "n": f"{next(SERIAL):08}", "length": length,
                           "text": LETTERS[start:start + length],
                           "block": LETTERS[start:start + 4 * KIB]}).encode()


def is_ready(traffic: Traffic, port: int) -> bool:
    """Waits a little, so that a slow start does not cost a new process for each try."""
    for _ in range(10):
        try:
            Connection(traffic.protocol, port)
            return True
        except OSError:
            time.sleep(TICK_S)
    return False


def send(traffic: Traffic, port: int, fault: str, amount: float, duration: float) -> None:
    counts: Counter[str] = Counter()
    connection = None

    def ask(kind: str, template: str, key: int = 0) -> None:
        nonlocal connection
        try:
            connection = connection or Connection(traffic.protocol, port)
            counts[kind if connection.ask(request_from(template, key)) else "refused"] += 1
        except OSError:
            connection = None
            counts["lost"] += 1

    started = time.monotonic()
    for template in traffic.setup:
        ask("setup", template)
    for key in range(traffic.keys):
        ask("setup", traffic.work[0], key)
    Path("pid").write_text(connection.server_pid() if connection else "")
    work, planted = itertools.cycle(traffic.work), 0
    for tick in itertools.count():
        if (elapsed := time.monotonic() - started) > duration + OVERTIME_S:
            return
        for template in itertools.islice(work, REQUESTS_PER_TICK):
            ask("work", template, random.randrange(traffic.keys))
        if fault in traffic.faults:
            template, each = traffic.faults[fault]
            due = elapsed > duration / 2 if fault == "hang" else amount / each * elapsed / duration
            while planted + 1 <= due:
                ask("planted", template)
                planted += 1
        if tick % 10 == 0:
            Path("load.new").write_text(json.dumps(counts))
            Path("load.new").replace("load.json")
        time.sleep(TICK_S * random.uniform(0.5, 1.5))


def main() -> None:
    action, name, port, *rest = sys.argv[1:]
    traffic = next(row.traffic for row in PROGRAMS if row.name == name and row.traffic)
    if action == "ready":
        sys.exit(not is_ready(traffic, int(port)))
    send(traffic, int(port), rest[0], float(rest[1]), float(rest[2]))


if __name__ == "__main__":
    main()
