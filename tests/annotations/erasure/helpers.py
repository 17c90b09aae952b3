import polars as pl
from django.test import override_settings

from annotations.services.erasure import lifecycle
from linkage.jobs import queue as jobs
from linkage.services.datasets import records
from linkage.services.runs import configurations
from tests.support.factories import get_admin, make_project, run_project

SURNAME = "Quillfeather"
# Comparing all pairs with a simple model makes a run quick.
QUICK_CONFIG = {
    "fields": [{"name": "name"}, {"name": "town"}, {"name": "code"}],
    "searching": [{"method": "all_pairs"}],
    "model": {"method": "fellegi_sunter"},
    "rules": [{"match_if_equal": ["code"]}],
}


def make_table(size=12, id_prefix="r"):
    """Record 1 is the one to erase. Records 2 and 3 are copies."""
    rows = [(f"{id_prefix}{n}", f"Name{n} Family{n}", f"Town{n % 3}", f"code{n}") for n in range(size)]
    rows[1], rows[3] = (rows[1][0], f"Ada {SURNAME}", "Town1", "secret7"), (rows[3][0], *rows[2][1:])
    return pl.DataFrame(rows, ["id", "name", "town", "code"], orient="row")


def make_quick_project(size=12):
    project = make_project(data=[make_table(size)], run=False)
    configurations.set_project_config(project, get_admin(project), QUICK_CONFIG)
    run_project(project)
    return project


def queue_erasure(project, *record_ids, side="a"):
    with override_settings(JOBS_INLINE=False):
        return lifecycle.request_erasure(project, get_admin(project), [(side, record_id) for record_id in record_ids])


def execute_erasure(erasure):
    jobs.execute_job_inline(erasure.job_id)
    erasure.refresh_from_db()
    assert erasure.status == "finished", erasure.job.error
    return erasure


def erase_records(project, *record_ids, side="a"):
    erasure = execute_erasure(queue_erasure(project, *record_ids, side=side))
    project.refresh_from_db()
    return erasure


def list_record_ids(dataset):
    return records.load_record_ids(dataset).to_list()
