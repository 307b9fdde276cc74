"""`soak --analyze` on recorded samples. tests/unit/test_growth.c has the shapes."""

import pytest

from harness import check_schema, parse_json

MIB = 1 << 20


def table(count=200, **columns):
    """CSV with a row every ten seconds; each column is a function of the row's number."""
    rows = [["elapsed_s", *columns]] + [[10 * i, *(cell(i) for cell in columns.values())]
                                        for i in range(count)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def steady(_):
    return 100 * MIB


def leaking(i):
    """By 360 MiB an hour."""
    return (100 + i) * MIB


def analyze(simbench, content, *options):
    result = simbench("soak", "--analyze", simbench.write(content, "samples.csv"), *options,
                      status=None)
    assert result.stderr == ""
    verdict = check_schema("soak", parse_json(result.stdout))
    assert result.returncode == (0 if verdict["status"] == "passed" else 1)
    return verdict


def verdicts(verdict):
    return {name: entry["verdict"] for name, entry in verdict["resources"].items()}


def outcome(verdict):
    return verdict["status"], verdict["classification"]


def test_a_leak_has_a_slope_and_a_time_to_its_limit(simbench):
    verdict = analyze(simbench, table(memory_bytes=leaking, threads=lambda i: 4),
                      "--limit", "memory_bytes=659MiB")
    memory = verdict["resources"]["memory_bytes"]
    assert outcome(verdict) == ("failed", "resource_growth")
    assert verdicts(verdict) == {"memory_bytes": "growing", "threads": "bounded"}
    assert memory["slope_per_hour"] == pytest.approx(360 * MIB)
    assert memory["limit_in_s"] == pytest.approx(3600, abs=1)
    assert [path.name for path in simbench.folder.iterdir()] == ["samples.csv"]


def test_a_last_sample_of_the_teardown_does_not_put_the_limit_off(simbench):
    samples = table(201, memory_bytes=lambda i: leaking(i) if i < 200 else MIB)
    verdict = analyze(simbench, samples, "--limit", "memory_bytes=659MiB")
    assert verdict["resources"]["memory_bytes"]["limit_in_s"] == pytest.approx(3600, abs=1)


def test_a_last_sample_of_the_teardown_does_not_hide_which_descriptors_leak(simbench):
    samples = table(fds=lambda i: 3 + i % 199, fds_socket=lambda i: i % 199, fds_file=lambda i: 3)
    assert analyze(simbench, samples)["reason"].endswith("mostly in sockets")


@pytest.mark.parametrize("writable, verdict", [(lambda i: 400 * MIB, "inconclusive"),
                                               (lambda i: (140 + i // 32 * 32) * MIB, "growing")])
def test_filling_what_is_already_mapped_proves_no_leak(simbench, writable, verdict):
    judged = analyze(simbench, table(memory_bytes=leaking, writable_bytes=writable))
    assert verdicts(judged) == {"memory_bytes": verdict}


@pytest.mark.parametrize("heaps, expected", [
    ({"malloc_bytes": lambda i: 0}, "growing"),
    ({"malloc_bytes": leaking}, "growing"),
    ({"malloc_bytes": steady, "jvm_heap_bytes": steady}, "bounded"),
    ({"malloc_bytes": steady, "jvm_heap_bytes": lambda i: "" if i > 99 else MIB}, "inconclusive")])
def test_only_a_collector_with_a_level_heap_excuses_filling(simbench, heaps, expected):
    judged = analyze(simbench, table(memory_bytes=leaking, writable_bytes=lambda i: 400 * MIB,
                                     **heaps))
    assert verdicts(judged)["memory_bytes"] == expected


def until(row, value):
    return lambda i: value if i < row else ""


@pytest.mark.parametrize("heap", [steady, until(80, 6 * MIB)], ids=["read", "uncollected"])
@pytest.mark.parametrize("writable, expected", [
    (lambda i: (400 + 150 * (i > 160)) * MIB, "inconclusive"),
    (lambda i: (400 + 50 * min(max(i - 120, 0), 3)) * MIB, "inconclusive"),
    (lambda i: (400 + i // 32 * 32) * MIB, "growing"),
    (lambda i: (400 + i + 150 * (i > 160)) * MIB, "growing")])
def test_a_jvm_that_maps_more_once_may_still_be_filling(simbench, heap, writable, expected):
    judged = analyze(simbench, table(memory_bytes=leaking, writable_bytes=writable,
                                     malloc_bytes=steady, jvm_heap_bytes=heap))
    assert verdicts(judged)["memory_bytes"] == expected


@pytest.mark.parametrize("count, go_heap, expected", [
    (50, until(3, 0), "inconclusive"), (200, until(3, 0), "inconclusive"),
    (50, until(3, 8 * MIB), "inconclusive"), (50, steady, "inconclusive"),
    (50, lambda i: MIB, "growing"), (50, lambda i: 0, "growing"), (50, leaking, "growing"),
    (200, steady, "growing")])
def test_garbage_that_awaits_a_collection_is_no_leak(simbench, count, go_heap, expected):
    judged = verdicts(analyze(simbench, table(
        count, memory_bytes=leaking, mappings=lambda i: 100 + 4 * i, go_heap_bytes=go_heap,
        node_heap_bytes=lambda i: 0)))
    assert judged["memory_bytes"] == judged["mappings"] == expected


@pytest.mark.parametrize("memory, heap", [
    (steady, until(3, 0)), (steady, lambda i: 90 * MIB if i < 2 else "" if i < 35 else 20 * MIB),
    (leaking, lambda i: (8 + 4 * (i > 30)) * MIB), (steady, until(48, 8 * MIB))],
    ids=["none", "one that frees", "one that finds", "none at the end"])
def test_too_few_collections_are_no_pass(simbench, memory, heap):
    assert analyze(simbench, table(
        50, memory_bytes=memory, writable_bytes=lambda i: 400 * MIB, malloc_bytes=lambda i: MIB,
        jvm_heap_bytes=heap, node_heap_bytes=lambda i: 0))["status"] == "inconclusive"


@pytest.mark.parametrize("memory, rss, expected", [
    (steady, steady, "bounded"), (leaking, leaking, "growing"),
    (leaking, steady, "inconclusive"), (steady, leaking, "inconclusive"),
    (leaking, lambda i: leaking(i) + 5000 * MIB, "inconclusive")])
def test_rare_readings_of_memory_are_filled_in_by_an_rss_that_follows(simbench, memory, rss,
                                                                      expected):
    judged = analyze(simbench, table(30, memory_bytes=lambda i: "" if i % 3 else memory(i),
                                     rss_bytes=lambda i: rss(i) + 20 * MIB))
    assert verdicts(judged) == {"memory_bytes": expected}


@pytest.mark.parametrize("rss, expected", [(lambda i: 400 * MIB, "bounded"), (leaking, "growing")])
def test_workers_that_copy_the_pages_they_shared_do_not_leak(simbench, rss, expected):
    judged = analyze(simbench, table(memory_bytes=leaking, writable_bytes=lambda i: 400 * MIB,
                                     rss_bytes=rss, processes=lambda i: 4, malloc_bytes=steady))
    assert verdicts(judged)["memory_bytes"] == expected


@pytest.mark.parametrize("power, expected", [(0.2, "inconclusive"), (1, "growing")])
def test_a_slowing_rise_around_a_level_heap_is_no_leak(simbench, power, expected):
    judged = analyze(simbench, table(
        memory_bytes=lambda i: int((99 + 6 / power * (i / 200)**power) * MIB),
        malloc_bytes=lambda i: 60 * MIB))
    assert verdicts(judged)["memory_bytes"] == expected


@pytest.mark.parametrize("until, status", [(165, "passed"), (100, "inconclusive")])
def test_a_level_heap_may_miss_its_last_readings(simbench, until, status):
    content = table(memory_bytes=steady, malloc_bytes=lambda i: 60 * MIB if i < until else "")
    assert analyze(simbench, content)["status"] == status


@pytest.mark.parametrize("mib, percent, status", [
    (4, 3, "inconclusive"), (4, 5, "failed"), (100, 3, "failed")])
def test_a_few_kilobytes_of_steady_growth_prove_no_leak(simbench, mib, percent, status):
    def rising(i):
        return int(mib * MIB * (1 + percent * i / 20000))
    assert analyze(simbench, table(memory_bytes=rising, malloc_bytes=rising))["status"] == status


@pytest.mark.parametrize("node_mib, percent, expected", [
    (20, 2, "bounded"), (20, 5, "growing"), (0, 2, "growing")])
def test_the_malloc_of_a_compiling_runtime_may_creep(simbench, node_mib, percent, expected):
    judged = analyze(simbench, table(memory_bytes=steady, node_heap_bytes=lambda i: node_mib * MIB,
                                     malloc_bytes=lambda i: int((9 + percent * i / 200) * MIB)))
    assert verdicts(judged)["malloc_bytes"] == expected


@pytest.mark.parametrize("heap, verdict", [
    (lambda i: 0, None), (lambda i: 2 * MIB + i * 1000, "bounded"), (leaking, "growing"),
    (lambda i: (30 + 4 * (i % 10)) * MIB, "bounded"),
    (lambda i: (30 + 4 * (i % 10) + i / 5) * MIB, "growing")])
def test_a_leak_within_a_jvms_heap_is_no_pass(simbench, heap, verdict):
    judged = verdicts(analyze(simbench, table(400, memory_bytes=steady, jvm_heap_bytes=heap)))
    assert (judged["memory_bytes"], judged.get("jvm_heap_bytes")) == ("bounded", verdict)


@pytest.mark.parametrize("rate, status", [
    ("400MiB/h", "passed"), ("300MiB/h", "failed"), ("7MiB/m", "passed"), ("50MiB/10m", "failed"),
    ("9GiB/d", "passed")])
def test_an_allowed_rate_decides(simbench, rate, status):
    for column in "memory_bytes", "rss_bytes":
        assert analyze(simbench, table(**{column: leaking}),
                       "--allow", f"memory_bytes={rate}")["status"] == status


def test_an_empty_heap_column_alone_is_no_pass(simbench):
    assert analyze(simbench, table(jvm_heap_bytes=lambda i: ""))["status"] == "inconclusive"


def test_a_resource_that_may_grow_at_any_rate_is_named_and_not_called_bounded(simbench):
    verdict = analyze(simbench, table(memory_bytes=leaking, fds=lambda i: 9),
                      "--allow", "memory_bytes=any")
    assert verdicts(verdict) == {"fds": "bounded"} and "memory_bytes" in verdict["warnings"][0]


def test_an_allowance_that_has_no_effect_is_named(simbench):
    verdict = analyze(simbench, table(memory_bytes=leaking, rss_bytes=leaking),
                      "--allow", "rss_bytes=1GiB/h")
    assert verdict["status"] == "failed" and verdict["warnings"] == [
        "the allowance for rss_bytes had no effect, since memory_bytes was judged"]


@pytest.mark.parametrize("columns, expected", [
    ({"memory_bytes": steady, "rss_bytes": leaking}, {"memory_bytes": "bounded"}),
    ({"rss_bytes": leaking}, {"rss_bytes": "growing"}),
    ({"memory_bytes": lambda i: "", "rss_bytes": leaking}, {"rss_bytes": "growing"}),
    ({"memory_bytes": lambda i: "" if i % 3 else steady(i)}, {"memory_bytes": "bounded"}),
    ({"memory_bytes": lambda i: "" if i > 100 else steady(i)}, {"memory_bytes": "inconclusive"}),
    ({"memory_bytes": lambda i: "" if i < 150 else steady(i)}, {"memory_bytes": "inconclusive"}),
    ({"memory_bytes": lambda i: "" if i < 50 else steady(i)}, {"memory_bytes": "bounded"}),
    ({"fds": lambda i: "", "threads": lambda i: 1}, {"fds": "inconclusive", "threads": "bounded"}),
    ({"gpu_bytes": leaking, "gpu_device_bytes": steady}, {"gpu_bytes": "growing"}),
    ({"gpu_bytes": lambda i: ""}, {"gpu_bytes": "inconclusive"}),
    ({"gpu_bytes": lambda i: "", "gpu_device_bytes": leaking, "fds_gpu": lambda i: 0,
      "threads": lambda i: 1}, {"threads": "bounded"}),
    ({"gpu_bytes": lambda i: "", "gpu_device_bytes": leaking, "fds_gpu": lambda i: 3,
      "threads": lambda i: 1}, {"gpu_device_bytes": "growing", "threads": "bounded"}),
    ({"gpu_device_bytes": leaking, "threads": lambda i: 1},
     {"gpu_device_bytes": "growing", "threads": "bounded"}),
    ({"gpu_bytes": lambda i: "", "fds_gpu": lambda i: 3, "threads": lambda i: 1},
     {"gpu_bytes": "inconclusive", "threads": "bounded"})])
def test_which_columns_are_judged(simbench, columns, expected):
    assert verdicts(analyze(simbench, table(**columns))) == expected


@pytest.mark.parametrize("content, options, expected", [
    (table(0, fds=steady), [], ("inconclusive", "too_short")),
    (table(12, fds=steady), [], ("inconclusive", "too_short")),
    (table(fds=steady), ["--warmup", "1h"], ("inconclusive", "too_short")),
    (table(fds=steady), ["--min-duration", "1h"], ("failed", "too_short")),
    (table(fds=lambda i: min(i, 160)), [], ("inconclusive", "unsettled")),
    (table(fds=lambda i: min(i, 160)), ["--warmup", "1600"], ("passed", None)),
    (table(fds=steady, gpu_faults=lambda i: int(i == 7)), [], ("failed", "device_fault"))],
    ids=["none", "few", "all warm-up", "short", "settling", "warmed", "fault"])
def test_what_stands_against_a_pass(simbench, content, options, expected):
    verdict = analyze(simbench, content, *options)
    assert outcome(verdict) == expected
    if expected[0] == "inconclusive" and verdict["samples"]:
        assert verdict["run_longer_s"] > 0 and "longer" in verdict["reason"]


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.upper().replace(",", " , ").rstrip(),
    lambda text: "".join('"' + line.replace(",", '","') + '"\n\n' for line in text.splitlines()),
    lambda text: text.replace("\n", ",note\n")])
def test_a_file_as_people_save_it_gives_the_same_verdict(simbench, save):
    text = table(memory_bytes=leaking, fds=lambda i: "" if i % 2 else 7)
    assert analyze(simbench, save(text)) == analyze(simbench, text)


@pytest.mark.parametrize("content, words", [
    ("", "empty"), ("time,fds\n0,1\n", "lacks elapsed_s"),
    ("elapsed_s,load\n0,1\n", "lacks a resource"),
    ("elapsed_s;fds\n0;1\n", "must be separated by commas, but the header has semicolons"),
    ('"elapsed_s";"fds"\n0,5;1\n', "must be separated by commas, but the header has semicolons"),
    ("elapsed_s\tfds\n0\t1\n", "must be separated by commas, but the header has tabs"),
    ("elapsed_s,fds,FDS\n0,1,1\n", "twice"),
    ("elapsed_s,fds\n0,1\n1\n", "line 3"), ("elapsed_s,fds\n5,1\n4,1\n", "line 3: elapsed_s goes"),
    ("elapsed_s,fds\n,1\n", "line 2: elapsed_s"),
    *((f"elapsed_s,fds\n0,{cell}\n", f"line 2: fds is '{cell}'")
      for cell in ["nan", "inf", "-1", "1e300", "12abc", "0x10"])])
def test_a_faulty_file_is_refused_with_the_cause(simbench, content, words):
    result = simbench("soak", "--analyze", simbench.write(content, "bad.csv"), status=2)
    assert result.stdout == "" and "bad.csv" in result.stderr and words in result.stderr


@pytest.mark.parametrize("arguments, words", [
    (["--analyze", "missing.csv"], "missing.csv"), (["--analyze", "."], "directory"),
    (["--analyze", "a.csv", "--", "true"], "no command"),
    (["--analyze", "a.csv", "--stall-timeout", "1"], "leave out --stall-timeout")])
def test_bad_usage(simbench, arguments, words):
    assert words in simbench("soak", *arguments, status=2).stderr


@pytest.mark.parametrize("heading, unit", [
    ("Memory (MiB)", MIB), ("memory_kB", 1024), ("memoryBytes", 1), ("mem-gib", 1024 * MIB),
    (" memory bytes", 1), ("memory_mb", 10**6)])
def test_a_heading_that_names_its_unit_is_read_in_it(simbench, heading, unit):
    verdict = analyze(simbench, table(**{heading: lambda i: leaking(i) / unit, "Num FDs": steady,
                                         "pid": steady, "x_heap": leaking,
                                         "read_bytes": leaking, "free_mb": steady}))
    assert verdicts(verdict) == {"memory_bytes": "growing", "fds": "bounded"}
    assert verdict["resources"]["memory_bytes"]["slope_per_hour"] == pytest.approx(360 * MIB)


@pytest.mark.parametrize("heading, words", [
    ("memory_byts", "did you mean 'memory_bytes'"), ("treads", "did you mean 'threads'"),
    ("memory", "in what unit"), ("RSS", "in what unit"), ("heap_used_mb", "x_"),
    ("uss_mb", "x_"), ("total_rss_kb", "x_"), ("gpu0_mib", "x_"), ("open_files", "x_"),
    ("memory_bytes", "too little for bytes")])
def test_a_column_is_never_left_out_or_misread_in_silence(simbench, heading, words):
    path = simbench.write(table(**{heading: lambda i: 100 + i, "fds": steady}), "off.csv")
    message = simbench("soak", "--analyze", path, status=2).stderr
    assert heading in message and words in message and "off.csv" in message
