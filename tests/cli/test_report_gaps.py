"""What `report` makes of results that are not there: lost GPUs, skips and unreached hosts."""

import pytest

from harness import NO_GPU, case, declared, fake_gpus, manifest_of, metric
from remote import fleet, host
from reporting import fleet_of, gpu_campaign, junit, rated, report, run

PER_DEVICE = [metric(by=["device"], pattern="^(.*) (.*)$")]
NEEDS_A_GPU = rated(100, "gpu", requires={"gpus": 1})


@pytest.fixture
def nodes(simbench, fake_ssh):
    """Runs cases on the hosts n1 to n3. A keyword gives what that host's shell does first."""

    def campaign(cases, *arguments, env=NO_GPU, **setups):
        for name in ["n1", "n2", "n3"]:
            simbench.write(setups.get(name, ":"), f"bin/{name}")
        return run(simbench, fleet(g=host(simbench, *cases, hosts=["n[1-3]"])), *arguments, env=env)

    return campaign


def gaps(simbench, *arguments):
    return report(simbench, *arguments, status=1).rows("Outliers")


def test_one_card_too_many_does_not_fail_the_other_hosts(simbench, fake_ssh):
    for number in range(1, 12):
        simbench.write("export FAKE_NVML_GPUS=3" if number == 5 else ":", f"bin/n{number}")
    archive = run(simbench, fleet(g=host(simbench, rated(5), hosts=["n[1-11]"])), env=fake_gpus(2))
    assert archive.inventory("g.n5")["gpus"]["count"] == 3
    assert simbench("report", "--format", "hosts", archive.path).stdout == ""


def test_a_node_whose_gpus_are_gone_cannot_pass(simbench, nodes):
    archive = nodes([rated(5), NEEDS_A_GPU], env=fake_gpus(2),
                    n2="export FAKE_NVML_GPUS=0 CUDA_VISIBLE_DEVICES=")
    assert archive.campaign["status"] == "passed"
    lost, skipped = gaps(simbench, archive)
    assert lost == ["g.n2", "(host)", "GPUs", "it has 0, and g.n1 has 2"]
    assert skipped[:2] == ["g.n2", "gpu"] and "ran on 2 of 3 alike hosts, but was" in skipped[3]
    assert {each.get("type") for each in junit(simbench, archive.path).iter("failure")} == {
        "failed", "GAP"}
    assert lost[3] in simbench("report", "--format", "html", archive.path).stdout
    assert 'simbench_anomaly{platform="g.n2",case="gpu",metric="figures",coordinate="",' \
           'reason="gap"} 1\n' in simbench("report", "--format", "prometheus", archive.path).stdout


def test_a_node_with_fewer_figures_cannot_pass_and_one_with_more_fails_no_other(simbench, nodes):
    cases = [case("bw", "seq -f '%g 100' $((3 + MORE))", metrics=PER_DEVICE)]
    assert gaps(simbench, nodes(cases, n3="export MORE=-1")) == [
        ["g.n3", "bw", "figures", "only 2, against 3 on 2 of 3 alike hosts"]]
    report(simbench, nodes(cases, n3="export MORE=1"))


def test_platforms_of_their_own_may_differ(simbench):
    there = rated(1, requires={"files": [str(simbench.folder / "{platform}")]})
    simbench.write("", "a")
    assert report(simbench, run(simbench, fleet_of(a=there, b=there))).headline == (
        "Passed (1 recorded, 1 skipped)")


def test_what_vanishes_between_repetitions_is_a_gap(simbench):
    card = simbench.write("", "card")
    archive = run(simbench, manifest_of(
        case("bw", "seq -f '%g 100' $((3 - {repetition}))", metrics=PER_DEVICE, repetitions=2),
        case("last", f'rm "{card}"', requires={"files": [str(card)]}, repetitions=2)))
    assert [row[3].split(":")[0] for row in gaps(simbench, archive)] == [
        "device 2 is in only 1 of 2 repetitions", "it ran in only 1 of 2 repetitions"]


def test_a_slow_gpu_that_is_gone_from_later_runs_was_not_repaired(simbench):
    runs = [gpu_campaign(simbench, rates) for rates in ([3000, 900], [3000], [3000])]
    assert gaps(simbench, "--latest", *runs) == [
        ["host", "copy", "figures", "only 1, against 2 in run1"]]
    report(simbench, "--latest", *runs, gpu_campaign(simbench, [3000, 3000]))


def test_a_host_that_can_no_longer_run_a_case_does_not_pass(simbench):
    runs = [run(simbench, manifest_of(case("cpu"), NEEDS_A_GPU), env=env)
            for env in (fake_gpus(1), NO_GPU)]
    assert gaps(simbench, "--latest", *runs)[0][3].startswith("it ran in run1, but was skipped")


def test_a_host_that_is_reached_at_last_may_skip_what_the_others_skip(simbench, nodes):
    cases = [rated(5), NEEDS_A_GPU, declared("never")]
    first, again = nodes(cases, n2="exit 255"), nodes(cases, "--platform", "g.n2")
    assert report(simbench, "--latest", first, again).headline == "Passed (3 recorded, 6 skipped)"


def test_an_unreached_host_and_then_a_skip_do_not_clear_a_failure(simbench, nodes):
    runs = [nodes([case("cpu"), case("burn", "exit ${BAD-0}")], n2="export BAD=1"),
            nodes([case("cpu"), case("burn")], "--platform", "g.n2", n2="exit 255"),
            nodes([case("cpu"), declared("burn")], "--platform", "g.n2")]
    rows = report(simbench, "--latest", *runs, status=1).rows("Failures")
    assert rows[0][:3] == ["g.n2", "burn", "FAIL_COMMAND"]
