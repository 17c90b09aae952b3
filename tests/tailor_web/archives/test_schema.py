import json
from dataclasses import replace
from zipfile import ZipFile

from tailor_web.archives import upgrades
from tailor_web.archives.schema import ARCHIVE_FORMAT, SCHEMAS, matches_schema
from tailor_web.archives.tables import ARCHIVED_TABLES
from tailor_web.archives.upgrades import upgrade_version_1
from tests.stored_formats.fixtures import FIXTURE_DIRECTORY


def test_models_match_the_newest_schema():
    """After a change to an archived model, update `schema.py`, and `upgrades.py` unless defaults are right."""
    schema = {table_name: set(columns.split()) for table_name, columns in SCHEMAS[ARCHIVE_FORMAT.version].items()}
    assert {table.name: set(table.attributes_by_column) for table in ARCHIVED_TABLES} == schema


def test_version_1_schema_matches_a_released_archive():
    with ZipFile(FIXTURE_DIRECTORY / "linkage.tailor.zip") as archive:
        assert matches_schema(json.loads(archive.read("manifest.json"))["columns"], version=1)


def test_every_earlier_version_has_an_upgrade():
    assert list(upgrades.UPGRADES) == list(range(1, ARCHIVE_FORMAT.version))


def test_upgrades_apply_in_order_from_the_archive_version(monkeypatch):
    def make_upgrade(version):
        return lambda read_rows, table_name: ([*row, version] for row in read_rows(table_name))

    monkeypatch.setattr(upgrades, "UPGRADES", {version: make_upgrade(version) for version in (1, 2, 3)})
    monkeypatch.setattr(upgrades, "ARCHIVE_FORMAT", replace(ARCHIVE_FORMAT, version=4))
    read_rows = upgrades.upgrade_reader(lambda table_name: [[table_name]], version=2)
    assert list(read_rows("votes")) == [["votes", 2, 3]]


def test_upgrade_marks_only_api_batches():
    tables = {
        "annotations.rulingbatch": [
            {"id": 1, "source": "import", "note": "Through the API"},
            {"id": 2, "source": "import", "note": "Through the API"},
            {"id": 3, "source": "adjudication", "note": "Through the API"},
        ],
        "annotations.labelimport_batches": [{"id": 1, "labelimport": 1, "rulingbatch": 2}],
    }
    rows = upgrade_version_1(lambda name: iter(tables[name]), "annotations.rulingbatch")
    assert [row["is_from_api"] for row in rows] == [True, False, False]
