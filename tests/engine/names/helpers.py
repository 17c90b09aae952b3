import polars as pl

from linkage.engine.names.config import MatchConfig
from linkage.engine.names.gold import GOLD_COLUMNS, read_gold
from linkage.engine.names.matcher import Matcher


def score_pairs(entity_type, pairs, **settings):
    frame = pl.DataFrame(list(pairs), {"name1": str, "name2": str}, orient="row")
    return Matcher(entity_type, MatchConfig(**settings)).score(frame)["score"].to_list()


def score_pair(entity_type, name1, name2, **settings):
    return score_pairs(entity_type, [(name1, name2)], **settings)[0]


def build_gold_csv(rows, entity_type="PERSON"):
    lines = [f"{name1},,{name2},,{entity_type},{match}" for name1, name2, match in rows]
    return "\n".join([",".join(GOLD_COLUMNS), *lines]).encode()


def build_gold_pairs(rows, entity_type="PERSON", **options):
    return read_gold(build_gold_csv(rows, entity_type), "gold.csv", **options)


def generate_surnames(count):
    syllables = [start + vowel for start in "bdgkmprstv" for vowel in "aiou"]
    return [
        syllables[n % 40] + syllables[(n // 40 + 7 * n) % 40] + syllables[11 * n % 37] + "nek" for n in range(count)
    ]
