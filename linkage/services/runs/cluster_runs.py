"""Executes a run's stages on the Dask cluster of TAILOR_SCHEDULER. The run's job coordinates, and stores the result."""

import re
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels
from linkage.engine.data.sources import SourceCollection
from linkage.engine.progress import StageTracker
from linkage.engine.result import LinkageResult
from linkage.models import Job, Run
from linkage.services.runs import comparison_store

# These need the extra "cluster".
lazy from linkage.engine.partitioned.cluster import connect_to_cluster
lazy from linkage.engine.partitioned.pipeline import compare_partitions, prepare_partitions, resolve_partitions
lazy from linkage.engine.partitioned.sources import partition_sources
lazy from linkage.engine.partitioned.workspace import delete_directory, list_directory


def get_work_directory(run_id: int) -> str:
    return f"{settings.WORK_DIRECTORY}/run-{run_id}"


def link_on_cluster(
    run: Run, sources: SourceCollection, config: Config, labels: Labels, stages: StageTracker
) -> LinkageResult:
    try:
        with connect_to_cluster(settings.SCHEDULER, get_work_directory(run.pk), stages) as runner:
            prepared = prepare_partitions(runner, partition_sources(runner, sources), config)
            comparison_store.write_encoded_records(run, prepared.records.read_all(sources.record_ranks))
            comparisons = compare_partitions(runner, prepared, labels)
            comparison_store.write_comparisons(run, comparisons.load_candidates(sources.record_ranks))
            return resolve_partitions(runner, prepared, comparisons, labels)
    finally:
        # It may also hold the files of an attempt that was killed. Housekeeping deletes whatever remains.
        with suppress(OSError):
            delete_directory(get_work_directory(run.pk))


def delete_abandoned_work_directories() -> None:
    """Cancelling a run kills its job, which leaves the records' values in its work directory."""
    if not settings.SCHEDULER and not Path(settings.WORK_DIRECTORY).exists():
        return
    matches = (re.fullmatch(r"run-(\d+)", name) for name in list_directory(settings.WORK_DIRECTORY))
    run_ids = {int(match[1]) for match in matches if match}
    for run_id in run_ids - set(Run.objects.filter(job__status=Job.Status.RUNNING).values_list("pk", flat=True)):
        delete_directory(get_work_directory(run_id))
