import polars as pl
import pytest
from babel import Locale
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.autoconfig.column_groups import profile_columns
from linkage.engine.autoconfig.list_inference import profile_column
from linkage.engine.autoconfig.type_inference import count_words
from linkage.engine.data.sources import Source
from linkage.engine.synthetic import GeneratorSettings, generate_records
from linkage.engine.text.countries import mark_possible_countries, parse_countries
from linkage.engine.text.dates import VALID_NUMERIC_DATE, parse_dates
from linkage.engine.text.words import normalize_words

property_settings = settings(max_examples=20, derandomize=True, deadline=None)


def test_profile_does_not_depend_on_other_columns():
    frame = generate_records(GeneratorSettings(records=200)).a
    frame = frame.with_columns(filler=pl.Series(["0", "n/a", None, "7"] * 50))
    source = Source("a", frame.drop("id"), frame["id"])
    for profile in profile_columns(source):
        expected = profile_column(source, profile.name)
        for attribute in ("type", "fill_rate", "placeholders", "collision_probability", "mean_word_count"):
            assert getattr(profile, attribute) == pytest.approx(getattr(expected, attribute))
        assert profile.raw_values.to_list() == expected.raw_values.to_list()


@property_settings
@given(st.lists(st.text("ab1' -."), min_size=10))
def test_word_count_equals_that_of_normalized_value(values):
    expected = normalize_words(pl.Series(values)).str.count_matches(" ") + 1
    assert count_words(pl.Series(values)).to_list() == expected.to_list()


@property_settings
@given(st.lists(st.from_regex(VALID_NUMERIC_DATE, fullmatch=True), min_size=5))
def test_valid_numeric_dates_parse_in_any_mixture(values):
    assert parse_dates(pl.Series(values)).null_count() == 0


def test_screen_for_countries_passes_every_english_name_and_code():
    territories = pl.Series([text for item in Locale("en").territories.items() for text in item])
    countries = territories.filter(parse_countries(territories).is_not_null())
    assert len(countries) > 400 and mark_possible_countries(countries).all()
    assert not mark_possible_countries(pl.Series(["Smith", "Pickanland"])).any()
