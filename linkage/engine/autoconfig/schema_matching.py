"""Schema matching: finds the corresponding columns of any number of sources."""

from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest
from math import log, prod

import numpy as np
import polars as pl

# SciPy is slow to import, and a single source does not need it here.
lazy from scipy.sparse import csr_matrix

from linkage.engine.arrays import BoolArray, FloatArray, factorize_series
from linkage.engine.autoconfig.type_inference import ColumnProfile
from linkage.engine.data.schema import FieldType
from linkage.engine.parallel import parallel_map
from linkage.engine.preprocessing.encoding import CONTEXT_DEPENDENT_TYPES
from linkage.engine.preprocessing.normalizers import normalize_values

MIN_COLUMN_SIMILARITY = 0.45
TYPES_BY_GENERALITY: tuple[FieldType, ...] = (
    "coordinates",
    "country",
    "address",
    "date",
    "phone",
    "postcode",
    "number",
    "person",
    "organisation",
    "text",
    "given_name",
)
NAME_PART_TYPES = ("given_name", "surname")
TERM_SAMPLE_SIZE = 1000
# A column of these types and below this mean word count may correspond to several columns of another source.
WHOLE_TYPES, MAX_WHOLE_WORD_COUNT = ("person", "address", "text"), 9
# The columns that share the most words with such a column are tried as its parts, and must raise the similarity.
MAX_PART_CANDIDATES, MIN_PART_GAIN = 6, 0.1


@dataclass(frozen=True)
class ColumnMatch:
    """Corresponding columns, by the index of each source that has them."""

    profiles: dict[int, ColumnProfile]

    @property
    def first(self) -> ColumnProfile:
        return self.profiles[min(self.profiles)]

    @property
    def type(self) -> FieldType:
        """The most general of the inferred types."""
        types = {profile.type for profile in self.profiles.values()}
        return next((field_type for field_type in TYPES_BY_GENERALITY if field_type in types), self.first.type)

    @property
    def pair_fill_rate(self) -> float:
        """The probability that both values of a pair are present, in the two sources where that is highest."""
        fill_rates = sorted(profile.fill_rate for profile in self.profiles.values())
        return prod(fill_rates[-2:]) if len(fill_rates) > 1 else fill_rates[0] ** 2

    @property
    def information_content(self) -> float:
        """The negative log collision probability, times `pair_fill_rate`."""
        collision_probability = max(profile.collision_probability for profile in self.profiles.values())
        return -log(max(collision_probability, 1e-4)) * self.pair_fill_rate

    def get_source_columns(self, source_count: int) -> list[list[str]]:
        return [self.profiles[index].columns if index in self.profiles else [] for index in range(source_count)]


def normalize_samples(profiles: list[ColumnProfile]) -> pl.DataFrame:
    """Return a sample of each profile's normalized values, with its `index`. Columns of one type form one batch."""
    batches = defaultdict(list)
    for index, profile in enumerate(profiles):
        batches[profile.type, index if profile.type in CONTEXT_DEPENDENT_TYPES else None].append(index)

    def normalize_batch(indices: list[int]) -> pl.DataFrame:
        samples = [profiles[index].values[:TERM_SAMPLE_SIZE] for index in indices]
        values = normalize_values(pl.concat(samples, rechunk=True), profiles[indices[0]].type)
        return pl.DataFrame({"index": np.repeat(indices, list(map(len, samples))), "value": values})

    return pl.concat(parallel_map(normalize_batch, batches.values())).drop_nulls()


def compute_overlaps(profiles: list[ColumnProfile]) -> FloatArray:
    """Return three matrices over `profiles`: the overlap of their words, of word prefixes and of value shapes.

    An overlap is the Bhattacharyya coefficient: 1 for identical distributions, 0 for disjoint ones.
    """
    samples, value = normalize_samples(profiles), pl.col("value")
    words = samples.with_columns(value.str.split(" ").list.head(30)).explode("value").drop_nulls()
    shapes = samples.with_columns(
        value.str.head(60).str.replace_all("[a-z]+", "a").str.replace_all("[0-9]", "9").str.head(12)
    )

    def compute_overlap(terms: pl.DataFrame) -> FloatArray:
        (codes, distinct_terms), rows = factorize_series(terms["value"]), terms["index"].to_numpy()
        roots = csr_matrix((1 / np.bincount(rows)[rows], (rows, codes)), (len(profiles), len(distinct_terms))).sqrt()
        return (roots @ roots.T).toarray()

    return np.array(list(parallel_map(compute_overlap, (words, words.with_columns(value.str.head(3)), shapes))))


def score_column_pairs(profiles: list[ColumnProfile], overlaps: FloatArray) -> FloatArray:
    """Return the similarity of every two of `profiles`, from their values, types and headers."""

    def mark_equal(values: list[str | None]) -> BoolArray:
        codes = factorize_series(pl.Series(values, dtype=pl.String))[0]
        return (codes == codes[:, None]) & (codes >= 0)

    types = np.array([profile.type for profile in profiles])
    is_full_name_and_part = np.outer(types == "person", np.isin(types, NAME_PART_TYPES))
    type_scores = (0.15 + 0.35 * (types == "date")) * (types == types[:, None])
    header_scores = np.maximum(
        0.6 * mark_equal([profile.normalized_header for profile in profiles]),
        0.3 * mark_equal([profile.header_hint for profile in profiles]),
    )
    value_scores = np.tensordot([0.6, 0.3, 0.15], overlaps, 1)
    return value_scores + type_scores + 0.3 * (is_full_name_and_part | is_full_name_and_part.T) + header_scores


def group_columns(columns: list[tuple[int, ColumnProfile]], scores: FloatArray) -> list[ColumnMatch]:
    """Merge the groups of the most similar columns first, while no group has two columns of one source."""
    groups, group_ids = [dict([column]) for column in columns], list(range(len(columns)))
    similar_pairs = np.argwhere(np.triu(scores, 1) >= MIN_COLUMN_SIMILARITY)
    for left, right in similar_pairs[np.argsort(-scores[*similar_pairs.T], kind="stable")].tolist():
        left_id, right_id = sorted((group_ids[left], group_ids[right]))
        if groups[left_id].keys().isdisjoint(groups[right_id]):
            groups[left_id] |= groups[right_id]
            group_ids = [left_id if group_id == right_id else group_id for group_id in group_ids]
    return [ColumnMatch(dict(sorted(groups[group_id].items()))) for group_id in sorted(set(group_ids))]


def extend_with_parts(part: ColumnProfile, candidates: list[ColumnProfile], whole: ColumnProfile) -> ColumnProfile:
    """Add `candidates` to `part` while it gets closer to `whole`, a full name or address."""
    joined, selected = part, list[ColumnProfile]()
    while len(selected) < len(candidates) and joined.mean_word_count + 0.5 < whole.mean_word_count:
        remaining = [candidate for candidate in candidates if candidate not in selected]
        options = [joined, *(part.concatenate(*selected, candidate) for candidate in remaining)]
        length_differences = np.abs([option.mean_word_count - whole.mean_word_count for option in options])
        similarities = compute_overlaps([whole, *options])[:, 0, 1:].mean(axis=0) - length_differences / 10
        if similarities.max() < similarities[0] + MIN_PART_GAIN:
            break
        joined = options[similarities.argmax()]
        selected.append(remaining[similarities.argmax() - 1])
    return joined


def match_columns(source_profiles: list[list[ColumnProfile]]) -> list[ColumnMatch]:
    """Return the groups of corresponding columns. A column without a counterpart is a group of its own.

    Where one source has a full name or address and another has its parts, the parts are concatenated.
    """
    columns = [(index, profile) for index, profiles in enumerate(source_profiles) for profile in profiles]
    if len(source_profiles) == 1:
        return [ColumnMatch(dict([column])) for column in columns]
    profiles = [profile for _, profile in columns]
    overlaps, column_indices = compute_overlaps(profiles), {profile: index for index, profile in enumerate(profiles)}
    matches, joined_parts = group_columns(columns, score_column_pairs(profiles, overlaps)), set[ColumnProfile]()

    def join_parts(match: ColumnMatch) -> ColumnMatch:
        whole_index, whole = max(match.profiles.items(), key=lambda item: item[1].mean_word_count)
        if whole.type not in WHOLE_TYPES or whole.mean_word_count >= MAX_WHOLE_WORD_COUNT:
            return match
        shared_words, joined_profiles = overlaps[:2, column_indices[whole]].sum(axis=0), {}
        for index, part in match.profiles.items():
            unpaired = (other.profiles.get(index) for other in matches if whole_index not in other.profiles)
            candidates = [profile for profile in unpaired if profile and profile not in joined_parts]
            candidates = nlargest(
                MAX_PART_CANDIDATES, candidates, key=lambda profile: shared_words[column_indices[profile]]
            )
            joined_profiles[index] = joined = extend_with_parts(part, candidates, whole)
            joined_parts.update(profile for profile in candidates if profile.columns[0] in joined.columns)
        return ColumnMatch(joined_profiles)

    joined_matches = [
        join_parts(match) if joined_parts.isdisjoint(match.profiles.values()) else match for match in matches
    ]
    return [match for match in joined_matches if not joined_parts.issuperset(match.profiles.values())]
