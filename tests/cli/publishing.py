"""What the tests of publishing share, against the mock server and against real ones."""

import os
import subprocess

from harness import case, declared, manifest_of, metric, read_tree, sh

ODD_NAMES = ["a b", "a+b", "100%", "%41", "what?x=1&y", "#1", "k=v;w", "q'\"", "back\\slash",
             "line\nbreak", "tab\t", "é漢", "~tilde", "[*]{1,2}", "-dash", ".hidden", "at@:$!(),",
             "...", " edge "]


def isolate(monkeypatch, folder):
    """Keeps the user's credentials and proxies from the program. Downloads go to `folder`/tmp."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy") or name in (
                "NETRC", "SIMBENCH_HTTP_TOKEN", "SIMBENCH_PUSHGATEWAY_TOKEN"):
            monkeypatch.delenv(name)
    (folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    monkeypatch.setenv("HOME", str(folder))


def small_archive(simbench, *arguments, name="a", **options):
    manifest = manifest_of(case(name, "echo rate 5", metrics=[metric()]))
    return simbench.campaign(manifest, *arguments, **options)


def odd_archive(simbench, *arguments):
    """A failed campaign with odd names, empty files and folders, and a file of several MB."""
    script = ('for name; do printf %s "$name" >"./$name"; done; : >empty; mkdir -p bare "d e/f";'
              'head -c 3000000 /dev/urandom >"d e/f/large"')
    process, archive = simbench.start_campaign(
        manifest_of({"id": "odd", "command": sh(script, *ODD_NAMES)}, declared("skipped"),
                    case("no-file", artifacts=[{"path": "absent.csv"}])), *arguments)
    simbench.finish(process, 1)
    assert set(ODD_NAMES) < set(os.listdir(archive.folder("odd") / "work"))
    return archive


AWKWARD_UNIT = 'µ"} 1\nup{x="\\'
AWKWARD_KEY = 'a"b\\n,{c}'


def figures_archive(simbench):
    """A failed campaign with two figures in each of two repetitions, and awkward labels."""
    rates = metric(unit=AWKWARD_UNIT, by=["key"], pattern="^rate (.*) (.*)$")
    script = 'printf "rate %s 1.5e-7\\nrate plain {repetition}\\n" "$1"'
    return simbench.campaign(manifest_of(
        {"id": "good", "command": sh(script, AWKWARD_KEY.replace("{c}", "{{c}}")),
         "metrics": [rates], "repetitions": 2},
        case("bad", "echo rate 9; exit 1", metrics=[metric()]), declared("skipped")), status=1)


def files_of(folder):
    return {name: content for name, content in read_tree(folder).items() if content is not None}


def openssl(*arguments, **options):
    return subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True,
                          stdin=subprocess.DEVNULL, **options).stdout


def make_keys(folder, name="lab"):
    """The paths of a new Ed25519 private key and of its public key."""
    private, public = folder / f"{name}.pem", folder / f"{name}.pub.pem"
    openssl("genpkey", "-algorithm", "ed25519", "-out", private)
    openssl("pkey", "-in", private, "-pubout", "-out", public)
    return private, public
