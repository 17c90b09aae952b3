"""Finds the best matches for a name in a long list.

Inverted indexes map trigrams and meanings to words, and words to names. They retrieve a few hundred candidates per
query, which the matcher scores.
"""

from array import array
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Self

import numpy as np
import polars as pl

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.names.agreement import compute_phonetic_similarities
from linkage.engine.names.config import EntityType, MatchConfig
from linkage.engine.names.matcher import Matcher
from linkage.engine.names.model import load_built_in_model
from linkage.engine.names.postings import Postings
from linkage.engine.names.query_terms import QueryTerm, extract_trigrams, generate_query_terms
from linkage.engine.names.scripts import encode_phonetic_forms

MIN_CANDIDATE_COUNT = 600
MAX_SIMILAR_WORDS = 1500
MAX_COMPOUND_LENGTH = 30
_POSTINGS = ("by_letters", "by_meaning", "by_word")


@dataclass(frozen=True)
class NameIndex:
    entity_type: EntityType
    names: pl.DataFrame
    """name, lang, and the weight of all its words."""
    words: pl.DataFrame
    """sound (the phonetic form), script and terms (the trigram count)."""
    by_letters: Postings
    by_meaning: Postings
    by_word: Postings

    @classmethod
    def build(cls, names: pl.DataFrame, entity_type: EntityType) -> Self:
        """Index a frame with the column name and optionally lang.

        The index does not depend on a match configuration.
        """
        names = _select_name_columns(names)
        word_indices: dict[str, int] = {}
        words: list[QueryTerm] = []
        word_occurrences, counts, weights = array("i"), array("i"), array("f")
        for name_terms in generate_query_terms(names.rows(), entity_type, MatchConfig(), is_query=False):
            for query_term in name_terms:
                word_occurrences.append(word_indices.setdefault(query_term.key + query_term.latin, len(words)))
                if len(word_indices) > len(words):
                    words.append(query_term)
            counts.append(len(name_terms))
            weights.append(sum(query_term.weight for query_term in name_terms))
        phonetic_forms = encode_phonetic_forms(word.latin for word in words)[: len(words)]
        trigram_words, trigrams = extract_trigrams(phonetic_forms)
        exact_entries = np.array(
            [(term, index) for index, word in enumerate(words) for term in word.get_exact_hashes()], np.int64
        )
        columns = [
            phonetic_forms,
            [word.script.value for word in words],
            np.bincount(trigram_words, minlength=len(words)),
        ]
        return cls(
            entity_type,
            names.with_columns(weight=np.array(weights)),
            pl.DataFrame(columns, {"sound": pl.String, "script": pl.Int64, "terms": pl.Int32}, orient="col"),
            Postings.from_entries(trigrams, trigram_words),
            Postings.from_entries(*exact_entries.reshape(-1, 2).T),
            Postings.from_entries(np.array(word_occurrences), np.repeat(np.arange(len(counts)), counts)),
        )

    def save(self, target: IO[bytes]) -> None:
        """Write a NumPy archive of plain arrays, two of which hold Parquet files."""
        arrays = {
            f"{name}_{part}": array for name in _POSTINGS for part, array in getattr(self, name)._asdict().items()
        }
        for name, frame in {"names": self.names, "words": self.words}.items():
            frame.write_parquet(buffer := BytesIO())
            arrays[name] = np.frombuffer(buffer.getvalue(), np.uint8)
        np.savez(target, entity_type=self.entity_type.value, **arrays)

    @classmethod
    def load(cls, source: Path | IO[bytes]) -> Self:
        with np.load(source, allow_pickle=False) as arrays:
            names, words = (pl.read_parquet(arrays[name].tobytes()).rechunk() for name in ("names", "words"))
            postings = (Postings(*(arrays[f"{name}_{part}"] for part in Postings._fields)) for name in _POSTINGS)
            return cls(EntityType(arrays["entity_type"].item()), names, words, *postings)

    def __len__(self) -> int:
        return self.names.height

    def search(self, queries: pl.DataFrame, config: MatchConfig, limit: int = 20) -> pl.DataFrame:
        """Return query, row, name and score of the hits at or above the threshold, by descending score per query."""
        queries = _select_name_columns(queries)
        query_terms = generate_query_terms(queries.rows(), self.entity_type, config, is_query=True)
        candidates = [self._retrieve_candidates(terms, max(MIN_CANDIDATE_COUNT, 4 * limit)) for terms in query_terms]
        query = np.repeat(np.arange(len(candidates)), [len(rows) for rows in candidates])
        row = np.concatenate([np.zeros(0, np.intp), *candidates])
        pairs = (
            queries[query].select(name1="name", lang1="lang").hstack(self.names[row].select(name2="name", lang2="lang"))
        )
        scored = Matcher(self.entity_type, config).score(pairs)
        hits = pl.DataFrame({"query": query, "row": row, "name": pairs["name2"], "score": scored["score"]})
        hits = hits.filter(scored["predicted"]).sort("query", -pl.col("score"), "row")
        return hits.filter(pl.int_range(pl.len()).over("query") < limit).cast({"query": pl.UInt32, "row": pl.UInt32})

    def _retrieve_candidates(self, terms: list[QueryTerm], max_count: int) -> IntArray:
        if len(self) <= max_count:
            return np.arange(len(self))
        overlap = np.zeros(len(self), np.float32)
        terms = terms + [half for term in terms for half in self._split_compound(term)]
        for term, phonetic_form in zip(terms, encode_phonetic_forms(term.latin for term in terms), strict=False):
            words, relevance = self._find_similar_words(term, phonetic_form)
            rows, counts = self.by_word.find(words)
            # For a repeated row index, NumPy retains the last value, and the most relevant words come last.
            overlap[rows] += term.weight * np.repeat(relevance, counts)
        rows = np.flatnonzero(overlap)
        # With equal overlap, the shorter name ranks higher.
        return rows[_find_top_indices(overlap[rows] - 0.1 * self.names["weight"].to_numpy()[rows], max_count)]

    def _split_compound(self, term: QueryTerm) -> list[QueryTerm]:
        """Return the pairs of indexed words whose concatenation is `term`."""
        split_indices = range(3, len(term.key) - 2) if term.weight == 1 and len(term.key) < MAX_COMPOUND_LENGTH else ()
        halves = ([QueryTerm(term.key[:index], 0.7), QueryTerm(term.key[index:], 0.7)] for index in split_indices)
        return [half for split in halves if all(len(self._find_exact_words(half)) for half in split) for half in split]

    def _find_exact_words(self, term: QueryTerm) -> IntArray:
        return self.by_meaning.find(np.array(list(term.get_exact_hashes())))[0]

    def _find_similar_words(self, term: QueryTerm, phonetic_form: str) -> tuple[IntArray, FloatArray]:
        """Return word indices and their relevance from 0 to 1, in ascending order of relevance."""
        trigrams = extract_trigrams([phonetic_form])[1]
        words, counts = np.unique(self.by_letters.find(trigrams)[0], return_counts=True)
        overlap = np.minimum(2 * counts / (len(trigrams) + self.words["terms"].to_numpy()[words]), 1)
        best = _find_top_indices(overlap, MAX_SIMILAR_WORDS)
        words, word_rows = words[best], self.words[words[best]]
        phonetic_forms = np.full(len(words), phonetic_form, object), word_rows["sound"].to_numpy()
        similarity = compute_phonetic_similarities(
            load_built_in_model().costs,
            *phonetic_forms,
            np.full(len(words), term.script),
            word_rows["script"].to_numpy(),
        )
        relevance = np.maximum((similarity - 0.55) / 0.42, overlap[best] * 0.8)
        exact_words = self._find_exact_words(term)
        words, relevance = np.append(words, exact_words), np.append(relevance, np.full(len(exact_words), 0.9))
        order = np.argsort(relevance)[np.count_nonzero(relevance < 0.2) :]
        return words[order], relevance[order]


def _select_name_columns(names: pl.DataFrame) -> pl.DataFrame:
    return names.select("name", lang="lang" if "lang" in names.columns else pl.lit("")).cast(pl.String).fill_null("")


def _find_top_indices(values: FloatArray, max_count: int) -> IntArray:
    return np.argpartition(-values, max_count)[:max_count] if len(values) > max_count else np.arange(len(values))
