"""A case's `server`, on loopback."""

import os
import signal
import socket
import sys

import pytest

from harness import case, manifest_of, metric, read_tree, wait_until
from remote import finish, fleet, host, resume

# Takes its port, and what to do once it has answered a client.
SERVER = """import os, socket, sys, time
open(os.environ["PIDS"], "a").write(f"{os.getpid()}\\n")
time.sleep(0.1)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("up", os.environ.get("API_TOKEN", ""), flush=True)
listener.settimeout(60)
while True:
    listener.accept()[0].sendall(b"rate 5\\n")
    exec(sys.argv[2])
"""
CLIENT = """import socket, sys, time
print(socket.create_connection((sys.argv[1], int(sys.argv[2]))).recv(99).decode(), flush=True)
time.sleep(float(sys.argv[3]))
"""


def served(simbench, then="pass", linger=0, server=None, env=None, **keys):
    simbench.write(SERVER, "server.py")
    simbench.write(CLIENT, "client.py")
    return {"id": "a", "metrics": [metric()], "env": {"PIDS": "{repo}/pids", **(env or {})},
            "server": {"command": [sys.executable, "{repo}/server.py", "{port}", then],
                       **(server or {})},
            "command": [sys.executable, "{repo}/client.py", "{server}", "{port}", str(linger)],
            **keys}


def pids(simbench):
    path = simbench.folder / "pids"
    return path.read_text().split() if path.exists() else []


def are_gone(simbench):
    return not any(os.path.exists(f"/proc/{pid}") for pid in pids(simbench))


def test_each_run_gets_a_server_that_is_awaited_and_stopped(simbench):
    archive = simbench.campaign(manifest_of(served(simbench, repetitions=2, warmup=1)))
    assert archive.statuses == ["RECORDED"] * 2 and len(pids(simbench)) == 3 and are_gone(simbench)
    assert [log.read_text() for log in archive.path.glob("*/cases/*/server.log")] == ["up \n"] * 2


def test_a_server_for_one_client_is_not_used_up_by_the_wait(simbench):
    assert simbench.campaign(manifest_of(served(simbench, "exit()", 0.3))).statuses == ["RECORDED"]


def test_a_port_that_a_setup_wrote_down_stays(simbench):
    archive = simbench.campaign(manifest_of(served(
        simbench, repetitions=2, setup="echo {port} > port", before_each="grep -qx {port} port")))
    assert archive.statuses == ["RECORDED"] * 2


def test_a_ready_command_is_tried_until_it_succeeds(simbench):
    archive = simbench.campaign(manifest_of(case("a", "test -e {scratch}/up", server={
        "command": "sleep 0.3; touch {scratch}/up; sleep 60",
        "ready": {"command": "test -e {scratch}/up"}})))
    assert archive.statuses == ["RECORDED"]


@pytest.mark.parametrize("keys", [{}, {"warmup": 1}])
def test_a_crash_ends_the_run_and_fails_it(simbench, keys):
    archive = simbench.campaign(
        manifest_of(served(simbench, "sys.exit('no more')", 600, **keys)), status=1)
    assert archive.statuses == ["FAIL_COMMAND"]
    assert "the server exited with status 1; server.log ends with: no more" in (
        archive.row("a")["reason"])


def test_a_crash_takes_the_pass_of_a_command_that_did_not_notice(simbench):
    wait = "kill -9 $(cat {repo}/pids); while kill -0 $(cat {repo}/pids); do :; done; echo rate 5"
    archive = simbench.campaign(manifest_of(served(simbench, command=["sh", "-c", wait])), status=1)
    assert archive.statuses == ["FAIL_COMMAND"] and not archive.metrics
    assert "the server died of signal 9" in archive.row("a")["reason"]


@pytest.mark.parametrize("server, status, words", [
    ({"command": ": {port}"}, "FAIL_COMMAND", "exited with status 0 before it was ready"),
    ({"command": ["no-such-server", "{port}"]}, "FAIL_COMMAND", "could not start 'no-such-server'"),
    ({"command": "sleep 60 & : {port}"}, "FAIL_COMMAND", "keep it in the foreground"),
    ({"command": "sleep 60; : {port}"}, "FAIL_TIMEOUT", "nothing serves port"),
    ({"command": "sleep 60", "ready": {"command": "exit 7"}}, "FAIL_TIMEOUT", "status 7"),
    ({"command": "sleep 60", "ready": {"command": "true"}}, "FAIL_COMMAND", "succeeds without it"),
    ({"command": "sleep 60", "ready": {"command": ["curll"]}}, "FAIL_COMMAND", "start 'curll'")])
def test_no_command_runs_without_its_server(simbench, server, status, words):
    archive = simbench.campaign(manifest_of(
        case("a", "touch {repo}/ran", server=server, timeout=1 if "TIME" in status else 60)),
        status=1)
    assert archive.statuses == [status] and words in archive.row("a")["reason"]
    assert not (simbench.folder / "ran").exists()


@pytest.mark.parametrize("on_term, status", [
    ("exit 1", "RECORDED"), ("exit 3", "FAIL_COMMAND"), ("kill -SEGV $$", "FAIL_COMMAND"),
    ("", "FAIL_TIMEOUT")])
def test_a_server_must_end_soundly(simbench, on_term, status):
    server = {"command": f"ulimit -c 0; trap '{on_term}' TERM; touch up; sleep 60 & wait",
              "ready": {"command": "test -e up"}}
    archive = simbench.campaign(
        manifest_of(case("a", server=server, exit_grace=20 if on_term else 0.2)), status=None)
    assert archive.statuses == [status]


def test_a_soak_ends_when_its_server_has_crashed(simbench):
    archive = simbench.campaign(manifest_of(
        served(simbench, "sys.exit(5)", 600, soak={"duration": "9m"})), status=1)
    assert archive.row("a")["reason"].startswith("the server exited with status 5")


def test_a_teardown_that_a_kill_put_off_gets_the_port_of_its_setup(simbench):
    note = "echo {port} >> {repo}/ports"
    process, archive = simbench.start_campaign(manifest_of(served(
        simbench, setup=note, teardown=note,
        server={"ready": {"port": "{port}", "command": "test -e {repo}/go"}})))
    wait_until(lambda: pids(simbench), "the server")
    process.kill()
    simbench.finish(process, -signal.SIGKILL)
    wait_until(lambda: are_gone(simbench), "its end")
    simbench.write("", "go")
    assert resume(simbench, archive) == ["RECORDED"]
    first, missed, again, last = (simbench.folder / "ports").read_text().split()
    assert (first, again) == (missed, last)


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_another_program_on_the_port_is_not_measured(simbench, kind):
    with socket.socket(type=kind) as other:
        other.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            other.listen()
        archive = simbench.campaign(manifest_of(case("a", server={
            "command": "sleep 60", "ready": {"port": other.getsockname()[1]}})), status=1)
    assert "another program serves port" in archive.row("a")["reason"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_server_that_is_starting_ends_with_simbench_and_a_resume_starts_another(simbench, number):
    process, archive = simbench.start_campaign(manifest_of(served(
        simbench, server={"ready": {"port": "{port}", "command": "test -e {repo}/go"}})))
    wait_until(lambda: pids(simbench), "the server")
    process.send_signal(number)
    if number == signal.SIGINT:
        assert finish(simbench, process, archive, 130) == ["INTERRUPTED"]
    else:
        simbench.finish(process, -number)
    wait_until(lambda: are_gone(simbench), "its end")
    simbench.write("", "go")
    assert resume(simbench, archive) == ["RECORDED"]


@pytest.mark.usefixtures("fake_ssh")
def test_a_remote_server_leaves_no_secret_in_its_log(simbench):
    token = "f3a9c1d7e5b2468a0c1e"
    archive = simbench.campaign(fleet(far=host(
        simbench, served(simbench, f"password='{token}x'", env={"API_TOKEN": token}), host="far")))
    assert token.encode() not in b"".join(filter(None, read_tree(archive.path).values()))
    assert (archive.folder("a") / "server.log").read_text().startswith("up ")


@pytest.mark.parametrize("keys, words", [
    ({"server": {}}, "command"), ({"server": {"command": "x"}}, "nothing tells when it is up"),
    ({"server": {"command": 7, "ready": {"port": 1}}}, "must be"),
    ({"server": {"command": "x", "ready": {"port": 65536}}}, "from 1 to 65535"),
    ({"server": {"command": "sudo x {port}"}}, "sudo"),
    ({"env": {"A": "{port}"}}, "unknown placeholder")])
def test_a_server_that_cannot_work_is_refused(simbench, keys, words):
    assert words in simbench("plan", "--manifest", simbench.write(manifest_of(case("a", **keys))),
                             status=2).stderr
