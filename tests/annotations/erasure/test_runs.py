"""Runs stay consistent although an erasure renumbers their records."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from linkage.engine.data.decisions import Thresholds
from linkage.services.runs import comparison_store, lifecycle, outputs
from tests.annotations.erasure.helpers import (
    QUICK_CONFIG,
    SURNAME,
    erase_records,
    list_record_ids,
    make_quick_project,
    make_table,
)
from tests.annotations.publishing.helpers import publish_run, require_publishing
from tests.annotations.results.helpers import get_entity_ids, upload_and_run, with_cell, without_records
from tests.support.factories import get_admin, load_pairs_with_ids, make_project
from tests.support.fixture_cache import call_cached
from tests.support.stored_text import find_stored_text

pytestmark = pytest.mark.django_db


def load_by_record_id(run, erased_ids=()):
    """Return the scores and the stored vectors, without record indices."""
    vectors = comparison_store.read_comparisons(run, outputs.get_run_config(run).fields).candidates.to_frame()
    pairs = load_pairs_with_ids(run).join(vectors, on=["left", "right"]).drop("left", "right")
    return pairs.filter(~pl.any_horizontal(pl.col("key_a", "key_b").is_in(list(erased_ids)))).sort("key_a", "key_b")


@pytest.mark.parametrize("seed", range(3))
def test_other_pairs_keep_their_scores_and_vectors_across_updates(seed):
    generator, table = np.random.default_rng(seed), make_table(40)
    project = make_quick_project(len(table))
    changed_ids = generator.choice(table["id"].to_list(), 4, replace=False).tolist()
    for changed_id, removed_id in zip(changed_ids[:2], changed_ids[2:], strict=True):
        table = without_records(with_cell(table, changed_id, "code", "changed"), removed_id)
        assert upload_and_run(project, table.sample(fraction=1, shuffle=True, seed=seed)).updates
    for run in project.runs.order_by("pk")[:seed]:
        lifecycle.delete_run(run)
    erased_ids = [changed_ids[0], changed_ids[3], "r1"]
    expected = {run.pk: load_by_record_id(run, erased_ids) for run in project.runs.all()}

    erase_records(project, *erased_ids)

    for run in project.runs.all():
        assert_frame_equal(load_by_record_id(run), expected[run.pk])
        assert run.summary["candidates"] == len(expected[run.pk]) == sum(map(sum, run.summary["histogram"].values()))
    updated_run = upload_and_run(project, pl.concat([table, make_table(41).tail(1)]))
    assert updated_run.updates and len(load_by_record_id(updated_run)) == updated_run.summary["all_pairs"]


def test_earlier_value_leaves_a_store_whose_full_run_is_deleted():
    project = call_cached(make_quick_project)
    full_run = project.current_run
    upload_and_run(project, with_cell(make_table(), "r1", "name", "Ada Other"))
    lifecycle.delete_run(full_run)
    assert any("values-" in name for name in find_stored_text(SURNAME))
    erase_records(project, "r1")
    assert find_stored_text(SURNAME, "Ada Other") == set()


def test_retraining_with_rules_keeps_the_entity_ids():
    project = call_cached(make_quick_project)
    expected = get_entity_ids(project)
    erase_records(project, "r1")
    del expected["r1"]
    assert lifecycle.start_retraining(project).summary["reused_vectors"]
    project.refresh_from_db()
    assert get_entity_ids(project) == expected and expected["r2"] == expected["r3"]


def test_equal_id_in_another_source_stays():
    project = make_project("link", [make_table(), with_cell(make_table(), "r1", "name", "Bo Ek")], **QUICK_CONFIG)
    expected = load_by_record_id(project.current_run).filter(pl.col("key_a") != "r1")
    erase_records(project, "r1")
    assert ["r1" in list_record_ids(dataset) for dataset in project.get_current_datasets()] == [False, True]
    assert_frame_equal(load_by_record_id(project.current_run), expected)
    assert find_stored_text(SURNAME) == set()


def test_pages_open_after_every_record_is_erased(client):
    project = call_cached(make_quick_project)
    erase_records(project, *make_table()["id"])
    client.force_login(get_admin(project))
    for page in "", "data/", "entities/", "downloads/", "review/", "runs/current/", "look-up/", "configure/":
        assert client.get(f"/projects/{project.pk}/{page}").status_code == 200, page


def test_held_run_can_be_published_with_its_settings_after_an_erasure():
    project = call_cached(make_quick_project)
    require_publishing(project)
    run = lifecycle.apply_thresholds(project.current_run, get_admin(project), Thresholds(0.2, 0.75))
    erase_records(project, "r1")
    publish_run(run)
    project.refresh_from_db()
    assert (project.current_run, project.config["cut"]["upper"]) == (run, 0.75)
    assert find_stored_text(SURNAME) == set()
