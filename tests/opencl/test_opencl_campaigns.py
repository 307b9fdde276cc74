"""Campaigns on an OpenCL device, which in CI is a CPU."""

from harness import manifest_of, read_csv

STREAM = {"id": "stream", "workload": "stream",
          "params": {"device": "opencl:all", "size": "1MiB", "max_time": "1ms", "kernel": "triad"}}


def test_the_catalogs_smoke_case_is_recorded_and_reported(simbench):
    archive = simbench.campaign({**manifest_of("intel-correctness-smoke", STREAM, backend="opencl"),
                                 "include": ["builtin"]})
    assert archive.statuses == ["RECORDED", "RECORDED"]
    assert "load.acquire" in simbench("report", "--format", "html", archive.path).stdout


def test_a_cpu_is_never_reported_as_a_gpu(simbench):
    archive = simbench.campaign(manifest_of(STREAM, backend="opencl"))
    device = archive.inventory()["opencl"]["devices"][0]
    rows = (archive.folder("stream") / "work" / "results.csv").read_text().splitlines()
    assert device["name"] in rows[1]
    assert ("(a CPU, through OpenCL)" in rows[1]) == (device["type"] == "cpu")
    assert ("OpenCL on the CPU" in simbench("report", archive.path).stdout) == (
        "cpu" in [each["type"] for each in archive.inventory()["opencl"]["devices"]])


def test_pinned_is_not_served_by_another_binding(simbench):
    result = simbench("bench", "access", "--device", "opencl", "--binding", "pinned", status=77)
    assert "no binding of that name" in result.stderr


def test_a_vendor_without_a_device_here_leaves_the_host_untested(simbench):
    case = {**STREAM, "env": {"SIMRT_OPENCL_VENDOR": "Nobody"}}
    archive = simbench.campaign(manifest_of(case, backend="intel"), status=1)
    assert archive.statuses == ["FAIL_UNTESTED"]
    assert "no OpenCL driver of Nobody" in archive.row("stream")["reason"]


def test_a_cpus_driver_does_not_meet_the_expectation_of_a_gpu(simbench):
    archive = simbench.campaign(manifest_of(STREAM, backend="opencl"))
    gpus = sum(each["type"] == "gpu" for each in archive.inventory()["opencl"]["devices"])
    for count, status, statuses in [(gpus, 0, ["RECORDED"]), (gpus + 1, 1, ["FAIL_PREFLIGHT"])]:
        manifest = manifest_of(STREAM, backend="opencl", expected_hardware={"gpu_count": count})
        assert simbench.campaign(manifest, status=status).statuses == statuses


def test_the_policy_is_none_whose_exchange_goes_untimed(simbench):
    simbench("bench", "policy", "--device", "opencl", "--size", "64KiB", "--max-time", "1ms",
             "--rounds", "2", "--csv", simbench.folder / "policy.csv")
    rows = [row for row in read_csv(simbench.folder / "policy.csv") if "gpu" in row["direction"]]
    assert len(rows) == 4 and all(row["binding"] for row in rows)
    assert not {row["binding"] for row in rows} & {"svm_coarse", "host_pointer"}
