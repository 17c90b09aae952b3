"""Whatever the partitions, the outputs are those of one process."""

from pathlib import Path

import polars as pl
import pytest
import yaml

from linkage.engine.comparing import training_sample
from linkage.engine.data import record_sample
from linkage.engine.deciding.automatic import model, sampling, transitivity
from tests.cluster.conftest import link_both_ways
from tests.engine.linking import generate_cached_records
from tests.support.customers import generate_customer_tables


def write_generated_files(**settings):
    files = generate_cached_records(**settings).files()
    for name, frame in files.items():
        frame.write_csv(name)
    return files


def write_config(**config):
    Path("config.yaml").write_text(yaml.safe_dump(config))


def test_large_table_is_sampled_alike(use_threads, monkeypatch):
    """The thresholds are lowered, so that every bounded sample leaves records out."""
    for module, name, value in [
        (record_sample, "MIN_SAMPLE_SIZE", 0),
        (record_sample, "MIN_SOURCE_SAMPLE_SIZE", 0),
        (record_sample, "SAMPLE_SIZE_PER_ROOT", 15),
        (training_sample, "MAX_SAMPLED_PAIR_COUNT", 1000),
        (sampling, "MAX_SAMPLED_CANDIDATES", 1000),
        (training_sample, "MAX_SUBGRAPH_PAIR_COUNT", 1000),
        (transitivity, "MAX_SUBGRAPH_PAIR_COUNT", 1000),
        (model, "MIN_CASCADE_CANDIDATE_COUNT", 0),
    ]:
        monkeypatch.setattr(module, name, value)
    people = write_generated_files(records=800)["a.csv"]
    copies = people[[0] * 30].with_columns(id=pl.format("copy{}", pl.row_index()))
    pl.concat([people, copies]).write_csv("a.csv")
    write_config(pair_budget=8000)
    use_threads(partition_bytes=40_000)
    report = link_both_ways("a.csv --id-column id --truth truth.csv --config config.yaml")["report.json"]
    assert report["counts"]["candidates"] > 2000
    assert report["measures"]["completeness_with_review"] > 0.3


def test_labels_rules_and_duplicate_free_sources_hold_alike(use_threads):
    files = write_generated_files(records=300, tables=2)
    true_pairs = files["truth.csv"].head(8).with_columns(match=pl.Series([*"YYYYYYNN"]))
    false_pairs = true_pairs.head(4).with_columns(pl.col("id_b").reverse(), match=pl.Series([*"NNNY"]))
    pl.concat([true_pairs, false_pairs]).write_csv("labels.csv")
    write_config(rules=[{"match_if_equal": ["street"]}, {"distinct_if_different": ["birth_date"]}], pair_budget=700)
    use_threads(partition_bytes=10_000)
    outputs = link_both_ways("a.csv b.csv --id-column id --one-to-one --labels labels.csv --config config.yaml")
    assert outputs["report.json"]["counts"]["rule_conflicts"] > 0


def test_text_lists_and_dates_of_three_sources_without_ids_are_read_alike(use_threads):
    tables = generate_customer_tables()
    for name, table in tables.items():
        index = pl.col("email").hash() % 12 + 1
        table.drop("id").with_columns(
            email=pl.when(pl.row_index() < 9).then(pl.col("email") + "; old@example.org").otherwise("email"),
            born=pl.format("{}/{}/1980", index, index % 5 + 1),
        ).write_csv(f"{name}.csv")
    write_config(pair_budget=400)
    use_threads(partition_bytes=5000)
    outputs = link_both_ways(" ".join(f"{name}.csv" for name in tables) + " --merge --config config.yaml")
    assert "merged.csv" in outputs
    assert any("day or the month first" in warning for warning in outputs["report.json"]["warnings"])


@pytest.mark.parametrize(
    ("searching", "model_name", "cut"),
    [
        ([{"method": "all_pairs"}], "fellegi_sunter", "errors"),
        (
            [
                {"method": "sorting", "key": [{"field": "last_name", "part": "soundex"}], "largest_block": 6},
                {"method": "sorted_neighbourhood", "keys": [["birth_date"]]},
            ],
            "k_means",
            "costs",
        ),
    ],
)
def test_toolbox_methods_decide_alike(use_threads, searching, model_name, cut):
    write_generated_files(records=120)
    write_config(searching=searching, model=model_name, cut=cut)
    use_threads(partition_bytes=50_000 if model_name == "fellegi_sunter" else 5000)
    link_both_ways("a.csv --id-column id --config config.yaml")
