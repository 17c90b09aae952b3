"""Computes the model's features from a token alignment. Feature names are stored in tuned configurations."""

import numpy as np
from rapidfuzz.distance import Indel

from linkage.engine.arrays import BoolArray, FloatArray
from linkage.engine.names.agreement import compare_strings
from linkage.engine.names.alignment import (
    MAX_MINOR_WEIGHT,
    MIN_AGREEMENT_SIMILARITY,
    MIN_LINK_SIMILARITY,
    MIN_MAJOR_WEIGHT,
    Alignment,
)
from linkage.engine.names.batch import TokenBatch, is_enum_member
from linkage.engine.names.config import DifferenceWeights
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.lexicon import WordRole
from linkage.engine.names.scripts import Script

Features = dict[str, FloatArray]

# The difference type, and so the configured weight, of each link reason.
REASONS_BY_DIFFERENCE_TYPE = {
    "spelling": (LinkReason.SPELLING, LinkReason.JOINED),
    "script": (LinkReason.TRANSLITERATION,),
    "nickname": (LinkReason.NICKNAME, LinkReason.TRANSLATION),
    "initials": (LinkReason.INITIAL, LinkReason.ABBREVIATION, LinkReason.ACRONYM),
    "missing": (LinkReason.MISSING, LinkReason.IGNORED),
    "conflict": (LinkReason.CONFLICT,),
}
# A conflict occurs when both names have an unmatched token with one of these roles.
CONFLICT_ROLES = {
    "number": WordRole.NUMBER,
    "initial": WordRole.INITIAL,
    "form of address": WordRole.COURTESY,
    "legal form": WordRole.LEGAL,
    "place": WordRole.PLACE,
    "qualifier": WordRole.QUALIFIER,
    "generic word": WordRole.GENERIC,
    "house number": WordRole.HOUSE,
    "unit": WordRole.FLAT,
    "postcode": WordRole.POSTCODE,
    "state": WordRole.STATE,
    "direction": WordRole.DIRECTION,
    "kind of street": WordRole.STREET,
}
CONTEXT_FEATURES = (
    "two_scripts",
    "han",
    "syllables",
    "unwritten_vowels",
    "words_min",
    "words_max",
    "shortened",
    "nickname",
)


def get_conflict_feature_name(role_label: str) -> str:
    return f"same_{role_label.replace(' ', '_')}"


def compute_token_losses(alignment: Alignment, weights: DifferenceWeights) -> FloatArray:
    """Return each token's loss, from 0 (agrees) to 1 (unlinked), times the weight of its difference type."""
    factor = np.ones(len(LinkReason))
    for difference_type, reasons in REASONS_BY_DIFFERENCE_TYPE.items():
        factor[list(reasons)] = getattr(weights, difference_type)
    return np.minimum((1 - alignment.similarity) / (1 - MIN_LINK_SIMILARITY), 1) * factor[alignment.reason]


def compute_agreement_features(alignment: Alignment, weights: DifferenceWeights) -> Features:
    """Return the features that increase with agreement. Models constrain their coefficients to be non-negative."""
    batch, loss = alignment.batch, compute_token_losses(alignment, weights)
    weight, agreement = batch.weight, np.maximum(1 - loss, 0)
    is_distinctive = batch.has_role(WordRole.NAME, WordRole.COMMON)
    is_major = weight > MIN_MAJOR_WEIGHT
    total_loss = batch.sum_by_name(weight * loss)
    coverage = 1 - total_loss / np.maximum(batch.sum_by_name(weight), 1e-9)
    distinctive_weight = batch.sum_by_name(weight * is_distinctive)
    distinctive_coverage = np.where(
        distinctive_weight > 0,
        1 - batch.sum_by_name(weight * loss * is_distinctive) / np.maximum(distinctive_weight, 1e-9),
        coverage,
    )
    first, last = _find_boundary_tokens(batch, is_major)
    is_spelling_link = alignment.has_reason(LinkReason.SPELLING, LinkReason.TRANSLITERATION, LinkReason.JOINED)
    per_name_features = {
        "covered": coverage,
        "distinctive_covered": distinctive_coverage,
        "little_lost": -np.log1p(total_loss),
        "weakest_word": -batch.max_by_name(loss * is_major),
        "first_word": -loss[first],
        "last_word": -loss[last],
    }
    features = {
        f"{name}_{aggregate.__name__}": aggregate(values, axis=1)
        for name, values in per_name_features.items()
        for aggregate in (np.min, np.max)
    }
    is_reordered, is_scrambled = detect_reordering(alignment)
    min_coverage = features["covered_min"]
    is_readable = batch.any_in_both_names(weight > 0)
    has_difference = batch.any_in_either_name((alignment.similarity < 1) & (batch.role != WordRole.IGNORED))
    features |= {
        "readable": is_readable * 1.0,
        "identical": (is_readable & ~has_difference & ~is_reordered) * 1.0,
        "agreed_letters": np.log1p(batch.sum_by_name(weight * agreement**2 * np.minimum(batch.length, 9)).min(axis=1)),
        "agreed_words": np.minimum(batch.sum_by_name(agreement**2 * is_major).min(axis=1), 4),
        "best_word": batch.max_by_name(agreement * np.minimum(weight / 0.75, 1)).min(axis=1),
        "best_rare_word": batch.max_by_name(agreement**2 * (batch.role == WordRole.NAME) * weight).min(axis=1),
        "few_edits": -np.log1p(batch.sum_by_name(loss * is_spelling_link * is_major * (batch.length + 1)).min(axis=1)),
        "few_misspellings": -batch.sum_by_name(loss * is_major * alignment.has_reason(LinkReason.SPELLING)).min(axis=1),
        "acronym": batch.max_by_name(agreement * alignment.has_reason(LinkReason.ACRONYM)).min(axis=1),
        "in_order": -weights.order * is_reordered,
        "not_scrambled": -weights.order * is_scrambled,
        "whole_letters": np.maximum(_compare_concatenated(batch, "phonetic_form"), min_coverage),
        "whole_consonants": np.maximum(_compare_concatenated(batch, "skeleton"), min_coverage),
        "exact_word": batch.any_in_both_names(is_major & (loss <= 0.085)) * 1.0,
        "given_name_in_full": -weights.initials * (alignment.reason[first] == LinkReason.INITIAL).any(axis=1),
        "not_other_names": -weights.spelling * _has_distinct_known_names(alignment),
        "same_gender": -weights.spelling * _has_gender_difference(alignment),
        "no_extra_number": -weights.missing * _has_unlinked_role(alignment, WordRole.NUMBER, WordRole.HOUSE),
        "no_extra_qualifier": -weights.missing * _has_unlinked_role(alignment, WordRole.QUALIFIER),
    }
    return features | {
        get_conflict_feature_name(role_label): -weights.conflict * has_conflict
        for role_label, has_conflict in detect_role_conflicts(alignment).items()
    }


def compute_context_features(alignment: Alignment) -> Features:
    """Return the features that describe the type of pair. Their coefficients can have either sign."""
    batch = alignment.batch
    scripts = batch.max_by_name(batch.script)
    other_script = np.where(scripts[:, 0] != scripts[:, 1], scripts.max(axis=1), 0)
    log_word_counts = np.log1p(batch.sum_by_name(batch.weight > 0.3))
    return {
        "two_scripts": (other_script > 0) * 1.0,
        "han": (other_script == Script.HAN) * 1.0,
        "syllables": np.isin(other_script, (Script.KANA, Script.HANGUL, Script.THAI)) * 1.0,
        "unwritten_vowels": (other_script >= Script.HEBREW) * 1.0,
        "words_min": np.minimum(log_word_counts.min(axis=1), 2),
        "words_max": np.minimum(log_word_counts.max(axis=1), 2.5),
        "nickname": batch.any_in_either_name(alignment.has_reason(LinkReason.NICKNAME) & (alignment.similarity > 0.9))
        * 1.0,
        "shortened": batch.any_in_either_name(alignment.has_reason(LinkReason.INITIAL, LinkReason.ABBREVIATION)) * 1.0,
    }


def detect_difference_types(alignment: Alignment) -> dict[str, BoolArray]:
    batch = alignment.batch
    reason = np.where(
        (alignment.partner >= 0) & (alignment.similarity < MIN_AGREEMENT_SIMILARITY),
        LinkReason.CONFLICT,
        alignment.reason,
    )
    is_counted = (batch.weight > MAX_MINOR_WEIGHT) & (alignment.similarity < 1)
    flags = {
        difference_type: batch.any_in_either_name(is_enum_member(reason, reasons) & is_counted)
        for difference_type, reasons in REASONS_BY_DIFFERENCE_TYPE.items()
    }
    scripts = batch.max_by_name(batch.script)
    return flags | {"order": detect_reordering(alignment)[0], "script": scripts[:, 0] != scripts[:, 1]}


def detect_role_conflicts(alignment: Alignment) -> dict[str, BoolArray]:
    batch = alignment.batch
    unmatched_roles = np.bitwise_or.reduceat(
        (alignment.similarity < MIN_AGREEMENT_SIMILARITY).astype(np.int64) << batch.role, batch.token_offsets
    )
    matched_roles = np.bitwise_or.reduceat(
        (alignment.similarity >= MIN_AGREEMENT_SIMILARITY).astype(np.int64) << batch.role, batch.token_offsets
    )
    # Legal forms do not conflict if one is shared, as in "Co., Ltd." and "Ltd. Inc."
    conflicting_roles = unmatched_roles[::2] & unmatched_roles[1::2] & ~(matched_roles[::2] & (1 << WordRole.LEGAL))
    return {role_label: conflicting_roles >> role & 1 == 1 for role_label, role in CONFLICT_ROLES.items()}


def detect_reordering(alignment: Alignment) -> tuple[BoolArray, BoolArray]:
    """Return whether the linked tokens are reordered, and whether by more than a rotation (surname first)."""
    batch = alignment.batch
    tokens = np.flatnonzero(
        (batch.name_index % 2 == 0) & (alignment.similarity >= MIN_AGREEMENT_SIMILARITY) & (batch.weight > 0.3)
    )
    pair, partner = batch.name_index[tokens] // 2, alignment.partner[tokens]
    descent_counts = np.bincount(pair[1:][np.diff(partner) < 0], minlength=batch.pair_count)
    first, last = np.zeros((2, batch.pair_count), np.intp)
    first[pair[::-1]], last[pair] = partner[::-1], partner
    return descent_counts > 0, descent_counts + (last > first) > 1


def _find_boundary_tokens(batch: TokenBatch, is_major: BoolArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of each name's first and last token that is major or an initial."""
    starts, is_counted = batch.token_offsets.reshape(-1, 2), is_major | (batch.role == WordRole.INITIAL)
    first = -batch.max_by_name(-(batch.token_index + 100 * ~is_counted)) % 100
    return starts + first, starts + batch.max_by_name(batch.token_index * is_counted)


def _compare_concatenated(batch: TokenBatch, attribute: str) -> FloatArray:
    """Compare the concatenated tokens of the names, which is robust to different token boundaries."""
    parts = np.where(batch.weight > MAX_MINOR_WEIGHT, getattr(batch, attribute), "")
    concatenated = np.add.reduceat(parts, batch.token_offsets)
    return compare_strings(Indel.normalized_similarity, concatenated[::2], concatenated[1::2]) * (
        concatenated[::2] != ""
    )


def _has_distinct_known_names(alignment: Alignment) -> BoolArray:
    """Detect similar tokens that are distinct known names, such as Mark and Mary, or Austria and Australia."""
    is_known = alignment.batch.has_role(WordRole.COMMON, WordRole.PLACE)
    is_dissimilar = alignment.has_reason(LinkReason.SPELLING) & (alignment.similarity < 0.885)
    return alignment.batch.any_in_either_name(is_dissimilar & is_known & is_known[alignment.partner])


def _has_gender_difference(alignment: Alignment) -> BoolArray:
    """Detect similar tokens that differ in a feminine ending, such as Mario and Maria, or Ivanov and Ivanova."""
    batch = alignment.batch
    tokens = np.flatnonzero(alignment.has_reason(LinkReason.SPELLING) & (alignment.similarity < 0.955))
    is_feminine, is_partner_feminine = (
        np.array([form.endswith(("a", "ah", "aH", "el:e", "et:e")) for form in batch.phonetic_form[side]], bool)
        for side in (tokens, alignment.partner[tokens])
    )
    return np.bincount(batch.name_index[tokens] // 2, is_feminine != is_partner_feminine, batch.pair_count) > 0


def _has_unlinked_role(alignment: Alignment, *roles: WordRole) -> BoolArray:
    return alignment.batch.any_in_either_name(alignment.batch.has_role(*roles) & (alignment.partner < 0))
