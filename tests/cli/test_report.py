"""What `report` concludes: verdicts, outliers, floors, differing inventory and --latest."""

import csv
import json
import shutil
import signal

import pytest

from harness import case, declared, fake_gpus, manifest_of, metric, read_json, wait_until
from reporting import H100, Text, faking_bench, fleet_of, gpu_campaign, rated, report, run


def outliers(text):
    return [row[0] for row in text.rows("Outliers")]


def edit_inventory(archive, platform, section, **members):
    path = archive.path / platform / "inventory" / "inventory.json"
    inventory = read_json(path)
    inventory[section].update(members)
    path.write_text(json.dumps(inventory))
    archive.reseal()
    return archive


def test_a_host_at_a_third_of_the_speed_cannot_pass(simbench):
    archive = run(simbench, fleet_of(a=100, b=101, c=33, d=99))
    text = report(simbench, archive, status=1)
    assert text.headline == "Anomalous: 1 outlier (4 recorded, 0 skipped)"
    assert text.rows("Outliers") == [
        ["c", "bw", "rate", "33 1/s is 0.33x the median of 4, 100 1/s"]]
    assert simbench("report", archive.path).stdout.startswith("Anomalous")


def test_the_threshold_and_the_direction_are_obeyed(simbench):
    def timed(seconds):
        return rated(seconds, metrics=[metric(better="lower")])

    archive = run(simbench, fleet_of(a=timed(10), b=timed(10.8)))
    assert report(simbench, archive).caveats == []
    assert outliers(report(simbench, archive, "--outlier-threshold", 5, status=1)) == ["b"]


def test_a_fleet_that_is_mostly_slow_does_not_pass(simbench):
    text = report(simbench, run(simbench, fleet_of(a=33, b=33, c=100)), status=1)
    assert outliers(text) == ["c"] and "most of them are worse" in text.rows("Outliers")[0][3]


@pytest.mark.parametrize("middle, slow", [(90, 50), (96, 65), (60, 33)])
def test_a_small_fleets_faults_are_not_taken_for_its_noise(simbench, middle, slow):
    assert "c" in outliers(report(simbench, run(simbench, fleet_of(a=100, b=middle, c=slow)),
                                  status=1))


def test_a_slow_repetition_behind_a_normal_median_is_listed(simbench):
    text = report(simbench, run(simbench, fleet_of(
        a=100, b=rated("$(({repetition} == 2 ? 33 : 100))", repetitions=3))))
    assert text.caveats == ["Figures that were far worse in some repetitions: 1 of 2."]
    ((host, _, warning),) = text.rows("Warnings")
    assert host == "b" and warning.endswith("in 1 of 3 repetitions")


def test_peers_go_by_the_value_of_a_parameter_and_not_by_a_hosts_own_folder(simbench):
    def stream(**params):
        return {"id": "s", "workload": "stream", "params": {
            "kernel": "copy", "threads": 1, "stores": "cached", "max_time": "1ms", **params}}

    storage = {"id": "disk", "workload": "storage", "params": {
        "path": "{scratch}/{platform}", "size": "2MiB", "block_size": "64KiB", "max_time": "1ms",
        "depth": 1, "mode": "direct", "pattern": "random"}}
    archive = run(simbench, fleet_of(
        a=[stream(size="64KiB"), storage], c=[stream(size="128KiB")],
        b=[stream(size=65536, clock="device", seed=7, max_time="2ms"), storage]))
    rows = Text(simbench("report", archive.path).stdout).rows("Figures")
    assert [row[4].split(",")[0] for row in rows if row[0] == "s"] == ["2", "c"]
    assert all(row[4].startswith("2, from") for row in rows if row[0] == "disk")


def test_a_latency_that_steps_up_one_size_sooner_is_no_outlier(simbench):
    header, *rows = simbench("bench", "latency", "--max-size", "16KiB", "--max-time", "1ms",
                             "--csv", "-").stdout.splitlines()
    at = header.split(",").index("latency_ns")
    curves = {"a": [2, 2, 2, 8, 8], "b": [2, 2, 2, 8, 8], "c": [2, 2, 2, 8, 8],
              "sooner": [2, 2, 8, 8, 8], "later": [2, 2, 2, 2, 8], "slow": [6, 6, 6, 24, 24]}
    for name, curve in curves.items():
        with open(simbench.folder / f"{name}.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *(
                [*cells[:at], value, *cells[at + 1:]]
                for cells, value in zip(csv.reader(rows), curve))])
    sweep = {"id": "sweep", "workload": "latency", "params": {"max_size": "16KiB"},
             "env": {"ROWS": "{repo}/{platform}.csv"}}
    archive = run(simbench, fleet_of(**dict.fromkeys(curves, sweep)),
                  env=faking_bench('cp "$ROWS" results.csv'))
    text = report(simbench, archive, status=1)
    assert outliers(text) == ["slow"] * 4 and text.rows("Warnings") == []


def test_unlike_figures_are_not_peers(simbench):
    archive = run(simbench, fleet_of(
        a=100, b=rated(1, "other"), c=rated(1, metrics=[metric(unit="1/ms")]), d=1, e=1))
    edit_inventory(archive, "d", "cpu", name="Another CPU")
    edit_inventory(archive, "e", "topology", usable_cpus=4096)
    assert report(simbench, archive).caveats == [
        "Figures with no peer and no floor to be judged by: 5 of 5."]


def test_a_node_that_lost_cores_is_judged_with_its_platform(simbench):
    archives = [edit_inventory(edit_inventory(run(simbench, fleet_of(node=rate)), "node", "kernel",
                                              hostname=name), "node", "topology", usable_cpus=cpus)
                for name, rate, cpus in [("n1", 100, 64), ("n2", 50, 32), ("n3", 100, 64)]]
    text = report(simbench, "--latest", *archives, status=1)
    assert outliers(text) == ["node@n2"]
    assert text.rows("Inventory") == [["node@n2", "usable CPUs", "32", "64", "2 of 3"]]


@pytest.mark.parametrize("devices, expected", [(["cuda:0", "cuda:1"], ["host cuda:1"]),
                                               (["nvme0n1", "sda"], [])])
def test_a_commands_devices_are_peers_only_if_they_are_gpus(simbench, devices, expected):
    rates = metric(by=["device"], pattern="^(.*) (.*)$")
    archive = run(simbench, manifest_of(
        case("bw", "echo {} 90; echo {} 30".format(*devices), metrics=[rates])))
    assert outliers(report(simbench, archive, status=len(expected))) == expected


def test_a_slow_gpu_is_named_by_its_address_and_set_beside_its_floor(simbench):
    text = report(simbench, gpu_campaign(simbench, [1000, 3040, 3044, 3050]), status=1)
    assert text.headline.startswith("Anomalous: 1 outlier, 1 figure below its floor")
    assert text.rows("Outliers") == [[
        "host cuda:0, at 00000000:03:00.0", "copy", "bandwidth (kernel=copy)",
        "1000 GB/s is 0.33x the median of 4, 3044 GB/s, and below the measured floor, 2739 GB/s"]]
    assert text.rows(f"Figures on {H100}")[0][-2:] == ["4, from 1000 to 3050", "2739, measured"]


def test_gpus_that_are_all_slow_fall_below_the_floor_unless_the_load_was_changed(simbench):
    slow = gpu_campaign(simbench, [900, 900], names=["NVIDIA A100-SXM4-80GB"])
    assert [row[3] for row in report(simbench, slow, status=1).rows("Outliers")] == [
        "900 GB/s is below the datasheet floor, 1427 GB/s"] * 2
    report(simbench, gpu_campaign(simbench, [900, 900], params={"size": "1GiB"}))
    report(simbench, gpu_campaign(simbench, [900, 900], params={"clock": "device"}), status=1)


@pytest.mark.parametrize("env, expected", [
    ({}, ["gpu0"]), ({"MODE": "fixed"}, ["gpu0"]), ({"MODE": "{n}"}, [])])
def test_gpus_are_peers_within_a_model_and_across_a_matrix(simbench, env, expected):
    cases = [{"id": "gpu{n}", "workload": "stream", "matrix": {"n": [0, 1, 2]}, "env": env,
              "params": {"device": "cuda:{n}", "kernel": "copy"}}]
    archive = gpu_campaign(simbench, [300, 900, 100], names=["Small", "Large"], cases=cases)
    rows = report(simbench, archive, status=len(expected)).rows("Outliers")
    assert [row[1] for row in rows] == expected


def test_gpus_are_peers_across_a_matrix_over_cuda_visible_devices(simbench):
    cases = [{"id": "gpu{n}", "workload": "stream", "matrix": {"n": [0, 1]},
              "env": {"CUDA_VISIBLE_DEVICES": "{n}"},
              "params": {"device": "cuda:0", "kernel": "copy"}}]
    text = report(simbench, gpu_campaign(simbench, [300, 300], names=["Small"], cases=cases))
    assert text.caveats == [] and text.rows("Figures")[0][4] == "2, from 300 to 300"


def test_inventory_that_differs_is_listed_and_the_gravest_fails(simbench):
    archives = [run(simbench, fleet_of(**{name: 100}), env=fake_gpus(2, driver=driver))
                for name, driver in [("a", "580.1"), ("b", "535.2"), ("c", "580.1")]]
    gpus = archives[2].inventory("c")["gpus"]["devices"]
    gpus[1].update(pcie_width_max=4, power_limit_w=350, temperature_c=90, pcie_generation=1)
    edit_inventory(archives[2], "c", "gpus", devices=gpus)
    total = archives[0].inventory("a")["memory"]["total_bytes"]
    edit_inventory(archives[0], "a", "memory", total_bytes=total * 99 // 100)
    report(simbench, *archives[:2])  # neither driver is the majority's
    text = report(simbench, *archives, status=1)
    assert text.headline.startswith("Anomalous: 3 odd drivers, link widths or power limits")
    assert 'simbench_anomaly{platform="b",metric="GPU driver",reason="inventory"} 1' in simbench(
        "report", "--format", "prometheus", *[archive.path for archive in archives]).stdout
    assert [row[:3] + row[4:] for row in text.rows("Inventory")] == [
        ["b", "GPU driver", "535.2", "2 of 3"],
        ["c GPU 00000000:01:00.0", "highest link width", "4 lanes", "5 of 6"],
        ["c GPU 00000000:01:00.0", "power limit", "350 W", "5 of 6"]]


def test_latest_takes_a_repaired_nodes_result_in_any_order(simbench):
    first = run(simbench, fleet_of(a=100, b=33, c=case("bw", "exit 3"), d=100))
    repaired = run(simbench, fleet_of(b=100, c=100))
    text = report(simbench, first, repaired, status=1)
    assert outliers(text) == ["b (run1)"] and text.rows("Failures")[0][0] == "c (run1)"
    for archives in [first, repaired], [repaired, first]:
        text = report(simbench, "--latest", *archives)
        assert text.headline == "Passed (4 recorded, 0 skipped)"
        ((host, _, status, reason),) = text.rows("Failures that a newer")
        assert (host, status) == ("c", "FAIL_COMMAND") and "the case has changed since" in reason
    broken = run(simbench, fleet_of(a=20))
    assert outliers(report(simbench, "--latest", broken, first, repaired, status=1)) == ["a"]


def test_latest_lets_nothing_but_a_run_of_that_case_on_that_host_replace_a_failure(simbench):
    first = run(simbench, fleet_of(a=[rated(100), case("burn", "exit 1")]))
    others = [run(simbench, fleet_of(a=100)), run(simbench, fleet_of(a=[declared("burn")])),
              edit_inventory(run(simbench, fleet_of(a=case("burn"))), "a", "kernel", hostname="x")]
    for other in others:
        text = report(simbench, "--latest", first, other, status=1)
        assert [row[1:3] for row in text.rows("Failures")] == [["burn", "FAIL_COMMAND"]]
    report(simbench, "--latest", first, run(simbench, fleet_of(a=case("burn"))), others[1])


def test_latest_goes_by_the_time_of_each_case_and_not_of_a_resumed_campaign(simbench):
    flag = simbench.folder / "waiting"
    process, old = simbench.start_campaign(manifest_of(
        case("burn"), case("wait", f'[ -e "{flag}" ] || {{ touch "{flag}"; sleep 999; }}'),
        case("last")))
    wait_until(flag.exists, "the second case")
    process.send_signal(signal.SIGINT)
    simbench.finish(process, 130)
    text = report(simbench, old, status=1)
    assert text.headline.startswith("Interrupted: 2 cases left to run")
    assert [row[1:3] for row in text.rows("Failures")] == [
        ["wait", "INTERRUPTED"], ["(host)", "NOT_RUN"]]
    newer = run(simbench, manifest_of(case("burn", "exit 1")))
    simbench("run", "--resume", old.path, "--execute")
    assert report(simbench, "--latest", newer, old, status=1).rows("Failures")[0][1] == "burn"


def test_latest_keeps_a_slow_result_until_the_case_runs_again_and_says_if_it_changed(simbench):
    first = run(simbench, fleet_of(a=100, b=100, c=30))
    skipped = run(simbench, fleet_of(c=declared("bw")))
    assert outliers(report(simbench, "--latest", first, skipped, status=1)) == ["c"]
    easier = run(simbench, fleet_of(c=100))
    assert report(simbench, "--latest", first, skipped, easier).caveats == [
        "Cases that were changed before they ran again: 1 of 3."]


def test_one_hosts_history_is_no_fleet_and_a_copy_counts_once(simbench):
    archives = [run(simbench, fleet_of(a=rate)) for rate in (100, 30)]
    shutil.copytree(archives[0].path, simbench.folder / "copy")
    assert report(simbench, *archives, "copy").headline == "Passed (2 recorded, 0 skipped)"


def test_every_way_to_fail_has_a_line_and_a_reason(simbench):
    manifest = fleet_of(
        a=[case("flaky", "[ {repetition} = 1 ]", repetitions=3), declared("needed", required=True),
           declared("spare"), rated(1, metrics=[metric(min=5)])],
        b=[case("one"), case("two")])
    manifest["platforms"]["b"]["expected_hardware"] = {"cpu_model": "no such CPU"}
    rows = report(simbench, run(simbench, manifest), status=1).rows("Failures")
    assert [row[:3] for row in rows] == [
        ["a", "flaky", "FAIL_COMMAND"], ["a", "needed", "SKIP_UNSUPPORTED"],
        ["a", "bw", "FAIL_THRESHOLD"], ["b", "(host)", "FAIL_PREFLIGHT"]]
    assert rows[0][3].startswith("in 2 of 3 repetitions, first in number 2: ")
    assert rows[1][3] == "required, but: why needed" and "no such CPU" in rows[3][3]


def test_a_campaign_that_skipped_all_fails_and_an_inventory_passes(simbench):
    skipped, passed = run(simbench, manifest_of(declared("a"))), run(simbench, fleet_of(b=1))
    for arguments in [skipped], [skipped, passed], ["--latest", skipped]:
        assert report(simbench, *arguments, status=1).rows("Failures")[0][1] == "(campaign)"
    inventory = run(simbench, manifest_of(case("a")), command="inventory")
    assert report(simbench, inventory).rows("Hosts")[0][0] == "host"


def test_a_filtered_campaign_and_a_changed_checkout_are_said_at_the_top(simbench, checkout):
    (checkout.path / "tracked").write_text("two\n")
    archive = run(simbench, manifest_of(case("a"), case("b"), repo_root="source"), "--case", "a")
    assert report(simbench, archive).caveats == [
        "Campaigns that ran only a part of their profile: 1 of 1.",
        "Hosts whose checkout was not clean: 1 of 1."]


def test_a_comparison_is_part_of_the_verdict(simbench):
    def four(base, name="bw"):
        return rated(f"{base}.{{repetition}}", name, repetitions=4)

    before = run(simbench, fleet_of(a=[four(1000), four(900, "slower")]))
    after = run(simbench, fleet_of(a=[four(900), four(900, "slower")]))
    for archive in before, after:
        archive.detach_from_host()
    assert report(simbench, before, "--baseline", before).rows("Comparison") == []
    for arguments in [after, "--baseline", before], [before, "--cases", "bw", "slower"]:
        text = report(simbench, *arguments, status=1)
        assert text.headline.startswith("Failed: the comparison failed")
        ((*_, verdict, finding),) = text.rows("Comparison")
        assert verdict == "regressed" and finding.startswith("from 1000 to 900.2 1/s, 0.9x [")
    report(simbench, after, "--baseline", before, "--threshold", 15)
    report(simbench, run(simbench, fleet_of(a=case("x"))), "--baseline", before, "--allow-missing",
           "*", status=1)
    assert "--baseline" in simbench("report", after.path, "--threshold", 5, status=2).stderr
