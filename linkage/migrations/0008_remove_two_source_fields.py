from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("linkage", "0007_populate_sources")]

    operations = [
        migrations.RemoveField("grouping", "dataset_a"),
        migrations.RemoveField("grouping", "dataset_b"),
        migrations.RemoveField("run", "dataset_a"),
        migrations.RemoveField("run", "dataset_b"),
        migrations.RemoveField("project", "cardinality"),
    ]
