"""Fleets through OpenSSH. tests/cli/test_fleet.py has the hosts that misbehave."""

import os
import signal
from pathlib import Path

import pytest

from harness import case, is_running, wait_until
from remote import (EXACT_CASES, await_start, check_exact, children, finish, fleet, gated, host,
                    resume, scratch, starts)
from servers import free_ports
from sshd import sshd


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as ssh_options:
        yield ssh_options


@pytest.fixture
def soaking(simbench, options):
    """A campaign in the second of three cases: its process, its archive, and that case's id."""
    process, archive = simbench.start_campaign(fleet(far=host(
        simbench, case("a"), gated("b"), case("c"), host="n", ssh_options=options,
        host_timeout=10)))
    yield process, archive, await_start(simbench, "b")
    simbench.write("", "b.go")


@pytest.mark.parametrize("deploy", [False, True])
def test_words_and_files_cross_unchanged(simbench, options, deploy):
    archive = simbench.campaign(fleet(far=host(
        simbench, *EXACT_CASES, case("through", "echo $SSH_CONNECTION"), host="n",
        ssh_options=options, deploy=deploy)))
    check_exact(archive)
    assert archive.stdout("through").startswith("127.0.0.1 ") and scratch(simbench) == []


def test_more_hosts_than_one_sshd_lets_in_at_once(simbench, options):
    archive = simbench.campaign(fleet(far=host(simbench, case("a"), hosts=["n[01-30]"],
                                               ssh_options=options)))
    assert archive.statuses == ["RECORDED"] * 30 and scratch(simbench) == []


def test_hosts_that_refuse_prompt_for_nothing_and_cost_only_their_own(simbench, options):
    folder = Path(options[1]).parent
    wrong = simbench.write("server " + (folder / "stranger.pub").read_text(), "wrong")
    askpass = simbench.write("#!/bin/sh\ntouch $0.asked; echo yes\n", "askpass")
    askpass.chmod(0o755)
    jump = f"ssh {' '.join(options)} -W 127.0.0.1:{free_ports(1)[0]} gate"
    refusals = {
        "unknown": (["-o", "UserKnownHostsFile=/dev/null", *options],
                    "Host key verification failed"),
        "changed": (["-o", f"UserKnownHostsFile={wrong}", *options],
                    "Host key verification failed"),
        "password": ([*options[:2], "-i", str(folder / "stranger")], "Permission denied"),
        "closed": (["-p", str(*free_ports(1)), *options], "Connection refused"),
        "jump": (["-o", f"ProxyCommand={jump}", *options], "stdio forwarding failed")}
    archive = simbench.campaign(
        fleet(good=host(simbench, case("good"), host="good", ssh_options=options),
              **{name: host(simbench, case(name), host=name, ssh_options=words)
                 for name, (words, _) in refusals.items()}),
        status=1, env={"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"})
    assert archive.statuses == ["RECORDED"] + ["FAIL_TRANSPORT"] * 5
    for name, (_, words) in refusals.items():
        assert words in archive.row(name)["reason"]
    assert not askpass.with_suffix(".asked").exists()


def test_ctrl_c_stops_the_host(simbench, soaking):
    process, archive, pid = soaking
    process.send_signal(signal.SIGINT)
    assert finish(simbench, process, archive, 130) == ["RECORDED", "INTERRUPTED", "NOT_RUN"]
    assert not is_running(pid) and scratch(simbench) == []


# A stopped ssh is a network that has gone silent: neither end is told.
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dropped_connection_does_not_end_a_case(simbench, soaking, number):
    process, archive, pid = soaking
    (ssh,) = children(process.pid)
    os.kill(ssh, number)
    wait_until(lambda: children(process.pid) not in ([], [ssh]), "a new ssh")
    assert is_running(pid)
    simbench.write("", "b.go")
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 3
    assert starts(simbench, "b") == [pid] and scratch(simbench) == []


def test_a_host_finishes_alone_and_a_resume_collects_it(simbench, soaking):
    process, archive, pid = soaking
    (ssh,) = children(process.pid)
    process.kill()
    wait_until(lambda: not is_running(ssh), "ssh to follow the controller")
    simbench.write("", "b.go")
    wait_until((scratch(simbench)[0] / "far/cases/3-c/case.json").exists, "the last case")
    assert resume(simbench, archive) == ["RECORDED"] * 3
    assert starts(simbench, "b") == [pid] and scratch(simbench) == []
