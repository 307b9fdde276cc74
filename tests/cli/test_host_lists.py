"""`--hosts` narrows a campaign to some of the manifest's hosts."""

import socket

import pytest

from harness import case
from remote import behave, calls, fleet, host, resume

pytestmark = pytest.mark.usefixtures("fake_ssh")


def lab(simbench):
    return fleet(rack=host(simbench, case("a"), hosts=["me@n[01-09]"]),
                 disks=host(simbench, case("b"), hosts=["n[01-02]"]),
                 desk=host(simbench, case("a"), host="pc"), here={"cases": [case("a")]})


@pytest.mark.parametrize("words, names", [
    (["n03,n04"], "rack.n03 rack.n04"),
    ([" n04\n\nn03 \r\n"], "rack.n03 rack.n04"),
    (["n03\tn04 n05,\tn03"], "rack.n03 rack.n04 rack.n05"),
    (["n[03-04,07],pc"], "rack.n03 rack.n04 rack.n07 desk"),
    (["n03\tfailed: n04, n05 [and] others are faster\npc\tit was not tested\n"], "rack.n03 desk"),
    (["n01"], "rack.n01 disks.n01"),
    (["disks.n01", "--hosts", "me@n02 desk here"], "rack.n02 disks.n01 desk here"),
    ([socket.gethostname()], "here"),
    (["n01", "--platform", "disks"], "disks.n01"),
    (["n01", "--case", "a"], "rack.n01")])
def test_a_list_selects_exactly_its_hosts(simbench, words, names):
    plan = simbench.plan(lab(simbench), "--hosts", *words)
    assert [each["platform"] for each in plan] == names.split()


@pytest.mark.parametrize("words, message", [
    ([""], "the list is empty"), ([" ,\n"], "the list is empty"),
    (["n01", "--hosts", ""], "the list is empty"),
    (["n01,n10"], "no host 'n10'"), (["n01\tn10"], "no host 'n10'"),
    (["n01\tn02 n10"], "no host 'n10'"), (["rack"], "no host 'rack'"),
    (["n[01-"], "not a host range"), (["n[0-999999]"], "limit"),
    (["n03", "--platform", "disks"], "'n03' has no case"),
    (["n01,pc", "--case", "b"], "'pc' has no case")])
def test_a_bad_list_runs_nothing(simbench, words, message):
    errors = simbench.campaign(lab(simbench), "--hosts", *words, status=2).output.stderr
    assert "--hosts: " in errors and message in errors
    assert not (simbench.folder / "bin/calls").exists()


def test_the_archive_and_its_resume_know_only_those_hosts(simbench):
    behave(simbench, "me@n04", "exit 255")
    archive = simbench.campaign(lab(simbench), "--hosts", "n[03-04]", status=1)
    assert archive.campaign["selection"]["platforms"] == ["rack.n03", "rack.n04"]
    report = simbench("report", archive.path, status=None).stdout
    assert "n04" in report and "n05" not in report
    assert "leave out --hosts" in simbench("run", "--resume", archive.path, "--hosts", "n04",
                                           status=2).stderr
    behave(simbench, "me@n04", "")
    assert resume(simbench, archive) == ["RECORDED"] * 2
    assert sorted(calls(simbench)) == ["me@n03", "me@n04", "me@n04"]
