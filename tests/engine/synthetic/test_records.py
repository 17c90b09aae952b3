import polars as pl
import pytest
from pydantic import ValidationError

from linkage.engine.synthetic import GeneratorSettings, generate_records
from tailor_web.cli import main

ERRORS = {
    "typos": {"first_name", "last_name", "street", "city", "postcode"},
    "ocr": {"first_name", "last_name", "street", "city", "postcode"},
    "phonetic": {"first_name", "last_name", "city"},
    "nicknames": {"first_name"},
    "initials": {"first_name"},
    "swaps": {"first_name", "last_name", "birth_date"},
    "wrong_dates": {"birth_date"},
    "new_surnames": {"last_name"},
    "moves": {"street", "city", "postcode"},
    "missing": {"first_name", "last_name", "sex", "birth_date", "street", "city", "postcode"},
}
NO_ERRORS = dict.fromkeys(ERRORS, 0)


def find_differing_columns(generated):
    records = generated.a if generated.b is None else pl.concat([generated.a, generated.b])
    left, right = (
        generated.truth.select(id=side).join(records, on="id", maintain_order="left").drop("id")
        for side in ("id_a", "id_b")
    )
    return {column.name for column in left if not column.equals(right[column.name])}


def test_seed_determines_records():
    first, repeated, reseeded = (generate_records(GeneratorSettings(records=200, seed=seed)) for seed in (1, 1, 2))
    assert first.a.equals(repeated.a) and first.truth.equals(repeated.truth)
    assert not first.a.equals(reseeded.a)


@pytest.mark.parametrize("error", ERRORS)
def test_each_error_type_changes_only_its_columns(error):
    assert (
        find_differing_columns(generate_records(GeneratorSettings(records=200, **NO_ERRORS | {error: 0.5})))
        == ERRORS[error]
    )


@pytest.mark.parametrize(("distribution", "duplicate_rate"), [("poisson", 0.75), ("uniform", 0.3), ("zipf", 0.5)])
def test_ground_truth_lists_exactly_the_duplicates(distribution, duplicate_rate):
    settings = GeneratorSettings(
        records=400, duplicates=duplicate_rate, distribution=distribution, most_duplicates=3, **NO_ERRORS
    )
    generated = generate_records(settings)
    sizes = generated.a.drop("id").group_by(pl.all()).len()["len"]
    assert (sizes.sum(), len(sizes), sizes.max()) == (400, 400 * (1 - duplicate_rate), 4)
    assert generated.truth.height == (sizes * (sizes - 1) // 2).sum()
    assert not find_differing_columns(generated)


def test_two_sources_are_duplicate_free():
    generated = generate_records(GeneratorSettings(records=101, tables=2, duplicates=0.5, **NO_ERRORS))
    assert (generated.a.height, generated.b.height) == (50, 51)
    assert generated.truth["id_a"].n_unique() == generated.truth["id_b"].n_unique() == generated.truth.height == 50
    assert not find_differing_columns(generated)


@pytest.mark.parametrize(("households", "low", "high"), [(0, 0, 0.02), (0.5, 0.3, 0.5)])
def test_households_share_a_surname_and_an_address(households, low, high):
    people = generate_records(GeneratorSettings(records=500, duplicates=0, households=households, **NO_ERRORS)).a
    assert low <= 1 - people.n_unique(["last_name", "street", "city"]) / people.height <= high


def test_impossible_duplicate_rate_is_rejected():
    with pytest.raises(ValidationError, match=r"cannot be above 0\.5"):
        GeneratorSettings(tables=2, duplicates=0.6)


def test_command_writes_generated_data(tmp_path):
    main(["generate", "--records", "50", "--seed", "3", "--wrong-dates", "0.5", "--out", str(tmp_path)])
    expected = generate_records(GeneratorSettings(records=50, seed=3, wrong_dates=0.5))
    assert pl.read_csv(tmp_path / "a.csv", infer_schema=False).equals(expected.a)
    assert pl.read_csv(tmp_path / "truth.csv").equals(expected.truth)


def test_command_rejects_rate_above_one(tmp_path):
    with pytest.raises(SystemExit, match="typos: should be less than or equal to 1"):
        main(["generate", "--typos", "2", "--out", str(tmp_path)])
