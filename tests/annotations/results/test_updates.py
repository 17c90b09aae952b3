import polars as pl
import pytest

from annotations.services.results.entities import refresh_entity_snapshot
from linkage.engine import incremental
from linkage.engine.arrays import logit
from linkage.engine.searching.candidates import generate_candidates
from linkage.services.entities import snapshots
from linkage.services.runs import outputs
from tests.annotations.results.helpers import (
    get_entity_ids,
    get_page_url,
    make_planted_table,
    split_off_records,
    undo_edit,
    upload_and_run,
    with_cell,
    with_id_prefix,
    without_records,
)
from tests.support.factories import add_dataset, make_pair_key, run_project

pytestmark = pytest.mark.django_db


def apply_three_updates(project):
    """Each removes two records and adds a copy of p40, p41 or p42. Return the last table and run."""
    table = make_planted_table()
    for index in range(3):
        copy = with_id_prefix(make_planted_table()[40 + index], f"new{index}-")
        table = pl.concat([without_records(table, f"p{index}", f"p{50 + index}"), copy]).reverse()
        run = upload_and_run(project, table)
        assert len(run.updates) == index + 1
    return table, run


def test_update_over_the_pair_budget_becomes_a_full_run(project, monkeypatch):
    def generate_with_budget_of_one(records, rules, _, is_changed):
        return generate_candidates(records, rules, 1, is_changed)

    monkeypatch.setattr(incremental, "generate_candidates", generate_with_budget_of_one)
    run = upload_and_run(project, with_cell(make_planted_table(), "q7", "city", "Elsewhere"))
    assert run.summary["fresh_records"] is None


def test_update_retrains_after_a_label_was_undone(project):
    untrained_model = outputs.load_fitted_model(project.current_run)
    batch = split_off_records(project, "q10")
    trained_model = outputs.load_fitted_model(run_project(project))
    undo_edit(batch)
    run = upload_and_run(project, without_records(make_planted_table(), "p50"))
    assert (run.summary["fresh_records"], run.label_count, run.updated_from) == (0, 0, None)
    assert untrained_model != trained_model != outputs.load_fitted_model(run)


def test_update_retains_the_model_when_a_labelled_record_is_removed(project):
    split_off_records(project, "q10")
    trained_model = outputs.load_fitted_model(run_project(project))
    run = upload_and_run(project, without_records(make_planted_table(), "q10"))
    assert run.summary["fresh_records"] == 0
    assert outputs.load_fitted_model(run) == trained_model


def test_consecutive_updates_give_a_consistent_result(project):
    _, run = apply_three_updates(project)
    entity_ids = get_entity_ids(project)
    assert entity_ids["new0-0"] == entity_ids["p40"]
    for pair in ("p10", "q10"), ("new0-0", "p40"), ("new2-0", "p42"):
        log_odds = sum(
            contribution.weight
            for contribution in outputs.explain_pair(
                run, outputs.find_scored_pair(run, make_pair_key(run.project, *pair))
            )
        )
        probability = outputs.find_scored_pair(run, make_pair_key(run.project, *pair))["probability"]
        assert log_odds == pytest.approx(logit(probability), abs=outputs.MIN_EXPLAINED_WEIGHT)
    summaries = snapshots.read_snapshot_table(refresh_entity_snapshot(project).snapshot, "entities")
    sizes = pl.Series("entity_id", list(entity_ids.values())).value_counts().filter(pl.col("count") > 1)
    assert dict(summaries.select("entity_id", "size").rows()) == dict(sizes.rows())
    assert outputs.scan_pairs(run_project(project)).collect().height == run.summary["candidates"]
    assert get_entity_ids(project) == entity_ids


def test_updates_end_once_a_fifth_of_the_records_have_changed(project):
    table, _ = apply_three_updates(project)
    assert upload_and_run(project, table.tail(-9)).updates == []


def test_changes_page_lists_the_differences_of_a_version(client, project):
    table = with_cell(make_planted_table(), "p7", "city", "Elsewhere").tail(-2)
    dataset = add_dataset(project, pl.concat([table, with_id_prefix(make_planted_table()[40], "new")]).reverse())
    context = client.get(get_page_url(project, f"data/{dataset.pk}/changes/"), {"show": "changed"}).context
    assert context["counts"] == {"added": 1, "changed": 1, "removed": 2, "unchanged": 82}
    ((record, differences),) = context["changed_records"]
    assert (record.key, [column for column, *_ in differences]) == ("p7", ["city"])
