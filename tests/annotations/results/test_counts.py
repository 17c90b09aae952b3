from unittest import mock

import pytest

from linkage.services.projects import tokens
from linkage.services.runs import label_overlay
from tests.annotations.results.helpers import (
    build_table,
    get_page_url,
    make_planted_project,
    merge_by_record_ids,
    override_value,
    split_off_records,
)
from tests.support.factories import get_admin, run_project

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("kind", ["deduplicate", "link"])
def test_counts_agree_everywhere_after_edits(client, kind):
    project = make_planted_project(kind)
    # Blocking leaves the pair that is merged below out of the candidates.
    run = run_project(project, searching=[{"method": "hashing", "key": [{"field": "first_name"}]}])
    split_off_records(project, "q10")
    merge_by_record_ids(project, "p40", "q10")
    merge_by_record_ids(project, "p41", "q11")
    override_value(project, "p0", "city", "Typed")
    override_value(project, "p1", "city", "Cleared")
    override_value(project, "p1", "city", None)
    client.force_login(get_admin(project))
    assert f'hx-get="{get_page_url(project, "entities/")}"' in client.get(get_page_url(project, "")).text
    overview = client.get(get_page_url(project, "entities/"), headers={"HX-Request": "true"})
    report = client.get(get_page_url(project, "downloads/report/"))
    kinds = client.get(get_page_url(project, "downloads/")).context["kinds"]
    authorization = {"Authorization": f"Bearer {tokens.issue_token(get_admin(project), 'Tests')}"}
    api_kinds = client.get(f"/api/projects/{project.pk}/downloads/kinds", headers=authorization).json()["items"]

    tables = {name: build_table(project, name) for name in kinds}
    decisions = tables["pairs"]["decision"].to_list()
    expected = {name: decisions.count(name) for name in ("matched", "possible", "unmatched")}
    assert len(decisions) > run.summary["candidates"]
    assert expected["matched"] == len(tables["matches"]) > run.summary["matched"]
    assert f">{expected['matched']}<" in overview.text and f"{expected['matched']} matched" in report.text
    for page in overview, report:
        assert page.context["decision_counts"] == expected
        assert page.context["counts"]["entities"] == len(tables["deduplicated"])
    assert (
        report.context["override_count"] == tables["deduplicated-sources"]["city source"].str.contains("chosen").sum()
    )
    for item in api_kinds:
        assert item["rows"] == kinds[item["kind"]].row_count
        assert item["rows"] in (None, len(tables[item["kind"]]))


def test_overview_decides_pairs_once_per_snapshot(client):
    project = make_planted_project()
    client.force_login(get_admin(project))
    matched_counts = []
    for record_ids in ("p40", "p41"), ("p42", "p43"):
        merge_by_record_ids(project, *record_ids)
        with mock.patch.object(label_overlay, "decide_pairs", wraps=label_overlay.decide_pairs) as decide_pairs:
            for _ in range(2):
                overview = client.get(get_page_url(project, "entities/"), headers={"HX-Request": "true"})
        assert decide_pairs.call_count == 1
        matched_counts.append(overview.context["decision_counts"]["matched"])
    assert matched_counts[1] == matched_counts[0] + 1
