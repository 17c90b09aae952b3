import pytest

from linkage.engine.autoconfig.completion import complete_config
from linkage.engine.config import Config
from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits
from linkage.engine.progress import ignore_progress
from linkage.services.databases import reading, sources
from linkage.services.datasets import records
from tests.annotations.erasure.helpers import erase_records
from tests.linkage.databases.helpers import CREATE_PEOPLE, read_rows
from tests.support.databases import USERNAME, create_database_source
from tests.support.stored_text import find_stored_text


def refresh(source):
    return sources.refresh_source(source, None, ignore_progress)


def test_types_arrive_intact(project, database):
    database.execute(
        "CREATE TABLE typed (code char(5), born date, amount decimal(30, 4), big bigint, seen timestamp(3), note text)",
        "INSERT INTO typed VALUES ('00042', '0971-03-08', 12345678901234567890.1200, 9007199254740993,"
        " '2020-01-02 03:04:05.678', 'Zoë 😀'), ('00043', NULL, NULL, NULL, NULL, 'x')",
    )
    dataset = refresh(create_database_source(project, "a", database.create_connection(project), table="typed"))
    assert records.scan_raw_cells(dataset).collect().rows() == [
        ("00042", "0971-03-08", "12345678901234567890.1200", "9007199254740993", "2020-01-02 03:04:05.678", "Zoë 😀"),
        ("00043", None, None, None, None, "x"),
    ]


def test_postgresql_arrays_arrive_as_lists(project, postgresql, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROW_COUNT", 1)
    postgresql.execute(
        "CREATE TYPE colour AS ENUM ('red', 'blue')",
        "CREATE TABLE arrays (names text[], grid numeric[], colours colour[])",
        """INSERT INTO arrays VALUES (NULL, '{}', NULL), ('{"a,b",NULL,007}', '{{1.10},{2}}', '{red,blue}')""",
    )
    assert read_rows(postgresql.create_connection(project), table="arrays").rows() == [
        (None, [], None),
        (["a,b", None, "007"], ["1.10", "2"], ["red", "blue"]),
    ]


def test_arrays_and_timestamps_are_compared_as_such(project, postgresql):
    query = """
        SELECT n AS id, ARRAY['a' || n || '@example.org', 'b' || n || '@example.org'] AS email,
            timestamptz '1970-01-01 08:30Z' + n * interval '97 days' AS born
        FROM generate_series(1, 50) n
    """
    dataset = refresh(create_database_source(project, "a", postgresql.create_connection(project), query=query))
    config, encoded = complete_config(records.load_sources([dataset]), Config())
    assert {field.name: field.type for field in config.fields} == {"email": "email", "born": "date"}
    assert len(encoded.expand_values(["email"])[1]) == 100


def test_postgresql_values_do_not_depend_on_server_settings(project, postgresql):
    postgresql.execute(
        f"ALTER DATABASE {postgresql.name} SET DateStyle = German",
        f"ALTER DATABASE {postgresql.name} SET TimeZone = 'Asia/Tokyo'",
    )
    query = """SELECT date '2020-03-04' a, timestamptz '2020-03-04 05:00+02' b, 'infinity'::date c, true d,
        '{"k": 1.50}'::jsonb e"""
    assert read_rows(postgresql.create_connection(project), query=query).rows() == [
        ("2020-03-04", "2020-03-04 03:00:00+00", "infinity", "true", '{"k": 1.50}')
    ]


def test_mariadb_zerofill_and_binary_arrive_as_text(project, mariadb):
    mariadb.execute("CREATE TABLE t (zip int(5) zerofill, uid binary(2))", "INSERT INTO t VALUES (42, x'00ff')")
    assert read_rows(mariadb.create_connection(project), query="SELECT * FROM t").rows() == [("00042", "00ff")]


def test_refresh_adds_a_version_with_the_same_record_ids(project, database):
    database.execute(*CREATE_PEOPLE)
    source = create_database_source(project, "a", database.create_connection(project), table="people", id_column="id")
    refresh(source)
    database.execute("UPDATE people SET name = 'Anne Lee' WHERE id = '007'")
    dataset = refresh(source)
    assert (dataset.version, project.get_current_datasets()) == (2, [dataset])
    assert records.load_records_by_id(dataset, ["007"])["007"].values == {"name": "Anne Lee"}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM people WHERE false", "has no rows"),
        ("SELECT 'same' AS id, name FROM people", "same"),
        ("SELECT id, name, name FROM people", "several columns called “name”"),
        ("SELECT nickname FROM people", 'column "nickname" does not exist'),
    ],
)
def test_failed_refresh_stores_nothing(project, postgresql, query, message):
    postgresql.execute(*CREATE_PEOPLE)
    source = create_database_source(project, "a", postgresql.create_connection(project), query=query, id_column="id")
    with pytest.raises(InputError, match=message):
        refresh(source)
    assert not project.datasets.exists()


def test_erased_record_does_not_return_with_a_refresh(project, postgresql):
    postgresql.execute(*CREATE_PEOPLE, "UPDATE people SET name = 'Ann Quillfeather' WHERE id = '007'")
    source = create_database_source(project, "a", postgresql.create_connection(project), table="people", id_column="id")
    refresh(source)
    assert find_stored_text("Quillfeather")
    erase_records(project, "007")
    assert records.load_record_ids(refresh(source)).to_list() == ["008"]
    assert not find_stored_text("Quillfeather")


def test_refresh_needs_a_current_grant(project, postgresql):
    source = create_database_source(project, "a", postgresql.create_connection(project), table="people")
    source.connection.projects.clear()
    with pytest.raises(InputError, match="may not use the connection"):
        refresh(source)


def test_query_may_hold_percent_signs_colons_comments_and_a_semicolon(project, database):
    database.execute(*CREATE_PEOPLE)
    connection = database.create_connection(project)
    query = "WITH p AS (SELECT * FROM people) SELECT id, ':a %s' AS tag FROM p WHERE name LIKE 'A%'"
    for ending in ";\n", " -- the end":
        assert read_rows(connection, query=query + ending).rows() == [("007", ":a %s")]


def test_query_cannot_write(project, database):
    function = {
        "postgresql": "RETURNS int LANGUAGE sql AS 'DELETE FROM people; SELECT 1'",
        "mariadb": "RETURNS int BEGIN DELETE FROM people; RETURN 1; END",
    }
    database.execute(*CREATE_PEOPLE, f"CREATE FUNCTION delete_people() {function[database.dialect]}")
    connection = database.create_connection(project)
    with pytest.raises(InputError, match=r"(?i)read.only transaction"):
        read_rows(connection, query="SELECT delete_people()")
    for query in [
        "DELETE FROM people RETURNING id",
        "DROP TABLE people",
        "WITH deleted AS (DELETE FROM people RETURNING id) SELECT * FROM deleted",
        "SELECT 1) a; COMMIT; START TRANSACTION READ WRITE; DELETE FROM people; COMMIT; SELECT * FROM (SELECT 1",
        "SET STATEMENT tx_read_only = 0 FOR DROP TABLE people",
    ]:
        with pytest.raises(InputError):
            read_rows(connection, query=query)
    assert database.fetch_rows("SELECT count(*) FROM people") == [(2,)]


def test_slow_query_is_stopped(project, database):
    queries = {
        # Each fetch is a statement of its own, and the query tries to lift the limit of later ones.
        "postgresql": "SELECT set_config('statement_timeout', '0', false), pg_sleep(n) FROM (VALUES (0), (600)) v (n)",
        "mariadb": "SELECT SLEEP(600) FROM seq_1_to_2",
    }
    with pytest.raises(InputError, match="time limit"):
        read_rows(database.create_connection(project, timeout_seconds=1), query=queries[database.dialect])


def test_reading_stops_at_the_row_limit(project, database, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    queries = {"postgresql": "SELECT generate_series(1, 1e12)", "mariadb": "SELECT * FROM seq_1_to_1000000000000"}
    with pytest.raises(InputError, match="more than 100 rows"):
        read_rows(database.create_connection(project), query=queries[database.dialect])


def test_error_does_not_quote_a_record(project, database):
    database.execute(*CREATE_PEOPLE)
    queries = {
        "postgresql": "SELECT name::int FROM people",
        "mariadb": "SELECT EXTRACTVALUE('<a/>', CONCAT('~', name)) FROM (SELECT 'Ann' name) p",
    }
    with pytest.raises(InputError, match="may quote a record") as error:
        read_rows(database.create_connection(project), query=queries[database.dialect])
    assert "Ann" not in str(error.value)


def test_system_tables_are_not_sources(project, database):
    connection = database.create_connection(project)
    for table in "pg_roles", "pg_catalog.pg_roles", "mysql.user":
        with pytest.raises(InputError) as error:
            read_rows(connection, table=table)
        assert USERNAME not in str(error.value)
