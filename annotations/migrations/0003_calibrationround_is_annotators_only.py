from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0002_rulingbatch_is_from_api"),
    ]

    operations = [
        migrations.AddField(
            model_name="calibrationround",
            name="is_annotators_only",
            field=models.BooleanField(default=False, help_text="It waits for no adjudicator or admin"),
        ),
    ]
