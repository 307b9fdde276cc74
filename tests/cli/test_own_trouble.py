"""A full disk, or no descriptor, is a fault of the run and never the verdict of a case."""

import shutil
import subprocess

import pytest

from harness import PROGRAM, SANITIZED, Archive, case, manifest_of, metric, sh


def on_small_disk(folder, size):
    """A wrapper command that gives folder/results a disk of its own, and keeps a copy of it."""
    script = ('cd "$1" && mount -t tmpfs -o "size=$2" none results || exit 99; shift 2;'
              '"$@"; status=$?; cp -r results copy; exit $status')
    (folder / "results").mkdir(exist_ok=True)
    wrapper = ["unshare", "--map-root-user", "--mount", *sh(script, folder, size)]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this host lets no user mount a tmpfs")
    shutil.rmtree(folder / "copy")
    return wrapper


def run_and_resume(simbench, cases, between="true"):
    """On a small disk: a run that must end with 3, a shell command, and a resume that must pass."""
    script = (f'"$@" 2>said; test $? = 3 || exit 98; touch go; {between}; '
              '"$1" run --resume results/run1 --execute')
    process, archive = simbench.start_campaign(
        manifest_of(*cases), under=on_small_disk(simbench.folder, "4m") + sh(script))
    simbench.finish(process)
    assert "No space left" in (simbench.folder / "said").read_text()
    copy = Archive(simbench.folder / "copy" / archive.path.name)
    simbench.audit(copy)
    return copy


FILLER = "{repo}/results/filler"


@pytest.mark.parametrize("script", [
    f"cat /dev/zero >{FILLER}",
    f"seq 2000 >out; cat /dev/zero >{FILLER} 2>&-; seq 2001 9000 >>out 2>&-; exit 0",
    f"cat /dev/zero >{FILLER}; seq 9000 >out; rm {FILLER}",
    "echo write out: no space left on device >&2; seq 500 >&2; false",
    f"cat /dev/zero >{FILLER} 2>&-; exec sleep 1000",
    "cat /dev/zero >{scratch}/data",
], ids=["it fails", "a cut file", "room again", "only its message", "it hangs", "its own scratch"])
def test_a_full_disk_leaves_the_case_for_a_resume(simbench, script):
    fills = case("fills", f"test -e {{repo}}/go || {{ {script}; exit; }}; seq 9000 >out",
                 artifacts=[{"path": "out"}])
    archive = run_and_resume(simbench, [case("before"), fills, case("after")],
                             "rm -f results/filler")
    assert archive.statuses == ["RECORDED"] * 3
    assert (archive.folder("fills") / "work/out").read_text().endswith("\n9000\n")
    (attempt,) = archive.attempts("fills")
    assert attempt["cause"] == "fault" and "No space left" in attempt["reason"]


# The case takes all the room but for some pages, so that a different write fails each time.
@pytest.mark.parametrize("spare_kib", range(0, 40, 4))
def test_a_disk_that_is_all_but_full_is_no_success_with_a_file_cut_short(simbench, spare_kib):
    script = (f"test -e {{repo}}/go || {{ head -c {spare_kib}K /dev/zero >spare; "
              f"cat /dev/zero >{FILLER}; rm spare; }}; echo rate 1")
    archive = run_and_resume(simbench, [case("a", script, metrics=[metric()])], "rm results/filler")
    assert len(archive.metrics) == 1


def test_a_resume_drops_only_a_file_that_fills_the_disk_by_itself(simbench):
    script = "test -e {repo}/go || { echo mine >small; cat /dev/zero >data; }"
    archive = run_and_resume(simbench, [case("fills", script)])
    assert [each["path"] for each in archive.attempts("fills")[0]["removed"]] == ["work/data"]
    assert (archive.folder("fills") / "attempts/1/work/small").read_text() == "mine\n"


def test_another_full_device_is_the_cases_own_failure(simbench):
    archive = simbench.campaign(manifest_of(case("a", "seq 9 >/dev/full")), status=1)
    assert archive.statuses == ["FAIL_COMMAND"] and "No space left" in archive.row("a")["reason"]


def test_too_few_descriptors_are_no_verdict(simbench):
    latency = {"id": "b", "workload": "latency", "params": {"max_size": "4KiB", "max_time": "1ms"}}
    manifest = manifest_of(case("a", "echo rate 1", metrics=[metric()]), latency)
    refused = 0
    for limit in range(5, 24):
        archive = simbench.campaign(manifest, under=["prlimit", f"--nofile={limit}"], status=None)
        if archive.output.returncode:
            assert archive.output.returncode == 3 and "Too many open files" in archive.output.stderr
            refused += 1
        if archive.path.exists():
            simbench("run", "--resume", archive.path, "--execute")
            assert archive.statuses == ["RECORDED"] * 2
    assert 3 < refused < 19


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs all of the address space")
@pytest.mark.parametrize("workload, params", [
    ("stream", {"kernel": "copy", "size": "64KiB", "threads": 1, "max_time": "1ms"}),
    ("memtest", {"device": "cpu", "size": "1MiB", "duration": "50ms", "interval": "10ms"})])
def test_a_workload_that_cannot_start_a_thread_has_no_verdict(simbench, workload, params):
    no_room_for_a_stack = ["prlimit", f"--stack={8 << 30}", f"--as={4 << 30}"]
    if subprocess.run([*no_room_for_a_stack, PROGRAM, "--version"],
                      capture_output=True).returncode != 0:
        pytest.skip("this host does not take those limits")
    archive = simbench.campaign(manifest_of({"id": "a", "workload": workload, "params": params}),
                                under=no_room_for_a_stack, status=None)
    assert archive.output.returncode == 3 and "cannot start" in archive.output.stderr
    simbench("run", "--resume", archive.path, "--execute")
    assert archive.statuses == ["RECORDED"]
