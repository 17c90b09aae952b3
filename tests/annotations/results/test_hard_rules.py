import polars as pl
import pytest
from django.urls import reverse

from annotations.models import OPEN_STATUSES
from linkage.engine.data.decisions import Thresholds
from linkage.services.runs import lifecycle
from tests.annotations.results.helpers import (
    build_table,
    get_entity_ids,
    get_page_url,
    make_planted_table,
    merge_by_record_ids,
    split_off_records,
)
from tests.support.factories import get_admin, make_project
from tests.tailor_web.api.conftest import make_admin_client

MATCH_RULE, DISTINCT_RULE = {"match_if_equal": ["tax_id"]}, {"distinct_if_different": ["passport"]}
# The non-matches (p30, p31) and (p40, p41) share a tax id. (p40, p41) and the copies (p10, q10) differ in passport.
TAX_IDS = {"p30": "T9130", "p31": "t-9130", "p40": "T9140", "p41": "T9140"}
PASSPORTS = {"p40": "X8140", "p41": "Y7241", "p10": "X8110", "q10": "Y7210"}
FIELDS = [{"name": name} for name in ("first_name", "last_name", "street", "birth_date")]


def make_project_with_ids(client, tax_ids=TAX_IDS, rules=()):
    columns = {"tax_id": tax_ids, "passport": PASSPORTS}
    table = make_planted_table().with_columns(
        **{name: pl.col("id").replace_strict(values, default=None) for name, values in columns.items()}
    )
    project = make_project(data=[table], fields=FIELDS, rules=list(rules))
    client.force_login(get_admin(project))
    return project


@pytest.fixture
def project(db, client):
    return make_project_with_ids(client, rules=[MATCH_RULE, DISTINCT_RULE])


def is_one_entity(project, *record_ids):
    entity_ids = get_entity_ids(project)
    return len({entity_ids[record_id] for record_id in record_ids}) == 1


def test_rule_is_previewed_saved_and_removed(db, client):
    project = make_project_with_ids(client)
    url, action_url = (get_page_url(project, f"configure/rules/{path}") for path in ("", "change/"))
    page = client.post(url, {"kind": "match_if_equal", "names": ["tax_id"]}, follow=True)
    examples = {tuple(record.key for record in example["records"]) for example in page.context["preview"]["examples"]}
    assert examples == {("p30", "p31"), ("p40", "p41")}
    assert "would change the decision on 2" in page.text
    assert not is_one_entity(project, "p30", "p31")
    client.post(action_url, {"save": page.context["job"].pk})
    project.refresh_from_db()
    assert project.config["rules"] == [MATCH_RULE]
    assert is_one_entity(project, "p30", "p31")
    client.post(action_url, {"remove": "match_if_equal: tax_id"})
    project.refresh_from_db()
    assert "rules" not in project.config
    assert not is_one_entity(project, "p30", "p31")


def test_api_previews_a_rule_with_its_frequent_values_and_saves_it(db, client):
    tax_ids = {f"p{index}": "T5555" if index < 45 else f"T91{index}" for index in range(30, 60)}
    api = make_admin_client(make_project_with_ids(client, tax_ids))
    assert api.post("/rules/previews", rule={"match_if_equal": ["nothing"]}).status_code == 400
    preview = api.get(f"/rules/previews/{api.post('/rules/previews', rule=MATCH_RULE).json()['id']}").json()
    assert (preview["changed_count"], preview["examples"][0]["decision"]) == (15 * 14 / 2, "matched")
    assert preview["frequent_values"] == [{"value": "t5555", "record_count": 15}]
    assert api.put("/rules", rules=[MATCH_RULE]).status_code == 202
    assert api.get("/rules").json() == {"rules": [MATCH_RULE]}


def test_explanation_and_download_name_the_rule(client, project):
    decided_by = {row[:2]: row[2] for row in build_table(project, "pairs")["id_a", "id_b", "decided_by"].rows()}
    assert decided_by["p30", "p31"] == "rule match_if_equal: tax_id"
    assert decided_by["p10", "q10"] == decided_by["p40", "p41"] == "rule distinct_if_different: passport"
    assert decided_by["p11", "q11"] == "model"
    assert "Decided by the" in client.get(reverse("pair", args=[project.pk, "current"]), {"a": "p30", "b": "p31"}).text
    pair = make_admin_client(project).get("/runs/current/pair", id_a="p30", id_b="p31").json()
    assert pair["rule"] == "match_if_equal: tax_id"


def test_rules_hold_and_their_pairs_are_not_queued_after_new_thresholds(project):
    lifecycle.apply_thresholds(project.current_run, get_admin(project), Thresholds(0, 1))
    project.refresh_from_db()
    queued_pairs = set(project.queued_pairs.filter(status__in=OPEN_STATUSES).values_list("key_a", "key_b"))
    assert len(queued_pairs) > 10
    assert not queued_pairs & {("p30", "p31"), ("p40", "p41"), ("p10", "q10")}
    assert is_one_entity(project, "p30", "p31")
    assert not is_one_entity(project, "p10", "q10")


def test_edits_outrank_rules_and_each_conflict_is_listed(client, project):
    merge_by_record_ids(project, "p30", "p50")
    assert is_one_entity(project, "p30", "p31", "p50")
    split_off_records(project, "p31")
    merge_by_record_ids(project, "p10", "q10")
    conflicts = make_admin_client(project).get("/rules/conflicts").json()["items"]
    assert {(conflict["a"]["id"], conflict["b"]["id"], conflict["overruled_by"]) for conflict in conflicts} == {
        ("p30", "p31", "label"),
        ("p10", "q10", "label"),
        ("p40", "p41", "distinct_if_different: passport"),
    }
    assert client.get(get_page_url(project, "entities/rule-conflicts/")).text.count("Overruled by") == 3
    assert len(build_table(project, "rule-conflicts")) == 3
