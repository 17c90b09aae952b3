import polars as pl
import pytest

from tests.annotations.helpers import add_rulings
from tests.annotations.results.helpers import get_page_url, merge_by_record_ids, post_edit, split_off_records
from tests.support.factories import add_ground_truth

pytestmark = pytest.mark.django_db


def get_report(client, project):
    return client.get(get_page_url(project, "downloads/report/"))


def test_report_states_accuracy_once_there_is_ground_truth(client, project):
    assert "has not been measured" in get_report(client, project).text
    add_ground_truth(project, pl.DataFrame({"id_a": ["p0"], "id_b": ["q0"]}))
    assert "Measured against true pairs" in get_report(client, project).text


def test_report_counts_a_label_under_its_latest_origin(client, project):
    add_rulings(project, ("p10", "q10", True), ("p40", "p41", False))
    assert get_report(client, project).context["label_origins"] == [("Import", 2)]
    post_edit(client, project, "p10", "confirm")
    assert "1 by import; 1 by entity edit" in get_report(client, project).text


def test_report_does_not_state_accuracy_from_unsampled_labels(client, project):
    add_rulings(project, *((f"p{index}", f"p{index + 1}", False) for index in range(20, 55)))
    assert client.get(get_page_url(project, "measure/")).context["evaluation"].metric_rows
    assert "has not been measured" in get_report(client, project).text


def test_entity_edits_are_not_evaluation_labels(client, project):
    merge_by_record_ids(project, "p0", "p1")
    split_off_records(project, "r2")
    assert "has not been measured" in get_report(client, project).text
    assert "there are 0" in client.get(get_page_url(project, "measure/")).text
