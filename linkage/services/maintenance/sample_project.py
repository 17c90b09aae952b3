"""A project of synthetic person records, with their ground truth."""

from typing import Any

from django.contrib.auth.models import User
from django.core.files.base import ContentFile

from linkage.engine import synthetic
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Job, Project
from linkage.services.datasets.uploads import add_dataset
from linkage.services.projects.lifecycle import create_project
from linkage.services.runs import ground_truth


def create_sample_project(user: User, settings: synthetic.GeneratorSettings) -> Project:
    kind = Project.Kind.LINK if settings.tables == 2 else Project.Kind.DEDUPLICATE
    project = create_project(user, f"{settings.records:,} generated people", kind, Project.Cardinality.ONE_TO_ONE)
    jobs.enqueue_job(
        populate_sample_project,
        project,
        queue=jobs.select_queue(settings.records),
        user=user,
        project_id=project.pk,
        settings=settings.model_dump(),
    )
    return project


@register_job("project.generate_sample")
def populate_sample_project(progress: jobs.ProgressCallback, project_id: int, settings: dict[str, Any]) -> None:
    project = Project.objects.get(pk=project_id)
    progress("Making up people", 0.05)
    generated = synthetic.generate_records(synthetic.GeneratorSettings(**settings))
    progress("Reading them in", 0.5)
    for side, table in {"a": generated.a, "b": generated.b}.items():
        if table is not None and not project.datasets.filter(side=side, version=1).exists():
            add_dataset(project, side, ContentFile(table.write_csv().encode(), f"{side}.csv"), None, id_column="id")
    if len(generated.truth):
        ground_truth.save_ground_truth(project, generated.truth.write_csv().encode(), "truth.csv")


def find_unfinished_generation(project: Project) -> Job | None:
    return project.jobs.filter(function=get_job_name(populate_sample_project)).exclude(status=Job.Status.DONE).last()
