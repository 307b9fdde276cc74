"""The heaps of real runtimes, against the figures that the runtimes give themselves.

Each program first fills a heap and frees most of it. For each line in the pipe `gate`, it then
leaks inside that heap, and prints its own figure. No test depends on how fast this host is."""

import os
import subprocess
import sys

import pytest

from harness import NO_GPU, Archive, read_csv, wait_until

MIB = 1 << 20
HEAPS = ["malloc_bytes", "python_blocks", "torch_cuda_bytes", "node_heap_bytes", "go_heap_bytes",
         "jvm_heap_bytes"]

C = r"""
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void *volatile kept[20000];
void *hold(void *unused) {
    for (int i = 0; i < 20000; i++) kept[i] = malloc(i % 7 ? 2000 : 40 + i % 300);
    for (int i = 0; i < 20000; i++) if (i % 10) free(kept[i]);
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, hold, NULL);
    pthread_join(thread, NULL);
    hold(NULL);
    kept[0] = malloc(8 << 20);
    FILE *gate = fopen("gate", "r");
    while (fgetc(gate) != EOF) {
        for (int i = 0; i < 4096; i++) kept[1] = malloc(1024);
        struct mallinfo2 info = mallinfo2();
        printf("%zu\n", info.uordblks + info.hblkhd);
        fflush(stdout);
    }
}
"""

# It never rests, so the figure comes from stretches of the list that are remembered.
HOLES = r"""
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>
void *volatile kept[100000];
int main(void) {
    for (int i = 0; i < 100000; i++) kept[i] = malloc(200);
    for (int i = 0; i < 50000; i++) free(kept[i * 7919 % 50000 * 2]);
    for (int gate = open("gate", O_RDONLY | O_NONBLOCK);; usleep(2000))
        if (read(gate, &(char){0}, 1) == 1) {
            for (int i = 0; i < 4096; i++) kept[0] = malloc(200);
            struct mallinfo2 info = mallinfo2();
            printf("%zu\n", info.uordblks + info.hblkhd);
            fflush(stdout);
        }
}
"""

PYTHON = """
import sys
kept = [str(i) for i in range(500000)][::50]
for _ in open("gate"):
    kept.extend(str(i) for i in range(100000))
    print(sys.getallocatedblocks(), flush=True)
"""

NODE = """
const fs = require("fs"), kept = [], gate = fs.openSync("gate");
Array.from({length: 500000}, (_, i) => ({i}));
while (fs.readSync(gate, Buffer.alloc(1))) {
    kept.push(Array.from({length: 100000}, (_, i) => ({i})), Buffer.alloc(4 << 20));
    gc(); gc();
    const usage = process.memoryUsage();
    fs.writeSync(1, `${usage.heapUsed + usage.external}\\n`);
}
"""

GO = """
package main
import ("fmt"; "os"; "runtime"; "time")
var kept [][]byte
func main() {
    kept = append(kept, make([]byte, 64<<20))
    kept = nil
    gate, _ := os.Open("gate")
    for line := make([]byte, 1); ; {
        if count, _ := gate.Read(line); count == 0 { return }
        kept = append(kept, make([]byte, 8<<20))
        for ; len(os.Args) > 1; time.Sleep(10 * time.Millisecond) {
            kept = append(kept, make([]byte, 32<<10))
        }
        var stats runtime.MemStats
        runtime.GC()
        runtime.ReadMemStats(&stats)
        fmt.Println(stats.HeapAlloc)
    }
}
"""

JAVA = """
public class Leak {
    static java.util.List<byte[]> kept = new java.util.ArrayList<>();
    static byte[] garbage;
    public static void main(String[] arguments) throws Exception {
        var gate = new java.io.FileInputStream("gate");
        for (; arguments.length > 0; Thread.sleep(10))
            for (int i = 0; i < 1000; i++) {
                garbage = new byte[1008];
                if (i < 50) kept.add(garbage);
            }
        while (gate.read() >= 0) {
            for (int i = 0; i < 16384; i++) kept.add(new byte[1008]);
            for (int i = 0; i < 3; i++) System.gc();
            System.out.println(kept.size() * 1024L + (1 << 20));
        }
    }
}
"""

# What simbench reads of libc10_cuda.so: two GPUs, of which the second is in use.
TORCH = r"""
#include <stdint.h>
#include <stdlib.h>
struct stat { int64_t current, peak, allocated, freed; };
struct device { char mutex[40]; struct stat stats[9][3]; };
const char *type[] = {0, "N3c104cuda20CUDACachingAllocator" KIND "E"};
const void *methods[] = {0, type, 0};
struct { const void *methods; char rest[22000]; struct device **vector[3]; } native = {methods + 2};
void *_ZN3c104cuda20CUDACachingAllocator9allocatorE = &native;
static void add(int kind, int64_t amount) {
    for (int pool = 0; pool < 3; pool += 2) {
        struct stat *stat = &native.vector[0][1]->stats[kind][pool];
        stat->peak = stat->allocated = stat->current += amount;
    }
}
int leak(void) {
    if (!native.vector[0]) {
        struct device **devices = native.vector[0] = malloc(2 * sizeof *devices);
        for (int i = 0; i < 2; i++) devices[i] = calloc(1, sizeof **devices);
        native.vector[1] = native.vector[2] = devices + 2;
        add(1, 1), add(5, 1 << 30);
    }
    add(0, 1), add(4, 4 << 20);
    return (int)native.vector[0][1]->stats[4][0].current;
}
"""

# As under Yama, the sampler may not open the memory of a process. With REFUSE_ALL, nobody may.
YAMA = r"""
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
int open64(const char *path, int flags, ...) {
    char name[16];
    va_list rest;
    va_start(rest, flags);
    prctl(PR_GET_NAME, name);
    if (fnmatch("/proc/*/mem", path, 0) || (strcmp(name, "sb-sampler") && !getenv("REFUSE_ALL")))
        return openat(AT_FDCWD, path, flags, va_arg(rest, int));
    errno = EACCES;
    return -1;
}
"""


def build(folder, name, source, *flags):
    subprocess.run(["cc", "-x", "c", "-", "-pthread", "-o", folder / name, *flags], input=source,
                   text=True, check=True)
    return str(folder / name)


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    (folder / "Leak.java").write_text(JAVA)
    subprocess.run(["javac", "Leak.java"], cwd=folder, check=True)
    return ["java", "-Xms256m", "-Xmx256m", "-cp", str(folder)]


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    (folder / "leak.go").write_text(GO)
    subprocess.run(["go", "build", "-ldflags=-s -w", "leak.go"], cwd=folder, check=True,
                   env={**os.environ, "GOCACHE": str(folder / "cache")})
    return str(folder / "leak")


class Soak:
    def __init__(self, simbench, command, *options, env=None):
        self.simbench, self.archive = simbench, Archive(simbench.folder / "results" / "run")
        os.mkfifo(simbench.folder / "gate")
        self.gate = os.open(simbench.folder / "gate", os.O_RDWR)
        self.process = simbench.start("soak", "--output", "results", "--run-id", "run",
                                      "--interval", "10ms", *options, "--", *command,
                                      env={**NO_GPU, **(env or {})})

    def cells(self, column):
        path = self.archive.path / "local/cases/1-soak/samples.csv"
        return [row[column] for row in read_csv(path)] if path.exists() else []

    def values(self, column):
        return [float(cell) for cell in self.cells(column) if cell]

    def wait_for_rows(self, count):
        count += len(self.cells("elapsed_s"))
        wait_until(lambda: len(self.cells("elapsed_s")) >= count, "more samples")

    def leak(self):
        os.write(self.gate, b"\n")
        return int(self.process.stdout.readline())

    def expect(self, column, amount, within):
        wait_until(lambda: any(abs(value - amount) <= within for value in self.values(column)[-1:]),
                   f"{column} to be {amount}")

    def follows(self, column, within):
        for _ in range(3):
            self.expect(column, self.leak(), within)

    def finish(self):
        """Returns the warnings about heaps."""
        self.process.terminate()
        assert self.simbench.finish(self.process, None).stderr == ""
        os.close(self.gate)
        return [each for each in self.archive.soak()["warnings"] if " is not known: " in each]


@pytest.mark.parametrize("flags", [[], ["-static", "-s"]])
def test_malloc_is_read_in_every_arena(simbench, flags):
    soak = Soak(simbench, [build(simbench.folder, "leak", C, *flags)])
    soak.follows("malloc_bytes", 8192)
    assert soak.finish() == []
    assert {value for column in HEAPS[1:] for value in soak.values(column)} == {0}


def test_a_leak_into_many_holes_is_followed_while_the_program_runs(simbench):
    soak = Soak(simbench, [build(simbench.folder, "leak", HOLES)])
    soak.follows("malloc_bytes", 8192)
    assert soak.finish() == []


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="its layout is known only there")
def test_jemalloc_is_read_under_the_users_own_preload(simbench):
    script = """
from ctypes import CDLL, byref, c_size_t
mallctl, size, allocated, kept = CDLL(None).mallctl, c_size_t(8), c_size_t(1), []
for _ in open("gate"):
    kept += [bytes(1000) for _ in range(4000)], bytes(50000), bytes(9 << 20)
    mallctl(b"epoch", None, None, byref(allocated), size)
    mallctl(b"stats.allocated", byref(allocated), byref(size), None, c_size_t(0))
    print(allocated.value, flush=True)
"""
    soak = Soak(simbench, ["env", "LD_PRELOAD=libjemalloc.so.2", sys.executable, "-c", script])
    soak.follows("malloc_bytes", MIB / 4)
    assert soak.finish() == []


@pytest.mark.parametrize("before, flags", [([], []), (["env", "-i"], ["-I", "-S"])])
def test_python_is_read_whatever_its_environment(simbench, before, flags):
    soak = Soak(simbench, [*before, sys.executable, *flags, "-c", PYTHON])
    soak.follows("python_blocks", 2000)
    assert soak.finish() == []


def test_what_a_busy_python_frees_all_over_its_heap_is_seen_at_once(simbench):
    script = """
import os, select
kept, gate = [str(i) for i in range(1000000)], os.open("gate", os.O_RDONLY)
pins = kept[::20]
print(0, flush=True)
while not select.select([gate], [], [], 0.001)[0]: pass
del kept
while True: select.select([], [], [], 0.001)
"""
    soak = Soak(simbench, [sys.executable, "-c", script])
    soak.process.stdout.readline()
    soak.expect("python_blocks", 1000000, 100000)
    count = len(soak.values("python_blocks"))
    wait_until(lambda: len(soak.values("python_blocks")) > count + 10, "the arenas to rest")
    os.write(soak.gate, b"\n")
    soak.expect("python_blocks", 50000, 50000)
    soak.finish()
    assert len({each for each in soak.values("python_blocks")[count:] if 2e5 < each < 9e5}) < 5


def test_node_is_read_with_its_buffers(simbench):
    soak = Soak(simbench, ["node", "--expose-gc", "-e", NODE])
    soak.follows("node_heap_bytes", 1.5 * MIB)
    assert soak.finish() == []


def test_a_worker_thread_of_node_is_read(simbench):
    script = "new (require('worker_threads').Worker)(process.argv[1], {eval: true})"
    soak = Soak(simbench, ["node", "--expose-gc", "-e", script, NODE])
    least = [soak.leak() for _ in range(4)][-1]
    wait_until(lambda: max(soak.values("node_heap_bytes"), default=0) > least - 4 * MIB, "it")
    assert soak.finish() == []


@pytest.mark.parametrize("percent", ["100", "37", "off"])
def test_a_stripped_go_program_is_read(simbench, go, percent):
    soak = Soak(simbench, ["env", f"GOGC={percent}", go])
    soak.follows("go_heap_bytes", MIB / 4)
    assert soak.finish() == []


@pytest.mark.parametrize("flags", [
    "-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC -XX:+PerfDisableSharedMem",
    "-XX:+UseZGC"])
def test_a_jvm_is_read_under_any_name(simbench, java, flags):
    soak = Soak(simbench, ["bash", "-c", 'exec -a server "$@"', "-", *java, *flags.split(), "Leak"])
    soak.follows("jvm_heap_bytes", (15 if "ZGC" in flags else 4) * MIB)  # ZGC counts whole pages
    # A reading may come between two of its collections.
    assert [each for each in soak.finish() if "without a full collection" not in each] == []


def test_a_heap_that_grows_without_a_full_collection_is_not_known(simbench, java):
    soak = Soak(simbench, [*java, "-XX:+UseSerialGC", "-Xmn8m", "-Xms1g", "-Xmx1g", "Leak", "on"])
    wait_until(lambda: any(soak.values("jvm_heap_bytes")), "the heap")
    wait_until(lambda: set(soak.cells("jvm_heap_bytes")[-200:]) == {""}, "empty cells")
    assert "without a full collection" in soak.finish()[0]


@pytest.mark.parametrize("column", ["go_heap_bytes", "jvm_heap_bytes"])
def test_a_heap_that_grows_without_any_collection_is_not_known(simbench, go, java, column):
    soak = Soak(simbench, ["env", "GOGC=off", go, "on"] if column == "go_heap_bytes" else
                [*java, "-XX:+UseSerialGC", "-Xmn1g", "-Xms2g", "-Xmx2g", "Leak", "on"])
    os.write(soak.gate, b"\n")
    wait_until(lambda: soak.values(column) and set(soak.cells(column)[-200:]) == {""}, "no figure")
    assert "without a full collection" in soak.finish()[0]


def fake_torch(simbench, kind):
    build(simbench.folder, "libc10_cuda.so", TORCH, "-shared", "-fPIC", f'-DKIND="{kind}"')
    return [sys.executable, "-c", "import ctypes; torch = ctypes.CDLL('./libc10_cuda.so')\n"
            "for _ in open('gate'): print(torch.leak(), flush=True)"]


def test_torch_is_read_once_it_has_tensors(simbench):
    soak = Soak(simbench, fake_torch(simbench, "6Native22NativeCachingAllocator"))
    soak.expect("torch_cuda_bytes", 0, 0)
    soak.follows("torch_cuda_bytes", 0)
    assert soak.finish() == []


def test_a_fork_counts_only_what_it_adds(simbench):
    script = """
import os, sys
kept = [str(i) for i in range(300000)]
if os.fork():
    os.wait()
""" + PYTHON.replace('kept = [str(i) for i in range(500000)][::50]', "")
    soak = Soak(simbench, [sys.executable, "-c", script])
    wait_until(lambda: "2" in soak.cells("processes"), "the fork")
    soak.wait_for_rows(3 * len(soak.cells("processes")) + 50)
    soak.follows("python_blocks", 2000)
    assert max(soak.values("python_blocks")) < 700000 and soak.finish() == []


def test_short_lived_children_are_left_out(simbench):
    script = """
import subprocess, sys
for _ in open("gate"):
    subprocess.run([sys.executable, "-S", "-c", "kept = [str(i) for i in range(100000)]"])
    print(sys.getallocatedblocks(), flush=True)
"""
    soak = Soak(simbench, [sys.executable, "-c", script])
    soak.leak()
    soak.wait_for_rows(4 * len(soak.cells("processes")) + 100)
    first = len(soak.values("python_blocks"))
    soak.follows("python_blocks", 2000)
    values = soak.values("python_blocks")[first:]
    assert max(values, default=0) - min(values, default=0) < 2000 and soak.finish() == []


@pytest.mark.parametrize("column", ["python_blocks", "torch_cuda_bytes", "jvm_heap_bytes",
                                    "malloc_bytes"])
def test_a_heap_that_cannot_be_read_is_reported(simbench, java, column):
    python = [sys.executable, "-c", PYTHON]
    soak = Soak(simbench, {
        "python_blocks": ["env", "PYTHONMALLOC=malloc", *python],
        "torch_cuda_bytes": fake_torch(simbench, "24CudaMallocAsyncAllocator"),
        "jvm_heap_bytes": [*java, "-XX:-UsePerfData", "Leak"],
        "malloc_bytes": ["env", "LD_PRELOAD=libtcmalloc_minimal.so.4", *python]}[column])
    soak.leak()
    soak.wait_for_rows(2 * len(soak.cells(column)) + 50)
    wait_until(lambda: "0" in soak.cells(column)[-5:], "a zero")
    assert [warning.split()[0] for warning in soak.finish()] == [column]


def under_yama(simbench):
    return {"LD_PRELOAD": build(simbench.folder, "yama.so", YAMA, "-shared", "-fPIC"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


def test_the_supervisor_opens_what_only_an_ancestor_may(simbench):
    soak = Soak(simbench, [sys.executable, "-c", PYTHON], env=under_yama(simbench))
    soak.follows("python_blocks", 2000)
    assert soak.finish() == []


def test_forbidden_memory_is_reported_and_a_jvm_is_still_read(simbench, java):
    soak = Soak(simbench, [*java, "Leak"], env={**under_yama(simbench), "REFUSE_ALL": "1"})
    soak.follows("jvm_heap_bytes", 7 * MIB)
    soak.expect("malloc_bytes", 0, 0)
    assert ["may not be read" in warning for warning in soak.finish()] == [True]


def test_heaps_off_reads_nothing(simbench):
    soak = Soak(simbench, [sys.executable, "-c", PYTHON], "--heaps", "off")
    soak.leak()
    soak.wait_for_rows(20)
    assert soak.finish() == [] and not any(soak.values(column) for column in HEAPS)


def test_the_job_gets_the_same_environment_threads_and_descriptors(simbench):
    simbench.write("print('customised')", "sitecustomize.py")
    script = """
import os
print(sorted((k, v) for k, v in os.environ.items() if "SIMBENCH" not in k),
      os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")))
"""
    env = {**NO_GPU, "PYTHONPATH": str(simbench.folder), "NODE_OPTIONS": "--no-warnings"}
    for heaps in ["on", "off"]:
        simbench.finish(simbench.start("soak", "--output", "results", "--run-id", heaps, "--heaps",
                                       heaps, "--", sys.executable, "-c", script, env=env), None)
    on, off = (Archive(simbench.folder / "results" / name).stdout("soak") for name in ["on", "off"])
    assert on == off and on.startswith("customised\n")
