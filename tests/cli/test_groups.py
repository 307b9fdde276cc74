"""Cases that hosts run together or in groups, through a stand-in for ssh."""

import itertools
import os
import signal
import sys

import pytest

from harness import NO_GPU, case, is_running, metric, parse_json, read_json, wait_until
from remote import behave, cut_off, finish, fleet, host, resume, scratch

pytestmark = pytest.mark.usefixtures("fake_ssh")

PAIRS = {"size": 2}
# Listens on the loopback address that it is given, and answers each call with that.
SERVER = """if True:
    import os, socket, sys
    address = os.environ["SIMBENCH_GROUP_HOSTS"].split(",")[int(os.environ["SIMBENCH_GROUP_RANK"])]
    server = socket.create_server((address, int(sys.argv[1])))
    print(os.getpid(), file=open(sys.argv[2] + "/server.pids", "a"), flush=True)
    while True:
        server.accept()[0].sendall(address.encode())"""
CLIENT = """if True:
    import socket, sys
    print(socket.create_connection((sys.argv[1], int(sys.argv[2]))).recv(99).decode())"""
SERVING = {"command": [sys.executable, "-c", SERVER, "{port}", "{repo}"]}
GATE = "echo $$ >> {repo}/{platform}.pids; until [ -e {repo}/go ]; do sleep 0.02; done; echo rate 5"
NOTE_WORKER = "cut -d ' ' -f 4 /proc/$PPID/stat > {repo}/worker-{platform}.pids"
GATED_PAIR = case("pair", GATE, group=PAIRS, server=SERVING, before_each=NOTE_WORKER)


def cluster(simbench, count, *cases, **keys):
    """Its hosts are c.127.0.0.2 and so on."""
    return fleet(c=host(simbench, *cases, hosts=[f"me@127.0.0.[2-{count + 1}]"], **keys))


def records(archive):
    return [read_json(archive.path / row["directory"] / "case.json") for row in archive.cases]


def firsts(archive):
    return [record for record in records(archive) if record["group"]["rank"] == 0]


def by_host(archive, case_id):
    return {int(row["platform"].rpartition(".")[2]): row for row in archive.cases
            if row["case"] == case_id}


def groups(simbench, manifest):
    """The planned groups, each as the last parts of its addresses."""
    return [[int(name.rpartition(".")[2]) for name in entry["group"]["hosts"]]
            for entry in simbench.plan(manifest) if entry.get("group", {}).get("rank") == 0]


def pid_of(simbench, name):
    path = simbench.folder / f"{name}.pids"
    return int(wait_until(lambda: path.exists() and path.read_text(), path).split()[-1])


def worker_of(simbench, number):
    """The process that runs the cases of that host."""
    return pid_of(simbench, f"worker-c.127.0.0.{number}")


@pytest.fixture(autouse=True)
def open_gates(simbench):
    yield
    (simbench.folder / "go").touch()


@pytest.mark.parametrize("count", [4, 5])
def test_every_pair_meets_once_in_about_as_many_rounds_as_hosts(simbench, count):
    archive = simbench.campaign(cluster(simbench, count, case(
        "pairs", "echo {hosts}; cat {hostfile}; echo rate 5", metrics=[metric()],
        group={"size": 2, "rounds": "all"})))
    pairs = [record["group"]["hosts"] for record in firsts(archive)]
    names = sorted({row["platform"] for row in archive.cases})
    assert sorted(map(tuple, map(sorted, pairs))) == list(itertools.combinations(names, 2))
    assert len({row["case"] for row in archive.cases}) == count - 1 + count % 2
    assert set(archive.statuses) == {"RECORDED"} and len(archive.metrics) == len(pairs)
    assert archive.output.stdout.count(" with 127.0.0.2\n") == count - 1
    for row, record in zip(archive.cases, records(archive)):
        one, other = [name.removeprefix("c.") for name in record["group"]["hosts"]]
        log = archive.path / row["directory"] / "stdout.log"
        assert log.exists() == (record["group"]["rank"] == 0)
        assert not log.exists() or log.read_text().split()[:3] == [f"{one},{other}", one, other]
    assert scratch(simbench) == []


def test_an_odd_host_is_not_left_out(simbench):
    planned = groups(simbench, cluster(simbench, 7, case("pairs", group=PAIRS)))
    assert set(itertools.chain(*planned)) == set(range(2, 9))


def test_groups_of_a_round_run_side_by_side(simbench):
    waiting = "touch {repo}/{platform}.here; until [ $(ls {repo}/*.here | wc -l) = 3 ]; do :; done"
    simbench.campaign(cluster(simbench, 6, case("pairs", waiting, group=PAIRS)))


def test_the_others_run_nothing_else_meanwhile(simbench):
    simbench.campaign(cluster(
        simbench, 3, case("before", "sleep 0.0$(($$ % 9)); touch {repo}/{platform}.before"),
        case("all", "sleep 0.3; [ $(ls {repo}/*.before | wc -l) = 3 ] && ! ls {repo}/*.after",
             group={"size": "all"}),
        case("after", "touch {repo}/{platform}.after")))


def test_a_server_runs_on_the_other_host_and_is_stopped(simbench):
    archive = simbench.campaign(cluster(simbench, 4, {
        "id": "call", "group": {"size": 2, "rounds": 2}, "server": SERVING, "warmup": 1,
        "repetitions": 2, "command": [sys.executable, "-c", CLIENT, "{server}", "{port}"]}))
    for row, record in zip(archive.cases, records(archive)):
        folder = archive.path / row["directory"]
        assert (folder / "server.log").exists() == (record["group"]["rank"] == 1)
        if record["group"]["rank"] == 0:
            assert "c." + (folder / "stdout.log").read_text().strip() == record["group"]["hosts"][1]
    pids = (simbench.folder / "server.pids").read_text().split()
    assert len(pids) == 8 and not any(map(is_running, pids))


@pytest.mark.parametrize("keys, status, words", [
    ({"server": {"command": "echo no licence; exit 3 # {port}"}}, "FAIL_COMMAND", "no licence"),
    ({"setup": "[ $SIMBENCH_GROUP_RANK = 0 ]"}, "FAIL_COMMAND", "setup exited"),
    ({"server": {"command": "touch up; until [ -s {repo}/c.*.pids ]; do :; done; kill -SEGV $$",
                 "ready": {"command": "test -e up"}}}, "FAIL_COMMAND", "signal 11")])
def test_a_partners_own_failure_is_not_the_first_hosts(simbench, keys, status, words):
    archive = simbench.campaign(cluster(simbench, 2, case("pair", GATE, group=PAIRS, **keys)),
                                status=1)
    first, other = sorted(records(archive), key=lambda record: record["group"]["rank"])
    assert (first["status"], other["status"]) == ("SKIP_PRECONDITION", status)
    assert words in first["reason"] and first["settled_by"]["host"] == other["platform"]


def test_a_teardown_that_fails_on_a_partner_costs_it_no_other_case(simbench):
    archive = simbench.campaign(cluster(
        simbench, 2, case("pair", group=PAIRS, teardown="[ $SIMBENCH_GROUP_RANK = 0 ]"),
        case("solo")), status=1)
    assert sorted(archive.statuses) == ["FAIL_COMMAND"] + ["RECORDED"] * 3


def test_a_host_that_lacks_a_program_costs_only_its_group(simbench):
    for number in 2, 3, 4:
        simbench.write("", f"c.127.0.0.{number}")
    archive = simbench.campaign(cluster(simbench, 4, case(
        "pair", group=PAIRS, requires={"files": ["{platform}"]})))
    for record in records(archive):
        is_hit = "c.127.0.0.5" in record["group"]["hosts"]
        assert record["status"] == ("SKIP_PRECONDITION" if is_hit else "RECORDED")


def test_hosts_that_all_skip_a_workload_say_why_once(simbench):
    archive = simbench.campaign(cluster(
        simbench, 2, {"id": "all", "workload": "collective", "group": {"size": "all"}},
        case("solo"), backend="cuda"), env=NO_GPU)
    for row in by_host(archive, "all").values():
        assert row["status"] == "SKIP_PRECONDITION" and "Also" not in row["reason"]


def test_a_failed_command_earns_its_partner_no_pass(simbench):
    archive = simbench.campaign(cluster(simbench, 2, case("pair", "exit 3", group=PAIRS)), status=1)
    assert sorted(archive.statuses) == ["FAIL_COMMAND", "SKIP_PRECONDITION"]


def test_a_host_that_cannot_be_reached_costs_its_groups_and_a_resume_runs_them(simbench):
    manifest = cluster(simbench, 4, case("pair", "echo {hosts} >> {repo}/ran",
                                         group={"size": 2, "rounds": "all"}),
                       case("then", needs=["pair"]), case("solo"))
    behave(simbench, "me@127.0.0.3", "exit 255")
    archive = simbench.campaign(manifest, status=1)
    for record in records(archive):
        is_hit = record["id"] == "then" or "c.127.0.0.3" in record.get("group", {}).get("hosts", [])
        assert record["status"] == ("FAIL_TRANSPORT" if record["platform"] == "c.127.0.0.3" else
                                    "FAIL_GROUP" if is_hit else "RECORDED")
    behave(simbench, "me@127.0.0.3", "")
    assert set(resume(simbench, archive)) == {"RECORDED"}
    ran = (simbench.folder / "ran").read_text().split()
    assert len(ran) == len(set(ran)) == 6


@pytest.mark.parametrize("rank", [0, 1])
def test_a_host_that_dies_in_a_group_is_the_only_one_blamed(simbench, rank):
    manifest = cluster(simbench, 2, GATED_PAIR, case("solo"))
    (pair,) = groups(simbench, manifest)
    process, archive = simbench.start_campaign(manifest)
    pids = [pid_of(simbench, f"c.127.0.0.{pair[0]}"), pid_of(simbench, "server")]
    os.kill(worker_of(simbench, pair[rank]), signal.SIGKILL)
    finish(simbench, process, archive, 1)
    rows = by_host(archive, "pair")
    assert rows[pair[rank]]["status"] == "FAIL_TRANSPORT"
    assert rows[pair[1 - rank]]["status"] == "FAIL_GROUP"
    assert f"c.127.0.0.{pair[rank]}, of its group" in rows[pair[1 - rank]]["reason"]
    assert by_host(archive, "solo")[pair[1 - rank]]["status"] == "RECORDED"
    wait_until(lambda: not any(map(is_running, pids)), "both sides to end")
    (simbench.folder / "go").touch()
    assert set(resume(simbench, archive, status=1)) == {"RECORDED"}
    causes = {number: read_json(archive.path / row["directory"] / "attempts/1/attempt.json")
              .get("cause") for number, row in by_host(archive, "pair").items()}
    assert causes == {pair[rank]: "vanished", pair[1 - rank]: "partner_lost"}


def test_a_command_that_fails_as_its_partner_dies_is_run_again(simbench):
    script = "echo $$ >> {repo}/first.pids; until [ -e {repo}/go ]; do sleep 0.02; done; exit 1"
    manifest = cluster(simbench, 2, case("pair", script, group=PAIRS, before_each=NOTE_WORKER))
    (pair,) = groups(simbench, manifest)
    process, archive = simbench.start_campaign(manifest)
    first, partner = pid_of(simbench, "first"), worker_of(simbench, pair[1])
    os.kill(partner, signal.SIGSTOP)
    (simbench.folder / "go").touch()
    wait_until(lambda: not is_running(first), "the command to fail")
    os.kill(partner, signal.SIGKILL)
    assert sorted(finish(simbench, process, archive, 1)) == ["FAIL_GROUP", "FAIL_TRANSPORT"]


@pytest.mark.parametrize("rank", [0, 1])
def test_a_failure_that_is_lost_with_its_host_is_found_again(simbench, rank):
    own = f"[ $SIMBENCH_GROUP_RANK = {rank} ]"
    manifest = cluster(simbench, 2, case("pair", group=PAIRS, before_each=f"{NOTE_WORKER}; ! {own}",
                                         teardown=f"! {own} || {{ {GATE}; }}"))
    (pair,) = groups(simbench, manifest)
    process, archive = simbench.start_campaign(manifest)
    pid_of(simbench, f"c.127.0.0.{pair[rank]}")
    os.kill(worker_of(simbench, pair[rank]), signal.SIGKILL)
    assert sorted(finish(simbench, process, archive, 1)) == ["FAIL_GROUP", "FAIL_TRANSPORT"]
    (simbench.folder / "go").touch()
    assert sorted(resume(simbench, archive, status=1)) == ["FAIL_COMMAND", "SKIP_PRECONDITION"]


def test_a_teardown_lacks_the_mark_by_which_ranks_are_killed(simbench):
    marked = '[ -n "$OMPI_MCA_simbench_group" ]'
    pair = case("pair", marked, group=PAIRS, teardown=f"! {marked}")
    simbench.campaign(cluster(simbench, 2, pair))


def test_a_dropped_connection_costs_a_group_nothing(simbench):
    manifest = cluster(simbench, 2, GATED_PAIR)
    process, archive = simbench.start_campaign(manifest)
    pid_of(simbench, f"c.127.0.0.{groups(simbench, manifest)[0][0]}")
    cut_off(process)
    (simbench.folder / "go").touch()
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 2


def test_a_resume_joins_a_group_whose_controller_was_killed(simbench):
    manifest = cluster(simbench, 2, GATED_PAIR)
    name = f"c.127.0.0.{groups(simbench, manifest)[0][0]}"
    process, archive = simbench.start_campaign(manifest)
    pid_of(simbench, name)
    process.kill()
    process.wait()
    (simbench.folder / "go").touch()
    assert resume(simbench, archive) == ["RECORDED"] * 2
    assert len((simbench.folder / f"{name}.pids").read_text().split()) == 1


def test_hosts_without_a_controller_end_their_groups_work_and_go_on(simbench):
    manifest = cluster(simbench, 2, GATED_PAIR,
                       case("again", group=PAIRS), case("solo", "touch {repo}/{platform}.done"),
                       host_timeout=4, reconnect_timeout=0)
    process, archive = simbench.start_campaign(manifest)
    command = pid_of(simbench, f"c.127.0.0.{groups(simbench, manifest)[0][0]}")
    workers = [worker_of(simbench, number) for number in (2, 3)]
    process.kill()
    process.wait()
    wait_until(lambda: not any(map(is_running, workers)), "the hosts to finish alone")
    assert len(list(simbench.folder.glob("*.done"))) == 2
    assert not is_running(pid_of(simbench, "server")) and not is_running(command)
    (simbench.folder / "go").touch()
    assert resume(simbench, archive) == ["RECORDED"] * 6


def test_one_resume_runs_the_groups_that_hosts_at_work_have_given_up(simbench):
    solo = "touch {repo}/{platform}.solo; until [ -e {repo}/end ]; do sleep 0.02; done"
    manifest = cluster(simbench, 2, GATED_PAIR, case("solo", solo),
                       host_timeout=4, reconnect_timeout=0)
    process, archive = simbench.start_campaign(manifest)
    pid_of(simbench, f"c.127.0.0.{groups(simbench, manifest)[0][0]}")
    process.kill()
    process.wait()
    (simbench.folder / "go").touch()
    try:
        wait_until(lambda: len(list(simbench.folder.glob("*.solo"))) == 2, "the hosts to go on")
        process = simbench.start("run", "--resume", archive.path, "--execute")
        wait_until(lambda: len(list(archive.path.glob("c.*/cases/*-pair/case.json"))) == 2,
                   "the resume to collect what they gave up")
    finally:
        (simbench.folder / "end").touch()
    assert finish(simbench, process, archive, 0) == ["RECORDED"] * 4


def test_ctrl_c_ends_both_sides_and_a_resume_runs_them_again(simbench):
    manifest = cluster(simbench, 3, GATED_PAIR)
    process, archive = simbench.start_campaign(manifest)
    pid_of(simbench, f"c.127.0.0.{groups(simbench, manifest)[0][0]}")
    process.send_signal(signal.SIGINT)
    assert sorted(finish(simbench, process, archive, 130)) == ["INTERRUPTED"] * 2 + ["NOT_RUN"] * 2
    assert not is_running(pid_of(simbench, "server"))
    (simbench.folder / "go").touch()
    assert set(resume(simbench, archive)) == {"RECORDED"}


def test_together_waits_for_the_slowest_host_and_not_for_a_lost_one(simbench):
    behave(simbench, "me@127.0.0.2", "sleep 0.5")
    behave(simbench, "me@127.0.0.5", "exit 255")
    archive = simbench.campaign(cluster(simbench, 4, case(
        "burn", "[ $(ls {repo}/*.set | wc -l) = 3 ]", together=True,
        setup="touch {repo}/{platform}.set")), status=1)
    assert archive.statuses == ["RECORDED"] * 3 + ["FAIL_TRANSPORT"]
    starts = [record["start"] for record in records(archive)[:3]]
    assert starts[0]["hosts"] == 3 and starts[0]["spread_s"] > 0 and starts == starts[:1] * 3
    assert "only 3 of the 4 hosts ran it together" in records(archive)[0]["warnings"]


def test_groups_can_start_together_too(simbench):
    archive = simbench.campaign(cluster(simbench, 5, case(
        "pair", group={"size": 2, "rounds": 2}, together=True)))
    for record in firsts(archive):
        in_round = [other for other in firsts(archive) if other["id"] == record["id"]]
        assert record["start"]["hosts"] == len(in_round)


def test_too_few_jobs_are_refused_before_anything_runs(simbench):
    archive = simbench.campaign(cluster(simbench, 3, case("burn", together=True)), "--jobs", 2,
                                status=2)
    assert "needs all 3 hosts of 'c' at once" in archive.output.stderr


def test_one_host_is_a_group_of_all_but_no_pair(simbench):
    archive = simbench.campaign({"schema_version": 1, "platforms": {"here": {"cases": [
        case("all", "echo {hosts}", group={"size": "all"}, together=True),
        case("pair", group={"size": 2, "rounds": 3})]}}})
    assert archive.statuses == ["RECORDED", "SKIP_UNSUPPORTED"]
    assert archive.stdout("all") == "localhost\n" and "needs 2 hosts" in archive.cases[1]["reason"]


def test_chosen_hosts_are_paired_among_themselves(simbench):
    manifest = cluster(simbench, 8, case("pair", group={"size": 2, "rounds": "all"}), case("other"))
    archive = simbench.campaign(manifest, "--hosts", "127.0.0.[4,7]", "--case", "pair")
    assert [sorted(record["group"]["hosts"]) for record in firsts(archive)] == [
        ["c.127.0.0.4", "c.127.0.0.7"]]


def test_a_record_cannot_name_other_partners(simbench):
    archive = simbench.campaign(cluster(simbench, 4, case("pair", group=PAIRS)))
    path = archive.path / archive.cases[0]["directory"] / "case.json"
    record = parse_json(path.read_text())
    record["group"]["hosts"].reverse()
    simbench.write(record, path)
    archive.reseal()
    result = simbench("verify", archive.path, status=1)
    assert "'group' in case.json" in result.stdout + result.stderr


@pytest.mark.parametrize("keys, words", [
    ({"group": {}}, "'size'"), ({"group": {"size": 1}}, "from 2 to"),
    ({"group": {"size": 2, "rounds": 0}}, "from 1 to"), ({"group": {"size": "2"}}, 'must be "all"'),
    ({"command": ["echo", "{hosts}"]}, "unknown placeholder"),
    ({"group": PAIRS, "command": ["/usr/bin/mpirun", "x"]}, "nothing tells mpirun which hosts"),
    ({"group": PAIRS, "command": [], "workload": "stream"}, "'together' starts it on all")])
def test_a_group_that_cannot_work_is_refused(simbench, keys, words):
    manifest = simbench.write(cluster(simbench, 2, {**case("pair"), **keys}))
    assert words in simbench("validate", "--manifest", manifest, status=2).stderr
