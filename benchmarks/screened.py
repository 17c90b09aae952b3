"""A project that screens its records against a list, with a held run and a rollback point, for pages.py."""

import polars as pl
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.base import ContentFile

from annotations.services.publishing import publication
from annotations.services.screening import decisions, hit_lists
from annotations.services.screening.settings import require_screening, save_screening
from linkage.engine import synthetic
from linkage.engine.screening.hits import DEFAULT_THRESHOLD, HitStatus
from linkage.models import Project
from linkage.services.datasets import uploads as datasets
from linkage.services.projects import lifecycle as projects
from linkage.services.runs import lifecycle as runs

# One record in this many is on the reference list.
LIST_INTERVAL = 50
DECIDED_HIT_COUNT = 500


def create_screened_project(record_count: int) -> Project:
    """The list has three growing versions: that of the rollback point, the current one, and a held one."""
    settings.JOBS_INLINE = True
    admin = User.objects.get(username="admin")
    project = projects.create_project(admin, "Screening", "link")
    people = synthetic.generate_records(synthetic.GeneratorSettings(records=record_count)).a
    is_listed = pl.int_range(pl.len()) % LIST_INTERVAL == 0
    listed = people.filter(is_listed)

    def add_version(side: str, table: pl.DataFrame) -> None:
        datasets.add_dataset(project, side, ContentFile(table.write_csv().encode(), name=f"{side}.csv"), admin)

    add_version("a", people.filter(~is_listed))
    for percentage in (90, 95, 100):
        publication.set_publishing_requirement(project, admin, is_required=percentage == 100)
        add_version("b", listed.head(len(listed) * percentage // 100))
        runs.start_run(project, admin)
        project.refresh_from_db()
    save_screening(project.current_run, admin, "b", DEFAULT_THRESHOLD)
    decisions.decide_hits(
        project.current_run, admin, list_open_hits(project)[:DECIDED_HIT_COUNT], HitStatus.CLEARED, "Simulated"
    )
    return project


def list_open_hits(project: Project) -> list[str]:
    """Return their fingerprints."""
    hits = hit_lists.load_hits(project.current_run, require_screening(project.current_run))
    return hits.filter(status=HitStatus.OPEN.value)["fingerprint"].to_list()
