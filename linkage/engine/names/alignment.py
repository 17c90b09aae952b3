"""Aligns the tokens of two names greedily by similarity, linking each token at most once."""

from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import LCSseq

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, concatenate_ranges, mark_run_starts
from linkage.engine.names.agreement import MINOR_ROLES, LinkCandidates, generate_link_candidates
from linkage.engine.names.batch import TokenBatch, is_enum_member
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.letters import LetterCosts
from linkage.engine.names.lexicon import WordRole
from linkage.engine.names.scripts import Script
from linkage.engine.names.words import Word

# Tokens are linked from the first similarity up, and displayed as agreeing from the second.
MIN_LINK_SIMILARITY, MIN_AGREEMENT_SIMILARITY = 0.4, 0.68
# Minor tokens, such as particles, barely affect a score. Major tokens identify the name.
MAX_MINOR_WEIGHT, MIN_MAJOR_WEIGHT = 0.15, 0.4
MAX_ACRONYM_LENGTH = 9


@dataclass(frozen=True)
class Alignment:
    """For each token of a batch: its similarity, the reason, and the index of the linked token (-1 if none)."""

    batch: TokenBatch
    similarity: FloatArray
    reason: IntArray
    partner: IntArray

    def has_reason(self, *reasons: LinkReason) -> BoolArray:
        return is_enum_member(self.reason, reasons)


def align_tokens(batch: TokenBatch, costs: LetterCosts) -> Alignment:
    token_count = len(batch.tokens)
    alignment = Alignment(
        batch, np.zeros(token_count), np.full(token_count, LinkReason.MISSING.value), np.full(token_count, -1)
    )
    links = _select_links(batch, generate_link_candidates(batch, costs))
    for start, count, partner in (
        (links.left, links.left_count, links.right),
        (links.right, links.right_count, links.left),
    ):
        tokens = concatenate_ranges(start, count)
        alignment.similarity[tokens] = np.repeat(links.similarity, count)
        alignment.reason[tokens] = np.repeat(links.reason, count)
        alignment.partner[tokens] = np.repeat(partner, count)
    _link_acronyms(alignment)
    is_unlinked = alignment.partner < 0
    has_conflict = batch.any_in_both_names(is_unlinked & (batch.weight > MAX_MINOR_WEIGHT))
    alignment.reason[is_unlinked & has_conflict[batch.name_index // 2]] = LinkReason.CONFLICT
    alignment.reason[is_unlinked & (batch.weight <= MAX_MINOR_WEIGHT)] = LinkReason.IGNORED
    return alignment


def _select_links(batch: TokenBatch, candidates: LinkCandidates) -> LinkCandidates:
    candidates = candidates.filter(candidates.similarity >= MIN_LINK_SIMILARITY)
    pair = batch.name_index[candidates.left] // 2
    # Ties, such as two tokens with the same initial, go to the closer relative index.
    relative_index = (batch.token_index + 0.5) / batch.token_counts[batch.name_index]
    priority = candidates.similarity - abs(relative_index[candidates.left] - relative_index[candidates.right]) / 100
    # A name has at most 30 tokens, so one 64-bit mask holds the tokens of a link.
    link_masks = ((1 << candidates.left_count) - 1) << batch.token_index[candidates.left]
    link_masks |= ((1 << candidates.right_count) - 1) << (batch.token_index[candidates.right] + 31)
    used_masks = np.zeros(batch.pair_count, np.int64)
    pending, is_selected = np.lexsort((-priority, pair)), np.zeros(len(pair), bool)
    while len(pending):
        best = pending[mark_run_starts(pair[pending])]
        is_selected[best] = True
        used_masks[pair[best]] |= link_masks[best]
        pending = pending[link_masks[pending] & used_masks[pair[pending]] == 0]
    return candidates.filter(is_selected)


def _link_acronyms(alignment: Alignment) -> None:
    """Compare each short unlinked token with the initials of the other name's unlinked tokens."""
    batch = alignment.batch
    is_available = (alignment.similarity < 0.85) & (batch.role != WordRole.IGNORED) & (batch.script <= Script.ALPHABET)
    is_major = is_available & ~batch.has_role(*MINOR_ROLES)
    is_phrase = np.zeros_like(is_major)
    is_phrase[is_major & batch.has_meaning] = [" " in key for key in batch.key[is_major & batch.has_meaning]]
    own_counts, other_counts = (
        batch.sum_by_name(is_major).ravel(),
        batch.sum_by_name(is_major * (1 + is_phrase))[:, ::-1].ravel(),
    )
    is_short = is_major & (batch.length > 1) & (batch.length <= MAX_ACRONYM_LENGTH) & (batch.consonant_count <= 7)
    is_short &= (
        (own_counts[batch.name_index] <= 2)
        & (other_counts[batch.name_index] >= 2)
        & (batch.length <= 2 * other_counts[batch.name_index] + 1)
    )
    # A phrase can supply any initial, and an acronym can start with the T of an omitted "The".
    initial_bits = 1 << (batch.first_letter & 31).astype(np.int64)
    initials = np.bitwise_or.reduceat(
        np.where(is_phrase, -1, initial_bits * is_available), batch.token_offsets
    ) | 1 << (ord("t") & 31)
    acronyms = np.flatnonzero(is_short & (initial_bits & initials[batch.name_index ^ 1] != 0))
    other_names = batch.name_index[acronyms] ^ 1
    starts, counts = batch.token_offsets[other_names].tolist(), batch.token_counts[other_names].tolist()
    # Lists are faster than arrays for a few elements at a time.
    available_flags = is_available.tolist()
    for token, start, count in zip(acronyms.tolist(), starts, counts, strict=True):
        tokens = [index for index in range(start, start + count) if available_flags[index]]
        similarity = _compute_acronym_similarity(batch.tokens[token].latin, [batch.tokens[index] for index in tokens])
        if similarity >= 0.55 and similarity > alignment.similarity[token]:
            _replace_links(alignment, token, [index for index in tokens if is_major[index]], similarity)
            for index in (token, *tokens):
                available_flags[index] = False


def _compute_acronym_similarity(letters: str, words: list[Word]) -> float:
    """Score `letters` as an acronym: each should be an initial or follow one, and each major word be used."""
    parts = [(part, word) for word in words for part in (word.key.split() if " " in word.key else [word.latin]) if part]
    initials = "".join(part[0] for part, _ in parts)
    if letters[0] not in initials + "t" or len(set(letters) & set(initials)) + (letters[0] == letters[1]) < 2:
        return 0
    initial_count = LCSseq.similarity(letters, initials)
    major_initials = "".join(part[0] for part, word in parts if word.weight > MAX_MINOR_WEIGHT)
    prefix_letter_count = LCSseq.similarity(letters, "".join(part[:4] for part, _ in parts))
    explained_fraction = (initial_count + 0.6 * (prefix_letter_count - initial_count)) / len(letters)
    if len(letters) <= len(parts) + 1:
        # UOZ can stand for Zintan University, through a wording with other stop words in another order.
        unexplained = sum(0.4 if letter in "tofad" else 1 for letter in sorted(set(letters) - set(initials)))
        explained_fraction = max(explained_fraction, 0.85 - unexplained / len(letters))
    used_fraction = LCSseq.similarity(letters, major_initials) / max(len(major_initials), 1)
    has_same_start = letters[0] in (major_initials[:1], initials[0])
    return (
        explained_fraction * (0.65 + 0.35 * used_fraction) * (1 - 0.2 / len(letters)) * (1 if has_same_start else 0.85)
    )


def _replace_links(alignment: Alignment, acronym: int, tokens: list[int], similarity: float) -> None:
    batch, members = alignment.batch, [*tokens, acronym]
    left_name = int(batch.name_index[acronym]) & ~1
    start, stop = int(batch.token_offsets[left_name]), int(batch.token_offsets[left_name + 1])
    partners = dict(enumerate(alignment.partner[start : stop + batch.token_counts[left_name + 1]].tolist(), start))
    # A link is identified by its lowest token index.
    link_ids = {token: min(partner, partners[partner]) for token, partner in partners.items() if partner >= 0}
    replaced_ids = {link_ids[token] for token in members if token in link_ids}
    for token in (token for token, link_id in link_ids.items() if link_id in replaced_ids):
        alignment.similarity[token], alignment.reason[token], alignment.partner[token] = 0, LinkReason.MISSING.value, -1
    for token in members:
        alignment.similarity[token], alignment.reason[token] = similarity, LinkReason.ACRONYM.value
        alignment.partner[token] = tokens[0] if token == acronym else acronym
