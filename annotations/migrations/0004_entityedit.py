import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from annotations.migrations._entity_edits import reconstruct_entity_edit


def create_entity_edits(apps: Apps, schema_editor: object) -> None:
    entity_edits = apps.get_model("annotations", "EntityEdit").objects
    batches = apps.get_model("annotations", "RulingBatch").objects.filter(source="entity_edit")
    for batch in batches.select_related("project").order_by("pk"):
        rulings = batch.rulings.order_by("pk").values_list("pair__key_a", "pair__key_b", "fingerprint", "match")
        entity_edits.create(batch=batch, **reconstruct_entity_edit(batch.note, batch.project.kind, rulings))


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0003_calibrationround_is_annotators_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="EntityEdit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("merge", "`records` and `other_records` are one entity"),
                            ("split", "`records` are one entity, and `other_records` are not part of it"),
                            ("confirm", "`records` are one entity"),
                        ],
                        max_length=7,
                    ),
                ),
                ("records", models.JSONField()),
                ("other_records", models.JSONField(default=list)),
                (
                    "is_remainder_entity",
                    models.BooleanField(default=False, help_text="After a split, `other_records` are one entity"),
                ),
                (
                    "data_version",
                    models.TextField(default="", help_text="The datasets for which its rulings were last derived"),
                ),
                (
                    "batch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entity_edit",
                        to="annotations.rulingbatch",
                    ),
                ),
            ],
        ),
        migrations.RunPython(create_entity_edits, migrations.RunPython.noop),
    ]
