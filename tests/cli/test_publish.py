"""`publish` against a mock server: the order of things, faults, credentials and bad input."""

import hashlib
import signal
import socket
import subprocess
from itertools import repeat

import pytest

from harness import PROGRAM, case, manifest_of, wait_until
from mock_server import MockServer, answer, endless, reset, stall
from publishing import figures_archive, files_of, make_keys, odd_archive, small_archive

SECRET = "hunter2hunter2"


def publish(simbench, server, archive, *arguments, **options):
    return simbench("publish", archive.path, "--to", f"{server.url}/a", *arguments, **options)


def aws(server, **more):
    return {"AWS_ENDPOINT_URL": server.url, "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": SECRET, **more}


def test_every_file_arrives_and_the_seal_is_last(simbench, server):
    archive = odd_archive(simbench, "--sign", make_keys(simbench.folder)[0])
    result = publish(simbench, server, archive)
    assert server.below("/a") == files_of(archive.path)
    sent = server.paths("PUT")
    assert sent[0] == "/a/campaign.json" and sent[-2:] == ["/a/SHA256SUMS.sig", "/a/SHA256SUMS"]
    assert f"Published {len(sent)} files" in result.stdout and len(sent) == len(server.files)
    assert "Campaign failed" in result.stdout and result.stderr == ""


@pytest.mark.parametrize("name, word", [("cases.csv", "altered"), ("SHA256SUMS", "unfinished")])
def test_an_archive_that_does_not_verify_is_not_sent(simbench, server, name, word):
    archive = small_archive(simbench)
    (archive.path / name).unlink()
    result = publish(simbench, server, archive, "--pushgateway", server.url, status=1)
    assert word in result.stderr and name in result.stderr and server.requests == []


def test_a_file_that_changes_meanwhile_gets_no_seal(simbench, server):
    archive = small_archive(simbench)

    def meddle(handler):
        (archive.path / "metrics.csv").write_text("other")
        handler.behave()

    server.fail("PUT", "campaign.json", [meddle])
    assert "changed after it was verified" in publish(simbench, server, archive, status=1).stderr
    assert "/a/SHA256SUMS" not in server.files


@pytest.mark.parametrize("fault", [answer(500), answer(503), answer(429), answer(408), reset, stall,
                                   endless(502, b"x" * 999, 0)])
def test_a_passing_fault_is_retried(simbench, server, fault):
    archive = small_archive(simbench)
    server.fail("PUT", "cases.csv", [fault] * 2)
    result = publish(simbench, server, archive, "--stall-timeout", "1s")
    assert "cases.csv" in result.stderr and "trying again" in result.stderr
    assert server.below("/a") == files_of(archive.path)


def test_the_waits_grow_and_obey_the_server(simbench, server):
    server.fail("PUT", "cases.csv", [answer(503), answer(503), answer(429, Retry_After=3)])
    waits = [line.rpartition(" in ")[2].split()
             for line in publish(simbench, server, small_archive(simbench)).stderr.splitlines()]
    first, second, third = [float(n) / (1000 if unit == "ms" else 1) for n, unit in waits]
    assert 0.25 <= first <= 0.5 <= second <= 1 and third == 3


def test_a_server_may_name_the_date_to_come_back(simbench, server):
    server.fail("PUT", "cases.csv", [answer(503, Retry_After="Fri, 01 Jan 2100 00:00:00 GMT")])
    process = simbench.start("publish", small_archive(simbench).path, "--to", f"{server.url}/a")
    assert process.stderr.readline().endswith("trying again in 1m 00s\n")


@pytest.mark.parametrize("fault, attempts, cause", [
    (answer(503), 2, "HTTP 503"), (stall, 2, "stalled"), (answer(413), 1, "HTTP 413"),
    (answer(401), 1, "SIMBENCH_HTTP_TOKEN"), (answer(307, Location="/b"), 1, "redirect")])
def test_a_lasting_fault_leaves_no_seal_and_a_second_try_finishes(simbench, server, fault,
                                                                  attempts, cause):
    archive = small_archive(simbench)
    server.fail("PUT", "metrics.csv", repeat(fault))
    result = publish(simbench, server, archive, "--retries", 1, "--stall-timeout", "1s",
                     "--pushgateway", server.url, status=3)
    assert cause in result.stderr.splitlines()[-1] and "Published" not in result.stdout
    assert server.paths("PUT").count("/a/metrics.csv") == attempts
    assert server.paths("PUT")[-1] == "/a/metrics.csv"
    assert "unfinished" in simbench("verify", f"{server.url}/a", status=1).stdout
    server.faults.clear()
    publish(simbench, server, archive)
    simbench("verify", f"{server.url}/a")


def test_a_closed_port_is_named(simbench, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = "http://127.0.0.1:%d/a" % closed.getsockname()[1]
        result = simbench("publish", small_archive(simbench).path, "--to", url, "--retries", 1,
                          status=3)
    assert f"gave up after 2 attempts: GET {url}" in result.stderr


@pytest.mark.parametrize("fault", [stall, answer(503, Retry_After=60)])
def test_ctrl_c_ends_an_upload(simbench, server, fault):
    server.fail("PUT", "cases.csv", repeat(fault))
    process = simbench.start("publish", small_archive(simbench).path, "--to", f"{server.url}/a",
                             "--stall-timeout", "1h")
    wait_until(lambda: "/a/cases.csv" in server.paths("PUT"), "the upload")
    process.send_signal(signal.SIGINT)
    assert "interrupted" in simbench.finish(process, 130).stderr
    assert list(server.files) == ["/a/campaign.json"]


def test_a_server_that_drops_what_it_accepts_is_found_out(simbench, server):
    server.fail("PUT", "", repeat(answer(200)))
    assert "is not there" in publish(simbench, server, small_archive(simbench), status=3).stderr


def test_the_same_archive_again_mends_the_copy(simbench, server):
    archive = small_archive(simbench)
    publish(simbench, server, archive)
    del server.files["/a/cases.csv"]
    publish(simbench, server, archive)
    assert server.below("/a") == files_of(archive.path) and server.paths("DELETE") == []


@pytest.mark.parametrize("sealed", [True, False])
def test_another_archive_is_not_overwritten(simbench, server, sealed):
    publish(simbench, server, small_archive(simbench))
    if not sealed:
        del server.files["/a/SHA256SUMS"]
    before = dict(server.files)
    assert "--replace" in publish(simbench, server, small_archive(simbench), status=2).stderr
    assert server.files == before


def test_replace_removes_the_seal_first_and_nothing_outside(simbench, server):
    publish(simbench, server, small_archive(simbench, "--sign", make_keys(simbench.folder)[0]))
    server.files["/a/SHA256SUMS"] += b"0" * 64 + b"  ../neighbour\n"
    server.files["/neighbour"] = b"kept"
    server.requests.clear()
    new = small_archive(simbench, name="b")
    publish(simbench, server, new, "--replace")
    assert server.requests[1][:2] == ("DELETE", "/a/SHA256SUMS")
    assert server.below("/a") == files_of(new.path) and server.files["/neighbour"] == b"kept"


def test_a_server_that_cannot_be_read_is_asked_not_to_overwrite(simbench, server):
    server.fail("GET", "", repeat(answer(403)))
    first, second = small_archive(simbench), small_archive(simbench)
    assert "write but not read" in publish(simbench, server, first).stderr
    assert "--replace" in publish(simbench, server, second, status=2).stderr
    assert server.below("/a") == files_of(first.path)
    publish(simbench, server, second, "--replace")
    assert server.below("/a") == files_of(second.path)


@pytest.mark.parametrize("readable", [True, False])
def test_replace_leaves_no_signature_of_an_archive_that_it_cannot_see(simbench, server, readable):
    publish(simbench, server, small_archive(simbench, "--sign", make_keys(simbench.folder)[0]))
    if readable:
        del server.files["/a/SHA256SUMS"]
    else:
        server.fail("GET", "", repeat(answer(403)))
    new = small_archive(simbench)
    server.fail("PUT", "cases.csv", [answer(413)])
    publish(simbench, server, new, "--replace", status=3)
    assert "/a/SHA256SUMS" not in server.files
    publish(simbench, server, new, "--replace")
    assert server.below("/a") == files_of(new.path)


def test_replace_needs_the_right_to_delete_only_for_a_seal_that_it_sees(simbench, server):
    server.fail("DELETE", "", repeat(answer(405)))
    first = small_archive(simbench)
    publish(simbench, server, first, "--replace")
    result = publish(simbench, server, small_archive(simbench), "--replace", status=3)
    assert "DELETE" in result.stderr and server.below("/a") == files_of(first.path)


def test_a_claim_whose_answer_is_lost_is_not_taken_for_another_archive(simbench, server):
    """As S3 does for those who may not list the bucket, it answers 403 for what is absent."""

    def store_and_hang_up(handler):
        server.files[handler.name] = handler.body
        reset(handler)

    server.fail("GET", "", [answer(403)] * 2)
    server.fail("PUT", "campaign.json", [store_and_hang_up, answer(412)])
    archive = small_archive(simbench)
    publish(simbench, server, archive)
    assert server.below("/a") == files_of(archive.path)


@pytest.mark.parametrize("status", [409, 403, 404, 500])
def test_folders_are_made_where_webdav_asks_for_them(simbench, server, status):
    server.folders = {"", "/lab"}
    server.fail("PUT", "campaign.json", [answer(status)])
    archive = small_archive(simbench)
    result = simbench("publish", archive.path, "--to", f"{server.url}/lab/2026/12/a")
    assert server.below("/lab/2026/12/a") == files_of(archive.path) and result.stderr == ""


def test_a_folder_that_another_upload_makes_meanwhile_will_do(simbench, server):
    def lose_the_race(handler):
        server.folders.add("/lab")
        handler.behave()

    server.folders = {""}
    server.fail("MKCOL", "/lab/", [lose_the_race])
    simbench("publish", small_archive(simbench).path, "--to", f"{server.url}/lab/a")
    simbench("verify", f"{server.url}/lab/a")


def test_making_a_folder_is_retried_and_its_refusal_is_named(simbench, server):
    server.folders = {""}
    server.fail("MKCOL", "/a/", [answer(503), answer(403)])
    lines = publish(simbench, server, small_archive(simbench), status=3).stderr.splitlines()
    assert "trying again" in lines[0] and "HTTP 409" in lines[1]
    assert "(MKCOL: the server answers HTTP 403)" in lines[1]


@pytest.mark.parametrize("url, cause", [
    (f"http://me:{SECRET}@HOST/a", ".netrc"), (f"http://me:1/{SECRET}@HOST/a", ".netrc"),
    (f" http://me:{SECRET}@HOST/a", "must start"), (f"ftp://me:{SECRET}@HOST/a", "must start"),
    (f"s3://id:{SECRET}@bucket/a", "AWS_ACCESS_KEY_ID"), (f"http://HOST/a?token={SECRET}", "'?'"),
    ("http://", "host"), ("http://HOST/a b", "%20"), ("s3://bucket/a/../b", "'..'"),
    ("s3://", "bucket"), ("file:///a", "must start")])
def test_a_bad_url_is_refused_and_not_shown(simbench, server, url, cause):
    url = url.replace("HOST", server.url[len("http://"):])
    for arguments in [["publish", "unread", "--to", url], ["verify", url]]:
        result = simbench(*arguments, env=aws(server), status=2)
        assert cause in result.stderr and SECRET not in result.stdout + result.stderr
    assert SECRET not in simbench("publish", "unread", "--pushgateway", url, status=2).stderr
    assert server.requests == []


@pytest.mark.parametrize("arguments, cause", [
    ([], "one ARCHIVE"), (["a"], "--to, --pushgateway or both"),
    (["a", "--pushgateway", "URL", "--replace"], "--replace needs --to"),
    (["a", "--to", "URL", "--job", "j"], "--job needs --pushgateway"),
    (["a", "--pushgateway", "URL", "--job", "a/b"], "not a valid name"),
    (["a", "--pushgateway", "URL/metrics/job/j"], "--job"),
    (["a", "--pushgateway", "s3://bucket"], "http://"),
    (["a", "--to", "URL", "--ca-file", "absent.pem"], "absent.pem"),
    (["a", "--to", "URL", "--retries", "-1"], "0..100"), (["absent", "--to", "URL"], "absent")])
def test_bad_usage_names_its_cause(simbench, server, arguments, cause):
    arguments = [word.replace("URL", server.url) for word in arguments]
    assert cause in simbench("publish", *arguments, status=2).stderr
    assert server.requests == []


def test_each_server_gets_its_own_token_and_nothing_shows_them(simbench, server, monkeypatch):
    monkeypatch.setenv("SIMBENCH_HTTP_TOKEN", SECRET)
    monkeypatch.setenv("SIMBENCH_PUSHGATEWAY_TOKEN", SECRET + "2")
    archive = small_archive(simbench)
    with MockServer() as gateway:
        gateway.fail("PUT", "", [answer(401, f"<Code>{SECRET}</Code>".encode())])
        result = publish(simbench, server, archive, "--pushgateway", gateway.url, status=3)
    assert {each.headers["Authorization"] for each in server.requests} == {f"Bearer {SECRET}"}
    assert [each.headers["Authorization"] for each in gateway.requests] == [f"Bearer {SECRET}2"]
    assert "SIMBENCH_PUSHGATEWAY_TOKEN" in result.stderr
    assert SECRET not in result.stdout + result.stderr + str(server.files)


def test_a_proxys_password_is_not_shown(simbench, server):
    result = publish(simbench, server, small_archive(simbench), status=3,
                     env={"http_proxy": f"http://me:{SECRET}@127.0.0.1:port"})
    assert "proxy" in result.stderr and SECRET not in result.stderr


def test_s3_requests_sign_the_body_the_region_and_the_session_token(simbench, server):
    archive = odd_archive(simbench)
    simbench("publish", archive.path, "--to", "s3://bucket/k=v x/", env=aws(
        server, AWS_SESSION_TOKEN="to/ken+=", AWS_DEFAULT_REGION="eu-west-3",
        AWS_ENDPOINT_URL=f"{server.url}/unused", AWS_ENDPOINT_URL_S3=server.url))
    assert server.below("/bucket/k=v x") == files_of(archive.path)
    for method, path, target, headers in server.requests:
        body = server.files[path] if method == "PUT" else b""
        assert headers["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()
        assert headers["x-amz-security-token"] == "to/ken+=" and SECRET not in str(headers)
        assert ("/eu-west-3/s3/aws4_request, SignedHeaders=host;x-amz-content-sha256;x-amz-date;"
                "x-amz-security-token,") in headers["Authorization"]
        assert target.startswith("/bucket/k%3Dv%20x/")


def through_proxy(server, **more):
    """The server stands in as the proxy too, so that no host name is looked up."""
    return aws(server, AWS_ENDPOINT_URL="http://s3.localhost", http_proxy=server.url, **more)


@pytest.mark.parametrize("style, refusal, hosts", [
    ("virtual", None, ["bucket.s3.localhost"]), ("path", None, ["s3.localhost"]),
    ("", None, ["s3.localhost"]),
    ("", answer(400, b"<Code>PathStyleRequestNotAllowed</Code>"),
     ["s3.localhost", "bucket.s3.localhost"]),
    ("auto", answer(403, b"<Code>SecondLevelDomainForbidden</Code>"),
     ["s3.localhost", "bucket.s3.localhost"])])
def test_a_bucket_goes_in_the_host_name_if_the_user_or_the_server_says_so(simbench, server, style,
                                                                          refusal, hosts):
    archive = small_archive(simbench)
    server.fail("GET", "", [refusal])
    simbench("publish", archive.path, "--to", "s3://bucket/a",
             env=through_proxy(server, AWS_S3_ADDRESSING_STYLE=style))
    first, *others = [request.headers["Host"] for request in server.requests]
    assert first == hosts[0] and set(others) == {hosts[-1]}
    folder = "/bucket/a" if hosts[-1] == "s3.localhost" else "/a"
    assert server.below(f"http://{hosts[-1]}{folder}") == files_of(archive.path)


@pytest.mark.parametrize("refusal", [
    answer(301, x_amz_bucket_region="eu-north-1"),
    answer(400, b"<Code>AuthorizationHeaderMalformed</Code><Region>eu-north-1</Region>")])
def test_the_region_that_the_server_names_is_taken(simbench, server, refusal):
    server.fail("GET", "", [refusal])
    simbench("publish", small_archive(simbench).path, "--to", "s3://bucket/a", env=aws(server))
    first, *others = [request.headers["Authorization"].split("/")[2] for request in server.requests]
    assert first == "us-east-1" and set(others) == {"eu-north-1"}


def test_a_server_cannot_send_us_from_region_to_region(simbench, server):
    server.fail("GET", "", [answer(301, x_amz_bucket_region=f"r{n}.x/y") for n in range(9)])
    assert "AWS_REGION" in simbench("verify", "s3://bucket/a", env=aws(server), status=3).stderr
    assert [request.headers["Authorization"].split("/")[2:4] for request in server.requests] == [
        ["us-east-1", "s3"], ["r0", "s3"]]


def test_of_an_s3_error_only_the_code_is_shown(simbench, server):
    server.fail("PUT", "", [answer(400, b"<Code>RequestTimeout</Code>"),
                            answer(400, f"<Code>ExpiredToken</Code><T>{SECRET}</T>".encode())])
    result = simbench("publish", small_archive(simbench).path, "--to", "s3://bucket/a", status=3,
                      env=aws(server, AWS_SESSION_TOKEN=SECRET))
    assert result.stderr.endswith("HTTP 400 ExpiredToken\n") and SECRET not in result.stderr


@pytest.mark.parametrize("name, value", [
    ("AWS_SECRET_ACCESS_KEY", ""), ("AWS_ACCESS_KEY_ID", ""), ("AWS_REGION", "a/b"),
    ("AWS_SESSION_TOKEN", f"{SECRET}\r\nX: y"), ("AWS_ENDPOINT_URL", "127.0.0.1"),
    ("AWS_ENDPOINT_URL", f"http://me:{SECRET}@127.0.0.1"), ("AWS_S3_ADDRESSING_STYLE", "host"),
    ("AWS_S3_ADDRESSING_STYLE", "virtual")])
def test_a_bad_aws_variable_is_named(simbench, server, name, value):
    result = simbench("verify", "s3://bucket/a", env=aws(server, **{name: value}), status=2)
    assert name in result.stderr and SECRET not in result.stderr and server.requests == []


def test_a_name_that_is_not_utf8_goes_over_http_but_not_to_s3(simbench, server):
    archive = simbench.campaign(manifest_of(case("a", "echo x >\"$(printf 'caf\\351')\"")))
    result = simbench("publish", archive.path, "--to", "s3://bucket/a", env=aws(server), status=2)
    assert "caf\\xe9" in result.stderr.lower() and server.requests == []
    publish(simbench, server, archive)
    assert server.below("/a") == files_of(archive.path)


def test_the_gateway_gets_statuses_and_only_the_figures_that_count(simbench, server):
    archive = figures_archive(simbench)
    server.fail("PUT", "", [answer(503)])
    simbench("publish", archive.path, "--pushgateway", server.url + "/", "--job", "lab")
    lines = server.files["/metrics/job/lab"].decode().splitlines()
    assert "simbench_campaign_passed 0" in lines
    assert 'simbench_campaign_cases{status="FAIL_COMMAND"} 1' in lines
    assert ('simbench_case_status{platform="host",case="bad",repetition="1",suite="correctness",'
            'status="FAIL_COMMAND"} 1') in lines
    assert sorted(float(line.split()[-1]) for line in lines
                  if line.startswith("simbench_metric_value")) == [1.5e-7, 1.5e-7, 1, 2]
    assert all(line.startswith(("# ", "simbench_")) for line in lines)
    assert not [line for line in lines if "duration" in line and "skipped" in line]


@pytest.mark.parametrize("library, cause", [("/nonexistent", "libcurl4"), ("libm.so.6", "lacks")])
def test_only_a_url_needs_libcurl(simbench, server, monkeypatch, library, cause):
    monkeypatch.setenv("SIMBENCH_LIBCURL", library)
    assert cause in publish(simbench, server, small_archive(simbench), status=3).stderr
    assert "curl" not in subprocess.check_output(["ldd", PROGRAM], text=True)
