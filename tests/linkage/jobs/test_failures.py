"""Which database errors make the worker retry a job."""

import random

import pytest
from django.db import OperationalError, connection, transaction

from linkage.jobs.worker.child import classify_failure


def classify_statement_failure(*statements):
    with pytest.raises(OperationalError) as error, transaction.atomic(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
    return classify_failure(error.value)


@pytest.mark.postgresql
def test_exceeded_index_limit_is_not_retried(db):
    failure = classify_statement_failure(
        "CREATE TEMPORARY TABLE ids (id text PRIMARY KEY)",
        f"INSERT INTO ids VALUES ('{random.Random(0).randbytes(3000).hex()}')",
    )
    assert "database refused" in failure["error"]


@pytest.mark.sqlite
def test_sqlite_error_is_not_retried(db):
    assert "database refused" in classify_statement_failure("SELECT * FROM missing_table")["error"]


@pytest.mark.postgresql
def test_terminated_connection_is_retried(transactional_db):
    assert "interrupted" in classify_statement_failure("SELECT pg_terminate_backend(pg_backend_pid())")
