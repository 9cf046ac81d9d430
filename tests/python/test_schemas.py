import json
from pathlib import Path

import pytest

from redtune import command

jsonschema = pytest.importorskip("jsonschema")
ROOT = Path(__file__).parents[2]


def validate(document, kind):
    jsonschema.validate(document, json.loads((ROOT / f"docs/{kind}.schema.json").read_text()))


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.json")), ids=lambda path: path.name)
def test_the_ready_jobs_fit_the_schema_and_are_valid(path):
    validate(json.loads(path.read_text()), "job")
    assert "## Launches" in command.run("explain", path, "--random-schedule", 1)


def test_an_exported_table_and_its_definitions_fit(database):
    table = json.loads(command.run("export", "--db", database, "--format", "json", "-o", "-"))
    validate(table, "table")
    validate({"workloads": [{"name": "w", **w["definition"]} for w in table["workloads"]]}, "job")
    table["entries"][0]["basis"] = "guessed"
    with pytest.raises(jsonschema.ValidationError):
        validate(table, "table")


def test_an_unknown_key_does_not_fit(job):
    document = json.loads(job.read_text())
    document["workloads"][0]["inplace"] = {}
    with pytest.raises(jsonschema.ValidationError):
        validate(document, "job")


def test_the_ready_table_holds_the_ready_jobs_definitions(tmp_path):
    command.run("import", ROOT / "configs/tables/h100.json", "--db", tmp_path / "a.db")
    for job in "llama", "resnet", "diffusion", "vit", "cinn":
        text = command.run("explain", ROOT / f"configs/{job}.json", "--db", tmp_path / "a.db")
        assert "on NVIDIA H100" in text
