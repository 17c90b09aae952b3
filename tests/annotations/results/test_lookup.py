import pytest

from linkage.services.entities import lookup
from tests.annotations.results.helpers import (
    get_entity_ids,
    get_page_url,
    make_planted_table,
)

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("max_inline_records", [1000, 0])
def test_lookup_finds_the_entity_of_a_misspelt_record(client, project, monkeypatch, max_inline_records):
    monkeypatch.setattr(lookup, "MAX_INLINE_INDEX_RECORDS", max_inline_records)
    record = make_planted_table().row(45, named=True)
    record["last_name"] += "e"
    columns = lookup.get_lookup_columns(project.current_run)
    query = {f"c{index}": record[column] for index, column in enumerate(columns)}
    best = client.post(get_page_url(project, "look-up/"), query).context["cards"][0]
    assert (best.match.record.key, best.entity_id) == ("p45", get_entity_ids(project)["p45"])


def test_blank_lookup_is_rejected(client, project):
    assert "at least one field" in client.post(get_page_url(project, "look-up/"), {"c0": " "}).text
