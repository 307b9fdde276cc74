"""Commands that misbehave, and terminals and pipes that do."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import PATIENCE_S, case, is_running, manifest_of, metric, sh

MIB = 1 << 20


def test_the_time_limit_ends_every_kind_of_tree(simbench):
    scripts = {
        "deaf": "trap '' TERM; sleep 300 & echo $!; wait",
        "stopped": "echo $$; kill -STOP $$",
        "escaped": "(setsid sleep 300 & echo $!); sleep 300",
        "polite": "trap 'exit 0' TERM; sleep 300 & echo $!; wait",
        "mute": "echo $$; exec sleep 300 >&- 2>&-",
    }
    archive = simbench.campaign(manifest_of(
        *(case(name, script, timeout="300ms") for name, script in scripts.items()),
        case("next")), status=1)
    assert archive.statuses == len(scripts) * ["FAIL_TIMEOUT"] + ["RECORDED"]
    pids = [pid for name in scripts for pid in archive.stdout(name).split()]
    assert pids and not any(map(is_running, pids))


def test_children_that_outlive_the_grace_fail_the_case_and_are_ended(simbench):
    archive = simbench.campaign(manifest_of(
        case("holds-pipe", "sleep 300 & echo $! | tee {repo}/pid", exit_grace="50ms"),
        case("escapes", "(setsid sleep 300 >&- 2>&- & echo $!)", exit_grace=0),
        case("finds-none", "! kill -0 $(cat {repo}/pid)")), status=1)
    assert archive.statuses == ["FAIL_COMMAND", "FAIL_COMMAND", "RECORDED"]
    for name in "holds-pipe", "escapes":
        assert "exit_grace" in archive.row(name)["reason"] and not is_running(archive.stdout(name))


def test_a_helper_may_finish_its_work_within_the_grace(simbench):
    archive = simbench.campaign(manifest_of(case(
        "a", "(while kill -0 $$; do sleep 0.01; done; echo rate 1; touch late) &",
        exit_grace=PATIENCE_S, metrics=[metric()], artifacts=[{"path": "late"}])))
    assert archive.statuses == ["RECORDED"]


def test_a_command_that_signals_those_around_it_costs_only_itself(simbench):
    archive = simbench.campaign(manifest_of(
        case("group", "kill -KILL 0"), case("parent", "kill -KILL $PPID; sleep 300"),
        case("next")), status=1)
    assert archive.statuses == ["FAIL_COMMAND", "FAIL_COMMAND", "RECORDED"]


def test_ten_megabytes_on_both_streams_are_kept_whole(simbench):
    archive = simbench.campaign(manifest_of(case("a", "seq 1500000 >&2 & seq 1500000; wait")))
    expected = subprocess.check_output(["seq", "1500000"])
    assert len(expected) > 10_000_000
    for log in "stdout.log", "stderr.log":
        assert bool((archive.folder("a") / log).read_bytes() == expected)


def test_a_long_log_keeps_its_start_and_end_and_voids_contracts_on_it(simbench):
    flood = f"echo rate 1; yes $(printf %0999d 0) | head -c {70 * MIB}; echo; echo the end"
    archive = simbench.campaign(manifest_of(
        case("judged", flood, metrics=[metric()]),
        case("chatty", f"({flood}) >&2; echo rate 1", metrics=[metric()])), status=1)
    assert archive.statuses == ["FAIL_CONTRACT", "RECORDED"]
    assert "cut" in archive.row("judged")["reason"]
    log = (archive.folder("judged") / "stdout.log").read_bytes()
    assert 60 * MIB < len(log) <= 64 * MIB
    assert log[:7] == b"rate 1\n" and log[-8:] == b"the end\n"
    assert re.search(rb"\bcut\b", log.translate(None, b"0\n"))


def test_bytes_that_are_no_text_stay_in_the_log_and_out_of_everything_else(simbench):
    noise = r"printf 'rate \353\033[31m\n\0\n'"
    archive = simbench.campaign(manifest_of(
        case("fails", f"{noise}; {noise} >&2; exit 1"), case("judged", noise, metrics=[metric()]),
        case("passes", noise)), status=1)
    assert archive.statuses == ["FAIL_COMMAND", "FAIL_CONTRACT", "RECORDED"]
    assert (archive.folder("passes") / "stdout.log").read_bytes() == b"rate \xeb\x1b[31m\n\0\n"
    for text in [archive.output.stdout, archive.output.stderr,
                 (archive.path / "cases.csv").read_text(encoding="utf-8")]:
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("script, status", [("true", 0), ("false", 1)])
def test_a_reader_that_has_left_changes_neither_archive_nor_verdict(simbench, script, status):
    """As after `simbench run --execute 2>&1 | head -1`."""
    reader, writer = os.pipe()
    os.close(reader)
    # Enough rows for the summary to overflow the buffer of stdout.
    many = case("a-long-name-" * 8 + "{n}", matrix={"n": list(range(50))})
    archive = simbench.campaign(manifest_of(many, case("last", script)), stdout=writer,
                                stderr=writer, status=status)
    os.close(writer)
    assert archive.statuses.count("RECORDED") == 51 - status


def test_closed_standard_streams_do_not_spoil_the_archive(simbench):
    archive = simbench.campaign(manifest_of(case("a", "echo kept")),
                                under=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"])
    assert archive.stdout("a") == "kept\n"


def watch_terminal(simbench, env, awaited):
    """What a terminal gets from a campaign whose second case lasts until `awaited` has shown."""
    screen, device = pty.openpty()
    process, _ = simbench.start_campaign(
        manifest_of(case("first"), case("second", "until [ -e {repo}/go ]; do sleep 0.01; done"),
                    case("third", "false")), stdout=device, stderr=device, env=env)
    os.close(device)
    shown = ""
    try:
        while select.select([screen], [], [], PATIENCE_S)[0]:
            shown += os.read(screen, 65536).decode()
            if re.search(awaited, shown, re.DOTALL):
                simbench.write("", "go")
    except OSError:  # how a terminal says that its last writer has gone
        os.close(screen)
    simbench.finish(process, 1)
    return shown


COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def test_a_terminal_shows_live_progress_and_colour(simbench):
    # The line about case 2 comes again, with the time, while that case still runs.
    shown = watch_terminal(simbench, {"TERM": "xterm", "NO_COLOR": ""},
                           r"2 of 3[^\n]*\r[^\n]*2 of 3")
    assert re.search(r"2 of 3[^\r\n]*second[^\r\n]*\d", shown) and COLOUR.search(shown)


def test_no_color_is_obeyed(simbench):
    shown = watch_terminal(simbench, {"TERM": "xterm", "NO_COLOR": "1"}, "")
    assert "FAIL_COMMAND" in shown and not COLOUR.search(shown)


def test_a_pipe_gets_no_control_characters(simbench):
    output = simbench.campaign(manifest_of(case("a", "sleep 0.3")), env={"TERM": "xterm"},
                               encoding=None).output
    assert b"RECORDED" in output.stdout
    assert not re.search(b"[\x1b\r]", output.stdout + output.stderr)


COMMANDS = ["::error::a", " \u00a0::add-mask::b", "x ##[error]c", "##vso[task.complete]d",
            "##teamcity[e]", "f\u202eg\u2066h\u2028i"]


def test_a_jobs_text_is_no_command_to_a_ci_runner_and_reorders_no_line(simbench):
    rate = {"name": "::warning::rate", "unit": "1/s", "better": "higher", "artifact": "rows.csv",
            "column": "rate", "by": ["name"]}
    rows = simbench.write("name,rate\n" + "".join(f"{text},1\n" for text in COMMANDS), "rows.csv")
    archive = simbench.campaign(manifest_of(
        *({"id": f"c{number}", "command": sh('echo "x\n$1" >&2; exit 1', f"\n{text}")}
          for number, text in enumerate(COMMANDS)),
        case("rows", f"cp {rows} .", metrics=[rate])), status=1)
    results = [archive.output, simbench("plan", "--manifest", "manifest.json"),
               *(simbench("report", "--format", form, archive.path)
                 for form in ["text", "markdown", "html", "junit", "prometheus"]),
               *(simbench("compare", "--all", "--format", form, archive.path, archive.path,
                          status=None) for form in ["text", "markdown", "json"])]
    for result in results:
        text = result.stdout + result.stderr
        assert "error" in text and not re.search(r"^\s*::|##\w*\[|[\u202e\u2066\u2028]", text, re.M)
    assert "f\\xE2\\x80\\xAEg" in archive.row("c5")["reason"]
