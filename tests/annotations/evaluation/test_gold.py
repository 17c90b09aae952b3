import polars as pl
import pytest
from django.core.files.base import ContentFile
from django.urls import reverse

from annotations.models import Answer, Purpose
from annotations.services.evaluation import audits
from annotations.services.gold import freezing, tables
from annotations.services.labels import imports, queries
from linkage.engine.errors import InputError
from linkage.engine.names.gold import read_gold
from tests.annotations.helpers import add_rulings, add_to_queue, make_queue, vote_on_next_pair
from tests.support.factories import add_dataset, get_admin, make_project

SPECIAL_CHARACTER_TABLE = {
    "id": ["007", "=1+1", "-x", "NA", "a,b", "é"],
    "name": ["Ann", "=cmd()", "Bo", None, "Cy", "Di"],
}


def download_gold_table(client, gold_set, table, file_format="csv"):
    client.force_login(get_admin(gold_set.project))
    return client.get(
        reverse("gold_download", args=[gold_set.project_id, gold_set.number, table, file_format])
    ).getvalue()


def upload_label_file(project, text, **options):
    content = text if isinstance(text, bytes) else text.encode()
    return imports.upload_label_file(project, get_admin(project), ContentFile(content, "labels.csv"), **options)


def get_label_rows(project):
    return queries.load_gold_labels(project).drop("source_a", "source_b", "source").rows()


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "parquet"])
def test_gold_pairs_round_trip_through_an_import(db, client, file_format):
    first, second = (make_project(data=[SPECIAL_CHARACTER_TABLE], run=False) for _ in range(2))
    add_rulings(first, ("007", "=1+1", True), ("NA", "-x", False))
    imports.apply_label_import(
        upload_label_file(first, 'id_a,id_b,match\n"a,b",é,Y\n', held_out=True), get_admin(first)
    )
    exported = freezing.freeze_gold_set(first, get_admin(first))
    imports.apply_label_import(
        upload_label_file(second, download_gold_table(client, exported, "pairs", file_format)), get_admin(second)
    )
    assert download_gold_table(
        client, freezing.freeze_gold_set(second, get_admin(second)), "pairs"
    ) == download_gold_table(client, exported, "pairs")
    assert len(get_label_rows(second)) == 3 and len(queries.load_training_labels(second)) == 2


def test_gold_set_is_immutable(db, client):
    project, (first_annotator, second_annotator), _ = make_queue(1)
    vote_on_next_pair(project, first_annotator, Answer.MATCH, "=same person")
    vote_on_next_pair(project, second_annotator, Answer.MATCH)
    gold_set = freezing.freeze_gold_set(project, get_admin(project))
    expected = download_gold_table(client, gold_set, "pairs")
    add_rulings(project, ("r0", "r1", False))
    add_dataset(project, {"id": ["r0", "r1"], "name": ["x", "y"]})
    assert download_gold_table(client, gold_set, "pairs") == expected and b"name0,secret0,name1,secret1" in expected
    votes = pl.read_csv(download_gold_table(client, gold_set, "votes"))
    assert votes.select("user", "answer", "note").rows() == [
        (first_annotator.username, "match", "'=same person"),
        (second_annotator.username, "match", None),
    ]
    assert "Agreeing votes: 1" in download_gold_table(client, gold_set, "method", "txt").decode()


def test_name_pairs_download_as_a_gold_file_without_empty_names(db, client):
    project = make_project(data=[SPECIAL_CHARACTER_TABLE], run=False)
    add_rulings(project, ("007", "=1+1", True), ("NA", "-x", False), ("-x", "é", False))
    freezing.freeze_gold_set(project, get_admin(project))
    client.force_login(get_admin(project))
    options = {"columns_a": "name", "entity_type": "PERSON", "language_a": "ENG"}
    gold = read_gold(client.post(reverse("gold_name_pairs", args=[project.pk, 1]), options).getvalue(), "gold.csv")
    assert gold.pairs.drop("line").rows() == [("Bo", "eng", "Di", "eng", False), ("Ann", "eng", "=cmd()", "eng", True)]
    page = client.post(reverse("gold_name_pairs", args=[project.pk, 1]), options | {"studio": ""}, follow=True)
    assert page.context["gold_file"].evaluations.get().counts.pairs == 2


def test_exported_weights_sum_to_the_candidate_count(project, answer_audit):
    answer_audit(audits.start_audit(project, get_admin(project), 60))
    gold_set = freezing.freeze_gold_set(project, get_admin(project))
    table = tables.build_gold_pair_table(gold_set)
    assert table["weight"].sum() == pytest.approx(project.current_run.summary["candidates"])
    assert table["held_out"].to_list() == ["Y"] * 60 and "60 pairs carry a weight from Audit 1" in gold_set.method


LABEL_FILE = "ID_A,ID_B,Match\nr1,r0,N\nr2,r3,Y\nr4,r5,y\nr4,r5,Y\nr6,r7,Y\nr7,r6,N\nr8,nobody,Y\nr9,r9,Y\n"


@pytest.mark.parametrize("overrule", [False, True])
def test_import_is_previewed_then_applied_then_undone(db, client, overrule):
    project = make_queue(0)[0]
    add_rulings(project, ("r0", "r1", True), ("r2", "r3", True))
    expected, imported = get_label_rows(project), upload_label_file(project, LABEL_FILE)
    assert imported.counts == {"new": 1, "same": 1, "conflict": 1, "contradictory": 1, "unknown": 2}
    client.force_login(get_admin(project))
    assert "name0" in client.get(imported.get_absolute_url()).text and get_label_rows(project) == expected
    imported = imports.apply_label_import(imported, get_admin(project), overrule)
    assert get_label_rows(project) == [
        ("r0", "r1", not overrule, False),
        ("r2", "r3", True, False),
        ("r4", "r5", True, False),
    ]
    with pytest.raises(InputError):
        imports.apply_label_import(imported, get_admin(project))
    imports.undo_label_import(imported, get_admin(project))
    assert get_label_rows(project) == expected


def test_a_label_settled_after_the_preview_is_not_overruled_unseen(db):
    project = make_queue(0)[0]
    imported = upload_label_file(project, "id_a,id_b,match\nr0,r1,Y\n")
    add_rulings(project, ("r0", "r1", False))
    imports.apply_label_import(imported, get_admin(project), overwrite_conflicts=True)
    assert get_label_rows(project) == [("r0", "r1", False, False)]


def test_overruling_an_audit_label_keeps_it_out_of_training(db):
    project, (first_annotator,), _ = make_queue(0, annotators=1, votes_per_pair=1)
    add_to_queue(project, ("r0", "r1"), purpose=Purpose.AUDIT)
    vote_on_next_pair(project, first_annotator, Answer.MATCH)
    imports.apply_label_import(
        upload_label_file(project, "id_a,id_b,match\nr0,r1,N\n"), get_admin(project), overwrite_conflicts=True
    )
    assert get_label_rows(project) == [("r0", "r1", False, True)]


def test_pairs_of_two_tables_may_be_written_either_way_round(db):
    project = make_project("link", data=[{"id": ["a1"], "name": ["x"]}, {"id": ["b1"], "name": ["y"]}], run=False)
    imports.apply_label_import(upload_label_file(project, "id_a,id_b,match\nb1,a1,Y\n"), get_admin(project))
    assert get_label_rows(project) == [("a1", "b1", True, False)]


def test_a_bad_answer_is_reported_with_its_line(db):
    assert "line 3" in upload_label_file(make_queue(0)[0], "id_a,id_b,match\nr0,r1,Y\nr2,r3,maybe\n").job.error


def test_large_workbook_is_written_by_the_freezing_job(db, client, monkeypatch):
    first, second = (make_project(data=[SPECIAL_CHARACTER_TABLE], run=False) for _ in range(2))
    add_rulings(first, ("007", "=1+1", True), ("NA", "-x", False))
    monkeypatch.setattr("annotations.services.gold.tables.MAX_INLINE_WORKBOOK_ROWS", 1)
    exported = freezing.freeze_gold_set(first, get_admin(first))
    monkeypatch.delattr("linkage.views.responses.write_table")
    imports.apply_label_import(
        upload_label_file(second, download_gold_table(client, exported, "pairs", "xlsx")), get_admin(second)
    )
    assert get_label_rows(second) == get_label_rows(first)


def test_name_pair_count_is_that_of_the_download(db, client):
    project = make_project(data=[SPECIAL_CHARACTER_TABLE], run=False)
    add_rulings(project, ("007", "=1+1", True), ("NA", "-x", False), ("-x", "é", False))
    freezing.freeze_gold_set(project, get_admin(project))
    client.force_login(get_admin(project))
    url, options = reverse("gold_name_pairs", args=[project.pk, 1]), {"columns_a": "name", "entity_type": "PERSON"}
    assert len(pl.read_csv(client.post(url, options).getvalue())) == 2
    text = client.post(url, options, headers={"HX-Request": "true"}).text
    assert "2 of the 3 labelled pairs. Left out because a name is empty: 1." in text


def test_importing_another_gold_export_names_the_right_one(db, client):
    project = make_project(data=[SPECIAL_CHARACTER_TABLE], run=False)
    add_rulings(project, ("007", "=1+1", True), ("-x", "é", False))
    votes = download_gold_table(client, freezing.freeze_gold_set(project, get_admin(project)), "votes")
    options = {"columns_a": "name", "entity_type": "PERSON"}
    names = client.post(reverse("gold_name_pairs", args=[project.pk, 1]), options).getvalue()
    for content in votes, names:
        assert "Import that gold set's “Labelled pairs”" in upload_label_file(project, content).job.error
