from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.errors import InputError
from linkage.engine.pipeline import add_required_pairs, link_sources, score_and_cluster
from linkage.engine.progress import StageTracker
from tests.engine.linking import (
    build_labels,
    build_sources,
    compare_sources,
    compute_cluster_f1,
    generate_cached_records,
    generate_sources,
    link_without_review,
)
from tests.engine.stage_inputs import convert_to_set

FIVE_ROWS = """first name,last name,born,street,city
Anna,Kowalski,1980-03-02,12 Mill Lane,Leeds
Ana,Kowalski,1980-03-02,12 Mill Ln,Leeds
Peter,Kowalski,1978-11-23,12 Mill Lane,Leeds
Maria,Santos,1991-07-14,4 High Street,York
David,Chen,1965-01-30,77 Park Road,Bath
"""


def get_matched_pairs(result):
    return convert_to_set(result.scored_pairs.pairs[result.scored_pairs.decision == Decision.MATCHED])


def test_people_are_deduplicated_with_no_settings():
    sources, ground_truth = generate_sources()
    assert compute_cluster_f1(link_without_review(sources), ground_truth) > 0.97


def test_households_are_not_taken_for_duplicates():
    sources, ground_truth = generate_sources(households=0.7, duplicates=0.1)
    assert compute_cluster_f1(link_without_review(sources), ground_truth) > 0.95


def test_linkage_needs_no_shared_headers():
    data = generate_cached_records(tables=2)
    renamed = data.b.select("id", **{f"x{index}": name for index, name in enumerate(data.b.columns[:0:-1])})
    sources = build_sources(data.a, renamed)
    assert (
        compute_cluster_f1(link_without_review(sources, cardinality="one-to-one"), sources.find_pairs(*data.truth))
        > 0.97
    )


def test_full_name_links_to_name_parts():
    data = generate_cached_records(tables=2)
    joined = data.b.with_columns(name=pl.concat_str("first_name", "last_name", separator=" ", ignore_nulls=True))
    sources = build_sources(data.a.select(reversed(data.a.columns)), joined.drop("first_name", "last_name"))
    result = link_without_review(sources)
    assert {tuple(field.columns) for field in result.config.fields if field.columns_b} == {("first_name", "last_name")}
    assert compute_cluster_f1(result, sources.find_pairs(*data.truth)) > 0.95


def test_five_rows_give_only_the_duplicate():
    assert get_matched_pairs(link_without_review(build_sources(FIVE_ROWS))) == {(0, 1)}


def test_a_short_list_of_companies_gives_its_duplicate():
    rows = "name,city\nAcme Trading Ltd,Leeds\nACME Trading Limited,Leeds\nBorder Foods,York\nNorth Sea Oil,Hull"
    assert get_matched_pairs(link_without_review(build_sources(rows))) == {(0, 1)}


@pytest.mark.parametrize("rows", ["name,city\nAnn Lee,Leeds\nAnn Lee,Leeds", "name\nAnn Lee\nann  LEE\nBob Roy"])
def test_equal_records_match_in_the_smallest_tables(rows):
    assert get_matched_pairs(link_without_review(build_sources(rows))) == {(0, 1)}


def test_one_record_is_one_entity():
    assert link_sources(build_sources("name,city\nAnn Lee,Leeds"), Config()).clustering.cluster_ids.tolist() == [0]


def test_a_table_without_duplicates_has_no_matches():
    assert get_matched_pairs(link_sources(generate_sources(duplicates=0)[0], Config())) == set()


def test_files_that_barely_overlap_match_only_what_they_share():
    sources, ground_truth = generate_sources(tables=2, duplicates=0.01)
    matched_pairs = get_matched_pairs(link_sources(sources, Config(cardinality="one-to-one")))
    assert matched_pairs <= convert_to_set(ground_truth) and len(matched_pairs) >= len(ground_truth) / 2


def test_products_of_one_series_are_distinguished_by_their_codes():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdeilmnorst"), 6)) for _ in range(300)]
    names = [
        f"{' '.join(words[i : i + 4])} {words[i][:2]}-{rng.integers(1000, 9999)}"
        for i in range(0, 280, 4)
        for _ in "abc"
    ]
    copies = [name.upper().replace("-", "") + " new" for name in names[::5]]
    result = link_without_review(build_sources(pl.DataFrame({"title": names + copies})))
    assert get_matched_pairs(result) == {(5 * i, len(names) + i) for i in range(len(copies))}


@pytest.mark.parametrize("blank", [None, "unknown", "-"])
def test_empty_records_match_nothing(blank):
    frame = generate_cached_records(records=200).a.drop("id")
    empty = pl.DataFrame({name: [blank] * 30 for name in frame.columns}, frame.schema)
    result = link_sources(build_sources(pl.concat([frame, empty])), Config())
    assert result.clustering.cluster_ids[200:].tolist() == list(range(200, 230))
    assert (result.scored_pairs.decision[result.scored_pairs.pairs.right >= 200] == Decision.UNMATCHED).all()


def test_non_match_label_overrides_model():
    sources, _ = generate_sources()
    scored = link_without_review(sources).scored_pairs
    best = scored.pairs[[np.argmax(scored.match_probability)]]
    result = link_without_review(sources, Labels(best, np.array([False])))
    assert result.clustering.cluster_ids[best.left] != result.clustering.cluster_ids[best.right]
    assert not convert_to_set(best) & get_matched_pairs(result)


def test_match_label_applies_to_non_candidate():
    sources, _ = generate_sources()
    candidates = convert_to_set(link_without_review(sources).scored_pairs.pairs)
    non_candidate = next((0, right) for right in range(1, 800) if (0, right) not in candidates)
    result = link_without_review(sources, build_labels((*non_candidate, True)))
    assert result.clustering.cluster_ids[non_candidate[1]] == 0
    assert non_candidate in get_matched_pairs(result)


@pytest.fixture(scope="module")
def active_learning_round():
    sources, ground_truth = generate_sources(typos=0.4, missing=0.25, moves=0.3)
    unlabelled = link_without_review(sources)
    queried = Pairs.union([unlabelled.query_pairs[:60]])
    labelled = link_sources(sources, unlabelled.config, Labels(queried, ground_truth.find_indices(queried) >= 0))
    return unlabelled, labelled, ground_truth


def test_labelling_query_pairs_improves_f1(active_learning_round):
    unlabelled, labelled, ground_truth = active_learning_round
    assert compute_cluster_f1(labelled, ground_truth) > compute_cluster_f1(unlabelled, ground_truth) + 0.01


def test_labelled_pairs_are_not_queried_again(active_learning_round):
    unlabelled, labelled, _ = active_learning_round
    assert not convert_to_set(labelled.query_pairs) & convert_to_set(unlabelled.query_pairs[:60])


def test_ten_consecutive_queries_share_no_record(active_learning_round):
    for start in range(30):
        batch = active_learning_round[0].query_pairs[start : start + 10]
        assert len({*batch.left, *batch.right}) == 20


def test_query_pairs_include_matches_that_searching_missed():
    sources, ground_truth = generate_sources()
    result = link_without_review(sources, searching=[{"method": "hashing", "key": ["birth_date"]}])
    non_candidates = result.query_pairs[result.scored_pairs.pairs.find_indices(result.query_pairs) < 0]
    assert (ground_truth.find_indices(non_candidates) >= 0).sum() >= 10


def test_stored_comparisons_reproduce_result():
    sources, ground_truth = generate_sources()
    labels = Labels(ground_truth[:20], np.ones(20, bool))
    config, records, comparisons = compare_sources(sources, Config())
    stored = ComparisonData.from_frame(comparisons.to_frame(), config.fields, records.pair_space)
    result = score_and_cluster(add_required_pairs(stored, records, labels.pairs), config, labels, StageTracker())
    expected = link_sources(sources, Config(), labels)
    assert np.array_equal(result.scored_pairs.match_probability, expected.scored_pairs.match_probability)
    assert np.array_equal(result.clustering.cluster_ids, expected.clustering.cluster_ids)


def test_tied_competing_pairs_go_to_review():
    data = generate_cached_records(tables=2)
    twin = data.a.drop_nulls()[0]
    copies = pl.concat([twin.with_columns(id=pl.lit(f"copy{n}")) for n in range(6)])
    others = data.b.filter(~pl.col("id").is_in(data.truth.filter(id_a=twin["id"][0])["id_b"].to_list()))
    sources = build_sources(data.a, pl.concat([others, copies]))
    result = link_sources(sources, Config(cardinality="one-to-one"))
    rows = result.scored_pairs.pairs.find_indices(sources.find_pairs(pl.Series([twin["id"][0]] * 6), copies["id"]))
    assert result.scored_pairs.decision[rows].tolist() == [Decision.POSSIBLE] * 6


def test_one_to_one_needs_two_tables():
    with pytest.raises(InputError, match="needs two tables"):
        link_sources(build_sources(FIVE_ROWS), Config(cardinality="one-to-one"))


def test_spreadsheet_number_formats_do_not_change_matches():
    data = generate_cached_records(tables=2)
    a, b = (frame.with_columns(postcode="0" + pl.col("postcode").str.head(4)) for frame in (data.a, data.b))
    days = pl.col("birth_date").str.to_date(strict=False).cast(pl.Int32) + 25569
    saved = b.with_columns(days.cast(pl.String).fill_null(pl.col("birth_date")), pl.col("postcode").str.slice(1))
    clean, respelt = link_without_review(build_sources(a, b)), link_without_review(build_sources(a, saved))
    # The raw cells seed the sample of non-candidates, which moves a probability slightly.
    assert respelt.scored_pairs.match_probability == pytest.approx(clean.scored_pairs.match_probability, abs=0.05)
    assert {field.name: field.type for field in respelt.config.fields}["birth_date"] == "date"


def test_large_group_of_duplicates_is_one_entity_beside_the_others():
    frame = generate_cached_records().a.drop("id")
    walk_in = pl.DataFrame(
        [["Walk-in", "Customer", "F", "1950-05-05", "1 Shop Street", "Leeds", "11111"]] * 900,
        frame.schema,
        orient="row",
    )
    result = link_without_review(build_sources(pl.concat([frame, walk_in])))
    assert set(result.clustering.cluster_ids[800:]) == {800}
    assert (
        compute_cluster_f1(
            replace(result, clustering=replace(result.clustering, cluster_ids=result.clustering.cluster_ids[:800])),
            generate_sources()[1],
        )
        > 0.96
    )


def test_sex_is_compared_however_it_is_spelt():
    data = generate_cached_records(tables=2)
    spelt = data.b.with_columns(Gender=pl.col("sex").replace({"M": "Male", "F": "Female"})).drop("sex")
    clean, respelt = (link_without_review(build_sources(data.a, b)) for b in (data.b, spelt))
    assert "Gender" in {column for field in respelt.config.fields for column in field.columns_b}
    assert len(get_matched_pairs(respelt) ^ get_matched_pairs(clean)) <= 2


@pytest.mark.parametrize(("columns", "distinct", "copies"), [(["street"], 30, 100), (["last_name", "street"], 1, 30)])
def test_each_repeated_value_is_one_entity(columns, distinct, copies):
    values = generate_cached_records(duplicates=0, households=0).a.select(columns).drop_nulls().head(distinct)
    result = link_sources(build_sources(pl.concat([values] * copies)), Config())
    assert result.clustering.cluster_ids.tolist() == list(range(distinct)) * copies


@pytest.mark.parametrize("is_stored", [False, True])
def test_explanation_names_swapped_fields(is_stored):
    sources = build_sources(FIVE_ROWS + "Santos,Maria,1991-07-14,4 High Street,York")
    config, _, comparisons = compare_sources(sources, Config())
    fitted_model = score_and_cluster(comparisons, config, Labels(), StageTracker()).fitted_model
    vectors = comparisons.candidates[comparisons.candidates.pairs.find_indices(Pairs(np.array([3]), np.array([5])))]
    if is_stored:
        vectors = ComparisonVectors.from_frame(vectors.to_frame(), config.fields)
    details = {contribution.title: contribution.detail for contribution in fitted_model.explain(vectors)}
    assert details["first name"] == details["last name"] == "same, but in the other field"


def test_stages_are_logged(caplog):
    with caplog.at_level("DEBUG", "linkage.engine"):
        link_without_review(build_sources(FIVE_ROWS))
    assert "Comparing 10 candidates" in caplog.text
