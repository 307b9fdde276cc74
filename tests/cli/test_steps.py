"""What runs around a case's command, and the cases that it needs."""

import json
import os
import signal

import pytest

from harness import case, declared, manifest_of, metric, read_json, read_tree
from remote import await_start, finish, fleet, gated, host, resume, scratch


def note(word):
    return f"echo {word} >>{{repo}}/log"


def notes(simbench):
    return (simbench.folder / "log").read_text().split()


def noting(name, script="true", **keys):
    """A case whose setup, command and teardown each say so in the file `log`."""
    return {**case(name, note("{case}") + ";" + script), "setup": note("+{case}"),
            "teardown": note("-{case}"), **keys}


def place(simbench, is_remote, *cases):
    return fleet(host=host(simbench, *cases, host="n")) if is_remote else manifest_of(*cases)


def edit(archive, name, change):
    path = archive.folder(name) / "case.json"
    original = path.read_bytes()
    record = read_json(path)
    change(record)
    path.write_text(json.dumps(record))
    archive.reseal()
    return lambda: path.write_bytes(original)


@pytest.mark.parametrize("is_remote", [False, True])
def test_steps_run_in_order_and_what_setup_makes_is_there_for_every_run(simbench, fake_ssh,
                                                                        is_remote):
    setup = note("setup") + "; echo $N >a; echo 2 >{work}/b; echo 3 >{scratch}/c; mkdir out; echo S"
    run = (note("run") + "; test -f a -a ! -L a -a ! -e new -a ! -e out/r || exit 9; touch new;"
           "echo rate $(cat a b {scratch}/c each | tr -d '\\n') | tee out/r")
    archive = simbench.campaign(place(simbench, is_remote, case(
        "c", run, env={"N": "1"}, setup=setup, warmup=2, repetitions=2,
        before_each=["sh", "-c", note("each") + "; echo {repetition} >each; echo E >&2"],
        teardown=note("teardown") + "; ls", metrics=[metric(artifact="out/r")])))
    assert notes(simbench) == ["setup", *["each", "run"] * 4, "teardown"]
    assert [row["value"] for row in archive.metrics] == ["1231", "1232"]
    assert sorted(os.listdir(archive.path / "host/cases")) == ["1-c", "2-c"]
    first, last = (read_tree(archive.path / row["directory"]) for row in archive.cases)
    assert (first["setup.log"], first["before_each.log"]) == (b"S\n", b"E\n" * 3)
    assert (first["warmup.log"], first["stdout.log"]) == (b"rate 1231\n" * 2, b"rate 1231\n")
    assert last["teardown.log"] == b"a\nb\nout\n" and "teardown.log" not in first
    assert sorted(name for name in last if "/" in name) == [
        "work/each", "work/new", "work/out", "work/out/r"]
    assert scratch(simbench) == []


def test_a_run_has_to_write_its_own_files_and_steps_are_not_measured(simbench):
    def once(name, path, external=False, **keys):
        return case(name, f"mkdir {{repo}}/{name} && echo 1 >{path}; true", warmup=1,
                    artifacts=[{"path": path, "external": external}], **keys)

    hog = "dd if=/dev/zero of=/dev/null bs=64M count=1"
    archive = simbench.campaign(manifest_of(
        once("work", "r"), once("nested", "out/r", setup="mkdir out"),
        once("scratch", "{scratch}/r", True, teardown="true"), once("outside", "{repo}/r", True),
        case("given", setup="echo 1 >r", artifacts=[{"path": "r"}]),
        case("eaten", "rm input", setup="touch input", warmup=1),
        case("small", setup=hog, before_each=hog, teardown=hog, measure=["max_rss"])), status=1)
    assert archive.statuses == ["FAIL_CONTRACT"] * 5 + ["FAIL_COMMAND", "RECORDED"]
    assert "an earlier run removed 'input', which setup left" in archive.output.stdout
    assert "setup left 'r', which was removed" in archive.output.stdout
    assert float(archive.metrics[0]["value"]) < 64 << 20


def test_a_failed_step_fails_its_repetition_and_the_teardown_still_runs(simbench):
    bad = "echo first >&2; echo last >&2; echo noise; exit 3"
    archive = simbench.campaign(manifest_of(
        noting("a", setup=bad), noting("b", before_each=bad), noting("c", bad, warmup=2),
        noting("d", teardown=bad, measure=["wall_time"]), noting("e", "exit 4", teardown=bad),
        case("f", note("f"), before_each=["sleep", "100"], timeout=0.05),
        case("g", note("g"), setup=["no-such-program"], soak={"duration": 1})), status=1)
    assert notes(simbench) == "-a +b -b +c c -c +d d +e e".split()
    assert archive.statuses == ["FAIL_COMMAND"] * 5 + ["FAIL_TIMEOUT", "FAIL_COMMAND"]
    assert [row["reason"] for row in archive.cases[:4]] == [
        f"{step} exited with status 3; stderr ends with: last"
        for step in ("setup", "before_each", "a warmup run", "teardown")]
    assert archive.metrics == [] and archive.row("a")["duration_s"] == ""
    assert archive.row("e")["reason"] == "the command exited with status 4"
    assert "warning: teardown exited with status 3" in archive.output.stdout
    assert "could not start 'no-such-program'" in archive.row("g")["reason"]
    simbench("report", archive.path, "--format", "html", "--output", "r.html", status=None)
    assert "no-such-program" in (simbench.folder / "r.html").read_text()

    for name, change, words in [
            ("a", lambda record: record["failed_step"].update(exit_code=0), "'failed_step'"),
            ("b", lambda record: record.update(setup=["true"]), "'setup'"),
            ("c", lambda record: record.update(warmup=1), "'warmup'"),
            ("d", lambda record: record.pop("failed_step"), "gives RECORDED")]:
        undo = edit(archive, name, change)
        result = simbench("verify", archive.path, status=1)
        assert words in result.stdout + result.stderr
        undo()


@pytest.mark.parametrize("is_remote, number", [
    (False, signal.SIGINT), (False, signal.SIGKILL), (True, signal.SIGINT)])
def test_each_setup_gets_its_teardown_across_a_stop_and_a_resume(simbench, fake_ssh, is_remote,
                                                                 number):
    held = gated("b", repetitions=2, setup=note("+b") + "; touch input", before_each="touch made",
                 teardown="rm input && " + note("-b"))
    process, archive = simbench.start_campaign(
        place(simbench, is_remote, noting("a", repetitions=2, warmup=1), held))
    await_start(simbench, "b")
    process.send_signal(number)
    if number == signal.SIGKILL:
        simbench.finish(process, -number)
    else:
        assert finish(simbench, process, archive, 128 + number) == [
            "RECORDED", "INTERRUPTED", "NOT_RUN", "NOT_RUN"]
        assert notes(simbench) == "+a a a +b -b -a".split()
    simbench.write("", "b.go")
    assert resume(simbench, archive) == ["RECORDED"] * 4
    assert notes(simbench) == ("+a a a +b -b +b -b -a +a a a -a" if number == signal.SIGKILL else
                               "+a a a +b -b -a +b -b +a a a -a").split()
    assert os.listdir(archive.path / "host/cases/2-b/attempts/1/work") == ["made"]
    assert len(os.listdir(archive.path / "host/cases")) == 4


def test_a_stop_during_a_setup_is_resumed_and_its_secret_is_never_stored(simbench):
    secret = "Zq81xT7vLm4Kp9Wd"
    setup = f"printf '%s\\n' --password={secret} | tee {{repo}}/seen; " + gated("c")["command"][2]
    process, archive = simbench.start_campaign(manifest_of(case("c", setup=setup)))
    await_start(simbench, "c")
    process.terminate()
    assert finish(simbench, process, archive, 143) == ["INTERRUPTED"]
    assert archive.row("c")["reason"].startswith("setup was stopped")
    simbench.write("", "c.go")
    assert resume(simbench, archive) == ["RECORDED"]
    assert [attempt["cause"] for attempt in archive.attempts("c")] == ["terminated"]
    assert (simbench.folder / "seen").read_text() == f"--password={secret}\n"
    assert (archive.folder("c") / "setup.log").read_text().startswith("--password=***\n")
    assert not any(secret.encode() in (content or b"")
                   for content in read_tree(archive.path).values())


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_case_runs_only_if_what_it_needs_was_recorded_even_before_a_resume(simbench, fake_ssh,
                                                                             is_remote):
    process, archive = simbench.start_campaign(place(
        simbench, is_remote, gated("held"), case("use-{x}", matrix={"x": ["good", "bad", "no"]},
                                                 needs=["{x}"]),
        case("last", needs=["use-bad"]), case("good"), declared("no"),
        case("bad", "test {repetition} = 2", repetitions=2)))
    await_start(simbench, "held")
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    assert scratch(simbench) == []  # so only the controller knows what has failed
    simbench.write("", "held.go")
    resume(simbench, archive, status=1)
    assert [(row["case"], row["status"]) for row in archive.cases] == [
        ("bad", "FAIL_COMMAND"), ("bad", "RECORDED"), ("use-bad", "SKIP_PRECONDITION"),
        ("good", "RECORDED"), ("no", "SKIP_UNSUPPORTED"), ("held", "RECORDED"),
        ("use-good", "RECORDED"), ("use-no", "SKIP_PRECONDITION"), ("last", "SKIP_PRECONDITION")]
    assert archive.row("use-bad")["reason"] == (
        "it needs the case 'bad', which ended as FAIL_COMMAND")


def test_a_selection_pulls_in_what_it_needs_and_the_plan_shows_the_steps(simbench):
    manifest = manifest_of(case("other"), case("a", needs=["build"], warmup=3, setup="make {case}"),
                           case("build", profiles=["full"], teardown=["rm", "x y"]))
    build, a = simbench.plan(manifest, "--case", "a")
    assert (build["id"], build["teardown"]) == ("build", ["rm", "x y"])
    assert (a["needs"], a["warmup"], a["setup"]) == (["build"], 3, ["sh", "-c", "make a"])
    lines = [line.strip() for line in
             simbench("plan", "--manifest", "manifest.json").stdout.splitlines()]
    assert lines[2] == "teardown: rm 'x y'"
    assert lines[-3:] == ["needs: build", "setup: sh -c 'make a'", "warmup: 3 runs"]


def test_faults_in_steps_and_needs_are_found_before_anything_runs(simbench):
    def faults(*cases):
        result = simbench("validate", simbench.write(manifest_of(*cases)), status=None)
        assert result.returncode
        return result.stdout + result.stderr

    text = faults(case("a", setup="sudo make"), case("b", before_each=["doas", "x"]),
                  case("c", teardown="rm {wrok}"), case("d", setup=[]),
                  case("e", warmup=1, soak={"duration": 1}))
    for words in ["[0].setup: a ready case may not start with 'sudo'", "start with 'doas'",
                  "'{wrok}'", "[3].setup: the command is empty", "put 'warmup' inside 'soak'"]:
        assert words in text
    assert "no case 'biuld'; did you mean 'build'?" in faults(case("build"),
                                                              case("a", needs=["biuld"]))
    assert "cannot need itself: a" in faults(case("a", needs=["a"]))
    text = faults(case("a", needs=["b"]), case("b", needs=["c", "d"]), case("c", needs=["b"]),
                  case("d"))
    assert text.split("none can run first: ")[1].split("\n")[0] in ("b, c", "c, b")


def test_what_a_teardown_writes_is_archived_without_secrets(simbench):
    archive = simbench.campaign(manifest_of(
        case("a", "echo 1 > log", env={"API_TOKEN": "t0ken-0f-th3-run"},
             teardown="echo saved $API_TOKEN > log; ln -s log link"),
        case("soak", "sleep 0.1", soak={"max_duration": 9}, teardown="true")), status=None)
    assert archive.statuses[0] == "RECORDED" and archive.soak()["classification"]
    assert read_tree(archive.folder("a") / "teardown") == {"log": b"saved ***\n"}
    assert (archive.folder("a") / "work/log").read_text() == "1\n"
    assert not (archive.folder("soak") / "teardown").exists()
