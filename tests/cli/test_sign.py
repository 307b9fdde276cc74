"""`run --sign` and `verify --key`."""

import re
import signal
import subprocess

import pytest

from harness import REPO, case, check_schema, manifest_of, parse_json, read_tree, wait_until
from publishing import make_keys, openssl, small_archive


@pytest.fixture
def keys(tmp_path):
    return make_keys(tmp_path)


def verify(simbench, archive, *arguments, status=0):
    result = simbench("verify", archive.path, "--json", *arguments, status=status)
    return check_schema("verify", parse_json(result.stdout))


def test_the_command_in_the_manual_checks_a_signature(simbench, keys):
    archive = small_archive(simbench, "--sign", keys[0])
    page = (REPO / "docs" / "publishing.md").read_text(encoding="utf-8")
    (command,) = re.findall(r"^openssl pkeyutl (?:.*\\\n)*.*", page, re.MULTILINE)
    command = command.replace("ARCHIVE", "results/run1")
    assert subprocess.run(command, shell=True, cwd=simbench.folder).returncode == 0
    with open(archive.path / "SHA256SUMS", "a") as seal:
        seal.write("\n")
    assert subprocess.run(command, shell=True, cwd=simbench.folder).returncode == 1


def test_a_signature_by_openssl_is_valid_and_is_not_called_so_unchecked(simbench, keys):
    archive = small_archive(simbench)
    assert verify(simbench, archive)["signature"] == "none"
    openssl("pkeyutl", "-sign", "-rawin", "-inkey", keys[0], "-in", "SHA256SUMS", "-out",
            "SHA256SUMS.sig", cwd=archive.path)
    assert verify(simbench, archive)["signature"] == "unchecked"
    assert "Signature: unchecked" in simbench("verify", archive.path).stdout
    assert verify(simbench, archive, "--key", keys[1])["signature"] == "valid"
    assert "Signature: valid" in simbench("verify", archive.path, "--key", keys[1]).stdout


@pytest.mark.parametrize("change, problem", [
    (lambda signature: None, "not signed"), (lambda signature: b"", "64 bytes"),
    (lambda signature: signature + b"\n", "64 bytes"),
    (lambda signature: bytes([signature[0] ^ 1]) + signature[1:], "another key")])
def test_a_bad_signature_is_untrusted(simbench, keys, change, problem):
    archive = small_archive(simbench, "--sign", keys[0])
    path = archive.path / "SHA256SUMS.sig"
    signature = change(path.read_bytes())
    path.unlink()
    if signature is not None:
        path.write_bytes(signature)
    report = verify(simbench, archive, "--key", keys[1], status=1)
    assert report["integrity"] == "untrusted" and problem in report["problems"][0]


def test_another_key_an_edit_and_a_new_seal_are_all_refused(simbench, keys):
    archive = small_archive(simbench, "--sign", keys[0])
    other = make_keys(simbench.folder, "other")[1]
    assert verify(simbench, archive, "--key", other, status=1)["integrity"] == "untrusted"
    signature = (archive.path / "SHA256SUMS.sig").rename(simbench.folder / "kept")
    (archive.path / "added").write_text("x")
    assert verify(simbench, archive, "--key", keys[1], status=1)["integrity"] == "altered"
    archive.reseal()
    signature.rename(archive.path / "SHA256SUMS.sig")
    assert verify(simbench, archive)["verified"]
    assert verify(simbench, archive, "--key", keys[1], status=1)["integrity"] == "untrusted"


@pytest.mark.parametrize("signs_again", [True, False])
def test_an_interrupted_run_is_signed_and_a_resume_needs_the_key(simbench, keys, signs_again):
    hold = case("hold", "test -e {repo}/held || { touch {repo}/held; sleep 300; }")
    process, archive = simbench.start_campaign(manifest_of(hold), "--sign", keys[0])
    wait_until((simbench.folder / "held").exists, "the case")
    process.send_signal(signal.SIGINT)
    simbench.finish(process, 130)
    assert verify(simbench, archive, "--key", keys[1])["campaign"]["status"] == "interrupted"
    result = simbench("run", "--resume", archive.path, "--execute",
                      *(["--sign", keys[0]] if signs_again else []))
    assert ("loses its signature" in result.stderr) != signs_again
    verify(simbench, archive, "--key", keys[1], status=0 if signs_again else 1)


def test_a_resume_signs_a_finished_archive_but_no_altered_one(simbench, keys):
    archive = small_archive(simbench)
    resume = ["run", "--resume", archive.path, "--sign"]
    before = read_tree(archive.path)
    simbench(*resume, keys[0])
    assert read_tree(archive.path) == before
    simbench(*resume, "/dev/stdin", "--execute", under=["sh", "-c", 'cat "$0" | "$@"', keys[0]])
    assert verify(simbench, archive, "--key", keys[1])["signature"] == "valid"
    (archive.path / "SHA256SUMS.sig").unlink()
    (archive.path / "cases.csv").write_text("")
    simbench(*resume, keys[0], "--execute", status=1)
    assert not (archive.path / "SHA256SUMS.sig").exists()


@pytest.mark.parametrize("recipe, cause", [
    (["genpkey", "-algorithm", "ed25519", "-aes128", "-pass", "pass:word"], "passphrase"),
    (["genpkey", "-algorithm", "ed448"], "not an Ed25519 private key"),
    (["genpkey", "-algorithm", "x25519"], "not an Ed25519 private key"),
    (["pkey", "-in", "lab.pem", "-pubout"], "not an Ed25519 private key"),
    (["rand", "99"], "not an Ed25519 private key"), (None, "cannot read")])
def test_a_bad_key_is_refused_before_anything_runs(simbench, keys, recipe, cause):
    if recipe:
        simbench.write(openssl(*recipe, cwd=simbench.folder), "bad.pem")
    archive = simbench.campaign(manifest_of(case("a")), "--sign", "bad.pem", status=2)
    assert cause in archive.output.stderr and archive.output.stderr.count("\n") == 1


def test_a_private_key_is_never_shown_kept_or_taken_for_a_public_one(simbench, keys):
    pem = keys[0].read_text()
    archive = small_archive(simbench, "--sign", keys[0])
    refused = simbench("run", f"--sign={pem}", status=2).stderr
    mistaken = simbench("verify", archive.path, "--key", keys[0], status=2).stderr
    assert "not its contents" in refused and "-pubout" in mistaken
    assert pem.splitlines()[1] not in refused + mistaken + str(read_tree(archive.path))
