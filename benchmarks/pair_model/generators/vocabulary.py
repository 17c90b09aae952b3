"""Large vocabularies, sampled with Zipf frequencies."""

import string
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from itertools import accumulate
from random import Random

from faker import Faker

LOCALE_WEIGHTS = {
    "en_US": 10, "en_GB": 3, "en_IE": 2, "en_NZ": 1, "en_IN": 2, "de_DE": 2, "fr_FR": 2, "es_ES": 2, "it_IT": 1,
    "pt_BR": 1, "nl_NL": 1, "sv_SE": 1, "cs_CZ": 1, "ru_RU": 1, "uk_UA": 1, "el_GR": 1, "ar_AA": 1,
}  # fmt: skip
PERSON_NAME_KINDS = ("male_name", "female_name", "surname")


def invent_words(examples: Sequence[str], count: int, rng: Random) -> list[str]:
    """Sample up to `count` new words from a character trigram model of `examples`."""
    successors = defaultdict(list)
    for example in examples:
        padded = f"^^{example}$"
        for index in range(len(padded) - 2):
            successors[padded[index : index + 2]].append(padded[index + 2])
    words = set()
    for _ in range(2 * count):
        word = "^^"
        while not word.endswith("$"):
            word += rng.choice(successors[word[-2:]])
        if 4 <= len(word) - 3 <= 12:
            words.add(word[2:-1])
    return sorted(words - set(examples))[:: max(1, len(words) // count)]


@cache
def load_terms(locale: str, kind: str) -> tuple[list[str], list[str]]:
    """Return Faker's terms of one `kind`, and invented terms that extend the tail of the distribution."""
    faker = Faker(locale, use_weighting=False)
    faker.seed_instance(0)
    create_term = {
        "male_name": faker.first_name_male,
        "female_name": faker.first_name_female,
        "surname": faker.last_name,
        "street": faker.street_name,
        "city": faker.city,
        "job": faker.job,
        "word": faker.word,
    }[kind]
    terms = sorted({create_term() for _ in range(1000 if kind in ("street", "city", "job") else 3000)})
    invented_count = {"surname": 4000, "word": 6000, "male_name": 300, "female_name": 300}.get(kind)
    return terms, invent_words(terms, invented_count, Random(0)) if invented_count else []


class ZipfSampler[T]:
    """Samples `items` with probability proportional to 1 / (rank + offset) ** exponent."""

    def __init__(self, items: Sequence[T], rng: Random, exponent: float = 1.0, offset: float = 2.0) -> None:
        self.items, self.rng = items, rng
        self.cumulative_weights = list(accumulate((rank + offset) ** -exponent for rank in range(len(items))))

    def sample(self) -> T:
        return self.rng.choices(self.items, cum_weights=self.cumulative_weights)[0]


class Vocabulary:
    """The terms of one dataset. Their ranks, and the skew of their frequencies, differ between datasets."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.locale = rng.choices(list(LOCALE_WEIGHTS), list(LOCALE_WEIGHTS.values()))[0]
        self.word_locale = self.locale if self.locale in ("de_DE", "fr_FR", "ru_RU") else "en_US"
        self.max_city_count = rng.choice([1, 5, 40, 300, 1000])
        self.samplers: dict[str, ZipfSampler[str]] = {}

    def sample_term(self, kind: str) -> str:
        if kind not in self.samplers:
            common, invented = load_terms(self.word_locale if kind == "word" else self.locale, kind)
            terms = self.rng.sample(common, len(common)) + self.rng.sample(invented, len(invented))
            if kind == "city":
                terms = terms[: self.max_city_count]
            offset = self.rng.uniform(5, 25) if kind in PERSON_NAME_KINDS else self.rng.uniform(2, 8)
            self.samplers[kind] = ZipfSampler(terms, self.rng, self.rng.uniform(0.85, 1.15), offset)
        return self.samplers[kind].sample()

    def sample_words(self, min_count: int, max_count: int) -> str:
        return " ".join(self.sample_term("word") for _ in range(self.rng.randint(min_count, max_count)))

    def sample_title(self, min_count: int, max_count: int) -> str:
        """Return capitalized content words, with function words between some of them."""
        first, *remaining = self.sample_words(min_count, max_count).title().split()
        function_words = ["of ", "for ", "in ", "and ", "of the ", "with ", "on ", *[""] * 17]
        return " ".join([first, *(self.rng.choice(function_words) + word for word in remaining)])

    def sample_full_name(self) -> str:
        return f"{self.sample_term(self.rng.choice(['male_name', 'female_name']))} {self.sample_term('surname')}"

    def sample_date(self, min_year: int, max_year: int) -> str:
        day_count = self.rng.randrange(365 * (max_year - min_year + 1))
        return shift_date(f"{min_year}-01-01", day_count)

    def sample_address(self) -> dict[str, str]:
        """Return a street address and phone number, whose postcode and area code depend on the city."""
        city, street = self.sample_term("city"), self.sample_term("street")
        city_rng, number = Random(city), int(10 ** self.rng.uniform(0, 3.4))
        postcode = f"{city_rng.randrange(10, 999):03}{Random(street).randrange(30):02}"
        if self.locale in ("en_GB", "en_IE"):
            postcode = f"{fill_pattern('??#', city_rng)} {fill_pattern('#??', Random(street))}"
        is_number_first = self.locale[:2] in ("en", "fr")
        return {
            "street": f"{number} {street}" if is_number_first else f"{street} {number}",
            "city": city,
            "postcode": postcode,
            "region": fill_pattern("??", Random(city_rng.randrange(25))),
            "phone": f"{city_rng.randrange(200, 999)}{fill_pattern('#######', self.rng)}",
        }


def fill_pattern(pattern: str, rng: Random) -> str:
    """Replace each # in `pattern` with a random digit, each ? with a letter and each % with a hexadecimal digit."""
    alphabets = {"#": string.digits, "?": string.ascii_uppercase, "%": "0123456789abcdef"}
    return "".join(rng.choice(alphabets.get(character, character)) for character in pattern)


def shift_date(iso_date: str, day_count: int) -> str:
    return (date.fromisoformat(iso_date) + timedelta(days=day_count)).isoformat()
