#!/usr/bin/env python3
"""Measures whether --trace-allocations puts a planted site first, and what it costs.

Usage: tracing_trials.py SIMBENCH [--pairs N] [--ujson PYTHON] [PROGRAM]...

Each program does a fixed amount of work, nearly all of it allocation, and leaks in a function
named `planted`. It runs under `soak` in pairs, without and with the option. The two share one core
at the same time, so that a host whose speed varies slows both alike. PYTHON is one that has
ujson 5.12.0. The others need cc, g++, rustc, sqlite3, jq, node and Debian's node-acorn.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

C_LOOP = r"""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
APART void *xmalloc(size_t size) { return memset(malloc(size), 1, 16); }
APART void planted(void) { *(volatile char *)xmalloc(300) = 0; }
APART void replace(void **slot, size_t size) { free(*slot); *slot = xmalloc(size); }
APART void cache(void **slot) { free(*slot); *slot = xmalloc(2000); }
void *work(void *unused) {
    void *recent[256] = {0}, **cached = calloc(5000, sizeof *cached);
    for (unsigned i = 0, random = 1; i < 30000000; i++) {
        random = random * 1664525 + 1013904223;
        replace(&recent[random >> 24], 16 + (random >> 8) % 500);
        if (i % 100 == 0) cache(&cached[(random >> 8) % 5000]);
        if (i % 1000 == 0) planted();
    }
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    return pthread_join(thread, NULL);
}
"""

# Preloaded into a program that was not written here, to leak for each line that it reads.
C_PLANT = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
void *volatile last;
__attribute__((noinline)) void planted(void) { last = malloc(BYTES); }
char *fgets(char *line, int size, void *file) {
    static char *(*next)(char *, int, void *);
    if (!next) next = dlsym(RTLD_NEXT, "fgets");
    planted();
    return next(line, size, file);
}
"""

SQL = """create table t(k integer primary key, v text);
""" + """with recursive n(i) as (select 1 union all select i + 1 from n where i < 200)
 insert or replace into t select abs(random()) % 20000, hex(randomblob(60)) from n;
select length(group_concat(v)) from (select v from t where k < 400 order by v);
""" * 1500

RECORDS = (json.dumps([{"id": i, "tags": ["a", str(i)]} for i in range(40)]) + "\n") * 8000

CXX_MAPS = r"""
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>
std::map<long, std::string> sessions;
std::unordered_map<long, std::shared_ptr<std::string>> cache;
void planted(long id) { sessions[id] = std::string(400, 'x'); }
size_t split(long id) {
    std::vector<std::string> words;
    for (int i = 0; i < 8; i++) words.push_back("a word of the request " + std::to_string(id + i));
    return words.size();
}
int main() {
    for (long id = 0; id < 3000000; id++) {
        cache[id % 40000] = std::make_shared<std::string>(300 + split(id), 'y');
        if (id % 100 == 0) planted(id);
    }
}
"""

CXX_VECTOR = r"""
#include <array>
#include <list>
#include <sstream>
#include <vector>
namespace audit {
std::vector<std::array<long, 4>> trail;
template <class T> void planted(T id) { trail.push_back({id}); }
}
int main() {
    std::list<std::string> recent;
    std::vector<std::string> table(50000, std::string(500, 't'));
    for (long id = 0; id < 3000000; id++) {
        std::ostringstream line;
        line << "request number " << id << " was served";
        recent.push_back(line.str());
        if (recent.size() > 50000) recent.pop_front();
        if (id % 8 == 0) audit::planted(id);
    }
}
"""

RUST_MAPS = r"""
use std::collections::{BTreeMap, HashMap};
fn planted(sessions: &mut BTreeMap<u64, String>, id: u64) { sessions.insert(id, "x".repeat(400)); }
fn main() {
    let (mut sessions, mut cache) = (BTreeMap::new(), HashMap::new());
    for id in 0..2_500_000u64 {
        let words: Vec<String> = (0..8).map(|i| format!("word {}", id + i)).collect();
        cache.insert(id % 40_000, words.join(" and then the next one, "));
        if id % 100 == 0 { planted(&mut sessions, id); }
    }
}
"""

RUST_THREADS = r"""
use std::{cell::RefCell, rc::Rc, sync::mpsc, thread};
struct Node(RefCell<Option<Rc<Node>>>, Vec<u8>);
fn planted(bytes: &[u8]) {
    let node = Rc::new(Node(RefCell::new(None), bytes.to_vec()));
    *node.0.borrow_mut() = Some(node.clone());
}
fn main() {
    let (sender, receiver) = mpsc::sync_channel::<Vec<Vec<u8>>>(4);
    thread::spawn(move || for _ in 0..30_000 {
        sender.send((0..500).map(|i| vec![1; 20 + i]).collect()).unwrap();
    });
    for batch in receiver { planted(&batch[499]); }
}
"""

PYTHON_OBJECTS = """
import functools
table, kept = [str(i) for i in range(300000)], []
def planted(i):
    kept.append(f"request {i} is remembered for ever" * 4)
@functools.lru_cache(20000)
def render(i):
    return {"id": i, "words": [str(i + n) for n in range(10)]}
for i in range(1200000):
    render(i)
    if i % 30 == 0:
        planted(i)
"""

PYTHON_UJSON = """
import contextlib, ujson
class Full:
    def write(self, text):
        raise OSError
def planted():
    with contextlib.suppress(OSError):
        ujson.dump("x" * 2000, Full())
records = [[{"id": i, "tags": ["a", str(i)]} for i in range(100)]] * 200
for i in range(30000):
    records[i % 200] = ujson.loads(ujson.dumps(records[i % 200]))
    if i % 5 == 0:
        planted()
"""

NODE_EVENTS = """
const kept = [], cache = new Map();
function planted(id) { kept.push(new Array(500).fill(id)); }
function render(id) { return Array.from({length: 10}, (_, i) => ({id, text: `word ${id + i}`})); }
(function turn(id) {
    for (const end = id + 500; id < end; id++) cache.set(id % 2000, JSON.stringify(render(id)));
    planted(id);
    if (id < 1500000) setImmediate(turn, id);
})(0);
"""

NODE_ACORN = """
const file = "/usr/share/nodejs/acorn/dist/acorn.js", acorn = require(file), kept = [];
const source = require("fs").readFileSync(file, "utf8");
function planted(i) { for (let n = 0; n < 10; n++) kept.push(new Array(1000).fill(i)); }
for (let i = 0; i < 250; i++) {
    acorn.parse(source, {ecmaVersion: 2020, locations: true});
    planted(i);
}
"""


class Program(NamedTuple):
    name: str
    files: dict[str, str]
    build: str
    command: str


PLANT = "cc -O2 -g -w -shared -fPIC a.c -o plant.so -DBYTES="
PROGRAMS = [
    Program("c-loop", {"a.c": C_LOOP}, "cc -O2 -g -pthread a.c -o a", "./a"),
    Program("c-sqlite3", {"a.c": C_PLANT, "in": SQL}, PLANT + "2000",
            "LD_PRELOAD=$LD_PRELOAD:./plant.so exec sqlite3 <in"),
    Program("c-jq", {"a.c": C_PLANT, "in": RECORDS}, PLANT + "1000",
            "LD_PRELOAD=$LD_PRELOAD:./plant.so exec jq 'group_by(.tags)|map(tojson)|length' in"),
    Program("c++-maps", {"a.cc": CXX_MAPS}, "g++ -O2 -g a.cc -o a", "./a"),
    Program("c++-vector", {"a.cc": CXX_VECTOR}, "g++ -O0 -g a.cc -o a", "./a"),
    Program("rust-maps", {"a.rs": RUST_MAPS}, "rustc -O -g a.rs", "./a"),
    Program("rust-threads", {"a.rs": RUST_THREADS}, "rustc -O -g -Awarnings a.rs", "./a"),
    Program("python-objects", {"a.py": PYTHON_OBJECTS}, "", f"{sys.executable} a.py"),
    Program("python-ujson", {"a.py": PYTHON_UJSON}, "", "$UJSON_PYTHON a.py"),
    Program("node-events", {"a.js": NODE_EVENTS}, "", "node a.js"),
    Program("node-acorn", {"a.js": NODE_ACORN}, "", "node a.js"),
]


def run(simbench: str, program: Program, options: list[str]) -> tuple[float, list[str]]:
    """The job's processor time, and the first site's stack."""
    with tempfile.TemporaryDirectory() as output:
        subprocess.run([simbench, "soak", "--output", output, "--run-id", "run", *options, "--",
                        "taskset", "-c", str(max(os.sched_getaffinity(0))), "bash", "-c",
                        f"({program.command}) >/dev/null && times >{output}/times"],
                       stdout=subprocess.DEVNULL, check=False)
        record = json.loads(Path(output, "run/local/cases/1-soak/case.json").read_text())
        times = Path(output, "times").read_text().split()[2:]
    children = [each.rstrip("s").split("m") for each in times]
    sites = record["monitor"].get("allocation_sites")
    return (sum(60 * int(minutes) + float(seconds) for minutes, seconds in children),
            sites[0]["stack"] if sites else ["no site"])


def measure(simbench: str, program: Program, pairs: int) -> None:
    for name, text in program.files.items():
        Path(name).write_text(text)
    subprocess.run(program.build, shell=True, check=True)
    ratios, found = [], 0
    for _ in range(pairs):
        with ThreadPoolExecutor() as pool:
            (plain_s, _stack), (traced_s, stack) = pool.map(
                lambda options: run(simbench, program, options), [[], ["--trace-allocations"]])
        ratios.append(traced_s / plain_s)
        # A leak inside an extension has its native frames first.
        found += "planted" in next((frame for frame in stack if ".py:" in frame), stack[0])
    print(f"{program.name:15} first in {found} of {pairs}  {statistics.median(ratios):.2f}x "
          f"[{min(ratios):.2f}, {max(ratios):.2f}] of {plain_s:.1f} s  {stack[0]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("simbench", type=lambda path: Path(path).absolute())
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--ujson", type=lambda path: Path(path).absolute())
    parser.add_argument("programs", nargs="*")
    options = parser.parse_intermixed_args()
    os.environ.update(UJSON_PYTHON=str(options.ujson or ""), LC_ALL="C")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for program in PROGRAMS:
            if options.programs and program.name not in options.programs:
                continue
            if program.name == "python-ujson" and not options.ujson:
                print(f"{program.name:15} needs --ujson")
            else:
                measure(str(options.simbench), program, options.pairs)


if __name__ == "__main__":
    main()
