"""Who a report blames for a case on groups of hosts. tests/unit/test_blame.c has the rates."""

import re

import pytest

import html_page
from harness import NO_GPU, case, check_schema, metric, parse_json
from remote import behave, fleet, host
from reporting import report, run

pytestmark = pytest.mark.usefixtures("fake_ssh")


def campaign(simbench, hosts, *arguments, rounds="all", size=2, rules=(), **keys):
    """Hosts n1, n2 and so on. A rule is a shell pattern for "FIRST,SECOND," and a command."""
    script = "".join(f"{pattern}) {command};; " for pattern, command in rules)
    simbench.write(f'case "$1," in {script}*) echo rate 100;; esac\n', "net.sh")
    net = case("net", f"sh {simbench.folder}/net.sh {{hosts}}", metrics=[metric()],
               group={"size": size, "rounds": rounds}, **keys)
    names = [f"n{number + 1}" for number in range(hosts)]
    return run(simbench, fleet(lab=host(simbench, net, hosts=names)), *arguments, env=NO_GPU)


def verdicts(simbench, *arguments):
    """The hosts that did not pass, after a check that JSON and the list of hosts agree on them."""
    arguments = [getattr(each, "path", each) for each in arguments]
    document = parse_json(simbench("report", "--format", "json", *arguments).stdout)
    check_schema("report", document)
    lines = simbench("report", "--format", "hosts", *arguments).stdout.splitlines()
    found = dict(line.split("\t") for line in lines)
    assert found == {node["host"]: f"{node['verdict']}: {'. '.join(node['reasons'])}"
                     for node in document["hosts"] if node["verdict"] != "passed"}
    return found


def advice(reason):
    """The options of the run that a reason asks for."""
    return reason.split("simbench run ... ")[1].split()


SLOW = [("*n2,*", "echo rate 26")]
CUT = [("*n2,*", "exit 7")]
LINK = [("n1,n3,|n3,n1,", "echo rate 25")]


def test_a_sound_fleet_passes_and_its_rounds_are_one_case(simbench):
    archive = campaign(simbench, 5)
    text = report(simbench, archive)
    assert text.caveats == [] and verdicts(simbench, archive) == {}
    assert text.rows("Cases") == [["net", "RECORDED", "lab.n1 and 4 more"]]
    assert text.rows("Figures") == [["net", "rate", "100", "1/s", "10 groups, from 100 to 100"]]
    page = html_page.report(simbench, archive)
    assert page["cases"].texts("th")[4:] == ["net"]
    assert page["groups"].texts("text.h0") == ["100%"] * 20


def test_a_slow_host_fails_in_every_format_and_its_partners_pass(simbench):
    archive = campaign(simbench, 4, rules=SLOW)
    (name, reason), = verdicts(simbench, archive).items()
    assert name == "n2" and re.fullmatch(
        r"failed: its rate in net is 26% of the fleet's with all 3 partners "
        r"\(with n\d: 26 against 100 1/s\)", reason)
    assert report(simbench, archive, status=1).headline.startswith("Anomalous: 1 host to blame (")
    for name in "markdown", "junit", "prometheus", "html":
        assert "its rate in net is 26" in simbench("report", "--format", name, archive.path).stdout
    heat = html_page.report(simbench, archive)["groups"]
    assert heat.texts("text.h3") == ["26%"] * 6 and heat.texts("text.bad") == ["n2"] * 2


@pytest.mark.parametrize("rules, keys, why", [
    (CUT, {}, "7"), (CUT, {"required": True}, "7"), ([("*n2,*", "echo nothing")], {}, "rate"),
    (SLOW, {"thresholds": {"rate": {"min": 50}}}, "26")])
def test_a_failure_counts_against_the_host_that_causes_it(simbench, rules, keys, why):
    archive = campaign(simbench, 6, rules=rules, **keys)
    (name, reason), = verdicts(simbench, archive).items()
    assert name == "n2" and re.match(f"failed: net failed with all 5 partners .*: .*{why}", reason)
    rows = report(simbench, archive, status=1).rows("Failures")
    assert len({(row[0], row[2]) for row in rows}) == len(rows)
    assert any(re.match(r"with n\d, and in \d more round", row[3]) for row in rows)


def test_the_headline_counts_a_host_once_however_many_cases_blame_it(simbench):
    cases = [case(name, "! grep -q n2 {hostfile}", group={"size": 2, "rounds": "all"})
             for name in ("one", "two")]
    archive = run(simbench, fleet(lab=host(simbench, *cases, hosts="n[1-3]")), env=NO_GPU)
    assert ", 1 host to blame (" in report(simbench, archive, status=1).headline


def test_a_host_that_is_slow_in_one_direction_fails(simbench):
    found = verdicts(simbench, campaign(simbench, 6, rules=[("*,n2,", "echo rate 26")]))
    assert list(found) == ["n2"] and "whenever another runs the command" in found["n2"]


def test_a_slow_host_is_found_among_larger_groups(simbench):
    found = verdicts(simbench, campaign(simbench, 9, size=3, rounds=3, rules=SLOW))
    assert list(found) == ["n2"] and "26% of the fleet's in all 3 groups" in found["n2"]


def test_a_slow_link_fails_neither_end_until_it_is_tested_again(simbench):
    first = campaign(simbench, 4, rules=LINK)
    found = verdicts(simbench, first)
    assert list(found) == ["n1", "n3"]
    assert found["n1"].startswith(
        "untested: a bad link: its rate in net is 25% of the fleet's with n3")
    assert "2 ends of bad links" in report(simbench, first, status=1).headline
    others = campaign(simbench, 4, "--hosts", "n1,n2")
    assert list(verdicts(simbench, "--latest", first, others)) == ["n1", "n3"]
    again = campaign(simbench, 4, *advice(found["n1"]))
    report(simbench, "--latest", first, others, again)


@pytest.mark.parametrize("pair", ["n1,n3", "n3,n1", "n2,n4", "n4,n2"])
def test_a_bad_direction_is_cleared_only_by_a_run_in_that_direction(simbench, pair):
    sick = [(f"{pair},", "echo rate 25")]
    sound = campaign(simbench, 4)
    bad = campaign(simbench, 4, "--hosts", pair, rules=sick)
    reverse = campaign(simbench, 4, "--hosts", ",".join(pair.split(",")[::-1]), rules=sick)
    found = verdicts(simbench, "--latest", sound, bad, reverse)
    assert sorted(found) == sorted(pair.split(","))
    again = campaign(simbench, 4, *advice(found[pair[:2]]))
    report(simbench, "--latest", sound, bad, reverse, again)


def test_a_failed_group_names_the_host_on_which_it_failed(simbench):
    archive = campaign(simbench, 4, rounds=1, setup="[ {platform} != lab.n2 ]")
    assert all("(on n2, setup exited" in why for why in verdicts(simbench, archive).values())
    assert "n2" in verdicts(simbench, archive)


def test_a_host_that_is_slow_in_one_role_is_tested_again_in_that_role(simbench):
    rules = [("*,n2,", "echo rate 26")]
    runs = [campaign(simbench, 6, "--hosts", hosts, rounds=1, rules=rules)
            for hosts in ("n[3-6]", "n1,n2")]
    runs += [campaign(simbench, 6, *advice(reason), rounds=1, rules=rules)
             for reason in verdicts(simbench, "--latest", *runs).values()]
    found = verdicts(simbench, "--latest", *runs)
    assert list(found) == ["n2"] and found["n2"].startswith("failed: ")
    runs.append(campaign(simbench, 6, "--hosts", "n2,n6", rounds=1, rules=rules))
    assert "n2" in verdicts(simbench, "--latest", *runs)


def test_one_round_names_the_pairs_that_settle_it(simbench):
    first = campaign(simbench, 6, rounds=1, rules=SLOW)
    found = verdicts(simbench, first)
    assert len(found) == 2
    assert all(reason.startswith("untested: cannot tell") for reason in found.values())
    more = [campaign(simbench, 6, *advice(reason), rounds=1, rules=SLOW)
            for reason in found.values()]
    found = verdicts(simbench, "--latest", first, *more)
    assert list(found) == ["n2"] and found["n2"].startswith("failed: ")


@pytest.mark.parametrize("rules", [SLOW, CUT])
def test_a_repaired_host_passes_once_it_has_run_with_any_partner(simbench, rules):
    first = campaign(simbench, 6, rules=rules)
    others = campaign(simbench, 6, "--hosts", "n1,n3")
    assert list(verdicts(simbench, "--latest", first, others)) == ["n2"]
    repaired = campaign(simbench, 6, "--hosts", "n2,n4")
    report(simbench, "--latest", first, repaired)
    assert list(verdicts(simbench, first, repaired)) == ["n2"]


@pytest.mark.parametrize("hosts, size", [(2, 2), (4, 2), (3, "all")])
def test_where_every_group_fails_no_host_is_blamed_and_none_passes(simbench, hosts, size):
    found = verdicts(simbench, campaign(simbench, hosts, size=size, rules=[("*", "exit 127")]))
    assert len(found) == hosts
    assert all(re.match("untested: cannot tell.*check the case itself", each)
               for each in found.values())


def test_two_hosts_have_nothing_to_be_judged_by(simbench):
    text = report(simbench, campaign(simbench, 2, rules=SLOW))
    assert text.caveats == ["Figures with no peer and no floor to be judged by: 1 of 1."]


def test_a_slower_tier_is_a_note(simbench):
    across = [("n[123],n[456],|n[456],n[123],", "echo rate 70")]
    text = report(simbench, campaign(simbench, 6, rules=across))
    assert len(text.caveats) == 1 and "many groups is 70% of that of the best" in text.caveats[0]


def test_an_unreachable_host_costs_only_partners_that_met_no_other(simbench):
    behave(simbench, "n2", "exit 255")
    first = campaign(simbench, 4)
    assert list(verdicts(simbench, first)) == ["n2"]
    found = verdicts(simbench, campaign(simbench, 4, rounds=1))
    assert list(found) == ["n2", "n3"]
    assert re.match("untested: none of its groups finished net: .*n2", found["n3"])
    behave(simbench, "n2", ":")
    report(simbench, "--latest", first, campaign(simbench, 4, "--hosts", "n1,n2"))


def test_a_group_of_all_is_cleared_by_a_run_without_the_host_that_was_out(simbench):
    behave(simbench, "n2", "exit 255")
    first = campaign(simbench, 4, size="all")
    assert "with --hosts and without that host" in verdicts(simbench, first)["n1"]
    rest = campaign(simbench, 4, "--hosts", "n1,n3,n4", size="all")
    assert list(verdicts(simbench, "--latest", first, rest)) == ["n2"]
    behave(simbench, "n2", ":")
    report(simbench, "--latest", first, rest, campaign(simbench, 4, "--hosts", "n1,n2", size="all"))


def test_a_failed_group_of_all_is_narrowed_down_by_halves(simbench):
    runs = [campaign(simbench, 5, "--hosts", hosts, size="all", rules=CUT)
            for hosts in ("n[1-5]", "n[3-5]", "n[1-2]")]
    assert "each half" in verdicts(simbench, runs[0])["n1"]
    assert list(verdicts(simbench, "--latest", *runs)) == ["n1", "n2"]
    behave(simbench, "n3", "exit 255")
    unfinished = campaign(simbench, 5, "--hosts", "n[1-3]", size="all")
    assert "cannot tell" in verdicts(simbench, "--latest", *runs, unfinished)["n1"]


def test_a_host_that_dies_in_a_round_costs_its_partner_nothing(simbench):
    note_worker = "cut -d ' ' -f 4 /proc/$PPID/stat > {repo}/{platform}.pid"
    rules = [("n1,n2,|n2,n1,", f"kill -9 $(cat {simbench.folder}/lab.n2.pid); sleep 30")]
    archive = campaign(simbench, 4, rules=rules, before_each=note_worker)
    assert "FAIL_GROUP" in archive.statuses
    assert list(verdicts(simbench, archive)) == ["n2"]


def test_a_host_that_lacks_what_the_case_requires_is_untested_alone(simbench):
    for name in "n1", "n3", "n4":
        behave(simbench, name, f'PATH="{simbench.folder}/tools:$PATH"')
    simbench.write("", "tools/probe").chmod(0o755)
    archive = campaign(simbench, 4, requires={"programs": ["probe"]})
    found = verdicts(simbench, archive)
    assert list(found) == ["n2"] and re.match("untested: .*probe", found["n2"])
    report(simbench, archive, status=1)


def test_a_map_of_many_hosts_names_the_sick_one_and_escapes_a_unit(simbench):
    net = case("net", "case {hosts}, in *n37,*) echo rate 9;; *) echo rate 99;; esac",
               metrics=[metric(unit='<b>"/s')], group={"size": 2, "rounds": 2})
    archive = run(simbench, fleet(lab=host(simbench, net, hosts=["n[1-60]"])), env=NO_GPU)
    heat = html_page.report(simbench, archive)["groups"]
    assert heat.texts("text.bad") == ["n37"] * 2 and len(heat.all("text")) <= 60
    assert '99 <b>"/s' in heat.one("figcaption").text


def test_the_built_in_network_case_is_judged_in_each_direction(simbench):
    net = {"id": "net", "workload": "network", "params": {"duration": "50ms"},
           "group": {"size": 2, "rounds": 3}}
    archive = run(simbench, fleet(lab=host(simbench, net, hosts=["127.0.0.[2-5]"])), env=NO_GPU)
    document = parse_json(simbench("report", "--format", "json", archive.path).stdout)
    (rounds,) = document["group_cases"]
    assert len(rounds["groups"]) == 6 and document["figures"] == []
    judged = [figure["metric"] for figure in rounds["figures"] if figure["judged"]]
    assert judged == ["bandwidth"] * 3 + ["latency"]


def test_compare_matches_the_figures_of_the_same_groups(simbench):
    before = campaign(simbench, 4, repetitions=3)
    after = campaign(simbench, 4, repetitions=3, rules=SLOW)
    result = simbench("compare", "--json", before.path, after.path, status=None)
    rows = parse_json(result.stdout)["rows"]
    assert [row["metric"] for row in rows] == ["rate"] * 6
    assert sum(row["verdict"] != "same" for row in rows) == 3
    fewer = campaign(simbench, 4, "--hosts", "n1,n2", repetitions=3)
    result = simbench("compare", before.path, fewer.path, status=None)
    assert "group: n1,n4 -> n1,n2" in result.stdout
