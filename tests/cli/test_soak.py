"""The soak monitor on real processes. A command that must be sampled for a while waits for the
rows to appear, so that no test depends on how fast this host is."""

import os
import pty
import signal
import sys

import pytest

from harness import (NO_GPU, Archive, case, fake_gpus, is_running, manifest_of, metric, read_csv,
                     wait_until)
from test_verify import edit_evidence, edit_json, refusal

CASE = "local/cases/1-soak/"
QUICK = {"interval": 0.01, "max_duration": "2m"}
UNJUDGED = ["memory_bytes=any", "fds=any", "threads=any", "processes=any"]

# `rows(n)` calls `each` once for every new sample, until n more have been written.
PRELUDE = """
import os, signal, socket, subprocess, sys, threading, time
def count():
    with open(os.environ.get("SAMPLES", "../samples.csv")) as file:
        return file.read().count("\\n")
def rows(n=80, each=lambda: None):
    for row in range(count(), count() + n):
        while count() <= row:
            time.sleep(0.002)
        each()
def tell(name, value):
    with open("story.tmp", "w") as file:
        file.write(str(value))
    os.rename("story.tmp", name)
held = []
"""


def python(script):
    return [sys.executable, "-c", PRELUDE + script]


def start(simbench, command, *options, env=NO_GPU, **keys):
    archive = Archive(simbench.folder / "results" / "run")
    env = {**env, "SAMPLES": str(archive.path / CASE / "samples.csv"),
           "FAKE_NVML_STORY": str(simbench.folder)}
    return simbench.start("soak", "--output", "results", "--run-id", "run", "--interval", "10ms",
                          *options, "--", *command, env=env, **keys), archive


def soak(simbench, command, *options, **keys):
    """Returns the audited archive, with the program's `output`."""
    process, archive = start(simbench, command, *options, **keys)
    archive.output = simbench.finish(process, None)
    simbench.audit(archive)
    passed = archive.soak()["status"] == "passed"
    assert (archive.output.returncode, archive.statuses) == (
        (0, ["RECORDED"]) if passed else (1, ["FAIL_SOAK"]))
    return archive


def allowing(*settings):
    return [word for setting in settings for word in ("--allow", setting)]


def judging(resource):
    return allowing(*(each for each in UNJUDGED if each != f"{resource}=any"))


def classification(simbench, command, *options, **keys):
    """With growth left out of it."""
    return soak(simbench, command, *allowing(*UNJUDGED), *options, **keys).soak()["classification"]


def samples(archive):
    return read_csv(archive.path / CASE / "samples.csv")


def wait_for_rows(archive, count):
    wait_until(lambda: (archive.path / CASE / "samples.csv").exists()
               and len(samples(archive)) > count, "samples on the disk")


def test_an_interrupted_soak_is_sealed_and_shows_its_output_and_charts(simbench):
    command = ["sh", "-c", "echo out; echo err >&2; exec sleep 1000"]
    process, archive = start(simbench, command, "--note", "rack=7")
    wait_for_rows(archive, 100)
    process.send_signal(signal.SIGINT)
    output = simbench.finish(process, 130)
    simbench.audit(archive)
    verdict = archive.soak()
    assert (verdict["status"], verdict["classification"]) == ("inconclusive", "interrupted")
    assert archive.statuses == ["INTERRUPTED"] and archive.campaign["notes"] == {"rack": "7"}
    verdicts = {name: entry["verdict"] for name, entry in verdict["resources"].items()}
    assert {"memory_bytes", "fds", "threads", "processes"} <= set(verdicts)
    assert set(verdicts.values()) == {"bounded"}
    assert output.stdout.startswith("out\n") and output.stderr == "err\n"
    assert output.stdout.count("▁" * 12) >= 4
    assert {row["gpu_bytes"] + row["gpu_power_w"] for row in samples(archive)} == {""}


def test_a_steady_command_passes(simbench):
    os.mkfifo(simbench.folder / "gate")
    process, archive = start(simbench, ["cat", "gate"], "--stall-timeout", "2m")
    wait_for_rows(archive, 100)
    simbench.write("done\n", "gate")
    assert "passed after" in simbench.finish(process).stdout
    simbench.audit(archive)
    assert "hang" not in str(archive.soak()["warnings"]) and len(archive.soak()["resources"]) >= 4


@pytest.mark.parametrize("resource, leak, words", [
    ("memory_bytes", "held.append(b'x' * 500000)", "would reach the limit"),
    ("fds", "held.append(socket.socketpair())", "mostly in sockets"),
    ("threads", "threading.Thread(target=time.sleep, args=[999], daemon=True).start()", "grows")])
def test_a_leak_fails(simbench, resource, leak, words):
    verdict = soak(simbench, python(f"rows(150, lambda: {leak})"), *judging(resource)).soak()
    assert (verdict["status"], verdict["classification"]) == ("failed", "resource_growth")
    assert verdict["resources"][resource]["verdict"] == "growing" and words in verdict["reason"]


def test_an_orphan_in_its_own_session_is_sampled_and_must_not_stay(simbench):
    archive = soak(simbench, python("""
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    held = b"x" * 2**26
    tell("orphan", os.getpid())
    signal.pause()
os.wait()
while not os.path.exists("orphan"):
    time.sleep(0.01)
rows()
"""), "--exit-grace", "0")
    assert archive.soak()["classification"] == "residual_processes"
    assert any(row["processes"] == "2" and int(row["memory_bytes"] or 0) > 2**26
               for row in samples(archive))
    assert not is_running((simbench.folder / "orphan").read_text())


def test_memory_counts_a_shared_page_once_and_no_mapped_file(simbench):
    archive = soak(simbench, python("""
import mmap
with open("data", "w+b") as file:
    file.truncate(2**27)
    mapped = mmap.mmap(file.fileno(), 0)
held = [b"x" * 2**26, sum(mapped[::4096])]
for _ in range(3):
    if not os.fork():
        break
rows()
"""))
    rows = [row for row in samples(archive)
            if row["memory_bytes"] and int(row["rss_bytes"] or 0) > 5.5 * 2**26]
    row = rows[len(rows) // 2]
    assert 2**26 < int(row["memory_bytes"]) < 2**27


@pytest.mark.parametrize("script, options, expected", [
    ("exec sleep 1000", ["--duration", "0.3"], None),
    ("trap 'exit 143' TERM; while :; do sleep 0.05; done", ["--duration", "1"], None),
    ("trap 'exit 0' USR1; while :; do sleep 0.05; done",
     ["--duration", "1", "--stop-signal", "usr1"], None),
    ("sleep 1000 | cat", ["--duration", "0.5"], None),
    ("trap 'exit 0' TERM; sleep 1000 & wait", ["--duration", "1", "--exit-grace", "0"],
     "residual_processes"),
    ("(trap '' TERM; sleep 1000) & wait",
     ["--duration", "1", "--stop-timeout", "0.5", "--exit-grace", "0"], "residual_processes"),
    ("trap 'exit 1' TERM; while :; do sleep 0.05; done", ["--duration", "1"], "command_failed"),
    ("trap '' TERM; sleep 1000", ["--duration", "1", "--stop-timeout", "0.1"], "overran"),
    ("sleep 1000", ["--max-duration", "0.2"], "overran"),
    ("kill $$", ["--duration", "1h"], "command_failed"),
    ("exit 143", ["--duration", "1h"], "command_failed"),
    ("exit 77", [], "command_failed"),
    ("true", ["--duration", "1h"], "too_short"),
    ("true", ["--min-duration", "1h"], "too_short"),
    ("sleep 1000", ["--startup-timeout", "0.2"], "startup_timeout"),
    ("echo up; sleep 1000", ["--startup-timeout", "1m", "--stall-timeout", "0.2"], "stall"),
    ("sleep 1000", ["--duration", "20", "--stall-timeout", "1", "--progress", "."], "stall"),
    ("echo up; kill -STOP $$", ["--stall-timeout", "0.2"], "stall"),
    ("sleep 0.2 & true", ["--exit-grace", "1m"], None)])
def test_how_a_command_ends(simbench, script, options, expected):
    assert classification(simbench, ["sh", "-c", script], *options) == expected


@pytest.mark.parametrize("options", [
    ["--stall-timeout", "none"], ["--stall-timeout", "1m"],
    ["--startup-timeout", "1m", "--stall-timeout", "0.1"]])
def test_a_hang_that_no_timeout_could_catch_is_warned_of(simbench, options):
    verdict = soak(simbench, ["sleep", "1000"], "--duration", "0.3", *options).soak()
    assert "a hang could have gone unnoticed" in verdict["warnings"][0]


def test_a_short_run_is_inconclusive_and_says_how_much_longer(simbench):
    verdict = soak(simbench, ["true"]).soak()
    assert (verdict["status"], verdict["classification"]) == ("inconclusive", "too_short")
    assert verdict["run_longer_s"] > 0


@pytest.mark.parametrize("step, options", [
    ("print('.')", []), ("open('logs/a', 'a').write('.')", ["--progress", "logs"])])
def test_progress_holds_off_the_stall_timeout(simbench, step, options):
    (simbench.folder / "logs").mkdir()
    command = python(f"for _ in range(80): {step}; time.sleep(0.05)")
    assert classification(simbench, command, "--startup-timeout", "1m", "--stall-timeout", "3",
                          *options, env={**NO_GPU, "PYTHONUNBUFFERED": ""}) is None


def test_the_command_gets_its_words_folder_and_locale_unchanged(simbench, german):
    words = ["{work}", "{{work}}", "${HOME}", "{a}}{", "", "--help", "é"]
    script = 'printf "%s\\n" "$PWD" "$LC_ALL" "$@"'
    archive = soak(simbench, ["sh", "-c", script, "sh", *words], env={**NO_GPU, **german})
    assert archive.stdout("soak").split("\n") == [str(simbench.folder), "de_DE.UTF-8", *words, ""]


CONTRACT = {"fields": {"/schema_version": {"allowed": [1]}, "/done": {"equals": "/queued"}}}


@pytest.mark.parametrize("summary, expected", [
    ('{"schema_version": 1, "queued": 9, "done": 9}', None),
    ('{"schema_version": 1, "queued": 9, "done": 8}', "summary_contract"),
    ('{"schema_version": 2, "queued": 9, "done": 9}', "summary_contract"),
    ('{"schema_version": 1', "summary_contract"), (None, "summary_contract")])
def test_the_summary_must_be_new_and_meet_its_contract(simbench, summary, expected):
    simbench.write({"schema_version": 1, "queued": 1, "done": 1}, "out/summary.json")
    os.utime(simbench.folder / "out" / "summary.json", (0, 0))
    command = ["sh", "-c", 'echo "$0" >out/summary.json', summary] if summary else ["true"]
    assert classification(simbench, command, "--summary", "out/summary.json", "--contract",
                          simbench.write(CONTRACT, "contract.json")) == expected


@pytest.mark.parametrize("story, expected, words", [
    ("xid", "device_fault", "Xid 79"), ("uncorrected", "device_fault", "79 uncorrected"),
    ("lost", "device_fault", "stopped answering"), ("corrected", None, "corrected 79")])
def test_a_gpu_fault_counts_even_at_the_last_moment(simbench, story, expected, words):
    archive = soak(simbench, python(f"tell('{story}', 79)"), *allowing(*UNJUDGED), env=fake_gpus(2))
    assert archive.soak()["classification"] == expected and words in archive.output.stdout


@pytest.mark.parametrize("xid, expected", [
    (13, "gpu_program_fault"), (31, "gpu_program_fault"), (43, "gpu_program_fault"),
    (48, "device_fault"), (9000, "device_fault"), (45, None), (63, None), (121, None)])
def test_an_xid_blames_the_program_or_the_gpu(simbench, xid, expected):
    assert classification(simbench, ["sh", "-c", f"echo {xid} >{simbench.folder}/xid"],
                          env=fake_gpus(1)) == expected


def test_a_killed_keeper_is_not_blamed_on_the_gpus(simbench):
    command = ["sh", "-c", "kill -KILL $PPID; sleep 1000"]
    assert classification(simbench, command, env=fake_gpus(1)) == "command_failed"


def test_errors_from_before_the_soak_do_not_count(simbench):
    simbench.write("5", "uncorrected")
    assert classification(simbench, ["true"], env=fake_gpus(1)) is None


def test_gpu_memory_is_that_of_the_tree(simbench):
    archive = soak(simbench, python("""
tell("pid", os.getpid())
rows(200, lambda: tell("bytes", count() << 20))
"""), *allowing(*UNJUDGED), env=fake_gpus(2, busy=1, throttle=4))
    assert archive.soak()["resources"]["gpu_bytes"]["verdict"] == "growing"
    row = [row for row in samples(archive) if row["gpu_power_w"]][-1]
    assert (row["gpu_power_w"], row["gpu_temperature_c"], row["gpu_xids"]) == ("143", "41", "0")
    assert "power" in row["gpu_throttle"]


def test_a_reading_that_fails_leaves_its_cell_empty(simbench):
    archive = soak(simbench, python("rows(30)"),
                   env=fake_gpus(1, unsupported="nvmlDeviceGetPowerUsage"))
    assert {row["gpu_power_w"] for row in samples(archive)} == {""}
    assert "40" in {row["gpu_temperature_c"] for row in samples(archive)}


def test_a_soak_whose_sampler_dies_does_not_pass(simbench):
    process, archive = start(simbench, python("while not os.path.exists('go'): time.sleep(0.01)"),
                             *allowing(*UNJUDGED))
    wait_for_rows(archive, 30)
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
        for child in children.read().split():
            with open(f"/proc/{child}/comm") as name:
                if name.read() == "sb-sampler\n":
                    os.kill(int(child), signal.SIGKILL)
    simbench.write("", "go")
    simbench.finish(process, 1)
    simbench.audit(archive)
    assert (archive.soak()["status"], archive.soak()["reason"]) == (
        "inconclusive", "the sampler was killed, failed or hung")


def test_a_terminal_gets_a_live_line(simbench):
    ours, theirs = pty.openpty()
    process, _ = start(simbench, ["sleep", "1000"], stderr=theirs)
    seen = b""
    while b"1 threads" not in seen:
        seen += os.read(ours, 4096)
    process.terminate()
    simbench.finish(process, 143)
    assert seen.startswith(b"\rsoak ") and b"\n" not in seen
    os.close(ours)
    os.close(theirs)


def test_a_reader_that_leaves_does_not_end_the_soak(simbench):
    reader, writer = os.pipe()
    os.close(reader)
    process, archive = start(simbench, ["seq", "100000"], *allowing(*UNJUDGED), stdout=writer)
    os.close(writer)
    simbench.finish(process)
    assert archive.stdout("soak").endswith("\n100000\n")


def test_a_reader_that_waits_holds_up_neither_the_command_nor_the_watch(simbench):
    process, archive = start(simbench, ["sh", "-c", "seq 300000; exec sleep 1000"],
                             "--startup-timeout", "1m", "--stall-timeout", "1")
    wait_until((archive.path / "SHA256SUMS").exists, "the seal")
    assert "only logged" in simbench.finish(process, 1).stderr
    assert archive.soak()["classification"] == "stall"
    assert archive.stdout("soak").endswith("\n300000\n")


def test_the_summary_tells_that_the_monitor_was_suspended(simbench):
    process, archive = start(simbench, python("""
tell("ready", 1)
while not os.path.exists("go"):
    time.sleep(0.01)
"""), *allowing(*UNJUDGED))
    wait_until((simbench.folder / "ready").exists, "the command's start")
    process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    simbench.write("", "go")
    assert "warning: simbench was suspended" in simbench.finish(process).stdout
    simbench.audit(archive)


def test_a_killed_soak_leaves_samples_that_can_be_judged_and_no_process(simbench):
    process, archive = start(simbench, python("tell('pid', os.getpid()); rows(9999)"))
    wait_until(lambda: (simbench.folder / "pid").exists() and len(samples(archive)) > 30, "rows")
    process.kill()
    simbench.finish(process, None)
    wait_until(lambda: not is_running((simbench.folder / "pid").read_text()), "the command's end")
    assert '"resources"' in simbench("soak", "--analyze", archive.path / CASE / "samples.csv",
                                     status=None).stdout


def test_cases_of_a_manifest_keep_their_contracts_and_thresholds(simbench):
    settings = {**QUICK, "allow": UNJUDGED}
    archive = simbench.campaign(manifest_of(
        case("good", "echo rate 5", soak=settings, metrics=[metric()]),
        case("slow", "echo rate 5", soak=settings, metrics=[metric(min=6)]),
        case("empty", soak=settings, artifacts=[{"path": "summary.json"}]),
        case("short", "echo rate 5", soak=QUICK, metrics=[metric()]),
        case("vandal", "rm ../samples.csv; mkdir ../soak.json", soak=settings),
        {"id": "gpu", "workload": "stream", "params": {"device": "cuda:0", "duration": 1},
         "soak": {}}, backend="cuda"), status=1, env=NO_GPU)
    assert archive.statuses == ["RECORDED", "FAIL_THRESHOLD", "FAIL_SOAK", "FAIL_SOAK", "FAIL_SOAK",
                                "SKIP_PRECONDITION"]
    assert archive.row("empty")["reason"].startswith("summary_contract: summary.json")
    assert [row["case"] for row in archive.metrics] == ["good", "slow"]
    assert "whole GPUs" not in archive.output.stdout


@pytest.mark.parametrize("forgery", ["status", "verdict", "samples", "options"])
def test_verify_judges_a_soak_again(simbench, forgery):
    archive = soak(simbench, python("rows(60, lambda: held.append(open('/dev/null')))"))
    if forgery == "status":
        edit_json(archive, CASE + "case.json", status="RECORDED", reason=None)
    elif forgery == "verdict":
        edit_evidence(archive, CASE, "soak.json", '"growing"', '"bounded"')
    elif forgery == "samples":
        edit_evidence(archive, CASE, "samples.csv", ",fds,", ",other,")
    else:
        edit_json(archive, CASE + "case.json", soak={"duration": 1, "allow": UNJUDGED})
    archive.reseal()
    assert {"status": "its soak gives FAIL_SOAK", "options": "'soak' in case.json"}.get(
        forgery, "soak.json is not what") in refusal(simbench, archive)


@pytest.mark.parametrize("arguments, words", [
    ([], "name a command"), (["--duration", "soon", "true"], "--duration"),
    (["--duration", "1m", "--min-duration", "1h", "true"], "min_duration"),
    (["--duration", "1m", "--warmup", "1m", "true"], "warmup"),
    (["--allow", "memory=1MiB/h", "true"], "memory_bytes"), (["--allow", "fds=5", "true"], "5/h"),
    (["--stop-signal", "STOP", "true"], "SIGTERM"), (["--summary", "a", "true"], "--contract"),
    (["--summary", "a", "--contract", "none.json", "true"], "none.json"),
    (["--summary", "a", "--contract", "typo.json", "true"], "typo.json:2:2: feilds"),
    (["--summary", "a", "--contract", "list.json", "true"], "list.json:1:1"),
    (["--summary", "out/", "--contract", "list.json", "true"], "'out/' does not name a file"),
    (["sudo", "true"], "simbench: a ready case may not start with 'sudo'"),
    (["echo", "caf\udce9"], "not UTF-8")])
def test_bad_usage_runs_nothing(simbench, arguments, words):
    simbench.write({"feilds": {}}, "typo.json")
    simbench.write([], "list.json")
    assert words in simbench("soak", *arguments, status=2).stderr
    assert not (simbench.folder / "simbench-results").exists()
