"""Comparators for numbers, dates and coordinates."""

from typing import Literal

import numpy as np
import polars as pl
import pydantic
from rapidfuzz.distance import OSA

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.comparing.comparator import Comparator, apply_scorer
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.text.date_differences import classify_date_differences, pack_date_digits


def parse_floats(values: pl.Series) -> pl.Series:
    return values.cast(pl.Float64, strict=False)


class Number(Comparator):
    """Numbers: the difference as a share of the larger one, or of a span that you set."""

    method: Literal["number"] = "number"
    span: float | None = pydantic.Field(
        None, gt=0, title="Span", description="Numbers this far apart differ completely. Suits years and ages."
    )
    levels = (0, 0.001, 0.006, 0.03, 0.1, 0.2, 0.35, 0.6)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        numbers = column.computed(parse_floats)
        left_values, right_values = numbers[left], numbers[right]
        span = self.span or np.maximum(np.abs(left_values), np.abs(right_values)).clip(1e-300)
        return np.minimum(np.abs(left_values - right_values) / span, 1)


ONE_EDIT_DISTANCE, ONE_COMPONENT_DISTANCE, TWO_EDITS_DISTANCE, SAME_YEAR_DISTANCE = 0.1, 0.2, 0.3, 0.45
# Indexed by DateDifference.
_DATE_DISTANCES = np.array(
    [0, ONE_EDIT_DISTANCE, ONE_EDIT_DISTANCE, ONE_COMPONENT_DISTANCE, TWO_EDITS_DISTANCE, SAME_YEAR_DISTANCE, 1]
)


def parse_months(values: pl.Series) -> pl.Series:
    """Return YYYYMM of each complete or partial date, with the month 00 for a year alone, or -1."""
    months = values.str.extract(r"^([12][0-9]{3}(?:[01][0-9])?)(?:[0-9]{2})?$")
    return months.str.pad_end(6, "0").cast(pl.Int32).fill_null(-1)


class Date(Comparator):
    """Dates: one mistyped digit, a swapped day and month or a partial date that fits is close, then the same year."""

    method: Literal["date"] = "date"
    levels = (0, ONE_EDIT_DISTANCE, ONE_COMPONENT_DISTANCE, TWO_EDITS_DISTANCE, SAME_YEAR_DISTANCE)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        numbers = column.computed(pack_date_digits)
        left_dates, right_dates = numbers[left], numbers[right]
        distances = _DATE_DISTANCES[classify_date_differences(left_dates, right_dates)]
        rows = np.flatnonzero((left_dates < 0) | (right_dates < 0))
        months = column.computed(parse_months)
        left_months, right_months = months[left[rows]], months[right[rows]]
        is_same_year, is_partial = left_months // 100 == right_months // 100, (left_months >= 0) & (right_months >= 0)
        distances[rows] = np.select(
            [~is_same_year, (left_months % 100 == 0) | (right_months % 100 == 0), left_months == right_months],
            [1, ONE_COMPONENT_DISTANCE, ONE_EDIT_DISTANCE],
            SAME_YEAR_DISTANCE,
        )
        # Values that are neither complete nor partial dates are compared as strings.
        rows = rows[~is_partial]
        edit_counts = apply_scorer(OSA.distance, column, left[rows], right[rows])
        distances[rows] = np.select([edit_counts == 1, edit_counts == 2], [ONE_EDIT_DISTANCE, TWO_EDITS_DISTANCE], 1)
        return distances


def convert_to_day_numbers(values: pl.Series) -> pl.Series:
    return values.str.extract(r"^([0-9]{8})$").str.to_date("%Y%m%d", strict=False).cast(pl.Int32).cast(pl.Float64)


class Days(Comparator):
    """Days apart: for fields of the type date, where near dates are alike, such as those of a visit or an order."""

    method: Literal["days"] = "days"
    span: int = pydantic.Field(30, ge=1, title="Span", description="Dates this many days apart differ completely.")
    levels = (0, 0.04, 0.1, 0.25, 0.5)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        days = column.computed(convert_to_day_numbers)
        return np.minimum(np.abs(days[left] - days[right]) / self.span, 1)


EARTH_RADIUS_KILOMETRES = 6371


def parse_latitudes(values: pl.Series) -> pl.Series:
    return parse_floats(values.str.extract(r"^(\S+) \S+$"))


def parse_longitudes(values: pl.Series) -> pl.Series:
    return parse_floats(values.str.extract(r"^\S+ (\S+)$"))


class Kilometres(Comparator):
    """Kilometres apart: for fields of the type coordinates. The first few kilometres count most."""

    method: Literal["kilometres"] = "kilometres"
    span: float = pydantic.Field(2000, gt=0, title="Span", description="Points this far apart differ completely.")
    # At the default span: 50 m, 500 m, 3 km, 20 km, 125 km and 500 km.
    levels = (0, 0.005, 0.016, 0.04, 0.1, 0.25, 0.5)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        latitudes, longitudes = column.computed(parse_latitudes), column.computed(parse_longitudes)
        left_latitudes, right_latitudes = np.radians(latitudes[left]), np.radians(latitudes[right])
        longitude_terms = np.sin(np.radians(longitudes[left] - longitudes[right]) / 2) ** 2
        haversines = np.sin((left_latitudes - right_latitudes) / 2) ** 2
        haversines += np.cos(left_latitudes) * np.cos(right_latitudes) * longitude_terms
        kilometres = 2 * EARTH_RADIUS_KILOMETRES * np.arcsin(np.sqrt(haversines.clip(0, 1)))
        return np.fmin(np.sqrt(kilometres / self.span), 1)
