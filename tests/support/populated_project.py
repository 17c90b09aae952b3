"""A project with at least one of everything, for the tests that must leave nothing out. Its votes are simulated.

Every text that a person could type holds `make_markup()`, and each record's own values say which record they are of.
"""

from types import SimpleNamespace
from uuid import uuid4

import polars as pl
from django.core.files.base import ContentFile
from django.utils import timezone

from annotations.models import Purpose, Schedule, Screening, Status
from annotations.services.evaluation import audits
from annotations.services.gold import freezing
from annotations.services.labels import imports as importing
from annotations.services.planning import bulk_decisions
from annotations.services.publishing import feed
from annotations.services.results import downloads, editing, entities
from annotations.services.review import adjudication, calibration, guidelines, masking, staleness, votes
from annotations.services.review.context import load_review_context
from linkage.engine.progress import ignore_progress
from linkage.models import Blocklist, LookupIndex, MergeRules, Role
from linkage.services.datasets import uploads as datasets
from linkage.services.datasets.pair_keys import build_pair_frame
from linkage.services.projects import members
from linkage.services.runs import configurations, experiments, ground_truth, lifecycle
from linkage.storage import files as storage
from tests.annotations.helpers import add_to_queue, lease_pair, vote_on_next_pair
from tests.annotations.results.helpers import get_entity_ids, make_planted_table, merge_by_record_ids, with_cell
from tests.support.factories import add_member, get_admin, make_csv_file, make_pair_key, make_project, run_project

HIDDEN, MASKED = "passport", "phone_number"


def make_markup(source):
    """It would break out of text and of any attribute."""
    return f"\"'><x-markup x-markup={source} >"


REMARK = make_markup("header")


def make_marked_up_table():
    """Record 7 is `own7key`, and holds `own7shown`, `own7hidden` and `own7masked`. Its copy is record 67."""
    base = make_planted_table().select("first_name", "last_name", "city")
    suffixes = {"id": "key", "tag": "shown", HIDDEN: "hidden", MASKED: "masked"}
    return base.with_columns(
        pl.lit(make_markup("cell")).alias(REMARK),
        **{column: pl.format("own{}" + suffix, pl.int_range(pl.len())) for column, suffix in suffixes.items()},
    )


def make_record_id(index):
    return f"own{index}key"


def make_id_pair(left, right):
    return tuple(sorted((make_record_id(left), make_record_id(right))))


def upload_frame(project, frame):
    return datasets.add_dataset(
        project, "a", make_csv_file(frame, f"{make_markup('file')}.csv"), get_admin(project), "id"
    )


def make_populated_project():
    project = make_project(data=False, name=make_markup("project"))
    admin, adjudicator = get_admin(project), add_member(project, Role.ADJUDICATOR)
    annotator, colleague = add_member(project), add_member(project)
    scenario = SimpleNamespace(project=project, admin=admin, adjudicator=adjudicator, annotator=annotator)
    scenario.colleague = colleague
    _add_runs(project, admin)
    _add_reviews(scenario)
    _add_pattern_group(project, admin)
    _add_evaluations(project, admin)
    _add_databases(project)
    merge_by_record_ids(project, make_record_id(52), make_record_id(53))
    result = entities.refresh_entity_snapshot(project)
    editing.override_merged_value(
        result, admin, get_entity_ids(project)[make_record_id(1)], "city", make_markup("override")
    )
    MergeRules.objects.create(project=project, by_column={"city": "longest"})
    Screening.objects.create(project=project, reference_side="b")
    Blocklist.objects.create(project=project)
    project.erasures.create(created_by=admin, receipt={"records": 0}, finished_at=timezone.now())
    LookupIndex.objects.get_or_create(project=project)
    downloads.request_download(result, admin, "table-a", "csv")
    _add_schedule(project, admin)
    feed.read_changes(project, feed.INITIAL_CURSOR, 1)
    members.create_invitation(project, Role.ANNOTATOR, make_markup("invitation"), admin)
    scenario.lease = lease_pair(project, annotator)
    return scenario


def _add_runs(project, admin):
    fields = [{"name": name} for name in ("first_name", "last_name", "city", HIDDEN, MASKED, REMARK)]
    configurations.set_project_config(project, admin, {"fields": fields, "searching": [{"method": "all_pairs"}]})
    configurations.save_configuration(project, admin, make_markup("configuration"), project.config)
    upload_frame(project, with_cell(make_marked_up_table(), make_record_id(59), "city", make_markup("earlier")))
    run_project(project)
    upload_frame(project, make_marked_up_table())
    run_project(project)
    experiments.start_experiment(
        project, admin, make_markup("experiment"), {make_markup("run"): project.config, "Twin": project.config}
    )
    true_pairs = pl.DataFrame([make_id_pair(n, 60 + n) for n in range(20)], ["id_a", "id_b"], orient="row")
    ground_truth.save_ground_truth(project, true_pairs.write_csv().encode(), make_markup("truth"))


def _add_reviews(scenario):
    """Four pairs of a closed calibration round: one ruled on, one disputed and two agreed. Then one with one vote."""
    project = scenario.project
    add_to_queue(project, *(make_id_pair(n, 60 + n) for n in range(8)))
    guidelines.publish_guideline(project, scenario.admin, make_markup("guideline"), based_on=0)
    restricted_columns = {HIDDEN: "hidden", "id": "hidden", MASKED: "masked"}
    masking.save_column_visibility(
        load_review_context(project),
        scenario.admin,
        dict.fromkeys(make_marked_up_table().columns, "shown") | restricted_columns,
    )
    calibration.start_calibration_round(load_review_context(project), scenario.admin, 4)
    for answer in "non_match", "non_match", "match", "match":
        vote_on_next_pair(project, scenario.colleague, answer, make_markup("note"))
    for _ in range(4):
        scenario.vote = vote_on_next_pair(project, scenario.annotator, "match", make_markup("note"))
    calibration.close_calibration_round(load_review_context(project))
    scenario.vote = votes.revise_vote(
        load_review_context(project),
        vote_on_next_pair(project, scenario.annotator, "unsure"),
        "match",
        make_markup("note"),
    )
    context = load_review_context(project)
    ruled_pair, scenario.disputed = project.queued_pairs.filter(purpose=Purpose.REVIEW, status=Status.DISPUTED)
    state = adjudication.get_ruling_state(context, ruled_pair)
    adjudication.adjudicate_pair(context, scenario.adjudicator, ruled_pair, True, make_markup("reason"), uuid4(), state)
    adjudication.create_control_pair(context, scenario.adjudicator, ruled_pair)


def _add_schedule(project, admin):
    """A held run whose rule splits entities, so that its preview lists records."""
    config = project.config | {"rules": [{"distinct_if_different": [HIDDEN]}]}
    run = lifecycle.start_run(project, admin, config, make_markup("held"), hold=True)
    Schedule.objects.create(project=project)
    project.scheduled_runs.create(status="held", stage="publish", run=run, reason=make_markup("hold"))


def _add_pattern_group(project, admin):
    """A rejected group, built directly because the run need not have enough possible matches for a sample."""
    group = project.pattern_groups.create(
        number=1, description=make_markup("pattern"), pair_count=2, sample_size=1, match=False, created_by=admin
    )
    pairs = build_pair_frame(make_pair_key(project, *make_id_pair(index, index + 1)) for index in (30, 32))
    pairs = staleness.add_current_fingerprints(pairs, project.get_current_datasets())
    storage.write_frame(group.pairs_file, pairs.rename({"new_fingerprint": "fingerprint"}))
    bulk_decisions.store_pattern_labels(ignore_progress, group.pk, admin.pk)


def _add_databases(project):
    """The connection has no credentials, so any use of it fails before it connects."""
    connection = project.database_connections.create(
        name=f"{make_markup('connection')}{project.pk}", host="127.0.0.1", port=0, database="none", is_writable=True
    )
    project.database_sources.create(side="a", connection=connection, query=make_markup("query"))
    project.database_targets.create(connection=connection, kind="matches", table_name=make_markup("target"))


def _add_evaluations(project, admin):
    labels = "id_a,id_b,match\n{},{},Y\n{},{},N\n".format(*make_id_pair(15, 75), *make_id_pair(30, 31))
    importing.apply_label_import(
        importing.upload_label_file(project, admin, ContentFile(labels.encode(), make_markup("labels"))), admin
    )
    audits.start_audit(project, admin, audits.MIN_AUDIT_SIZE)
    freezing.freeze_gold_set(project, admin, make_markup("gold"))
