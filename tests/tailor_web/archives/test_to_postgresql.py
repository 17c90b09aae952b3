import pytest
from django.core.management import call_command

from annotations.services.labels import queries as labels
from annotations.services.results import downloads, entities
from linkage.models import Project
from tests.annotations.helpers import add_to_queue, configure_review, vote_on_next_pair
from tests.annotations.results.helpers import make_planted_project
from tests.support.factories import add_member, make_user

# Runs in an embedded installation of its own. The votes are simulated.
EXPORT_SCRIPT = """
from pathlib import Path
from django.conf import settings
from django.core.management import call_command
from django.db import connection

assert connection.vendor == "sqlite"
settings.JOBS_INLINE = True
settings.PASSWORD_HASHERS = ["tests.support.hashers.QuickHasher"]
call_command("migrate", verbosity=0)

from tests.tailor_web.archives.test_to_postgresql import describe_project, make_voted_project

project = make_voted_project()
Path("before.txt").write_text(describe_project(project), encoding="utf-8")
call_command("export_project", project.pk, "project.zip")
"""


def make_voted_project():
    project = make_planted_project()
    annotator = add_member(project, name="annotator1")
    configure_review(project, votes_per_pair=1)
    add_to_queue(project, ("p30", "p31"), ("p5", "q5"))
    for answer in ("match", "non_match"):
        vote_on_next_pair(project, annotator, answer)
    return project


def describe_project(project):
    votes = project.votes.order_by("pk").values_list("user__username", "pair__key_a", "answer", "created_at")
    tables = {
        key: kind.build_table().rows()
        for key, kind in downloads.get_download_kinds(entities.refresh_entity_snapshot(project)).items()
    }
    return repr([list(votes), labels.load_labels(project).drop("pair").rows(), tables])


@pytest.mark.postgresql
def test_project_exported_from_sqlite_is_usable_on_postgresql(tailor, tmp_path):
    export = tailor("manage", "shell", "-c", EXPORT_SCRIPT, TAILOR_DATA_DIR=str(tmp_path / "embedded"), DATABASE_URL="")
    assert export.popen.wait() == 0, export.output

    make_user("admin")
    call_command("import_project", tmp_path / "project.zip", admin="admin")

    project = Project.objects.get()
    assert project.votes.count() == 2
    assert describe_project(project) == (tmp_path / "before.txt").read_text(encoding="utf-8")
    add_to_queue(project, ("p40", "p41"))
    vote_on_next_pair(project, project.votes.first().user, "match")
    assert len(labels.load_labels(project)) == 3
