import pytest

from annotations.models import RequestedBy, Status
from annotations.services.evaluation import audits
from annotations.services.labels.queries import load_labels
from annotations.services.planning import bulk_decisions, patterns, samples
from linkage.engine.comparing.agreement import Agreement
from linkage.engine.errors import InputError
from linkage.services.runs import lifecycle, outputs
from tests.annotations.helpers import add_rulings, add_to_queue, lease_pair, vote_on_next_pair
from tests.annotations.planning.helpers import (
    CONFIG,
    OTHER_CITY_COUNT,
    SAME_CITY,
    SAME_CITY_COUNT,
    count_open_pairs,
    draw_sample,
    label_sample,
    list_group_pairs,
    make_pattern_project,
    make_source,
    summarize,
)
from tests.annotations.results.helpers import build_table, get_entity_ids, with_cell
from tests.support.factories import add_dataset, add_member, get_admin, run_project


@pytest.fixture
def group(project):
    """A group whose sample of 20 consists of matches, with 10 other pairs."""
    group = draw_sample(project)
    label_sample(group, True)
    return group


def list_bulk_labels(project):
    return sorted(load_labels(project).filter(source="pattern", stale=False).select("key_a", "key_b", "match").rows())


def count_by_city_agreement(project):
    counts = patterns.load_open_pairs(project.current_run).count_by_pattern(["city"])
    return {agreements[0]: count for count, agreements in counts.select("pair_count", "agreements").rows()}


def test_pairs_are_counted_by_pattern(project):
    assert count_by_city_agreement(project) == {Agreement.SAME: SAME_CITY_COUNT, Agreement.DIFFERENT: OTHER_CITY_COUNT}


def test_patterns_follow_records_through_an_incremental_update(project):
    add_dataset(project, with_cell(make_source("b"), "b0", "city", None).reverse(), "b")
    assert run_project(project, **CONFIG).updates
    open_pairs = patterns.load_open_pairs(project.current_run)

    def find_right_ids(pattern):
        return outputs.add_record_ids(project.current_run, open_pairs.filter_by_pattern(pattern))["key_b"].to_list()

    assert find_right_ids({"city": Agreement.MISSING}) == ["b0"]
    assert set(find_right_ids(SAME_CITY)) == {f"b{n}" for n in range(1, SAME_CITY_COUNT)}


def test_description_groups_fields_by_agreement():
    pattern = {"postcode": Agreement.DIFFERENT, "name": Agreement.SAME, "Born": Agreement.SAME}
    assert patterns.describe_pattern(pattern) == "Same name and Born; different postcode"


def test_started_pair_is_not_open(project):
    add_member(project)
    vote_on_next_pair(project, get_admin(project), "match")
    assert count_open_pairs(project) == SAME_CITY_COUNT + OTHER_CITY_COUNT - 1


def test_pattern_cannot_be_sampled_twice(project):
    draw_sample(project)
    with pytest.raises(InputError, match="has 0 open pairs"):
        draw_sample(project)


def test_sample_is_asked_first_even_after_a_retraining(project, admin):
    group = draw_sample(project)
    project.review_settings.filled_by = None
    project.review_settings.save(update_fields=["filled_by"])
    assert lifecycle.start_retraining(project).finished_at
    first_pairs = project.queued_pairs.filter(status=Status.WAITING).order_by("position")[:20]
    assert list(first_pairs.values_list("key_a", "key_b")) == list_group_pairs(group)[:20]


def test_unresolved_pair_widens_both_limits(project):
    group = draw_sample(project)
    label_sample(group, None, False, True)
    rate = summarize(group).match_rate
    # The Wilson limits of 18 and of 19 successes in 20 trials.
    assert (rate.value, rate.low, rate.high) == pytest.approx((18 / 19, 0.699, 0.991), abs=1e-3)


def test_extension_retains_the_sample_and_adds_to_it(group, admin):
    samples.extend_pattern_sample(group, admin, 25)
    summary = summarize(group)
    assert (summary.match_count, summary.pending_count, summary.unsampled_count) == (20, 5, 5)


def test_discarding_returns_the_pairs_to_the_run(project, admin):
    samples.discard_pattern_group(draw_sample(project), admin)
    assert count_open_pairs(project) == SAME_CITY_COUNT + OTHER_CITY_COUNT
    assert set(project.queued_pairs.values_list("status", "asked_by")) == {(Status.WAITING, RequestedBy.RUN)}


def test_unfinished_sample_cannot_be_decided(project, admin):
    with pytest.raises(InputError, match="still to review: 20"):
        bulk_decisions.decide_pattern_group(draw_sample(project), admin, True)


def test_decision_against_the_sample_is_rejected(group, admin):
    with pytest.raises(InputError, match="20 are matches and 0 are not"):
        bulk_decisions.decide_pattern_group(group, admin, False)


@pytest.mark.parametrize("match", [True, False])
def test_decision_labels_exactly_the_unsampled_pairs(project, admin, match):
    group = draw_sample(project)
    label_sample(group, match)
    bulk_decisions.decide_pattern_group(group, admin, match)
    assert list_bulk_labels(project) == sorted((*pair, match) for pair in list_group_pairs(group)[20:])
    assert summarize(group).decided_count == 10


def test_accepted_pairs_form_entities_after_another_run(project, group, admin):
    bulk_decisions.decide_pattern_group(group, admin, True)
    assert run_project(project, **CONFIG).label_count == 20
    entity_ids = get_entity_ids(project)
    assert all(entity_ids[left] == entity_ids[right] for left, right in list_group_pairs(group))
    assert len(build_table(project, "matches").filter(decided_by="pattern")) == 10


def test_audit_samples_pairs_that_were_decided_in_bulk(project, group, admin):
    bulk_decisions.decide_pattern_group(group, admin, True)
    sample = audits.start_audit(project, admin, 50).sample.filter(pair__match=None)
    assert set(sample.values_list("pair__key_a", "pair__key_b")) >= set(list_group_pairs(group)[20:])


def test_undo_returns_the_pairs_to_the_queue(project, group, admin):
    bulk_decisions.decide_pattern_group(group, admin, True)
    bulk_decisions.undo_pattern_decision(group, admin)
    assert project.queued_pairs.filter(status=Status.WAITING).count() == 10 + OTHER_CITY_COUNT
    assert summarize(group).group.match is None


def test_decision_leaves_answered_requested_and_leased_pairs(project, group, admin):
    answered, requested, leased, *others = list_group_pairs(group)[20:]
    add_rulings(project, (*answered, False))
    add_to_queue(project, requested)
    project.queued_pairs.filter(key_a=leased[0]).update(position=-(2**31))
    assert lease_pair(project, admin).pair.key_a == leased[0]
    bulk_decisions.decide_pattern_group(group, admin, True)
    assert list_bulk_labels(project) == sorted((*pair, True) for pair in others)


def test_decision_leaves_a_pair_whose_record_changed_since_the_draw(project, group, admin):
    changed, *others = list_group_pairs(group)[20:]
    add_dataset(project, with_cell(make_source("b"), changed[1], "city", "elsewhere"), "b")
    run_project(project, **CONFIG)
    group.refresh_from_db()
    bulk_decisions.decide_pattern_group(group, admin, True)
    assert list_bulk_labels(project) == sorted((*pair, True) for pair in others)


def test_acceptance_gives_no_record_a_second_match(db):
    project = make_pattern_project("one-to-one")
    group = draw_sample(project)
    label_sample(group, True)
    contested, *others = list_group_pairs(group)[20:]
    add_rulings(project, (contested[0], "b39", True))
    bulk_decisions.decide_pattern_group(group, get_admin(project), True)
    assert list_bulk_labels(project) == sorted((*pair, True) for pair in others)


def test_pages_lead_from_a_pattern_to_its_decision(project, admin, client):
    client.force_login(admin)
    url = f"/projects/{project.pk}/patterns/"
    row = client.get(url, {"field": ["city", "postcode"]}).context["rows"][0]
    assert (row["description"], row["pair_count"]) == ("Same city; different postcode", SAME_CITY_COUNT)
    assert "30 open pairs" in client.get(f"{url}pairs/", {"pattern": row["pattern"]}).text
    client.post(f"{url}sample/", {"pattern": row["pattern"], "sample_size": 20})
    label_sample(project.pattern_groups.get(), True)
    assert "83.8–100.0%" in client.get(f"{url}1/").text
    assert "10 pairs accepted in bulk" in client.post(f"{url}1/decide/", {"decision": "accept"}, follow=True).text


@pytest.mark.parametrize(
    ("pattern", "message"),
    [('{"age": "same"}', "has no field “age”"), ('{"city": 1}', "Each field must be"), ("[1]", "Each field must be")],
)
def test_invalid_pattern_gets_a_message(project, admin, client, pattern, message):
    client.force_login(admin)
    assert message in client.get(f"/projects/{project.pk}/patterns/pairs/", {"pattern": pattern}, follow=True).text
