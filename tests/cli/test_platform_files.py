"""The files of platforms/ against their schema, their own arithmetic and the manual."""

import re

import pytest
from harness import REPO, check_schema, parse_json, read_json, schema_errors

FILES = sorted((REPO / "platforms").glob("*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_platform_file_is_sound(path):
    manual = (REPO / "docs" / "inventory.md").read_text(encoding="utf-8")
    for variant in check_schema("platform", read_json(path))["variants"]:
        for ceiling in variant["ceilings"].values():
            assert re.search(rf"`{variant['name']}`[^|]* \| {ceiling['value']:g} \|", manual)
            if derived := re.match(r"Derived: (\d+) bits x (\d+) MT/s", ceiling["source"]):
                assert ceiling["value"] == round(int(derived[1]) * int(derived[2]) / 8000, 1)
            else:
                assert "https://" in ceiling["source"]


def test_the_schema_refuses_a_mistyped_condition_and_a_figure_without_source():
    family = read_json(FILES[0])
    assert schema_errors("platform", {**family, "detect": {"gpu": {"gpu_nmae": ["X"]}}})
    del family["variants"][0]["ceilings"]["memory_gb_per_s"]["source"]
    assert schema_errors("platform", family)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_floor_follows_from_its_source_and_names_a_real_figure(simbench, path):
    listed = parse_json(simbench("bench", "--list", "--json").stdout)["workloads"]
    workloads = {workload["name"]: workload for workload in listed}
    for variant in read_json(path)["variants"]:
        for floors in variant.get("floors", []):
            workload = workloads[floors["workload"]]
            assert floors["metric"] in [column["metric"]["name"] for column in workload["columns"]
                                        if column.get("metric")]
            choices = {f"{param['name']}={choice}" for param in workload["params"]
                       for choice in param.get("choices", [])}
            assert set(floors["values"]) <= choices
            percent, *figures = map(float, re.findall(r"(?<![\w.])\d+(?:\.\d+)?(?=[%,.])",
                                                      floors["source"]))
            if floors["basis"] == "datasheet":
                assert figures == [variant["ceilings"]["memory_gb_per_s"]["value"]]
                figures *= len(floors["values"])
            assert list(floors["values"].values()) == [
                int(figure * percent / 100) for figure in figures]
