"""`verify URL` against a mock server that loses, damages and invents things."""

import hashlib
import signal
from itertools import repeat

import pytest

from harness import check_schema, parse_json, wait_until
from mock_server import MockServer, answer, cut_short, endless, reset, stall
from publishing import files_of, make_keys, odd_archive, small_archive


def serve(server, archive):
    server.files.update({f"/a/{name}": content for name, content in files_of(archive.path).items()})
    return f"{server.url}/a"


def report(simbench, *arguments, status=0):
    return check_schema("verify", parse_json(
        simbench("verify", "--json", *arguments, status=status).stdout))


def test_a_url_gives_the_answer_of_the_folder(simbench, server):
    private, public = make_keys(simbench.folder)
    archive = odd_archive(simbench, "--sign", private)
    url = serve(server, archive)
    assert report(simbench, url + "/", "--key", public) == {
        **report(simbench, archive.path, "--key", public), "archive": url}
    assert simbench("verify", url).stdout.startswith(f"{url}: verified\n")


@pytest.mark.parametrize("name, fault, problem", [
    ("cases.csv", answer(404), "cases.csv: is missing"),
    ("stderr.log", answer(404), "stderr.log: is missing"),
    ("cases.csv", answer(200, b"other"), "cases.csv: was altered"),
    ("SHA256SUMS", answer(200, b"<html>Log in</html>"), "line 1 is malformed"),
    ("SHA256SUMS", answer(200), "campaign.json")])
def test_a_damaged_copy_is_altered(simbench, server, name, fault, problem):
    url = serve(server, small_archive(simbench))
    server.fail("GET", name, [fault])
    found = report(simbench, url, status=1)
    assert found["integrity"] == "altered" and problem in found["problems"][0]


def test_an_empty_place_is_no_archive(simbench, server):
    assert f"no archive at {server.url}/a" in simbench("verify", f"{server.url}/a", status=2).stderr


def test_an_unknown_version_is_named_by_its_url(simbench, server):
    url = serve(server, small_archive(simbench))
    server.files["/a/campaign.json"] = b'{"schema_version": 2}'
    assert f"{url}/campaign.json" in simbench("verify", url, status=2).stderr


@pytest.mark.parametrize("name", [
    "../escaped", "../../escaped", "host/../../escaped", "FOLDER/escaped", "./../escaped", "..",
    "host//escaped", "host/", "cases.csv/escaped", "cases.csv", "SHA256SUMS", "x" * 300,
    "x/" * 3000 + "y"], ids=lambda name: name[:20])
def test_the_list_cannot_lead_out_of_the_download(simbench, server, name):
    url = serve(server, small_archive(simbench))
    name = name.replace("FOLDER", str(simbench.folder))
    server.files["/a/SHA256SUMS"] += f"{hashlib.sha256(b'x').hexdigest()}  {name}\n".encode()
    server.fail("GET", "escaped", repeat(answer(200, b"x")))
    assert report(simbench, url, status=1)["integrity"] == "altered"
    assert list(simbench.folder.rglob("escaped")) == []
    assert set(server.paths("GET")) <= {*server.files, "/a/SHA256SUMS.sig"}


@pytest.mark.parametrize("name", ["SHA256SUMS", "cases.csv"])
@pytest.mark.parametrize("fault", [answer(502, b"busy"), reset, cut_short, endless(200, b"x", 0.1)])
def test_a_download_starts_over_after_a_fault(simbench, server, name, fault):
    url = serve(server, small_archive(simbench))
    server.fail("GET", name, [fault])
    simbench("verify", url, "--stall-timeout", "1s")
    assert server.paths("GET").count(f"/a/{name}") >= 2


@pytest.mark.parametrize("fault, cause", [
    (answer(500), "HTTP 500"), (answer(403), "HTTP 403"), (answer(206, b"part"), "HTTP 206"),
    (stall, "stalled"), (endless(200, b"x" * 65536, 0), "--max-download"),
    (answer(302, Location="/a/cases.csv"), "redirects"),
    (answer(302, Location="file:///dev/null"), "file")])
def test_a_server_that_fails_gives_no_verdict(simbench, server, fault, cause):
    url = serve(server, small_archive(simbench))
    server.fail("GET", "cases.csv", repeat(fault))
    result = simbench("verify", url, "--retries", 0, "--stall-timeout", "1s", "--max-download",
                      "5MiB", status=3)
    assert cause in result.stderr and result.stdout == ""


def test_the_limit_counts_every_file_and_the_list(simbench, server):
    url = serve(server, small_archive(simbench, "--sign", make_keys(simbench.folder)[0]))
    size = sum(map(len, server.files.values()))
    simbench("verify", url, "--max-download", size)
    assert "--max-download" in simbench("verify", url, "--max-download", size - 1, status=3).stderr
    server.fail("GET", "SHA256SUMS", [endless(200, b"x" * 65536, 0)])
    assert "--max-download" in simbench("verify", url, "--max-download", size, status=3).stderr


def test_a_redirect_is_followed_without_the_token(simbench, server):
    url = serve(server, small_archive(simbench))
    with MockServer() as other:
        other.files["/moved"] = server.files.pop("/a/cases.csv")
        server.fail("GET", "cases.csv", [answer(302, Location=f"{other.url}/moved")])
        simbench("verify", url, env={"SIMBENCH_HTTP_TOKEN": "secret"})
    assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_a_signature_that_is_withheld_counts_as_none(simbench, server):
    private, public = make_keys(simbench.folder)
    url = serve(server, small_archive(simbench, "--sign", private))
    server.fail("GET", ".sig", repeat(answer(403)))
    assert report(simbench, url)["signature"] == "none"
    assert report(simbench, url, "--key", public, status=1)["integrity"] == "untrusted"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_removes_the_download(simbench, server, number):
    url = serve(server, small_archive(simbench))
    server.fail("GET", "metrics.csv", [stall])
    process = simbench.start("verify", url, "--stall-timeout", "1h")
    wait_until(lambda: "/a/metrics.csv" in server.paths("GET"), "the download")
    (folder,) = (simbench.folder / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    process.send_signal(number)
    assert simbench.finish(process, 128 + number).stdout == "" and not folder.exists()


def test_a_full_disk_is_not_taken_for_damage(simbench, server):
    url = serve(server, odd_archive(simbench))
    result = simbench("verify", url, under=["prlimit", "--fsize=1000000"], status=3)
    assert "cannot write" in result.stderr and result.stdout == ""
