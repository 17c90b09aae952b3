from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
import sqlalchemy as sa

from linkage.engine.errors import InputError
from linkage.engine.progress import ignore_progress
from linkage.models import DatabaseTarget
from linkage.services.databases import writing
from tests.linkage.databases.helpers import CREATE_PEOPLE, read_rows, write_rows
from tests.support.factories import make_project


@pytest.fixture
def connection(project, database):
    return database.create_connection(project)


def list_tables(database):
    return sorted(sa.inspect(database.engine).get_table_names())


def test_types_are_written_intact(database, connection):
    columns = {
        "code": ["007", None],
        "size": [2**53 + 1, None],
        "probability": pl.Series([0.9, float("nan")], dtype=pl.Float32),
        "names": [["a,b", "é😀"], None],
        "decision": pl.Series(["matched", None], dtype=pl.Enum(["matched"])),
    }
    write_rows(connection, columns)
    names = ["a,b", "é😀"] if database.dialect == "postgresql" else '["a,b", "é😀"]'
    assert database.fetch_rows("SELECT * FROM output") == [("007", 2**53 + 1, 0.9, names, "matched"), (None,) * 5]


def test_names_and_values_stay_text(database, connection):
    database.execute(*CREATE_PEOPLE)
    text = "x\"`'); DROP TABLE people; -- %s %(a)s :b \\"
    for columns in {text: [text], "select": ["\\N\t\n"]}, {text: ["1"], "select": ["2"]}, {text: [text]}:
        write_rows(connection, columns, table_name=text)
        assert read_rows(connection, table=text).to_dict(as_series=False) == columns
    assert list_tables(database) == ["people", text]


def test_long_column_names_stay_distinct(connection):
    write_rows(connection, {"é" * 40 + "a": ["1"], "é" * 40 + "b": ["2"]})
    assert read_rows(connection, table="output").columns == ["é" * 30 + "_1", "é" * 30 + "_2"]


def test_empty_frame_empties_the_table(database, connection):
    write_rows(connection, {"id": ["old"]})
    write_rows(connection, {"id": pl.Series([], dtype=pl.String)})
    assert database.fetch_rows("SELECT * FROM output") == []


def test_replacement_is_invisible_until_it_is_complete(database, connection, monkeypatch):
    monkeypatch.setattr(writing, "BATCH_ROW_COUNT", 1)
    write_rows(connection, {"id": ["old"]})
    observed_rows = []
    write_rows(
        connection,
        {"id": ["1", "2"]},
        progress=lambda *_: observed_rows.append(database.fetch_rows("SELECT * FROM output")),
    )
    assert observed_rows == [[("old",)]] * 2
    assert database.fetch_rows("SELECT * FROM output") == [("1",), ("2",)]


@pytest.mark.parametrize("column", ["id", "renamed"])
def test_failed_write_leaves_the_previous_rows(database, connection, monkeypatch, column):
    def fail_after_first_batch(stage, fraction):
        if fraction > 0.5:
            raise InputError("interrupted")

    monkeypatch.setattr(writing, "BATCH_ROW_COUNT", 1)
    write_rows(connection, {"id": ["old"]})
    with pytest.raises(InputError, match="interrupted"):
        write_rows(connection, {column: ["1", "2"]}, progress=fail_after_first_batch)
    assert (database.fetch_rows("SELECT id FROM output"), list_tables(database)) == ([("old",)], ["output"])


def test_mariadb_write_recovers_from_a_lost_connection(project, mariadb):
    def kill_writer(stage, fraction):
        mariadb.execute("KILL USER linker_account")

    connection = mariadb.create_connection(project)
    write_rows(connection, {"id": ["old"]})
    with pytest.raises(InputError):
        write_rows(connection, {"renamed": ["1"]}, progress=kill_writer)
    assert mariadb.fetch_rows("SELECT id FROM output") == [("old",)]
    write_rows(connection, {"renamed": ["2"]})
    assert (mariadb.fetch_rows("SELECT renamed FROM output"), list_tables(mariadb)) == ([("2",)], ["output"])


def test_concurrent_writes_do_not_mix(project, database, connection):
    target = DatabaseTarget(project=project, connection=connection, table_name="output")
    frames = [pl.DataFrame({"id": [index] * 50}) for index in range(4)]
    with ThreadPoolExecutor(len(frames)) as executor:
        list(executor.map(lambda frame: writing.replace_table(target, frame, ignore_progress), frames))
    assert database.fetch_rows("SELECT count(*), count(DISTINCT id) FROM output") == [(50, 1)]


def test_indexes_and_views_survive_a_replacement(database, connection):
    write_rows(connection, {"id": [1]})
    database.execute("CREATE INDEX by_id ON output (id)", "CREATE VIEW report AS SELECT * FROM output")
    write_rows(connection, {"id": [2]})
    assert database.fetch_rows("SELECT * FROM report") == [(2,)]
    assert [index["name"] for index in sa.inspect(database.engine).get_indexes("output")] == ["by_id"]


def test_only_tables_that_the_project_created_are_replaced(database, connection):
    for name in "output", "recreated":
        write_rows(connection, {"id": [1]}, name)
    write_rows(database.create_connection(make_project(data=False)), {"id": [1]}, "other_project")
    database.execute(
        *CREATE_PEOPLE,
        "CREATE VIEW report AS SELECT * FROM people",
        "ALTER TABLE output RENAME TO archived",
        "DROP TABLE recreated",
        "CREATE TABLE recreated AS SELECT * FROM people",
    )
    for name in "people", "report", "archived", "recreated", "other_project":
        expected = database.fetch_rows(f"SELECT * FROM {name}")
        with pytest.raises(InputError, match="did not create it"):
            write_rows(connection, {"id": [2]}, name)
        assert database.fetch_rows(f"SELECT * FROM {name}") == expected


def test_replacement_does_not_cascade_to_another_table(database, connection):
    write_rows(connection, {"id": [1]})
    database.execute(
        "ALTER TABLE output ADD PRIMARY KEY (id)",
        "CREATE TABLE orders (id bigint, FOREIGN KEY (id) REFERENCES output (id) ON DELETE CASCADE)",
        "INSERT INTO orders VALUES (1)",
    )
    with pytest.raises(InputError, match="foreign key"):
        write_rows(connection, {"id": [1]})
    assert database.fetch_rows("SELECT * FROM orders") == [(1,)]


def test_postgresql_table_name_may_have_a_schema(project, postgresql):
    postgresql.execute("CREATE SCHEMA sales AUTHORIZATION linker_account")
    write_rows(postgresql.create_connection(project), {"id": [1]}, "sales.Q1.people")
    assert postgresql.fetch_rows('SELECT * FROM sales."Q1.people"') == [(1,)]


@pytest.mark.parametrize("name", ["x" * 64, "public.", "linkage_databaseconnection"])
def test_unusable_table_name_is_rejected(project, postgresql, name):
    with pytest.raises(InputError, match="table name"):
        write_rows(postgresql.create_connection(project), {"id": [1]}, name)
