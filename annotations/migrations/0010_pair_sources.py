import django.core.validators
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

NAME_PAIR_PURPOSE = 2


def set_second_sources(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    linking_projects = apps.get_model("linkage", "Project").objects.filter(kind="link")
    pairs = apps.get_model("annotations", "QueuedPair").objects.filter(project__in=linking_projects)
    pairs.exclude(purpose=NAME_PAIR_PURPOSE).update(source_b="b")


class Migration(migrations.Migration):
    dependencies = [("annotations", "0009_changefeed"), ("linkage", "0008_remove_two_source_fields")]

    operations = [
        migrations.RemoveConstraint("queuedpair", "pair_once"),
        *(
            migrations.AddField(
                "queuedpair",
                name,
                models.CharField(
                    default="a", max_length=1, validators=[django.core.validators.RegexValidator("^[a-z]\\Z")]
                ),
            )
            for name in ("source_a", "source_b")
        ),
        migrations.AddConstraint(
            "queuedpair",
            models.UniqueConstraint(
                fields=("project", "purpose", "key_a", "key_b", "source_a", "source_b"), name="pair_once"
            ),
        ),
        migrations.RunPython(set_second_sources, migrations.RunPython.noop),
    ]
