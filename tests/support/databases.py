"""Fixtures for external databases: `postgresql`, `mariadb`, and `database`, which is each in turn."""

from contextlib import contextmanager
from itertools import count

import pytest

from linkage.models import DatabaseConnection
from linkage.services.databases.credentials import Credentials, encrypt_credentials
lazy from tests.support import database_servers

# An account without server-wide privileges. The password needs quoting in a URL and in a libpq connection string.
USERNAME, PASSWORD = "linker_account", "s3crét @/:#=pass"
name_counter = count(1)


class ExternalDatabase:
    """An empty database. Its methods act as the server's administrator, and its connections as `USERNAME`."""

    def __init__(self, server, name):
        self.server, self.name, self.dialect = server, name, server.dialect
        self.engine = server.create_admin_engine(name)

    def execute(self, *statements):
        with self.engine.connect() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def fetch_rows(self, statement):
        with self.engine.connect() as connection:
            rows = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
            return [tuple(row) for row in rows]

    def insert_frame(self, table_name, frame):
        """Create a PostgreSQL table of text columns."""
        self.execute(f"CREATE TABLE {table_name} ({', '.join(f'"{name}" text' for name in frame.columns)})")
        with (
            self.engine.connect() as connection,
            connection.connection.cursor().copy(f"COPY {table_name} FROM STDIN CSV HEADER") as copy,
        ):
            copy.write(frame.write_csv())

    def get_address(self):
        address = {"host": database_servers.HOST, "port": self.server.port, "database": self.name}
        return address | {"dialect": self.dialect, "tls_mode": "disable"}

    def create_connection(self, project, username=USERNAME, password=PASSWORD, **fields):
        defaults = {"name": f"Warehouse {next(name_counter)}", "is_writable": True, **self.get_address()}
        connection = DatabaseConnection.objects.create(
            encrypted_credentials=encrypt_credentials(Credentials(username, password)), **defaults | fields
        )
        connection.projects.add(project)
        return connection


def create_database_source(project, side, connection, **fields):
    return project.database_sources.create(side=side, connection=connection, **fields)


def create_database_target(project, connection, kind, table_name):
    return project.database_targets.create(connection=connection, kind=kind, table_name=table_name)


@contextmanager
def open_database(server, name=None):
    database = ExternalDatabase(server, name)
    try:
        yield database
    finally:
        database.engine.dispose()


@pytest.fixture(scope="session")
def postgresql_server():
    if not database_servers.find_program("initdb"):
        pytest.skip("PostgreSQL's server is not installed")
    with database_servers.start_postgresql() as server, open_database(server) as maintenance:
        maintenance.execute(f"CREATE USER {USERNAME} PASSWORD '{PASSWORD}'")
        yield maintenance


@pytest.fixture(scope="session")
def mariadb_server():
    if not database_servers.find_program("mariadbd"):
        pytest.skip("MariaDB's server is not installed")
    with database_servers.start_mariadb() as server, open_database(server) as maintenance:
        maintenance.execute(f"CREATE USER {USERNAME} IDENTIFIED BY '{PASSWORD}'")
        yield maintenance


@pytest.fixture
def postgresql(postgresql_server):
    name = f"warehouse{next(name_counter)}"
    postgresql_server.execute(f"CREATE DATABASE {name} OWNER {USERNAME} STRATEGY FILE_COPY")
    with open_database(postgresql_server.server, name) as database:
        database.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {USERNAME}")
        yield database


@pytest.fixture
def mariadb(mariadb_server):
    name = f"warehouse{next(name_counter)}"
    mariadb_server.execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4", f"GRANT ALL ON {name}.* TO {USERNAME}")
    with open_database(mariadb_server.server, name) as database:
        yield database


@pytest.fixture(params=["postgresql", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)
