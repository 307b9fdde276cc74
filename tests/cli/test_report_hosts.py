"""A verdict for each host, at the start of every format."""

import re

import pytest

from harness import SANITIZED, case, check_schema, declared, fake_gpus, manifest_of, parse_json
from reporting import fleet_of, gpu_campaign, junit, rated, run


def hosts_of(simbench, *arguments):
    """The lines of --format hosts by name, which must be those that JSON has as not passed."""
    lines = simbench("report", "--format", "hosts", *arguments).stdout.splitlines()
    document = parse_json(simbench("report", "--format", "json", *arguments).stdout)
    unpassed = [host for host in check_schema("report", document)["hosts"] if host["reasons"]]
    assert [line.split(": ")[0] for line in lines] == [
        f"{host['host']}\t{host['verdict']}" for host in unpassed]
    assert all(host["verdict"] == "passed" for host in document["hosts"][len(unpassed):])
    return dict(line.split("\t") for line in lines)


def test_each_kind_of_trouble_gives_its_host_a_verdict_and_a_reason(simbench):
    archive = run(simbench, fleet_of(
        a=100, b=101, c=99, idle=declared("bw"), slow=60,
        crash=case("bw", "echo 'a\tb' >&2; exit 3"),
        owed=[rated(100), case("x", required=True, requires={"programs": ["absent"]})]))
    hosts = hosts_of(simbench, archive.path)
    assert list(hosts) == ["slow", "crash", "idle", "owed"]
    assert hosts["slow"] == "failed: it is 40% worse than its peers in bw (rate 60 against 100 1/s)"
    assert hosts["crash"].startswith("failed: bw failed: the command exited with status 3")
    assert hosts["idle"] == "untested: no case ran on it"
    assert hosts["owed"].startswith("untested: x was skipped: required, but: requires the program")
    lines = simbench("report", archive.path).stdout.splitlines()
    assert lines[1:3] == ["4 of 7 hosts did not pass:", f"- slow {hosts['slow']}"]


def test_a_host_that_is_ahead_of_its_peers_is_not_called_sick(simbench):
    hosts = hosts_of(simbench, run(simbench, fleet_of(a=100, b=50, c=50)).path)
    assert list(hosts) == ["a"] and hosts["a"].startswith("untested: it is 100% better")


def test_a_fleet_that_passes_has_nothing_to_drain(simbench):
    assert hosts_of(simbench, run(simbench, fleet_of(a=100, b=101)).path) == {}


@pytest.mark.parametrize("rates, words", [
    ([3000, 3000, 1500, 3000], "the GPU at 00000000:01:00.0 (serial 1650001) is 50% slower than "
                               "its peers in copy (bandwidth 1500 against 3000 GB/s)"),
    ([1500] * 8, "all 8 GPUs are up to 4")])
def test_slow_gpus_are_named(simbench, rates, words):
    assert words in hosts_of(simbench, gpu_campaign(simbench, rates).path)["host"]


def test_a_host_has_the_name_that_slurm_knows_and_one_line(simbench, fake_ssh):
    def platform(user):
        return {"transport": "ssh", "hosts": [f"{user}@node1"], "cases": [case("a", "exit 1")]}

    archive = run(simbench, {"schema_version": 1,
                             "platforms": {"rack": platform("x"), "again": platform("y")}})
    assert list(hosts_of(simbench, archive.path)) == ["node1"]


def test_a_repaired_host_leaves_the_list_with_latest(simbench):
    first, second = (run(simbench, fleet_of(a=100, b=each)).path
                     for each in [case("bw", "exit 1"), 100])
    assert list(hosts_of(simbench, first, second)) == ["b"]
    assert hosts_of(simbench, "--latest", first, second) == {}


def test_an_idle_gpus_narrow_link_is_no_anomaly_but_a_narrow_slot_is(simbench):
    def inventory(name):
        simbench.write("8\n", f"{name}/{name}")
        return run(simbench, manifest_of(case("a")), env=fake_gpus(3, story=simbench.folder / name))

    assert hosts_of(simbench, inventory("width").path) == {}
    assert hosts_of(simbench, inventory("max_width").path) == {"host": (
        "failed: the highest link width of GPU 00000000:00:00.0 is 8 lanes, where most have "
        "16 lanes")}


@pytest.mark.skipif(SANITIZED, reason="150 hosts take the sanitizer too long")
def test_no_format_leaves_one_of_many_hosts_out_and_the_first_screen_groups_them(simbench):
    def cases(number):
        if number < 130:
            return case("bw", f"exit {number + 1}")
        return case(f"own{number}", "exit 1") if number < 145 else rated(100)

    sick = [f"node{number:03}" for number in range(145)]
    path = run(simbench, fleet_of(**{f"node{n:03}": cases(n) for n in range(150)})).path
    assert list(hosts_of(simbench, path)) == sick
    for name in ["text", "markdown", "html", "prometheus"]:
        start = re.split("Failures|simbench_campaign_info", simbench(
            "report", "--format", name, path).stdout.replace(">Failures</a>", ""))[0]
        assert [host for host in sick if host not in start] == [], name
    assert [test.get("name") for test in junit(simbench, path)[0]] == sick
    lines = simbench("report", path).stdout.splitlines()
    assert lines[1].startswith("145 of 150 hosts did not pass (145 failed, 0 untested)")
    assert "All but 6 have" in lines[1] and not lines[12].startswith("- ")
    assert lines[2].startswith("- node[000-129] (130 hosts) failed: as on node000, bw failed")
