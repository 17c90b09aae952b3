"""Compares dates part by part. Each feature is a negated loss in log odds, so its maximum is 0."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, concatenate_ranges, mark_run_starts
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.explanation import LinkReason, TokenLink
from linkage.engine.names.parsing import NameText
from linkage.engine.names.phrases import substitute_phrases
from linkage.engine.text.date_differences import DateDifference, classify_date_differences, pack_date_digits
from linkage.engine.text.partial_dates import UNKNOWN, PartialDate, parse_partial_dates

# A total loss of this size gives a score of 0.5.
EVEN_ODDS_LOSS = 5
SWAP_LOSS, ALTERNATIVE_PARSE_LOSS, MISSING_CENTURY_LOSS, TYPO_LOSS, DISJOINT_PARTS_LOSS = 3.8, 1.2, 1.5, 5.3, 20
MISSING_YEAR_LOSS, MISSING_MONTH_LOSS, MISSING_DAY_LOSS = 5.4, 1.0, 3.6
_MONTH_STARTS = np.cumsum([0, 0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])


@dataclass(frozen=True)
class DateComparison:
    first_pair: tuple[str, str]
    left: IntArray
    right: IntArray
    """The most similar parse candidates, with a row per pair: year, month and day."""
    features: dict[str, FloatArray]
    difference_types: dict[str, BoolArray]

    def get_links(self, is_reversed: bool) -> list[TokenLink]:
        step = -1 if is_reversed else 1
        if not self.features["readable"][0]:
            left_text, right_text = self.first_pair[::step]
            return [TokenLink(left_text, right_text, LinkReason.CONFLICT, 0)]
        parts = zip(PartialDate._fields, *[self.left[0].tolist(), self.right[0].tolist()][::step], strict=True)
        return [self._build_link(*part) for part in parts if max(part[1:]) != UNKNOWN]

    def get_notes(self) -> list[str]:
        if not self.features["readable"][0]:
            return [
                f"“{text}” is not a date that can be read." for text in self.first_pair if not parse_partial_dates(text)
            ]
        return [
            f"“{text}” can be read in more than one way."
            for text in self.first_pair
            if len(parse_partial_dates(text)) > 1
        ]

    def _build_link(self, part: str, left_value: int, right_value: int) -> TokenLink:
        if UNKNOWN in (left_value, right_value):
            reason, similarity = LinkReason.MISSING, 0.0
        elif left_value == right_value or (
            min(left_value, right_value) < 100 and left_value % 100 == right_value % 100
        ):
            reason, similarity = (LinkReason.SAME, 1.0) if left_value == right_value else (LinkReason.ABBREVIATION, 0.9)
        elif self.difference_types["order"][0]:
            reason, similarity = LinkReason.SWAPPED, 0.8
        elif self.features["near"][0] > -EVEN_ODDS_LOSS and not self.difference_types["spelling"][0]:
            reason, similarity = LinkReason.NEAR, 0.7
        else:
            reason, similarity = LinkReason.CONFLICT, 0.0
        left, right = ("" if value == UNKNOWN else f"{part} {value:02}" for value in (left_value, right_value))
        return TokenLink(left, right, reason, similarity)


def compare_dates(texts: list[NameText], config: MatchConfig) -> DateComparison:
    text_codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    parse_candidates = [
        parse_partial_dates(text, language) or [PartialDate()]
        for text, language in substitute_phrases(list(text_codes), config)
    ]
    dates, counts = (
        np.array([date for candidates in parse_candidates for date in candidates]),
        np.array([len(candidates) for candidates in parse_candidates]),
    )
    pair_codes = np.array([text_codes[text] for text in texts]).reshape(-1, 2)
    # All combinations of parse candidates are compared, and the most similar is used.
    combinations = counts[pair_codes].prod(axis=1)
    pair = np.repeat(np.arange(len(pair_codes)), combinations)
    ranks = np.divmod(concatenate_ranges(np.zeros_like(combinations), combinations), counts[pair_codes[pair, 1]])
    starts = np.cumsum(counts) - counts
    left, right = (dates[starts[pair_codes[pair, side]] + ranks[side]] for side in (0, 1))
    # Two dates that are both ambiguous probably use the same order of day and month.
    are_both_ambiguous = (counts[pair_codes[pair]] > 1).all(axis=1)
    ambiguity_loss = np.where(
        are_both_ambiguous,
        (SWAP_LOSS + 0.1) * (ranks[0] != ranks[1]),
        ALTERNATIVE_PARSE_LOSS * (ranks[0] + ranks[1] > 0),
    )
    features, difference_types = _compute_date_features(left, right, ambiguity_loss, config)
    best = np.lexsort((-np.sum(list(features.values()), axis=0), pair))[mark_run_starts(pair)]
    is_readable = (left != UNKNOWN).any(axis=1) & (right != UNKNOWN).any(axis=1)
    features |= {
        "readable": is_readable * 1.0,
        "identical": (is_readable & (left == right).all(axis=1) & (ambiguity_loss == 0)) * 1.0,
    }
    return DateComparison(
        (texts[0][0], texts[1][0]),
        left[best],
        right[best],
        {name: values[best] for name, values in features.items()},
        {name: values[best] for name, values in difference_types.items()},
    )


def _compute_date_features(
    left: IntArray, right: IntArray, ambiguity_loss: FloatArray, config: MatchConfig
) -> tuple[dict[str, FloatArray], dict[str, BoolArray]]:
    weights = config.weights
    is_known = (left != UNKNOWN) & (right != UNKNOWN)
    is_one_sided = (left != UNKNOWN) != (right != UNKNOWN)
    lacks_century = is_known[:, 0] & ((left[:, 0] < 100) != (right[:, 0] < 100))
    left, right = np.where(is_known, left, 1), np.where(is_known, right, 1)
    left[lacks_century, 0] %= 100
    right[lacks_century, 0] %= 100
    differences = classify_date_differences(_pack_dates(left), _pack_dates(right))
    is_swapped = (differences == DateDifference.DAY_MONTH_SWAP) & is_known[:, 1:].all(axis=1)
    days = abs(_compute_day_numbers(left) - _compute_day_numbers(right))
    distance = np.where(days > 0, 3.7 + 0.9 * np.log(np.maximum(days, 1)), 0) * ~is_swapped
    is_typo = (differences == DateDifference.ONE_EDIT) & is_known.all(axis=1) & (distance > TYPO_LOSS)
    missing_loss = (
        is_one_sided @ np.array([MISSING_YEAR_LOSS, MISSING_MONTH_LOSS, MISSING_DAY_LOSS])
        + MISSING_CENTURY_LOSS * lacks_century
    )
    features = {
        "near": -weights.conflict * distance * ~is_typo - DISJOINT_PARTS_LOSS * ~is_known.any(axis=1),
        "few_typos": -weights.spelling * TYPO_LOSS * is_typo,
        "in_order": -weights.order * (SWAP_LOSS * is_swapped + ambiguity_loss),
        "complete": -weights.missing * missing_loss,
    }
    return features, {
        "order": is_swapped,
        "spelling": is_typo,
        "missing": missing_loss > 0,
        "conflict": (distance > 0) & ~is_typo,
    }


def _pack_dates(dates: IntArray) -> IntArray:
    return pack_date_digits(pl.Series(dates @ [10_000, 100, 1]).cast(pl.String).str.zfill(8)).to_numpy()


def _compute_day_numbers(dates: IntArray) -> IntArray:
    years = dates[:, 0] - (dates[:, 1] <= 2)
    return dates[:, 0] * 365 + years // 4 + _MONTH_STARTS[dates[:, 1]] + dates[:, 2]
