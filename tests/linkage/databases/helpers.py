import polars as pl

from linkage.engine.progress import ignore_progress
from linkage.models import DatabaseSource, DatabaseTarget
from linkage.services.databases import reading, writing

CREATE_PEOPLE = (
    "CREATE TABLE people (id varchar(9) PRIMARY KEY, name text)",
    "INSERT INTO people VALUES ('007', 'Ann Lee'), ('008', 'Bo Ek')",
)


def read_rows(connection, **fields):
    return reading.read_source_rows(DatabaseSource(connection=connection, **fields), ignore_progress)


def write_rows(connection, columns, table_name="output", progress=ignore_progress):
    target = DatabaseTarget(project=connection.projects.get(), connection=connection, table_name=table_name)
    writing.replace_table(target, pl.DataFrame(columns), progress)
