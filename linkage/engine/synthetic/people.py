"""Generates people, each as one error-free record."""

from itertools import product

import numpy as np
import polars as pl

from linkage.engine.synthetic import words

ADDRESS_COLUMNS = ["street", "city", "postcode"]
SHARED_SURNAME_RATE = 0.8
MIN_BIRTH_DATE, MAX_BIRTH_DATE = np.datetime64("1930-01-01"), np.datetime64("2010-01-01")


class Population:
    """Samples names and addresses from Zipf-Mandelbrot distributions: a few common values and a long tail."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng
        self.family_names = words.SURNAMES + self._build_compounds(words.SURNAME_ENDINGS)
        places = self._build_compounds(words.PLACE_ENDINGS)
        self.cities = pl.Series(places[: 10 + int(3 * size**0.5)])
        self.street_names = words.STREET_NAMES + places[-(50 + size // 20) :]

    def sample_people(self, household_rate: float) -> pl.DataFrame:
        size, rng = self.size, self.rng
        joins_household = rng.random(size) < household_rate
        joins_household[0] = False
        household_heads = np.maximum.accumulate(np.where(joins_household, 0, np.arange(size)))
        surname_indices = np.where(rng.random(size) < SHARED_SURNAME_RATE, household_heads, np.arange(size))
        is_female = pl.Series(rng.random(size) < 0.5)
        birth_dates = MIN_BIRTH_DATE + rng.integers(0, (MAX_BIRTH_DATE - MIN_BIRTH_DATE).astype(int), size).astype(
            "timedelta64[D]"
        )
        return pl.DataFrame(
            {
                "first_name": self._sample_values(words.WOMEN, size).zip_with(
                    is_female, self._sample_values(words.MEN, size)
                ),
                "last_name": self.sample_surnames(size).gather(surname_indices),
                "sex": is_female.replace_strict({True: "F", False: "M"}),
                "birth_date": pl.Series(birth_dates).cast(pl.String),
            }
        ).hstack(self.sample_addresses(size)[household_heads])

    def sample_surnames(self, count: int) -> pl.Series:
        return self._sample_values(self.family_names, count)

    def sample_addresses(self, count: int) -> pl.DataFrame:
        city = self._sample_ranks(len(self.cities), count)
        street = self._sample_ranks(len(self.street_names), count)
        number = pl.Series(self.rng.integers(1, 300, count)).cast(pl.String)
        street_type = pl.Series(words.STREET_KINDS).gather((street + 3 * city) % len(words.STREET_KINDS))
        # A city has ten postcodes, and a street lies in one of them. Multiplying by a prime scatters the cities.
        postcode = (city * 7919 + 1013) % 10_000 * 10 + street % 10
        return pl.DataFrame(
            {
                "street": number + " " + pl.Series(self.street_names).gather(street) + " " + street_type,
                "city": self.cities.gather(city),
                "postcode": pl.Series(postcode).cast(pl.String).str.zfill(5),
            }
        )

    def _build_compounds(self, endings: list[str]) -> list[str]:
        compounds = list(dict.fromkeys(map("".join, product(words.STEMS, words.LINKS, endings))))
        self.rng.shuffle(compounds)
        return compounds

    def _sample_values(self, values: list[str], count: int) -> pl.Series:
        return pl.Series(values).gather(self._sample_ranks(len(values), count))

    def _sample_ranks(self, rank_count: int, count: int) -> np.ndarray:
        weights = 1 / (np.arange(rank_count) + 10)
        return self.rng.choice(rank_count, count, p=weights / weights.sum())
