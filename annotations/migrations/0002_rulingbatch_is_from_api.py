from django.apps.registry import Apps
from django.db import migrations, models


def mark_api_batches(apps: Apps, schema_editor: object) -> None:
    """Until now, they were the imports with this note that no label file made."""
    file_batch_ids = apps.get_model("annotations", "LabelImport").batches.through.objects.values("rulingbatch")
    batches = apps.get_model("annotations", "RulingBatch").objects.filter(source="import", note="Through the API")
    batches.exclude(pk__in=file_batch_ids).update(is_from_api=True)


class Migration(migrations.Migration):
    dependencies = [("annotations", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="rulingbatch",
            name="is_from_api",
            field=models.BooleanField(default=False, help_text="The API may undo only the batches that it made"),
        ),
        migrations.RunPython(mark_api_batches, migrations.RunPython.noop),
    ]
