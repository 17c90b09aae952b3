"""Songs, films and books, with sequels, editions, remakes and tracks of one album as hard negatives."""

from .corruption import SourceStyle
from .domain import Attributes, Column, Domain, format_series_number, join_values
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern

GENRES = "Drama Comedy Rock Pop Thriller Jazz Romance Folk History Fantasy Classical Horror Documentary Electronic"
FORMAT_TAGS = ["[Explicit]", "(DVD)", "(Paperback)", "[HD]", "(Album Version)", "[Import]"]


class Media(Domain):
    is_free_text = True
    columns = {
        "title": Column("text", "title|name|Song Name|film|work"),
        "creator": Column("name", "artist|director|author|creator"),
        "collection": Column("text", "album|series|collection"),
        "year": Column("verbatim", "year|released|release_year"),
        "duration": Column("verbatim", "length|duration|runtime|time"),
        "genre": Column("verbatim", "genre|category|style"),
        "track": Column("verbatim", "number|track|position"),
        "publisher": Column("text", "label|studio|publisher"),
        "cast": Column("text", "cast|starring|contributors"),
        "language": Column("verbatim", "language|lang"),
        "catalogue_number": Column("code", "isbn|isrc|catalog_no"),
        "synopsis": Column("text", "synopsis|plot|tracks"),
    }
    identifying_column_sets = [("title", "creator"), ("title", "year"), ("title", "creator", "collection"), ("title",)]
    merged_columns = {"title|entry|listing": ("creator", "title")}
    mutable_groups = [("genre",), ("synopsis",), ("publisher",)]

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        creators = [
            vocabulary.sample_full_name() if self.rng.random() < 0.7 else f"The {vocabulary.sample_title(1, 2)}"
            for _ in range(self.rng.choice([60, 500, 2000]))
        ]
        self.creators = ZipfSampler(creators, self.rng, exponent=0.7)
        self.publishers = ZipfSampler([vocabulary.sample_title(1, 2) for _ in range(80)], self.rng)

    def create_entity(self) -> Attributes:
        vocabulary = self.vocabulary
        return {
            "title": self.rng.choice(["", "", "", "The "]) + vocabulary.sample_title(self.rng.choice([1, 2, 2]), 4),
            "series": "",
            "number": "",
            "creator": self.creators.sample(),
            "collection": vocabulary.sample_title(1, 3),
            "year": str(2024 - int(self.rng.triangular(0, 65, 0))),
            "duration": str(self.rng.randint(80, 420)),
            "genre": self.rng.choice(GENRES.split()),
            "track": str(self.rng.randint(1, 16)),
            "publisher": self.publishers.sample(),
            "cast": "|".join(vocabulary.sample_full_name() for _ in range(4)),
            "language": self.rng.choice(["English"] * 7 + ["French", "German", "Spanish"]),
            "catalogue_number": fill_pattern("978-#-####-####-#", self.rng),
            "synopsis": vocabulary.sample_words(8, 40),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        shared = ("creator", "collection", "genre", "publisher", "language", "cast")
        match self.sample_relation(["sequel", "sequel", "collection", "collection", "remake"]):
            case "sequel":
                if not entity["number"] and self.rng.random() < 0.5:
                    entity |= {"series": self.rng.choice(["Part", "Volume", "Disc"]), "number": "1"}
                return self.create_similar_entity(entity, "title", *shared) | {
                    "series": entity["series"] or self.rng.choice(["", "Part", "Volume", "Season", "Edition"]),
                    "number": str(int(entity["number"] or 1) + 1),
                    "year": str(int(entity["year"]) + self.rng.randint(0, 3)),
                }, {"title"}
            case "collection":
                return self.create_similar_entity(entity, *shared, "year"), {"title"}
            case _:
                return self.create_similar_entity(entity, "title", "genre"), {"creator"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        title, creator, duration = entity["title"], entity["creator"], int(entity["duration"])
        if title.startswith("The "):
            title = style.choose("article", [title, title, f"{title[4:]}, The", title[4:]])
        title = join_values(title, entity["series"], format_series_number(entity["number"], style))
        if style.sample_error():
            title += " " + style.rng.choice([*FORMAT_TAGS, f"({entity['year']})", f"- {entity['collection']}"])
        if style.sample_error(0.3):
            creator += f" feat. {entity['cast'].split('|')[0]}"
        if style.sample_error(1.5):
            duration += style.rng.randint(-3, 3)
        durations = [str(duration), f"{duration // 60}:{duration % 60:02}", f"{duration // 60}m {duration % 60}s"]
        return entity | {
            "title": title,
            "creator": creator,
            "year": str(int(entity["year"]) + style.sample_error(0.2)),
            "duration": style.choose("duration", durations),
            "track": entity["track"].zfill(style.choose("track width", [1, 1, 2])),
            "cast": ", ".join(style.rng.sample(entity["cast"].split("|"), style.choose("cast size", [2, 3, 4]))),
        }
