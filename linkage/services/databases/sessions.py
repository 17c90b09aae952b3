"""The only way to an external database. Every error of a driver leaves it as an `InputError` that is safe to show."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

lazy import sqlalchemy as sa

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection, Project
from linkage.services.databases.credentials import decrypt_credentials
from linkage.services.databases.dialects import SESSION_CLASSES
from linkage.services.databases.dialects.base import Session

EXTRA_MODULES = ("sqlalchemy", "pymysql", "cryptography")


def check_drivers() -> None:
    if not all(map(find_spec, EXTRA_MODULES)):
        raise InputError("The database drivers are not installed. Install Tailor with the extra “databases”.")


def check_grant(connection: DatabaseConnection, project: Project) -> None:
    if not connection.projects.filter(pk=project.pk).exists():
        raise InputError(f"This project may not use the connection “{connection}”. A site admin can grant it.")


@contextmanager
def open_session(definition: DatabaseConnection) -> Iterator[Session]:
    """Yield a session, whose transaction is rolled back unless the caller commits it."""
    check_drivers()
    session_class = SESSION_CLASSES[definition.dialect]
    engine = sa.create_engine(
        f"{session_class.driver_name}://",
        connect_args=session_class.build_connect_arguments(definition, decrypt_credentials(definition)),
        poolclass=sa.NullPool,
        hide_parameters=True,
        json_serializer=partial(json.dumps, ensure_ascii=False),
    )
    try:
        with engine.connect() as connection:
            session = session_class(connection)
            session.set_timeout(definition.timeout_seconds)
            if session.is_tailor_database():
                raise InputError(f"“{definition}” leads to Tailor's own database, which a connection may not open.")
            yield session
    except (sa.exc.DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        raise InputError(f"{definition}: {session_class.describe_error(getattr(error, 'orig', error))}") from None
