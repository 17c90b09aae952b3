"""Hard rules in a stored run, under later labels, thresholds and versions."""

import polars as pl
import pytest

from linkage.engine.data.decisions import Thresholds
from linkage.services.runs import outputs
from linkage.services.runs.thresholds import forecast_thresholds
from tests.annotations.results.helpers import (
    build_table,
    get_entity_ids,
    make_planted_table,
    merge_by_record_ids,
    split_off_records,
    with_cell,
)
from tests.support.factories import add_dataset, make_project, run_project

pytestmark = pytest.mark.django_db

# p0, q0 and r0 are copies, and p1, q1 and r1 too. The others are different people.
TAX_IDS = {"p0": "T100", "q0": "T200", "p30": "T300", "p31": "T300", "p32": "T300"}
RULES = [{"match_if_equal": ["tax_id"]}, {"distinct_if_different": ["tax_id"]}]


@pytest.fixture
def table():
    return make_planted_table().with_columns(tax_id=pl.col("id").replace_strict(TAX_IDS, default=None))


@pytest.fixture
def project(table):
    return make_project(data=[table], rules=RULES)


def count_entities(project, *record_ids):
    entity_ids = get_entity_ids(project)
    return len({entity_ids[record_id] for record_id in record_ids})


def test_rules_hold_after_regrouping_and_a_label_outranks_them(project):
    merge_by_record_ids(project, "p40", "r0")
    split_off_records(project, "p32")
    assert (count_entities(project, "p0", "q0"), count_entities(project, "p30", "p31")) == (2, 1)
    assert count_entities(project, "p30", "p32") == 2
    merge_by_record_ids(project, "p0", "q0")
    assert count_entities(project, "p0", "q0", "r0", "p40") == 1


def test_rules_hold_in_pairs_under_any_threshold(project):
    assert ("p30", "p31") in build_table(project, "matches").select("id_a", "id_b").rows()
    assert forecast_thresholds(project.current_run, Thresholds(1.5, 1.5)).matched_count == 3


def test_update_applies_rules_to_changed_records(project, table):
    add_dataset(project, with_cell(with_cell(table, "p33", "tax_id", "T300"), "p31", "tax_id", "T400"))
    run = run_project(project, rules=RULES)
    assert run.updated_from and outputs.load_rules(run)
    assert (count_entities(project, "p30", "p33"), count_entities(project, "p30", "p31")) == (1, 2)
