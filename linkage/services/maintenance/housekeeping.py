"""Periodic deletion of expired rows, and of the files that crashed processes leave."""

import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.db.models.functions import Now

from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Invitation, Job
from linkage.services.maintenance import staging
from linkage.services.runs import cluster_runs
from linkage.storage import files as storage
from linkage.storage.atomic import PARTIAL_SUFFIX
from linkage.storage.write_ahead_log import truncate_write_ahead_log
from linkage.storage.zip_files import list_files

ABANDONED_AFTER = timedelta(hours=6)


@register_job("maintenance.clean_up")
def run_housekeeping(progress: jobs.ProgressCallback) -> None:
    call_command("clearsessions")
    Invitation.objects.filter(expires_at__lt=Now()).delete()
    Job.objects.exclude(status__in=Job.ACTIVE).filter(function=get_job_name(run_housekeeping)).delete()
    staging.discard_abandoned_directories(ABANDONED_AFTER)
    # A process killed during a write or an upload leaves its temporary file.
    partial_files = storage.get_storage_path("").rglob(f"*{PARTIAL_SUFFIX}")
    for path in [*partial_files, *list_files(settings.FILE_UPLOAD_TEMP_DIR)]:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - ABANDONED_AFTER.total_seconds():
                path.unlink()
    transaction.on_commit(truncate_write_ahead_log)
    cluster_runs.delete_abandoned_work_directories()
