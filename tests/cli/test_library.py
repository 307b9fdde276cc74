"""Programs that use the installed libsimrt: how they link it, and which CPUs their engines get."""

import contextlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE_S, PROGRAM, REPO
from test_manuals import install

CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def output(*command, **env):
    result = subprocess.run(command, env={"PATH": os.environ["PATH"], **env}, text=True,
                            stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_S)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder, built = tmp_path_factory.mktemp("library") / "a prefix", Path(PROGRAM).parent
    if re.search(" __[at]san_", output("nm", "-D", built / "libsimrt.so")):
        pytest.skip("the library needs a sanitizer")
    nvcc = re.search(r"\S*nvcc\S*", (built / "settings").read_text())
    cuda = [f"NVCC={nvcc[0]}", "CUDA=1"] if nvcc else []
    assert install("", PROGRAM, "install", f"PREFIX={folder}", *cuda).returncode == 0
    return folder


def build(prefix, folder, package, source, *options):
    flags = output("pkg-config", "--cflags", "--libs", package,
                   PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    output("cc", REPO / source, *shlex.split(flags), *options, "-o", folder / "program")
    return folder / "program"


def test_the_shared_library_exports_what_the_header_declares(prefix):
    header = re.sub(r"/\*.*?\*/", "", (prefix / "include/simrt.h").read_text(), flags=re.S)
    defined = re.findall(r" T (\w+)", output("nm", prefix / "lib/libsimrt.a"))
    exported = output("nm", "-D", "--defined-only", "--format=posix", prefix / "lib/libsimrt.so")
    public = {name for name in defined if re.search(rf"\b{name}\s*\(", header)}
    assert "simrt_engine_open" in public
    assert {line.split()[0] for line in exported.splitlines()} == public


@pytest.mark.parametrize("package, is_shared", [("simrt", False), ("simrt-shared", True)])
def test_a_program_runs_from_any_prefix_without_a_variable(prefix, tmp_path, package, is_shared):
    program = build(prefix, tmp_path, package, "examples/round_trip.c")
    assert output(program) == "there and back again\n"
    assert ("[libsimrt.so.0]" in output("readelf", "-d", program)) == is_shared


def test_cmake_finds_a_staged_tree_that_was_moved(prefix, tmp_path):
    assert install(tmp_path / "stage", PROGRAM, "install").returncode == 0
    moved = (tmp_path / "stage/opt/sb").rename(tmp_path / "moved tree")
    output("cmake", "-S", moved / "share/doc/simbench/examples", "-B", tmp_path / "build",
           f"-DCMAKE_PREFIX_PATH={moved}")
    output("cmake", "--build", tmp_path / "build", "--target", "round_trip")
    assert output(tmp_path / "build/round_trip") == "there and back again\n"


@pytest.fixture(scope="module", params=[("simrt", "-lgomp"), ("simrt-shared", "-lgomp"),
                                        ("simrt-shared", "-l:libomp.so.5")], ids=" ".join)
def with_openmp(request, prefix, tmp_path_factory):
    package, runtime = request.param
    return build(prefix, tmp_path_factory.mktemp("openmp"), package, "tests/cli/placed.c",
                 "-fopenmp", "-Wl,--as-needed", runtime)


@needs_two_cpus
@pytest.mark.parametrize("env", [
    {"OMP_PROC_BIND": "true"}, {"OMP_PROC_BIND": "spread", "OMP_NUM_THREADS": "1"},
    {"OMP_PLACES": "threads"}], ids=str)
@pytest.mark.parametrize("given", [CPUS[:2], CPUS[-1:]], ids=len)
def test_openmp_neither_narrows_nor_widens_the_mask(with_openmp, env, given):
    start = ["taskset", "-c", ",".join(map(str, given)), with_openmp]
    own, *workers = output(*start, str(len(given)), **env).splitlines()
    assert own == "1" and sorted(map(int, workers)) == given
    refusal = subprocess.run([*start, str(len(given) + 1)], env={**os.environ, **env},
                             stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert f"this process may use {len(given)}" in refusal.stderr


@needs_two_cpus
def test_a_list_that_overrides_taskset_does_not_widen_an_engine(with_openmp):
    lines = output("taskset", "-c", str(CPUS[0]), with_openmp, "0",
                   GOMP_CPU_AFFINITY=f"{CPUS[0]},{CPUS[1]}").split()
    assert lines == ["1", str(CPUS[0])]


@needs_two_cpus
def test_processes_that_start_together_take_different_cpus(prefix, tmp_path):
    """Other engines come and go on this host. To outweigh them, many start at once."""
    program, each = build(prefix, tmp_path, "simrt-shared", "tests/cli/placed.c"), 12
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(subprocess.Popen(
            ["taskset", "-c", f"{CPUS[0]},{CPUS[1]}", program, "1"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE)) for _ in range(2 * each)]
        taken = [[int(process.stdout.readline()) for _ in range(2)][1] for process in started]
    assert min(taken.count(cpu) for cpu in CPUS[:2]) >= each // 2
