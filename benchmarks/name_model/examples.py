"""Simulates easy pairs from the names in gold files.

Nearly all non-matches in those files are hard negatives, and many of their matches share no word. A model fitted to
them alone learns that dissimilar names match.
"""

from collections.abc import Callable
from functools import cache
from random import Random

import numpy as np
import polars as pl
from jellyfish import metaphone
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from linkage.engine.names.config import EntityType
from linkage.engine.names.lexicon import Lexicon
from linkage.engine.text.word_lists import read_word_list

Words = list[str]
Transformation = Callable[[Words, Words, Random], Words]
SAMPLE_FRACTION = 0.3


def _insert_typo(words: Words, other: Words, random: Random) -> Words:
    word_index = max(range(len(words)), key=lambda word_index: min(len(words[word_index]), 6) + random.random())
    word, letter = words[word_index], random.choice("abcdefghiklmnoprstuy")
    letter_index = random.randrange(1, max(len(word) - 1, 2))
    typos = [
        word[letter_index + 1 :],
        letter + word[letter_index + 1 :],
        letter + word[letter_index:],
        word[letter_index : letter_index + 2][::-1] + word[letter_index + 2 :],
    ]
    # In a short word, any typo other than a transposition can be a different name.
    return [
        *words[:word_index],
        word[:letter_index] + random.choice(typos if len(word) > 5 else typos[-1:]),
        *words[word_index + 1 :],
    ]


@cache
def _build_known_word_pairs(match: bool) -> list[tuple[str, str]]:
    """Forms of one name, such as Bill and William; or names that are only spelt alike, such as Mark and Mary."""
    if match:
        lines = read_word_list("nicknames") + read_word_list("variants")
        return [(line[0], form) for line in lines for form in line[1:] if form.isascii()]
    entries = Lexicon(EntityType.PERSON, (), ()).entries
    lines = read_word_list("common_names") + read_word_list("cognates")
    names = sorted({name for line in lines for name in line if name.isascii()})
    similar_pairs = [
        (names[a], names[b]) for a, b in np.argwhere(cdist(names, names, scorer=OSA.normalized_similarity) >= 0.7)
    ]
    phonetic_keys = {name: (metaphone(name), name[-1], sum(map(name.count, "aeiouy"))) for name in names}
    return [
        (a, b)
        for a, b in similar_pairs
        if phonetic_keys[a] != phonetic_keys[b] and entries[a].meanings.isdisjoint(entries[b].meanings)
    ]


SINGLE_WORD_TRANSFORMATIONS: dict[bool, list[Transformation]] = {
    True: [_insert_typo],
    False: [lambda words, other, random: [words[0][:3] + other[0][2:]]],
}
TRANSFORMATIONS: dict[str, dict[bool, list[Transformation]]] = {
    "PERSON": {
        True: [
            _insert_typo,
            lambda words, other, random: [*_insert_typo(words[:1], other, random), *words[1:]],
            lambda words, other, random: [
                *_insert_typo(words[:1], other, random),
                *_insert_typo(words[1:], other, random),
            ],
            lambda words, other, random: [words[-1], *words[:-1]],
            lambda words, other, random: [words[0], other[0], *words[1:]],
            lambda words, other, random: [words[0], other[0][0], *words[1:]],
            lambda words, other, random: [words[0][0], *words[1:]],
            lambda words, other, random: [*(word[0] for word in words[:-1]), words[-1]],
            lambda words, other, random: [random.choice(["Dr", "Mr", "Prof"]), *words],
        ],
        False: [
            lambda words, other, random: [other[0], *words[1:]],
            lambda words, other, random: [*words[:-1], other[-1]],
            lambda words, other, random: [other[0][0], *words[1:]],
            lambda words, other, random: [words[0][0], other[0][0], *words[1:]],
            lambda words, other, random: [words[0]],
        ],
    },
    "ORGANIZATION": {
        True: [_insert_typo, lambda words, other, random: [*words, random.choice(["Ltd", "Inc", "GmbH", "SA"])]],
        False: [
            lambda words, other, random: [other[0], *words[1:]],
            lambda words, other, random: [words[0], *other[1:]],
        ],
    },
    "LOCATION": {
        True: [_insert_typo, lambda words, other, random: [*words, random.choice(["City", "District", "County"])]],
        False: [lambda words, other, random: [*words[:-1], other[-1]]],
    },
}


def _simulate_relatives(matches: pl.DataFrame) -> pl.DataFrame:
    """Convert matches to non-matches by replacing the first or last word of one name."""
    name = pl.col("name1")
    first, last = name.str.extract("^([^ ]+)"), name.str.extract("([^ ]+)$")
    changed = pl.when(pl.col("line") % 2 == 0).then(first.shift() + " " + last).otherwise(first + " " + last.shift())
    return matches.filter(name.str.contains("^[^ ,]+ [^ ]+$")).with_columns(name1=changed, match=False).slice(1)


def _substitute_known_names(sample: pl.DataFrame, match: bool, random: Random) -> pl.DataFrame:
    """Pairs that differ only in their first word."""
    words = pl.DataFrame(
        random.choices(_build_known_word_pairs(match), k=sample.height), {"left": str, "right": str}, orient="row"
    )
    remainder = pl.col("name1").str.replace("^[^ ]+", "")
    return sample.with_columns(
        name1=pl.lit(words["left"]) + remainder, name2=pl.lit(words["right"]) + remainder, match=match
    )


def _append_numbers(sample: pl.DataFrame, match: bool, random: Random) -> pl.DataFrame:
    """Pair each name with itself as members of a numbered series: the same member if `match`, else consecutive ones."""
    numbers = pl.Series([random.randrange(1, 30) for _ in range(sample.height)], dtype=pl.Int64)
    legal_forms = pl.Series(random.choices(["", " Ltd", " Inc"], k=sample.height), dtype=pl.String)
    return sample.with_columns(
        name1=pl.format("{} {} Limited", "name1", numbers),
        name2=pl.format("{} {}{}", "name1", numbers + (not match), legal_forms),
        lang2="lang1",
        match=match,
    )


def simulate_name_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    """Return random non-matches, and names paired with a common transformation of themselves."""
    random, parts = Random(0), []
    for (_, entity_type), rows in pairs.group_by("file", "entity_type", maintain_order=True):
        sample = rows.sample(fraction=SAMPLE_FRACTION, seed=0, shuffle=True)
        parts.append(sample.with_columns(pl.col("name2", "lang2").shift(), match=False).slice(1))
        is_plain_ascii = pl.col("name1").str.contains(r"^[A-Za-z]{3,}( [A-Za-z]{3,}){1,3}$|^[A-Za-z]{5,}$")
        sample = rows.filter(is_plain_ascii).unique("name1", keep="first", maintain_order=True).head(sample.height)
        names, changed, matches = [name.split() for name in sample["name1"]], [], []
        for words in names:
            matches.append(random.random() < 0.5)
            transform = random.choice(
                (TRANSFORMATIONS[entity_type] if len(words) > 1 else SINGLE_WORD_TRANSFORMATIONS)[matches[-1]]
            )
            changed.append(" ".join(transform(words, random.choice(names), random)))
        name2, match = pl.Series(changed, dtype=pl.String), pl.Series(matches, dtype=pl.Boolean)
        parts.append(sample.with_columns(name2=name2, lang2="lang1", match=match))
        if entity_type == "PERSON":
            parts.append(_simulate_relatives(rows.filter("match").head(sample.height)))
            parts += [
                _substitute_known_names(sample.head(sample.height // 5), match, random) for match in (True, False)
            ]
        elif entity_type == "ORGANIZATION":
            series_names = rows.sample(sample.height // 5, seed=1)
            parts += [_append_numbers(series_names, match, random) for match in (True, False)]
    return pl.concat(parts).filter(pl.col("name1") != pl.col("name2")).with_columns(simulated=True)
