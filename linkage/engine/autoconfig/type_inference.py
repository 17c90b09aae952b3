"""Infers a column's field type from a sample of its values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.autoconfig.column_samples import ValueSample, compute_mean, encode_samples, transform_samples
from linkage.engine.autoconfig.header_hints import infer_header_hint, normalize_header
from linkage.engine.data.schema import FieldType
from linkage.engine.data.sources import Source
from linkage.engine.text.coordinates import parse_coordinates
from linkage.engine.text.countries import mark_possible_countries, parse_countries
from linkage.engine.text.dates import VALID_NUMERIC_DATE, expand_digit_dates, parse_dates
from linkage.engine.text.folding import fold_to_ascii
from linkage.engine.text.name_parts import strip_legal_forms
from linkage.engine.text.nicknames import load_nicknames
from linkage.engine.text.numbers import parse_numbers
from linkage.engine.text.partial_dates import format_partial_dates
from linkage.engine.text.words import normalize_words

SAMPLE_SIZE = 2_000
MAX_COUNTRY_SPELLING_COUNT = 600
MIN_DATE_FRACTION = 0.8
# Two numbers, eight digits or a year
POSSIBLE_DATE_PATTERN = r"[0-9][^0-9]+[0-9]|[0-9]{8}|(?:^|[^0-9])[12][0-9]{3}(?:[^0-9]|$)"
# Only words that cannot be a name: NA, Null and Nan are.
PLACEHOLDERS = [
    *("unknown", "not known", "n/a", "#n/a", "missing", "not available", "not given", "not stated", "tbd", "unbekannt"),
    *("inconnu", "desconocido", "sconosciuto", "onbekend", "0000-00-00", "9999-12-31"),
]
FILLER_PATTERN = (
    r"^([$€£]?[0.,/ -]+|[9 -]{4,}|x{3,}|na|nan|null|none|nil|(1900|1970|1800)\D?0?1\D?0?1|0?1\D0?1\D(1900|1970|1800))$"
)
# Stand-ins that are never a real e-mail address, telephone or identity number, or name.
DUMMY_PATTERN = (
    r"^(no|none|no-?e?mail|no-?reply|na|null|unknown|test|dummy|x+)@"
    r"|^\D?(0?123\D*456\D*7890?|0{3}\D*0{2,3}\D*0{4}|1{3}\D*1{2,3}\D*1{4}|5{3}\D*5{3}\D*5{4}|9{3}\D*9{2,3}\D*9{4})$"
    r"|^((baby|infant|newborn) (boy|girl)|(john|jane) doe)$"
)
NAME_SUFFIX_PATTERN = r"^(jn?r|sn?r|junior|senior|i{1,3}|iv|2nd|3rd)\.?$"
INVERTED_NAME_PATTERN = r"^[a-z' .-]+, *([a-z' .-]{3,})$"
SEX_PATTERN = r"^(m|f|w|(fe)?male|(wo)?man|mannlich|weiblich|masculin[o]?|femini?n[o]?|femenino)$"
STREET_WORD_PATTERN = (
    r"\b(st|street|ave?|avenue|rd|road|blvd|dr|drive|lane|ln|way|place|pl|court|ct|crescent|close|circuit|rue|calle|via"
    r"|rua|avenida|ul)\b|(str|strasse|weg|gasse|platz|straat|laan|gatan|vej)\b"
)


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """Statistics of one column, or of several whose values are concatenated."""

    source: Source
    columns: list[str]
    sample: ValueSample
    """A sample of the non-empty cells, in lower-case ASCII. A cell with several alternatives gives each."""
    raw_sample: ValueSample
    """The same values as uploaded."""
    fill_rate: float
    placeholders: list[str]
    """The column's missing-value markers."""
    separators: tuple[str, ...] = ()
    alternatives: tuple[ColumnProfile, ...] = ()
    """Other columns with more values of the same attribute."""

    @property
    def name(self) -> str:
        return " + ".join(self.columns)

    @cached_property
    def header_hint(self) -> str | None:
        return infer_header_hint(self.columns[0])

    @cached_property
    def normalized_header(self) -> str:
        return normalize_header(self.name)

    @property
    def values(self) -> pl.Series:
        return self.sample.values

    @property
    def raw_values(self) -> pl.Series:
        return self.raw_sample.values

    @cached_property
    def mean_word_count(self) -> float:
        return compute_mean(self.sample.apply(count_words))

    @cached_property
    def collision_probability(self) -> float:
        """The probability that two random values are equal."""
        counts = self.sample.count_values()[1]
        return float(counts @ (counts - 1) / max(len(self.sample) * (len(self.sample) - 1), 1))

    @cached_property
    def given_name_fraction(self) -> float:
        """The fraction of values whose first word is in the nickname table."""
        return compute_mean(self.sample.apply(mark_given_names))

    def concatenate(self, *others: ColumnProfile) -> ColumnProfile:
        """Profile the concatenation of the profiles' columns: given names first, and otherwise in source order."""
        parts = (self, *others)
        is_given_name = {name: part.type in ("given_name", "person") for part in parts for name in part.columns}
        names = [name for name in self.source.frame.columns if name in is_given_name]
        names.sort(key=lambda name: not is_given_name[name])
        alternatives = tuple(alternative for part in parts for alternative in part.alternatives)
        rows = self.source.frame.select(names)[sample_row_indices(len(self.source.record_ids), SAMPLE_SIZE)]
        cells = rows.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
        return replace(profile_cells(self.source, names, cells), alternatives=alternatives)

    def compute_match_fraction(self, pattern: str) -> float:
        return self.sample.compute_match_fraction(pattern)

    @cached_property
    def is_list(self) -> bool:
        """Whether many cells repeat one punctuation mark between items of a few words."""
        return any(
            self.compute_match_fraction(rf"^(?:(?:[^\s{mark}]+ *){{1,6}}{mark}+ *){{2}}[^{mark}]") > 0.25
            for mark in (";", r"\|", ",", r"\*", "/")
        )

    @cached_property
    def type(self) -> FieldType:
        if self.compute_match_fraction(r"^\S+@\S+$") > 0.6:
            return "email"
        if (
            self.compute_match_fraction(r"^\D*(1[5-9]|20)\d\d(\.0)?\D*$") > 0.85
            and self.mean_word_count < 1.5
            and self.header_hint != "postcode"
        ):
            return "year"
        if self.compute_match_fraction(r"\d.*\d.*\d.*\d") > 0.7 and self._is_date():
            return "date"
        if (
            self.compute_match_fraction(r"\d[.,]\d{3}.*\d[.,]\d{3}|\ddeg.*\ddeg") > 0.15
            and self.compute_match_fraction(r"\d[^\d.,].*\d|\.\d+,") > 0.8
            and self._compute_coordinate_fraction() > 0.9
        ):
            return "coordinates"
        if (
            self.compute_match_fraction(r"\d") > 0.7
            and self.compute_match_fraction("[a-z]{4}") < 0.3
            and self.mean_word_count < 6
        ):
            return self._infer_numeric_type()
        return self._infer_text_type()

    def _is_date(self) -> bool:
        """A lower and an upper bound of the fraction of dates decide most columns, which saves parsing them."""
        if self.compute_match_fraction(VALID_NUMERIC_DATE) > MIN_DATE_FRACTION:
            return True
        if self.header_hint == "date":
            return self._compute_date_fraction(expand_digit_dates(self.values)) > MIN_DATE_FRACTION
        return (
            self.compute_match_fraction(POSSIBLE_DATE_PATTERN) > MIN_DATE_FRACTION
            and self._compute_date_fraction(self.values) > MIN_DATE_FRACTION
        )

    def _compute_date_fraction(self, values: pl.Series) -> float:
        """A year alone counts only beside dates with a month: by itself it may be any four-digit number."""
        dates = parse_dates(values)
        is_decimal_or_code = values.str.contains(r"^\d{4}\.\d+$|[a-z].*\d\D+\d")
        has_year = values.str.contains(r"\b(1[89]|20)\d\d\b")
        partial_dates = format_partial_dates(values.filter(dates.is_null() & has_year & ~is_decimal_or_code))
        month_count = dates.count() + int((partial_dates.str.len_bytes() == 6).sum())
        return (dates.count() + partial_dates.count()) / len(values) if month_count > 0.15 * len(values) else 0

    def _compute_coordinate_fraction(self) -> float:
        points = self.raw_values.filter(self.raw_values.str.contains("[1-9]"))
        return compute_mean(parse_coordinates(points)["latitude"].is_not_null())

    def _is_country(self) -> bool:
        """Distinct values must mostly be countries too: half of the codes of US states are also those of countries."""
        distinct_values, counts = self.raw_sample.count_values()
        if self.mean_word_count > 4 or len(counts) > MAX_COUNTRY_SPELLING_COUNT:
            return False
        if compute_mean(distinct_values.apply(mark_possible_countries)) < 0.5:
            return False
        is_country = distinct_values.apply(mark_countries)
        return compute_mean(is_country) > 0.7 and counts[is_country].sum() > 0.9 * len(self.sample)

    def _has_legal_forms(self) -> bool:
        """In "Denver, CO" and "Adelaide, SA", the last word is a region."""
        return compute_mean(self.sample.apply(mark_legal_forms) & ~self.sample.mark_matches(r", [a-z]{2}$")) > 0.25

    def _has_inverted_names(self) -> bool:
        """Detect "Surname, Given name". In "City, Region", the second part recurs much more."""
        if self.compute_match_fraction(INVERTED_NAME_PATTERN) <= 0.8:
            return False
        second_parts = self.values.str.extract(INVERTED_NAME_PATTERN).drop_nulls()
        return second_parts.n_unique() > 0.5 * len(second_parts) > 10

    def _infer_numeric_type(self) -> FieldType:
        if (
            self.header_hint == "phone"
            or self.compute_match_fraction(r"^\+|^\(?\d{3}\)?[-/. ] ?\d{3}[-. ]\d{4}$|^0\d+[ /-][\d -]{6,}$") > 0.6
        ):
            return "phone"
        if (
            self.header_hint == "postcode"
            or self.compute_match_fraction(r"^([a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)$") > 0.6
        ):
            return "postcode"
        if (
            self.header_hint == "number"
            or self.compute_match_fraction(r"^[^\d\s]|[.,](\d?[1-9]|\d0)$|^\d+\.\d{4,}$") > 0.3
        ) and compute_mean(parse_numbers(self.values).is_not_null()) > 0.8:
            return "number"
        if self.compute_match_fraction(r"^\d{4,5}$") > 0.9 and self.collision_probability > 1e-4:
            lengths = self.sample.apply(count_digits)
            if compute_mean(lengths == np.median(lengths)) > 0.7:
                return "postcode"
        return "category" if self.collision_probability > 0.2 else "code"

    def _infer_text_type(self) -> FieldType:
        is_single_word = self.mean_word_count < 1.8
        house_number_fraction = self.compute_match_fraction(r"^\d+\S* +\S|[a-z.] \d+ ?[a-z]?$")
        year_fraction = self.compute_match_fraction(r"\b(1[89]|20)\d\d\b")
        if (
            self.mean_word_count < 9
            and self.header_hint == "address"
            and max(house_number_fraction, self.compute_match_fraction(STREET_WORD_PATTERN)) > 0.2
        ):
            return "address"
        if self.mean_word_count < 9 and (
            self.compute_match_fraction(STREET_WORD_PATTERN) > 0.5
            or (house_number_fraction > 0.8 and self.mean_word_count > 2 and year_fraction < 0.5)
        ):
            return "address"
        if self.compute_match_fraction(SEX_PATTERN) > 0.9:
            return "sex"
        if self.compute_match_fraction(NAME_SUFFIX_PATTERN) > 0.8:
            return "name_suffix"
        if self._is_country():
            return "country"
        if is_single_word and self.header_hint == "given_name":
            return "given_name"
        if is_single_word and self.header_hint == "surname":
            return "surname"
        if self.mean_word_count < 3 and self.header_hint == "place":
            return "place"
        if is_single_word and self.collision_probability > 0.2 and len(self.sample) > 20:
            return "category"
        if self.mean_word_count < 8 and self._has_legal_forms():
            return "organisation"
        if self.mean_word_count < 5 and self._has_inverted_names():
            return "person"
        # Organisations and places are often named after people, but their values recur more than full names do.
        is_name_like = (
            self.given_name_fraction > 0.12
            if is_single_word
            else self.given_name_fraction > 0.3 and self.collision_probability < max(0.01, 5 / len(self.sample))
        )
        if is_name_like and self.mean_word_count < 3.5 and self.compute_match_fraction(r"\d") < 0.1:
            return "given_name" if is_single_word else "person"
        return "name" if self.mean_word_count < 1.3 else "text"


def fold_cells(cells: pl.Series) -> pl.Series:
    return fold_to_ascii(cells).str.strip_chars()


def count_words(values: pl.Series) -> pl.Series:
    """Count the words that `normalize_words` would leave of lower-case ASCII values, and at least one."""
    return values.str.count_matches("[a-z0-9][a-z0-9']*").clip(1)


def count_digits(values: pl.Series) -> pl.Series:
    return values.str.count_matches("[0-9]")


def mark_given_names(values: pl.Series) -> pl.Series:
    known_names = pl.concat([load_nicknames()["name"], load_nicknames()["short"]]).implode()
    return normalize_words(values).str.extract("^([^ ]*)").is_in(known_names)


def mark_countries(values: pl.Series) -> pl.Series:
    return parse_countries(values).is_not_null()


def mark_legal_forms(values: pl.Series) -> pl.Series:
    return strip_legal_forms(values) != normalize_words(values)


def mark_known_placeholders(values: pl.Series) -> pl.Series:
    return values.is_in(PLACEHOLDERS) | values.str.contains(DUMMY_PATTERN)


@lru_cache(64)
def sample_row_indices(row_count: int, max_count: int) -> IntArray:
    indices = np.sort(np.random.default_rng(0).choice(row_count, min(row_count, max_count), replace=False))
    indices.flags.writeable = False
    return indices


def find_placeholders(sample: ValueSample) -> ValueSample:
    """Return the known placeholders present, and fillers such as 0 or 1900-01-01 that rival the commonest value."""
    distinct_values, counts = sample.count_values()
    is_filler = distinct_values.mark_matches(FILLER_PATTERN)
    is_frequent_filler = is_filler & (counts > max(counts[~is_filler].max(initial=0) / 2, 2)) & (len(counts) > 10)
    return distinct_values.filter(distinct_values.apply(mark_known_placeholders) | is_frequent_filler)


def profile_cells(source: Source, columns: list[str], cells: pl.Series) -> ColumnProfile:
    return profile_cell_batch(source, [(columns, cells)])[0]


def profile_cell_batch(source: Source, batch: Sequence[tuple[list[str], pl.Series]]) -> list[ColumnProfile]:
    """Profile each item of `batch`, which has the names of its columns and its cells. They share one dictionary."""
    present_cells = [cells.filter(cells.is_not_null()) for _, cells in batch]
    raw_samples = encode_samples([cells[sample_row_indices(len(cells), SAMPLE_SIZE)] for cells in present_cells])
    samples = transform_samples(raw_samples, fold_cells)
    profiles = []
    for (columns, cells), sample, raw_sample in zip(batch, samples, raw_samples, strict=True):
        markers = find_placeholders(sample)
        is_valid = sample.mark_matches("[a-z0-9]") & ~np.isin(sample.codes, markers.codes)
        fill_rate = (len(cells) - cells.null_count()) * int(is_valid.sum()) / max(len(cells) * len(sample), 1)
        valid_samples = sample.filter(is_valid), raw_sample.filter(is_valid)
        profiles.append(ColumnProfile(source, columns, *valid_samples, fill_rate, sorted(markers.values)))
    return profiles


def profile_joined_columns(source: Source, columns: list[str], separator: str) -> ColumnProfile:
    """Profile the rows that have a value in each of `columns`."""
    rows = source.frame.select(columns)[sample_row_indices(len(source.record_ids), SAMPLE_SIZE)]
    return profile_cells(source, columns, rows.select(pl.concat_str(pl.all(), separator=separator)).to_series())
