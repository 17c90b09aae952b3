"""Seeded tables of plain entities with some duplicates, to which a test adds hard cases."""

import string
from random import Random

import polars as pl

from tests.engine.linking import build_sources, generate_cached_records, link_without_review

PLANTED_COUNT = 10


class TableBuilder:
    def __init__(self, seed=0):
        self.rng = Random(seed)
        self.rows, self.matches, self.non_matches = [], [], []
        people = generate_cached_records(records=900, duplicates=0, households=0).a.drop("id").drop_nulls()
        self.people = people.iter_rows(named=True)

    def create_word(self):
        return "".join(self.rng.choice("bdfgklmnprstv") + self.rng.choice("aeiou") for _ in range(3)).title()

    def create_digits(self, length):
        return "".join(self.rng.choices(string.digits, k=length))

    def create_date(self):
        return f"2024-{self.rng.randint(1, 12):02}-{self.rng.randint(1, 28):02}"

    def create_person(self):
        person = next(self.people)
        return person | {"phone": f"555-{self.create_digits(3)}-{self.create_digits(4)}", "ssn": self.create_digits(9)}

    def misspell(self, row, name):
        index = self.rng.randrange(1, len(row[name]))
        return row | {name: row[name][:index] + row[name][index + 1 :]}

    def add_entities(self, create_row, create_duplicate, count=250):
        """Add `count` entities, of which every eighth has a duplicate."""
        for index in range(count):
            row = create_row()
            if index % 8:
                self.rows.append(row)
            else:
                self.add_pair(row, create_duplicate(row), self.matches)

    def add_pair(self, first, second, pairs):
        pairs.append((len(self.rows), len(self.rows) + 1))
        self.rows += [first, second]

    def compute_error_rates(self):
        """Return the fractions of `matches` that are missed and of `non_matches` that are merged."""
        ids = link_without_review(
            build_sources(pl.DataFrame(self.rows, infer_schema_length=None))
        ).clustering.cluster_ids
        return (
            sum(ids[left] != ids[right] for left, right in self.matches) / len(self.matches),
            sum(ids[left] == ids[right] for left, right in self.non_matches) / max(len(self.non_matches), 1),
        )
