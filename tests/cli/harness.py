"""What the tests of the real program share: running it, and reading what it leaves behind."""

import csv
import functools
import hashlib
import io
import json
import os
import subprocess
import time
import warnings
from pathlib import Path

import jsonschema

REPO = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SIMBENCH", REPO / "build" / "simbench")).resolve()
FAKES = PROGRAM.parent / "tests" / "fakes"
SANITIZED = PROGRAM.exists() and b"__asan_init" in PROGRAM.read_bytes()

# Only a hang takes this long. No test depends on how fast anything is.
PATIENCE_S = 120

# An environment in which even a host with GPUs shows none.
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "SIMBENCH_NVML": "/nonexistent"}


def sh(script, *arguments):
    """The command that runs a shell script, with `arguments` as $1 and so on."""
    return ["sh", "-c", script, "sh", *map(str, arguments)]


def fake_gpus(count, **settings):
    """The environment in which NVML shows GPUs; tests/fakes/nvidia-ml.c lists the settings."""
    return {"SIMBENCH_NVML": str(FAKES / "libnvidia-ml.so"), "FAKE_NVML_GPUS": str(count),
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(count))),
            **{f"FAKE_NVML_{name.upper()}": str(value) for name, value in settings.items()}}


def case(name, script="true", **keys):
    """A case that runs a shell script."""
    return {"id": name, "command": sh(script), **keys}


def declared(name, state="unsupported", **keys):
    """A case that the manifest declares as skipped."""
    return {"id": name, "state": state, "reason": f"why {name}", "command": [], **keys}


def metric(name="rate", **keys):
    """A metric that is found in lines such as `rate 12.5`, unless `keys` say otherwise."""
    return {"name": name, "unit": "1/s", "better": "higher", "pattern": f"^{name} (.*)$", **keys}


def manifest_of(*cases, **platform):
    """A manifest whose one platform, `host`, has these cases and keys."""
    return {"schema_version": 1, "platforms": {"host": {"cases": list(cases), **platform}}}


def wait_until(condition, what):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.005)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def read_tree(folder):
    """Everything below a folder by its relative name: a file's bytes, or None."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
            for path in Path(folder).rglob("*")}


def parse_json(text):
    """Python's own reader lets NaN and repeated keys through; this one does not."""

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"a key repeats in {pairs}"
        return dict(pairs)

    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, object_pairs_hook=unique, parse_constant=refuse)


def read_json(path):
    return parse_json(Path(path).read_text(encoding="utf-8"))


def read_csv(path):
    """The rows of a CSV file, as dictionaries. It is read at once, since it may be growing."""
    text = Path(path).read_bytes().decode()
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


@functools.lru_cache(maxsize=None)
def read_schemas():
    return {path.name: read_json(path) for path in (REPO / "results-schema").glob("*.json")}


def schema_errors(name, document):
    """How `document` departs from results-schema/NAME.schema.json."""
    schemas = read_schemas()
    schema = schemas[f"{name}.schema.json"]
    with warnings.catch_warnings():
        # Its successor is missing from the versions that Debian 12 and Ubuntu 24.04 ship.
        warnings.simplefilter("ignore", DeprecationWarning)
        resolver = jsonschema.RefResolver.from_schema(schema)
        resolver.resolve_remote = lambda uri: schemas[uri.rsplit("/", 1)[-1]]
        validator = jsonschema.validators.validator_for(schema)(schema, resolver=resolver)
        return [f"{list(error.absolute_path)}: {error.message}"
                for error in validator.iter_errors(document)]


def check_schema(name, document):
    """Asserts that `document` fits results-schema/NAME.schema.json, and returns it."""
    assert schema_errors(name, document) == []
    return document


class Archive:
    """Reads an archive's files anew at each use."""

    def __init__(self, path):
        self.path = Path(path)

    @property
    def campaign(self):
        return read_json(self.path / "campaign.json")

    @property
    def cases(self):
        return read_csv(self.path / "cases.csv")

    @property
    def metrics(self):
        return read_csv(self.path / "metrics.csv")

    @property
    def statuses(self):
        return [row["status"] for row in self.cases]

    def row(self, case):
        """The one row of cases.csv that has this id."""
        (row,) = [row for row in self.cases if row["case"] == case]
        return row

    def folder(self, case):
        return self.path / self.row(case)["directory"]

    def record(self, case):
        return read_json(self.folder(case) / "case.json")

    def attempts(self, case):
        """Each attempt.json of the case, in order."""
        folders = sorted(self.folder(case).glob("attempts/*"), key=lambda path: int(path.name))
        return [read_json(folder / "attempt.json") for folder in folders]

    def soak(self, case="soak"):
        return read_json(self.folder(case) / "soak.json")

    def stdout(self, case):
        return (self.folder(case) / "stdout.log").read_text(encoding="utf-8")

    def inventory(self, platform="host"):
        return read_json(self.path / platform / "inventory" / "inventory.json")

    def check_checksums(self):
        """sha256sum accepts the seal, and the seal has a line for each other file."""
        subprocess.run(["sha256sum", "--strict", "--quiet", "-c", "SHA256SUMS"], cwd=self.path,
                       check=True)
        files = [path for path in self.path.rglob("*") if path.is_symlink() or not path.is_dir()]
        unlisted = 1 + (self.path / "SHA256SUMS.sig").exists()
        assert (self.path / "SHA256SUMS").read_bytes().count(b"\n") == len(files) - unlisted

    def check_documents(self):
        check_schema("campaign", self.campaign)
        check_schema("manifest", read_json(self.path / "manifest.snapshot.json"))
        for path in self.path.glob("*/inventory/inventory.json"):
            check_schema("inventory", read_json(path))
        for path in self.path.glob("*/transport.json"):
            check_schema("transport", read_json(path))
        for path in self.path.glob("*/cases/*/attempts/*/attempt.json"):
            check_schema("attempt", read_json(path))
        for path in self.path.glob("*/cases/*/soak.json"):
            check_schema("soak", read_json(path))
        for row in self.cases:
            record = check_schema("case", read_json(self.path / row["directory"] / "case.json"))
            assert record["status"] == row["status"]
            assert row["reason"] or row["status"] == "RECORDED"

    def detach_from_host(self):
        """Says that the commands which printed made-up figures did little but start, so that no
        change in those is put down to the host. Under a sanitizer, starting alone takes longer."""
        for path in self.path.glob("*/cases/*/case.json"):
            record = read_json(path)
            if record.get("measurements") and record.get("resources"):
                record["resources"].update(user_s=0.001, system_s=0)
                path.write_text(json.dumps(record))
        self.reseal()

    def reseal(self):
        """Writes a correct SHA256SUMS for whatever the folder now holds."""
        (self.path / "SHA256SUMS").unlink()
        (self.path / "SHA256SUMS").write_text("".join(
            f"{hashlib.sha256(content).hexdigest()}  {name}\n"
            for name, content in sorted(read_tree(self.path).items()) if content is not None))


class Checkout:
    """A new git repository, with one committed file named `tracked`."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir()
        (self.path / "tracked").write_text("one\n")
        self.git("init")
        self.git("add", "tracked")
        self.commit()

    def git(self, *arguments):
        # Neither the user's settings nor those that a hook passes on may reach it.
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.org",
                               *arguments], cwd=self.path, env=env, check=True, text=True,
                              capture_output=True).stdout.strip()

    def commit(self):
        self.git("commit", "--allow-empty", "-m", "A change")
        self.head = self.git("rev-parse", "HEAD")


class Simbench:
    """Runs the program in one folder. `status` is the exit status to expect, or None for any."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.started = []
        self.campaigns = 0

    def write(self, content, name="manifest.json"):
        """Writes bytes or text as they are and anything else as JSON; returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=1)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *arguments, env=None, under=(), **options):
        """Starts it without waiting. `env` is added to ours, and `under` is a wrapper command."""
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
        process = subprocess.Popen([*under, str(PROGRAM), *map(str, arguments)],
                                   env={**os.environ, **(env or {})}, **options)
        self.started.append(process)
        return process

    @staticmethod
    def finish(process, status=0):
        """Waits for a started process; the result has `returncode`, `stdout` and `stderr`."""
        stdout, stderr = process.communicate(timeout=PATIENCE_S)
        assert status in (None, process.returncode), (
            f"exit status {process.returncode}, not {status}\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def __call__(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def start_campaign(self, manifest, *arguments, command="run", **options):
        """Starts `run --execute` on a manifest; returns the process and its future Archive."""
        self.campaigns += 1
        run_id = f"run{self.campaigns}"
        process = self.start(command, "--manifest", self.write(manifest), "--execute", "--output",
                             self.folder / "results", "--run-id", run_id, *arguments, **options)
        return process, Archive(self.folder / "results" / run_id)

    def campaign(self, manifest, *arguments, status=0, **options):
        """Runs a manifest to its end and audits the archive, unless the run is to be refused.

        The Archive's `output` is what `finish` returns."""
        process, archive = self.start_campaign(manifest, *arguments, **options)
        archive.output = self.finish(process, status)
        if archive.output.returncode == 2:
            assert not archive.path.exists()
        elif archive.output.returncode != 3:
            self.audit(archive)
            passed = archive.output.returncode == 0
            assert (archive.campaign["status"] == "passed") == passed
        return archive

    def audit(self, archive):
        """What must hold for every sealed archive, whatever became of its cases."""
        archive.check_checksums()
        archive.check_documents()
        self("verify", archive.path)

    def plan(self, manifest, *arguments, **options):
        """The cases of `plan --json`."""
        result = self("plan", "--manifest", self.write(manifest), "--json", *arguments, **options)
        return check_schema("plan", parse_json(result.stdout))["cases"]

    def end_started(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
                process.wait()
