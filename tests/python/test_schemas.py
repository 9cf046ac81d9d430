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


@pytest.mark.usefixtures("no_compiling")
def test_the_ready_tables_hold_the_ready_jobs_definitions(tmp_path):
    tables = [ROOT / f"configs/tables/{gpu}.json" for gpu in ("h100", "h200")]
    for table in tables:
        command.run("import", table, "--db", tmp_path / f"{table.stem}.db")
    for job in set(ROOT.glob("configs/*.json")) - {ROOT / "configs/quickstart.json"}:
        text = command.run("explain", job, "--db", tmp_path / "h100.db", "--summary")
        assert "on NVIDIA H100" in text
    h100, h200 = (
        {w["name"]: w["definition"] for w in json.loads(table.read_text())["workloads"]}
        for table in tables
    )
    assert h200 == h100
