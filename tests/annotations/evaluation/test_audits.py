import pytest
from django.urls import reverse

from annotations.models import OPEN_STATUSES, Purpose, RulingOrigin
from annotations.services.evaluation import audits
from annotations.services.evaluation.audit_reference import AuditReference
from annotations.services.evaluation.run_evaluation import MIN_SAMPLE_SIZE
from annotations.services.labels import queries as labels
from annotations.services.review import rulings
from annotations.services.review.context import load_review_context
from linkage.engine.errors import InputError
from tests.annotations.helpers import add_rulings
from tests.support.factories import (
    add_dataset,
    generate_people,
    get_admin,
    load_pairs_with_ids,
    make_project,
    run_project,
)


def has_exact_selection_probabilities(audit):
    """The inverse probabilities of a stratified sample add up to the pairs that it was drawn from."""
    total_weight = sum(1 / probability for probability in audit.sample.values_list("selection_probability", flat=True))
    return total_weight == pytest.approx(sum(stratum["size"] for stratum in audit.strata))


def test_audit_is_queued_with_exact_selection_probabilities(project):
    audit = audits.start_audit(project, get_admin(project), 80)
    assert project.queued_pairs.filter(purpose=Purpose.AUDIT, status__in=OPEN_STATUSES).count() == 80
    assert has_exact_selection_probabilities(audit)
    assert not AuditReference(audit).evaluate_run(audit.run).metric_rows


def test_audit_labels_are_not_training_labels(project, answer_audit):
    answer_audit(audits.start_audit(project, get_admin(project), 80))
    assert labels.load_training_labels(project).is_empty()
    assert run_project(project).label_count == 0


def test_extension_narrows_the_interval(project, answer_audit):
    def compute_f1_width():
        f1 = AuditReference(audit).evaluate_run(audit.run).metric_rows[0].intervals.f1
        return f1.high - f1.low

    audit = audits.start_audit(project, get_admin(project), 60)
    answer_audit(audit, MIN_SAMPLE_SIZE)
    initial_width, initial_pairs = compute_f1_width(), set(audit.sample.values_list("pair", flat=True))
    audit = audits.extend_audit(audit, get_admin(project), 300)
    assert initial_pairs < set(audit.sample.values_list("pair", flat=True)) and audit.sample.count() == 360
    assert has_exact_selection_probabilities(audit)
    answer_audit(audit)
    assert compute_f1_width() < initial_width


def test_labelled_pair_has_weight_one_outside_the_sample(project, answer_audit):
    key_a, key_b = load_pairs_with_ids(project.current_run).select("key_a", "key_b").row(0)
    add_rulings(project, (key_a, key_b, False))
    audit = audits.start_audit(project, get_admin(project), 60)
    answer_audit(audit)
    assert not audit.sample.filter(pair__key_a=key_a, pair__key_b=key_b).exists()
    evaluation = AuditReference(audit).evaluate_run(audit.run)
    assert evaluation.pairs.filter(key_a=key_a, key_b=key_b).collect()["weight"].to_list() == [1]
    assert evaluation.metric_rows[0].counts.pairs == pytest.approx(audit.run.summary["candidates"])


def test_second_audit_treats_previous_answers_as_held_out_labels(project, answer_audit):
    first = audits.start_audit(project, get_admin(project), 60)
    answer_audit(first)
    second = audits.start_audit(project, get_admin(project), 60)
    assert not second.sample.filter(pair__in=first.sample.values("pair")).exists()
    answer_audit(second)
    pairs = AuditReference(second).evaluate_run(second.run).pairs.collect()
    assert len(pairs) == 120 and pairs["is_reviewed"].equals(pairs["decision"] == 1)


def test_audit_evaluates_a_later_run_on_reordered_data(db):
    generated = generate_people(records=24)
    project = make_project(data=[generated.a], searching=[{"method": "all_pairs"}])
    audit = audits.start_audit(project, get_admin(project), 400)
    true_pairs = {tuple(sorted(pair)) for pair in generated.truth.rows()}
    matches = {
        pair.pk: (pair.key_a, pair.key_b) in true_pairs for pair in project.queued_pairs.filter(purpose=Purpose.AUDIT)
    }
    rulings.create_ruling_batch(load_review_context(project), get_admin(project), matches, RulingOrigin.ADJUDICATION)
    add_dataset(project, generated.a.reverse())
    later = run_project(project, fields=[{"name": "last_name"}], searching=[{"method": "all_pairs"}])
    candidates = load_pairs_with_ids(later)
    predicted = set(candidates.filter("guess").select("key_a", "key_b").rows())
    true_pairs &= set(candidates.select("key_a", "key_b").rows())  # A pair without a surname is no candidate.
    counts = AuditReference(audit).evaluate_run(later).metric_rows[0].counts
    assert (counts.tp, counts.fp, counts.fn) == (
        len(predicted & true_pairs),
        len(predicted - true_pairs),
        len(true_pairs - predicted),
    )


def test_stopped_audit_is_dequeued_until_resumed(project, client_as_admin):
    client_as_admin.post(reverse("start_audit", args=[project.pk]), {"size": 50})
    waiting = project.queued_pairs.filter(purpose=Purpose.AUDIT, status__in=OPEN_STATUSES)
    client_as_admin.post(reverse("stop_audit", args=[project.pk, 1]))
    assert waiting.count() == 0
    page = client_as_admin.post(reverse("extend_audit", args=[project.pk, 1]), {"more": 0}, follow=True)
    assert waiting.count() == 50 and "0 of 50 pairs answered" in page.text


def test_there_is_no_audit_without_a_run(db):
    project = make_project(run=False)
    with pytest.raises(InputError, match="no run"):
        audits.start_audit(project, get_admin(project))


def test_audit_has_no_metrics_below_the_minimum_sample_size(project, answer_audit):
    audit = audits.start_audit(project, get_admin(project), 60)
    answer_audit(audit, MIN_SAMPLE_SIZE - 1)
    assert not AuditReference(audit).evaluate_run(audit.run).metric_rows


def test_audit_with_a_stratum_ruled_cannot_tell_finishes(project, client_as_admin, answer_audit):
    audit = audits.start_audit(project, get_admin(project), 100)
    answer_audit(audit)
    (previous, _) = AuditReference(audit).evaluate_run(audit.run).metric_rows
    undecided = dict.fromkeys(audit.sample.filter(stratum=0).values_list("pair", flat=True))
    rulings.create_ruling_batch(load_review_context(project), get_admin(project), undecided, RulingOrigin.ADJUDICATION)

    page = client_as_admin.get(reverse("measure", args=[project.pk]))
    assert "Finished" in page.text and f"{len(undecided)} ruled “Cannot tell”" in page.text
    assert "not agreed on</a>" not in page.text
    (current, _) = page.context["evaluation"].metric_rows
    assert current.intervals.f1.low < previous.intervals.f1.low
