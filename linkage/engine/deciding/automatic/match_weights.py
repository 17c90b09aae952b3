"""Fellegi-Sunter match weights, estimated by EM that starts from, and stays near, the initial network's scores.

m and u may vary with a field's context: how far the fields that it depends on agree. That keeps a shared city from
counting again at a shared postcode.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray, sigmoid
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.strings import Tokens
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.deciding.automatic.calibration import Calibration
from linkage.engine.deciding.automatic.sampling import RecordSample
from linkage.engine.registry import Settings

# Context 0 means that the fields depended on are missing. The others are bands of their agreement: first where one of
# them disagrees, then where none does.
CONTEXT_BOUNDS, MIN_DISAGREEMENT_DISTANCE = (0.1, 0.45, 0.8), 0.36
CONTEXT_COUNT = 1 + 2 * (len(CONTEXT_BOUNDS) + 1)
# Per context, the weight of m in the prior of u: a field adds little where the fields that it depends on agree.
DEPENDENCE_PRIOR = np.array([0, *[0, 0.1, 0.3, 0.5] * 2])[:, None]
# The strength of each prior, in pairs.
M_PSEUDO_COUNT, U_PSEUDO_COUNT, CONTEXT_PSEUDO_COUNT = 10, 50, 5
# Value frequencies adjust the weight only up to this distance.
MAX_SAME_VALUE_DISTANCE = 0.25
ITERATION_COUNT, MAX_LOG_ODDS = 4, 8
# A pair informs a field's m as far as its other fields reach these log odds without it. Otherwise EM can drift to
# households: each disagreement, in given name and in birth date, would excuse the other.
SUPPORTING_LOG_ODDS, MIN_SUPPORT = 2, 0.05


class FieldParameters(Settings):
    """The lists have one element per comparison level; `m` and `u` have a row of them per context."""

    information: list[float]
    """The negative logarithm of the fraction of all pairs that agree at least so closely."""
    m: list[list[float]]
    u: list[list[float]]
    marginal_m: list[float]
    hard_negative_u: list[float]
    """The distribution among the non-matches that score nearly as high as matches."""
    typical_frequencies: list[float]
    """The mean number of other records with a value on which matches agree; 0 where no adjustment applies."""

    @cached_property
    def weight_tables(self) -> tuple[FloatArray, ...]:
        """For each cell of `TableIndex`: log(m / u), and the slope and intercept of u's factor by value frequency."""
        u, typical_frequencies = np.array(self.u), np.array(self.typical_frequencies)
        # Only the coincidental part of u grows with a value's frequency, not the part that dependence explains.
        coincidental_fractions = np.minimum(u[0] / u, 1) * (typical_frequencies > 0)
        tables = (
            np.append(np.log(_compute_monotonic_ratios(np.array(self.m), u)), 0),
            np.append(coincidental_fractions / np.maximum(typical_frequencies, 1), 0),
            np.append(1 - coincidental_fractions, 1),
        )
        return tuple(table.astype(np.float32) for table in tables)


@dataclass(frozen=True)
class TableIndex:
    """Each pair's cell in a context × level table of one field. A missing value is in an extra, last cell."""

    cells: IntArray
    frequencies: FloatArray
    level_count: int

    def sum_weights(self, weights: FloatArray) -> FloatArray:
        """Return the table of the sums of `weights`, which belong to the first pairs."""
        size = CONTEXT_COUNT * self.level_count
        sums = np.bincount(self.cells[: len(weights)], weights, size + 1)
        return sums[:size].reshape(CONTEXT_COUNT, -1).astype(float)


class FellegiSunterParameters(Settings):
    prior: float
    """The log odds that a random pair is a match."""
    fields: list[FieldParameters]
    diagnostics: list[float] = []
    """Signs of whether the fit is sound. See `_diagnose_fit`."""
    calibration: Calibration = Calibration()

    def compute_weights(self, vectors: ComparisonVectors) -> FloatArray:
        """Return field_count × pair_count match weights, in natural logarithms."""
        indexes = _index_tables(vectors, [parameters.information for parameters in self.fields])
        return np.array(list(map(_compute_field_weights, self.fields, indexes, strict=True)))

    def sum_weights(self, weights: FloatArray) -> FloatArray:
        """Return each pair's log odds."""
        return self.prior + weights.sum(axis=0, dtype=float)


def estimate_parameters(sample: RecordSample, initial_log_odds: FloatArray) -> FellegiSunterParameters:
    """`initial_log_odds` has one element per candidate of `sample`."""
    vectors, candidate_count = sample.vectors, sample.candidate_count
    information = [
        _estimate_information(field, levels, sample.background_weights)
        for field, levels in zip(vectors.fields, vectors.compute_levels(), strict=True)
    ]
    indexes = _index_tables(vectors, information)
    probability, log_odds = sigmoid(initial_log_odds), initial_log_odds
    field_arguments = list(zip(vectors.fields, indexes, information, strict=True))
    supports: FloatArray = np.ones(len(indexes))
    for _ in range(ITERATION_COUNT):
        match_weights, non_match_weights = sample.weight_by_record(probability), sample.background_weights.copy()
        non_match_weights[:candidate_count] *= 1 - probability
        closeness = np.exp(np.minimum(np.maximum(log_odds, initial_log_odds) / 2 + 1, 0))
        hard_negative_weights = closeness * sample.weight_by_record(probability, 1 - probability)
        fields = [
            _maximize_likelihood(*arguments, match_weights * support, non_match_weights, hard_negative_weights)
            for arguments, support in zip(field_arguments, supports, strict=True)
        ]
        prior = float(np.log((match_weights.sum() + 0.5) / (sample.pair_space.pair_count + 1)))
        field_weights = np.array(list(map(_compute_field_weights, fields, indexes, strict=True)))[:, :candidate_count]
        log_odds = prior + field_weights.sum(axis=0)
        probability = sigmoid(np.clip([initial_log_odds, log_odds], -MAX_LOG_ODDS, MAX_LOG_ODDS).mean(axis=0))
        supports = MIN_SUPPORT + sigmoid(log_odds - field_weights - SUPPORTING_LOG_ODDS)
    diagnostics = _diagnose_fit(sample, sigmoid(initial_log_odds), sigmoid(log_odds), hard_negative_weights.sum())
    calibration = Calibration.from_scores(log_odds, initial_log_odds, sample)
    return FellegiSunterParameters(prior=prior, fields=fields, diagnostics=diagnostics, calibration=calibration)


def _diagnose_fit(
    sample: RecordSample, initial: FloatArray, estimated: FloatArray, hard_negative_count: float
) -> list[float]:
    """Return the match rate, the overlap of EM with the initial network, the hard-negative rate and the sharpness."""
    upper = np.maximum(initial, estimated)
    match_count = sample.weight_by_record(np.sqrt(initial * estimated)).sum()
    diagnostics = [
        np.log((match_count + 1) / (sample.pair_space.record_count + 1)) / 3,
        (sample.weight_by_record(upper, np.minimum(initial, estimated)).sum() + 1)
        / (sample.weight_by_record(upper).sum() + 2),
        np.log((hard_negative_count + 1) / (match_count + 1)) / 3,
        (sample.weight_by_record(estimated, estimated**2).sum() + 1) / (sample.weight_by_record(estimated).sum() + 2),
    ]
    return list(map(float, diagnostics))


def _get_priors(field: Field) -> tuple[FloatArray, FloatArray]:
    """Return the m and u that are typical of the field's kind."""
    near_level_count = len(field.level_thresholds) - 1
    exact_m, exact_u = (0.3, 0.002) if isinstance(field.comparator, Tokens) else (0.7, 0.005)
    if field.type in ("category", "sex", "name_suffix"):
        exact_m, exact_u = 0.85, 0.3
    near_m = np.linspace(3, 1, near_level_count) * (0.95 - exact_m) / max(2 * near_level_count, 1)
    m = np.array([exact_m, *near_m, 0.05])
    u = np.array([exact_u, *np.geomspace(0.001, 0.02, near_level_count), 1 - exact_u])
    return m / m.sum(), u / u.sum()


def _smooth_counts(counts: FloatArray, prior: FloatArray, pseudo_count: float) -> FloatArray:
    return (counts + pseudo_count * prior) / (counts.sum(axis=-1, keepdims=True) + pseudo_count)


def _estimate_information(field: Field, levels: IntArray, weights: FloatArray) -> list[float]:
    counts = np.bincount(levels + 1, weights, len(field.level_thresholds) + 2)[1:].astype(float)
    return (-np.log(np.cumsum(_smooth_counts(counts, _get_priors(field)[1], U_PSEUDO_COUNT)))).tolist()


def _maximize_likelihood(
    field: Field,
    index: TableIndex,
    information: list[float],
    match_weights: FloatArray,
    non_match_weights: FloatArray,
    hard_negative_weights: FloatArray,
) -> FieldParameters:
    prior_m, prior_u = _get_priors(field)
    m_counts, u_counts = index.sum_weights(match_weights), index.sum_weights(non_match_weights)
    marginal_m = _smooth_counts(m_counts.sum(axis=0), prior_m, M_PSEUDO_COUNT)
    m = _smooth_counts(m_counts, marginal_m, M_PSEUDO_COUNT)
    # A level of near agreement that is too rare for the uniform sample counts as a tenth of one sampled pair.
    unsampled_counts = 0.1 * (non_match_weights.max(initial=1) - 1) * (np.arange(index.level_count) > 0)
    marginal_u = _smooth_counts(u_counts.sum(axis=0) + unsampled_counts, prior_u, U_PSEUDO_COUNT)
    u = _smooth_counts(u_counts, DEPENDENCE_PRIOR * m + (1 - DEPENDENCE_PRIOR) * marginal_u, CONTEXT_PSEUDO_COUNT)
    # Dependence only makes agreement more probable, whatever a small sample suggests.
    u[:, :-1] = np.maximum(u[:, :-1], marginal_u[:-1])
    u[0] = marginal_u
    frequency_sums = index.sum_weights(match_weights * index.frequencies[: len(match_weights)]).sum(axis=0)
    is_same_value = np.array([*field.level_thresholds, 1]) <= MAX_SAME_VALUE_DISTANCE
    hard_negative_counts = index.sum_weights(hard_negative_weights).sum(axis=0)
    return FieldParameters(
        information=information,
        m=m.tolist(),
        u=u.tolist(),
        marginal_m=marginal_m.tolist(),
        hard_negative_u=_smooth_counts(hard_negative_counts, (marginal_m + prior_u) / 2, M_PSEUDO_COUNT).tolist(),
        typical_frequencies=((frequency_sums + 1) / (m_counts.sum(axis=0) + 1) * is_same_value).tolist(),
    )


def _index_tables(vectors: ComparisonVectors, information: Sequence[Sequence[float]]) -> list[TableIndex]:
    levels, names = vectors.compute_levels(), [field.name for field in vectors.fields]
    indexes = []
    for field_index, field in enumerate(vectors.fields):
        level_count, contexts = len(information[field_index]), np.zeros(len(vectors), np.int16)
        if parents := [names.index(name) for name in field.depends_on]:
            agreement = sum(np.array([*information[parent], 0], np.float32)[levels[parent]] for parent in parents)
            max_agreement = sum(information[parent][0] for parent in parents)
            has_disagreement = (vectors.distances[parents] > MIN_DISAGREEMENT_DISTANCE).any(axis=0)
            contexts += 1 + np.int16(len(CONTEXT_BOUNDS) + 1) * ~has_disagreement
            for bound in CONTEXT_BOUNDS:
                contexts += agreement > bound * max_agreement
            contexts *= levels[parents].max(axis=0) >= 0
        cells = contexts * level_count + levels[field_index]
        cells = np.where(levels[field_index] < 0, CONTEXT_COUNT * level_count, cells).astype(np.intp)
        indexes.append(TableIndex(cells, np.maximum(vectors.value_frequencies[field_index] - 1, 1), level_count))
    return indexes


def _compute_field_weights(parameters: FieldParameters, index: TableIndex) -> FloatArray:
    weights, slopes, intercepts = (table.take(index.cells) for table in parameters.weight_tables)
    return weights - np.log(slopes * index.frequencies + intercepts)


def _compute_monotonic_ratios(m: FloatArray, u: FloatArray) -> FloatArray:
    """Return m / u by isotonic regression, so that closer agreement never has a lower weight."""
    m_sums, u_sums = (np.cumsum(np.pad(table, ((0, 0), (1, 0))), axis=1) for table in (m, u))
    m_spans, u_spans = (sums[:, None, 1:] - sums[:, :-1, None] for sums in (m_sums, u_sums))
    is_span = np.triu(np.ones(m_spans.shape[1:], bool))
    ratios = np.where(is_span, np.maximum(m_spans, 1e-15) / np.maximum(u_spans, 1e-18), 0)
    max_ratios = np.maximum.accumulate(ratios[:, :, ::-1], axis=2)[:, :, ::-1]
    return np.where(is_span, max_ratios, np.inf).min(axis=1)
