"""Campaigns on an OpenCL device, which in CI is a CPU."""

from harness import manifest_of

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


def test_a_vendor_without_a_device_here_leaves_the_host_untested(simbench):
    archive = simbench.campaign(
        manifest_of({**STREAM, "env": {"SIMRT_OPENCL_VENDOR": "Nobody"}}, backend="intel"), status=1)
    assert archive.statuses == ["FAIL_UNTESTED"]
    assert "no OpenCL driver of Nobody" in archive.row("stream")["reason"]
