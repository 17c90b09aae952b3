import socket

import pytest
from django.db import connection as own_connection

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection
from linkage.services.databases import sessions
from linkage.services.databases.credentials import Credentials, decrypt_credentials, encrypt_credentials
from tests.linkage.databases.helpers import CREATE_PEOPLE, read_rows
from tests.support.database_servers import ADMIN_NAME, ADMIN_PASSWORD, HOST
from tests.support.databases import PASSWORD, USERNAME


def connect(connection):
    with sessions.open_session(connection) as session:
        return session.fetch_value("SELECT 1")


def test_credentials_are_unreadable_without_the_secret_key(settings):
    connection = DatabaseConnection(encrypted_credentials=encrypt_credentials(Credentials(USERNAME, PASSWORD)))
    assert decrypt_credentials(connection).password == PASSWORD
    settings.SECRET_KEY = "another key"
    with pytest.raises(InputError, match="another secret key"):
        decrypt_credentials(connection)


def test_missing_drivers_are_reported(monkeypatch):
    monkeypatch.setattr(sessions, "EXTRA_MODULES", ("absent_driver",))
    with pytest.raises(InputError, match="extra “databases”"):
        connect(DatabaseConnection())


def test_rejected_account_is_not_named(project, database):
    with pytest.raises(InputError, match="rejected the account") as error:
        connect(database.create_connection(project, password="wrong-password"))
    assert USERNAME not in str(error.value) and "wrong-password" not in str(error.value)


def test_unreachable_server_is_reported(project, database):
    with socket.socket() as reserved_socket:
        reserved_socket.bind((HOST, 0))
        with pytest.raises(InputError, match="cannot be reached"):
            connect(database.create_connection(project, port=reserved_socket.getsockname()[1]))


def test_certificate_and_host_name_are_verified(project, database, monkeypatch):
    assert connect(database.create_connection(project, tls_mode="require")) == 1
    with pytest.raises(InputError, match="certificate"):
        connect(database.create_connection(project, tls_mode="verify"))
    monkeypatch.setenv("SSL_CERT_FILE", str(database.server.certificate_path))
    assert connect(database.create_connection(project, tls_mode="verify")) == 1
    with pytest.raises(InputError, match="certificate"):
        connect(database.create_connection(project, tls_mode="verify", host="localhost"))


def test_password_of_the_process_is_not_used(project, postgresql, monkeypatch, tmp_path):
    (tmp_path / "pgpass").write_text(f"*:*:*:*:{ADMIN_PASSWORD}")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    with pytest.raises(InputError, match="rejected the account"):
        connect(postgresql.create_connection(project, username=ADMIN_NAME, password=""))


def test_database_name_is_not_a_connection_string(project, postgresql):
    with pytest.raises(InputError, match="rejected the account"):
        connect(postgresql.create_connection(project, database=f"dbname={postgresql.name}"))


def test_copy_of_own_database_is_refused(project, postgresql):
    postgresql.execute("CREATE SCHEMA private", "CREATE TABLE private.linkage_databaseconnection ()")
    with pytest.raises(InputError, match="Tailor's own database"):
        connect(postgresql.create_connection(project))


@pytest.mark.postgresql
def test_own_database_is_refused_under_any_host_name(db):
    own = own_connection.settings_dict
    connection = DatabaseConnection(port=own["PORT"] or 5432, database=own["NAME"], tls_mode="disable")
    connection.encrypted_credentials = encrypt_credentials(Credentials(own["USER"], own["PASSWORD"]))
    is_loopback = own["HOST"] == HOST
    for connection.host in [own["HOST"], *(["localhost", "127.1", "2130706433"] if is_loopback else [])]:
        with pytest.raises(InputError, match="Tailor's own database"):
            connect(connection)


def test_account_with_file_access_reads_tables_but_runs_no_query(project, database):
    database.execute(*CREATE_PEOPLE)
    connection = database.create_connection(project, username=ADMIN_NAME, password=ADMIN_PASSWORD)
    assert len(read_rows(connection, table="people")) == 2
    with pytest.raises(InputError, match="may access files"):
        read_rows(connection, query="SELECT * FROM people")


def test_file_access_through_a_role_is_detected(project, database):
    statements = {
        "postgresql": ["CREATE USER role_member NOINHERIT PASSWORD 'x' IN ROLE pg_read_server_files"],
        "mariadb": [
            "CREATE ROLE file_reader",
            "GRANT FILE, SELECT ON *.* TO file_reader",
            "GRANT file_reader TO role_member IDENTIFIED BY 'x'",
            "SET DEFAULT ROLE file_reader FOR role_member",
        ],
    }
    database.execute(*statements[database.dialect])
    with pytest.raises(InputError, match="may access files"):
        read_rows(database.create_connection(project, username="role_member", password="x"), query="SELECT 1")


def test_mariadb_server_cannot_request_a_local_file(project, mariadb, tmp_path):
    (tmp_path / "local.txt").write_text("content")
    mariadb.execute("CREATE TABLE loaded (line text)")
    with pytest.raises(InputError, match="4166"), sessions.open_session(mariadb.create_connection(project)) as session:
        session.connection.exec_driver_sql(f"LOAD DATA LOCAL INFILE '{tmp_path}/local.txt' INTO TABLE loaded")
