import numpy as np
import polars as pl
import pytest

from linkage.engine.arrays import sigmoid
from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.deciding.automatic import model
from linkage.engine.deciding.automatic.correction import estimate_selection_bias
from linkage.engine.deciding.model import TrainingData
from linkage.engine.pipeline import link_sources
from tests.engine.linking import build_sources, generate_cached_records, generate_sources, link_without_review
from tests.engine.stage_inputs import prepare_generated_people


@pytest.fixture(scope="module")
def ambiguous_sources():
    """Misspelt names alone cannot say who is who."""
    frame = generate_cached_records(typos=0.4).a
    return build_sources(frame.select("id", "first_name", "last_name"))


def test_clear_table_has_no_warning():
    fitted_model = link_without_review(generate_sources()[0]).fitted_model
    assert not fitted_model.has_weak_evidence and not fitted_model.warnings


def test_ambiguous_table_has_weak_evidence(ambiguous_sources):
    fitted_model = link_without_review(ambiguous_sources).fitted_model
    assert fitted_model.has_weak_evidence and "Label 20" in fitted_model.warnings[0]


def test_twenty_labels_end_the_warning(ambiguous_sources):
    queried = Pairs.union([link_without_review(ambiguous_sources).query_pairs[:20]])
    result = link_without_review(ambiguous_sources, Labels(queried, np.arange(20) % 2 == 0))
    assert not result.fitted_model.has_weak_evidence


def test_cascade_decides_most_pairs_as_the_network_does(monkeypatch):
    comparisons = prepare_generated_people(1).comparisons
    monkeypatch.setattr(model, "MIN_CASCADE_CANDIDATE_COUNT", 0)
    fitted_model = model.Automatic().fit(TrainingData(comparisons, Labels()))
    expected = fitted_model.model_copy(update={"cascade": None}).predict(comparisons.candidates)
    probability = fitted_model.predict(comparisons.candidates)
    assert np.mean(np.abs(probability - expected) > 1e-9) > 0.5
    assert np.array_equal(probability > 0.5, expected > 0.5)


def test_text_in_an_unmatched_column_counts():
    people = generate_cached_records(duplicates=0, households=0, records=200).a.drop_nulls()
    a = people.select(kind=pl.lit("client"), name=pl.concat_str("first_name", "city", separator=" "), memo="last_name")
    b = people.select(kind=pl.lit("client"), name=pl.concat_str("first_name", "city", "last_name", separator=" "))
    fields = link_sources(build_sources(a, b), Config()).config.fields
    assert any("memo" in field.columns and field.columns_b == ["name"] for field in fields)


def test_version_1_configuration_is_upgraded():
    stored = {"version": 1, "fields": [{"name": "first_name", "tells_apart": "household"}]}
    assert Config.model_validate(stored) == Config(version=2, fields=[{"name": "first_name"}])


def test_a_table_of_millions_scores_a_rare_agreement_as_the_largest_training_table_does():
    comparisons = prepare_generated_people(1).comparisons
    fitted_model = model.Automatic().fit(TrainingData(comparisons, Labels()))
    matches = comparisons.candidates[fitted_model.predict(comparisons.candidates) > 0.9]
    tables = (fitted_model.table.model_copy(update={"record_count": count}) for count in (50_000, 10_000_000))
    expected, log_odds = (model.compute_initial_log_odds(matches, table) for table in tables)
    assert np.quantile(log_odds - expected, 0.1) > -1


def test_self_training_reorders_uncertain_pairs_without_shifting_them():
    comparisons = prepare_generated_people(1).comparisons
    fitted_model = model.Automatic().fit(TrainingData(comparisons, Labels()))
    pretrained = fitted_model.model_copy(update={"ranking_coefficients": []}).compute_log_odds(comparisons.candidates)
    changes = (fitted_model.compute_log_odds(comparisons.candidates) - pretrained)[np.abs(pretrained) < 4]
    assert changes.std() > 0.2 > abs(changes.mean())


@pytest.mark.parametrize(
    ("selection", "is_biased"), [("known matches", True), ("uncertain", False), ("plausible", False), ("all", False)]
)
def test_only_labels_selected_by_their_answer_have_a_selection_bias(selection, is_biased):
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-9, 9, 3000)
    is_match = rng.random(3000) < sigmoid(log_odds)
    selections = {"known matches": is_match, "uncertain": np.abs(log_odds) < 2, "plausible": log_odds > -3, "all": True}
    is_labelled = selections[selection] & (rng.random(3000) < 0.2)
    bias = estimate_selection_bias(log_odds[is_labelled], is_match[is_labelled], log_odds, 1)
    assert bias > 3 if is_biased else bias < 0.3


def test_another_flat_number_does_not_separate_records_with_one_name_and_code():
    people = generate_cached_records(duplicates=0, households=0, records=200).a.drop_nulls().drop("id")
    codes = np.random.default_rng(0).integers(10**8, 10**9, len(people))
    people = people.with_columns(ssn=pl.Series(codes).cast(pl.String))
    frame = pl.concat(
        part.with_columns(building=pl.format("{} {} house, flat {}", "city", "last_name", pl.lit(flat_number)))
        for part, flat_number in ((people, 12), (people[:20], 21))
    )
    cluster_ids = link_without_review(build_sources(frame)).clustering.cluster_ids
    assert cluster_ids[-20:].tolist() == list(range(20))
