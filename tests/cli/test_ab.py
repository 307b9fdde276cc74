"""`ab` on real commands. Its statistics have their own tests in tests/unit/test_sequence.c.

No test relies on how long a command takes: the changes are in memory, or in printed figures."""

import json
import os
import signal
import subprocess

import pytest

from harness import (PATIENCE_S, PROGRAM, Archive, check_schema, is_running, parse_json, read_tree,
                     sh, wait_until)

SMALL, LARGE = (f"dd if=/dev/zero of=/dev/null bs={mib}M count=1" for mib in (1, 48))
LENIENT = ["--threshold", 1e6]


def ab(simbench, *arguments, status=0, **options):
    """Runs it into a new, audited archive, whose `output` is the result."""
    simbench.campaigns += 1
    archive = Archive(simbench.folder / "results" / f"ab{simbench.campaigns}")
    archive.output = simbench("ab", "--output", archive.path.parent, "--run-id", archive.path.name,
                              *arguments, status=status, **options)
    simbench.audit(archive)
    return archive


def rows(archive):
    document = check_schema("compare", parse_json(archive.output.stdout))
    return {row["metric"]: row for row in document["rows"]}


def benchmark(nanoseconds):
    """A script that prints as `go test -bench` does."""
    return f'echo "BenchmarkA 10 {nanoseconds}.$(($$ % 7)) ns/op 0 allocs/op"'


def test_it_finds_a_change_and_the_archive_gives_the_same_answer(simbench):
    archive = ab(simbench, "--json", SMALL, LARGE, status=1)
    found = rows(archive)
    assert {"wall_time", "cpu_time", "max_rss"} <= set(found)
    assert found["max_rss"]["verdict"] == "regressed" and found["max_rss"]["b"]["centre"] > 40 << 20
    notes = archive.campaign["ab"]
    assert notes["end"] == "settled" and (notes["a"], notes["b"]) == (SMALL, LARGE)
    assert len(notes["order"]) == found["wall_time"]["a"]["repetitions"] >= 10
    assert simbench("compare", "--json", archive.path, status=1).stdout == archive.output.stdout
    assert "regressed" in simbench("report", archive.path, "--cases", "old", "new", "--format",
                                   "html").stdout
    assert "start it again" in simbench("run", "--resume", archive.path, status=2).stderr

    path = archive.folder("new") / "case.json"
    record = archive.record("new")
    path.write_text(json.dumps({**record, "runs": archive.record("old")["runs"]}))
    archive.reseal()
    assert "figures are not" in simbench("verify", archive.path, status=1).stdout


@pytest.mark.parametrize("reader", [[], ["--reader", "go-test"]])
def test_runs_are_warmed_up_and_follow_the_seeded_order(simbench, reader):
    def order(seed):
        log = simbench.write("", "log")
        archive = ab(simbench, "--shell", "--warmup", 2, "--seed", seed, *LENIENT, *reader,
                     "--before-each", "printf . >> log",
                     *(f"printf {side} >> log; {benchmark(100)}" for side in "AB"))
        text, firsts = log.read_text(), archive.campaign["ab"]["order"]
        assert set(text[::2]) == {"."} and text.count("A") == text.count("B") == len(firsts) + 2
        assert text[1::2].endswith("".join({"A": "AB", "B": "BA"}[first] for first in firsts[1:]))
        assert firsts.count("A") == firsts.count("B")
        return firsts[:20]

    assert order(1) == order(1) != order(2)


def test_a_reader_judges_the_programs_own_figures(simbench):
    archive = ab(simbench, "--json", "--shell", "--reader", "go-test", benchmark(1000),
                 benchmark(1040), status=1)
    assert {name: row["verdict"] for name, row in rows(archive).items()} == {
        "time": "regressed", "allocations": "same"}
    assert rows(archive)["time"]["ratio"] == pytest.approx(1.04, abs=0.002)
    assert "".join(row["case"][0] for row in archive.cases[::2]).translate(
        {ord("o"): "A", ord("n"): "B"}) == archive.campaign["ab"]["order"]
    text = ab(simbench, "--shell", "--reader", "go-test", benchmark(1000), benchmark(1001)).output
    assert text.stdout.endswith("Passed: 2 same.\n") and "in turns" in text.stderr
    failed = ab(simbench, "--reader", "go-test", "true", "true", status=1)
    assert "-bench" in failed.output.stderr and set(failed.statuses) == {"FAIL_CONTRACT"}


COUNTED = "echo >> count; [ $(wc -l < count) != 6 ] || "


@pytest.mark.parametrize("arguments, words", [
    (["true", "echo oh >&2; exit 3"], "B failed: in a warm-up run, the command exited with status "
                                      "3; stderr ends with: oh"),
    ([COUNTED + "kill -SEGV $$", "true"], "A failed: in run 5, the command died of signal 11"),
    (["--max-time", 1, "true", "sleep 300"], "timeout of 1 s; raise --max-time"),
    (["--before-each", "false", "true", "true"], "'before_each' exited with status 1"),
    (["--reader", "go-test", COUNTED + "exit 1; " + benchmark(9000), benchmark(1000)], "A failed"),
    (["yes | head -1", "cat absent | wc"], "B failed: in a warm-up run"),
    (["true", "kill -9 $PPID"], "B failed")])
def test_a_command_that_fails_is_an_error(simbench, arguments, words):
    archive = ab(simbench, "--shell", *arguments, status=1)
    assert words in archive.output.stderr and archive.output.stdout == ""
    simbench("compare", archive.path, "--allow-unjudged", "--allow-missing", "*", status=1)


def test_work_that_is_left_to_children_is_counted(simbench):
    archive = ab(simbench, "--json", "--shell", "true", f"{LARGE} &", status=1)
    assert rows(archive)["max_rss"]["verdict"] == "regressed"


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="the kernel tells no waits")
def test_wall_time_leaves_out_the_waits_that_others_cause(simbench):
    spin = "n=0; while [ $n -lt 15000 ]; do n=$((n + 1)); done"
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    rival = subprocess.Popen([*one_cpu, "timeout", str(PATIENCE_S), *sh("while :; do :; done")])
    try:
        alone, piped = (ab(simbench, "--json", *LENIENT, "--shell", script, script, under=one_cpu)
                        for script in (spin, f"({spin}); :"))
    finally:
        rival.terminate()
        rival.wait()
    runs = alone.record("new")["runs"]
    assert all(cpu <= own for cpu, own in zip(runs["cpu_time"], runs["unhindered_time"]) if own)
    assert "other programs had its CPU" in rows(alone)["wall_time"]["reason"]
    assert "other programs" not in rows(piped)["wall_time"]["reason"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2 or not os.path.exists("/proc/self/schedstat"),
                    reason="it needs two CPUs, and the kernel's account of threads")
def test_a_command_of_one_thread_is_kept_on_one_cpu_and_the_first_pair_is_free(simbench):
    show = ("n=0; while [ $n -lt 9000 ]; do n=$((n + 1)); done; while read -r key cpus; do "
            "[ $key != Cpus_allowed_list: ] || echo $cpus >> cpus; done < /proc/self/status")
    ab(simbench, "--shell", *LENIENT, show, show)
    seen = [cpus.isdigit() for cpus in (simbench.folder / "cpus").read_text().split()]
    assert seen[:34] == [False] * 2 + [True] * 30 + [False] * 2


def test_too_little_time_is_no_pass(simbench):
    archive = ab(simbench, "--max-time", 0.3, "sleep 0.2", "sleep 0.2", status=1)
    assert "raise --max-time" in archive.output.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_nothing_running(simbench, number):
    pid = simbench.folder / "pid"
    process = simbench.start("ab", "--shell", "--run-id", "cut", "true",
                             COUNTED + "{ echo $$ > pid; exec sleep 300; }")
    wait_until(lambda: pid.exists() and pid.read_text(), "the sixth run")
    process.send_signal(number)
    result = simbench.finish(process, 130 if number == signal.SIGINT else -number)
    wait_until(lambda: not is_running(pid.read_text()), "the command's end")
    if number == signal.SIGINT:
        assert "4 pairs of runs" in result.stdout and "interrupted" in result.stdout
        simbench.audit(Archive(simbench.folder / "simbench-results" / "cut"))


def test_words_are_split_and_nothing_is_expanded(simbench):
    simbench.write('printf "[%s]" "$@" "$LC_ALL" > seen; echo "$2" >&2', "show").chmod(0o755)
    archive = ab(simbench, *LENIENT, "true",
                 r"""./show --token s3cr3t-value-1 'a  b' "c\"|" \$x $HOME * {work} '' """,
                 env={"LC_ALL": "C.UTF-8"})
    assert (simbench.folder / "seen").read_text() == (
        '[--token][s3cr3t-value-1][a  b][c"|][$x][$HOME][*][{work}][][C.UTF-8]')
    assert b"s3cr3t" not in b"".join(filter(None, read_tree(archive.path).values()))
    assert "s3cr3t" not in archive.output.stdout


@pytest.mark.parametrize("arguments, words", [
    (["true"], "two commands"), (["true", " "], "empty"), (["--shell", "", "true"], "empty"),
    (["true", "yes | head"], "--shell"), (["true", "true\nfalse"], "several lines"),
    (["true", "echo 'a"], "not closed"), (["true", "absent"], "no program 'absent'"),
    (["true", "A=1 true"], "without --shell"), (["--build", "make", "true", "true"], "needs --git"),
    (["--git", "HEAD", "true", "true"], "one command"), (["--git", "HEAD", "true"], "not a git"),
    (["--reader", "go", "true", "true"], "go-test"),
    (["--cases", "a", "true", "true"], "leave out")])
def test_bad_usage(simbench, arguments, words):
    result = simbench("ab", *arguments, status=2,
                      env={"GIT_CEILING_DIRECTORIES": str(simbench.folder.parent)})
    assert words in result.stderr and not (simbench.folder / "simbench-results").exists()


GIT = ["--reader", "go-test", "--build", "make", "./bench"]


def commit_speed(checkout, script):
    (checkout.path / "Makefile").write_text("bench: source\n\tsh -n $< && install $< $@\n")
    (checkout.path / "source").write_text(script)
    checkout.git("add", "Makefile", "source")
    checkout.commit()
    return checkout.head


def test_git_builds_both_versions_and_leaves_the_users_tree_alone(simbench, checkout):
    first = commit_speed(checkout, benchmark(1000))
    commit_speed(checkout, benchmark(2000))
    (checkout.path / "source").write_text(". ./untracked")
    (checkout.path / "untracked").write_text(benchmark(3000))
    (checkout.path / "bench").write_text("a stale build, which is newer than its source")
    (checkout.path / "bench").chmod(0o755)
    (checkout.path / "build").mkdir()
    (checkout.path / "build" / "CMakeCache.txt").write_text("paths into this tree")
    before, temporary = read_tree(checkout.path), simbench.folder / "tmp"
    temporary.mkdir()
    hook = {"TMPDIR": str(temporary), "GIT_INDEX_FILE": str(checkout.path / ".git/index")}
    for versions, ratio in [("HEAD~1", 3), (f"{first}..HEAD", 2), ("HEAD...HEAD~1", 1)]:
        archive = ab(simbench, "--json", "--git", versions, *GIT, cwd=checkout.path, env=hook,
                     status=int(ratio > 1))
        assert rows(archive)["time"]["ratio"] == pytest.approx(ratio, abs=0.01)
        assert first[:12] in archive.campaign["ab"]["a"]
    for arguments, status, words in [
            (["nowhere", "true"], 2, "'nowhere' is no commit"),
            (["HEAD", "--build", "exit 7", "true"], 1, "exited with status 7"),
            (["HEAD", *LENIENT, "--build", "test ! -e build", f"cat {checkout.path}/tracked"],
             0, ""),
            (["HEAD", "--shell", f"sh -e '{checkout.path}/source' >&2"], 2, "relative path"),
            (["HEAD", "--build", f"make -C {checkout.path}", "true"], 2, "relative path"),
            (["HEAD", "--build", "make", f"{checkout.path}/bench"], 2, "relative path")]:
        assert words in simbench("ab", "--output", simbench.folder, "--git", *arguments,
                                 cwd=checkout.path, env=hook, status=status).stderr
    assert read_tree(checkout.path) == before and read_tree(temporary) == {}


def test_git_follows_subfolders_submodules_and_shallow_clones(simbench, checkout):
    commit_speed(checkout, benchmark(1000))
    outer = type(checkout)(simbench.folder / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", str(checkout.path), "a/lib")
    outer.commit()
    outer.git("-c", "protocol.file.allow=always", "clone", "--depth", "1", "--recurse-submodules",
              f"file://{outer.path}", "../shallow")
    (simbench.folder / "shallow/a/lib/source").write_text(benchmark(500))
    archive = ab(simbench, "--json", "--git", "HEAD", "--reader", "go-test", "--build",
                 "git log -1 && make -C lib", "lib/bench", cwd=simbench.folder / "shallow/a")
    assert rows(archive)["time"]["verdict"] == "improved"
    outer.git("mv", "a/lib", "moved")
    outer.commit()
    ab(simbench, "--git", "HEAD~1..HEAD~1", *LENIENT, "cat a/lib/source", cwd=outer.path)


def test_git_bisect_finds_the_commit_past_one_that_does_not_build(simbench, checkout):
    scripts = [benchmark(1000), benchmark(1001), "if", benchmark(1000), benchmark(1100), "exit 1",
               benchmark(1101)]
    commits = [commit_speed(checkout, script) for script in scripts]
    checkout.git("bisect", "start", commits[-1], commits[0])
    checkout.git("checkout", commits[2])
    for mistake in ["--git", "nowhere", "true"], ["--git", commits[0], "--unknown"]:
        simbench("ab", *mistake, cwd=checkout.path, status=128)
    result = subprocess.run(["git", "bisect", "run", PROGRAM, "ab", "--git", commits[0], *GIT],
                            cwd=checkout.path, env=os.environ, capture_output=True, text=True,
                            timeout=PATIENCE_S, check=True)
    assert f"{commits[4]} is the first bad commit" in result.stdout
    assert f"skip: [{commits[2]}]" in checkout.git("bisect", "log")
    assert checkout.git("status", "--porcelain") == ""
