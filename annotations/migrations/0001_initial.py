import uuid

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("linkage", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Audit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("size", models.PositiveIntegerField(help_text="The pairs asked for, extensions included")),
                ("seed", models.PositiveIntegerField()),
                ("strata", models.JSONField(default=list)),
                ("stopped", models.BooleanField(default=False, help_text="Its unanswered pairs have left the queue")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="audits", to="linkage.project"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="linkage.run"),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="CalibrationRound",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calibration_rounds",
                        to="linkage.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GoldFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("result", models.JSONField(default=dict)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.project"
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="GoldSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("name", models.CharField(blank=True, max_length=120)),
                ("label_count", models.PositiveIntegerField(default=0)),
                ("match_count", models.PositiveIntegerField(default=0)),
                (
                    "columns",
                    models.JSONField(default=dict, help_text='The records\' columns: {"a": [...], "b": [...]}'),
                ),
                ("method", models.TextField(blank=True, help_text="The note of method, which is written last")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="gold_sets", to="linkage.project"
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="Guideline",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField(max_length=20000)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="guidelines", to="linkage.project"
                    ),
                ),
            ],
            options={
                "ordering": ["-version"],
            },
        ),
        migrations.CreateModel(
            name="MatchConfiguration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("settings", models.JSONField(default=dict)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="NameEvaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("result", models.JSONField(default=dict)),
                ("settings", models.JSONField(default=dict)),
                (
                    "gold_file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evaluations",
                        to="annotations.goldfile",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="NameList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("result", models.JSONField(default=dict)),
                ("entity_type", models.CharField(max_length=12)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="BatchSearch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("result", models.JSONField(default=dict)),
                ("settings", models.JSONField(default=dict)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "name_list",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="searches", to="annotations.namelist"
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="QueuedPair",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "purpose",
                    models.SmallIntegerField(
                        choices=[(0, "Review"), (1, "Accuracy audit"), (2, "Name pair"), (3, "Known answer")], default=0
                    ),
                ),
                ("key_a", models.TextField()),
                ("key_b", models.TextField()),
                (
                    "own_values",
                    models.JSONField(
                        blank=True, help_text='A name pair\'s values: {"a": {...}, "b": {...}}', null=True
                    ),
                ),
                (
                    "expected",
                    models.BooleanField(blank=True, help_text="The right answer to a known-answer pair", null=True),
                ),
                ("asked_by", models.SmallIntegerField(choices=[(0, "Nobody"), (1, "Run"), (2, "Request")], default=2)),
                ("position", models.IntegerField(default=0)),
                (
                    "fingerprint",
                    models.TextField(db_default="", default="", help_text="Only answers given on this content count"),
                ),
                (
                    "stale_match",
                    models.BooleanField(blank=True, help_text="The label from before a record changed", null=True),
                ),
                (
                    "status",
                    models.SmallIntegerField(
                        choices=[
                            (0, "Started"),
                            (1, "Waiting"),
                            (2, "Waiting for a ruling"),
                            (3, "Settled"),
                            (4, "Ruled impossible to tell"),
                            (5, "No longer asked"),
                        ],
                        default=1,
                    ),
                ),
                (
                    "dispute",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("split", "Votes differ"),
                            ("unsure", "Marked unsure"),
                            ("skipped", "Nobody left to ask"),
                        ],
                        db_default="",
                        default="",
                        max_length=8,
                    ),
                ),
                ("match", models.BooleanField(blank=True, null=True)),
                ("votes_counted", models.SmallIntegerField(db_default=0, default=0)),
                (
                    "complete",
                    models.BooleanField(
                        db_default=False, default=False, help_text="It has had all the votes it needed"
                    ),
                ),
                (
                    "calibration",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="pairs",
                        to="annotations.calibrationround",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queued_pairs",
                        to="linkage.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("data_version", models.TextField(help_text="The versions of the tables that the holder was shown")),
                (
                    "revealed",
                    models.JSONField(default=list, help_text="The masked columns that the holder has looked at"),
                ),
                ("started_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="linkage.project"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="leases", to="annotations.queuedpair"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReviewSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "votes_per_pair",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="Never more than the project has members, so someone working alone needs one. Pairs that already have all their votes stay as they are.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(9),
                        ],
                    ),
                ),
                (
                    "consensus",
                    models.CharField(
                        choices=[("unanimous", "Everyone agrees"), ("majority", "More than half agree")],
                        default="unanimous",
                        help_text="Any other pair goes to an adjudicator.",
                        max_length=9,
                        verbose_name="A pair is settled when",
                    ),
                ),
                (
                    "lease_minutes",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="After this long without an answer, the pair may go to someone else.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                        verbose_name="Minutes that a pair is held",
                    ),
                ),
                (
                    "teaching_pairs",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="Until the project has this many labels, the queue also holds pairs that the model has decided but would learn most from. With 0, it holds the possible matches only.",
                        validators=[django.core.validators.MaxValueValidator(10000)],
                    ),
                ),
                (
                    "known_answer_every",
                    models.PositiveSmallIntegerField(
                        default=20,
                        help_text="Applies once an adjudicator has kept some rulings as known answers.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="One known-answer pair in every",
                    ),
                ),
                (
                    "retrain",
                    models.BooleanField(
                        default=True,
                        help_text="Puts the most useful pairs first as the model learns.",
                        verbose_name="Retrain as labels settle",
                    ),
                ),
                (
                    "columns",
                    models.JSONField(blank=True, default=dict, help_text="Each column's visibility to annotators"),
                ),
                (
                    "settled_under",
                    models.TextField(blank=True, help_text="The rules that the open pairs were last judged by"),
                ),
                (
                    "filled_by",
                    models.ForeignKey(
                        blank=True,
                        help_text="The queue agrees with it",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="linkage.run",
                    ),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review_settings",
                        to="linkage.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RulingBatch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("adjudication", "Adjudication"),
                            ("import", "Import"),
                            ("entity_edit", "Entity edit"),
                        ],
                        max_length=12,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                (
                    "token",
                    models.UUIDField(default=uuid.uuid4, help_text="Makes a repeated request save once", unique=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("undone_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ruling_batches", to="linkage.project"
                    ),
                ),
                (
                    "undone_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ruling",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("values", models.JSONField(help_text='The values seen: {"a": {column: value}, "b": {column: value}}')),
                ("fingerprint", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("match", models.BooleanField(blank=True, null=True)),
                (
                    "guideline",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="annotations.guideline",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rulings", to="annotations.queuedpair"
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rulings",
                        to="annotations.rulingbatch",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LabelImport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("token", models.UUIDField(default=uuid.uuid4, help_text="Names its folder")),
                ("held_out", models.BooleanField(default=False, help_text="All its labels are for measuring only")),
                (
                    "counts",
                    models.JSONField(
                        default=dict, help_text="Its pairs by what importing does to them; empty until read"
                    ),
                ),
                ("applied_at", models.DateTimeField(null=True)),
                (
                    "overruled",
                    models.BooleanField(default=False, help_text="The file won its conflicts with the project"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="label_imports", to="linkage.project"
                    ),
                ),
                ("batches", models.ManyToManyField(related_name="+", to="annotations.rulingbatch")),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="SampledPair",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stratum", models.PositiveSmallIntegerField()),
                ("selection_probability", models.FloatField()),
                (
                    "audit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sample",
                        to="annotations.audit",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="samplings",
                        to="annotations.queuedpair",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tuning",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("result", models.JSONField(default=dict)),
                ("settings", models.JSONField(default=dict)),
                (
                    "gold_file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tunings", to="annotations.goldfile"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="linkage.job"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "tuned",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="tunings",
                        to="annotations.matchconfiguration",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("values", models.JSONField(help_text='The values seen: {"a": {column: value}, "b": {column: value}}')),
                ("fingerprint", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "answer",
                    models.CharField(
                        choices=[
                            ("match", "Match"),
                            ("non_match", "Not a match"),
                            ("unsure", "Unsure"),
                            ("skip", "Skipped"),
                            ("withdrawn", "Undone"),
                        ],
                        max_length=9,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                (
                    "token",
                    models.UUIDField(default=uuid.uuid4, help_text="Makes a repeated request save once", unique=True),
                ),
                ("seconds", models.FloatField(blank=True, help_text="How long the pair was on screen", null=True)),
                (
                    "guideline",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="annotations.guideline",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="votes", to="annotations.queuedpair"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="linkage.project",
                    ),
                ),
                (
                    "replaces",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replaced_by",
                        to="annotations.vote",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="audit",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="audit_number_once"),
        ),
        migrations.AddConstraint(
            model_name="calibrationround",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at", None)), fields=("project",), name="one_open_round"
            ),
        ),
        migrations.AddConstraint(
            model_name="goldset",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="gold_set_number_once"),
        ),
        migrations.AddConstraint(
            model_name="guideline",
            constraint=models.UniqueConstraint(fields=("project", "version"), name="guideline_version_once"),
        ),
        migrations.AddConstraint(
            model_name="matchconfiguration",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="match_configuration_name_once"),
        ),
        migrations.AddIndex(
            model_name="queuedpair",
            index=models.Index(fields=["project", "purpose", "status", "position"], name="queue_order"),
        ),
        migrations.AddIndex(
            model_name="queuedpair",
            index=models.Index(
                condition=models.Q(("fingerprint__gt", "")), fields=["project", "purpose"], name="answered_pairs"
            ),
        ),
        migrations.AddIndex(
            model_name="queuedpair",
            index=models.Index(
                condition=models.Q(("calibration__isnull", False)), fields=["calibration"], name="round_pairs"
            ),
        ),
        migrations.AddConstraint(
            model_name="queuedpair",
            constraint=models.UniqueConstraint(fields=("project", "purpose", "key_a", "key_b"), name="pair_once"),
        ),
        migrations.AddConstraint(
            model_name="lease",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="one_lease_each"),
        ),
        migrations.AddConstraint(
            model_name="sampledpair",
            constraint=models.UniqueConstraint(fields=("audit", "pair"), name="sampled_once"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["project", "user", "id", "answer", "replaces"], name="votes_by_person"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("replaces", None)), fields=("pair", "user", "fingerprint"), name="one_vote_each"
            ),
        ),
    ]
