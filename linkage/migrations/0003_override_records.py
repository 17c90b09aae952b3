"""An existing override gets its records from the entity snapshot, in `update_override_records`."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("linkage", "0002_registered_job_names"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="override",
            name="one_override_each",
        ),
        migrations.AddField(
            model_name="override",
            name="cleared_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="override",
            name="records",
            field=models.JSONField(default=list, help_text="The entity's records at that time, as [side, record id]"),
        ),
        migrations.AlterField(
            model_name="override",
            name="entity_id",
            field=models.BigIntegerField(help_text="The entity's id when the value was chosen"),
        ),
    ]
