import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

KEY_VALIDATORS = [django.core.validators.RegexValidator("^[a-z]\\Z")]


class Migration(migrations.Migration):
    dependencies = [("linkage", "0005_database_connections")]

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=1, validators=KEY_VALIDATORS)),
                ("name", models.CharField(blank=True, max_length=60)),
                ("is_duplicate_free", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sources", to="linkage.project"
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="one_source_per_key")],
            },
        ),
        migrations.AlterField("dataset", "side", models.CharField(max_length=1, validators=KEY_VALIDATORS)),
        migrations.AlterField(
            "project",
            "kind",
            models.CharField(
                choices=[
                    ("deduplicate", "Find duplicates in one table"),
                    ("link", "Link two tables"),
                    ("resolve", "Combine two or more tables, matching within and across them"),
                ],
                default="deduplicate",
                max_length=16,
            ),
        ),
        migrations.AddField(
            "dataset",
            "source",
            models.ForeignObject(
                from_fields=["project", "side"],
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="linkage.source",
                to_fields=["project", "key"],
            ),
        ),
        *(
            migrations.AddField(
                model_name, "input_datasets", models.ManyToManyField(related_name="%(class)ss", to="linkage.dataset")
            )
            for model_name in ("grouping", "run")
        ),
    ]
