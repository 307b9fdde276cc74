"""What a soak samples outside a job's own pages, whose it takes it for, and whom it names.

These tests read the samples and the holders, and leave the verdict on them to test_soak.py."""

import functools
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from harness import NO_GPU
from test_soak import python, samples, start

KIB, MIB = 2**10, 2**20

# Each way of learning about files, as a command to put in front of simbench.
WAYS = {
    "privileged": [],
    "ordinary": ["setpriv", "--bounding-set=-sys_admin"] if os.geteuid() == 0 else [],
    "inotify": ["unshare", "--map-root-user", "sh", "-c",
                'echo 0 > /proc/sys/user/max_fanotify_groups && exec "$@"', "sh"],
}

# `sampled(column)` waits for that many new cells of a column, however seldom it is read.
HELPERS = """
import ctypes, mmap, tempfile
libc = ctypes.CDLL(None)
def cells(column):
    with open(os.environ["SAMPLES"]) as file:
        at = file.readline().rstrip().split(",").index(column)
        rows = file.read().split("\\n")[:-1]  # line by line, one being written may come in halves
        return sum(bool(row.split(",", at + 1)[at]) for row in rows)
def sampled(column, n=3, each=lambda: None):
    for _ in range(n):
        each()
        seen = cells(column)
        while cells(column) <= seen:
            time.sleep(0.01)
def leave(size=0, pause=0, **where):
    fd, path = tempfile.mkstemp(**where)
    os.write(fd, b"x" * size)
    if pause:
        time.sleep(pause)
    os.close(fd)
    return path
"""


@functools.lru_cache(maxsize=None)
def is_possible(way):
    flags = 0xC20  # FAN_REPORT_DFID_NAME | FAN_UNLIMITED_MARKS
    check = f"import ctypes; exit(ctypes.CDLL(None).fanotify_init({flags}, 0) < 0)"
    command = [sys.executable, "-c", check] if way == "privileged" else ["env", *WAYS[way], "true"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@pytest.fixture(params=WAYS)
def way(request):
    if not is_possible(request.param):
        pytest.skip(f"this user cannot run a soak the {request.param} way")
    return request.param


@pytest.fixture
def shm():
    """A prefix for names in /dev/shm, which are removed afterwards."""
    prefix = "test" + "".join(chr(ord("g") + byte % 20) for byte in uuid.uuid4().bytes) + "-"
    yield prefix
    for path in Path("/dev/shm").glob(prefix + "*"):
        path.unlink()


def run(simbench, script, *options, way="privileged", words=()):
    """Soaks a script whose TMPDIR is `scratch`, in its working folder."""
    (simbench.folder / "scratch").mkdir(exist_ok=True)
    command = [*python(HELPERS + script + "\nos._exit(0)"), *words]
    process, archive = start(simbench, command, *options, under=WAYS[way],
                             env={**NO_GPU, "TMPDIR": str(simbench.folder / "scratch")})
    assert simbench.finish(process, None).stderr == ""
    return archive


def series(archive, column):
    return [int(row[column]) for row in samples(archive) if row[column]]


def last(archive, column):
    """The very last sample may show a process that is ending."""
    return sorted(series(archive, column)[-3:])[1]


def holders(archive, resource):
    return archive.record("soak")["monitor"]["holders"].get(resource, [])


def named(archive, resource):
    return [holder.get("what") for holder in holders(archive, resource)]


def test_files_that_the_job_leaves_are_its_own(simbench, way, shm):
    archive = run(simbench, f"""
def leak():
    leave(65536, 0.03, prefix="upload-", suffix=".png")
    leave(0, 0.03, prefix="{shm}", dir="/dev/shm")
    os.unlink(leave(65536))
sampled("temp_bytes", 20, leak)
sampled("temp_bytes")
""", way=way)
    assert 5 * 64 * KIB <= last(archive, "temp_bytes") < 25 * 64 * KIB
    assert 5 * 4 * KIB <= last(archive, "shm_bytes") <= 20 * 4 * KIB
    assert named(archive, "temp_bytes")[0].endswith("/scratch/upload-*.png")
    assert named(archive, "shm_bytes") == [f"/dev/shm/{shm}*"]
    assert "python" in holders(archive, "temp_bytes")[0]["command"]


def test_a_worker_that_leaves_files_from_its_birth_is_named_and_not_its_parent(simbench):
    archive = run(simbench, """
sampled("temp_bytes")
if os.fork():
    os.wait()
else:
    sampled("temp_bytes", 20, lambda: leave(65536, 0.03))
    os.write(os.open("worker", os.O_CREAT | os.O_WRONLY), b"%d" % os.getpid())
""")
    assert holders(archive, "temp_bytes")[0]["pid"] == int((simbench.folder / "worker").read_text())


@pytest.mark.parametrize("leak, family", [
    ("leave(100)", "tmp*"), ("tempfile.mkdtemp()", "tmp*"), ("os.system('mktemp')", "tmp.*"),
    ("os.makedirs('scratch/app', exist_ok=True) or leave(dir='scratch/app')", "app/tmp*"),
    ("leave(dir='scratch/old')", "old/tmp*")])
def test_a_file_that_is_closed_at_once_is_not_missed(simbench, way, leak, family):
    """An unclaimed file counts after 10 intervals, and a holder is named for its growth in the
    later half of a soak. So the job ends only once 20 readings with a leak fit into that half."""
    (simbench.folder / "scratch" / "old").mkdir(parents=True)
    archive = run(simbench, f"""
began = resumed = time.monotonic()
sampled("temp_bytes", 15, lambda: {leak})
rows(20)
sampled("temp_bytes")
tell("cell", cells("temp_bytes") - 1)
while time.monotonic() - resumed > resumed - began:
    resumed = time.monotonic()
    sampled("temp_bytes", 20, lambda: {leak})
""", way=way)
    at = int((simbench.folder / "cell").read_text())
    found = series(archive, "temp_bytes")[at] + series(archive, "unclaimed_bytes")[at]
    assert found >= 12 * 4 * KIB
    assert any(what.endswith("/scratch/" + family)
               for what in named(archive, "temp_bytes") + named(archive, "unclaimed_bytes"))


@pytest.mark.parametrize("column", ["temp_bytes", "shm_bytes"])
def test_files_that_grow_by_just_what_the_job_wrote_are_its_own(simbench, way, shm, column):
    where = f"prefix='{shm}', dir='/dev/shm'" if column == "shm_bytes" else ""
    archive = run(simbench, f"sampled('{column}', 20, lambda: leave(2**18, {where}))", way=way)
    assert last(archive, column) >= 3 * 2**18


def test_a_neighbours_files_of_the_same_family_are_not_the_jobs(simbench, way):
    scratch = simbench.folder / "scratch"
    scratch.mkdir()
    pile_up = ("import os, sys, tempfile, time\n"
               "while True:\n"
               "    fd = tempfile.mkstemp(dir=sys.argv[1])[0]\n"
               "    os.write(fd, bytes(65536)); os.close(fd); time.sleep(0.05)")
    with subprocess.Popen([sys.executable, "-c", pile_up, scratch]) as neighbour:
        try:
            archive = run(simbench, "held = tempfile.mkstemp(); sampled('temp_bytes', 30)", way=way)
        finally:
            neighbour.kill()
    assert max(series(archive, "temp_bytes")) == 4 * KIB
    assert not any(str(scratch)[-40:] in what for what in named(archive, "unclaimed_bytes"))


def test_output_is_no_leak_wherever_it_lies(simbench):
    scratch = simbench.folder / "scratch"
    archive = run(simbench, """
folders = [".", "scratch/named", "scratch/flagged", "scratch/beats", "scratch/simbench-x"]
def work():
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
        held.append(tempfile.mkstemp(dir=folder))
    log.write(bytes(65536))
log = open("scratch/server.log", "ab", 0)
sampled("temp_bytes", 20, work)
""", "--progress", "scratch/beats", words=["scratch/named", f"--out={scratch}/flagged/model"])
    assert max(series(archive, "temp_bytes")) == 4 * KIB


def test_more_files_than_are_kept_by_name_are_counted_until_they_go(simbench):
    if not is_possible("privileged"):
        pytest.skip("only the pids show that every one is the job's")
    archive = run(simbench, """
names = [f"scratch/part-{i}" for i in range(18000)]
def latest():
    with open(os.environ["SAMPLES"]) as file:
        at = file.readline().rstrip().split(",").index("temp_bytes")
        values = [row.rstrip().split(",")[at] for row in file.read().split("\\n")[:-1]]
    return [int(value) for value in values if value][-1]
for step, goal in ((lambda name: open(name, "w").close(), len(names) * 4096), (os.unlink, 0)):
    for start in range(0, len(names), 1000):
        list(map(step, names[start:start + 1000]))
        time.sleep(0.05)
    sampled("temp_bytes", 4)
    for _ in range(40):  # A slow monitor takes the events a few hundred at a time.
        if latest() != goal:
            sampled("temp_bytes", 1)
""")
    assert max(series(archive, "temp_bytes")) == 18000 * 4 * KIB
    assert last(archive, "temp_bytes") == 0


def test_a_watched_folder_need_not_exist_yet(simbench):
    archive = run(simbench, """
sampled("watched_bytes")
os.makedirs("spool/mail")
sampled("watched_bytes", 30, lambda: leave(65536, prefix="letter-", dir="spool/mail"))
sampled("watched_bytes")
""", "--watch", "spool")
    assert series(archive, "watched_bytes")[0] == 0
    assert 30 * 64 * KIB < last(archive, "watched_bytes") < 31 * 64 * KIB
    assert named(archive, "watched_bytes")[0].endswith("/spool/mail/letter-*")


def test_deleted_files_and_memfds_count_once_whether_open_or_mapped(simbench):
    archive = run(simbench, """
opened = tempfile.TemporaryFile(buffering=0)
both, mapped = os.memfd_create("a"), os.memfd_create("b")
opened.write(bytes(2**20))
os.ftruncate(both, 2**21), os.ftruncate(mapped, 2**22)
held += [os.dup(opened.fileno()), mmap.mmap(both, 0), mmap.mmap(both, 0)]
libc.mmap(None, ctypes.c_size_t(2**22), 3, mmap.MAP_SHARED, mapped, ctypes.c_long(0))
os.close(mapped)
child = os.fork()
sampled("deleted_bytes", 6)
os.wait() if child else os._exit(0)
""")
    assert last(archive, "deleted_bytes") == 7 * MIB


@pytest.mark.parametrize("segment", [
    "mmap.mmap(-1, size)",
    "(ctypes.c_char * size).from_address(attach(libc.shmget(0, size, 0o600)))",
    "mmap.mmap(sized(tempfile.mkstemp(prefix=sys.argv[1], dir='/dev/shm')[0]), 0)"])
def test_touching_a_fixed_shared_segment_is_no_growth(simbench, segment, shm):
    archive = run(simbench, f"""
size = 2**26
def attach(number):
    libc.shmat.restype = ctypes.c_void_p
    address = libc.shmat(number, None, 0)
    libc.shmctl(number, 0, None)
    return address
def sized(fd):
    os.ftruncate(fd, size)
    return fd
segment = {segment}
for start in range(0, size, 2**23):
    segment[start:start + 2**23:4096] = b"x" * 2**11
    sampled("shm_bytes", 1)
sampled("memory_bytes")
""", words=[shm])
    sizes = [size for size in series(archive, "shm_bytes") if size > 4 * KIB]
    assert set(sizes[:-1]) == {64 * MIB}
    assert max(series(archive, "memory_bytes")) < 32 * MIB


def test_ever_more_shared_segments_are_seen_even_detached(simbench):
    archive = run(simbench, """
numbers = []
try:
    sampled("shm_bytes", 30, lambda: (numbers.append(libc.shmget(0, 2**20, 0o600)),
                                      held.append(mmap.mmap(-1, 2**19))))
    sampled("shm_bytes")
finally:
    for number in numbers:
        libc.shmctl(number, 0, None)
""")
    assert max(series(archive, "shm_bytes")) == 45 * MIB
    assert named(archive, "shm_bytes") == ["detached System V shared memory",
                                           "anonymous shared memory"]


@pytest.mark.parametrize("size", [64 * MIB, 320 * MIB])
def test_pages_that_were_given_back_are_not_memory(simbench, size):
    archive = run(simbench, f"""
heap = mmap.mmap(-1, {size}, mmap.MAP_PRIVATE)
heap[::4096] = b"x" * (len(heap) // 4096)
sampled("memory_bytes")
heap.madvise(mmap.MADV_FREE)
sampled("memory_bytes", 8)
""")
    assert max(series(archive, "memory_bytes")) > size and last(archive, "memory_bytes") < 32 * MIB


CLOSED_BY_PEER = """
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1])
def connect():
    client = socket.create_connection(server.getsockname())
    server.accept()[0].close()
    return client
"""


@pytest.mark.parametrize("leak, what", [
    ("connect()", "TCP socket in CLOSE_WAIT to port {port}"),
    ("socket.socket()", "TCP socket that is not connected"),
    ("socket.socketpair()", "Unix socket"), ("os.pipe()", "pipe"), ("os.eventfd(0)", "eventfd"),
    ("os.memfd_create('frame')", "memfd:frame"),
    ("open(f'part-{len(held)}.bin', 'w')", "/part-*.bin")])
def test_a_leak_of_descriptors_names_what_they_point_to(simbench, leak, what):
    archive = run(simbench, CLOSED_BY_PEER + f"""
print(os.getpid())
sampled("fds_file", 10, lambda: held.append({leak}))
""")
    port, pid = archive.stdout("soak").split()
    first = holders(archive, "fds")[0]
    assert first["pid"] == int(pid) and first["what"].endswith(what.format(port=port))


def test_a_leak_of_mappings_names_what_is_mapped(simbench):
    simbench.write("x", "table.db")
    archive = run(simbench, """
file = open("table.db")
sampled("mappings", 20, lambda: held.extend(
    mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) for _ in range(5)))
""")
    assert named(archive, "mappings")[0].endswith("/table.db")
