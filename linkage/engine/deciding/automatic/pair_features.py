"""The features of a pair by itself. They describe each field by its type and statistics, never by its name."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from linkage.engine.arrays import FloatArray
from linkage.engine.comparing.numeric import Days
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.comparing.word_features import WORD_FEATURE_COUNT
from linkage.engine.deciding.automatic.match_weights import MAX_SAME_VALUE_DISTANCE, FellegiSunterParameters
from linkage.engine.deciding.automatic.sampling import RecordSample
from linkage.engine.deciding.automatic.set_features import FeatureGroups, FeatureRows, SetFeatures
from linkage.engine.registry import Settings

DISTANCE_GRID = np.array(
    [0, 0.0003, 0.001, 0.003, 0.011, 0.035, 0.07, 0.11, 0.15, 0.21, 0.31, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1],
    np.float32,
)
TYPE_GROUPS = [
    *([name] for name in ("given_name", "surname", "person", "address", "phone", "email", "code", "name")),
    *([name] for name in ("name_suffix", "organisation", "coordinates")),
    ["text", "organisation"],
    ["number", "coordinates"],
    ["category", "country"],
    ["date", "year"],
    ["postcode", "place", "country", "coordinates"],
    ["sex", "name_suffix"],
]
# A field's information at these distances shows how many of its values have near neighbours.
PROFILE_DISTANCES = (0.2, 0.5)
# The groups of a field's features, in order, and those of the features that the fields of a pair share.
DISTANCE_FEATURES = slice(0, 7)
WORD_FEATURES = slice(DISTANCE_FEATURES.stop, DISTANCE_FEATURES.stop + WORD_FEATURE_COUNT)
TYPE_FEATURES = slice(WORD_FEATURES.stop, WORD_FEATURES.stop + len(TYPE_GROUPS) + 3)
COLUMN_FEATURES = slice(TYPE_FEATURES.stop, TYPE_FEATURES.stop + 6 + len(PROFILE_DISTANCES))
MATCH_WEIGHT_FEATURES = slice(COLUMN_FEATURES.stop, COLUMN_FEATURES.stop + 3)
PARAMETER_FEATURES = slice(MATCH_WEIGHT_FEATURES.stop, MATCH_WEIGHT_FEATURES.stop + 4)
RECORD_WORD_FEATURES = slice(0, WORD_FEATURE_COUNT)
TOTAL_FEATURES = slice(RECORD_WORD_FEATURES.stop, RECORD_WORD_FEATURES.stop + 5)
TABLE_FEATURES = slice(TOTAL_FEATURES.stop, TOTAL_FEATURES.stop + 3)
LOG_ODDS_FEATURES = slice(TABLE_FEATURES.stop, TABLE_FEATURES.stop + 4)
DIAGNOSTIC_FEATURES = slice(LOG_ODDS_FEATURES.stop, LOG_ODDS_FEATURES.stop + 4)
# Nearly every list is unique, but lists seldom identify an entity: they gather what belongs to it.
LIST_IMPORTANCE = 0.2
# The largest table in training. The networks do not extrapolate, so a larger one is described as if it had this size.
MAX_RECORD_COUNT = 50_000


class FieldStatistics(Settings):
    """A field among all pairs, whether or not they match."""

    information: list[float]
    """For each distance of DISTANCE_GRID, the negative logarithm of the fraction of pairs at most so far apart."""
    fill_rate: float
    log_frequency: float
    """That of a rather rare value: a low quantile, which one very frequent value does not move."""

    @property
    def importance(self) -> float:
        return self.information[0] * self.fill_rate

    @classmethod
    def from_distances(cls, distances: FloatArray, frequencies: FloatArray, weights: FloatArray) -> Self:
        present_weights = weights * ~np.isnan(distances)
        bins = np.searchsorted(DISTANCE_GRID, np.nan_to_num(distances))
        counts = np.bincount(bins, present_weights, len(DISTANCE_GRID))
        frequency = (
            np.quantile(frequencies, 0.25, weights=present_weights, method="inverted_cdf") if counts.any() else 1
        )
        return cls(
            information=(-np.log((np.cumsum(counts) + 1) / (counts.sum() + 2))).tolist(),
            fill_rate=counts.sum() / max(float(weights.sum()), 1),
            log_frequency=np.log(max(frequency, 1)),
        )


class TableStatistics(Settings):
    record_count: int
    is_linkage: bool
    fields: list[FieldStatistics]

    @classmethod
    def from_sample(cls, sample: RecordSample) -> Self:
        rows = zip(sample.vectors.distances, sample.vectors.value_frequencies, strict=True)
        return cls(
            record_count=sample.pair_space.record_count,
            is_linkage=sample.pair_space.is_bipartite,
            fields=[FieldStatistics.from_distances(*row, sample.background_weights) for row in rows],
        )


def build_pair_features(vectors: ComparisonVectors, table: TableStatistics) -> SetFeatures:
    """The features from the Fellegi-Sunter model are 0 until `add_fellegi_sunter_features` adds them."""
    field_count, pair_count = vectors.distances.shape
    is_present, element_rows = ~np.isnan(vectors.distances), []
    log_record_count = float(np.log(np.clip(table.record_count, 2, MAX_RECORD_COUNT)))
    frequency_scale = min(1, MAX_RECORD_COUNT / max(table.record_count, 1))
    importances = np.array([field.importance for field in table.fields]) + 1e-6
    importances *= [LIST_IMPORTANCE if field.is_list else 1 for field in vectors.fields]
    total_information, word_features = np.zeros(pair_count, np.float32), vectors.split_word_features()
    for index, (field, statistics) in enumerate(zip(vectors.fields, table.fields, strict=True)):
        distances, frequencies = np.fmax(vectors.distances[index], 0), vectors.value_frequencies[index].clip(1)
        log_frequencies = np.log(np.maximum(frequencies * frequency_scale, np.minimum(frequencies, 2)))
        information = np.interp(distances, DISTANCE_GRID, statistics.information).astype(np.float32)
        total_information += information * is_present[index]
        groups: dict[slice, Iterable[Any]] = {}
        groups[DISTANCE_FEATURES] = (
            2 * distances - 1,
            distances == 0,
            np.sqrt(distances),
            information / 6,
            (distances <= MAX_SAME_VALUE_DISTANCE) * (log_record_count - log_frequencies) / 6,
            log_frequencies / 3,
            (np.log(frequencies) - statistics.log_frequency) / 2,
        )
        if index in word_features:
            groups[WORD_FEATURES] = word_features[index] / np.float32(128)
        groups[TYPE_FEATURES] = (
            *(field.type in group for group in TYPE_GROUPS),
            isinstance(field.comparator, Days),
            field.part != "whole",
            field.is_list,
        )
        groups[COLUMN_FEATURES] = (
            statistics.information[0] / 6,
            (statistics.information[0] - log_record_count) / 4,
            statistics.fill_rate,
            min(len(field.depends_on), 2) / 2,
            importances[index] / importances.max(),
            importances[index] / importances.sum(),
            *(statistics.information[0] - np.interp(PROFILE_DISTANCES, DISTANCE_GRID, statistics.information)) / 3,
        )
        element_rows.append(FeatureRows.create_zeros(PARAMETER_FEATURES.stop, pair_count).add_groups(groups))
    shared: dict[slice, Iterable[Any]] = {}
    if None in word_features:
        shared[RECORD_WORD_FEATURES] = word_features[None] / np.float32(128)
    shared[TOTAL_FEATURES] = (
        np.clip(total_information - log_record_count, -15, 30) / 10,
        (importances[:, None] * is_present).sum(axis=0) / importances.sum(),
        np.log(is_present.sum(axis=0) + 0.5) / 2,
        None in word_features,
        table.is_linkage,
    )
    shared[TABLE_FEATURES] = (
        (min(log_record_count, 10) - 8) / 3,
        np.log(field_count) / 2,
        np.log(importances.sum() / log_record_count + 0.1),
    )
    shared_rows = FeatureRows.create_zeros(DIAGNOSTIC_FEATURES.stop, pair_count).add_groups(shared)
    return SetFeatures(element_rows, is_present, shared_rows)


def add_fellegi_sunter_features(
    features: SetFeatures, vectors: ComparisonVectors, parameters: FellegiSunterParameters, weights: FloatArray
) -> SetFeatures:
    """`weights` is `parameters.compute_weights(vectors)`."""
    element_rows = []
    columns = zip(
        vectors.fields, parameters.fields, vectors.compute_levels(), weights, features.element_rows, strict=True
    )
    for field, field_parameters, levels, field_weights, rows in columns:
        m, u = np.array(field_parameters.marginal_m), np.array(field_parameters.hard_negative_u)
        max_distances = np.array([*field.level_thresholds, 1])
        groups: FeatureGroups = {
            MATCH_WEIGHT_FEATURES: (
                np.clip(field_weights, -12, 12) / 5,
                (np.log(np.cumsum(m[::-1])[::-1]) / 3)[levels],
                (np.log(m / u) / 2)[levels],
            ),
            PARAMETER_FEATURES: (m[0], m[-1], m @ max_distances, u @ max_distances),
        }
        element_rows.append(rows.add_groups(groups))
    log_odds = parameters.sum_weights(weights)
    calibrated = parameters.calibration.calibrate_log_odds(log_odds)
    shared: FeatureGroups = {
        LOG_ODDS_FEATURES: (
            np.clip(calibrated, -12, 12) / 4,
            np.tanh(calibrated / 2),
            np.clip(log_odds, -30, 30) / 10,
            np.tanh(log_odds / 4),
        ),
        DIAGNOSTIC_FEATURES: parameters.diagnostics,
    }
    return SetFeatures(element_rows, features.is_present, features.shared_rows.add_groups(shared))
