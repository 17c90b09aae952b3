"""Mentions of an organisation in documents such as grants or filings. Most columns vary from mention to mention."""

from collections.abc import Callable
from random import Random

from .corruption import SourceStyle
from .domain import Attributes, Column, Domain, join_values
from .organisations import LEGAL_FORMS, create_organisation_name
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern


class Mentions(Domain):
    columns = {
        "name": Column("text", "name|recipient|institution|applicant|employer"),
        "city": Column("name", "city|location"),
        "staff": Column("verbatim", "people|signatories|team"),
        "topics": Column("verbatim", "topics|keywords|codes"),
        "latitude": Column("verbatim", "lat|latitude"),
        "longitude": Column("verbatim", "lon|longitude"),
    }
    identifying_column_sets = [("name",), ("name", "staff"), ("name", "topics"), ("name", "staff", "topics")]
    merged_columns = {"name|institution|party": ("name", "city")}
    prefiltered_rate = 0.7
    duplicate_rates = (0.4, 0.7, 0.95)
    size_distributions = ("heavy_tailed", "large", "zipf", "zipf", "zipf")

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        rng = self.rng
        self.divisions = ZipfSampler([vocabulary.sample_title(1, 3) for _ in range(40)], rng)
        create_topic = rng.choice([lambda: fill_pattern("?##?", rng), lambda: vocabulary.sample_words(1, 2)])
        self.topics = ZipfSampler([create_topic() for _ in range(300)], rng)
        self.division_rate, self.place_rate = rng.choice([0.05, 0.2, 0.6]), rng.choice([0, 0, 0, 0.2, 0.6])
        self.staff_scale, self.separator = rng.choice([1, 6]), rng.choice(["; ", "|", " / "])
        self.has_legal_forms, self.turnover_rate = rng.random() < 0.6, rng.choice([0, 0.5, 0.9])
        self.shortening_rate, self.relocation_rate = rng.choice([0.05, 0.15, 0.4]), rng.choice([0.05, 0.15, 0.5])

    def create_entity(self) -> Attributes:
        vocabulary, rng = self.vocabulary, self.rng
        return vocabulary.sample_address() | {
            "name": create_organisation_name(vocabulary),
            "legal_form": rng.choice(LEGAL_FORMS),
            "staff": "|".join(vocabulary.sample_full_name() for _ in range(rng.choice([4, 15, 80]) * self.staff_scale)),
            "topics": "|".join(self.topics.sample() for _ in range(rng.choice([3, 8, 25]))),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        return self.create_similar_entity(entity, self.rng.choice(["city", "topics"])), {"name"}

    def sample_list(self, items: str, create_item: Callable[[], str]) -> str:
        """Return some of the entity's usual `items`, each replaced by a new one at the turnover rate."""
        length = 1 + int(self.rng.expovariate(1 / (2 + self.staff_scale)))
        usual_items = self.rng.choices(items.split("|"), k=length)
        return self.separator.join(
            dict.fromkeys(create_item() if self.rng.random() < self.turnover_rate else item for item in usual_items)
        )

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        rng, name = style.rng, entity["name"]
        if style is self.canonical_style:
            return entity | {"latitude": "", "longitude": ""}
        if rng.random() < self.shortening_rate and len(name.split()) > 2:
            name = rng.choice([*[name.rsplit(maxsplit=1)[0]] * 3, "".join(word[0] for word in name.split())])
        if rng.random() < self.division_rate:
            name = join_values(*rng.sample([name, self.divisions.sample()], 2), separator=", ")
        if self.has_legal_forms:
            name = join_values(name, style.choose("legal form", [*entity["legal_form"].split("|"), "", ""]))
        city = entity["city"] if rng.random() > self.relocation_rate else self.vocabulary.sample_term("city")
        if rng.random() < self.place_rate:
            parts = [entity["street"], city, entity["region"], entity["postcode"]]
            name = join_values(name, *(part for part in parts if rng.random() < 0.5), separator=", ")
        city_rng = Random(city)
        return {
            "name": name,
            "city": city,
            "staff": self.sample_list(entity["staff"], self.vocabulary.sample_full_name),
            "topics": self.sample_list(entity["topics"], self.topics.sample),
            "latitude": f"{city_rng.uniform(42, 54):.4f}",
            "longitude": f"{city_rng.uniform(-5, 20):.4f}",
        }
