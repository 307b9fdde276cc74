"""Pushing to the Prometheus Pushgateway, and promtool's opinion of the text."""

import datetime
import json
import subprocess

import pytest

from mock_server import MockServer
from publishing import AWKWARD_KEY, AWKWARD_UNIT, figures_archive, isolate, small_archive
from reporting import fleet_of, run
from servers import fetch, find_program, free_ports, listens, running


@pytest.fixture
def gateway(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    (port,) = free_ports(1)
    with running(tmp_path, "prometheus-pushgateway", f"--web.listen-address=127.0.0.1:{port}",
                 "--persistence.file=", ready=lambda: listens(port)):
        yield f"http://127.0.0.1:{port}"


def samples(gateway, family, job="simbench"):
    """What the gateway holds of a family: each sample's labels, with its `value` among them."""
    (group,) = [group for group in json.loads(fetch(f"{gateway}/api/v1/metrics"))["data"]
                if group["labels"]["job"] == job]
    return [{**sample["labels"], "value": float(sample["value"])}
            for sample in group.get(f"simbench_{family}", {"metrics": []})["metrics"]]


def test_the_gateway_holds_what_the_tables_say(simbench, gateway):
    archive = figures_archive(simbench)
    simbench("publish", archive.path, "--pushgateway", gateway, env={"TZ": "XYZ-9"})

    def table(rows, *columns):
        return sorted([str(row[column]) for column in columns] for row in rows)

    columns = ["platform", "case", "repetition"]
    assert table(samples(gateway, "case_status"), *columns, "suite", "status") == table(
        archive.cases, *columns, "suite", "status")
    columns += ["metric", "coordinate", "unit", "better", "value"]
    figures = samples(gateway, "metric_value")
    assert table(figures, *columns) == table(
        [{**row, "value": float(row["value"])} for row in archive.metrics], *columns)
    assert {figure["coordinate"] for figure in figures} == {f"key={AWKWARD_KEY}", "key=plain"}
    assert figures[0]["unit"].lower() == AWKWARD_UNIT.replace("\n", "\\x0a")
    finished = datetime.datetime.fromisoformat(archive.campaign["finished_at"][:19] + "+00:00")
    assert samples(gateway, "campaign_finished_timestamp_seconds")[0]["value"] == (
        finished.timestamp())


def test_a_push_replaces_its_own_job_only(simbench, gateway):
    old, new = figures_archive(simbench), small_archive(simbench, "--case", "a")
    for archive, job in [(old, "one"), (old, "two"), (new, "one")]:
        simbench("publish", archive.path, "--pushgateway", gateway, "--job", job)
    for job, cases, passed, filtered in [("one", {"a"}, 1, "true"), ("two", {"good"}, 0, "false")]:
        assert {figure["case"] for figure in samples(gateway, "metric_value", job)} == cases
        assert [each["value"] for each in samples(gateway, "campaign_passed", job)] == [passed]
        assert [each["filtered"] for each in samples(gateway, "campaign_info", job)] == [filtered]


def test_a_wrong_path_is_an_error(simbench, gateway):
    result = simbench("publish", small_archive(simbench).path, "--pushgateway", f"{gateway}/x",
                      status=3)
    assert "HTTP 404" in result.stderr and "Pushed" not in result.stdout


@pytest.mark.parametrize("command", ["run", "inventory"])
def test_promtool_accepts_the_text(simbench, monkeypatch, command):
    isolate(monkeypatch, simbench.folder)
    archive = figures_archive(simbench) if command == "run" else small_archive(simbench,
                                                                               command=command)
    with MockServer() as recorder:
        simbench("publish", archive.path, "--pushgateway", recorder.url)
    subprocess.run([find_program("promtool"), "check", "metrics"], check=True,
                   input=recorder.files["/metrics/job/simbench"])


def test_promtool_accepts_a_report_of_several_archives_with_an_outlier(simbench):
    text = simbench("report", "--format", "prometheus", figures_archive(simbench).path,
                    *[run(simbench, fleet_of(a=9, b=1)).path for _ in range(2)]).stdout
    assert "simbench_anomaly{" in text
    subprocess.run([find_program("promtool"), "check", "metrics"], check=True, input=text.encode())
