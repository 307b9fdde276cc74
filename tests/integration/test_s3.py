"""Publishing to the S3 gateway of SeaweedFS, which checks every signature."""

import json
import subprocess
import urllib.error
from pathlib import Path

import pytest

from publishing import isolate, make_keys, odd_archive, small_archive
from servers import fetch, find_program, free_ports, listens, running

SECRET = "wJ/alr+hunter2:hunter2"
PARTS = ["master", "volume", "filer", "s3"]


def identity(name, *actions):
    return {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET}],
            "actions": actions}


@pytest.fixture(scope="module")
def seaweedfs(tmp_path_factory):
    """The URLs of the gateway, which has the bucket `bench`, and of that bucket's plain files."""
    folder = tmp_path_factory.mktemp("seaweedfs")
    (folder / "s3.json").write_text(json.dumps({"identities": [
        identity("writer", "Read", "Write", "List"), identity("reader", "Read")]}))
    names = [f"{part}.port{kind}" for part in PARTS for kind in ["", ".grpc"]]
    ports = dict(zip(names, free_ports(len(names))))
    with running(folder, "weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.",
                 "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
                 "-volume.max=32", "-volume.minFreeSpace=0", "-filer", "-s3", "-s3.config=s3.json",
                 "-s3.domainName=s3.localhost",
                 "-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
                 *(f"-{name}={port}" for name, port in ports.items()),
                 ready=lambda: listens(ports["s3.port"])):
        master, filer = [f"127.0.0.1:{ports[name]}.{ports[name + '.grpc']}"
                         for name in ["master.port", "filer.port"]]
        subprocess.run([find_program("weed"), "shell", f"-master={master}", f"-filer={filer}"],
                       input=b"s3.bucket.create -name bench\n", cwd=folder, env={}, check=True)
        yield (f"http://127.0.0.1:{ports['s3.port']}",
               f"http://127.0.0.1:{ports['filer.port']}/buckets/bench")
    for part in PARTS:  # it has no option to put these elsewhere
        Path(f"/tmp/seaweedfs-{part}-grpc-{ports[part + '.port.grpc']}.sock").unlink(True)


@pytest.fixture(autouse=True)
def credentials(seaweedfs, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweedfs[0])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "writer")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)


def test_an_archive_goes_there_and_back(simbench, seaweedfs, each_libcurl):
    private, public = make_keys(simbench.folder)
    archive = odd_archive(simbench, "--sign", private)
    url = "s3://bench/day=1/first run"
    simbench("publish", archive.path, "--to", url, "--replace", env={"AWS_REGION": "eu-west-3"})
    assert fetch(f"{seaweedfs[1]}/day=1/first%20run/SHA256SUMS") == (
        archive.path / "SHA256SUMS").read_bytes()
    result = simbench("verify", url, "--key", public, env={"AWS_ACCESS_KEY_ID": "reader"})
    assert result.stdout.startswith(f"{url}: verified\n")


def test_a_bucket_may_be_in_the_host_name(simbench, seaweedfs, each_libcurl):
    """The gateway stands in as the proxy too, so that no host name is looked up."""
    virtual = {"AWS_ENDPOINT_URL": "http://s3.localhost:80", "http_proxy": seaweedfs[0],
               "AWS_S3_ADDRESSING_STYLE": "virtual"}
    archive = odd_archive(simbench)
    simbench("publish", archive.path, "--to", "s3://bench/by host", "--replace", env=virtual)
    assert fetch(f"{seaweedfs[1]}/by%20host/SHA256SUMS") == (
        archive.path / "SHA256SUMS").read_bytes()
    simbench("verify", "s3://bench/by host", env=virtual)


@pytest.mark.parametrize("name, value, code", [
    ("AWS_SECRET_ACCESS_KEY", SECRET + "x", "SignatureDoesNotMatch"),
    ("AWS_ACCESS_KEY_ID", "nobody", "InvalidAccessKeyId"),
    ("AWS_ACCESS_KEY_ID", "reader", "AccessDenied")])
def test_wrong_credentials_store_nothing(simbench, name, value, code):
    result = simbench("publish", small_archive(simbench).path, "--to", "s3://bench/refused",
                      env={name: value}, status=3)
    assert code in result.stderr and SECRET not in result.stdout + result.stderr
    assert "no archive" in simbench("verify", "s3://bench/refused", status=2).stderr


def test_the_same_archive_is_welcome_and_another_needs_replace(simbench, seaweedfs):
    old, new = small_archive(simbench, name="old"), small_archive(simbench, name="new")
    to = ["--to", "s3://bench/baseline"]
    old_record = f"{seaweedfs[1]}/baseline/{old.row('old')['directory']}/case.json"
    simbench("publish", old.path, *to)
    simbench("publish", old.path, *to)
    simbench("publish", new.path, *to, status=2)
    assert json.loads(fetch(old_record))["id"] == "old"
    simbench("publish", new.path, *to, "--replace")
    report = json.loads(simbench("verify", "--json", to[1]).stdout)
    assert report["campaign"]["run_id"] == new.campaign["run_id"]
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(old_record)
