"""A job gets its secrets, and nothing that simbench writes or prints does."""

import json
import signal

import pytest

from harness import Archive, case, manifest_of, metric, read_json, read_tree
from remote import await_start, finish, fleet, gated, host, scratch

pytestmark = pytest.mark.usefixtures("fake_ssh")

MARK = "s3cret"
TOKEN, FLAG, IN_URL = f"tok-{MARK}-1", f"flag {MARK} {{2}}", f"url%2F{MARK}3"
URL = f"postgres://me:{IN_URL}@db/x"


def assert_clean(simbench, archive, *outputs):
    files = {name: content for name, content in read_tree(archive.path).items() if content}
    assert [name for name, content in files.items() if MARK.encode() in content] == []
    shown = [simbench("report", "--format", form, archive.path)
             for form in ["text", "markdown", "html", "junit", "prometheus"]]
    for result in [*outputs, *shown]:
        assert MARK not in result.stdout + result.stderr


def telling(name, then="", **keys):
    """A case that writes its secrets to NAME.got, and wherever else it can."""
    script = ('printf "%s\\n" "$API_TOKEN" "$1" "$DB" | tee {repo}/{case}.got said /dev/stderr;'
              'printf "\\0%s\\0" "$API_TOKEN" >binary; ' + then)
    return {"id": name, "command": ["sh", "-c", script, "sh", f"--password={FLAG}"],
            "env": {"API_TOKEN": TOKEN, "DB": URL, "THREADS": "8", "MAX_TOKENS": "512"}, **keys}


def got(simbench, name):
    return (simbench.folder / f"{name}.got").read_text().splitlines()


REAL = [TOKEN, f"--password={FLAG}", URL]
SHOWN = "***\n--password=***\npostgres://me:***@db/x\n"


@pytest.mark.parametrize("remote", [False, True])
def test_the_job_gets_the_value_and_the_archive_three_stars(simbench, remote):
    cases = [telling("a", "echo rate 512", metrics=[metric()]), telling("fails", "exit 1")]
    probes = {"p": ["sh", "-c", 'echo "$1"; echo "$1" >p.got', "sh", "--token", f"{MARK}-4"]}
    manifest = fleet(
        host=host(simbench, *cases, host="n", probes=probes, ssh_options=[f"-oPassword={MARK}-5"])
        if remote else {"cases": cases, "probes": probes},
        unselected={"cases": [case("b", env={"AWS_SECRET_ACCESS_KEY": f"{MARK}-6"})]})
    archive = simbench.campaign(manifest, "--platform", "host", "--note", f"db={URL}", status=1)
    assert got(simbench, "a") == REAL and archive.stdout("a") == SHOWN + "rate 512\n"
    assert (archive.folder("a") / "work/said").read_text() == SHOWN
    assert (archive.folder("a") / "work/binary").read_bytes() == b"\0" + b"*" * len(TOKEN) + b"\0"
    assert archive.record("a")["env"] == {"LC_ALL": "C", "API_TOKEN": "***", "THREADS": "8",
                                          "DB": "postgres://me:***@db/x", "MAX_TOKENS": "512"}
    assert [row["value"] for row in archive.metrics] == ["512"]
    plans = [simbench(*command, "--manifest", "manifest.json")
             for command in [["plan"], ["plan", "--json"], ["run"], ["inventory"]]]
    assert_clean(simbench, archive, archive.output, *plans)
    assert "--password=***" in plans[0].stdout


def test_the_contract_is_judged_on_what_is_stored(simbench):
    rows = [{"path": "rows.csv", "columns": {"who": {"type": "string", "allowed": ["***"]}}}]
    archive = simbench.campaign(manifest_of(
        telling("rows", 'printf "who\\n$API_TOKEN\\n" >rows.csv', artifacts=rows),
        case("figure", "echo rate $PASSWORD", env={"PASSWORD": "4711"}, metrics=[metric()]),
        case("longer", "echo rate 14711.5", env={"PASSWORD": "4711"}, metrics=[metric()])),
        status=1)
    assert archive.statuses == ["RECORDED", "FAIL_CONTRACT", "RECORDED"]
    assert "judged as ***" in archive.row("figure")["reason"]


def test_a_passed_figure_switch_or_path_changes_no_verdict(simbench):
    passed = {"RATE": "1e-4", "DEBUG": "true", "DATA": str(simbench.folder)}
    one = case("a", "echo rate $RATE; echo $DEBUG $DATA/a", pass_env=[*passed], metrics=[metric()])
    archive = simbench.campaign(manifest_of(one), env=passed)
    assert archive.stdout("a") == f"rate 1e-4\ntrue {simbench.folder}/a\n"


def test_a_password_that_is_a_word_is_hidden_only_in_its_own_case(simbench):
    archive = simbench.campaign(manifest_of(
        case("own", "echo postgres", env={"PGPASSWORD": "postgres"}),
        case("other", "echo postgres $ENGINE", env={"ENGINE": "postgres"})))
    assert [archive.stdout("own"), archive.stdout("other")] == ["***\n", "postgres postgres\n"]
    assert archive.record("other")["env"]["ENGINE"] == "postgres"


def test_a_secret_that_a_script_quotes_is_hidden_whole(simbench):
    script = (f"set -- --token \\\n  {MARK}1 '--password=a {MARK}' --secret='b'\\''{MARK}' "
              f'--api-key="c\\${MARK}"; printf "%s\\n" "$@" | tee {{repo}}/a.got')
    archive = simbench.campaign(manifest_of(case("a", script)))
    assert got(simbench, "a") == ["--token", f"{MARK}1", f"--password=a {MARK}",
                                  f"--secret=b'{MARK}", f"--api-key=c${MARK}"]
    assert_clean(simbench, archive)


@pytest.mark.parametrize("mistake", [
    f'"env": {{"N": "1" "TOKEN": "{MARK}"}}', f'"env": {{"N": "1" "TOKEN": "{MARK * 30}"}}',
    f'"command": ["x" "--password", "{MARK}"]', f'"use": "x --token={MARK}"',
    f'"command": ["x"], "env": {{"PASSWORD": "a{{{MARK}}}"}}'])
def test_a_mistake_in_a_manifest_quotes_no_secret(simbench, mistake):
    simbench.write('{"schema_version": 1, "platforms": {"p": {"cases": [{"id": "a", %s}]}}}'
                   % mistake, "manifest.json")
    result = simbench("plan", "--manifest", "manifest.json", status=2)
    assert "***" in result.stderr and MARK not in result.stderr


def test_a_soak_hides_its_command_line_and_what_it_inherits(simbench):
    result = simbench("soak", "--output", "results", "--run-id", "r", "--", "sh", "-c",
                      'echo "$1 $HF_TOKEN" | tee a.got; exit 1', "sh", f"--api-key={TOKEN}",
                      env={"HF_TOKEN": f"hf_{MARK}7"}, status=1)
    assert got(simbench, "a") == [f"--api-key={TOKEN} hf_{MARK}7"]
    assert "--api-key=*** ***\n" in result.stdout
    assert_clean(simbench, Archive(simbench.folder / "results/r"), result)


def test_compare_prints_neither_sides_secret(simbench):
    paths = [simbench.campaign(manifest_of(case(
        "a", "echo rate 1", metrics=[metric()], env={"TOKEN": f"{MARK}{n}", "N": str(n)}))).path
        for n in range(2)]
    text = simbench("compare", "--format", "markdown", *paths, status=None).stdout
    assert "environment N" in text and MARK not in text


def test_pass_env_reaches_a_remote_host_and_is_never_stored(simbench):
    simbench.write("unset ANY_NAME GPUS\n", "bin/n")
    one = gated("a", pass_env=["GPUS"])
    one["command"][2] = 'echo "$ANY_NAME $GPUS" | tee {repo}/a.got; ' + one["command"][2]
    manifest = fleet(far=host(simbench, one, host="n", pass_env=["ANY_NAME"]))
    assert "ANY_NAME" in simbench.campaign(manifest, status=2).output.stderr
    process, archive = simbench.start_campaign(manifest, env={"ANY_NAME": TOKEN, "GPUS": "0,1,2"})
    await_start(simbench, "a")
    assert MARK not in str(read_tree(scratch(simbench)[0]))
    process.send_signal(signal.SIGINT)
    finish(simbench, process, archive, 130)
    simbench.write("", "a.go")
    again = ["run", "--resume", archive.path, "--execute"]
    assert "GPUS" in simbench(*again, env={"ANY_NAME": TOKEN}, status=2).stderr
    simbench(*again, env={"ANY_NAME": f"new-{MARK}", "GPUS": "0,1,2"})
    assert got(simbench, "a") == [f"new-{MARK} 0,1,2"]
    assert archive.stdout("a").startswith("*** 0,1,2\n")
    assert archive.record("a")["pass_env"] == ["ANY_NAME", "GPUS"]
    assert_clean(simbench, archive)


@pytest.fixture
def killed(simbench):
    """Its first case is finished, and its second was killed with secrets in its files."""
    first = case("first", env={"OTHER_TOKEN": f"other-{MARK}"})
    process, archive = simbench.start_campaign(
        manifest_of(first, telling("a", gated("a")["command"][2])))
    await_start(simbench, "a")
    process.kill()
    simbench.finish(process, None)
    simbench.write("", "a.go")
    (simbench.folder / "a.got").unlink()
    return archive


@pytest.mark.parametrize("moved", [False, True])
def test_a_resume_takes_secrets_from_the_original_manifest(simbench, killed, moved):
    named = ["--manifest", (simbench.folder / "manifest.json").rename(simbench.folder / "m.json")
             ] if moved else []
    result = simbench("run", "--resume", killed.path, "--execute", *named, cwd="/")
    assert got(simbench, "a") == REAL
    assert (killed.folder("a") / "attempts/1/work/said").read_text() == SHOWN
    assert_clean(simbench, killed, result)


def test_a_resume_names_the_secrets_that_it_needs_from_the_environment(simbench, killed):
    manifest = read_json(simbench.folder / "manifest.json")
    manifest["platforms"]["host"]["cases"][1]["id"] = "another"
    simbench.write(manifest)
    again = ["run", "--resume", killed.path, "--execute"]
    said = simbench(*again, env={"API_TOKEN": "***"}, status=2).stderr
    assert "API_TOKEN to the one in platforms.host.cases[1].env.API_TOKEN" in said
    assert "SIMBENCH_SECRET_1 to the one in platforms.host.cases[1].command[4]" in said
    assert "OTHER_TOKEN" not in said and not (simbench.folder / "a.got").exists()
    result = simbench(*again, env={"API_TOKEN": TOKEN, "SIMBENCH_SECRET_1": FLAG, "DB": URL})
    assert got(simbench, "a") == REAL
    assert_clean(simbench, killed, result)


def test_a_snapshot_is_never_run_with_its_stars(simbench):
    one = case("a", 'echo "$1" "***" >{repo}/a.got', env={"TOKEN": TOKEN})
    one["command"].append(TOKEN)
    snapshot = read_json(simbench.campaign(manifest_of(one)).path / "manifest.snapshot.json")
    assert MARK not in json.dumps(snapshot)
    assert "TOKEN" in simbench.campaign(snapshot, status=2).output.stderr
    simbench.campaign(snapshot, env={"TOKEN": "a-new-one"})
    assert got(simbench, "a") == ["a-new-one ***"]
    del snapshot["x-simbench-secrets"]
    simbench.campaign(snapshot, status=2)
