"""The inventory, and the checks of a host that come before its cases."""

import os
import platform
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import (NO_GPU, case, declared, fake_gpus, is_running, manifest_of, read_tree, sh,
                     wait_until)

TOUCH = case("a", "touch ran")


def take_inventory(simbench, *arguments, host={}, **options):
    return simbench.campaign(manifest_of(TOUCH, **host), *arguments, command="inventory", **options)


def test_the_inventory_describes_this_host_and_runs_no_case(simbench):
    cpu = max(os.sched_getaffinity(0))
    archive = take_inventory(simbench, env=NO_GPU, under=["taskset", "-c", str(cpu)])
    inventory = archive.inventory()
    assert inventory["kernel"]["release"] == platform.release()
    assert inventory["memory"]["total_bytes"] == 1024 * int(
        Path("/proc/meminfo").read_text().split()[1])
    assert inventory["topology"]["affinity"] == str(cpu)
    assert inventory["gpus"]["status"] == "missing" and inventory["gpus"]["reason"]
    assert not list(archive.path.rglob("ran")) and "RECORDED" not in archive.statuses


def test_probes_keep_their_output_and_a_missing_tool_stays_visible(simbench):
    archive = take_inventory(simbench, host={"probes": {
        "packages": ["echo", "numpy==2"], "absent": ["no-such-tool"], "broken": sh("exit 4")}})
    probes = archive.inventory()["probes"]
    raw = archive.path / "host" / "inventory" / "raw"
    assert (raw / probes["user.packages"]["stdout"]).read_text() == "numpy==2\n"
    assert [probes[f"user.{name}"]["status"] for name in ["packages", "absent", "broken"]] == [
        "ok", "missing", "failed"]


def test_a_host_without_any_tool_still_runs(simbench):
    archive = simbench.campaign(manifest_of({"id": "a", "command": [shutil.which("true")]}),
                                env={"PATH": "/nonexistent"})
    assert archive.inventory()["repo"]["clean"] is None


def test_the_inherited_environment_stays_out_of_the_archive(simbench):
    archive = simbench.campaign(manifest_of(case("a", 'test -n "$API_TOKEN"')),
                                env={"API_TOKEN": "not-for-the-archive"})
    assert not any(b"not-for-the-archive" in (data or b"")
                   for data in read_tree(archive.path).values())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_a_signal_during_a_probe_ends_it_and_starts_no_case(simbench, number):
    probe = sh("test -e pid && exit; echo $$ >tmp; mv tmp pid; exec sleep 300")
    process, archive = simbench.start_campaign(manifest_of(TOUCH, probes={"slow": probe}))
    wait_until((simbench.folder / "pid").exists, "the probe")
    process.send_signal(number)
    simbench.finish(process, -number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not is_running((simbench.folder / "pid").read_text()), "the probe's end")
    assert not list(archive.path.rglob("ran"))
    simbench("run", "--resume", archive.path, "--execute")
    simbench.audit(archive)
    assert archive.inventory()["probes"]["user.slow"]["status"] == "ok"


@pytest.mark.parametrize("name, known", [("NVIDIA H200", True), ("NVIDIA H2000 Ada", False)])
def test_a_gpu_gets_no_other_products_ceilings(simbench, name, known):
    inventory = take_inventory(simbench, env=fake_gpus(1, names=name)).inventory()
    (gpu,) = inventory["gpus"]["devices"]
    ceiling = gpu["platform"]["ceilings"]["memory_gb_per_s"]
    assert gpu["name"] == name and (ceiling["value"], ceiling.get("derived")) == (
        (4814.3, None) if known else (3352.3, True))
    assert (inventory["platform"] != "UNKNOWN") == known


@pytest.mark.parametrize("settings", [{"mig": 0}, {"zeroes": 1}, {"unsupported": "readings"}])
def test_no_ceiling_is_derived_for_slices_or_without_readings(simbench, settings):
    env = fake_gpus(1, names="NVIDIA B200", **settings)
    (gpu,) = take_inventory(simbench, env=env).inventory()["gpus"]["devices"]
    assert gpu["platform"] == {"name": "UNKNOWN", "ceilings": {}}


def assert_preflight_fails(simbench, word, *arguments, host={}, **options):
    archive = simbench.campaign(manifest_of(TOUCH, declared("b"), **host), *arguments, status=1,
                                **options)
    assert archive.statuses == ["FAIL_PREFLIGHT", "SKIP_UNSUPPORTED"]
    assert word in archive.row("a")["reason"] and not list(archive.path.rglob("ran"))


@pytest.mark.parametrize("expected, env, word", [
    ({"cpu_model": "Abacus"}, NO_GPU, "Abacus"),
    ({"min_memory": "2EiB"}, NO_GPU, "memory"),
    ({"gpu_name": "H100"}, NO_GPU, "H100"),
    ({"gpu_name": "H100"}, fake_gpus(2, names="NVIDIA H100,NVIDIA A100"), "A100"),
    ({"gpu_count": 2}, fake_gpus(1), "2"),
    ({"gpu_count": 0}, fake_gpus(1), "0"),
    ({"gpu_count": 1}, fake_gpus(1, init=18), "GPU"),
], ids=["cpu", "memory", "no gpu", "mixed gpus", "too few", "too many", "broken driver"])
def test_other_hardware_than_expected_runs_no_case(simbench, expected, env, word):
    assert_preflight_fails(simbench, word, host={"expected_hardware": expected}, env=env)


def test_the_expected_hardware_passes(simbench):
    expected = {"platform": "free text", "gpu_name": "H100", "gpu_count": 2, "min_memory": "1MiB"}
    archive = simbench.campaign(manifest_of(TOUCH, expected_hardware=expected), env=fake_gpus(2))
    assert archive.statuses == ["RECORDED"]


def test_a_failed_preflight_stops_only_its_platform(simbench):
    archive = simbench.campaign({"schema_version": 1, "platforms": {
        "wrong": {"cases": [TOUCH], "expected_hardware": {"cpu_model": "Abacus"}},
        "right": {"cases": [TOUCH]}}}, status=1)
    assert archive.statuses == ["FAIL_PREFLIGHT", "RECORDED"]


def test_a_failed_preflight_fails_even_where_every_case_is_a_declared_skip(simbench):
    simbench.campaign({"schema_version": 1, "platforms": {
        "wrong": {"cases": [declared("a")], "expected_hardware": {"cpu_model": "Abacus"}},
        "right": {"cases": [TOUCH]}}}, status=1)


def test_a_failed_preflight_fails_an_inventory(simbench):
    output = take_inventory(simbench, host={"expected_hardware": {"cpu_model": "Abacus"}},
                            status=1).output
    assert "Abacus" in output.stdout + output.stderr


IN_SOURCE = {"repo_root": "source"}


def test_the_commit_is_recorded_and_enforced(simbench, checkout):
    first = checkout.head
    archive = simbench.campaign(manifest_of(TOUCH, **IN_SOURCE), "--expected-commit", first[:12])
    assert archive.inventory()["repo"].items() >= {"commit": first, "clean": True}.items()
    checkout.commit()
    assert_preflight_fails(simbench, checkout.head[:7], "--expected-commit", first, host=IN_SOURCE)


@pytest.mark.parametrize("name", ["tracked", "untracked"])
def test_a_changed_or_new_file_makes_a_checkout_dirty(simbench, checkout, name):
    checkout.git("config", "status.showUntrackedFiles", "no")
    (checkout.path / name).write_text("changed\n")
    assert_preflight_fails(simbench, name, "--require-clean", host=IN_SOURCE)


@pytest.mark.parametrize("option", ["--require-clean", "--expected-commit=abcdef0123"])
def test_what_is_no_checkout_is_neither_clean_nor_at_a_commit(simbench, option):
    assert_preflight_fails(simbench, "git", option,
                           env={"GIT_CEILING_DIRECTORIES": str(simbench.folder.parent)})


def test_our_own_output_never_makes_a_checkout_dirty(simbench, checkout):
    path = simbench.write(manifest_of(TOUCH, **IN_SOURCE))
    for _ in range(2):
        simbench("run", "--manifest", path, "--execute", "--require-clean", cwd=checkout.path)
    assert (checkout.path / "simbench-results").is_dir() and checkout.git("status", "-s") == ""


def test_a_gpu_case_waits_for_the_gpu_that_the_case_before_left_busy(simbench):
    busy = simbench.folder / "busy"
    process, archive = simbench.start_campaign(manifest_of(
        case("leaves", "touch {repo}/busy"), case("cpu", "test -e {repo}/busy"),
        case("gpu", "test ! -e {repo}/busy", requires={"gpus": 1}), backend="cuda"),
        env=fake_gpus(1, busy=0, busy_file=busy))
    wait_until((archive.path / "host/cases/2-cpu/case.json").exists, "the case that needs no GPU")
    # A slow host can only make this pass too easily, and never fail.
    time.sleep(0.5)
    busy.unlink()
    simbench.finish(process)
    assert archive.statuses == 3 * ["RECORDED"]


def test_the_wait_for_a_gpu_is_bounded_and_its_company_is_reported(simbench):
    """Only the second card is busy, and NVML lists it first."""
    def on_card(number):
        return case(f"card{number}", requires={"gpus": 1}, env={"CUDA_VISIBLE_DEVICES": number})

    archive = simbench.campaign(manifest_of(on_card("0"), on_card("1"), backend="cuda"),
                                env=fake_gpus(2, busy=1, reverse=1))
    assert "warnings" not in archive.record("card0")
    assert "4242" in archive.record("card1")["warnings"][0]
    assert "4242" in archive.output.stdout


def test_only_an_opencl_platform_starts_opencl_and_a_host_may_have_none(simbench):
    env = {"OCL_ICD_VENDORS": "/nonexistent"}
    plain, opencl = (simbench.campaign(manifest_of(case("a"), backend=backend), env=env).inventory()
                     for backend in ["cuda", "opencl"])
    assert "opencl" not in plain
    assert (opencl["opencl"]["status"], opencl["opencl"]["devices"]) == ("missing", [])
