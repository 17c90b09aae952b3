from django.apps.registry import Apps
from django.db import migrations, models


def delete_partition_jobs(apps: Apps, schema_editor: object) -> None:
    """They hold nothing that lasts. The job of an interrupted run starts its comparisons again."""
    apps.get_model("linkage", "Job").objects.filter(queue="part").delete()


class Migration(migrations.Migration):
    dependencies = [("linkage", "0010_erasure")]
    operations = [
        migrations.RemoveField(model_name="job", name="parent"),
        migrations.AlterField(
            model_name="job",
            name="queue",
            field=models.CharField(choices=[("short", "Short"), ("long", "Long")], default="long", max_length=10),
        ),
        migrations.RunPython(delete_partition_jobs),
    ]
