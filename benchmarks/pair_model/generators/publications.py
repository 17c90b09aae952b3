"""Citations, with papers of one series, one team or one issue as hard negatives."""

from .corruption import SourceStyle, abbreviate_words
from .domain import Attributes, Column, Domain, format_series_number, join_values
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern

VENUE_PATTERNS = [
    "Journal of {}",
    "Proceedings of the International Conference on {}",
    "Transactions on {}",
    "{} Review",
]
RECURRING_TITLES = ["Editorial", "Book Reviews", "Letter from the Editor", "Introduction to the Special Issue"]


class Publications(Domain):
    is_free_text = True
    columns = {
        "authors": Column("text", "authors|author|creator|by"),
        "title": Column("text", "title|Article Title|paper"),
        "venue": Column("text", "venue|journal|booktitle|source"),
        "year": Column("verbatim", "year|date|published"),
        "volume": Column("verbatim", "volume|vol"),
        "pages": Column("verbatim", "pages|pp"),
        "publisher": Column("name", "publisher|institution"),
        "doi": Column("verbatim", "doi|identifier"),
        "abstract": Column("text", "abstract|summary|keywords"),
    }
    identifying_column_sets = [("title", "authors"), ("title", "authors", "venue", "year"), ("title", "year")]
    merged_columns = {"source|published_in|details": ("venue", "volume", "pages", "year")}

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        venues = [
            (self.rng.choice(VENUE_PATTERNS).format(vocabulary.sample_title(2, 3)), vocabulary.sample_term("surname"))
            for _ in range(self.rng.choice([4, 30, 200]))
        ]
        self.venues = ZipfSampler(venues, self.rng)
        authors = [vocabulary.sample_full_name() for _ in range(self.rng.choice([80, 1000, 4000]))]
        self.authors = ZipfSampler(authors, self.rng, exponent=0.7)

    def create_entity(self) -> Attributes:
        (venue, publisher), year = self.venues.sample(), self.rng.randint(1995, 2024)
        first_page = self.rng.randint(1, 900)
        return {
            "authors": "|".join(
                dict.fromkeys(self.authors.sample() for _ in range(self.rng.choice([1, 2, 2, 3, 4, 6])))
            ),
            "title": self.vocabulary.sample_title(3, 8),
            "subtitle": self.vocabulary.sample_title(2, 4) if self.rng.random() < 0.25 else "",
            "number": "",
            "venue": venue,
            "publisher": f"{publisher} Press",
            "year": str(year),
            "volume": str(year - 1994 + len(venue) % 20),
            "pages": f"{first_page}-{first_page + self.rng.randint(2, 30)}",
            "doi": f"10.{1000 + len(venue)}/{fill_pattern('######.###', self.rng)}",
            "abstract": self.vocabulary.sample_words(8, 45),
        }

    def create_hard_negative(self, entity: Attributes) -> tuple[Attributes, set[str]]:
        issue = ("venue", "publisher", "year", "volume")
        match self.rng.choice(["series", "team", "team", "issue", "recurring"]):
            case "series":
                paper = self.create_similar_entity(entity, "authors", "title", *issue)
                return paper | {"number": str(int(entity["number"] or 1) + 1)}, {"title"}
            case "team":
                paper, words = self.create_similar_entity(entity, "authors"), entity["title"].split()
                title = join_values(self.vocabulary.sample_title(2, 4), *words[len(words) // 2 :])
                return paper | {"title": title}, {"title"}
            case "issue":
                return self.create_similar_entity(entity, *issue), {"title"}
            case _:
                paper = self.create_similar_entity(entity, "authors", "venue", "publisher")
                return paper | {"title": self.rng.choice(RECURRING_TITLES), "subtitle": ""}, {"year"}

    def render_record(self, entity: Attributes, style: SourceStyle) -> Attributes:
        pattern = style.choose(
            "author", ["{0} {1}", "{0} {1}", "{0[0]}. {1}", "{1}, {0[0]}.", "{1} {0[0]}", "{1}, {0}"]
        )
        authors = [pattern.format(*author.split(maxsplit=1)) for author in entity["authors"].split("|")]
        if len(authors) > 2 and style.sample_error(0.7):
            authors = [f"{authors[0]} et al."]
        elif style.sample_error(0.5):
            style.rng.shuffle(authors)
        venue = entity["venue"]
        acronym = "".join(word[0] for word in venue.split() if word[0].isupper())
        part = entity["number"] and f"Part {format_series_number(entity['number'], style)}"
        subtitle = "" if style.sample_error() else entity["subtitle"]
        return entity | {
            "authors": style.choose("author separator", [", ", "; ", " and "]).join(authors),
            "title": join_values(entity["title"], part, subtitle, separator=": "),
            "venue": style.choose("venue", [venue, venue, abbreviate_words(venue), acronym, f"In {venue} ({acronym})"]),
            "year": style.choose("year", ["{}"] * 5 + ["({})", "{}."]).format(
                int(entity["year"]) + style.sample_error(0.1)
            ),
            "pages": style.choose("pages", [entity["pages"], f"pp. {entity['pages']}", entity["pages"].split("-")[0]]),
        }
