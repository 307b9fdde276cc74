"""Tests of the real program, which $SIMBENCH names. Shared helpers are in harness.py."""

import os
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("harness", "remote")

from harness import Checkout, Simbench  # noqa: E402 (it must follow the line above)
from mock_server import MockServer  # noqa: E402
from publishing import isolate  # noqa: E402
from remote import SSH  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--ends-only", action="store_true",
                     help="of a test with many variants, run the first and the last")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--ends-only", False):
        variants = {}
        for item in items:
            variants.setdefault((item.path, item.originalname), []).append(item)
        left_out = {item for alike in variants.values() for item in alike[1:-1]}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """Children inherit what `nohup` or `&` made us ignore, but exec resets a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def simbench(tmp_path):
    """The program, in an empty folder: `simbench("plan", "--json", status=0).stdout`."""
    program = Simbench(tmp_path)
    yield program
    program.end_started()


@pytest.fixture
def fake_ssh(simbench, monkeypatch):
    """Every host is this one. Cases that are still gated at the end are let go."""
    simbench.write(SSH, "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{simbench.folder / 'bin'}:{os.environ['PATH']}")
    yield
    for path in simbench.folder.rglob("*.pids"):
        path.with_suffix(".go").touch()


@pytest.fixture
def checkout(tmp_path):
    """A clean git checkout, at `source` in the program's folder."""
    return Checkout(tmp_path / "source")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A MockServer, in an environment without credentials. No download may be left behind."""
    isolate(monkeypatch, tmp_path)
    with MockServer() as mock:
        yield mock
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    """The environment of a locale with a decimal comma."""
    folder = tmp_path_factory.mktemp("locale")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"}
