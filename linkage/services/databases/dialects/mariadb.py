import re
import ssl
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any

lazy import sqlalchemy as sa

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection
from linkage.services.databases.credentials import Credentials
from linkage.services.databases.dialects import base

# Syntax and name errors, and writes in a read-only transaction. Their messages quote the statement, whereas others may
# quote a row or the account's name.
QUOTABLE_ERROR_CODES = {1050, 1052, 1054, 1060, 1064, 1103, 1117, 1118, 1146, 1166, 1300, 1305, 1792}
MESSAGES_BY_ERROR_CODE = {
    **dict.fromkeys([1044, 1045, 1049, 1130, 1698], base.ACCOUNT_REJECTED),
    **dict.fromkeys([1142, 1143, 1227, 1370], base.PERMISSION_DENIED),
    **dict.fromkeys([2003, 2006, 2013], base.UNREACHABLE),
    1969: base.TIMED_OUT,
    2026: base.TLS_FAILED,
}
FILE_GRANT = re.compile(r"GRANT (ALL PRIVILEGES|.*\bFILE\b.*) ON \*\.\* ")


class MariadbSession(base.Session):
    driver_name = "mariadb+pymysql"
    default_port = 3306

    @staticmethod
    def build_connect_arguments(definition: DatabaseConnection, credentials: Credentials) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            "host": definition.host,
            "port": definition.port,
            "database": definition.database,
            "user": credentials.username,
            # The driver would encode a string as Latin-1.
            "password": credentials.password.encode(),
            "local_infile": False,
            "charset": "utf8mb4",
            "init_command": "SET time_zone = '+00:00', sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')",
            "connect_timeout": base.CONNECT_TIMEOUT_SECONDS,
            "read_timeout": definition.timeout_seconds + base.CONNECT_TIMEOUT_SECONDS,
            "write_timeout": definition.timeout_seconds + base.CONNECT_TIMEOUT_SECONDS,
        }
        if definition.tls_mode == DatabaseConnection.TlsMode.DISABLE:
            return arguments | {"ssl_disabled": True}
        context = ssl.create_default_context()
        if definition.tls_mode == DatabaseConnection.TlsMode.REQUIRE:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return arguments | {"ssl": context}

    @staticmethod
    def describe_error(error: Any) -> str:
        code, message = error.args[0], str(error.args[-1])
        if code in QUOTABLE_ERROR_CODES:
            return f"{message}."
        if code == 2003 and "SSL" in message:
            return base.TLS_FAILED
        return MESSAGES_BY_ERROR_CODE.get(
            code, f"the error {code} occurred. Its text is not shown, because it may quote a record."
        )

    def is_tailor_database(self) -> bool:
        """Tailor keeps its own data in SQLite or PostgreSQL."""
        return False

    def has_file_access(self) -> bool:
        return any(map(FILE_GRANT.match, self.connection.exec_driver_sql("SHOW GRANTS").scalars().all()))

    def set_timeout(self, timeout_seconds: float) -> None:
        self.connection.exec_driver_sql(f"SET max_statement_time = {timeout_seconds:f}")

    def limit_next_fetch(self, timeout_seconds: float) -> None:
        """All fetches belong to one statement, which `set_timeout` has limited."""

    def cancel_reading(self, result: sa.CursorResult) -> None:
        # The protocol has no way to stop a result, except from a second connection.
        with self.connection.engine.connect() as second_connection, suppress(sa.exc.OperationalError):
            second_connection.exec_driver_sql(f"KILL QUERY {self.driver_connection.thread_id():d}")
            result.fetchall()

    def begin_reading(self) -> None:
        # For the session, because DDL ends a transaction and would then run outside it.
        self.connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        self.connection.exec_driver_sql("START TRANSACTION READ ONLY")
        self.driver_connection.decoders = {}

    def split_table_name(self, name: str) -> tuple[str | None, str]:
        return None, name

    def acquire_lock(self, table: sa.Table) -> None:
        statement = "SELECT GET_LOCK(SHA1(CONCAT(DATABASE(), '.', :name)), @@max_statement_time)"
        if not self.fetch_value(statement, name=table.name):
            raise InputError(f"Another write to “{table.name}” did not end within the time limit of the connection.")

    def get_comment(self, table: sa.Table) -> str | None:
        statement = """
            SELECT table_comment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = :name
        """
        return self.fetch_value(statement, name=table.name)

    def is_referenced(self, table: sa.Table) -> bool:
        statement = """
            SELECT EXISTS (
                SELECT 1 FROM information_schema.key_column_usage
                WHERE referenced_table_schema = DATABASE() AND referenced_table_name = :name
            )
        """
        return bool(self.fetch_value(statement, name=table.name))

    def insert_rows(self, table: sa.Table, batches: base.RowBatches) -> None:
        keys = table.columns.keys()
        for rows in batches:
            self.connection.execute(table.insert(), [dict(zip(keys, row, strict=True)) for row in rows])

    def recreate_table(self, table: sa.Table, batches: base.RowBatches, is_owned: Callable[[sa.Table], bool]) -> None:
        """DDL is not transactional, so the rows go to a staging table, and one RENAME swaps the tables."""
        prefix = f"tailor_{sha256(table.name.encode()).hexdigest()[:16]}"
        staging, previous = (table.to_metadata(sa.MetaData(), name=f"{prefix}_{suffix}") for suffix in ("new", "old"))
        # An interrupted write leaves these.
        for temporary_table in filter(is_owned, [staging, previous]):
            temporary_table.drop(self.connection)
        staging.create(self.connection)
        try:
            self.insert_rows(staging, batches)
            renames = [(table, previous), (staging, table)] if is_owned(table) else [(staging, table)]
            quote = self.connection.dialect.identifier_preparer.format_table
            self.connection.exec_driver_sql(
                "RENAME TABLE " + ", ".join(f"{quote(old)} TO {quote(new)}" for old, new in renames)
            )
        finally:
            if not self.connection.invalidated:
                for temporary_table in staging, previous:
                    self.connection.execute(sa.schema.DropTable(temporary_table, if_exists=True))
