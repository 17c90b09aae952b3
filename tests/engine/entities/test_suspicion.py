import polars as pl
import pytest

from linkage.engine.entities.suspicion import rank_suspicious_entities, summarize_entities

LINK_SCHEMA = {"left": pl.Int32, "right": pl.Int32, "probability": pl.Float32, "match": pl.Boolean}


def rank_entities(entity_ids, links, contradicted=()):
    members = pl.DataFrame({"entity_id": entity_ids}).with_columns(record=pl.int_range(pl.len(), dtype=pl.Int32))
    frame = pl.DataFrame(links, schema=LINK_SCHEMA, orient="row")
    return rank_suspicious_entities(summarize_entities(members, frame, pl.Series(contradicted, dtype=pl.Int32)))


def test_a_weak_link_counts_only_where_the_entity_needs_it():
    triangle = [(0, 1, 0.99, None), (1, 2, 0.99, None), (0, 2, 0.1, None)]
    chain = [(3, 4, 0.99, None), (4, 5, 0.6, None)]
    entities = rank_entities([1, 1, 1, 2, 2, 2, 3], triangle + chain)
    assert entities.select("entity_id", "suspicious").rows() == [(2, True), (1, False)]
    assert entities["weakest"].to_list() == pytest.approx([0.6, 0.99])


def test_match_label_clears_the_weak_link_flag():
    assert rank_entities([1, 1], [(0, 1, 0.2, True)]).select("confirmed", "suspicious").rows() == [(True, False)]


def test_contradictions_come_first_then_very_large_entities_then_weak_ones():
    pairs = [(0, 1, 0.99, None), (2, 3, 0.6, None), (4, 5, 0.99, None)]
    star = [(6, other, 0.99, None) for other in range(7, 18)]
    entities = rank_entities([1, 1, 2, 2, 3, 3, *[4] * 12], pairs + star, contradicted=[4])
    assert entities["entity_id"].to_list() == [3, 4, 2, 1]


def test_a_table_without_duplicates_has_no_entities_to_rank():
    assert rank_entities([1, 2], []).is_empty()
