"""--trace-allocations on real programs.

Each fills a cache at its start, churns, and leaks in `leak_here` for 2 s by its own clock. It ends
by itself, in some tests with SIGKILL. No test depends on how fast this host is."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import NO_GPU, SANITIZED, Archive, check_schema, read_json

C = r"""
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void *volatile kept, *cache[200];
void *xmalloc(size_t size) { return malloc(size); }
void leak_here(void) { kept = xmalloc(20000); }
void replace(int i) { free(cache[i % 200]); cache[i % 200] = malloc(100000); }
void *work(void *leaks) {
    for (volatile int room[750], i = 0; i < 200; room[0] = i++) {
        for (int n = 0; n < 20; n++) replace(20 * i + n);
        if (leaks) leak_here();
        usleep(10000);
    }
    return NULL;
}
int main(int count, char **words) {
    pthread_t thread;
    char mode = count > 1 ? *words[1] : 0;
    if (mode == 'f' && fork()) return wait(NULL) < 0;
    if (mode == 'f' && !getuid() && setuid(65534)) return 1;
    pthread_attr_t small;
    pthread_attr_init(&small);
    if (mode == 'f') pthread_attr_setstacksize(&small, 16384);
    pthread_create(&thread, &small, work, mode == 'c' ? NULL : &mode);
    pthread_join(thread, NULL);
    return mode ? 0 : raise(SIGKILL);
}
"""

# Some of its forks happen while another thread's allocation is being sampled.
FORKS = r"""
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void churn(size_t size) { void *volatile block = malloc(size); free(block); }
void *work(void *unused) { for (;;) churn(1 << 30); }
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    for (int i = 0, status; i < 200; i++) {
        if (!fork()) alarm(20), churn(1 << 30), _exit(0);
        if (wait(&status) < 0 || status) return 1;
    }
    write(1, "all ended", 9);
}
"""

# The leak has 4,096 stacks in `descend`, for each of four calls in `main`.
CALLERS = r"""
#include <stdlib.h>
#include <unistd.h>
void *volatile kept;
void leak_here(void) { kept = malloc(10000); }
void descend(int path, int depth) {
    if (!depth) leak_here();
    else if (path & 1) descend(path / 2, depth - 1);
    else descend(path / 2, depth - 1);
}
#define TWICE(call) call; call
int main(void) {
    for (int i = 0; i < 200; i++, usleep(10000)) {
        TWICE(TWICE(descend(rand(), 12)));
        kept = malloc(20000);
    }
}
"""

# With an argument, most of what it leaks does not come from malloc.
GROWS = r"""
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
enum { MUCH = 400000, LITTLE = 10000 };
void leak_here(size_t size) { memset(malloc(size), 1, size); }
int main(int count, char **words) {
    for (;; usleep(10000)) {
        leak_here(count > 1 ? LITTLE : MUCH);
        if (count > 1) memset(mmap(0, MUCH, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0), 1, MUCH);
    }
}
"""

CXX = r"""
#include <map>
#include <string>
#include <unistd.h>
namespace core {
std::map<int, std::string> kept;
template <class T> void leak_here(T id) { kept[id] = std::string(20000, 'x'); }
}
int main() { for (int i = 0; i < 200; i++) core::leak_here(i), usleep(10000); }
"""

RUST = """
fn leak_here(kept: &mut Vec<String>) { kept.push("x".repeat(20000)); }
fn main() {
    let mut kept = Vec::new();
    for _ in 0..200 {
        leak_here(&mut kept);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
"""

PYTHON = """
import os, time
cache, kept = [str(i) for i in range(200000)], []
def leak_hére(i):
    kept.append(str(i) * 40)
for i in range(200):
    for n in range(100):
        cache[100 * i + n] = str(n + 1000)
        leak_hére(i)
    time.sleep(0.01)
print(os.environ.get("CUSTOMIZED"), flush=True)
os.kill(os.getpid(), 9)
"""

# It never returns to its event loop.
NODE = """
const kept = [], cache = Array.from({length: 20000}, (_, i) => ({i}));
function leak_here(i) { LEAK; }
const cell = new Int32Array(new SharedArrayBuffer(4));
for (let i = 0, until = Date.now() + 60000; Date.now() < until && reports() < 8; i++) {
    leak_here(cache[i]);
    Atomics.wait(cell, 0, 0, 20);
}
function reports() {
    const fs = require("fs"), folder = require("path").dirname(process.env.LD_PRELOAD);
    const log = fs.readdirSync(folder).find(name => name.endsWith(".v8.log"));
    return log ? fs.readFileSync(`${folder}/${log}`).toString().split("\\ntime ").length : 0;
}
console.log(global.required);
process.exit(0);
"""


def build(simbench, name, source, *command):
    (simbench.folder / name).write_text(source)
    subprocess.run([*command, name, "-o", "app"], cwd=simbench.folder, check=True)
    return "./app"


class Traced:
    def __init__(self, simbench, *command, env=None, options=("--trace-allocations",)):
        output = simbench("soak", "--output", "results", "--run-id", "run", *options, "--",
                          *command, env={**NO_GPU, **(env or {})}, status=None)
        self.archive = Archive(simbench.folder / "results" / "run")
        monitor = self.archive.record("soak")["monitor"]
        self.sites, self.warnings = monitor.get("allocation_sites"), monitor["warnings"]
        self.stdout, self.stderr = output.stdout, output.stderr
        self.frames = [site["stack"][0] for site in self.sites or []]


@pytest.mark.parametrize("mode", [[], ["fork"]])
def test_a_leak_in_c_is_the_only_site(simbench, mode):
    run = Traced(simbench, build(simbench, "app.c", C, "cc", "-g", "-pthread"), *mode)
    [site] = run.sites
    assert site["stack"] == ["leak_here (app.c:9)", "work (app.c:14)"]
    assert (site["command"], site["share"]) == (" ".join(["./app", *mode]), 1)


def test_a_fork_during_a_sample_does_not_hang(simbench):
    assert "all ended" in Traced(simbench, build(simbench, "app.c", FORKS, "cc", "-pthread")).stdout


def test_a_line_with_many_callers_is_one_site(simbench):
    run = Traced(simbench, build(simbench, "app.c", CALLERS, "cc", "-g"))
    assert run.frames == ["leak_here (app.c:5)", "main (app.c:15)"]


@pytest.mark.parametrize("mode", [[], ["mmap"]])
def test_a_site_is_the_culprit_only_if_it_holds_the_growth(simbench, mode):
    run = Traced(simbench, build(simbench, "app.c", GROWS, "cc", "-g"), *mode,
                 options=["--trace-allocations", "--duration", "4s", "--interval", "50ms"])
    [path] = run.archive.path.rglob("soak.json")
    memory = check_schema("soak", read_json(path))["resources"]["memory_bytes"]
    assert run.frames == ["leak_here (app.c:7)"]
    assert memory["culprits"][0].get("stack") == (None if mode else run.sites[0]["stack"])
    assert ("no traced call stack" if mode else "what leak_here (app.c:7)") in memory["reason"]
    simbench("verify", run.archive.path)


def test_the_tracer_takes_its_memory_at_the_start(simbench):
    """A later step would look like a leak. The fork allocates too little for a sample."""
    app = build(simbench, "app.c", """
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            if (fork()) return wait(NULL) < 0;
            usleep(300000);
            free(malloc(1));
            return execlp("sh", "sh", "-c", "ls ${LD_PRELOAD%%/preload.so*}/$$-*.log", NULL);
        }""", "cc")
    assert ".log" in Traced(simbench, app).stdout.split()[0]


def test_a_full_cache_is_no_site(simbench):
    assert Traced(simbench, build(simbench, "app.c", C, "cc", "-pthread"), "clean").sites == []


def test_a_stripped_program_gives_offsets(simbench):
    run = Traced(simbench, build(simbench, "app.c", C, "cc", "-s", "-pthread"))
    assert re.fullmatch(r"app\+0x[0-9a-f]+", run.frames[0])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs its own allocator")
def test_the_users_allocator_is_traced_too(simbench):
    app = build(simbench, "app.c", C, "cc", "-g", "-pthread")
    run = Traced(simbench, "sh", "-c", f"grep -c jemalloc /proc/self/maps; exec {app}",
                 env={"LD_PRELOAD": "libjemalloc.so.2"})
    assert int(run.stdout.split()[0]) > 0
    assert run.frames == ["leak_here (app.c:9)"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_containers_do_not_hide_the_frame_in_cxx(simbench, level):
    run = Traced(simbench, build(simbench, "app.cc", CXX, "g++", "-g", level))
    assert run.frames[0] == "core::leak_here (app.cc:7)"


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_containers_do_not_hide_the_frame_in_rust(simbench):
    run = Traced(simbench, build(simbench, "app.rs", RUST, "rustc", "-g"))
    assert run.frames[0] == "app::leak_here (app.rs:2)"


def test_small_objects_have_python_frames(simbench):
    (simbench.folder / "app.py").write_text(PYTHON, encoding="utf-8")
    (simbench.folder / "sitecustomize.py").write_text("import os; os.environ['CUSTOMIZED'] = 'yes'")
    run = Traced(simbench, sys.executable, "app.py", env={"PYTHONPATH": str(simbench.folder)})
    assert run.sites[0]["stack"] == ["leak_hére (app.py:5)", "<module> (app.py:9)"]
    assert run.stdout.startswith("yes\n")


def test_libraries_do_not_crowd_out_the_program(simbench):
    """It calls the standard library, a package and a stripped library, each many frames deep."""
    build(simbench, "deep.c", "#include <stdlib.h>\nvoid *f0(void) { return malloc(20000); }\n" +
          "".join(f"void *f{n + 1}(void) {{ return f{n}(); }}\n" for n in range(12)),
          "cc", "-s", "-shared", "-fPIC")
    (simbench.folder / "site-packages").mkdir()
    (simbench.folder / "site-packages" / "deep.py").write_text(
        "import ctypes\nf0 = ctypes.CDLL('./app').f12\n" +
        "".join(f"def f{n + 1}(): f{n}()\n" for n in range(12)))
    (simbench.folder / "app.py").write_text(
        "import contextlib, deep, time\nfor i in range(200):\n"
        "    with contextlib.ExitStack() as stack: stack.callback(deep.f12)\n    time.sleep(0.01)")
    run = Traced(simbench, sys.executable, "app.py", env={"PYTHONPATH": "site-packages"})
    stack = [re.sub(r"\+0x\w+", "", frame) for frame in run.sites[0]["stack"]]
    assert stack == ["f0 (app)", "f1 (app)", *(f"f{n} (deep.py:{n + 2})" for n in range(1, 5)),
                     "<module> (app.py:3)"]


@pytest.mark.parametrize("leak", ["kept.push(new Array(10000).fill(i))",
                                  "for (let n = 0; n < 400; n++) kept.push(Buffer.alloc(1000))"])
def test_node_has_javascript_frames(simbench, leak):
    (simbench.folder / "app.js").write_text(NODE.replace("LEAK", leak))
    (simbench.folder / "own.js").write_text("global.required = 'yes'")
    run = Traced(simbench, "node", "app.js", env={"NODE_OPTIONS": "--require ./own.js"})
    assert run.frames[0] == "leak_here (app.js:3)"
    assert run.stdout.startswith("yes\n") and run.stderr == ""


def test_what_node_prints_is_not_kept(simbench):
    (simbench.folder / "app.js").write_text(NODE.replace("LEAK", """
        if (kept.length) return;
        const printed = {};
        kept.push(new WeakRef(printed));
        console.log(printed)""").replace("process.exit(0)", """
        setTimeout(() => { gc(); console.log("kept:", kept[0].deref()); })"""))
    assert "kept: undefined" in Traced(simbench, "node", "--expose-gc", "app.js").stdout


def test_node_runs_under_its_permission_model(simbench):
    flag = re.search(r"--(experimental-)?permission\b",
                     subprocess.check_output(["node", "--help"], text=True))
    if not flag:
        pytest.skip("needs Node.js 20")
    run = Traced(simbench, "sh", "-c", f"node {flag[0]} -p '6 * 7'")
    assert run.stdout.startswith("42\n")
    assert [each for each in run.warnings if "permission model" in each]


@pytest.mark.parametrize("flag, why", [("-static", "linked statically"),
                                       ("-fsanitize=address", "built with a sanitizer")])
def test_what_cannot_be_traced_runs_and_is_a_warning(simbench, flag, why):
    app = build(simbench, "app.c", C, "cc", flag, "-pthread")
    run = Traced(simbench, "sh", "-c", f"{app} clean; echo $?",
                 env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert run.stdout.startswith("0\n") and run.stderr == "" and run.sites == []
    assert [each for each in run.warnings if "the memory of 'app'" in each and why in each]


def test_the_injected_files_are_removed(simbench):
    library = Path(Traced(simbench, "printenv", "LD_PRELOAD").stdout.split()[0].split(":")[0])
    assert library.parents[1].name.startswith("simbench-") and not library.parents[1].exists()


def test_without_the_option_nothing_is_added(simbench):
    run = Traced(simbench, "sh", "-c", 'echo "[$LD_PRELOAD$NODE_OPTIONS]"', options=())
    assert run.stdout.startswith(f"[{os.getenv('LD_PRELOAD', '')}{os.getenv('NODE_OPTIONS', '')}]")
    assert run.sites is None
