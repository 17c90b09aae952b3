"""review_load.py's project with simulated votes, rulings and one object of every kind, for pages.py."""

import argparse
import random
from uuid import uuid4

import polars as pl
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.db import transaction

from annotations.models import Answer, QueuedPair, ReviewSettings, Status, Vote
from annotations.services.db.throttling import throttle_id_batches
from annotations.services.evaluation import audits
from annotations.services.gold import freezing
from annotations.services.labels import imports
from annotations.services.results import browsing, downloads, editing, entities
from annotations.services.review import adjudication, calibration, guidelines, queue, status
from annotations.services.review.context import load_review_context
from annotations.services.review.pair_content import load_pair_contents
from annotations.services.review.queries import lock_pairs
from benchmarks.review_load import create_review_project
from linkage.engine import synthetic
from linkage.models import Project, Role
from linkage.services.datasets import uploads as datasets
from linkage.services.projects import members
from linkage.services.runs import configurations, experiments, ground_truth
from linkage.services.runs import lifecycle as runs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS
from tailor_web.archives import exporting

VOTE_ERROR_RATE = 0.05
RULING_COUNT = 200
IMPORTED_LABEL_COUNT = 1000


def create_labelled_project(arguments: argparse.Namespace) -> Project:
    project, admin = create_review_project(arguments), User.objects.get(username="admin")
    settings.JOBS_INLINE = True
    ReviewSettings.objects.update(retrain=False, combine_pairs=False)
    generated = synthetic.generate_records(synthetic.GeneratorSettings(records=arguments.records))
    truth = ground_truth.save_ground_truth(project, generated.truth.write_csv().encode(), "truth.csv")
    true_pairs = ground_truth.scan_ground_truth(truth).collect()
    datasets.add_dataset(project, "a", ContentFile(generated.a.reverse().write_csv().encode(), name="again.csv"), admin)
    guidelines.publish_guideline(project, admin, "Twins are two people.", based_on=0)
    calibration.start_calibration_round(load_review_context(project), admin, 20)
    calibration.close_calibration_round(load_review_context(project))

    matches = queue.enqueue_pairs(project, true_pairs.head(arguments.labels // 2))
    waiting = project.queued_pairs.filter(status=Status.WAITING).values_list("pk", flat=True)
    _insert_votes(project, sorted({*matches, *waiting[: arguments.labels - len(matches)]}), true_pairs)
    context = load_review_context(project)
    for pair in adjudication.get_disputed_pairs(project)[:RULING_COUNT]:
        state = adjudication.get_ruling_state(context, pair)
        adjudication.adjudicate_pair(context, admin, pair, pair.pk in matches, "", uuid4(), state)
    labels = true_pairs.tail(IMPORTED_LABEL_COUNT).select(id_a="key_a", id_b="key_b", match=pl.lit("Y"))
    imports.apply_label_import(
        imports.upload_label_file(project, admin, ContentFile(labels.write_csv().encode(), "labels.csv")), admin
    )

    runs.start_run(project, admin)
    project.refresh_from_db()
    sample = audits.start_audit(project, admin).sample
    _insert_votes(project, list(sample.values_list("pair", flat=True)), true_pairs)
    freezing.freeze_gold_set(project, admin)
    configurations.save_configuration(project, admin, "Saved", project.config)
    experiments.start_experiment(project, admin, "Twice", {"One": project.config, "Other": project.config})
    result = entities.refresh_entity_snapshot(project)
    editing.confirm_entity(result, admin, browsing.list_entities(result)["entity_id"][-1])
    downloads.request_download(entities.refresh_entity_snapshot(project), admin, "matches", "csv")
    members.create_invitation(project, Role.ANNOTATOR, "", admin)
    exporting.enqueue_export(project, admin)
    return project


def _insert_votes(project: Project, pair_ids: list[int], true_pairs: pl.DataFrame) -> None:
    """Bulk-insert two simulated votes for each of `pair_ids`."""
    context = load_review_context(project)
    rng = random.Random(0)
    true_pair_ids = set(true_pairs.select(RECORD_ID_COLUMNS).rows())
    for chunk in throttle_id_batches(pair_ids):
        with transaction.atomic():
            pairs, votes = lock_pairs(chunk), []
            contents = load_pair_contents(context.datasets, pairs)
            for pair in pairs:
                content = contents[pair.pk]
                pair.fingerprint = content.fingerprint
                vote_fields = {
                    "values": {"a": content.left, "b": content.right},
                    "fingerprint": content.fingerprint,
                    "seconds": 4,
                }
                for user_id in rng.sample(sorted(context.roles), 2):
                    is_match_vote = (pair.pair_key in true_pair_ids) != (rng.random() < VOTE_ERROR_RATE)
                    answer = Answer.MATCH if is_match_vote else Answer.NON_MATCH
                    votes.append(Vote(project=project, pair=pair, user_id=user_id, answer=answer, **vote_fields))
            QueuedPair.objects.bulk_update(pairs, ["fingerprint"])
            Vote.objects.bulk_create(votes)
            status.update_pair_status(pairs, context.rules)
