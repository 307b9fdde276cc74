"""The schemas themselves. Every archive and plan of the other tests is checked against them."""

import jsonschema
import pytest

from harness import (REPO, Simbench, case, check_schema, manifest_of, metric, parse_json, read_json,
                     read_schemas, schema_errors)
from test_validate import BAD, GOOD


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """One real document of each kind."""
    simbench = Simbench(tmp_path_factory.mktemp("documents"))
    archive = simbench.campaign(manifest_of(case("a", "echo rate 1", metrics=[metric()])))
    samples = simbench.write("elapsed_s,fds\n" + "".join(f"{i},{i}\n" for i in range(50)), "s.csv")
    return {"soak": parse_json(simbench("soak", "--analyze", samples, status=1).stdout),
            "manifest": parse_json(simbench("init").stdout), "campaign": archive.campaign,
            "case": archive.record("a"), "inventory": archive.inventory(),
            "plan": parse_json(simbench("plan", "--json").stdout),
            "verify": parse_json(simbench("verify", "--json", archive.path).stdout)}


def test_each_schema_is_a_schema():
    assert read_schemas()
    for schema in read_schemas().values():
        jsonschema.validators.validator_for(schema).check_schema(schema)


@pytest.mark.parametrize("name", ["manifest", "campaign", "case", "plan", "verify", "inventory",
                                  "soak"])
def test_a_schema_takes_the_real_document_and_refuses_damaged_ones(documents, name):
    document = check_schema(name, documents[name])
    assert schema_errors(name, {**document, "schema_version": 2})
    assert schema_errors(name, {key: value for key, value in document.items()
                                if key != "schema_version"})
    # A member that the schema does not describe would take a value of any type.
    assert [key for key in document if not any(
        schema_errors(name, {**document, key: wrong}) for wrong in ["text", [[]]])] == []


@pytest.mark.parametrize("name", ["campaign", "case"])
def test_a_status_is_one_of_the_known(documents, name):
    assert schema_errors(name, {**documents[name], "status": "FINE"})


def test_the_schema_takes_each_manifest_that_simbench_takes():
    for manifest in [*GOOD.values(), *map(read_json, (REPO / "manifests").glob("*.json"))]:
        check_schema("manifest", manifest)


@pytest.mark.parametrize("name", [
    "top key", "platform key", "case key", "hardware key", "requires key", "transport", "backend",
    "state", "command as text", "no repetitions", "half a repetition", "profiles as text",
    "required as text", "case as number", "env as list", "platform a/b"])
def test_an_editor_with_the_schema_sees_the_fault(name):
    assert schema_errors("manifest", BAD[name][0])
