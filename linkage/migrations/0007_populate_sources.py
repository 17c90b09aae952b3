"""Apart from the schema changes, because PostgreSQL cannot alter a table that has pending constraint checks."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from linkage.models.source import describe_initial_sources


def populate_sources(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    # The type checker would infer the current model, which has no `cardinality`.
    projects: Any = apps.get_model("linkage", "Project").objects.all()
    for project in projects:
        for fields in describe_initial_sources(project.kind, project.cardinality):
            project.sources.create(**fields)
    for model_name in "Run", "Grouping":
        for row in apps.get_model("linkage", model_name).objects.all():
            row.input_datasets.add(*filter(None, (row.dataset_a_id, row.dataset_b_id)))


class Migration(migrations.Migration):
    dependencies = [("linkage", "0006_sources")]

    operations = [migrations.RunPython(populate_sources)]
