"""The statements that find a pair's neighbours run with every vote, so they must not scan the queue."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.services.review import queries

pytestmark = [pytest.mark.django_db, pytest.mark.sqlite]

RECORD_IDS = ["r1", "r2"], ["r3", "r4"]


@pytest.mark.parametrize(
    "run_query",
    [
        lambda: queries.find_adjacent_pairs(1, 1, RECORD_IDS, 2, 10),
        lambda: queries.find_pair_evidence(1, RECORD_IDS, matches_only=True),
        lambda: queries.find_pair_evidence(1, RECORD_IDS, matches_only=False),
        lambda: queries.find_previous_task(1, 1, 1),
    ],
)
def test_pairs_are_found_by_record_id_or_primary_key(run_query):
    with CaptureQueriesContext(connection) as captured:
        run_query()
    with connection.cursor() as cursor:
        steps = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {captured[0]['sql']}")]
    pair_steps = [step for step in steps if step.split()[1:2] == ["p"]]
    assert pair_steps and all(step.endswith(("key_a=?)", "key_b=?)", "(rowid=?)")) for step in pair_steps), steps
    assert not [step for step in steps if step.startswith(("SCAN v", "SCAN sibling", "SCAN r ", "SCAN batch"))]
