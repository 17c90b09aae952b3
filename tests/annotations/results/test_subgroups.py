import polars as pl
import pytest

from annotations.models import RulingOrigin
from annotations.services.evaluation import audits, reference_sets
from annotations.services.review import masking, rulings
from annotations.services.review.context import load_review_context
from linkage.services.runs import lifecycle
from tests.annotations.helpers import add_rulings
from tests.annotations.planning.helpers import CONFIG, make_source
from tests.annotations.results.helpers import get_page_url
from tests.support.factories import add_ground_truth, get_admin, make_project

# All 40 candidates aN, bN are possible matches. Those with N < 20 are in Northshire.
TRUE_NUMBERS = [*range(15), *range(20, 25)]
COLUMN = {"column": "a:region"}


@pytest.fixture
def project(db, client):
    number = pl.int_range(pl.len())
    first_source = make_source("a").with_columns(
        region=pl.when(number < 20).then(pl.lit("Northshire")).when(number < 38).then(pl.lit("Southshire")),
        postcode=pl.when(number >= 5).then("postcode"),
    )
    project = make_project("link", [first_source, make_source("b")], **CONFIG)
    client.force_login(get_admin(project))
    return project


def load_rows(client, project):
    return {row.title: row for row in client.get(get_page_url(project, "subgroups/"), COLUMN).context["report"].rows}


def label_true_pairs(project):
    add_rulings(project, *((f"a{n}", f"b{n}", n in TRUE_NUMBERS) for n in range(40)))


def answer_audit(project):
    sample = project.audits.get().sample.values_list("pair", "pair__key_a")
    matches = {pair: int(record_id[1:]) in TRUE_NUMBERS for pair, record_id in sample}
    rulings.create_ruling_batch(load_review_context(project), get_admin(project), matches, RulingOrigin.ADJUDICATION)


def count_true_matches(rows):
    return [rows[title].evaluation.metric_rows[0].counts.matches for title in ("Northshire", "Southshire")]


def test_link_rate_and_missingness_follow_the_current_labels(project, client):
    label_true_pairs(project)
    north, south, empty = load_rows(client, project).values()
    assert (north.link_rate, south.link_rate) == (15 / 20, 5 / 18)
    assert (north.missing_rates, south.missing_rates) == ([0.25, 0, 0], [0, 0, 0])
    assert north.difference == pytest.approx(0.5 / 0.1875**0.5)
    assert empty.is_suppressed


def test_overview_ranks_columns_by_imbalance(project, client):
    label_true_pairs(project)
    first, second = client.get(get_page_url(project, "subgroups/")).context["balances"]
    assert (first.linked_count, second.linked_count) == (20, 20)
    assert [column.column for column in first.columns if column.is_imbalanced] == ["region", "postcode"]


def test_true_pairs_give_exact_counts_by_subgroup(project, client):
    add_ground_truth(project, pl.DataFrame([(f"a{n}", f"b{n}") for n in TRUE_NUMBERS], ["id_a", "id_b"], orient="row"))
    assert count_true_matches(load_rows(client, project)) == [15, 5]


@pytest.mark.parametrize("column_key", ["a:region", "b:city", ""])
def test_audit_of_every_pair_gives_exact_counts_however_it_is_stratified(project, client, column_key):
    client.post(get_page_url(project, "measure/audits/"), {"size": 50, "column": column_key})
    answer_audit(project)
    assert count_true_matches(load_rows(client, project)) == [15, 5]


def test_stratified_audit_has_strata_within_each_subgroup(project):
    audit = audits.start_audit(project, get_admin(project), 50, "a:region")
    sizes = pl.DataFrame(audit.strata).group_by("subgroup").agg(pl.col("size").sum()).sort("subgroup")
    assert sizes["size"].to_list() == [20, 18, 2]


def test_job_prepares_the_subgroups_of_a_large_later_run(project, client, monkeypatch):
    audits.start_audit(project, get_admin(project), 50, "a:region")
    answer_audit(project)
    lifecycle.start_retraining(project)
    monkeypatch.setattr(reference_sets, "MAX_INLINE_CANDIDATES", 0)
    assert count_true_matches(load_rows(client, project)) == [15, 5]
    assert project.jobs.filter(arguments__subgrouping__column="region").get().done


def test_report_has_the_subgroups_of_the_audited_column(project, client):
    audits.start_audit(project, get_admin(project), 50, "a:region")
    text = client.get(get_page_url(project, "downloads/report/")).text
    assert "Northshire" in text and "GUILD" in text


@pytest.mark.parametrize("visibility", ["masked", "hidden"])
def test_masked_values_appear_only_after_a_logged_reveal(project, client, visibility):
    admin = get_admin(project)
    masking.save_column_visibility(load_review_context(project), admin, {"region": visibility})
    audits.start_audit(project, admin, 50, "a:region")
    for page in "subgroups/", "downloads/report/", "measure/":
        text = client.get(get_page_url(project, page), COLUMN).text
        assert "Subgroup 2" in text and "shire" not in text
    assert "Northshire" in client.post(get_page_url(project, "subgroups/"), {"reveal": ""}, query_params=COLUMN).text
    assert "the subgroups of region" in client.get(get_page_url(project, "activity/")).text


def test_unknown_column_gets_a_message(project, client):
    assert "has no column “b:region”" in client.get(get_page_url(project, "subgroups/"), {"column": "b:region"}).text
