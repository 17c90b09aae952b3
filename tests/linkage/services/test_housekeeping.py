import os

import pytest
from django.utils import timezone

from linkage.jobs import queue as jobs
from linkage.models import Invitation, Job, Role
from linkage.services.maintenance import housekeeping
from linkage.services.projects import members
from tests.support.factories import get_admin, make_project


@pytest.fixture
def project(db):
    return make_project(data=False)


def run_housekeeping():
    assert jobs.enqueue_job(housekeeping.run_housekeeping, None).done


def test_only_the_work_directories_of_ended_runs_are_deleted(db, settings, tmp_path):
    settings.WORK_DIRECTORY, run = str(tmp_path / "work"), make_project(records=60).current_run
    Job.objects.filter(pk=run.job_id).update(status=Job.Status.RUNNING)
    for name in (f"run-{run.pk}", f"run-{run.pk + 1}", "notes"):
        (tmp_path / "work" / name / "files").mkdir(parents=True)
    run_housekeeping()
    assert {path.name for path in (tmp_path / "work").iterdir()} == {f"run-{run.pk}", "notes"}


def test_only_old_partial_files_are_deleted(project, settings):
    settings.MEDIA_ROOT.mkdir(exist_ok=True)
    abandoned, in_progress = settings.MEDIA_ROOT / "old.partial", settings.MEDIA_ROOT / "new.partial"
    abandoned.touch()
    in_progress.touch()
    os.utime(abandoned, (0, 0))
    run_housekeeping()
    assert list(settings.MEDIA_ROOT.iterdir()) == [in_progress]


def test_only_expired_invitations_are_deleted(project):
    members.create_invitation(project, Role.ANNOTATOR, "old", get_admin(project))
    Invitation.objects.update(expires_at=timezone.now() - housekeeping.ABANDONED_AFTER)
    members.create_invitation(project, Role.ANNOTATOR, "new", get_admin(project))
    run_housekeeping()
    assert Invitation.objects.get().note == "new"


def test_only_old_upload_spools_are_deleted(db, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    abandoned, in_progress = tmp_path / "old.upload.csv", tmp_path / "new.upload.csv"
    abandoned.touch()
    in_progress.touch()
    os.utime(abandoned, (0, 0))
    run_housekeeping()
    assert list(tmp_path.iterdir()) == [in_progress]
