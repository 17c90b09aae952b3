"""Defining connections and granting them to projects, which only a site admin does."""

import logging
from collections.abc import Collection
from copy import copy

from django.contrib.auth.models import User
from django.db import transaction

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection, Project
from linkage.services import activity
from linkage.services.databases import sessions
from linkage.services.databases.credentials import Credentials, encrypt_credentials

logger = logging.getLogger(__name__)

TRIAL_TIMEOUT_SECONDS = 5
# These determine who receives the password.
ADDRESS_FIELDS = ("dialect", "host", "port", "database", "tls_mode")


def save_connection(
    connection: DatabaseConnection, credentials: Credentials | None, projects: Collection[Project], user: User
) -> DatabaseConnection:
    """New `credentials` are tried first. None retains the stored ones, and works while the server is down."""
    address = {name: getattr(connection, name) for name in ADDRESS_FIELDS}
    if credentials:
        sessions.check_drivers()
        connection.encrypted_credentials = encrypt_credentials(credentials)
        # The trial runs in a request, and a port of another service may never answer.
        trial_connection = copy(connection)
        trial_connection.timeout_seconds = TRIAL_TIMEOUT_SECONDS
        with sessions.open_session(trial_connection):
            pass
    elif not DatabaseConnection.objects.filter(pk=connection.pk, **address).exists():
        raise InputError("Enter the account and its password. A stored password is never sent to a changed address.")
    with transaction.atomic():
        connection.save()
        _set_grants(connection, projects, user)
    logger.info("%s saved the database connection %s", user, connection.pk)
    return connection


@transaction.atomic
def delete_connection(connection: DatabaseConnection, user: User) -> None:
    """Its sources and targets are deleted too. Datasets and written tables remain."""
    _set_grants(connection, [], user)
    logger.info("%s deleted the database connection %s", user, connection.pk)
    connection.delete()


def _set_grants(connection: DatabaseConnection, projects: Collection[Project], user: User) -> None:
    for project in set(projects) ^ set(connection.projects.all()):
        action = "granted" if project in projects else "withdrew"
        activity.log_activity(project, user, f"{action} a database connection", connection.name)
    connection.projects.set(projects)
