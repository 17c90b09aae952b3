"""A schedule that reads from PostgreSQL and writes the entities back."""

import pytest

from annotations.services.schedules.execution import advance_schedules
from tests.annotations.publishing.helpers import publish_run
from tests.annotations.results.helpers import merge_by_record_ids
from tests.annotations.schedules.helpers import connect_people_table, read_written_ids, run_when_due

pytestmark = pytest.mark.sqlite


@pytest.fixture
def project(db, postgresql):
    """Its first scheduled run has written its entities back."""
    project = connect_people_table(postgresql)
    scheduled_run = run_when_due(project)
    assert scheduled_run.status == "done", scheduled_run.message
    return project


def test_changed_rows_are_written_back_with_their_entity_ids_kept(project, postgresql):
    previous_ids = read_written_ids(postgresql)
    assert len(set(previous_ids.values())) == 30
    postgresql.execute(
        "DELETE FROM people WHERE id IN ('p0', 'p29')",
        "UPDATE people SET city = 'Oslo' WHERE id = 'p25'",
        "INSERT INTO people VALUES ('a1', 'name20', 'code20', 'city20'), ('a2', 'name50', 'code50', 'city50')",
    )
    assert run_when_due(project).status == "done"
    retained_ids = {key: entity_id for key, entity_id in previous_ids.items() if key not in ("p0", "p29")}
    assert read_written_ids(postgresql) == retained_ids | {"a1": previous_ids["p20"], "a2": 31}
    assert postgresql.fetch_rows("SELECT city FROM linked_people WHERE id = 'p25'") == [("Oslo",)]


def test_unchanged_rows_make_no_version_or_run_but_new_labels_are_written_back(project, postgresql):
    postgresql.execute("UPDATE people SET city = city WHERE id = 'p0'")
    merge_by_record_ids(project, "p20", "p21")
    assert run_when_due(project).status == "done"
    ids = read_written_ids(postgresql)
    assert (project.datasets.count(), project.runs.count(), ids["p21"]) == (1, 1, ids["p20"])


def test_halved_source_is_held_until_an_admin_publishes_it(project, postgresql):
    expected = read_written_ids(postgresql)
    postgresql.execute("DELETE FROM people WHERE length(id) = 3")
    for _ in range(2):
        scheduled_run = run_when_due(project)
        assert (scheduled_run.status, "20 records in place of 40" in scheduled_run.message) == ("held", True)
    assert read_written_ids(postgresql) == expected
    assert project.get_review_datasets() == project.current_run.datasets
    publish_run(scheduled_run.run)
    advance_schedules()
    assert read_written_ids(postgresql) == {key: entity_id for key, entity_id in expected.items() if len(key) == 2}


def test_empty_source_is_held_and_a_missing_one_fails(project, postgresql):
    expected, statuses = read_written_ids(postgresql), []
    for statement in "DELETE FROM people", "DROP TABLE people":
        postgresql.execute(statement)
        statuses.append(run_when_due(project).status)
    assert statuses == ["held", "failed"]
    assert read_written_ids(postgresql) == expected
