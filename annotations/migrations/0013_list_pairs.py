from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0012_schedules"),
    ]

    operations = [
        migrations.AddField(
            model_name="reviewsettings",
            name="list_pairs",
            field=models.BooleanField(
                default=False,
                help_text="Up to nine unrelated pairs share a screen. Annotators tick the exceptions and answer once.",
                verbose_name="Show other pairs in lists",
            ),
        ),
    ]
