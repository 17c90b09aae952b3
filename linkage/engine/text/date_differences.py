"""Classifies how two dates differ, for the date comparator, the name matcher and the hints on review pages."""

from enum import IntEnum

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray


class DateDifference(IntEnum):
    """A pair of dates gets the first of these that applies."""

    NONE = 0
    DAY_MONTH_SWAP = 1
    ONE_EDIT = 2
    """One wrong digit, or two adjacent digits transposed."""
    ONE_COMPONENT = 3
    TWO_EDITS = 4
    SAME_YEAR = 5
    OTHER = 6


def pack_date_digits(values: pl.Series) -> pl.Series:
    """Parse YYYYMMDD as hexadecimal, so that each digit occupies four bits. Any other value gives -1."""
    return values.str.extract(r"^([0-9]{8})$").str.to_integer(base=16).fill_null(-1)


def classify_date_differences(left: IntArray, right: IntArray) -> IntArray:
    """Return the DateDifference of each pair of dates from `pack_date_digits`."""
    changed_bits = left ^ right
    is_same_year, is_same_month, is_same_day = (changed_bits & mask == 0 for mask in (0xFFFF0000, 0xFF00, 0xFF))
    changed_digits = (changed_bits | changed_bits >> 1 | changed_bits >> 2 | changed_bits >> 3) & 0x11111111
    edit_counts = np.bitwise_count(changed_digits)
    rows = np.flatnonzero(edit_counts == 2)
    edit_counts[rows] -= _is_transposition(left[rows], right[rows], changed_digits[rows])
    conditions = {
        DateDifference.NONE: edit_counts == 0,
        DateDifference.DAY_MONTH_SWAP: is_same_year & ((left & 0xFF) << 8 | left >> 8 & 0xFF == right & 0xFFFF),
        DateDifference.ONE_EDIT: edit_counts == 1,
        DateDifference.ONE_COMPONENT: is_same_year & (is_same_month | is_same_day) | is_same_month & is_same_day,
        DateDifference.TWO_EDITS: edit_counts == 2,
        DateDifference.SAME_YEAR: is_same_year,
    }
    return np.select(list(conditions.values()), list(conditions), DateDifference.OTHER)


def classify_date_pair(left: str, right: str) -> DateDifference:
    """Return the difference between two dates written as YYYYMMDD."""
    return DateDifference(classify_date_differences(np.array([int(left, 16)]), np.array([int(right, 16)])).item())


def _is_transposition(left: IntArray, right: IntArray, changed_digits: IntArray) -> BoolArray:
    """Return whether exchanging the lowest changed digit of `left` with the digit before it gives `right`."""
    low_digit_mask = (changed_digits & -changed_digits) * 0xF
    return left ^ ((left ^ left >> 4) & low_digit_mask) * 0x11 == right
