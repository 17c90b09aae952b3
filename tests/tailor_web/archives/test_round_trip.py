from hashlib import sha256
from io import StringIO

from django.contrib.auth.models import User
from django.core.management import call_command

from annotations.services.labels import queries as labels
from annotations.services.results import downloads, entities
from annotations.services.review import votes
from annotations.services.review.synchronization import synchronize_queue
from linkage.models import Job, Project
from linkage.services.projects import lifecycle as projects
from linkage.storage import files as storage
from linkage.storage import zip_files
from tailor_web.archives.tables import ARCHIVED_TABLES, EXCLUDED_MODELS
from tests.annotations.helpers import add_rulings, answer_next_task, get_labels, make_task_queue, vote_on_next_pair
from tests.annotations.results.helpers import get_entity_ids
from tests.support.factories import make_project, run_project
from tests.support.populated_project import make_populated_project, make_record_id
from tests.tailor_web.archives.helpers import count_rows_and_files, find_project_owned_models


def test_every_project_model_is_archived_or_excluded():
    assert find_project_owned_models() == {table.model for table in ARCHIVED_TABLES} | EXCLUDED_MODELS.keys()


def read_archived_rows(project):
    """Every row, with indices instead of ids and file digests instead of storage names."""
    rows = {
        t.model: list(t.model.objects.filter(**{t.project_lookup: project.pk}).order_by("pk")) for t in ARCHIVED_TABLES
    }
    row_indices = {(model, row.pk): index for model in rows for index, row in enumerate(rows[model])}

    def value(row, name):
        field = row._meta.get_field(name) if name in {item.name for item in row._meta.fields} else None
        field_value = getattr(row, field.attname if field else name)
        if field and field.related_model not in (None, User):
            return row_indices.get((field.related_model, field_value))
        if isinstance(field_value, str) and field_value.startswith("projects/"):
            assert field_value.startswith(f"{project.directory}/")
            return [
                sha256(file.read_bytes()).hexdigest()
                for file in zip_files.list_files(storage.get_storage_path(field_value))
            ]
        return field_value

    local_fields = {"id", "job", "token", "labels_stamp", "settled_under", "filled_by", "data_version"}
    return {
        model._meta.label: [
            {
                name: value(row, name)
                for name in {item.name for item in model._meta.fields} - local_fields
                | {"directory", "labels_file", "pairs_file"}
                if hasattr(row, name) and (model, name) != (Project, "directory")
            }
            for row in rows[model]
        ]
        for model in rows
    }


def read_results(project):
    tables = {
        key: kind.build_table().rows()
        for key, kind in downloads.get_download_kinds(entities.refresh_entity_snapshot(project)).items()
    }
    return tables, labels.load_labels(project).drop("pair").rows(), get_entity_ids(project)


def test_round_trip_preserves_a_usable_project(db, client, tmp_path):
    scenario = make_populated_project()
    expected, previous_state = read_results(scenario.project), read_archived_rows(scenario.project)
    team = set(scenario.project.memberships.values_list("user", "role"))
    assert all(previous_state.values()), "the populated project lacks rows of some table"

    call_command("export_project", scenario.project.pk, tmp_path / "project.zip", stdout=StringIO())
    projects.delete_project(scenario.project)
    call_command(
        "import_project", tmp_path / "project.zip", admin=str(scenario.admin), same_names=True, stdout=StringIO()
    )

    project = Project.objects.get()
    imported_state = read_archived_rows(project)
    assert imported_state["linkage.Activity"].pop()["action"] == "imported the project"
    assert imported_state == previous_state
    assert set(project.memberships.values_list("user", "role")) == team
    assert read_results(project) == expected
    client.force_login(scenario.admin)
    without_jobs = [
        *project.runs.all(),
        project.experiments.get(),
        project.gold_sets.get(),
        project.label_imports.get(),
    ]
    pages = [f"/projects/{project.pk}/{page}" for page in ("data/", "review/", "measure/?against=audit-1")]
    for path in [*pages, *(row.get_absolute_url() for row in without_jobs)]:
        assert client.get(path).status_code == 200, path
    assert vote_on_next_pair(project, scenario.colleague, "match").project == project
    assert run_project(project).summary["reused_vectors"]
    assert get_entity_ids(project)[make_record_id(19)] == expected[2][make_record_id(19)]


def test_round_trip_preserves_task_votes_and_implied_labels(transactional_db, tmp_path):
    project, (ann, _) = make_task_queue(("r1", "r0"), ("r2", "r0"), cardinality="one-to-many")
    answer_next_task(project, ann, picked_row=1)
    add_rulings(project, ("r1", "r0", True))
    call_command("export_project", project.pk, tmp_path / "project.zip", stdout=StringIO())
    call_command("import_project", tmp_path / "project.zip", admin=str(ann), same_names=True, stdout=StringIO())
    imported = Project.objects.exclude(pk=project.pk).get()
    assert get_labels(imported)["r2", "r0"] == (False, "implied")
    votes.undo_vote(synchronize_queue(imported), imported.votes.get(pair__key_a="r2"))
    assert (imported.votes.effective().count(), project.votes.effective().count()) == (1, 2)


def test_deleting_a_project_removes_exactly_its_rows_and_files(db, monkeypatch):
    make_project(run=False)
    rows, files = count_rows_and_files()
    project = make_populated_project().project
    jobs_before, directory = Job.objects.exclude(project=project).count(), project.directory
    assert all(count > rows[model] for model, count in count_rows_and_files()[0].items())

    # A job that is running goes on for a moment after the deletion.
    Job.objects.create(project=project, status=Job.Status.RUNNING)
    monkeypatch.setattr(projects.time, "sleep", lambda seconds: storage.write_json(f"{directory}/late.json", 1))
    projects.delete_project(project)

    assert count_rows_and_files() == (rows | {User: User.objects.count()}, files)
    assert Job.objects.exclude(function="project.delete").count() == jobs_before
