"""What the tests of reports share: fleets with chosen figures, and readers of the formats."""

import os
import re
from xml.etree import ElementTree

from harness import FAKES, case, fake_gpus, manifest_of, metric, parse_json

H100 = "NVIDIA H100 80GB HBM3"


def rated(rate, name="bw", **keys):
    return case(name, f"echo rate {rate}", **{"metrics": [metric()], **keys})


def fleet_of(**hosts):
    """Each host is a local platform, given as a rate, a case or a list of cases."""
    def cases(given):
        if isinstance(given, list):
            return given
        return [given if isinstance(given, dict) else rated(given)]

    return {"schema_version": 1,
            "platforms": {name: {"cases": cases(given)} for name, given in hosts.items()}}


def run(simbench, manifest, *arguments, **options):
    """A campaign with any outcome, without the audit that other tests make."""
    process, archive = simbench.start_campaign(manifest, *arguments, **options)
    result = simbench.finish(process, None)
    assert result.returncode in (0, 1), result.stderr
    return archive


def faking_bench(script):
    """The environment in which a shell script stands in for `simbench bench`."""
    return {"LD_PRELOAD": str(FAKES / "libbench.so"), "FAKE_BENCH": script,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


def gpu_campaign(simbench, rates, names=(H100,), params=None, cases=None, **settings):
    """`stream --kernel copy` on fake GPUs. CUDA numbers them in the reverse of NVML's order."""
    (workload,) = [each for each in parse_json(simbench("bench", "--list", "--json").stdout)[
        "workloads"] if each["name"] == "stream"]
    header = [column["name"] for column in workload["columns"]]
    lines = [",".join(header)]
    for number, rate in enumerate(rates):
        card = len(rates) - 1 - number
        row = {"device": f"cuda:{number}", "device_name": names[min(card, len(names) - 1)],
               "device_uuid": f"GPU-{card:02x}00abcd-0000-1111-2222-333344445555",
               "kernel": "copy", "size_bytes": 2**30, "source": "memory", "samples": 9,
               "stop": "precision", "result_scope": "kernel", "throttled": "no", "check": "passed",
               **{name: rate for name in header if name.startswith("gb_per_s")}}
        lines.append(",".join(str(row.get(name, "")) for name in header))
    rows = simbench.write("\n".join(lines) + "\n", "rows.csv")
    script = ('device=$(echo "$*" | grep -o "cuda:[0-9]");'
              f'grep -e ^device -e "^$device" "{rows}" >results.csv')
    cases = cases or [{"id": "copy", "workload": "stream",
                       "params": {"device": "cuda:all", "kernel": "copy", **(params or {})}}]
    archive = run(simbench, manifest_of(*cases, backend="cuda"), env={
        **fake_gpus(len(rates), names=",".join(names), **settings), **faking_bench(script)})
    assert set(archive.statuses) == {"RECORDED"}, archive.cases
    return archive


class Text:
    """The text format: `headline`, `caveats`, and each table's rows by its title."""

    def __init__(self, text):
        top, *tables = text.split("\n\n")
        self.headline, *self.caveats = top.splitlines()
        self.tables = {table.splitlines()[0]: [re.split("  +", line.strip())
                                               for line in table.splitlines()[2:]]
                       for table in tables}

    def rows(self, title):
        return [row for name, rows in self.tables.items() if name.startswith(title) for row in rows]


def report(simbench, *arguments, status=0):
    """The text, after a check that the exit status and JUnit agree with its verdict."""
    arguments = [getattr(each, "path", each) for each in arguments]
    text = Text(simbench("report", "--fail-on-outlier", *arguments, status=status).stdout)
    assert text.headline.startswith("Passed") == (status == 0)
    root = junit(simbench, *arguments)
    assert (root.get("failures") == root.get("errors") == "0") == (status == 0)
    return text


def junit(simbench, *arguments):
    root = ElementTree.fromstring(simbench("report", "--format", "junit", *arguments).stdout)
    for element in [root, *root]:
        tests = element.findall(".//testcase")
        assert int(element.get("tests")) == len(tests)
        assert int(element.get("failures")) == len(element.findall(".//failure"))
        assert int(element.get("errors")) == len(element.findall(".//error"))
        assert len({(test.get("classname"), test.get("name")) for test in tests}) == len(tests)
    return root
