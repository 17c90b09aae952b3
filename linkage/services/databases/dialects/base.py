from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

lazy import sqlalchemy as sa

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection
from linkage.services.databases.credentials import Credentials

CONNECT_TIMEOUT_SECONDS = 10
# PostgreSQL silently truncates a longer name. MariaDB allows 64 characters.
MAX_IDENTIFIER_BYTES = 63

ACCOUNT_REJECTED = "the server rejected the account or its password, or the account may not use that database."
TLS_FAILED = "an encrypted connection could not be set up. Check the server's certificate and the encryption setting."
UNREACHABLE = "the server cannot be reached, or it closed the connection. Check the host and the port."
TIMED_OUT = "the time limit of the connection was exceeded."
PERMISSION_DENIED = "the account lacks a privilege that this needs."

type RowBatches = Iterable[list[tuple[Any, ...]]]


class Session(ABC):
    """An open connection to an external database. A subclass holds all that is specific to one dialect."""

    driver_name: ClassVar[str]
    default_port: ClassVar[int]

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.driver_connection: Any = connection.connection.driver_connection

    @staticmethod
    @abstractmethod
    def build_connect_arguments(definition: DatabaseConnection, credentials: Credentials) -> dict[str, Any]:
        """Return all keyword arguments of the driver's `connect`."""

    @staticmethod
    @abstractmethod
    def describe_error(error: Any) -> str:
        """Describe a driver's exception without the account's name or a value from a row."""

    @abstractmethod
    def is_tailor_database(self) -> bool: ...

    @abstractmethod
    def has_file_access(self) -> bool:
        """Whether a query of this account could read or write files on the server."""

    @abstractmethod
    def set_timeout(self, timeout_seconds: float) -> None:
        """Limit the duration of each later statement."""

    @abstractmethod
    def limit_next_fetch(self, timeout_seconds: float) -> None:
        """Keep the next fetch from the open cursor within what remains of the time limit."""

    @abstractmethod
    def cancel_reading(self, result: sa.CursorResult) -> None:
        """Close `result` without transferring its remaining rows."""

    @abstractmethod
    def begin_reading(self) -> None:
        """Start a read-only transaction, in which the driver returns values as the server formats them."""

    @abstractmethod
    def split_table_name(self, name: str) -> tuple[str | None, str]:
        """Return the schema and the unqualified name."""

    @abstractmethod
    def acquire_lock(self, table: sa.Table) -> None:
        """Wait for other writers of `table`, and exclude them until the session ends."""

    @abstractmethod
    def get_comment(self, table: sa.Table) -> str | None:
        """Return the comment of the table or view with the name of `table`, or None if there is none of that name."""

    @abstractmethod
    def is_referenced(self, table: sa.Table) -> bool:
        """Whether a foreign key refers to `table`."""

    @abstractmethod
    def insert_rows(self, table: sa.Table, batches: RowBatches) -> None: ...

    @abstractmethod
    def recreate_table(self, table: sa.Table, batches: RowBatches, is_owned: Callable[[sa.Table], bool]) -> None:
        """Atomically create or replace `table`. `is_owned` raises for a table that Tailor did not create."""

    def define_table(self, name: str, *columns: sa.Column, **options: Any) -> sa.Table:
        schema, table_name = self.split_table_name(name)
        for identifier in [table_name] if schema is None else [schema, table_name]:
            if not 0 < len(identifier.encode()) <= MAX_IDENTIFIER_BYTES:
                raise InputError(f"The table name “{name}” must be 1 to {MAX_IDENTIFIER_BYTES} bytes long.")
        return sa.Table(table_name, sa.MetaData(), *columns, schema=schema, quote=True, quote_schema=True, **options)

    def fetch_value(self, statement: str, **parameters: Any) -> Any:
        return self.connection.scalar(sa.text(statement), parameters)
