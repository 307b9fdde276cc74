"""Sick or untested hardware never passes a campaign."""

import pytest

from harness import NO_GPU, case, fake_gpus, manifest_of, metric, parse_json, sh
from reporting import faking_bench

GPU1 = "GPU 1 (serial 1650001, bus 00000000:01:00.0)"
UUID0 = "GPU-0000abcd-0000-1111-2222-333344445555"
STREAM = {"id": "gpu", "workload": "stream", "params": {"device": "cuda:all"}}


def tell(simbench, **story):
    for name, number in story.items():
        simbench.write(f"{number}\n", f"story/1.{name}")


def telling(simbench, **story):
    """A case during which that befalls GPU 1."""
    (simbench.folder / "story").mkdir(exist_ok=True)
    script = "".join(f"echo {number} >new; mv new \"$1/1.{name}\"; "
                     for name, number in story.items())
    return {"id": "gpu", "command": sh(script + "echo rate 5", simbench.folder / "story"),
            "metrics": [metric()]}


def campaign(simbench, *cases, status, env=None, settings=None, **platform):
    gpus = fake_gpus(2, story=simbench.folder / "story", nvlinks=18, **(settings or {}))
    return simbench.campaign(manifest_of(*cases, **{"backend": "cuda", **platform}), status=status,
                             env={**gpus, **(env or {})})


def verdict(simbench, archive):
    (host,) = parse_json(simbench("report", "--format", "json", archive.path).stdout)["hosts"]
    return host["verdict"]


def test_healthy_gpus_pass_and_the_record_shows_that_they_were_checked(simbench):
    archive = campaign(simbench, telling(simbench), status=0)
    health = archive.record("gpu")["health"]
    assert health["status"] == "pass" and health["counts"]["pass"] > 30 and health["checks"] == []
    assert verdict(simbench, archive) == "passed"


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("story, words", [
    ({"uncorrected": 1}, "1 uncorrected ECC error"), ({"reasons": 0x8}, "hardware slowdown"),
    ({"reasons": 0x80}, "power brake"), ({"lost": 1}, "fallen off the bus"),
    ({"links_down": 2}, "16 of 18 NVLinks"), ({"xid": 79}, "Xid 79")])
def test_a_sick_gpu_fails_the_case_and_its_figures_are_kept(simbench, when, story, words):
    tell(simbench, **story if when == "before" else {})
    archive = campaign(simbench, telling(simbench, **story), status=1)
    row = archive.row("gpu")
    assert row["status"] == "FAIL_HEALTH" and row["reason"].startswith(GPU1)
    assert words in row["reason"] and [each["value"] for each in archive.metrics] == ["5"]
    assert verdict(simbench, archive) == "failed"


def test_a_fault_that_has_gone_by_the_end_still_counts(simbench):
    tell(simbench, reasons=0x80)
    campaign(simbench, telling(simbench, reasons=1), status=1)


@pytest.mark.parametrize("story, status", [
    ({"busy": 100}, "FAIL_HEALTH"), ({"busy": 100, "width": 16}, "RECORDED"), ({}, "RECORDED")])
def test_a_link_is_judged_under_load(simbench, story, status):
    tell(simbench, width=8)
    story = dict(sorted(story.items(), reverse=True))  # the width before the load
    archive = campaign(simbench, telling(simbench, **story), status=None)
    assert archive.statuses == [status]
    assert ("warnings" in archive.record("gpu")) == (not story)


@pytest.mark.parametrize("busy, status", [(100, "FAIL_HEALTH"), (0, "RECORDED")])
def test_a_link_that_drops_counts_only_under_load(simbench, busy, status):
    archive = campaign(simbench, telling(simbench, busy=busy, width=4), status=None)
    assert archive.statuses == [status]
    assert ("x4 of x16 under load" in archive.row("gpu")["reason"]) == bool(busy)


def test_a_platform_that_checks_its_host_does_so_around_each_load(simbench):
    load = {**telling(simbench, uncorrected=1), "env": {"CUDA_VISIBLE_DEVICES": "0"}}
    archive = campaign(simbench, case("host", check_health="host"), load, status=1)
    assert archive.statuses == ["RECORDED", "FAIL_HEALTH"]


@pytest.mark.parametrize("visible", ["0", "", "NoDevFiles"])
@pytest.mark.parametrize("keys, hardware, fate", [
    ({}, {"gpu_count": 2}, "untested"), ({"check_health": "host"}, {}, "untested"),
    ({}, {}, "passed"), ({"env": {"CUDA_VISIBLE_DEVICES": "0"}}, {"gpu_count": 2}, "passed"),
    ({}, {"gpu_count": 2, "tolerate": ["gpus_given"]}, "passed")])
def test_a_job_with_too_few_gpus_leaves_the_host_untested(simbench, visible, keys, hardware, fate):
    archive = campaign(simbench, case("gpu", **keys), status=int(fate != "passed"),
                       env={"CUDA_VISIBLE_DEVICES": visible}, expected_hardware=hardware)
    assert verdict(simbench, archive) == fate


@pytest.mark.parametrize("hardware, fate", [({"gpu_count": 2}, "untested"), ({}, "passed")])
def test_slices_do_not_stand_for_the_gpus_that_are_expected(simbench, hardware, fate):
    archive = campaign(simbench, case("gpu"), status=int(fate != "passed"), settings={"mig": "1"},
                       expected_hardware=hardware)
    assert verdict(simbench, archive) == fate


@pytest.mark.parametrize("profile, status", [("smoke", 0), ("accept", 1)])
def test_only_a_profile_that_checks_the_host_needs_all_of_its_gpus(simbench, profile, status):
    manifest = manifest_of(case("host", check_health="host", profiles=["accept"]), case("gpu"),
                           backend="cuda")
    simbench.campaign(manifest, "--profile", profile, "--case", "gpu", status=status,
                      env={**fake_gpus(2), "CUDA_VISIBLE_DEVICES": "0"})


@pytest.mark.parametrize("options, hardware, fate", [
    (["--expected-commit", "abc1234"], {}, "untested"), ([], {"cpu_model": "Z80"}, "failed"),
    (["--expected-commit", "abc1234"], {"cpu_model": "Z80"}, "failed")])
def test_a_preflight_fails_a_host_only_for_its_hardware(simbench, options, hardware, fate):
    archive = simbench.campaign(manifest_of(case("a"), expected_hardware=hardware), *options,
                                status=1)
    assert archive.statuses == ["FAIL_PREFLIGHT"] and verdict(simbench, archive) == fate


def test_an_inventory_passes_no_host(simbench):
    archive = simbench.campaign(manifest_of(case("a")), command="inventory")
    assert verdict(simbench, archive) == "untested"


def test_old_link_errors_warn_and_new_ones_fail(simbench):
    tell(simbench, link_recoveries=1)
    assert "18 NVLink recovery" in campaign(simbench, telling(simbench), status=0).output.stdout
    archive = campaign(simbench, telling(simbench, link_recoveries=2), status=1)
    assert "36 NVLink recovery events, 18 during the case" in archive.row("gpu")["reason"]


def test_a_programs_xid_does_not_blame_the_gpu(simbench):
    record = campaign(simbench, telling(simbench, xid=31), status=0).record("gpu")
    assert "Xid 31 (an illegal address), which is a program's fault" in record["warnings"][0]


def test_a_command_that_fails_on_a_sick_gpu_shows_both(simbench):
    tell(simbench, uncorrected=1)
    row = campaign(simbench, case("gpu", "exit 9"), status=1).row("gpu")
    assert row["status"] == "FAIL_COMMAND"
    assert row["reason"].startswith(GPU1) and "exited with status 9" in row["reason"]


@pytest.mark.parametrize("visible, lost, status", [
    ("0,1", "1", 1), ("0", "0", 1), ("1", "1", 1), ("0", "1", 0), (UUID0, "1", 0), (UUID0, "0", 1),
    ("", "1", 0), ("0,1,2", "", 1)])
def test_cuda_visible_devices_excuses_only_a_gpu_that_it_omits(simbench, visible, lost, status):
    campaign(simbench, case("gpu"), status=status, settings={"lost": lost},
             env={"CUDA_VISIBLE_DEVICES": visible})


@pytest.mark.parametrize("keys, platform, status", [
    ({"env": {"CUDA_VISIBLE_DEVICES": "0"}}, {}, 0), ({"check_health": "none"}, {}, 0),
    ({}, {"backend": "cpu"}, 0), ({"requires": {"gpus": 1}}, {"backend": "cpu"}, 1),
    ({"check_health": "gpus"}, {"backend": "cpu"}, 1),
    ({}, {"expected_hardware": {"tolerate": ["ecc_mode"]}}, 0)])
def test_only_the_gpus_that_a_case_may_use_count(simbench, keys, platform, status):
    tell(simbench, ecc_off=1)
    campaign(simbench, case("gpu", **keys), status=status, **platform)


def test_the_catalogs_case_checks_the_whole_host(simbench):
    tell(simbench, remap_failed=1)
    manifest = {**manifest_of("health"), "include": ["builtin"]}
    archive = simbench.campaign(manifest, status=1, env={
        **fake_gpus(2, story=simbench.folder / "story"), "CUDA_VISIBLE_DEVICES": "0"})
    checks = {(each["check"], each["status"])
              for each in archive.record("health")["health"]["checks"]}
    assert archive.statuses == ["FAIL_HEALTH"]
    assert {("row_remap_failed", "fail"), ("row_remap_failed", "pass")} <= checks
    assert "memory_uncorrected" in dict(checks)


@pytest.mark.parametrize("settings, status", [
    ({}, "SKIP_PRECONDITION"), ({"lost": 1}, "FAIL_HEALTH"), ({"init": 18}, "FAIL_HEALTH")])
def test_a_sick_gpu_is_not_taken_for_an_absent_one(simbench, settings, status):
    archive = campaign(simbench, case("gpu", requires={"gpus": 3}),
                       case("cpu", check_health="none"), status=None, settings=settings)
    assert archive.statuses == [status, "RECORDED"]


def test_preflight_holds_the_host_to_its_links(simbench):
    tell(simbench, links_down=1)
    archive = campaign(simbench, case("a"), status=1, expected_hardware={"nvlinks": 18})
    assert archive.statuses == ["FAIL_PREFLIGHT"] and "found 17" in archive.row("a")["reason"]


def unable(words):
    return faking_bench(f"echo 'simbench: {words}' >&2; exit 77")


@pytest.mark.parametrize("keys", [{}, {"check_health": "none"}, {"soak": {"max_duration": "1h"}}])
def test_a_gpu_that_is_there_and_could_not_be_used_is_untested(simbench, keys):
    archive = campaign(simbench, {**STREAM, **keys}, case("cpu"), status=1,
                       env=unable("the driver is too old"))
    assert archive.statuses == ["FAIL_UNTESTED", "RECORDED"]
    assert simbench("report", "--format", "hosts", archive.path).stdout == (
        "host\tuntested: gpu could not test it: the driver is too old\n")


@pytest.mark.parametrize("words, env", [
    ("no driver", NO_GPU), ("no device", {"CUDA_VISIBLE_DEVICES": ""}),
    ("not applicable: nothing could be measured", {})])
def test_a_gpu_that_is_absent_hidden_or_lacks_a_feature_is_a_skip(simbench, words, env):
    archive = campaign(simbench, STREAM, case("cpu"), status=0, env={**unable(words), **env})
    assert archive.statuses == ["SKIP_PRECONDITION", "RECORDED"]


@pytest.mark.parametrize("workload, params, status", [
    ("memtest", {"size": "1000TiB"}, "FAIL_UNTESTED"), ("stream", {"size": "1000TiB"}, None),
    ("burn", {"device": "auto", "precision": "bf16"}, None)])
def test_a_test_of_the_host_that_cannot_run_is_untested(simbench, workload, params, status):
    archive = simbench.campaign(manifest_of(
        {"id": "test", "workload": workload, "params": {"device": "cpu", **params}}, case("a")),
        status=1 if status else 0, env=NO_GPU)
    assert archive.statuses == [status or "SKIP_PRECONDITION", "RECORDED"]


def test_a_pass_cannot_be_written_over_a_failed_check(simbench):
    tell(simbench, uncorrected=1)
    archive = campaign(simbench, case("gpu"), status=1)
    path = archive.folder("gpu") / "case.json"
    path.write_text(path.read_text().replace('"FAIL_HEALTH"', '"RECORDED"'))
    archive.reseal()
    result = simbench("verify", archive.path, status=1)
    assert "its health gives FAIL_HEALTH" in result.stdout + result.stderr
