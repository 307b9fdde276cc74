"""simbench bench network, as two ranks on loopback, with a relay where the link must misbehave."""

import contextlib
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from harness import PATIENCE_S, manifest_of, read_csv, sh, wait_until

DIRECTIONS = ["round_trip", "send", "receive", "both"]
KEY = "a-key-that-only-the-group-knows"
CORRUPT = {"SIMBENCH_TEST_CORRUPT": "1"}
BLOCK = 1 << 18


def listeners(port):
    """The addresses at which this port is served, as the kernel writes them."""
    rows = [line.split() for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()[1:]]
    return [row[1].split(":")[0] for row in rows
            if row[3] == "0A" and row[1].endswith(f":{port:04X}")]


class Pair:
    def __init__(self, simbench):
        self.simbench = simbench
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self, rank, *options, env=None, **variables):
        variables = {"hosts": "127.0.0.1,127.0.0.2", "rank": rank, "port": self.port, "key": KEY,
                     **variables}
        options += () if "--duration" in options else ("--duration", "20ms")
        return self.simbench.start(
            "bench", "network", "--warm-up", "0", "--csv", f"rank{rank}.csv", *options, env={
                **{f"SIMBENCH_GROUP_{name.upper()}": str(value)
                   for name, value in variables.items()}, **(env or {})})

    def finish(self, first, second, statuses=(0, 0)):
        """Returns what each wrote to stderr."""
        return [self.simbench.finish(process, status).stderr
                for process, status in zip((first, second), statuses)]

    @property
    def rows(self):
        return read_csv(self.simbench.folder / "rank0.csv")


@pytest.fixture
def pair(simbench):
    return Pair(simbench)


class Relay:
    """Stands between the ranks. `change` gets three early blocks of each stream, and returns
    what to deliver in their place. Without it, the streams fall silent there."""

    def __init__(self, target, change=None):
        self.target, self.change = target, change
        self.flowing, self.said = threading.Event(), b""
        self.server = socket.create_server(("127.0.0.1", 0))
        self.port = self.server.getsockname()[1]
        self.sockets = [self.server]
        wait_until(lambda: listeners(target), "the first rank to listen")
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                caller = self.server.accept()[0]
                first = socket.create_connection(("127.0.0.1", self.target))
                is_stream = len(self.sockets) > 1
                self.sockets += [caller, first]
                for ends in (caller, first), (first, caller):
                    threading.Thread(target=self.carry, args=(*ends, is_stream),
                                     daemon=True).start()

    def carry(self, source, sink, is_stream):
        with contextlib.suppress(OSError), source.makefile("rb") as reader:
            carried = 0
            while data := reader.read1(BLOCK):
                self.said += b"" if is_stream else data
                sink.sendall(data)
                if is_stream and carried <= 1000 < carried + len(data):
                    self.flowing.set()
                    if not self.change:
                        return
                    sink.sendall(b"".join(self.change([reader.read(BLOCK) for _ in range(3)])))
                carried += len(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.sockets:
            with contextlib.suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)


def test_the_first_rank_writes_the_rows_with_its_own_settings(pair):
    second = pair.start(1, "--streams", "1", "--seed", "9", "--direction", "send")
    assert pair.finish(pair.start(0, "--streams", "3", "--interface", "lo"), second) == ["", ""]
    assert not (pair.simbench.folder / "rank1.csv").exists() and listeners(pair.port) == []
    assert [(row["direction"], row["streams"]) for row in pair.rows] == list(
        zip(DIRECTIONS, "1333"))
    assert {(row["path"], row["first_host"], row["second_host"], row["interface"], row["check"])
            for row in pair.rows} == {("loopback", "127.0.0.1", "127.0.0.2", "lo", "passed")}
    trip, send, receive, both = pair.rows
    tail = [float(trip[f"latency{part}_us"]) for part in ("", "_p99", "_p999", "_max")]
    assert tail == sorted(tail) and tail[0] > 0 and not trip["gbit_per_s"]
    assert (send["send_gbit_per_s"], send["receive_gbit_per_s"]) == (send["gbit_per_s"], "")
    assert (receive["send_gbit_per_s"], receive["receive_gbit_per_s"]) == (
        "", receive["gbit_per_s"])
    assert float(both["gbit_per_s"]) == pytest.approx(
        float(both["send_gbit_per_s"]) + float(both["receive_gbit_per_s"]), rel=1e-4)


@pytest.mark.parametrize("direction, figures", [
    ("all", [("bandwidth", "send"), ("bandwidth", "receive"), ("bandwidth", "both"),
             ("latency", "round_trip"), ("latency_p99", "round_trip")]),
    ("receive", [("bandwidth", "receive")]),
    ("round_trip", [("latency", "round_trip"), ("latency_p99", "round_trip")])])
def test_alone_it_is_a_case_whose_figures_say_loopback(simbench, direction, figures):
    archive = simbench.campaign(manifest_of({"id": "net", "workload": "network", "params": {
        "direction": direction, "duration": "20ms", "warm_up": 0}}))
    assert [(row["metric"], row["coordinate"]) for row in archive.metrics] == [
        (name, f"direction={way};path=loopback") for name, way in figures]


@pytest.mark.parametrize("rank, intact", [(0, "receive"), (1, "send")])
def test_a_damaged_byte_fails_each_row_in_which_that_rank_sends(pair, rank, intact):
    ranks = [pair.start(each, env=CORRUPT if each == rank else None) for each in (0, 1)]
    said, _ = pair.finish(*ranks, statuses=(1, 0))
    assert "received wrong data: byte 0 of stream 0" in said and len(pair.rows) == 4
    for row in pair.rows:
        has_figure = bool(row["gbit_per_s"] or row["latency_us"])
        assert (row["check"], has_figure) == (
            ("passed", True) if row["direction"] == intact else ("failed", False))


CHANGES = {
    "nothing": lambda blocks: blocks,
    "lost": lambda blocks: blocks[1:],
    "repeated": lambda blocks: [blocks[0], *blocks],
    "swapped": lambda blocks: [blocks[1], blocks[0], blocks[2]],
    "flipped": lambda blocks: [*blocks[:2], blocks[2][:-1], bytes([blocks[2][-1] ^ 0x10])],
}


@pytest.mark.parametrize("name, direction", [
    *((name, "send") for name in CHANGES), ("flipped", "receive")])
def test_data_that_the_link_changes_fails_and_the_key_never_travels(pair, name, direction):
    first = pair.start(0, "--direction", direction, "--streams", "1", "--duration", "300ms")
    with Relay(pair.port, CHANGES[name]) as relay:
        said, _ = pair.finish(first, pair.start(1, port=relay.port), (int(name != "nothing"), 0))
    receiver = "127.0.0.2" if direction == "send" else "127.0.0.1"
    assert (f"{receiver} received wrong data" in said) == (name != "nothing")
    assert relay.said and KEY.encode() not in relay.said


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_streams_that_fall_silent_give_no_figure(pair, direction):
    first = pair.start(0, "--direction", direction, "--duration", "500ms", "--timeout", "1s")
    with Relay(pair.port) as relay:
        said, _ = pair.finish(first, pair.start(1, port=relay.port), (3, 0))
    assert f"direction {direction}: " in said and "no data came from 127.0.0." in said
    assert not (pair.simbench.folder / "rank0.csv").exists()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_rank_that_dies_is_named_by_the_other(pair, victim):
    first = pair.start(0, "--direction", "both", "--duration", "100s")
    with Relay(pair.port, lambda blocks: blocks) as relay:
        ranks = [first, pair.start(1, port=relay.port)]
        assert relay.flowing.wait(PATIENCE_S)
        ranks[victim].kill()
        said = pair.finish(*ranks, [-9 if rank == victim else 3 for rank in (0, 1)])
    assert f"127.0.0.{victim + 1} (rank {victim}) closed the connection" in said[1 - victim]


def test_strangers_are_neither_served_nor_in_the_way(pair):
    first = pair.start(0, "--direction", "send", "--wait", PATIENCE_S)
    assert wait_until(lambda: listeners(pair.port), "the listener") == ["0100007F"]
    with contextlib.ExitStack() as stack:
        def call():
            return stack.enter_context(
                socket.create_connection(("127.0.0.1", pair.port), PATIENCE_S))

        call().close()
        call().sendall(b"half")
        wrong = call()
        wrong.sendall(bytes(52))
        assert len(wrong.makefile("rb").read()) == 16  # the challenge, and nothing more
        other = pair.simbench.finish(pair.start(1, "--wait", "1s", key="another"), 3)
        assert "Key was rejected" in other.stderr
        for _ in range(100):
            call()
        assert pair.finish(first, pair.start(1)) == ["", ""]


@pytest.mark.parametrize("rank, cause", [
    (0, "no call came to port {} within 100 ms from 127.0.0.2 (rank 1)"),
    (1, "127.0.0.1 (rank 0) did not answer on port {} within 100 ms: Connection refused")])
def test_a_rank_that_never_comes_is_named(pair, rank, cause):
    result = pair.simbench.finish(pair.start(rank, "--wait", "100ms"), 3)
    assert cause.format(pair.port) in result.stderr


def test_the_second_rank_passes_when_the_first_reports_its_own_trouble(pair):
    said = pair.finish(pair.start(0, "--interface", "absent0"), pair.start(1), (3, 0))
    assert "on 127.0.0.1: the interface 'absent0' does not exist" in said[0] and said[1] == ""


def test_a_port_that_is_taken_is_named(pair):
    with socket.create_server(("127.0.0.1", pair.port)):
        result = pair.simbench.finish(pair.start(0), 3)
    assert f"cannot listen on port {pair.port}: Address already in use" in result.stderr


@pytest.mark.parametrize("options, variables, cause", [
    ([], {"port": "65536"}, "SIMBENCH_GROUP_PORT must be 1..65535, got '65536'"),
    ([], {"key": ""}, "SIMBENCH_GROUP_KEY is not"),
    ([], {"hosts": ","}, "names no host"),
    ([], {"hosts": "127.0.0.1,127.0.0.2,127.0.0.3"}, "runs on two hosts"),
    (["--interface", "lo"], {"hosts": ""}, "needs a second host"),
    (["--interface", "x" * 16], {}, "1 to 15 characters")])
def test_bad_input_is_named(pair, options, variables, cause):
    assert cause in pair.simbench.finish(pair.start(0, *options, **variables), 2).stderr


def test_a_slow_link_is_not_credited_with_what_waits_in_buffers(simbench):
    slow = ["unshare", "--map-root-user", "--net", *sh(
        "PATH=$PATH:/usr/sbin; ip link set lo up mtu 1500 && "
        'tc qdisc add dev lo root tbf rate 50mbit burst 16k limit 4m && exec "$@"')]
    if subprocess.run([*slow, "true"], capture_output=True, check=False).returncode:
        pytest.skip("cannot slow a link in a network namespace")
    simbench("bench", "network", "--direction", "send", "--duration", "1s", "--csv", "rows.csv",
             under=slow)
    (row,) = read_csv(simbench.folder / "rows.csv")
    assert 0 < float(row["gbit_per_s"]) < 0.055
