"""simbench bench storage. A test that must measure is skipped where the host cannot: see `able`."""

import ctypes
import errno
import itertools
import mmap
import os
import resource
import struct
import tempfile
import zlib
from pathlib import Path

import pytest

from harness import (FAKES, NO_GPU, Simbench, check_schema, manifest_of, read_csv, read_json,
                     read_tree, schema_errors)

SMALL = ["--size", "2MiB", "--block-size", "64KiB", "--max-time", "1ms"]
FIGURES = ["gb_per_s", "gb_per_s_low", "gb_per_s_high", "gb_per_s_min", "gb_per_s_max",
           "mean_gb_per_s", "reads_per_s"]
IO_URING_SETUP = 425  # on every architecture
PWRITE = 18 if os.uname().machine == "x86_64" else 68
LIBC = ctypes.CDLL(None, use_errno=True)


def storage(simbench, *arguments, path="data", **options):
    return simbench("bench", "storage", "--path", path, *arguments, **options)


def measure(simbench, *arguments, **options):
    result = storage(simbench, *arguments, "--csv", "rows.csv", **options)
    return read_csv(simbench.folder / "rows.csv"), result


def own_file(path, size=2 << 20):
    """A file that starts as those do which simbench keeps, and goes on with zeroes."""
    path.write_bytes((b"simbench storage" + struct.pack("=qQ", 1, 2 << 20)).ljust(size, b"\0"))
    return path


def forbid(call, number):
    """Makes a system call fail in one child process, as a container's seccomp profile does."""
    load_call, jump_if_equal, answer = 0x20, 0x15, 0x06
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in [
        (load_call, 0, 0, 0), (jump_if_equal, 0, 1, call),
        (answer, 0, 0, 0x50000 | number), (answer, 0, 0, 0x7fff0000)]))

    def install():
        no_new_privileges, set_seccomp, zero = 38, 22, ctypes.c_long(0)
        assert LIBC.prctl(no_new_privileges, ctypes.c_long(1), zero, zero, zero) == 0
        assert LIBC.prctl(set_seccomp, ctypes.c_long(2),
                          struct.pack("HP", 4, ctypes.addressof(code))) == 0
    return install


def host_is_able(folder):
    """Whether io_uring works and direct reads reach a block device, found without simbench."""
    ring = LIBC.syscall(IO_URING_SETUP, 1, ctypes.create_string_buffer(120))
    if ring < 0:
        return False
    os.close(ring)

    def read_bytes():
        return Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0]

    try:
        descriptor = os.open(folder / "probe", os.O_RDWR | os.O_CREAT | os.O_DIRECT)
        with open(descriptor, "r+b", 0) as file:
            sector = mmap.mmap(-1, 4096)
            file.write(sector)
            before = read_bytes()
            os.preadv(file.fileno(), [sector], 0)
            return read_bytes() != before
    except OSError:
        return False


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """A small run, and whether it should have worked."""
    folder = tmp_path_factory.mktemp("trial")
    return storage(Simbench(folder), *SMALL, status=None), host_is_able(folder)


@pytest.fixture
def able(trial):
    if trial[0].returncode == 77:
        pytest.skip(trial[0].stderr)


def test_it_runs_where_it_can_and_else_says_why(trial):
    result, is_able = trial
    if is_able and "no block device" not in result.stderr and "in memory" not in result.stderr:
        assert result.returncode == 0 and result.stdout.count("passed") == 8
    else:
        assert result.returncode == 77 and not result.stdout
        assert any(word in result.stderr for word in ["io_uring", "mount", "O_DIRECT"])


@pytest.mark.parametrize("params, blocks, depths", [
    ({"depth": 1}, [4096 * 4**i for i in range(6)], [1]), ({"block_size": 8192}, [8192], [1, 32])])
def test_a_case_records_proven_rows_and_the_sidecar(simbench, able, params, blocks, depths):
    archive = simbench.campaign(manifest_of({"id": "s", "workload": "storage", "params": {
        "path": "data", "size": "8MiB", "max_time": "1ms", **params}}))
    work = archive.folder("s") / "work"
    assert archive.statuses == ["RECORDED"]
    assert sorted(read_tree(work)) == ["results.csv", "storage.json"]
    rows = read_csv(work / "results.csv")
    assert [(int(row["block_bytes"]), row["pattern"], row["mode"], int(row["depth"]))
            for row in rows] == list(itertools.product(
                blocks, ["sequential", "random"], ["direct", "buffered"], depths))
    sidecar = check_schema("storage", read_json(work / "storage.json"))
    for row in rows:
        loaded = int(row["loaded_bytes"])
        assert loaded == int(row["sample_bytes"]) * int(row["samples"])
        assert int(row["sample_bytes"]) >= int(row["block_bytes"]) * int(row["depth"])
        assert int(row["submitted_bytes"]) >= loaded
        assert int(row["drive_bytes"]) >= loaded if sidecar["device"]["counted"] else (
            not row["drive_bytes"])
        assert float(row["gb_per_s_min"]) <= float(row["mean_gb_per_s"]) <= float(
            row["gb_per_s_max"])
        assert float(row["reads_per_s"]) * int(row["block_bytes"]) == pytest.approx(
            float(row["gb_per_s"]) * 1e9, rel=1e-4)
        assert (row["result_scope"], row["drive_kind"]) == ("transfer", sidecar["device"]["kind"])
    assert work.resolve().is_relative_to(sidecar["mount"]["point"])
    assert all(schema_errors("storage", {**sidecar, key: [[]]}) for key in sidecar)


@pytest.mark.parametrize("sidecar", [None, "where.json", "./where.json", "{work}/where.json"])
def test_a_case_keeps_its_sidecar_whatever_its_cwd(simbench, able, sidecar):
    (simbench.folder / "elsewhere").mkdir()
    params = {"path": "data", "size": "64KiB", "block_size": "64KiB", "depth": 1, "mode": "direct",
              "max_time": "1ms", **({"sidecar": sidecar} if sidecar else {})}
    archive = simbench.campaign(manifest_of(
        {"id": "s", "workload": "storage", "cwd": "elsewhere", "params": params}))
    assert archive.statuses == ["RECORDED"] and not read_tree(simbench.folder / "elsewhere")
    assert (archive.folder("s") / "work" / ("where.json" if sidecar else "storage.json")).exists()


@pytest.mark.parametrize("sidecar", ["/data/where.json", "../where.json", "results.csv"])
def test_a_sidecar_that_no_archive_would_hold_is_refused_beforehand(simbench, sidecar):
    simbench.write(manifest_of({"id": "s", "workload": "storage", "params": {
        "path": "data", "sidecar": sidecar}}), "m.json")
    assert "without a folder" in simbench("validate", "--manifest", "m.json", status=2).stderr


def test_reuse_keeps_an_incompressible_file_and_never_writes_it_again(simbench, able):
    path, sidecar = simbench.folder / "data", simbench.folder / "storage.json"
    storage(simbench, *SMALL, "--reuse")
    first = path.stat()
    assert not read_json(sidecar)["file"]["reused"]
    assert len(zlib.compress(path.read_bytes())) > first.st_size == 2 << 20
    storage(simbench, *SMALL, "--reuse")
    assert read_json(sidecar)["file"]["reused"]
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (first.st_ino, first.st_mtime_ns)


def assert_no_rates(rows):
    assert rows and all(row["check"] == "failed" and not any(map(row.get, FIGURES)) for row in rows)


def test_a_wrong_last_byte_on_the_disk_gets_no_rate(simbench, able):
    storage(simbench, *SMALL, "--reuse")
    content = bytearray((simbench.folder / "data").read_bytes())
    content[-1] ^= 0x80
    simbench.write(bytes(content), "data")
    rows, result = measure(simbench, *SMALL, "--reuse", "--depth", 32, status=1)
    assert_no_rates(rows)
    assert "byte 2097151 of the file" in result.stderr


def test_a_wrong_byte_in_memory_gets_no_rate(simbench, able):
    assert_no_rates(measure(simbench, *SMALL, env={"SIMBENCH_TEST_CORRUPT": "1"}, status=1)[0])


@pytest.mark.parametrize("pattern, cause", [("sequential", "stay cached"),
                                            ("random", "came from a device")])
def test_pages_that_cannot_be_dropped_get_no_rate(simbench, able, pattern, cause):
    storage(simbench, *SMALL, "--reuse")
    with open(simbench.folder / "data", "rb") as file, mmap.mmap(
            file.fileno(), 0, prot=mmap.PROT_READ) as view:
        assert view.read().startswith(b"simbench")
        rows, result = measure(simbench, *SMALL, "--reuse", "--depth", 1, "--pattern", pattern,
                               status=1)
    assert [(row["mode"], row["check"]) for row in rows] == [("direct", "passed"),
                                                             ("buffered", "failed")]
    assert_no_rates(rows[1:])
    assert cause in result.stderr


def test_require_nvme_refuses_or_changes_the_scope(simbench, able):
    (row, *_), _ = measure(simbench, *SMALL)
    if row["drive_kind"] == "nvme":
        assert measure(simbench, *SMALL, "--require-nvme")[0][0]["result_scope"] == "nvme_transfer"
    else:
        assert "require_nvme" in storage(simbench, *SMALL, "--require-nvme", status=77).stderr


def test_a_file_that_does_not_fit_is_refused_and_removed(simbench, able):
    assert "free" in storage(simbench, "--size", 1 << 50, "--reuse", status=77).stderr
    assert "ulimit -f" in storage(
        simbench, *SMALL, "--reuse", status=77,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))).stderr
    assert read_tree(simbench.folder) == {}


def test_the_sidecar_replaces_no_other_file(simbench, able):
    simbench.write({"workload": "storage"}, "storage.json")
    result = storage(simbench, *SMALL, "--reuse", status=2)
    assert "not an earlier sidecar" in result.stderr
    assert read_json(simbench.folder / "storage.json") == {"workload": "storage"}


@pytest.mark.parametrize("path, options", [
    *((path, [option, name]) for option in ["--csv", "--sidecar"] for path, name in [
        ("kept.tmp", "kept.tmp"), ("kept.tmp", "kept"), ("kept.tmp", "here/kept.tmp"),
        ("link", "kept.tmp"), ("new", "./new"), ("new.tmp", "here/new")]),
    ("storage.json", []),
    ("new", ["--csv", "storage.json"]),
    ("new", ["--csv", "storage.json.tmp"]),
    ("new", ["--csv", "rows", "--sidecar", "rows.tmp"])])
def test_no_file_of_a_run_replaces_another(simbench, path, options):
    """An output is written as NAME.tmp first."""
    kept = own_file(simbench.folder / "kept.tmp")
    (simbench.folder / "link").symlink_to("kept.tmp")
    (simbench.folder / "here").symlink_to(".")
    before = kept.read_bytes()
    result = storage(simbench, *SMALL, "--reuse", *options, path=path, status=2)
    assert "a name of its own" in result.stderr and kept.read_bytes() == before
    assert sorted(os.listdir(simbench.folder)) == ["here", "kept.tmp", "link"]


def test_the_page_cache_holds_one_sample_at_a_time(simbench, able):
    """More would take fresh memory, and a hypervisor's faults on it would be timed."""
    (row,), _ = measure(simbench, "--size", "16MiB", "--block-size", "64KiB", "--max-time", "1ms",
                        "--reuse", "--pattern", "random", "--mode", "buffered", "--depth", 1)
    states = ctypes.create_string_buffer((16 << 20) // mmap.PAGESIZE)
    with open(simbench.folder / "data", "rb") as file, mmap.mmap(
            file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))
        assert LIBC.mincore(start, ctypes.c_size_t(len(view)), states) == 0
    cached_bytes = sum(state & 1 for state in states.raw) * mmap.PAGESIZE
    assert cached_bytes < 2 * int(row["sample_bytes"]) < int(row["loaded_bytes"])


def test_a_sidecar_that_cannot_be_written_is_refused_before_the_file_is(simbench, able):
    result = storage(simbench, *SMALL, "--reuse", "--sidecar", "absent/where.json", status=2)
    assert "cannot write the sidecar" in result.stderr and read_tree(simbench.folder) == {}


@pytest.mark.parametrize("make, options, cause", [
    (lambda path: path.write_text("precious" * 9), [], "did not create"),
    (lambda path: path.write_text("precious" * 9), ["--reuse"], "did not create"),
    (Path.touch, ["--reuse"], "did not create"),
    (Path.mkdir, ["--reuse"], "not a plain file"),
    (os.mkfifo, ["--reuse"], "not a plain file"),
    (lambda path: path.symlink_to("absent"), [], "not a plain file"),
    (own_file, [], "set reuse"),
    (own_file, ["--reuse", "--seed", 2], "size 2097152 and seed 1"),
    (lambda path: own_file(path, 8192), ["--reuse"], "has 8192 bytes"),
    (lambda path: os.truncate(own_file(path, 8192), 2 << 20), ["--reuse"], "sparse")])
def test_what_is_already_there_is_refused_and_left_alone(simbench, make, options, cause):
    make(simbench.folder / "data")
    before = read_tree(simbench.folder)
    assert cause in storage(simbench, *SMALL, *options, status=2).stderr
    assert read_tree(simbench.folder) == before


def test_tmpfs_is_refused(simbench):
    if " /dev/shm tmpfs rw" not in Path("/proc/self/mounts").read_text():
        pytest.skip("there is no tmpfs to write to")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        (simbench.folder / "link").symlink_to(folder)
        result = storage(simbench, *SMALL, "--reuse", path="link/data", status=77)
        assert "tmpfs mount '/dev/shm'" in result.stderr and not os.listdir(folder)


@pytest.mark.parametrize("number", [errno.EPERM, errno.ENOSYS])
def test_a_host_that_forbids_io_uring_is_unsupported(simbench, trial, number):
    result = storage(simbench, *SMALL, "--reuse", preexec_fn=forbid(IO_URING_SETUP, number),
                     status=77)
    assert "seccomp" in result.stderr or result.stderr == trial[0].stderr
    assert read_tree(simbench.folder) == {}


def test_a_drive_that_takes_no_direct_write_is_refused(simbench, able):
    result = storage(simbench, *SMALL, "--reuse", preexec_fn=forbid(PWRITE, errno.EINVAL),
                     status=77)
    assert "O_DIRECT write-read-compare of 64 KiB" in result.stderr
    assert read_tree(simbench.folder) == {}


def with_drive(sector_bytes):
    return {"LD_PRELOAD": str(FAKES / "libsectors.so"), "FAKE_SECTOR_BYTES": str(sector_bytes),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


@pytest.mark.parametrize("sector, block", [(4096, 4096), (16384, 65536)])
def test_a_drive_with_large_sectors_is_measured(simbench, able, sector, block):
    archive = simbench.campaign(manifest_of({"id": "s", "workload": "storage", "params": {
        "path": "data", "size": "2MiB", "max_time": "1ms", "block_size": block, "depth": 1}}),
        env=with_drive(sector))
    assert archive.statuses == ["RECORDED"]
    sidecar = check_schema("storage", read_json(archive.folder("s") / "work/storage.json"))
    assert sidecar["direct_io_probe_bytes"] == sector


def test_a_block_that_is_not_whole_sectors_is_refused(simbench, able):
    result = storage(simbench, "--size", "3MiB", "--block-size", "24KiB", env=with_drive(16384),
                     status=77)
    assert "O_DIRECT write-read-compare of 8 KiB" in result.stderr


def test_without_a_gpu_nothing_is_loaded_into_host_memory_instead(simbench):
    assert not storage(simbench, *SMALL, "--device", "cuda", env=NO_GPU, status=77).stdout
    assert read_tree(simbench.folder) == {}


@pytest.mark.parametrize("line, cause", [
    ("", "--path is required"),
    ("--path absent/data", "its folder"),
    ("--path data --size 64MiB", "more than 'size'"),
    ("--path data --size 4294967297", "got 4294967297"),
    ("--path data --size 2305843009213693952", "--size"),
    ("--path data --size 8GiB --block-size 64MiB", "limit of 1 GiB"),
    ("--path data --block-size 5000", "multiple of 4 KiB"),
    ("--path data --depth 0", "--depth")])
def test_bad_parameters_are_refused(simbench, line, cause):
    assert cause in simbench("bench", "storage", *line.split(), status=2).stderr
