from django.urls import reverse

from annotations.services.evaluation import audits, reference_sets
from tests.annotations.evaluation.conftest import RECORD_COUNT, build_truth_frame
from tests.annotations.helpers import add_rulings
from tests.support.factories import (
    add_ground_truth,
    add_member,
    get_admin,
    load_pairs_with_ids,
    make_project,
    run_project,
)


def get_page(client, route, project, **query):
    response = client.get(reverse(route, args=[project.pk]), query)
    assert response.status_code == 200
    return response


def test_true_pairs_that_searching_missed_are_false_negatives(db, client, true_pairs):
    by_postcode = [{"method": "hashing", "key": [{"field": "postcode"}]}]
    project = make_project(records=RECORD_COUNT, searching=by_postcode)
    add_ground_truth(project, build_truth_frame(true_pairs))
    client.force_login(get_admin(project))
    pairs = load_pairs_with_ids(project.current_run)
    predicted = set(pairs.filter("guess").select("key_a", "key_b").rows())
    assert true_pairs - set(pairs.select("key_a", "key_b").rows())

    counts = get_page(client, "measure", project).context["evaluation"].metric_rows[0].counts
    assert (counts.tp, counts.fp, counts.fn) == tuple(
        map(len, (predicted & true_pairs, predicted - true_pairs, true_pairs - predicted))
    )
    page = get_page(client, "false_negatives", project).context["page"]
    assert page.paginator.count == counts.fn
    assert {(pair["pair_key"].key_a, pair["pair_key"].key_b) for pair in page} <= true_pairs - predicted


def test_false_positives_are_listed_with_their_records(project, client_as_admin, true_pairs):
    add_ground_truth(project, build_truth_frame(sorted(true_pairs)[:1]))
    page = get_page(client_as_admin, "false_positives", project).context["page"]
    assert page.object_list and all(
        pair["guess"]
        and {pair["left_record"].record_key, pair["right_record"].record_key} == set(pair["pair_key"].record_keys)
        for pair in page
    )


def label_candidates(project, start, stop):
    """Label a slice of the current run's candidates as the model predicts them."""
    pairs = load_pairs_with_ids(project.current_run).sort("key_a", "key_b")
    add_rulings(project, *pairs.select("key_a", "key_b", "guess")[start:stop].rows())


def test_training_labels_are_excluded_from_evaluation(project, client_as_admin):
    untrained_run = project.current_run
    label_candidates(project, 0, 40)
    trained_run = run_project(project)
    assert "trained on all 40 of these labels" in get_page(client_as_admin, "measure", project).text
    counts = (
        get_page(client_as_admin, "measure", project, run=untrained_run.pk).context["evaluation"].metric_rows[0].counts
    )
    assert (counts.pairs, counts.fp, counts.fn) == (40, 0, 0)

    label_candidates(project, 40, 70)
    rows = dict(get_page(client_as_admin, "measure_runs", project).context["rows"])
    assert [rows[run].metric_rows[0].counts.pairs for run in (untrained_run, trained_run)] == [30, 30]


def test_too_few_labels_give_no_metrics(project, client_as_admin):
    label_candidates(project, 0, 29)
    assert "Not measured" in get_page(client_as_admin, "measure", project).text


def test_an_audit_calls_its_recall_among_candidates(project, client_as_admin, answer_audit):
    answer_audit(audits.start_audit(project, get_admin(project), 100))
    assert "Recall among candidates" in get_page(client_as_admin, "measure", project).text
    assert get_page(client_as_admin, "false_negatives", project).context["page"] is not None


def test_large_run_is_evaluated_in_a_job(project, client_as_admin, true_pairs, monkeypatch, settings):
    add_ground_truth(project, build_truth_frame(true_pairs))
    monkeypatch.setattr(reference_sets, "MAX_INLINE_CANDIDATES", 10)
    settings.JOBS_INLINE = False
    job = get_page(client_as_admin, "measure", project).context["job"]
    assert get_page(client_as_admin, "measure", project).context["job"] == job
    reference_sets.prepare_evaluations(lambda stage, fraction: None, **job.arguments)
    assert get_page(client_as_admin, "measure", project).context["evaluation"].metric_rows


def test_evaluation_pages_are_forbidden_to_adjudicators(db, client):
    project = make_project(run=False)
    client.force_login(add_member(project, "adjudicator"))
    for route in ("measure", "false_positives", "measure_runs", "gold_sets"):
        assert client.get(reverse(route, args=[project.pk])).status_code == 403


def test_evaluation_has_an_empty_state_before_the_first_run(db, client):
    project = make_project(run=False)
    client.force_login(get_admin(project))
    assert "Nothing to measure yet" in get_page(client, "measure_runs", project).text
