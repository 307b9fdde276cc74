"""The small Python applications of programs.py, and the faults that they can have.

Usage: jobs.py aiohttp|tornado PORT
       jobs.py ujson FAULT PERCENT DURATION

Each imports its library by name, since only its own environment has it.
"""

import contextlib
import functools
import itertools
import os
import random
import re
import socket
import sys
import tempfile
import threading
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from programs import KIB

FILE_BYTES = 32 * KIB
UNBUFFERED_BYTES = 9 * KIB  # more than a file buffers, so that the write itself fails
cache: dict[str, list[str]] = {}
kept: list[object] = []


@functools.cache
def deleted_spool() -> int:
    descriptor = os.open("spool", os.O_CREAT | os.O_WRONLY)
    os.unlink("spool")
    return descriptor


def plant(fault: str) -> str:
    """Leaks as much as PYTHON_WEB says."""
    if fault == "heap":
        kept.append([os.urandom(215) for _ in range(62)])
    elif fault == "files":
        kept.append(os.open("forgotten.txt", os.O_CREAT | os.O_WRONLY))
    elif fault == "sockets":
        kept.append(socket.socket(socket.AF_UNIX))
    elif fault == "threads":
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    elif fault == "hang":
        threading.Event().wait()
    elif fault == "deleted":
        os.write(deleted_spool(), os.urandom(FILE_BYTES))
    else:
        with tempfile.NamedTemporaryFile(prefix=os.environ["TRIAL_PREFIX"], delete=False,
                                         dir="/dev/shm" if fault == "shm" else None) as file:
            file.write(os.urandom(FILE_BYTES))
    return fault


def store(key: str, body: str) -> str:
    cache[key] = body.split("a")
    return str(len(cache[key]))


def flask_app() -> Any:
    flask = import_module("flask")
    app = flask.Flask(__name__)
    app.post("/fault/<fault>")(plant)
    app.post("/cache/<key>")(lambda key: store(key, flask.request.get_data(as_text=True)))
    return app


def serve_aiohttp(port: int) -> None:
    web = import_module("aiohttp.web")

    async def on_cache(request: Any) -> Any:
        return web.Response(text=store(request.match_info["key"], await request.text()))

    async def on_fault(request: Any) -> Any:
        return web.Response(text=plant(request.match_info["fault"]))

    app = web.Application()
    app.add_routes([web.post("/cache/{key}", on_cache), web.post("/fault/{fault}", on_fault)])
    web.run_app(app, host="127.0.0.1", port=port)


def serve_tornado(port: int) -> None:
    web = import_module("tornado.web")

    def post(handler: Any, kind: str, name: str) -> None:
        body = handler.request.body.decode()
        handler.write(plant(name) if kind == "fault" else store(name, body))

    routes = [("/(cache|fault)/(.*)", type("Handler", (web.RequestHandler,), {"post": post}))]
    web.Application(routes).listen(port, "127.0.0.1")
    import_module("tornado.ioloop").IOLoop.current().start()


def host_footprint() -> int:
    status = Path("/proc/self/status").read_text()
    return KIB * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)))


class Schedule:
    """When the fault of a job without traffic is due."""

    def __init__(self, total_bytes: float, duration: float) -> None:
        self.total_bytes, self.duration = total_bytes, duration
        self.started, self.leaked = time.monotonic(), 0
        Path("pid").write_text(str(os.getpid()))

    def share(self) -> float:
        return (time.monotonic() - self.started) / self.duration

    def pieces_due(self, size: int) -> range:
        count = int(self.total_bytes * self.share() - self.leaked) // size
        self.leaked += count * size
        return range(count)


def export_with_ujson(fault: str, percent: float, duration: float) -> None:
    """Up to 5.12.0, dump() loses its text when the write fails (CVE-2026-44660)."""
    ujson = import_module("ujson")

    def record() -> str:
        return str(ujson.dumps([{"id": i, "score": random.random(), "tags": ["a", str(i)]}
                                for i in range(random.randrange(200))]))

    records = [ujson.loads(record()) for _ in range(200)]
    schedule = Schedule(host_footprint() * percent / 100, duration)
    for batch in itertools.count():
        records[random.randrange(len(records))] = ujson.loads(record())
        with open(os.devnull, "w") as sink:
            ujson.dump(random.sample(records, 3), sink)
        for _ in schedule.pieces_due(UNBUFFERED_BYTES):
            with contextlib.suppress(OSError), open("/dev/full", "w", 4 * KIB) as full_disk:
                ujson.dump("x" * UNBUFFERED_BYTES, full_disk)
        if fault == "hang" and schedule.share() > 0.5:
            plant(fault)
        if batch % 4 == 0:
            print("exported batch", batch)
        time.sleep(0.5)


if __name__ == "__main__":
    if serve := {"aiohttp": serve_aiohttp, "tornado": serve_tornado}.get(sys.argv[1]):
        serve(int(sys.argv[2]))
    else:
        export_with_ujson(sys.argv[2], float(sys.argv[3]), float(sys.argv[4]))
