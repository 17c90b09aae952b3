"""Entries of a catalogue or authority file. Many follow one template, and sources word one entry differently."""

from .corruption import SourceStyle
from .domain import Attributes, Column, Domain, join_values
from .vocabulary import Vocabulary, ZipfSampler

TEMPLATES = [
    "{subject} {kind}", "{place} {subject} {kind}", "{kind} of {subject}", "{kind} of {subject} ({place})",
    "{person} {kind}", "{number} {place} {kind}", "{number} {subject} {kind}", "{subject} {number}", "{person}",
    "{subject} {kind}, {place}", "{place} {kind}", "{subject}", "{subject} ({person})", "{subject} {kind} {number}",
]  # fmt: skip


class Headings(Domain):
    columns = {"heading": Column("text", "name|label|title|entry"), "group": Column("name", "group|class|area")}
    identifying_column_sets = [("heading",)]
    merged_columns = {}
    prefiltered_rate = 0.7
    reference_list_rate = 0.5
    duplicate_rates = (0.03, 0.08, 0.15, 0.25, 0.4, 0.55, 0.75, 0.95)

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        rng = self.rng
        if rng.random() < 0.85:
            self.columns = {"heading": self.columns["heading"]}
        self.templates = ZipfSampler(rng.sample(TEMPLATES, rng.randint(1, 6)), rng)
        self.kinds = ZipfSampler([vocabulary.sample_title(1, 2) for _ in range(rng.randint(3, 30))], rng, 1.5, 1)
        self.places = ZipfSampler([vocabulary.sample_term("surname") for _ in range(rng.choice([60, 600]))], rng, 0.7)
        self.numbers = rng.choice([range(1950, 2025), range(1, 60), range(100, 9999)])
        self.rewording_rate = rng.choice([0.3, 0.6, 0.9, 1, 1])
        self.rendered_entities: set[int] = set()
        # Where the first record of each entity is the authoritative heading, only the others are reworded.
        self.has_authority = rng.random() < 0.6

    def create_entity(self) -> Attributes:
        return {
            "template": self.templates.sample(),
            "subject": self.vocabulary.sample_title(1, 3),
            "kind": self.kinds.sample(),
            "place": self.places.sample(),
            "person": self.vocabulary.sample_full_name(),
            "number": str(self.rng.choice(self.numbers)),
            "group": self.places.sample(),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        slots = [slot for slot in ("subject", "place", "person", "number") if f"{{{slot}}}" in entity["template"]]
        slot = self.rng.choice([*slots, *slots, "kind", "template"])
        return entity | {slot: self.create_entity()[slot]}, {"heading"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        heading = entity["template"].format_map(entity)
        if style is not self.canonical_style:
            rate = (id(entity) in self.rendered_entities) if self.has_authority else 0.6
            self.rendered_entities.add(id(entity))
            if self.rng.random() < self.rewording_rate * rate:
                heading = self.reword_heading(entity, heading)
        return {"heading": heading, "group": entity["group"]}

    def reword_heading(self, entity: Attributes, heading: str) -> str:
        rng, words = self.rng, heading.split()
        index = rng.randrange(len(words))
        alternatives = [
            f"{heading} ({rng.choice([entity['place'], entity['kind'], entity['number']])})",
            f"{heading} {self.kinds.sample()}",
            f"{entity['place']} {heading}",
            entity["template"].format_map(entity | {"kind": self.kinds.sample()}),
            entity["template"].format_map(entity | {"kind": ""}),
            entity["template"].format_map(entity | {"place": entity["place"][:-1] + "ian"}),
            rng.choice(TEMPLATES).format_map(entity) if rng.random() < 0.4 else heading.split(" (")[0].split(",")[0],
            join_values(*words[:index], self.vocabulary.sample_title(1, 2), *words[index:]),
            join_values(*words[:index], self.vocabulary.sample_title(1, 1), *words[index + 1 :]),
            join_values(*words[:index], *words[index + 1 :]),
        ]
        return rng.choice(alternatives).strip() or heading
