"""The support matrix, and above all what must not promote a case."""

import copy
import hashlib
import random
import shutil

import pytest

from harness import (REPO, Checkout, Simbench, case, check_schema, declared, manifest_of, metric,
                     read_json, schema_errors)
from remote import fleet, host

OTHER = "b" * 40


def scoped(name, scope, **keys):
    metadata = dict(direction="x", timing_boundary="x", units="x", classification_source="x")
    return case(name, "echo rate 5", metrics=[metric()], suite="performance",
                performance_metadata={**metadata, "result_scope": scope}, **keys)


def tables(page):
    """The rows of each section's tables, as dictionaries."""
    found = {}
    for section in page.split("\n## "):
        rows = found.setdefault(section.split("\n")[0].lstrip("# "), [])
        for block in section.split("\n\n"):
            lines = [line[2:-2].split(" | ") for line in block.splitlines() if line[:2] == "| "]
            rows += [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]
    return found


def grades(page, platform="host"):
    return {row["Case"]: row[platform] for row in tables(page)["Support matrix"] if platform in row}


def why(page, name):
    (row,) = [row for row in tables(page)["Grounds"] if name in row["Cases"].split(", ")]
    return row["Why"]


def history(page):
    return {name: row["Why it does not count"]
            for row in tables(page).get("Historical evidence", [])
            for name in row["Cases"].split(", ")}


class Lab:
    """One real campaign from a clean checkout, and the list that was recorded from it."""

    def __init__(self, folder):
        simbench = Simbench(folder)
        self.checkout = Checkout(folder / "source")
        self.manifest = manifest_of(
            scoped("whole", "end_to_end", repetitions=2, env={"A": "1", "B": "2"}),
            scoped("part", "phase"), scoped("part2", "kernel", result_scope="Phase 2"),
            scoped("inner", "End-to-end", result_scope="kernel"),
            scoped("outer", "kernel", result_scope="end_to_end"),
            case("plain"), case("flaky", "test {repetition} != 2", repetitions=3),
            case("slow", "echo rate 1", metrics=[metric(min=2)]),
            case("needy", requires={"programs": ["no-such-program"]}),
            case("unselected", profiles=["full"]), declared("never"),
            declared("later", "external_setup"),
            {"id": "gpu", "workload": "stream", "params": {"device": "cuda"}},
            case("m-{n}", "echo {n}", matrix={"n": [1, 2]}), repo_root=str(self.checkout.path))
        self.archive = simbench.campaign(self.manifest, status=1)
        self.page = simbench("matrix", "--manifest", "manifest.json", "--evidence", "list.json",
                             "--record", "--commit", self.checkout.head[:7].upper(),
                             self.archive.path).stdout
        self.list = read_json(folder / "list.json")

    def run(self, hour, status="RECORDED", repetitions=2, host="host", **platform):
        """An entry like the real one, with only the case `whole`."""
        entry = copy.deepcopy(self.list["archives"][0])
        entry.update(run_id=f"at{hour}", started_at=f"2030-01-01T{hour:02}:00:00.000Z",
                     finished_at=f"2030-01-01T{hour:02}:30:00.000Z")
        entry["platforms"][0].update(platform, name=host, cases=[
            {**entry["platforms"][0]["cases"][0], "status": status, "repetitions": repetitions}])
        return {**entry, "seal_sha256": hashlib.sha256(repr(entry).encode()).hexdigest()}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture
def matrix(simbench, lab):
    """Runs the command on the lab's manifest and list, or on changed ones."""
    def run(*arguments, manifest=None, status=0, **changes):
        return simbench("matrix", "--manifest", simbench.write(manifest or lab.manifest),
                        "--evidence", simbench.write({**lab.list, **changes}, "list.json"),
                        *arguments, status=status)
    return run


def test_each_grade_and_its_grounds(lab):
    assert grades(lab.page) == {
        "whole": "benchmarked (end_to_end)", "part": "tested", "part2": "tested", "plain": "tested",
        "flaky": "failing", "slow": "failing", "needy": "configured", "unselected": "configured",
        "never": "unsupported", "later": "external setup", "gpu": "unsupported", "m-1": "tested",
        "m-2": "tested", "inner": "benchmarked (kernel)", "outer": "benchmarked (kernel)"}
    assert why(lab.page, "part2") == "RECORDED in run run1, phase timings only"
    assert why(lab.page, "flaky") == "FAIL_COMMAND in run run1, of 3 repetitions"
    assert why(lab.page, "needy") == "SKIP_PRECONDITION in run run1"
    assert why(lab.page, "later") == "why later"
    assert lab.checkout.head in lab.page and history(lab.page) == {}


def test_the_list_stands_for_the_archive_and_holds_none_of_its_output(lab, matrix):
    (entry,) = check_schema("evidence", lab.list)["archives"]
    assert schema_errors("evidence", {**lab.list, "commit": "abcdef0"})
    assert lab.list["commit"] == lab.checkout.head
    assert entry["seal_sha256"] == hashlib.sha256(
        (lab.archive.path / "SHA256SUMS").read_bytes()).hexdigest()
    assert str(lab.checkout.path.parent) not in str(lab.list) and "rate" not in str(lab.list)
    assert matrix().stdout == matrix(lab.archive.path, archives=[]).stdout == lab.page


def test_the_archive_overrules_an_edited_entry_and_is_listed_once(simbench, lab, matrix):
    edited = copy.deepcopy(lab.list["archives"])
    for each in edited[0]["platforms"][0]["cases"]:
        each["status"] = "RECORDED"
    assert matrix(lab.archive.path, lab.archive.path, "--record", archives=edited,
                  description="mine").stdout == lab.page + "\nOn the evidence: mine\n"
    assert read_json(simbench.folder / "list.json") == {**lab.list, "description": "mine"}


def test_what_is_not_from_the_commit_is_historical(simbench, lab, matrix):
    entry = lab.list["archives"][0]
    unknown = lab.run(1)
    del unknown["platforms"][0]["commit"]
    for result, reason in [
            (matrix("--commit", OTHER), "another commit"),
            (matrix("--commit", OTHER[:7]), "another commit"),
            (matrix(archives=[unknown]), "its commit is unknown"),
            (matrix(archives=[{**entry, "archive_version": 2}]),
             "another version of the archive format"),
            (matrix("--pin-simbench"), "simbench was not built from the commit"),
            (matrix(archives=[lab.run(1, host="elsewhere")]), "not in the manifest"),
            (simbench("matrix", "--manifest", "manifest.json", lab.archive.path),
             "no commit to grade is named")]:
        assert set(grades(result.stdout).values()) == {
            "configured", "unsupported", "external setup"}
        assert history(result.stdout)["whole"] == reason and reason in result.stderr
        assert ("git checkout" if "unknown" in reason else lab.checkout.head) in result.stderr


@pytest.mark.parametrize("suffix, grade", [("", "benchmarked (end_to_end)"), ("-dirty", "tested")])
def test_a_pinned_simbench_must_be_clean_too(lab, matrix, suffix, grade):
    entry = {**lab.run(1), "simbench_commit": lab.checkout.head + suffix}
    assert grades(matrix(archives=[entry], pins_simbench=True).stdout)["whole"] == grade


def test_real_runs_from_a_dirty_checkout_the_wrong_host_and_no_checkout(simbench, checkout):
    manifest = manifest_of(scoped("a", "kernel"), repo_root="source")
    (checkout.path / "untracked").touch()
    for changes, arguments, status, grade, words in [
            ({}, [], 0, "tested", "not from a clean checkout"),
            ({}, ["--require-clean"], 1, "configured", "FAIL_PREFLIGHT"),
            ({"repo_root": "/"}, [], 0, "configured", "its commit is unknown")]:
        manifest["platforms"]["host"].update(changes)
        archive = simbench.campaign(manifest, *arguments, status=status)
        page = simbench("matrix", "--manifest", "manifest.json", "--commit", checkout.head,
                        archive.path).stdout
        assert grades(page) == {"a": grade} and words in page


@pytest.mark.parametrize("of_case, of_platform, counts", [
    ({"command": ["true"]}, {}, False), ({"env": {"A": "1", "B": "3"}}, {}, False),
    ({"env": {"A": "1", "B": "2", "description": "x"}}, {}, False),
    ({"thresholds": {"rate": {"min": 9}}}, {}, False), ({"timeout": "1s"}, {}, False),
    ({}, {"backend": "cuda"}, False), ({}, {"build_root": "debug"}, False),
    ({}, {"expected_hardware": {"gpu_name": "H200"}}, False),
    ({"env": {"B": "2", "A": "1"}, "description": "x", "profiles": ["full"], "required": True,
      "repetitions": 1}, {"repo_root": "/", "expected_hardware": {"platform": "x"}}, True)])
def test_evidence_is_for_the_case_as_it_was_defined(lab, matrix, of_case, of_platform, counts):
    manifest = copy.deepcopy(lab.manifest)
    platform = manifest["platforms"]["host"]
    platform.update(of_platform)
    manifest["catalog"] = {"whole": {**platform["cases"][0], **of_case}}
    del manifest["catalog"]["whole"]["id"]
    platform["cases"][0] = "whole"
    page = matrix(manifest=manifest).stdout
    assert grades(page)["whole"] == ("benchmarked (end_to_end)" if counts else "configured")
    assert ("whole" not in history(page)) == counts


def test_a_wider_matrix_keeps_the_evidence_of_its_old_values(lab, matrix):
    manifest = manifest_of(case("m-{n}", "echo {n}", matrix={"n": [3, 2]}), declared("whole"))
    assert grades(matrix(manifest=manifest).stdout) == {
        "m-3": "configured", "m-2": "tested", "whole": "unsupported"}


def test_only_a_later_clean_run_of_as_many_repetitions_clears_a_failure(lab, matrix):
    def judge(*runs):
        page = matrix(archives=runs).stdout
        return grades(page)["whole"].split()[0], why(page, "whole")

    failure = lab.run(2, "FAIL_TIMEOUT")
    assert judge(lab.run(3), failure) == (
        "benchmarked", "RECORDED in run at3, of 2 repetitions; cleared: FAIL_TIMEOUT in run at2")
    for other in [lab.run(1), lab.run(2), lab.run(3, clean=False), lab.run(3, repetitions=1),
                  lab.run(3, commit=OTHER), lab.run(3, "SKIP_PRECONDITION"),
                  {**lab.run(3), "started_at": failure["started_at"].replace("T02", "T01")}]:
        assert judge(failure, other)[0] == "failing", other
    overlapping = {**lab.run(2, repetitions=9), "started_at": "2030-01-01T02:10:00.000Z"}
    assert judge(failure, overlapping)[0] == "failing"
    assert judge(failure, overlapping, lab.run(3))[0] == "benchmarked"
    assert judge(lab.run(1), lab.run(2, "FAIL_SOAK", clean=False))[0] == "failing"
    assert judge(lab.run(1), lab.run(2, "FAIL_SOAK", commit=OTHER))[0] == "benchmarked"
    assert judge(lab.run(1, repetitions=1), lab.run(2, "FAIL_TRANSPORT")) == (
        "benchmarked", "RECORDED in run at1; later FAIL_TRANSPORT in run at2")
    assert judge(lab.run(1, "INTERRUPTED"))[0] == "configured"


def test_random_histories_get_the_grade_that_the_rules_give(lab, matrix):
    chance = random.Random(8)
    manifest = {"schema_version": 1, "platforms": {}}
    runs, expected = [], {}
    for name in (f"p{i}" for i in range(300)):
        manifest["platforms"][name] = {"cases": lab.manifest["platforms"]["host"]["cases"][:1]}
        drawn = [(hour, chance.choice(["RECORDED", "RECORDED", "FAIL_COMMAND", "NOT_RUN"]),
                  chance.randint(1, 3), chance.random() < 0.7, chance.random() < 0.8)
                 for hour in range(chance.randint(0, 5))]
        runs += [lab.run(hour, status, count, name, clean=clean,
                         commit=lab.checkout.head if current else OTHER)
                 for hour, status, count, clean, current in drawn]
        passes = [each for each in drawn if each[4] and each[1] == "RECORDED"]
        failing = any(current and status == "FAIL_COMMAND" and not any(
            each[0] > hour and each[2] >= count and each[3] for each in passes)
            for hour, status, count, _, current in drawn)
        expected[name] = ("failing" if failing else "configured" if not passes else
                          "benchmarked" if any(each[3] for each in passes) else "tested")
    chance.shuffle(runs)
    rows = tables(matrix(manifest=manifest, archives=runs).stdout)["Support matrix"]
    assert len(set(expected.values())) == 4
    assert {name: cell.split()[0] for row in rows for name, cell in row.items()
            if name != "Case"} == expected


def test_a_platform_of_many_hosts_gets_the_lowest_of_their_grades(lab, matrix):
    manifest = copy.deepcopy(lab.manifest)
    manifest["platforms"]["host"].update(transport="ssh", hosts=["n[1-3]"])
    passes = [lab.run(5, host=f"host.n{i}") for i in (1, 2, 3)]
    for runs, grade, words in [
            (passes, "benchmarked (end_to_end)", "on 3 of 3 hosts"),
            (passes[:2], "configured", "on 1 of 3 hosts, as on host.n3: no evidence"),
            ([*passes[::2], lab.run(1, "FAIL_COMMAND", host="host.n2")], "failing", "host.n2")]:
        page = matrix(manifest=manifest, archives=runs).stdout
        assert grades(page)["whole"] == grade and words in why(page, "whole")


@pytest.mark.usefixtures("fake_ssh")
@pytest.mark.parametrize("count", [3, 4])
def test_a_case_on_groups_has_one_grade_for_all_its_rounds(simbench, lab, count):
    pairs = {"size": 2, "rounds": 2}
    archive = simbench.campaign(fleet(host=host(
        simbench, scoped("net", "transfer", group=pairs), case("big", group={"size": 5}),
        case("cut", "[ {case} != cut.round-2 ]", group=pairs),
        hosts=f"n[1-{count}]", repo_root=str(lab.checkout.path))), status=1)
    page = simbench("matrix", "--manifest", "manifest.json", "--commit", lab.checkout.head,
                    archive.path).stdout
    assert grades(page) == {"net": "benchmarked (transfer)", "big": "unsupported", "cut": "failing"}
    assert history(page) == {}


def test_an_abbreviation_that_fits_two_commits_is_refused(lab, matrix):
    twin = "b" * 39 + "c"
    runs = [lab.run(1, commit=OTHER), lab.run(2, commit=twin)]
    assert twin in matrix("--commit", "bbbbbbb", archives=runs, status=2).stderr


def test_users_text_stays_text(lab, matrix):
    text = "a | b\n# <img src=x> [c](d) *e*"
    page = matrix(manifest={**manifest_of(declared("a", reason=text)), "description": text},
                  archives=[{**lab.run(1, hardware=text), "run_id": text}]).stdout
    assert len(tables(page)["Archives"]) == 1 and page.count(r"\[c\](d) \*e\*") == 5
    assert "<img" not in page and "\n# " not in page


def test_check_fails_on_a_stale_page_and_changes_nothing(simbench, lab, matrix):
    page = simbench.folder / "page.md"
    assert matrix("--output", page).stdout == "" and page.read_text() == lab.page
    assert matrix("--check", page).stdout == ""
    for saved in ["\ufeff" + lab.page.replace("\n", " \r\n"), lab.page[:-1], lab.page + "\n \n"]:
        matrix("--check", simbench.write(saved, "saved.md"))
    assert "line 3" in matrix("--check", page, "--commit", OTHER, status=1).stderr
    assert page.read_text() == lab.page
    for stale in ["", lab.page + "more\n", lab.page[:-9], lab.page + "\0",
                  lab.page.replace("| failing |", "| tested |", 1)]:
        assert "stale" in matrix("--check", simbench.write(stale, "page.md"), status=1).stderr


def test_no_input_is_written_over(simbench, lab, matrix):
    archive = shutil.copytree(lab.archive.path, simbench.folder / "archive")
    (simbench.folder / "link.json").symlink_to("list.json")
    for output in ["./list.json", "archive/../manifest.json", "archive/host/page.md"]:
        assert "would damage" in matrix(archive, "--output", output, status=2).stderr
    for words, *arguments in [("would damage", "new.json", "--output", "./new.json"),
                              ("would damage", "new.json.tmp", "--output", "new.json"),
                              ("would damage", "archive/new.json"), ("plain file", "link.json")]:
        assert words in simbench("matrix", archive, "--record", "--commit", OTHER, "--evidence",
                                 *arguments, status=2).stderr
    assert read_json(simbench.folder / "list.json") == lab.list
    matrix(archive, "--output", "archive.md")
    assert matrix("--output", "-").stdout == lab.page


def test_an_archive_must_verify_and_fit_the_key_before_anything_is_written(simbench, lab, matrix):
    altered = simbench.campaign(manifest_of(case("a")))
    (altered.folder("a") / "stdout.log").write_text("forged")
    assert "altered" in matrix(lab.archive.path, altered.path, "--record", "--output", "page.md",
                               archives=[], status=1).stderr
    assert read_json(simbench.folder / "list.json")["archives"] == []
    assert not (simbench.folder / "page.md").exists()
    key = simbench.write("-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA11qYAYKxCrfVS/7TyWQHOg7hcvPap"
                         "iMlrwIaaPcHURo=\n-----END PUBLIC KEY-----\n", "key.pem")
    assert "untrusted" in matrix(lab.archive.path, "--key", key, status=1).stderr


def test_an_archive_may_be_a_url(simbench, lab, matrix, server):
    url = simbench("publish", lab.archive.path, "--to", server.url).stdout.split()[-1]
    assert matrix(url, archives=[]).stdout == lab.page


@pytest.mark.parametrize("arguments, changes, words", [
    ([], {"schema_version": 2}, "version"), ([], {"commit": "abcdef0"}, "whole commit"),
    ([], {"archives": [{}]}, "'run_id' is missing"), ([], {"archives": [[1]]}, "an object"),
    ([], {"archive": []}, "did you mean 'archives'"), (["--commit", "HEAD"], {}, "hexadecimal"),
    (["--commit", "abcdef"], {}, "7 to 64"), (["--check", "x", "--record"], {}, "writes nothing"),
    (["--record", "--commit", "bbbbbbb"], {}, "no evidence is from the commit"),
    (["--check", "absent.md"], {}, "absent.md"), (["--output", "."], {}, "not a plain file")])
def test_bad_input_is_named(matrix, arguments, changes, words):
    assert words in matrix(*arguments, status=2, **changes).stderr


def test_a_list_needs_known_statuses_and_must_exist_unless_it_is_new(simbench, lab, matrix):
    assert "cases[0].status" in matrix(archives=[lab.run(1, "FINE")], status=2).stderr
    assert "absent.json" in simbench("matrix", "--evidence", "absent.json", status=2).stderr
    assert "--commit" in simbench("matrix", "--evidence", "new.json", "--record", status=2).stderr
    assert "--evidence" in simbench("matrix", "--record", status=2).stderr


def test_the_digest_of_a_definition_is_part_of_the_format(simbench):
    simbench("matrix", "--evidence", "list.json", "--record", "--commit", OTHER,
             REPO / "tests" / "data" / "archive-v1")
    (platform,) = read_json(simbench.folder / "list.json")["archives"][0]["platforms"]
    spelled = (b"cpu()()(k6:params(k8:max_sizes4:8KiBk8:max_times4:20msk8:min_sizes4:4KiB)"
               b"k8:workloads7:latency)()")
    assert platform["cases"][1]["definition_sha256"] == hashlib.sha256(spelled).hexdigest()


def test_our_own_page_is_what_our_evidence_gives(simbench):
    check_schema("evidence", read_json(REPO / "docs" / "evidence.json"))
    result = simbench("matrix", "--manifest", REPO / "manifests" / "support.json", "--evidence",
                      REPO / "docs" / "evidence.json", "--check", REPO / "docs" / "support.md",
                      status=None)
    assert result.returncode == 0, result.stderr + "run `make support`"


def test_our_own_page_leaves_no_built_in_case_out():
    shown = {row["Case"] for row in tables(
        (REPO / "docs" / "support.md").read_text(encoding="utf-8"))["Support matrix"]}
    assert set(read_json(REPO / "manifests" / "builtin.json")["catalog"]) - shown == set(), (
        "add them to manifests/support.json, and run `make support`")
