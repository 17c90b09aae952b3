from django.utils import timezone

from annotations.models import Schedule
from annotations.services.schedules import timetable
from annotations.services.schedules.execution import advance_schedules
from linkage.services.runs import configurations
from tests.annotations.publishing.helpers import CONFIG, PEOPLE, make_table
from tests.support.databases import create_database_source, create_database_target
from tests.support.factories import get_admin, make_project


def enable_schedule(project, **settings):
    timetable.save_schedule(Schedule(project=project, is_enabled=True, **settings), get_admin(project))


def make_due(project):
    Schedule.objects.filter(project=project).update(next_run_at=timezone.now())


def run_when_due(project):
    """Do what a worker does at the schedule's next time, and return the scheduled run."""
    make_due(project)
    advance_schedules()
    project.refresh_from_db()
    return project.scheduled_runs.latest("pk")


def connect_people_table(database):
    """Return a new project whose schedule reads `PEOPLE` from the table people, and writes to linked_people."""
    rows = ", ".join(map(repr, make_table(PEOPLE).rows()))
    database.execute(
        "CREATE TABLE people (id text, name text, code text, city text)", f"INSERT INTO people VALUES {rows}"
    )
    project = make_project(data=False)
    configurations.set_project_config(project, None, CONFIG)
    connection = database.create_connection(project)
    create_database_source(project, "a", connection, table="people", id_column="id")
    create_database_target(project, connection, "table-a", "linked_people")
    enable_schedule(project)
    return project


def read_written_ids(database):
    return dict(database.fetch_rows("SELECT id, CAST(entity_id AS integer) FROM linked_people"))
