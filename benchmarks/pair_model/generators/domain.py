"""The interface between a domain and table assembly."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from random import Random
from typing import Literal

from .corruption import SourceStyle
from .vocabulary import Vocabulary

type Attributes = dict[str, str]


@dataclass(frozen=True)
class Column:
    """A column's corruption `kind`, and its alternative `headers`, separated by |."""

    kind: Literal["name", "text", "date", "phone", "code", "amount", "email", "verbatim"]
    headers: str


ADDRESS_COLUMNS = {
    "street": Column("text", "street|address|address_1|Addr|Street Address|strasse"),
    "city": Column("name", "city|town|locality|Suburb|ort"),
    "postcode": Column("code", "postcode|zip|postal_code|ZIP Code|plz"),
    "region": Column("verbatim", "state|region|province|county"),
    "phone": Column("phone", "phone|telephone|tel|Contact Number|mobile"),
}
ADDRESS_PARTS = ("street", "unit", "city", "region", "postcode")


class Domain(ABC):
    """Creates the entities of one dataset, their hard negatives and their records."""

    columns: dict[str, Column]
    # Each is enough to identify an entity. A dataset shows one of them in every source.
    identifying_column_sets: list[tuple[str, ...]]
    # Header alternatives -> the columns that a source may concatenate under that header.
    merged_columns: dict[str, tuple[str, ...]]
    # Groups of attributes that change together during an entity's lifetime.
    mutable_groups: list[tuple[str, ...]] = []
    # Whether sources describe an entity in their own words.
    is_free_text = False
    # The fraction of datasets from which exact duplicates were removed beforehand.
    prefiltered_rate = 0.0
    # The fraction of datasets that link a short list to a long one without duplicates.
    reference_list_rate = 0.0
    # The duplicate rates that occur in this domain. Empty: any.
    duplicate_rates: tuple[float, ...] = ()
    # The distributions of entity sizes that occur in this domain. Empty: any.
    size_distributions: tuple[str, ...] = ()

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.rng = vocabulary, vocabulary.rng
        self.canonical_style = SourceStyle(Random(0), corruption_rate=0, convention_seed=0)
        self.relations: list[str] = []

    @abstractmethod
    def create_entity(self) -> Attributes:
        """Return the true attributes of a new entity."""

    @abstractmethod
    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        """Return a different entity that resembles `entity`, and the columns that each suffice to discriminate it."""

    @abstractmethod
    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        """Return a value for every column, with the domain's own variation and before generic corruption."""

    def sample_relation(self, relations: list[str]) -> str:
        """Return a kind of hard negative. Some datasets have only one or two kinds, in a strong pattern."""
        if not self.relations:
            self.relations = self.rng.choices(relations, k=self.rng.choice([1, 2, 12]))
        return self.rng.choice(self.relations)

    def render_canonical_record(self, entity: Attributes) -> Attributes:
        """Return a record that is a deterministic function of `entity`, for comparing entities."""
        self.canonical_style.rng.seed(0)
        return self.render_record(entity, self.canonical_style)

    def create_similar_entity(self, entity: Attributes, *shared_attributes: str) -> Attributes:
        return self.create_entity() | {name: entity[name] for name in shared_attributes}


def join_values(*values: str, separator: str = " ") -> str:
    return separator.join(filter(None, values))


def increment_number(text: str, step: int) -> str:
    """Add `step` to the last number in `text`, preserving its leading zeros."""
    return re.sub(r"\d+(?=\D*$)", lambda match: str(int(match[0]) + step).zfill(len(match[0])), text, count=1)


def format_series_number(number: str, style: SourceStyle) -> str:
    """Write `number` in Arabic or, below 40, in Roman numerals."""
    if not number or int(number) >= 40 or style.choose("numerals", [True, True, False]):
        return number
    tens, units = divmod(int(number), 10)
    return "X" * tens + ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"][units]
