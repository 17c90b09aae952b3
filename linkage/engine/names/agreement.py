"""Computes the similarity, and its reason, between each token of a name and each token of the other name."""

from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Indel, LCSseq, Levenshtein, Prefix
from rapidfuzz.process import cpdist

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, concatenate_ranges
from linkage.engine.names.batch import TokenBatch, get_lengths
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.letters import LetterCosts, StringArray
from linkage.engine.names.lexicon import WordRole
from linkage.engine.names.scripts import Script, encode_phonetic_forms

# Only identical tokens and aliases reach a similarity of 1.
ACCENT_SIMILARITY, HOMOPHONE_SIMILARITY, TRANSPOSITION_COST = 0.99, 0.97, 0.5
INITIAL_SIMILARITY, ABBREVIATION_SIMILARITY, JOIN_COST = 0.8, 0.8, 0.01
MIN_JOINED_SIMILARITY = 0.68
# Factors on the similarity when a pronunciation is ambiguous, and when both tokens are known places.
AMBIGUOUS_PRONUNCIATION_FACTOR, DISTINCT_PLACE_FACTOR = 0.8, 0.6
# Tokens with these roles agree by key or meaning only, never by edit distance.
EXACT_ROLES = (
    WordRole.NUMBER,
    WordRole.HOUSE,
    WordRole.FLAT,
    WordRole.POSTCODE,
    WordRole.STATE,
    WordRole.DIRECTION,
    WordRole.INITIAL,
)
MINOR_ROLES = (WordRole.PARTICLE, WordRole.LEGAL, WordRole.TITLE, WordRole.COURTESY, WordRole.UNIT, WordRole.IGNORED)


class LinkCandidates(NamedTuple):
    """Candidate links between a token span in the left name of a pair and a token span in its right name."""

    left: IntArray
    left_count: IntArray
    right: IntArray
    right_count: IntArray
    similarity: FloatArray
    reason: IntArray

    def filter(self, mask: BoolArray) -> LinkCandidates:
        return LinkCandidates._make(column[mask] for column in self)


def generate_link_candidates(batch: TokenBatch, costs: LetterCosts) -> LinkCandidates:
    left_tokens = np.flatnonzero((batch.name_index % 2 == 0) & (batch.role != WordRole.IGNORED))
    right_names = batch.name_index[left_tokens] + 1
    counts = batch.token_counts[right_names]
    left, right = _prune_token_pairs(
        batch, np.repeat(left_tokens, counts), concatenate_ranges(batch.token_offsets[right_names], counts)
    )
    similarity, reason = _compare_tokens(batch, costs, left, right)
    ones = np.ones_like(left)
    candidates = [LinkCandidates(left, ones, right, ones, similarity, reason)]
    # A token with an exact link is not compared with concatenations.
    has_exact_link = np.zeros(len(batch.tokens), bool)
    has_exact_link[left[similarity >= ACCENT_SIMILARITY]] = has_exact_link[right[similarity >= ACCENT_SIMILARITY]] = (
        True
    )
    span_start, single_token = np.append(left, right), np.append(right, left)
    span_start, count, single_token, similarity = _find_concatenations(
        batch, costs, span_start[~has_exact_link[single_token]], single_token[~has_exact_link[single_token]]
    )
    is_left, reason = span_start < single_token, np.full(len(single_token), LinkReason.JOINED)
    left_count, right_count = np.where(is_left, count, 1), np.where(is_left, 1, count)
    candidates.append(
        LinkCandidates(
            np.minimum(span_start, single_token),
            left_count,
            np.maximum(span_start, single_token),
            right_count,
            similarity,
            reason,
        )
    )
    return LinkCandidates(*map(np.concatenate, zip(*candidates, strict=True)))


def compare_strings(scorer: Any, left: StringArray, right: StringArray) -> FloatArray:
    return cpdist(left.tolist(), right.tolist(), scorer=scorer, dtype=np.float64)


def _prune_token_pairs(batch: TokenBatch, left: IntArray, right: IntArray) -> tuple[IntArray, IntArray]:
    """Link a token that occurs once in each name to itself only, and drop its other comparisons."""
    is_equal = batch.key_code[left] == batch.key_code[right]
    equal_counts = np.bincount(np.append(left[is_equal], right[is_equal]), minlength=len(batch.tokens))
    is_unique_match = (
        is_equal & (equal_counts[left] == 1) & (equal_counts[right] == 1) & (batch.role[left] == batch.role[right])
    )
    is_excluded = batch.role == WordRole.IGNORED
    is_excluded[left[is_unique_match]] = is_excluded[right[is_unique_match]] = True
    is_retained = is_unique_match | ~(is_excluded[left] | is_excluded[right])
    return left[is_retained], right[is_retained]


def _compare_tokens(
    batch: TokenBatch, costs: LetterCosts, left: IntArray, right: IntArray
) -> tuple[FloatArray, IntArray]:
    similarity, reason = np.zeros(len(left)), np.full(len(left), LinkReason.CONFLICT.value)

    def update_if_higher(indices: IntArray, value: Any, link_reason: Any) -> None:
        is_higher = value > similarity[indices]
        similarity[indices[is_higher]] = np.broadcast_to(value, is_higher.shape)[is_higher]
        reason[indices[is_higher]] = np.broadcast_to(link_reason, is_higher.shape)[is_higher]

    is_equal = batch.key_code[left] == batch.key_code[right]
    update_if_higher(np.flatnonzero(is_equal), 1, LinkReason.SAME)
    is_regular = ~batch.has_role(*EXACT_ROLES, *MINOR_ROLES)
    is_fuzzy = ~batch.has_role(*EXACT_ROLES)
    is_same_script = batch.script[left] == batch.script[right]

    indices = np.flatnonzero(~is_equal & is_fuzzy[left] & is_fuzzy[right] & (is_regular[left] | is_regular[right]))
    left_tokens, right_tokens = left[indices], right[indices]
    # The weighted edit distance is slow, so long names use it only for tokens with similar consonant skeletons.
    is_short_pair = (
        batch.token_counts[batch.name_index[left_tokens]] * batch.token_counts[batch.name_index[right_tokens]] <= 4
    )
    has_similar_skeleton = (
        compare_strings(Indel.normalized_similarity, batch.skeleton[left_tokens], batch.skeleton[right_tokens]) >= 0.5
    )
    indices = indices[
        has_similar_skeleton
        | is_short_pair
        | (batch.consonant_count[left_tokens] + batch.consonant_count[right_tokens] <= 2)
        & is_regular[left_tokens]
        & is_regular[right_tokens]
    ]
    spelling = np.where(is_same_script[indices], LinkReason.SPELLING, LinkReason.TRANSLITERATION)
    update_if_higher(indices, _compute_spelling_similarities(batch, costs, left[indices], right[indices]), spelling)

    indices = np.flatnonzero(~is_equal & (batch.first_letter[left] == batch.first_letter[right]))
    left_tokens, right_tokens = left[indices], right[indices]
    is_initial = batch.role == WordRole.INITIAL
    update_if_higher(
        indices[
            is_initial[left_tokens] & is_regular[right_tokens] | is_initial[right_tokens] & is_regular[left_tokens]
        ],
        INITIAL_SIMILARITY,
        LinkReason.INITIAL,
    )
    update_if_higher(
        indices[is_initial[left_tokens] & is_initial[right_tokens]], HOMOPHONE_SIMILARITY, LinkReason.TRANSLITERATION
    )
    indices = indices[
        is_regular[left_tokens]
        & is_regular[right_tokens]
        & is_same_script[indices]
        & (batch.script[left_tokens] <= Script.ALPHABET)
    ]
    update_if_higher(
        indices[_is_abbreviation(batch, left[indices], right[indices])],
        ABBREVIATION_SIMILARITY,
        LinkReason.ABBREVIATION,
    )

    indices = np.flatnonzero(~is_equal & batch.has_meaning[left] & batch.has_meaning[right])
    token_pairs = zip(left[indices].tolist(), right[indices].tolist(), strict=True)
    shared = [batch.tokens[first].meanings & batch.tokens[second].meanings for first, second in token_pairs]
    indices = indices[get_lengths(shared) > 0]
    value, link_reason = np.array([max(meanings)[:2] for meanings in shared if meanings]).reshape(-1, 2).T
    update_if_higher(
        indices,
        value,
        np.where(
            (link_reason == LinkReason.SPELLING) & ~is_same_script[indices], LinkReason.TRANSLITERATION, link_reason
        ),
    )

    # House 5 is not flat 5.
    is_house_or_flat = batch.has_role(WordRole.HOUSE, WordRole.FLAT)
    similarity[is_house_or_flat[left] & is_house_or_flat[right] & (batch.role[left] != batch.role[right])] = 0
    return similarity, reason


def _compute_spelling_similarities(
    batch: TokenBatch, costs: LetterCosts, left: IntArray, right: IntArray
) -> FloatArray:
    _, unique_indices, inverse = np.unique(
        batch.word_code[left] << 32 | batch.word_code[right], return_index=True, return_inverse=True
    )
    left, right = left[unique_indices], right[unique_indices]
    similarity = compute_phonetic_similarities(
        costs, batch.phonetic_form[left], batch.phonetic_form[right], batch.script[left], batch.script[right]
    )
    scripts = np.where(batch.script[left] == batch.script[right], batch.script[left], -1)
    similarity[(batch.is_ambiguous[left] | batch.is_ambiguous[right]) & (scripts < 0)] *= AMBIGUOUS_PRONUNCIATION_FACTOR

    # A transposition is one typing error, although its Levenshtein distance is 2.
    key_lengths = get_lengths(batch.key[left])
    rows = np.flatnonzero((scripts >= 0) & (key_lengths > 3) & (abs(batch.length[left] - batch.length[right]) <= 1))
    left_keys, right_keys = batch.key[left[rows]], batch.key[right[rows]]
    rows = rows[
        (compare_strings(OSA.distance, left_keys, right_keys) == 1)
        & (compare_strings(Levenshtein.distance, left_keys, right_keys) == 2)
    ]
    similarity[rows] = np.maximum(similarity[rows], 1 - TRANSPOSITION_COST / (key_lengths[rows] + 1))

    # Distinct known places, such as Ireland and Iceland, are not misspellings. Exonyms are linked by meaning.
    are_places = (scripts >= 0) & (batch.role[left] == WordRole.PLACE) & (batch.role[right] == WordRole.PLACE)
    similarity[are_places & (similarity < 0.93)] *= DISTINCT_PLACE_FACTOR

    # In Han and Hangul, homophones written with different characters are different names.
    rows = np.flatnonzero((scripts == Script.HAN) | (scripts == Script.HANGUL))
    character_similarity = compare_strings(Indel.normalized_similarity, batch.key[left[rows]], batch.key[right[rows]])
    similarity[rows] = np.minimum(similarity[rows], 0.45 + 0.4 * character_similarity)
    return similarity[inverse]


def compute_phonetic_similarities(
    costs: LetterCosts, left: StringArray, right: StringArray, left_script: IntArray, right_script: IntArray
) -> FloatArray:
    is_reversed = left_script > right_script
    scripts = np.where(left_script == right_script, Script.LATIN, np.maximum(left_script, right_script))
    similarity = costs.compute_similarities(
        np.where(is_reversed, right, left), np.where(is_reversed, left, right), scripts
    )
    similarity[left == right] = 1
    return similarity * HOMOPHONE_SIMILARITY * (left != "")


def _is_abbreviation(batch: TokenBatch, left: IntArray, right: IntArray) -> Any:
    """Return whether the shorter token is a prefix of the longer (Tech) or a contraction without vowels (Mgmt)."""
    shorter = np.where(batch.length[left] < batch.length[right], left, right)
    short_keys, long_keys = batch.key[shorter], batch.key[left + right - shorter]
    short_lengths = get_lengths(short_keys)
    is_prefix = (compare_strings(Prefix.similarity, short_keys, long_keys) == short_lengths) & (short_lengths >= 3)
    is_contraction = (batch.consonant_count[shorter] == batch.length[shorter]) & (
        compare_strings(LCSseq.similarity, short_keys, long_keys) == short_lengths
    )
    return (is_prefix | is_contraction) & (get_lengths(long_keys) - short_lengths >= 3)


def _find_concatenations(
    batch: TokenBatch, costs: LetterCosts, start: IntArray, single_token: IntArray
) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Find spans of 2 to 4 tokens from `start` whose concatenation is similar to `single_token`."""
    is_joinable = ~batch.has_role(WordRole.IGNORED, WordRole.NUMBER, WordRole.FLAT)
    has_next = np.append(is_joinable[1:] & (batch.token_index[1:] > 0), False)
    has_same_onset = (batch.first_consonant[start] == batch.first_consonant[single_token]) | (
        batch.consonant_count[start] == 0
    )
    has_same_onset |= batch.token_counts[batch.name_index[single_token]] == 1
    mask = has_same_onset & is_joinable[start] & is_joinable[single_token] & (batch.length[single_token] > 1)
    start, single_token = start[mask], single_token[mask]
    spans, phonetic_form, skeleton = [], batch.phonetic_form[start], batch.skeleton[start]
    for count in (2, 3, 4):
        mask = has_next[start + count - 2] & (get_lengths(skeleton) <= batch.consonant_count[single_token] + 1)
        start, single_token = start[mask], single_token[mask]
        phonetic_form = phonetic_form[mask] + batch.phonetic_form[start + count - 1]
        skeleton = skeleton[mask] + batch.skeleton[start + count - 1]
        is_similar = compare_strings(Indel.normalized_similarity, skeleton, batch.skeleton[single_token]) >= 0.58
        spans.append(
            (start[is_similar], np.full(is_similar.sum(), count), single_token[is_similar], phonetic_form[is_similar])
        )
    start, counts, single_token, phonetic_forms = map(np.concatenate, zip(*spans, strict=True))
    phonetic_forms = np.fromiter(encode_phonetic_forms(phonetic_forms), object, len(phonetic_forms))
    similarity = (
        compute_phonetic_similarities(
            costs, phonetic_forms, batch.phonetic_form[single_token], batch.script[start], batch.script[single_token]
        )
        - JOIN_COST
    )
    is_accepted = np.where(
        batch.has_role(*EXACT_ROLES)[single_token],
        phonetic_forms == batch.phonetic_form[single_token],
        similarity >= MIN_JOINED_SIMILARITY,
    )
    return start[is_accepted], counts[is_accepted], single_token[is_accepted], similarity[is_accepted]
