"""Points of interest and dwellings, with chains and neighbours as hard negatives."""

from random import Random

from .corruption import SourceStyle
from .domain import ADDRESS_COLUMNS, ADDRESS_PARTS, Attributes, Column, Domain, increment_number, join_values
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern

CATEGORIES = [
    "Restaurant|Dining|Bistro", "Cafe|Coffee Shop", "Hotel|Inn|Lodging", "School|Primary School|Academy", "Bar|Pub",
    "Market|Grocery|Supermarket", "Church|Chapel", "Park|Gardens", "Pharmacy|Chemist", "Clinic|Medical Center",
    "Station|Stop", "Museum|Gallery", "Library", "Bakery", "Garage|Auto Repair", "Gym|Fitness Center", "Theatre",
]  # fmt: skip
VENUE_COLUMNS = ("name", "rating", "category", "phone")


class Places(Domain):
    is_free_text = True
    columns = {
        "name": Column("text", "name|site|venue|Place Name|poi"),
        "unit": Column("verbatim", "unit|suite|address_2"),
        **ADDRESS_COLUMNS,
        "category": Column("text", "type|category|amenity"),
        "latitude": Column("verbatim", "lat|latitude|y"),
        "longitude": Column("verbatim", "lon|longitude|x"),
        "rating": Column("verbatim", "rating|stars|score"),
        "operator": Column("name", "operator|owner|manager"),
    }
    merged_columns = {"address|location|full_address": ADDRESS_PARTS}
    mutable_groups = [("phone",), ("operator",)]

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.categories = ZipfSampler(self.rng.sample(CATEGORIES, self.rng.randint(1, len(CATEGORIES))), self.rng)
        self.unit_pattern = self.rng.choice(["#", "##", "#0#", "#?", "?#"])
        self.is_address_register = self.rng.random() < 0.4
        self.identifying_column_sets = [("name", "street"), ("name", "city"), ("name", "latitude", "longitude")]
        if self.is_address_register:
            self.identifying_column_sets = [("street", "unit", "city"), ("street", "unit", "postcode")]
            self.columns = {name: column for name, column in self.columns.items() if name not in VENUE_COLUMNS}

    def create_entity(self) -> Attributes:
        vocabulary, address = self.vocabulary, self.vocabulary.sample_address()
        city_rng, surname = Random(address["city"]), vocabulary.sample_term("surname")
        names = [f"{surname}'s", vocabulary.sample_title(2, 3), f"Saint {surname}", vocabulary.sample_full_name()]
        return address | {
            "name": self.rng.choice(names),
            "category": self.categories.sample(),
            "unit": fill_pattern(self.unit_pattern, self.rng) if self.rng.random() < 0.35 else "",
            "latitude": str(city_rng.uniform(42, 54) + self.rng.gauss(0, 0.04)),
            "longitude": str(city_rng.uniform(-5, 20) + self.rng.gauss(0, 0.04)),
            "rating": str(self.rng.uniform(2.5, 4.7)),
            "operator": vocabulary.sample_full_name(),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        if not self.is_address_register and self.rng.random() < 0.5:
            return self.create_similar_entity(entity, "name", "category", "operator"), {"street", "latitude"}
        neighbour = self.create_similar_entity(entity, *ADDRESS_PARTS)
        neighbour |= {axis: str(float(entity[axis]) + self.rng.gauss(0, 0.0003)) for axis in ("latitude", "longitude")}
        changed_column = "unit" if entity["unit"] else "street"
        if self.is_address_register or self.rng.random() < 0.5:
            neighbour[changed_column] = increment_number(entity[changed_column], self.rng.randint(1, 8))
            if changed_column == "unit" and self.rng.random() < 0.5:
                neighbour["unit"] = entity["unit"][:-1] + fill_pattern(self.unit_pattern[-1], self.rng)
        return neighbour, {changed_column if self.is_address_register else "name"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        synonyms = entity["category"].split("|")
        name = join_values(entity["name"], style.choose("category in name", [synonyms[0]] * 3 + [synonyms[-1], ""]))
        if style.sample_error(0.4):
            name = style.rng.choice([f"The {name}", f"{name} - {entity['city']}", f"{name} ({entity['region']})"])
        precision, deviation = style.choose("coordinates", [(6, 0), (5, 0.0001), (4, 0.0004), (3, 0.001)])
        coordinates = {
            axis: f"{float(entity[axis]) + style.rng.gauss(0, deviation):.{precision}f}"
            for axis in ("latitude", "longitude")
        }
        return (
            entity
            | coordinates
            | {
                "name": name,
                "category": style.choose("category", synonyms),
                "unit": entity["unit"] and style.choose("unit", ["Suite ", "Flat ", "#", "Unit "]) + entity["unit"],
                "rating": f"{float(entity['rating']) + style.rng.uniform(-0.3, 0.3):.1f}",
            }
        )
