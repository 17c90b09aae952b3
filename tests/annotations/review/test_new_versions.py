import polars as pl
import pytest
from django.urls import reverse

from annotations.services.labels.queries import load_training_labels
from linkage.services.datasets import records, uploads
from tests.annotations.helpers import (
    add_rulings,
    make_columns,
    make_queue,
    reload_row,
    vote_on_next_pair,
)
from tests.support.factories import add_dataset, get_admin, make_csv_file, make_project

pytestmark = pytest.mark.django_db


ORIGINAL = pl.DataFrame(make_columns()).with_columns(exported=pl.lit("2026-01-01"))
CHANGED = ORIGINAL.with_columns(pl.col("name").replace("name1", "other"))
LABELS = [("r0", "r1", True), ("r2", "r3", False)]


@pytest.fixture
def project():
    project = make_project(data=[ORIGINAL], run=False)
    add_rulings(project, *LABELS)
    return project


@pytest.mark.parametrize(
    ("new_version", "expected"),
    [
        pytest.param(ORIGINAL.with_columns(batch=pl.lit("7")), LABELS, id="added constant column"),
        pytest.param(ORIGINAL.with_columns(email=pl.col("id") + "@").reverse(), LABELS, id="added column"),
        pytest.param(ORIGINAL.rename({"name": "full name"}), LABELS, id="renamed column"),
        pytest.param(ORIGINAL.rename({"name": "^n.*$", "ssn": "key"}), LABELS, id="all columns renamed"),
        pytest.param(ORIGINAL.drop("ssn"), LABELS, id="dropped column"),
        pytest.param(ORIGINAL.with_columns(exported=pl.lit("2026-02-01")), LABELS, id="new export date"),
        pytest.param(CHANGED.with_columns(batch=pl.lit("7")), LABELS[1:], id="changed value, added column"),
        pytest.param(CHANGED.rename({"name": "full name"}), LABELS[1:], id="changed value, renamed column"),
        pytest.param(ORIGINAL.with_columns(name=pl.lit("redacted")), [], id="column overwritten"),
        pytest.param(ORIGINAL.select("id", product=pl.col("id") + "x"), [], id="unrelated file"),
        pytest.param(ORIGINAL.select("id", "exported"), [], id="no values left"),
    ],
)
def test_label_is_stale_only_if_value_changed(project, new_version, expected):
    add_dataset(project, new_version)
    assert load_training_labels(project).drop("source_a", "source_b").rows() == expected


def test_votes_on_equivalent_versions_are_aggregated():
    project, (ann, bob), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "match")
    add_dataset(project, ORIGINAL)
    vote_on_next_pair(project, bob, "match")
    assert reload_row(pair).match is True


def test_inherited_labels_return_after_wrong_upload(project):
    renamed = ORIGINAL.rename({"name": "full name"})
    for version in renamed, CHANGED.tail(11), renamed:
        add_dataset(project, version)
    assert load_training_labels(project).drop("source_a", "source_b").rows() == LABELS


def test_preview_counts_affected_labels(project, client):
    add_rulings(project, ("r1", "r4", False))
    draft = uploads.upload_draft(project, "a", make_csv_file(CHANGED.filter(pl.col("id") != "r3")), None)
    client.force_login(get_admin(project))
    page = client.get(reverse("dataset_changes", args=[project.pk, draft.pk]), headers={"HX-Request": "true"}).text
    assert "2 labels are on records whose values have changed" in page
    assert "1 label is on records that are not in this file" in page


@pytest.mark.parametrize(("data", "expected"), [({}, LABELS[1:]), ({"keep_labels": "on"}, LABELS)])
def test_admin_can_keep_labels_of_changed_records(project, client, data, expected):
    draft = uploads.upload_draft(project, "a", make_csv_file(CHANGED), None)
    client.force_login(get_admin(project))
    client.post(reverse("dataset_accept", args=[project.pk, draft.pk]), data)
    assert load_training_labels(project).drop("source_a", "source_b").rows() == expected
    add_dataset(project, CHANGED.reverse())
    assert load_training_labels(project).drop("source_a", "source_b").rows() == expected


ANONYMOUS = pl.DataFrame({"name": ["Ann", "Anne", "Bo", "Bob", "Bob"], "town": ["Ely", "Ely", "Rye", None, None]})
WITH_EMAIL = ANONYMOUS.with_columns(email=pl.Series(["a@", "b@", "c@", "d@", "e@"]))


def load_labelled_names(project):
    (dataset,) = project.get_current_datasets()
    names = dict(zip(records.load_record_ids(dataset), records.scan_raw_cells(dataset).collect()[:, 0], strict=True))
    assert len(names) == dataset.record_count
    return sorted(
        sorted([names[left], names[right]])
        for left, right, _ in load_training_labels(project).drop("source_a", "source_b").rows()
    )


@pytest.mark.parametrize(
    ("versions", "expected_names"),
    [
        pytest.param([ANONYMOUS.with_columns(exported=pl.lit("today"))], "Ann Bo", id="added constant column"),
        pytest.param([WITH_EMAIL.reverse()], "Ann Bo", id="added column"),
        pytest.param([WITH_EMAIL, WITH_EMAIL.reverse(), ANONYMOUS], "Ann Bo", id="later versions"),
        pytest.param([WITH_EMAIL.rename({"name": "given"})], "Ann Bo", id="renamed column"),
        pytest.param([ANONYMOUS.drop("town")], "Ann Bo", id="dropped column"),
        pytest.param([WITH_EMAIL.with_columns(pl.col("town").replace("Rye", "Ayr"))], "Ann", id="changed value"),
        pytest.param([pl.concat([WITH_EMAIL, WITH_EMAIL[0].with_columns(email=pl.lit("f@"))])], "Bo", id="ambiguous"),
        pytest.param([ANONYMOUS.select("town").fill_null("Ayr")], "", id="identifying column dropped"),
    ],
)
def test_labels_follow_records_without_id_column(versions, expected_names):
    project = make_project(data=False, run=False)
    ids = records.load_record_ids(uploads.add_dataset(project, "a", make_csv_file(ANONYMOUS), None, id_column=""))
    add_rulings(project, (*sorted(ids[0:2]), True), (*sorted(ids[2:4]), False))
    for version in versions:
        add_dataset(project, version)
    assert [first for first, _ in load_labelled_names(project)] == expected_names.split()
