"""Derives the name matcher's reference tables from Unihan, the NAIST Japanese Dictionary and CLDR.

    python -m benchmarks.name_model.tables UNIHAN_DIRECTORY NAIST_CSV

Debian ships the first two as unicode-data and mecab-naist-jdic-eucjp. CLDR comes from `pip install babel`.
"""

import argparse
import bz2
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from babel import Locale

from linkage.engine.names.han import normalize_romanization
from linkage.engine.names.model import TABLES_DIRECTORY
from linkage.engine.names.scripts import Script, romanize_word
from linkage.engine.text.word_lists import RESOURCES_DIRECTORY

PLACE_LANGUAGES = "en fr de es pt it nl pl tr ru uk el ar fa he hi ja zh ko"
MONTH_LANGUAGES = f"{PLACE_LANGUAGES} sv da nb fi cs sk hu ro bg sr id ms ka hy th ar_SY"
CANTONESE = {"aa": "a", "oe": "eu", "yu": "ue", "^j": "y", "^[zc]": "ch", "^g": "k", "^d": "t", "^b": "p"}
COMMON_SETS = ("kGB0", "kBigFive", "kJis0", "kJinmeiyoKanji")
VOICED = {"k": "g", "s": "z", "t": "d", "h": "b"}
WADE_GILES = {"zh": "ch", "x": "hs", "q": "ch", "j": "ch", "z": "ts", "c": "ts", "b": "p", "d": "t", "g": "k", "r": "j"}

Unihan = dict[str, dict[str, list[str]]]


def read_unihan(directory: Path) -> Unihan:
    fields: Unihan = defaultdict(lambda: defaultdict(list))
    for part in ("Readings", "Variants", "OtherMappings"):
        for line in bz2.decompress((directory / f"Unihan_{part}.txt.bz2").read_bytes()).decode().splitlines():
            if line.startswith("U+"):
                code, field, values = line.split("\t")
                fields[parse_code_point(code)][field] = values.split()
    return fields


def parse_code_point(code: str) -> str:
    return chr(int(code[2:], 16))


def strip_diacritics(reading: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFD", reading.lower()))


def get_chinese_pronunciations(fields: dict[str, list[str]]) -> list[str]:
    pinyin = [strip_diacritics(value.split(":")[-1]) for value in fields["kMandarin"] + fields["kTGHZ2013"]]
    wade_giles = [re.sub("^(zh|[xqjzbdgr]|c(?!h))", lambda m: WADE_GILES[m[0]], reading) for reading in pinyin]
    wade_giles = [reading.replace("ong", "ung").replace("ian", "ien") for reading in wade_giles]
    # Jyutping, respelt as names are written in Hong Kong.
    cantonese = [strip_diacritics(value) for value in fields["kCantonese"]]
    for old, new in CANTONESE.items():
        cantonese = [re.sub(old, new, reading) for reading in cantonese]
    return pinyin + wade_giles + cantonese


def get_korean_pronunciations(fields: dict[str, list[str]]) -> list[str]:
    return [value[0] for value in fields["kHangul"]]


def infer_japanese_pronunciations(unihan: Unihan, dictionary: Path) -> dict[str, list[str]]:
    """Each character's readings, most used first.

    Names use readings that Unihan lacks. Where all but one character of a dictionary name have a known reading,
    what is left of the name's reading belongs to that one.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for han, fields in unihan.items():
        counts[han].update(
            normalize_romanization(strip_diacritics(value)) for value in fields["kJapaneseOn"] + fields["kJapaneseKun"]
        )
    rows = (line.split(",") for line in dictionary.read_text(encoding="euc_jp", errors="ignore").splitlines())
    names = {
        (row[0], normalize_romanization(romanize_word(row[11], Script.KANA)))
        for row in rows
        if row[6] in ("人名", "地域") and re.fullmatch("[一-鿿]{1,2}", row[0])
    }
    listed = {han: Counter(entries) for han, entries in counts.items()}
    for _ in range(4):
        previous_counts, counts = (
            counts,
            defaultdict(Counter, {han: Counter(entries) for han, entries in listed.items()}),
        )
        for name, pronunciation in sorted(names):
            for han, part in zip(name, _split_pronunciation(name, pronunciation, previous_counts), strict=False):
                counts[han][part] += 1
    for han, entries in counts.items():
        frequent = {
            pronunciation: count for pronunciation, count in entries.items() if count >= max(2, entries.total() / 200)
        }
        counts[han] = Counter({**listed.get(han, {}), **frequent})
    readings = {
        han: [pronunciation for pronunciation, _ in entries.most_common() if pronunciation]
        for han, entries in counts.items()
    }
    return {
        han: entries + [joined for pronunciation in entries[:3] for joined in _get_compound_forms(pronunciation)]
        for han, entries in readings.items()
    }


def _split_pronunciation(name: str, pronunciation: str, counts: dict[str, Counter[str]]) -> tuple[str, ...]:
    if len(name) == 1:
        return (pronunciation,)
    splits = [
        (pronunciation[:split], pronunciation[split:])
        for split in range(1, len(pronunciation))
        if re.match("[aeiou]|n[^aeiou]", pronunciation[split - 1 :])
    ]
    first, second = (counts[han] for han in name)
    splits = [split for split in splits if first[split[0]] or second[split[1]]]
    return max(splits, key=lambda split: (first[split[0]] + 0.01) * (second[split[1]] + 0.01), default=())


def _get_compound_forms(reading: str) -> list[str]:
    """Inside a word, a first consonant may be voiced, and a last tsu or ku may merge with what follows.

    A hyphen marks a reading that cannot begin a word.
    """
    voiced = ["-" + VOICED[reading[0]] + reading[1:]] if re.match("[kth]|s[^h]", reading) else []
    return voiced + ([reading[:-2] + end for end in "kpst"] if re.fullmatch(".?[aeiou]tu", reading) else [])


def build_han_table(unihan: Unihan, dictionary: Path) -> list[str]:
    kanji = infer_japanese_pronunciations(unihan, dictionary)
    lines = ["# Character, simplified form, and Chinese, Korean and Japanese readings. See NOTICE."]
    for han, fields in sorted(unihan.items()):
        if any(fields[name] for name in COMMON_SETS):
            simplified = "".join(parse_code_point(code) for code in fields["kSimplifiedVariant"][:1])
            readings = (get_chinese_pronunciations(fields), get_korean_pronunciations(fields), kanji.get(han, []))
            cells = [" ".join(dict.fromkeys(map(normalize_romanization, entries))) for entries in readings]
            lines.append("\t".join([han, simplified.replace(han, ""), *cells]))
    return lines


def format_word_list_line(names: list[str]) -> str:
    words = ("_".join(re.findall(r"[^\s.,\-・·॰]+", re.sub("[(（].*", "", name.lower()))) for name in names)
    return " ".join(dict.fromkeys(word for word in words if word))


def build_place_table() -> list[str]:
    locales = [Locale.parse(language) for language in PLACE_LANGUAGES.split()]
    lines = ["# Countries and large cities in several languages. See ../../names/resources/NOTICE."]
    for code in sorted(locales[0].territories):
        if code.isalpha() and code not in ("ZZ", "XA", "XB", "QO", "EZ"):
            lines.append(format_word_list_line([locale.territories.get(code, "") for locale in locales]))
    for zone in sorted(Locale("ru").time_zones):
        if re.fullmatch("(Europe|Asia|Africa|America|Australia)/[^/]+", zone):
            cities = [locale.time_zones.get(zone, {}).get("city", "") for locale in locales]
            lines.append(format_word_list_line([cities[0] or zone.split("/")[1].replace("_", " "), *cities]))
    return lines


def build_month_table() -> list[str]:
    names = [
        locale.months[context][width]
        for locale in map(Locale.parse, MONTH_LANGUAGES.split())
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
    ]
    months = [
        format_word_list_line([row[month] for row in names if not re.search(r"\d", row[month])])
        for month in range(1, 13)
    ]
    return ["# The months in several languages. See ../../names/resources/NOTICE.", *months]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unihan", type=Path)
    parser.add_argument("naist", type=Path)
    arguments = parser.parse_args()
    han = build_han_table(read_unihan(arguments.unihan), arguments.naist)
    tables = {
        TABLES_DIRECTORY / "han.tsv": han,
        RESOURCES_DIRECTORY / "places.txt": build_place_table(),
        RESOURCES_DIRECTORY / "months.txt": build_month_table(),
    }
    for path, lines in tables.items():
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
