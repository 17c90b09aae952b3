"""Products, with variants, successor models and accessories as hard negatives."""

from .corruption import SourceStyle
from .domain import Attributes, Column, Domain, increment_number, join_values
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern

COLOURS = ["Black", "White", "Silver", "Red", "Blue", "Green", "Grey", "Pink", "Brown", "Gold", "Navy", "Beige"]
SIZES = [1, 2, 4, 6, 8, 12, 16, 24, 32, 50, 64, 100, 128, 250, 500, 750]
UNITS = ["GB|gb| GB", "ml| ml| mL", 'in|"|-inch', " Pack|pk|-pack", "W| Watt| watts", "oz| oz.| ounce", "mm| mm"]
SALES_TERMS = ["New", "Genuine", "Free Shipping", "(Retail)", "Sale", "OEM", "Original", "- Boxed", "Best Price"]


class Products(Domain):
    is_free_text = True
    columns = {
        "title": Column("text", "title|name|product|Item Description|product_name"),
        "brand": Column("name", "brand|manufacturer|make|vendor"),
        "model": Column("code", "model|mpn|modelno|part_number"),
        "price": Column("amount", "price|cost|list_price|amount"),
        "category": Column("text", "category|type|department"),
        "description": Column("text", "description|details|features"),
        "barcode": Column("code", "upc|ean|gtin|barcode"),
        "colour": Column("name", "color|colour|finish"),
        "weight": Column("verbatim", "weight|shipweight|mass"),
    }
    identifying_column_sets = [("title",), ("title", "price"), ("title", "brand", "price"), ("title", "description")]
    merged_columns = {"listing|text|item": ("title", "description")}
    mutable_groups = [("category",), ("description",)]

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        patterns = ["??-####", "???###?", "?##-???", "####", "??##?-##", "?###"]
        brands = [
            (vocabulary.sample_term("surname"), self.rng.choice(patterns)) for _ in range(self.rng.randint(10, 300))
        ]
        categories = [
            (vocabulary.sample_title(1, 2), self.rng.choice(UNITS), vocabulary.sample_words(30, 30).split())
            for _ in range(self.rng.randint(4, 80))
        ]
        self.brands, self.categories = ZipfSampler(brands, self.rng), ZipfSampler(categories, self.rng)
        self.model_in_title_rate = self.rng.choice([0, 0.5, 0.9, 1])
        self.price_deviation = self.rng.choice([0, 0.03, 0.12, 0.3])

    def create_entity(self) -> Attributes:
        (brand, pattern), (category, unit, features) = self.brands.sample(), self.categories.sample()
        return {
            "brand": brand,
            "line": self.vocabulary.sample_title(1 if self.model_in_title_rate > 0.5 else 2, 3),
            "model": fill_pattern(pattern, self.rng),
            "category": category,
            "type": category,
            "size": str(self.rng.choice(SIZES)),
            "size_unit": unit,
            "colour": self.rng.choice(COLOURS) if self.rng.random() < 0.5 else "",
            "features": " ".join(self.rng.sample(features, 6)),
            "description": join_values(*self.rng.sample(features, 8), self.vocabulary.sample_words(2, 30)),
            "price": f"{int(10 ** self.rng.uniform(0.6, 3.2))}.99",
            "barcode": fill_pattern("0###########", self.rng),
            "weight": f"{self.rng.uniform(0.1, 20):.1f}",
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        unrelated = self.create_entity()
        variant = entity | {
            "barcode": increment_number(entity["barcode"], self.rng.randint(7, 900)),
            "model": increment_number(entity["model"], self.rng.choice([1, 2, 5, 10, 100])),
            "price": f"{int(float(entity['price']) * self.rng.choice([1, 1, 0.7, 1.3, 1.8]))}.99",
        }
        match self.sample_relation(["size", "colour", "successor", "accessory", "product line"]):
            case "colour" if entity["colour"]:
                variant["colour"] = self.rng.choice(COLOURS)
            case "successor" if self.model_in_title_rate > 0.5:
                return variant, {"model", "title"} if self.model_in_title_rate == 1 else {"model"}
            case "accessory":
                accessory = self.rng.choice(["Case", "Refill", "Charger", "Mount", "Upgrade", "Cover"])
                variant |= {"type": accessory, "price": unrelated["price"], "description": unrelated["description"]}
            case "product line":
                variant |= {name: unrelated[name] for name in ("line", "size", "weight")}
            case _:
                variant["size"] = str(self.rng.choice(SIZES))
        return variant, {"title"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        rng = style.rng
        parts = entity | {
            "brand": "" if style.sample_error(0.5) else entity["brand"],
            "model": entity["model"].replace("-", style.choose("model separator", ["-", "-", "", " "]))
            if rng.random() < self.model_in_title_rate
            else "",
            "size": entity["size"] + style.choose("size unit", entity["size_unit"].split("|")),
            "features": " ".join(rng.sample(entity["features"].split(), style.choose("features", [0, 0, 1, 2, 4]))),
            "sales_term": rng.choice(SALES_TERMS) if style.sample_error() else "",
        }
        orders = [
            "brand line model type size colour features sales_term",
            "brand size line features type colour sales_term model",
            "sales_term brand model line colour type features size",
            "line type size features colour brand model sales_term",
        ]
        description = [word for word in entity["description"].split() if not style.sample_error(1.5)]
        if style.choose("own description", [False, True]):
            description = [parts["brand"], entity["line"], *description[:5], self.vocabulary.sample_words(3, 25)]
        return entity | {
            "title": join_values(*(parts[name] for name in style.choose("title order", orders).split())),
            "description": join_values(*description),
            "price": f"{float(entity['price']) * rng.lognormvariate(0, self.price_deviation):.2f}",
            "weight": entity["weight"] + style.choose("weight unit", ["", " kg", "kg"]),
        }
