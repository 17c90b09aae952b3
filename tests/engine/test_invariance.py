"""Changes that carry no information about identity leave the entities alone."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from linkage.engine.deciding.automatic import sampling
from tests.engine.linking import build_sources, compute_cluster_f1, generate_cached_records, link_without_review

DATA = generate_cached_records(typos=0.3, missing=0.15)


def find_entities(*frames, **config):
    sources = build_sources(*frames)
    frame = pl.DataFrame(
        {"id": sources.record_ids, "entity": link_without_review(sources, **config).clustering.cluster_ids}
    )
    return set(map(frozenset, frame.group_by("entity").agg("id")["id"].to_list()))


def compute_original_f1(frame):
    sources = build_sources(frame)
    result = link_without_review(sources)
    clustering = replace(result.clustering, cluster_ids=result.clustering.cluster_ids[: len(DATA.a)])
    return compute_cluster_f1(replace(result, clustering=clustering), sources.find_pairs(*DATA.truth))


def shuffle_rows(frame):
    return frame.sample(fraction=1, shuffle=True, seed=1)


def test_row_order_changes_no_entity(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SAMPLED_CANDIDATES", 2000)
    assert find_entities(shuffle_rows(DATA.a)) == find_entities(DATA.a)


def test_row_order_does_not_decide_between_equal_competitors():
    data = generate_cached_records(tables=2, records=300)
    b = pl.concat([data.b, data.b.with_columns(id="copy of " + pl.col("id"))])
    assert find_entities(shuffle_rows(data.a), shuffle_rows(b), cardinality="one-to-one") == find_entities(
        data.a, b, cardinality="one-to-one"
    )


def anonymize_columns(frame, rng):
    return frame.select(
        "id", **{f"x{index}": str(name) for index, name in enumerate(rng.permutation(frame.columns[1:]))}
    )


def add_noise_columns(frame, rng):
    days = pl.Series(rng.integers(18_000, 20_000, len(frame))).cast(pl.Date).cast(pl.String)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghiklmnoprstu"), (200, 7))]
    return frame.with_columns(
        entered=days,
        balance=pl.Series(rng.uniform(1, 500, len(frame)).round(2)).cast(pl.String),
        **{f"tag {index}": pl.Series(rng.choice(words[: 15 * index], len(frame))) for index in range(1, 13)},
    )


def add_large_entity(frame, rng):
    record = {name: frame[name].drop_nulls()[7 * index] for index, name in enumerate(frame.columns)}
    copies = [
        {name: value[:-1] + "x" if rng.random() < 0.2 else value for name, value in record.items()}
        | {"id": f"x{index}"}
        for index in range(150)
    ]
    return pl.concat([frame, pl.DataFrame(copies)])


@pytest.fixture(scope="module")
def original_f1():
    return compute_original_f1(DATA.a)


@pytest.mark.parametrize(
    "transform",
    [anonymize_columns, add_noise_columns, add_large_entity],
)
def test_f1_drops_by_at_most_two_points(original_f1, transform):
    assert compute_original_f1(transform(DATA.a, np.random.default_rng(0))) >= original_f1 - 0.02
