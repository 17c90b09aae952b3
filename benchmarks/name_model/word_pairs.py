"""Builds the training data of the letter costs: matching and non-matching pairs of phonetic forms."""

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from linkage.engine.arrays import BoolArray, FloatArray
from linkage.engine.names.alignment import Alignment
from linkage.engine.names.config import EntityType
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.matcher import Matcher
from linkage.engine.names.model import NameModel
from linkage.engine.names.scripts import Script, detect_script, encode_phonetic_forms, romanize_word
from linkage.engine.text.word_lists import read_word_list

HARD_NEGATIVE_COUNT = 3
MAX_NEGATIVE_SIMILARITY = 0.9
SCHEMA = {"script": pl.Int64, "left": pl.String, "right": pl.String, "match": pl.Boolean}
WORD_LIST_PATHS = ("places", "variants", "cognates")


def build_word_pairs(pairs: pl.DataFrame, model: NameModel) -> pl.DataFrame:
    """The columns of SCHEMA, and a weight."""
    parts = [_extract_listed_pairs(model)]
    for entity_type in (EntityType.PERSON, EntityType.ORGANIZATION, EntityType.LOCATION):
        rows = pairs.filter(entity_type=entity_type.value)
        match = rows["match"].to_numpy()
        for comparison in Matcher(entity_type, model=model).compare(rows):
            own, match = np.split(match, [comparison.alignment.batch.pair_count])
            parts.append(_extract_linked_pairs(comparison.alignment, own))
    words = pl.concat(parts).filter(pl.min_horizontal(pl.col("left", "right").str.len_chars()) > 1)
    words = pl.concat([words, words.filter(script=0).with_columns(left="right", right="left")])
    words = _deduplicate_word_pairs(words.sort("match", descending=True, maintain_order=True)).with_columns(weight=1.0)
    return _deduplicate_word_pairs(pl.concat([words, *_mine_hard_negatives(words.filter("match"))]))


def _deduplicate_word_pairs(words: pl.DataFrame) -> pl.DataFrame:
    different = words.filter(pl.col("left") != pl.col("right"))
    return different.unique(["script", "left", "right"], keep="first", maintain_order=True)


def _extract_listed_pairs(model: NameModel) -> pl.DataFrame:
    """Forms of one name in the word lists, where they sound alike and so are not translations."""
    rows = [
        (
            detect_script(word),
            *encode_phonetic_forms(romanize_word(form, detect_script(form)) for form in (line[0], word)),
            True,
        )
        for path in WORD_LIST_PATHS
        for line in read_word_list(path)
        for word in line[1:]
        if "_" not in word + line[0] and (detect_script(word) or "variants" in path)
    ]
    words = pl.DataFrame(rows, SCHEMA, orient="row")
    return words.filter(
        model.costs.compute_similarities(*(words[name].to_numpy() for name in ("left", "right", "script"))) > 0.6
    )


def _extract_linked_pairs(alignment: Alignment, match: BoolArray) -> pl.DataFrame:
    """Return the linked words of matches, and the least similar link of each fully linked non-match."""
    batch, pair = alignment.batch, alignment.batch.name_index // 2
    is_major = batch.weight > 0.4
    is_single_word = (batch.token_counts.reshape(-1, 2) == 1).all(axis=1)[pair]
    partner = np.where(is_single_word, batch.token_offsets[batch.name_index ^ 1], alignment.partner)
    is_spelling_link = alignment.has_reason(LinkReason.SPELLING, LinkReason.TRANSLITERATION) | (
        is_single_word & (alignment.partner < 0)
    )
    is_cross_script = batch.script != batch.script[partner]
    min_similarity = -batch.max_by_name(-np.where(is_major, alignment.similarity, 1)).min(axis=1)
    is_fully_linked = (batch.sum_by_name(is_major & (partner < 0)) == 0).all(axis=1)[pair]
    # A match may well hold two different words, such as a maiden name, and those teach nothing about letters.
    is_confident = alignment.similarity >= np.where(is_fully_linked, np.where(is_cross_script, 0.4, 0.6), 0.7)
    is_informative = np.where(
        match[pair], is_confident, is_fully_linked & (alignment.similarity <= min_similarity[pair])
    )
    is_left = np.where(is_cross_script, batch.script < batch.script[partner], batch.name_index % 2 == 0)
    tokens = np.flatnonzero(
        is_spelling_link & is_major & is_informative & is_left & (is_cross_script | (batch.script <= Script.ALPHABET))
    )
    script = np.where(is_cross_script, batch.script[partner], 0)[tokens]
    phonetic_forms = batch.phonetic_form[tokens].tolist(), batch.phonetic_form[partner[tokens]].tolist()
    return pl.DataFrame([script, *phonetic_forms, match[pair[tokens]]], SCHEMA, orient="col")


def _mine_hard_negatives(matches: pl.DataFrame) -> list[pl.DataFrame]:
    """Pair each word with the counterparts of its most similar words, as non-matches."""
    parts = []
    for _, script_matches in matches.group_by("script", maintain_order=True):
        similarity = _compute_similarity_matrix(script_matches["left"])
        # Words as alike as John and Jon may well have the same counterpart.
        similarity[
            (similarity > MAX_NEGATIVE_SIMILARITY)
            | (_compute_similarity_matrix(script_matches["right"]) > MAX_NEGATIVE_SIMILARITY)
        ] = 0
        for nearest in np.argsort(-similarity, axis=1, kind="stable")[:, :HARD_NEGATIVE_COUNT].T:
            parts.append(
                script_matches.with_columns(
                    right=script_matches["right"].gather(nearest), match=False, weight=1 / HARD_NEGATIVE_COUNT
                )
            )
    return parts


def _compute_similarity_matrix(words: pl.Series) -> FloatArray:
    return cdist(words.to_list(), words.to_list(), scorer=Indel.normalized_similarity)
