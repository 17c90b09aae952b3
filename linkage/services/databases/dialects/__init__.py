from linkage.models import DatabaseConnection
from linkage.services.databases.dialects.base import Session
from linkage.services.databases.dialects.mariadb import MariadbSession
from linkage.services.databases.dialects.postgresql import PostgresqlSession

SESSION_CLASSES: dict[str, type[Session]] = {
    DatabaseConnection.Dialect.POSTGRESQL: PostgresqlSession,
    DatabaseConnection.Dialect.MARIADB: MariadbSession,
}
