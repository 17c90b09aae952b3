import math
import ssl
from collections.abc import Callable
from typing import Any

lazy import psycopg
lazy import sqlalchemy as sa
lazy from psycopg import sql

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection
from linkage.services.databases.credentials import Credentials
from linkage.services.databases.dialects import base

SSL_MODES = {"verify": "verify-full", "require": "require", "disable": "disable"}
# Syntax and name errors, unsupported features, writes in a read-only transaction and dependent objects. Their messages
# quote the statement, whereas those of other classes may quote a row.
QUOTABLE_SQLSTATE_CLASSES = {"42", "3F", "0A", "25", "2B"}
MESSAGES_BY_SQLSTATE = {"57014": base.TIMED_OUT, "42501": base.PERMISSION_DENIED}
FIND_TABLE = """
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = :schema AND relname = :name
"""


class PostgresqlSession(base.Session):
    driver_name = "postgresql+psycopg"
    default_port = 5432

    @staticmethod
    def build_connect_arguments(definition: DatabaseConnection, credentials: Credentials) -> dict[str, Any]:
        arguments = {
            "host": definition.host,
            "port": definition.port,
            "dbname": definition.database,
            "user": credentials.username,
            "password": credentials.password,
            # libpq would otherwise authenticate with what this process has: ~/.pgpass, PGPASSWORD, a Kerberos ticket
            # or a client certificate.
            "require_auth": "none,password,md5,scram-sha-256" if credentials.password else "none",
            "gssencmode": "disable",
            "sslcertmode": "disable",
            "sslmode": SSL_MODES[definition.tls_mode],
            "connect_timeout": base.CONNECT_TIMEOUT_SECONDS,
            "keepalives_idle": 60,
            "client_encoding": "utf8",
            "application_name": "Tailor",
        }
        if definition.tls_mode == DatabaseConnection.TlsMode.VERIFY:
            arguments["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
        return arguments

    @staticmethod
    def describe_error(error: Any) -> str:
        if error.sqlstate in MESSAGES_BY_SQLSTATE:
            return MESSAGES_BY_SQLSTATE[error.sqlstate]
        if error.sqlstate and error.sqlstate[:2] in QUOTABLE_SQLSTATE_CLASSES:
            return f"{error.diag.message_primary}."
        if error.sqlstate or not isinstance(error, psycopg.OperationalError):
            return f"the error {type(error).__name__} occurred. Its text is not shown, because it may quote a record."
        # A failure to connect has no SQLSTATE.
        if "FATAL" in str(error) or "authentication" in str(error):
            return base.ACCOUNT_REJECTED
        return base.TLS_FAILED if "SSL" in str(error) or "certificate" in str(error) else base.UNREACHABLE

    def is_tailor_database(self) -> bool:
        # The content identifies it under any host name, through a proxy, and as a replica or a restored copy.
        statement = "SELECT EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = :name)"
        return self.fetch_value(statement, name=DatabaseConnection._meta.db_table)

    def has_file_access(self) -> bool:
        # A query can switch to any role of which the account is a member.
        return self.fetch_value("""
            SELECT EXISTS (
                SELECT FROM pg_roles WHERE pg_has_role(session_user, pg_roles.oid, 'MEMBER') AND (
                    rolsuper
                    OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
                    OR EXISTS (
                        SELECT FROM pg_proc
                        WHERE proname IN ('pg_read_file', 'pg_read_binary_file', 'lo_import', 'lo_export')
                        AND has_function_privilege(pg_roles.oid, pg_proc.oid, 'EXECUTE')
                    )
                )
            )
        """)

    def set_timeout(self, timeout_seconds: float) -> None:
        self.connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(timeout_seconds * 1000)}")

    def limit_next_fetch(self, timeout_seconds: float) -> None:
        self.set_timeout(timeout_seconds)

    def cancel_reading(self, result: sa.CursorResult) -> None:
        result.close()

    def begin_reading(self) -> None:
        self.connection.exec_driver_sql(
            "SET TRANSACTION READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC;"
            "SET LOCAL cursor_tuple_fraction = 1"
        )
        array_oids = self.fetch_value("SELECT array_agg(typarray) FROM pg_type WHERE typarray <> 0 AND typdelim = ','")
        adapters = self.driver_connection.adapters
        text_array_loader = adapters.get_loader(adapters.types["text"].array_oid, psycopg.pq.Format.TEXT)
        text_loader = adapters.get_loader(adapters.types["text"].oid, psycopg.pq.Format.TEXT)
        for type_info in adapters.types:
            if type_info.name != "bool":
                adapters.register_loader(type_info.oid, text_loader)
        for oid in array_oids:
            adapters.register_loader(oid, text_array_loader)

    def split_table_name(self, name: str) -> tuple[str | None, str]:
        # The schema is always explicit, because the search path includes the system catalogs.
        schema, table_name = name.split(".", 1) if "." in name else (self.connection.dialect.default_schema_name, name)
        if schema is None or schema.startswith("pg_"):
            raise InputError(f"Name a schema other than the system's, as in “public.{table_name}”.")
        return schema, table_name

    def acquire_lock(self, table: sa.Table) -> None:
        self.fetch_value("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=table.fullname)

    def get_comment(self, table: sa.Table) -> str | None:
        statement = f"SELECT coalesce(obj_description(pg_class.oid, 'pg_class'), '') {FIND_TABLE}"
        return self.fetch_value(statement, schema=table.schema, name=table.name)

    def is_referenced(self, table: sa.Table) -> bool:
        statement = f"SELECT EXISTS (SELECT FROM pg_constraint WHERE confrelid = pg_class.oid) {FIND_TABLE}"
        return self.fetch_value(statement, schema=table.schema, name=table.name)

    def insert_rows(self, table: sa.Table, batches: base.RowBatches) -> None:
        statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
            sql.Identifier(str(table.schema), table.name),
            sql.SQL(", ").join(sql.Identifier(column.name) for column in table.columns),
        )
        with self.driver_connection.cursor() as cursor, cursor.copy(statement) as copy:
            for rows in batches:
                for row in rows:
                    copy.write_row(row)

    def recreate_table(self, table: sa.Table, batches: base.RowBatches, is_owned: Callable[[sa.Table], bool]) -> None:
        if is_owned(table):
            table.drop(self.connection)
        table.create(self.connection)
        self.insert_rows(table, batches)
