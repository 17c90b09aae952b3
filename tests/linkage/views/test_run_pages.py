import polars as pl
import pytest
from django.urls import reverse

from linkage.engine import registry
from linkage.engine.deciding.model import Model
from linkage.engine.searching.searcher import Searcher
from linkage.services.runs import lifecycle as runs
from linkage.services.runs import outputs
from tests.engine.linking import generate_cached_records
from tests.support.factories import add_ground_truth, generate_people, get_admin, load_pairs_with_ids, make_project
from tests.support.fixture_cache import call_cached


@pytest.fixture
def run(db, client):
    project = call_cached(make_project)
    client.force_login(get_admin(project))
    return project.current_run


def get_run_page(client, name, run, **query):
    return client.get(reverse(name, args=[run.project_id, run.url_segment]), query)


def test_pairs_are_filtered_by_decision(run, client):
    matches = get_run_page(client, "pairs", run, decision=2).context["page"]
    assert matches.paginator.count == run.summary["matched"] > 0


def test_pairs_are_searched_by_record_value(run, client):
    matches = get_run_page(client, "pairs", run, decision=2).context["page"]
    value = max(filter(None, matches[0]["left_record"].values.values()), key=len)
    hits = get_run_page(client, "pairs", run, q=value.upper()).context["page"]
    assert hits.object_list
    assert all(value in pair["left_record"].summary + pair["right_record"].summary for pair in hits)


def test_pairs_are_sorted_in_ascending_order(run, client):
    probabilities = [
        pair["probability"] for pair in get_run_page(client, "pairs", run, order="rising", lowest="x").context["page"]
    ]
    assert probabilities == outputs.scan_pairs(run).collect()["probability"].sort().head(20).to_list()


def test_pair_is_explained_by_field(run, client):
    left_id, right_id = load_pairs_with_ids(run).select("key_a", "key_b").head(1).row(0)
    labels = [row["label"] for row in get_run_page(client, "pair", run, a=right_id, b=left_id).context["chart"]["rows"]]
    assert all(any(label.startswith(field["name"]) for label in labels) for field in run.config["fields"])


def test_invalid_pair_is_not_found(run, client):
    left_id = load_pairs_with_ids(run)["key_a"][0]
    assert get_run_page(client, "pair", run, a=left_id, b="nobody").status_code == 404
    assert get_run_page(client, "pair", run, a=left_id, b=left_id).status_code == 404


def test_threshold_forecast_equals_the_applied_result(run, client):
    selected = {"lower": "0.001", "upper": "99.9"}
    forecast = get_run_page(client, "run_thresholds", run, **selected).context["forecast"]
    assert run.project.runs.count() == 1
    applied = client.post(reverse("run_thresholds", args=[run.project_id, run.pk]), selected, follow=True).context[
        "run"
    ]
    assert applied.summary["possible"] == forecast.possible_count > run.summary["possible"]
    differences = get_run_page(client, "run_differences", applied).context["page"]
    assert differences.paginator.count == forecast.possible_count - run.summary["possible"]


def test_lower_threshold_above_the_upper_is_rejected(run, client):
    assert "cannot be above" in get_run_page(client, "run_thresholds", run, lower=90, upper=10).text


def test_unfinished_run_shows_only_its_progress(run, client, settings):
    settings.JOBS_INLINE = False
    queued_run = runs.start_run(run.project, None)
    assert "<progress" in get_run_page(client, "run", queued_run).text
    assert get_run_page(client, "pairs", queued_run).status_code == 404


def test_url_of_a_retraining_resolves_to_its_successor(run, client):
    url = runs.start_retraining(run.project).get_absolute_url()
    latest = [runs.start_retraining(run.project) for _ in range(2)][-1]
    assert client.get(url).context["run"] == latest


def test_experiment_supports_every_registered_method(run, client):
    add_ground_truth(run.project, generate_people().truth)
    selected = {
        "models": list(registry.get_registered_methods(Model)),
        "searchers": list(registry.get_registered_methods(Searcher)),
    }
    page = client.post(reverse("experiments", args=[run.project_id]), selected, follow=True).context
    assert all("label" in failed.error for failed in page["failed_runs"])
    assert sum(variant_run.name.startswith("Search") for variant_run in page["runs"]) == len(selected["searchers"])
    assert next(row for row in page["rows"] if row["title"] == "F1")["values"][0] > 0.7
    for variant_run in page["runs"]:
        assert get_run_page(client, "run_model", variant_run).context["diagnostics"], variant_run.name


def test_column_read_by_two_fields_is_displayed_once(db, client):
    frame = generate_people().a.with_columns(name=pl.concat_str("first_name", "last_name", separator=" "))
    parts = [{"name": part, "columns": ["name"], "type": part, "part": part} for part in ("given_name", "surname")]
    project = make_project(data=[frame], fields=[*parts, {"name": "birth_date"}])
    client.force_login(get_admin(project))
    (pair, *_) = get_run_page(client, "pairs", project.current_run).context["page"]
    assert [values.name for values in pair["field_values"]] == ["birth_date", "name"]


def test_weak_evidence_leads_to_labelling(db, client):
    misspelt_names = generate_cached_records(typos=0.4).a.select("id", "first_name", "last_name")
    project = make_project(data=[misspelt_names])
    client.force_login(get_admin(project))
    for page in get_run_page(client, "run", project.current_run), client.get(project.get_absolute_url()):
        assert "The evidence in this data is weak" in page.text
        assert f'href="{reverse("review", args=[project.pk])}">Label 20 pairs' in page.text
    assert project.queued_pairs.count() >= 20


def test_clear_evidence_has_no_notice(run, client):
    assert "Label 20 pairs" not in get_run_page(client, "run", run).text
