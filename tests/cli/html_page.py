"""What the tests of the HTML report share: a strict reader, and campaigns to show."""

import re
from html.parser import HTMLParser

from harness import NO_GPU, case, declared, manifest_of, metric, sh

HOSTILE = "</title></svg></pre><script>alert(1)</script>\"'><img src=x onerror=alert(1)>&amp;%s"
TAGS = set("html head meta title style body header nav main section h1 h2 h3 h4 p a b i small span "
           "div ul li pre code table thead tr th td dl dt dd figure figcaption svg g line path "
           "circle text".split())


class Node:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes.get(name, "")

    def walk(self):
        for child in self.children:
            if isinstance(child, Node):
                yield child
                yield from child.walk()

    def all(self, selector):
        """The descendants that match `tag`, `.class` or `tag.class`."""
        tag, *classes = selector.split(".")
        return [node for node in self.walk()
                if tag in ("", node.tag) and set(classes) <= set(node["class"].split())]

    def one(self, selector, text=""):
        (node,) = [node for node in self.all(selector) if text in node.text]
        return node

    def texts(self, selector):
        return [node.text for node in self.all(selector)]

    @property
    def text(self):
        return " ".join(" ".join(getattr(child, "text", child) for child in self.children).split())


class Page(HTMLParser):
    """A report, which must be well formed, inert, and free of numbers that are none."""

    def __init__(self, path):
        super().__init__()
        self.path, self.root = path, Node("")
        self.open = [self.root]
        self.feed(path.read_bytes().decode())
        assert self.open == [self.root]
        self.sections = {node["id"]: node for node in self.root.all("section")}
        assert [link["href"] for link in self.root.all("a")] == [f"#{id}" for id in self.sections]

    def handle_starttag(self, tag, attrs):
        assert tag in TAGS
        for name, value in attrs:
            assert not name.startswith("on") and name not in ("src", "style")
            if re.fullmatch("c?[xy][12]?|d", name):
                assert re.fullmatch("[-0-9.% MLVHZ]*", value), f"{name}={value}"
        node = Node(tag, attrs)
        self.open[-1].children.append(node)
        if tag != "meta":
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)

    def __getitem__(self, section):
        return self.sections[section]


def report(simbench, *archives, options=()):
    path = simbench.folder / f"{len(simbench.started)}.html"
    simbench("report", "--format", "html", "--output", path, *options,
             *(archive.path for archive in archives))
    return Page(path)


def printing(name, rows, by=(), **keys):
    """A case whose metric `rate` has these rows: its coordinates, then its value."""
    text = "".join(f"rate {'|'.join(map(str, row))}\n" for row in rows)
    pattern = "^rate " + "([^|]*)[|]" * len(by) + "(.*)$"
    return {"id": name, "command": sh('printf %s "$1"', text),
            "metrics": [metric(pattern=pattern, **({"by": list(by)} if by else {}))], **keys}


LEAK = ("import time\nkept = []\nfor _ in range(60):\n"
        "    kept.append(b'x' * 500000)\n    time.sleep(0.03)")
QUICK = {"device": "cpu", "max_time": "5ms"}


def varied_campaign(simbench):
    """One host with something for most sections."""
    return simbench.campaign(manifest_of(
        {"id": "chase", "workload": "latency", "params": {**QUICK, "max_size": "16KiB"}},
        {"id": "copy-{size}", "workload": "stream", "matrix": {"size": ["16KiB", "1MiB"]},
         "params": {**QUICK, "kernel": "copy", "threads": 1, "size": "{size}"}},
        {"id": "seen", "workload": "visibility",
         "params": {"device": "cpu", "binding": "pageable", "max_size": "64KiB", "seeds": 2,
                    "rounds": 2}},
        {"id": "cells", "workload": "memtest",
         "params": {"device": "cpu", "size": "1MiB", "duration": "600ms", "interval": "100ms"}},
        {"id": "leak", "command": ["/usr/bin/python3", "-c", LEAK],
         "soak": {"max_duration": "2m", "interval": "20ms", "warmup": "100ms"}},
        printing("scaling", [(1, "a", 10), (3, "a", 25), (2, "a", 20), (1, "b", 5), (3, "b", 7)],
                 by=["threads", "kind"]),
        case("broken", "seq 100 >&2; printf 'caf\\351 \\0\\033[31m%s\\r\\n' \"$TEXT\" >&2; exit 3",
             env={"TEXT": HOSTILE}),
        {**printing("hostile", [(HOSTILE, 1), ("W" * 300, 2)], by=["key"]), "metrics": [
            metric(pattern="^rate (.*)[|](.*)$", by=["key"], unit="<b>\"/s")]},
        declared("absent", reason=HOSTILE),
    ), "--note", f"ticket={HOSTILE}", status=1, env=NO_GPU)


def fleet_campaign(simbench):
    """Three hosts of eight GPUs, of which two GPUs are slow."""
    def cases(host):
        slow = {(1, 3): 0.33, (2, 0): 0.5}
        return [printing("hbm", [(f"cuda:{gpu}", kernel, (rate + gpu) * slow.get((host, gpu), 1))
                                 for gpu in range(8) for kernel, rate in [("a", 900), ("b", 1000)]],
                         by=["device", "kernel"])]
    manifest = {"schema_version": 1, "platforms": {f"n{i}": {"cases": cases(i)} for i in range(3)}}
    return simbench.campaign(manifest, env=NO_GPU)
