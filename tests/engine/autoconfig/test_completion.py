import polars as pl
import pytest

from linkage.engine.autoconfig import complete_config, infer_config
from linkage.engine.config import Config
from linkage.engine.errors import InputError
from linkage.engine.searching.candidates import preview_blocking_rules
from tests.engine.linking import build_sources, generate_cached_records, generate_sources


def infer_fields(*frames):
    return {field.name: field for field in infer_config(build_sources(*frames), Config()).fields}


def test_types_are_inferred_from_values_without_header_hints():
    frame = generate_cached_records().a.select(a="first_name", b="birth_date", c="street", d="postcode", e="sex")
    frame = frame.with_columns(
        f=pl.format("{}@example.org", "a"), g=pl.format("(555) 01{}", pl.col("d").str.replace("(.)", "$1-"))
    )
    types = {name: field.type for name, field in infer_fields(frame).items()}
    assert types == dict(a="given_name", b="date", c="address", d="postcode", e="sex", f="email", g="phone")  # noqa: C408


@pytest.mark.parametrize(("header", "kind"), [("Nachname", "surname"), ("Prénom", "given_name"), ("Город", "place")])
def test_a_header_in_any_language_is_a_hint(header, kind):
    assert infer_fields(generate_cached_records().a.select(pl.col("city").alias(header), "street"))[header].type == kind


def test_a_date_in_three_columns_is_one_field():
    parts = pl.col("birth_date").str.split("-").list
    frame = generate_cached_records().a.select("first_name", p=parts.get(2), q=parts.get(0), r=parts.get(1))
    assert infer_fields(frame)["q + r + p"].type == "date"


def test_row_numbers_constants_and_source_names_are_not_compared():
    extra = {"n": pl.int_range(pl.len()).cast(pl.String), "country": pl.lit("UK")}
    frame = generate_cached_records().a.with_columns(**extra, Source=pl.format("list {}", pl.int_range(pl.len()) % 3))
    assert infer_fields(frame).keys() == set(generate_cached_records().a.columns) - {"id"}


@pytest.fixture(scope="module")
def person_fields():
    return infer_fields(generate_cached_records().a)


def test_city_depends_on_finer_address_fields(person_fields):
    assert person_fields["city"].depends_on == ["street", "postcode"]


def test_given_name_is_swappable_with_surname(person_fields):
    assert person_fields["first_name"].swap_with == "last_name"


def test_frequent_filler_date_is_missing_value_marker():
    birth_date = pl.when(pl.int_range(pl.len()) % 10 == 0).then(pl.lit("1900-01-01")).otherwise("birth_date")
    fields = infer_fields(generate_cached_records().a.with_columns(birth_date=birth_date))
    assert fields["birth_date"].missing == ["1900-01-01"]


def test_rare_surname_null_is_not_missing_value_marker():
    last_name = pl.when(pl.int_range(pl.len()) < 2).then(pl.lit("Null")).otherwise("last_name")
    assert infer_fields(generate_cached_records().a.with_columns(last_name=last_name))["last_name"].missing == []


def test_searching_stays_within_the_pair_budget():
    config, records = complete_config(generate_sources()[0], Config(pair_budget=4000))
    assert 0 < sum(rule.pairs for rule in preview_blocking_rules(records, config.searching)) <= 4000


def test_inference_is_idempotent():
    sources = generate_sources()[0]
    config = infer_config(sources, Config())
    assert infer_config(sources, Config.model_validate(config.model_dump(mode="json"))) == config


def test_sources_without_matching_columns_are_rejected():
    with pytest.raises(InputError, match="same header"):
        infer_fields(generate_cached_records().a.select("first_name"), generate_cached_records().a.select("birth_date"))
