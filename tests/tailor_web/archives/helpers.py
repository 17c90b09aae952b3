import json
from io import BytesIO
from zipfile import ZipFile

from django.apps import apps
from django.core.files.base import ContentFile
from django.db.models import CASCADE

from linkage.jobs import queue as jobs
from linkage.models import Project
from linkage.storage import files as storage
from tailor_web.archives import exporting


def find_project_owned_models():
    """Whatever is deleted with a project, or with something that is."""
    owned, all_models = {Project}, apps.get_models(include_auto_created=True)
    for _ in all_models:
        owned |= {
            model
            for model in all_models
            for field in model._meta.concrete_fields
            if field.related_model in owned and field.remote_field.on_delete is CASCADE
        }
    return owned


def count_rows_and_files():
    """How many rows each table has, and which files there are."""
    models = [*find_project_owned_models() - {apps.get_model("linkage.Job")}, apps.get_model("auth.User")]
    files = {path for path in storage.get_storage_path("").rglob("*") if path.is_file()}
    return {model: model.objects.count() for model in models}, files


def export_archive(project, directory):
    exporting.write_archive(jobs.ignore_progress, project, directory / "project.zip")
    return directory / "project.zip"


def edit_archive(archive, change):
    """A copy to upload, after `change` has edited its members, which are bytes by name."""
    with ZipFile(archive) as zip_file:
        members = {name: zip_file.read(name) for name in zip_file.namelist()}
    change(members)
    with ZipFile(content := BytesIO(), "w") as zip_file:
        for name, data in members.items():
            zip_file.writestr(name, data)
    return ContentFile(content.getvalue(), "project.zip")


def with_manifest(**changes):
    return lambda members: members.update({"manifest.json": json.dumps(json.loads(members["manifest.json"]) | changes)})


def with_value(table, column, value):
    """Changes the table's last row."""

    def change(members):
        rows = [json.loads(line) for line in members[f"rows/{table}.jsonl"].splitlines()]
        rows[-1][json.loads(members["manifest.json"])["columns"][table].index(column)] = value
        members[f"rows/{table}.jsonl"] = "\n".join(map(json.dumps, rows))

    return change
