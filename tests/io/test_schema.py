import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from pypoly.errors import LoadError
from pypoly.io import container, schema
from pypoly.io.load import HOMES
from pypoly.io.stored import Stored


@dataclass
class Point:
    x: float
    inside: object = None
    cache: dict = field(init=False, default_factory=dict)


@pytest.fixture
def points(monkeypatch):
    """A schema of one record, whose stored field "across" is the attribute x."""
    tables = {"_RECORDS": {"point": ("across", "inside")}, "_BY_TAG": {}, "_BY_CLASS": {}}
    for name, table in (tables | {"_MIGRATIONS": {}}).items():
        monkeypatch.setattr(schema, name, table)
    schema.record("point", across="x")(Point)


def test_a_file_has_the_schemas_names_and_not_the_classes(points, tmp_path):
    container.write(path := tmp_path / "point", Point(1.5, {"a": (Point(2),)}))
    with path.open("rb") as file:
        inner = Stored("point", {"across": 2, "inside": None})
        assert container.read_stored(file).fields == {"across": 1.5, "inside": {"a": (inner,)}}
    assert container.read(path) == Point(1.5, {"a": (Point(2),)})


def test_a_class_that_drifts_from_its_schema_fails_at_import(points):
    with pytest.raises(TypeError, match="across"):
        schema.record("point")(Point)


def test_a_record_that_does_not_match_its_schema_is_damage(points):
    with pytest.raises(LoadError, match="inside"):
        container.build(Stored("point", {"across": 1}), "file")


def test_migrations_run_format_by_format_and_innermost_first(points, monkeypatch):
    def total(point):
        inside = point.fields["inside"]
        return point.with_fields(
            across=point.fields["across"] + sum(p.fields["across"] for p in inside)
        )

    monkeypatch.setattr(schema, "FORMAT_VERSION", 4)
    schema._MIGRATIONS[1, "dot"] = lambda dot: Stored("point", dot.fields)
    schema._MIGRATIONS[3, "point"] = total

    def nested(tag):
        stored = []
        for across in 1, 10, 100:
            stored = [Stored(tag, {"across": across, "inside": stored})]
        return stored[0]

    summed = Point(111, [Point(11, [Point(1, [])])])
    assert schema.build(schema.migrate(nested("dot"), 1)) == summed
    assert schema.build(schema.migrate(nested("point"), 3)) == summed
    assert schema.migrate(nested("point"), 4) == nested("point")


def test_no_tag_is_in_two_parts():
    assert len(schema._RECORDS) == sum(len(part.RECORDS) for part in schema._PARTS)


IMPORT_EACH_PART_AFRESH = """
import importlib, sys
from pypoly.io.load import HOMES

for part, homes in HOMES.items():
    for name in [name for name in sys.modules if name.partition(".")[0] == "pypoly"]:
        del sys.modules[name]
    *_, schema = map(importlib.import_module, [*homes, "pypoly.io.schema"])
    print(part, *getattr(schema, part).RECORDS.keys() - schema._BY_TAG.keys())
"""


def test_the_homes_of_a_part_bind_all_its_records():
    command = [sys.executable, "-c", IMPORT_EACH_PART_AFRESH]
    unbound = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert unbound.splitlines() == list(HOMES)
