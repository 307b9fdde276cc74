"""Where a platform's `hosts` come from. tests/integration asks Slurm itself for a partition."""

import pytest

from harness import case, parse_json
from remote import fleet, host

pytestmark = pytest.mark.usefixtures("fake_ssh")

NAMES = ["lab.n1", "lab.n2", "lab.login"]


def lab(simbench, hosts, **keys):
    return fleet(lab=host(simbench, case("a"), hosts=hosts, **keys))


def planned(simbench, hosts, **keys):
    return [each["platform"] for each in simbench.plan(lab(simbench, hosts, **keys))]


def refusal(simbench, hosts, **keys):
    return simbench("plan", "--manifest", simbench.write(lab(simbench, hosts, **keys)),
                    status=2).stderr


def sinfo(simbench, script):
    simbench.write(f"#!/bin/sh\n{script}\n", "bin/sinfo").chmod(0o755)


@pytest.mark.parametrize("hosts", ["n[1-2],login", ["n[1,2],login"], ["n1,n2", "me@login"]])
def test_a_list_may_be_written_as_slurm_writes_it(simbench, hosts):
    assert planned(simbench, hosts) == NAMES


@pytest.mark.parametrize("content", [
    b"n1\nn2\nlogin\n", b"\xef\xbb\xbfn1\r\nn2\r\n\r\nlogin", b"n1\rn2\rlogin\r", b"n[1-2],login\n",
    b"# rack 7\n  n1 slots=8 max_slots=8\n\tn2\tslots=8 # new\nlogin \n", b"n1:8\nn2:8\nlogin:1\n",
    b"n1\nn1\nn2\nn2\nlogin\nn1\n"])
def test_a_file_is_read_as_people_and_batch_systems_write_it(simbench, content):
    simbench.write(content, "hosts.txt")
    assert planned(simbench, {"file": "hosts.txt"}) == NAMES


@pytest.mark.parametrize("content, words", [
    (b"# none\n", "names no host"), (b"n1\nn2 broken fan\n", "line 2: is 'broken' a host?"),
    ("n1\n".encode("utf-16"), "UTF-16"), ("n1\n".encode("utf-16-le"), "UTF-8"),
    (b"n1:2222\n", "a port in"), (b"n1 slots=8,n2 slots=8\n", "a host?"),
    (b"n1 port=22\n", "a host?"),
    (b"n[2-1]\n", "not a host range"), (b"-oProxyCommand\n", "may not start with '-'"),
    (b"n[1-999999999]\n", "limit of 100,000"), (None, "cannot read")])
def test_a_file_that_is_no_list_of_hosts_is_refused(simbench, content, words):
    if content:
        simbench.write(content, "hosts.txt")
    assert words in refusal(simbench, {"file": "hosts.txt"})


@pytest.mark.parametrize("hosts, words", [
    ({}, "either 'file' or 'partition'"), ({"partition": "p"}, "transport 'slurm'"),
    ({"fiel": "x"}, "file"), (7, "must be a string"), (",", "at least one host"),
    ("n1,-x", "may not start with '-'")])
def test_a_source_that_means_nothing_is_refused(simbench, hosts, words):
    assert words in refusal(simbench, hosts)


def test_an_archive_keeps_the_hosts_that_the_file_gave(simbench):
    path = simbench.write("n1\nn2\n", "hosts.txt")
    archive = simbench.campaign(lab(simbench, {"file": "hosts.txt"}))
    path.unlink()
    simbench.audit(archive)
    assert [row["platform"] for row in archive.cases] == NAMES[:2]


def test_a_partition_gives_its_nodes_and_takes_their_jobs(simbench):
    sinfo(simbench, 'case "$*" in *--partition=new*) printf "node|%s\\n" n1 n2 n2;; esac')
    path = simbench.write(lab(simbench, {"partition": "new"}, transport="slurm"))
    hosts = parse_json(simbench("plan", "--manifest", path, "--json",
                                env={"SLURM_JOB_ID": ""}).stdout)["remote_hosts"]
    assert [each["platform"] for each in hosts] == NAMES[:2]
    assert all("--partition=new" in each["command"] for each in hosts)
    assert "no node in a partition 'old'" in refusal(simbench, {"partition": "old"},
                                                     transport="slurm")


def test_jobs_cannot_go_to_another_partition(simbench):
    sinfo(simbench, "echo 'node|n1'")
    assert "another partition" in refusal(simbench, {"partition": "new"}, transport="slurm",
                                          slurm_options=["-p", "old"])


def test_half_an_answer_from_slurm_is_none(simbench):
    sinfo(simbench, "echo 'node|n1'; echo 'Unable to contact slurm controller' >&2; exit 1")
    assert "Unable to contact" in refusal(simbench, {"partition": "new"}, transport="slurm")
