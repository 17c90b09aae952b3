"""Writes the fixtures in this directory. Every record is generated and every vote is simulated.

It uses the modules and test helpers of Tailor 0.1.0, so run it in a checkout of that release, with its environment:

    PYTHONPATH=. python PATH/TO/generate.py
"""

import gzip
import json
import os
import runpy
import shutil
import sqlite3
import tempfile
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import django

OUTPUT_DIRECTORY = Path(__file__).resolve().parent
DATA_DIRECTORY = Path(tempfile.mkdtemp())
JOB_FUNCTION_COUNT = 24
MODELS = [
    "fellegi_sunter",
    "k_means",
    "hybrid",
    "decision_tree",
    "tree_ensemble",
    "logistic_regression",
    "nearest_neighbours",
]

(DATA_DIRECTORY / "secret_key").write_text("placeholder")
os.environ |= {"TAILOR_DATA_DIR": str(DATA_DIRECTORY), "DJANGO_SETTINGS_MODULE": "tailor_web.settings"}
django.setup()

import polars as pl
from annotations.services.archive import exporting, importing
from annotations.services.measuring import bases
from django.apps import apps
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.urls import reverse
from tests.factories import add_data, add_truth, csv_file, make_project, people, run_project
from tests.furnished import furnish, key, table

from annotations.models import GoldFile, MatchConfiguration
from annotations.services.gold import importing as label_imports
from annotations.services.results import downloads, entities
from annotations.services.studio import labelling
from linkage.engine import synthetic
from linkage.models import Job
from linkage.services import (
    datasets,
    experiments,
    generating,
    housekeeping,
    jobs,
    lookup,
    plans,
    projects,
    runs,
    tokens,
    workers,
)
from tailor_web import backups
from tests.annotations.helpers import rule
from tests.annotations.results.helpers import take_out, with_cell
from tests.privacy.conftest import _labelled_through_the_api, _studio

observations = SimpleNamespace(**runpy.run_path(str(OUTPUT_DIRECTORY.parent / "observations.py")))


def create_deduplication_project():
    """One table, with review, entity edits, evaluation and name studio data."""
    made = furnish()
    project, admin = made.project, made.admin
    take_out(project, key(18))
    _labelled_through_the_api(made)
    labels = ContentFile(f"id_a,id_b,match\n{key(32)},{key(33)},N\n".encode(), "undone.csv")
    label_imports.undo(label_imports.apply(label_imports.upload(project, admin, labels), admin), admin)
    _studio(made)
    labelling.send(GoldFile.objects.get(), project)
    with patch.object(bases, "AT_ONCE", 0):
        bases.pending(project, admin, bases.available(project)["truth"], [project.current_run])
    with patch.object(downloads, "AT_ONCE", 0):
        downloads.start(entities.current(project), admin, "matches", "csv")
    with patch.object(datasets, "READ_AT_ONCE", 0):
        datasets.upload(project, "a", csv_file(table(), "draft.csv"), admin)
    plans.job_for(project, project.get_current_datasets())
    exporting.start(project, admin)
    return project, admin


def create_linkage_project(admin):
    """Two tables, with a run of every model, a retraining, an update and a look-up index."""
    generated = people("link", 80)
    project = projects.create(admin, "Two tables", "link", "one-to-one")
    add_data(project, generated.a)
    add_data(project, generated.b, "b")
    add_truth(project, generated.truth)
    execute_partitioned_run(project, admin)
    true_pairs = generated.truth.rows()[:10]
    false_pairs = [(left[0], right[1]) for left, right in pairwise(true_pairs)]
    rule(project, *((*pair, True) for pair in true_pairs), *((*pair, False) for pair in false_pairs))
    runs.retrain(project)
    project.refresh_from_db()
    experiments.start(project, admin, "Models", {model: {"model": {"method": model}} for model in MODELS})
    add_data(project, with_cell(generated.b, generated.b["id"][0], "city", "Newtown"), "b")
    assert run_project(project).updated_from
    with patch.object(lookup, "BUILT_AT_ONCE", 0):
        assert lookup.prepare(project.current_run) is None
    assert not (errors := list(project.runs.filter(finished_at=None).values_list("name", "error"))), errors
    return project


def execute_partitioned_run(project, admin):
    with patch.object(settings, "JOBS_INLINE", False):
        run = runs.start(project, admin)
    with patch.object(settings, "PART_PAIRS", 100), patch.object(workers, "count_alive", lambda: 2):
        jobs.perform_here(run.job_id)
    project.refresh_from_db()


def enqueue_jobs(admin):
    """A run and an archive import that no worker has started."""
    deleted_project = make_project(data=[pl.DataFrame({"name": ["Ann Lee", "Bo Ek"]})], run=False, admin=admin)
    exporting.write(jobs.unwatched, deleted_project, archive := DATA_DIRECTORY / "small.zip")
    projects.delete(deleted_project)
    project = generating.start(admin, synthetic.Settings(records=60))
    with patch.object(settings, "JOBS_INLINE", False):
        runs.start(project, admin)
        importing.start(importing.stage(ContentFile(archive.read_bytes())), admin, {admin.username: admin.pk})


def observe_project(client, project):
    kinds = observations.get_json(client, f"/api/projects/{project.pk}/downloads/kinds")["items"]
    return {
        "id": project.pk,
        "runs": observations.read_runs(client, project.pk),
        "explanations": observations.read_explanations(client, project.pk),
        "labels": observations.read_labels(client, project.pk),
        "downloads": {kind["kind"]: observations.read_download(client, project.pk, kind["kind"]) for kind in kinds},
        "look_up": observations.look_up_first_record(client, project.pk),
    }


def main():
    settings.JOBS_INLINE, settings.ALLOWED_HOSTS = True, ["testserver"]
    call_command("migrate", verbosity=0)
    jobs.start(housekeeping.tidy, None)
    deduplication_project, admin = create_deduplication_project()
    projects_by_name = {"deduplication": deduplication_project, "linkage": create_linkage_project(admin)}
    enqueue_jobs(admin)
    job_functions = set(Job.objects.values_list("function", flat=True))
    assert len(job_functions) == JOB_FUNCTION_COUNT, job_functions
    assert not (errors := list(Job.objects.filter(status="failed").values_list("function", "error"))), errors
    tokens.issue(admin, "Discarded")
    User.objects.update(password=make_password(None))
    apps.get_model("linkage.ApiToken").objects.exclude(name="Discarded").delete()
    connection.close()
    with closing(sqlite3.connect(DATA_DIRECTORY / "tailor.sqlite3")) as database:
        database.execute("VACUUM")

    for name, project in projects_by_name.items():
        exporting.write(jobs.unwatched, project, OUTPUT_DIRECTORY / f"{name}.tailor.zip")
    # `tailor backup` omits staged uploads, so the queued import's upload is a fixture of its own.
    (upload,) = DATA_DIRECTORY.glob("files/staging/*/archive.zip")
    shutil.copy(upload, OUTPUT_DIRECTORY / "staged.tailor.zip")
    backups.save(DATA_DIRECTORY, OUTPUT_DIRECTORY / "backup.zip")
    models = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label in ("linkage", "annotations")
    ]
    expected = {
        "admin": admin.username,
        "staged_upload": upload.relative_to(DATA_DIRECTORY).as_posix(),
        "row_counts": {model._meta.label: model.objects.count() for model in models},
    }

    # Reading writes sessions and downloads, so it follows the copies.
    client = Client(headers={"Authorization": f"Bearer {tokens.issue(admin, 'Reading')}"})
    client.force_login(User.objects.get(pk=admin.pk))
    expected["projects"] = {name: observe_project(client, project) for name, project in projects_by_name.items()}
    start_paths = ["/", *(f"/projects/{project.pk}/" for project in projects_by_name.values())]
    status_codes = {
        path: code for start in start_paths for path, code in observations.crawl_pages(client, start).items()
    }
    expected["pages"] = [path for path, code in status_codes.items() if code == 200]
    csv_paths = [path for path in expected["pages"] if path.endswith(".csv")]
    expected["csv_files"] = {path: observations.read_csv_columns(client, path) for path in csv_paths}
    for name, path in {
        "config.yaml": reverse("run_yaml", args=[projects_by_name["linkage"].pk, "current"]),
        "match_config.yaml": reverse("studio_export_configuration", args=[MatchConfiguration.objects.latest("pk").pk]),
    }.items():
        (OUTPUT_DIRECTORY / name).write_bytes(client.get(path).getvalue())
    (OUTPUT_DIRECTORY / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
    shutil.rmtree(DATA_DIRECTORY)


main()
