"""Groups of hosts in network namespaces, with OpenSSH, Slurm, Open MPI and links shaped by tc."""

import os
import re
import signal
import subprocess

import pytest

from harness import case, metric, read_json, wait_until
from lan import lan
from remote import finish, fleet, host, resume, scratch
from slurm import cluster

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces and tc need root")

HOSTS = 4
RING = """
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    int one = 1, ranks;
    char name[64];
    MPI_Init(&argc, &argv);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    gethostname(name, sizeof name);
    printf("%s of %d\\n", name, ranks);
    if (argc > 1 && chdir(argv[1]) == 0 && fopen(strcat(name, ".ranked"), "w"))
        sleep(300);
    return MPI_Finalize();
}
"""
# All hosts share one /dev/shm and two cores.
MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
       "OMPI_MCA_btl": "tcp,self", "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1",
       "OMPI_MCA_rtc": "^hwloc"}
NETWORK = {"id": "net", "workload": "network", "params": {"duration": "300ms", "streams": 1},
           "group": {"size": 2, "rounds": 3}}
IPERF = {"id": "tcp", "group": {"size": 2}, "reader": "iperf3",
         "server": {"command": ["iperf3", "-s", "-p", "{port}"], "ready": {"port": "{port}"}},
         "command": ["iperf3", "-J", "-t", "1", "-c", "{server}", "-p", "{port}"]}
GATED = case("pair", "touch {repo}/{platform}.began; until [ -e {repo}/go ]; do sleep 0.05; done; "
             "echo rate 5", metrics=[metric()], group={"size": 2}, server=IPERF["server"])


@pytest.fixture
def net(tmp_path_factory):
    with lan(tmp_path_factory.mktemp("lan"), HOSTS) as made:
        yield made


@pytest.fixture
def shaped(net):
    """So slow that a busy CPU keeps up."""
    for name in net.names:
        net.limit(name, "20mbit")
    return net


@pytest.fixture
def slurm(net, monkeypatch):
    with cluster(net) as made:
        monkeypatch.setenv("SLURM_CONF", made.env["SLURM_CONF"])
        monkeypatch.delenv("SLURM_JOB_ID", raising=False)
        yield made
        wait_until(lambda: not made.jobs(), "the job to end")


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    program = tmp_path_factory.mktemp("mpi") / "ring"
    subprocess.run(["mpicc", "-x", "c", "-", "-o", program], input=RING, text=True, check=True)
    return str(program)


def rack(simbench, *cases, **keys):
    return fleet(rack=host(simbench, *cases, **{"hosts": f"n[1-{HOSTS}]", "env": MPI, **keys}))


def records(archive, case_id=None):
    """Each with the names of its group's `nodes`, and its `output`."""
    for row in archive.cases:
        folder = archive.path / row["directory"]
        record = read_json(folder / "case.json")
        if case_id in (None, row["case"].partition(".")[0]):
            yield {**record, "node": row["platform"].removeprefix("rack."),
                   "nodes": [name.removeprefix("rack.")
                             for name in record.get("group", {}).get("hosts", [])],
                   "output": "".join(path.read_text() for path in folder.glob("stdout.log"))}


def check_ranks(archive, case_id, groups):
    """Each group's launcher ran one rank on each of its hosts, and on no other."""
    ran = [record for record in records(archive, case_id) if record["output"]]
    assert len(ran) == groups
    for record in ran:
        assert sorted(record["output"].splitlines()) == sorted(
            f"{node} of {len(record['nodes'])}" for node in record["nodes"])


def await_pairs(simbench):
    wait_until(lambda: len(list(simbench.folder.glob("*.began"))) == HOSTS // 2, "each pair")


def check_only_group_of(archive, lost):
    for record in records(archive):
        assert record["status"] == ("FAIL_TRANSPORT" if record["node"] == lost else
                                    "FAIL_GROUP" if lost in record["nodes"] else "RECORDED")


def measure_links(simbench, net, status=0, **params):
    """Returns the verdict of each host that did not pass, with its reason."""
    network = {**NETWORK, "params": {"direction": "send", "streams": 1, "duration": "1s", **params}}
    archive = simbench.campaign(rack(simbench, network), status=status, under=net.inside())
    lines = simbench("report", "--format", "hosts", "--outlier-threshold", 50, archive.path).stdout
    return dict(line.split("\t") for line in lines.splitlines())


def test_a_slow_host_is_blamed_and_not_its_partners(simbench, shaped):
    shaped.limit("n3", "5mbit")
    found = measure_links(simbench, shaped)
    assert list(found) == ["n3"]
    assert re.match("failed: its bandwidth .* with all 3 partners", found["n3"])


@pytest.mark.parametrize("rate, status, params, words", [
    ("5mbit", 0, {}, "its bandwidth"), (None, 1, {"wait": "5s"}, "net failed with")],
    ids=["slow", "cut"])
def test_a_bad_link_is_the_fault_of_neither_end(simbench, shaped, rate, status, params, words):
    shaped.limit_between("n1", "n3", rate)
    found = measure_links(simbench, shaped, status, **params)
    assert list(found) == ["n1", "n3"]
    for reason in found.values():
        assert re.match(f"untested: a bad link: {words}.* --hosts (n1,n3|n3,n1)$", reason)


def test_iperf3_and_open_mpi_run_over_ssh(simbench, net, ring):
    mpirun = ["mpirun", "--hostfile", "{hostfile}", "--map-by", "ppr:1:node", ring]
    archive = simbench.campaign(rack(
        simbench, IPERF, {"id": "all", "group": {"size": "all"}, "command": mpirun},
        {"id": "pairs", "group": {"size": 2}, "command": mpirun}), under=net.inside())
    check_ranks(archive, "all", 1)
    check_ranks(archive, "pairs", 2)
    assert len({row["platform"] for row in archive.metrics if row["case"] == "tcp"}) == 2
    assert scratch(simbench) == []


def test_a_host_whose_cable_is_cut_costs_only_its_group_until_a_resume(simbench, net):
    process, archive = simbench.start_campaign(
        rack(simbench, GATED, host_timeout=4, reconnect_timeout=0), under=net.inside())
    await_pairs(simbench)
    net.limit("n3", None)
    (simbench.folder / "go").touch()
    finish(simbench, process, archive, 1)
    check_only_group_of(archive, "n3")
    wait_until(lambda: "iperf3" not in net.processes("n3").values(), "its server to be stopped")
    net.limit("n3", "1gbit")
    assert set(resume(simbench, archive, status=None, under=net.inside())) == {"RECORDED"}


@pytest.mark.parametrize("lost", ["n1", "n2"], ids=["launcher", "partner"])
def test_ranks_that_have_lost_mpirun_are_ended(simbench, net, ring, lost):
    stuck = {"id": "stuck", "group": {"size": "all"}, "command": [
        "mpirun", "--hostfile", "{hostfile}", "--map-by", "ppr:1:node", ring, "{repo}"]}
    process, archive = simbench.start_campaign(
        rack(simbench, stuck, hosts="n[1-2]", host_timeout=4, reconnect_timeout=0),
        under=net.inside())
    wait_until(lambda: len(list(simbench.folder.glob("*.ranked"))) == 2, "each rank")
    net.limit(lost, None)
    finish(simbench, process, archive, 1)
    check_only_group_of(archive, lost)
    wait_until(lambda: not {"ring", "orted", "mpirun"} & {
        *net.processes("n1").values(), *net.processes("n2").values()}, "the ranks to end")
    net.limit(lost, "1gbit")


def test_slurm_gives_one_job_in_which_srun_and_mpirun_find_their_group(simbench, net, slurm, ring):
    archive = simbench.campaign(rack(
        simbench, case("job", "echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES", together=True),
        {"id": "srun", "group": {"size": 2},
         "command": ["srun", "--mpi=pmix", "--nodelist={hosts}", ring]},
        {"id": "mpirun", "group": {"size": 2},
         "command": ["mpirun", "--hostfile", "{hostfile}", "--map-by", "ppr:1:node", ring]},
        {**NETWORK, "group": {"size": 2}}, transport="slurm", backend="cuda",
        hosts={"partition": "brief"}, slurm_options=["--cpu-bind=none"]), under=net.inside())
    ((_, devices),) = {tuple(record["output"].split()) for record in records(archive, "job")}
    assert devices == "0,1,2" and "over the partition's time limit" in archive.output.stderr
    check_ranks(archive, "srun", 2)
    check_ranks(archive, "mpirun", 2)


def test_slurms_job_leaves_a_drained_node_out_and_outlives_one_that_fails(simbench, net, slurm):
    slurm("scontrol", "update", "NodeName=n4", "State=DRAIN", "Reason=a bad fan")
    gated = case("burn", GATED["command"][2], together=True)
    process, archive = simbench.start_campaign(
        rack(simbench, gated, case("after"), transport="slurm"), under=net.inside())
    wait_until(lambda: len(list(simbench.folder.glob("*.began"))) == 3, "three nodes")
    slurm("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=smoke")
    wait_until((archive.path / "rack.n1/transport.json").exists, "n1 to be given up")
    (simbench.folder / "go").touch()
    assert finish(simbench, process, archive, 1) == [
        *["FAIL_TRANSPORT"] * 2, *["RECORDED"] * 4, *["FAIL_TRANSPORT"] * 2]
    assert "a bad fan" in archive.cases[-1]["reason"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_slurms_job_ends_with_its_controller(simbench, net, slurm, ending):
    process, archive = simbench.start_campaign(rack(simbench, GATED, transport="slurm"),
                                               under=net.inside())
    await_pairs(simbench)
    process.send_signal(ending)
    process.communicate()
    wait_until(lambda: not slurm.jobs() and net.is_idle(), "the job to end")
    (simbench.folder / "go").touch()
    assert set(resume(simbench, archive, under=net.inside())) == {"RECORDED"}


def test_slurms_reason_is_given_for_a_job_that_can_never_start(simbench, net, slurm):
    archive = simbench.campaign(rack(simbench, GATED, transport="slurm", slurm_options=[
        "--partition=brief", "--time=60"]), status=1, under=net.inside())
    assert all(row["reason"].endswith("reason is: PartitionTimeLimit") for row in archive.cases)


def test_slurms_job_is_withdrawn_when_a_node_stays_busy(simbench, net, slurm):
    other = slurm("sbatch", "--parsable", "--exclusive", "--output=/dev/null", "--nodelist=n2",
                  "--wrap=sleep 600").strip()
    archive = simbench.campaign(rack(simbench, GATED, transport="slurm", queue_timeout=1), status=1,
                                under=net.inside())
    assert all("not all free within the queue_timeout" in row["reason"] for row in archive.cases)
    assert slurm.jobs() == [other]
    slurm("scancel", other)
