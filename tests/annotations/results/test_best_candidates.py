import polars as pl
import pytest

from tests.annotations.helpers import add_rulings
from tests.annotations.results.helpers import build_table, make_planted_project, make_planted_table
from tests.support.factories import make_project, run_project
from tests.tailor_web.api.conftest import make_admin_client

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("kind", "side"), [("deduplicate", "a"), ("link", "a"), ("link", "b")])
def test_candidates_are_the_top_two_of_the_scored_pairs(kind, side):
    project = make_planted_project(kind)
    pairs = build_table(project, "pairs").to_dicts()
    table = build_table(project, f"candidates-{side}")
    assert table["id"].equals(build_table(project, f"table-{side}")["id"])
    assert table["best_id"].count()
    for row in table.to_dicts():
        scores = {
            pair["id_a" if pair["id_b"] == row["id"] else "id_b"]: (pair["decision"] == "matched", pair["probability"])
            for pair in pairs
            if row["id"] in (pair["id_a"], pair["id_b"])
        }
        ranks = [rank for rank in ("best", "second") if row[f"{rank}_id"]]
        listed_scores = [(row[f"{rank}_decision"] == "matched", row[f"{rank}_probability"]) for rank in ranks]
        assert row["candidate_count"] == len(scores)
        assert listed_scores == [scores[row[f"{rank}_id"]] for rank in ranks] == sorted(scores.values())[::-1][:2]


def test_labelled_match_outranks_a_more_probable_rejected_candidate():
    project = make_planted_project("link")
    add_rulings(project, ("p10", "q10", False), ("p10", "q11", True))
    row = build_table(project, "candidates-a").row(10, named=True)
    assert (row["best_id"], row["best_decision"], row["best_decided_by"]) == ("q11", "matched", "import")
    assert (row["second_id"], row["second_decision"]) == ("q10", "unmatched")


def test_without_an_id_column_candidates_have_row_numbers():
    project = make_project(data=[make_planted_table().drop("id")])
    assert build_table(project, "candidates-a")["best_row"][10] == 71


def test_api_lists_a_record_without_candidates():
    project = make_planted_project("link")
    run_project(project, searching=[{"method": "hashing", "key": [{"field": "postcode"}, {"field": "first_name"}]}])
    api = make_admin_client(project)
    download = api.post("/downloads", kind="candidates-a", format="parquet").json()
    table = pl.read_parquet(api.get(f"/downloads/{download['id']}/file").getvalue())
    assert table.select("id", "candidate_count", "best_id", "second_id").row(50) == ("p50", 0, None, None)
