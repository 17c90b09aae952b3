from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from linkage.engine.clustering.resolution import resolve_entities
from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels
from linkage.engine.incremental import update_result
from linkage.engine.pipeline import add_required_pairs, link_sources
from linkage.engine.preprocessing.encoding import PreviousEncoding, encode_changed_records, encode_records
from linkage.engine.progress import StageTracker
from tests.engine.linking import build_sources, compare_sources, generate_cached_records

BLOCKING = [{"method": "hashing", "key": [field]} for field in ("birth_date", "postcode")]
LINKAGE_KINDS = [(1, "many-to-many"), (2, "many-to-many"), (2, "one-to-one")]


def map_record_indices(old, new):
    return old.record_ids.replace_strict(new.record_ids, range(new.record_count), default=-1).cast(pl.Int32).to_numpy()


def encode_new_version(old, new, config):
    previous = PreviousEncoding(encode_records(old, config.fields).columns, map_record_indices(old, new))
    return encode_changed_records(new, config.fields, config.build_pair_space(new.record_counts), previous)


def run_update(old, previous, new, labels):
    records = encode_new_version(old, new, previous.config)
    return update_result(records, previous, map_record_indices(old, new), labels, StageTracker())


def draw_labels(sources, ground_truth, rng):
    """One match that no rule generates, and random labels on entities of two. Larger ones could split either way."""
    ids_a, ids_b = sources.sources[0].record_ids, sources.sources[-1].record_ids
    single_pair_ids = pl.concat([ground_truth["id_a"], ground_truth["id_b"]]).to_frame("id").unique(keep="none")["id"]
    pairs = ground_truth.filter(*(pl.col(name).is_in(single_pair_ids.implode()) for name in ground_truth.columns))
    pairs = pairs.filter(pl.col("id_a").is_in(ids_a.implode()), pl.col("id_b").is_in(ids_b.implode()))
    non_candidate = pairs[0].with_columns(id_b=pl.lit(ids_b[100]))
    selected = pl.concat([non_candidate, pairs.sample(8, seed=int(rng.integers(99)))])
    return sources.build_labels(*selected, pl.Series(np.append(True, rng.random(8) < 0.5)))


@pytest.fixture(scope="module", params=list(product(LINKAGE_KINDS, range(2))), ids=str)
def case(request):
    """An update, with the comparisons that the stored ones and the update's add up to."""
    (source_count, cardinality), seed = request.param
    data, rng = generate_cached_records(records=600, tables=source_count, seed=seed), np.random.default_rng(seed)
    frames = [data.a, data.b][:source_count]
    old = build_sources(*(frame.head(-20) for frame in frames))
    new = build_sources(*(frame.tail(-15).reverse() for frame in frames))
    old_labels, labels = draw_labels(old, data.truth, rng), draw_labels(new, data.truth, rng)
    previous = link_sources(old, Config(searching=BLOCKING, cardinality=cardinality), old_labels)
    update = run_update(old, previous, new, labels)
    new_pairs = update.new_candidates.pairs.remap_records(old.record_count + np.arange(new.record_count))
    stored = replace(compare_sources(old, previous.config)[2], pair_space=new.get_pair_space(cardinality))
    comparisons = stored.remap_records(
        replace(update.new_candidates, pairs=new_pairs),
        np.append(map_record_indices(old, new), np.arange(new.record_count)),
    ).add_candidates(update.result.unsearched_vectors)
    return SimpleNamespace(old=old, new=new, labels=labels, previous=previous, update=update, comparisons=comparisons)


def test_incremental_encoding_equals_full_encoding(case):
    records = encode_new_version(case.old, case.new, case.previous.config)
    for name, expected in encode_records(case.new, case.previous.config.fields).columns.items():
        assert records[name].decode_cells().equals(expected.decode_cells())


def test_updated_comparisons_equal_full_comparison(case):
    _, records, expected = compare_sources(case.new, case.previous.config)
    expected, actual = add_required_pairs(expected, records, case.labels.pairs), case.comparisons
    assert np.array_equal(actual.candidates.pairs.packed, expected.candidates.pairs.packed)
    assert np.allclose(*(np.sort(data.candidates.distances, axis=0) for data in (actual, expected)), equal_nan=True)
    assert actual.sample_weights.sum() == pytest.approx(expected.sample_weights.sum(), rel=0.1)


def test_update_equals_resolving_every_pair(case):
    pair_space, pairs = case.comparisons.pair_space, case.comparisons.candidates.pairs
    pairwise_probability = case.previous.fitted_model.predict(case.comparisons.candidates)
    match_probability = case.previous.fitted_model.apply_context(pairs, pairwise_probability, pair_space)
    expected, expected_clustering = resolve_entities(
        pair_space,
        pairs,
        pairwise_probability,
        match_probability,
        case.labels,
        case.previous.thresholds,
        True,
        case.new.record_ranks,
    )
    scored = case.update.result.scored_pairs
    scored = scored[np.argsort(scored.pairs.packed)]
    assert np.array_equal(scored.pairs.packed, pairs.packed)
    assert np.allclose(scored.match_probability, expected.match_probability, atol=0.01)
    assert np.array_equal(scored.decision, expected.decision)
    assert np.array_equal(scored.predicted_match, expected.predicted_match)
    assert np.array_equal(scored.pairs[scored.is_labelled].packed, case.labels.pairs.packed)
    assert np.array_equal(case.update.result.clustering.cluster_ids, expected_clustering.cluster_ids)


def test_update_affects_minority_of_records(case):
    assert case.update.is_affected.mean() < 0.5


def test_reordering_changes_nothing():
    frame = generate_cached_records(records=200, seed=0).a
    old, new = build_sources(frame), build_sources(frame.reverse())
    previous = link_sources(old, Config(searching=BLOCKING))
    update = run_update(old, previous, new, Labels())
    assert not update.is_affected.any() and not len(update.new_candidates)
    for name in ("match_probability", "decision", "predicted_match", "is_labelled"):
        assert np.array_equal(getattr(update.result.scored_pairs, name), getattr(previous.scored_pairs, name))
    expected_queries = old.get_pair_ids(previous.query_pairs).select(id_a="id_b", id_b="id_a")
    assert new.get_pair_ids(update.result.query_pairs).equals(expected_queries)


def test_nearest_neighbours_find_match_of_new_record():
    frame = generate_cached_records(records=200, seed=0).a.drop_nulls()
    old, new = build_sources(frame), build_sources(pl.concat([frame, frame[7].with_columns(id=pl.lit("copy"))]))
    config = Config(searching=[{"method": "nearest", "fields": ["first_name", "last_name", "street"], "k": 3}])
    cluster_ids = run_update(old, link_sources(old, config), new, Labels()).result.clustering.cluster_ids
    assert cluster_ids[-1] == cluster_ids[7]
