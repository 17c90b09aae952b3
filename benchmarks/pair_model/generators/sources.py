"""The layout of one source: its columns, headers, missing values, placeholders and noise columns."""

from collections.abc import Callable
from random import Random

from .corruption import SourceStyle
from .domain import Attributes, Domain, join_values
from .entities import Entity
from .vocabulary import Vocabulary, ZipfSampler, fill_pattern

PLACEHOLDERS = {
    "date": ["1900-01-01", "1970-01-01", "01/01/2000", "9999-12-31"],
    "phone": ["000-000-0000", "9999999999", "555-555-5555", "none"],
    "code": ["000000000", "999-99-9999", "PENDING", "123456789"],
    "amount": ["0.00", "-1"],
}
TEXT_PLACEHOLDERS = ["unknown", "N/A", "-", "not provided", "TBD", "see notes", "on file", "XXX"]

# Maps a row index to a value that is independent of the row's entity.
type NoiseColumn = Callable[[int], str]


def sample_noise_columns(vocabulary: Vocabulary, column_count: int) -> dict[str, NoiseColumn]:
    rng = vocabulary.rng

    def create_category_column() -> NoiseColumn:
        sampler = ZipfSampler(vocabulary.sample_words(2, 25).split(), rng)
        return lambda _: sampler.sample()

    columns: dict[str, NoiseColumn] = {
        "row": lambda index: str(index + 1),
        "record_no": lambda index: f"R{70000 + 3 * index}",
        "guid": lambda _: fill_pattern("%%%%%%%%-%%%%-%%%%", rng),
        "batch": lambda index: f"B{index // 60:03}",
        "code": lambda _: fill_pattern("??####", rng),
        "created_at": lambda _: f"{vocabulary.sample_date(2019, 2025)} {fill_pattern('1#:3#:0#', rng)}",
        "updated": lambda _: vocabulary.sample_date(2025, 2025),
        "balance": lambda _: f"{rng.lognormvariate(4, 1.5):.2f}",
        "count": lambda _: str(int(rng.expovariate(0.2))),
        "flag": lambda _: rng.choice("YNN"),
        "notes": lambda _: vocabulary.sample_words(2, 14) if rng.random() < 0.7 else "",
        "comment": lambda _: vocabulary.sample_words(1, 5),
        "entered_by": lambda _: fill_pattern("???##", Random(rng.randrange(12))),
        "export": lambda _: "full",
        **{header: create_category_column() for header in ("status", "channel", "segment")},
    }
    return dict(rng.sample(list(columns.items()), column_count))


class SourceLayout:
    """Renders entities as the rows of one source."""

    def __init__(
        self,
        domain: Domain,
        style: SourceStyle,
        columns: list[str],
        identifying_columns: tuple[str, ...],
        rewording_rate: float,
    ) -> None:
        rng = self.rng = domain.rng
        self.rewording_rate = rewording_rate
        self.domain, self.style, self.columns, self.identifying_columns = domain, style, columns, identifying_columns
        max_missing_rate = rng.choice([0, 0.1, 0.3, 0.7])
        identifying_scale = rng.choice([0.08, 0.08, 0.6]) if len(columns) > 4 else 0.08
        self.missing_rates = {
            name: max_missing_rate * rng.random() * (identifying_scale if name in identifying_columns else 1)
            for name in columns
        }
        self.placeholders = {
            name: rng.choice(PLACEHOLDERS.get(domain.columns[name].kind, TEXT_PLACEHOLDERS))
            for name in columns
            if rng.random() < 0.2
        }
        self.sparse_rate = rng.choice([0, 0, 0.03, 0.12])
        self.misplacement_rate = rng.choice([0, 0, 0, 0, 0.03, 0.3])
        self.column_groups = self.sample_column_groups()

    def sample_column_groups(self) -> dict[str, list[str]]:
        """Return the columns that are concatenated under each header."""
        groups: dict[str, list[str]] = {}
        remaining = list(self.columns)
        for headers, parts in self.domain.merged_columns.items():
            present = [name for name in parts if name in remaining]
            if len(present) > 1 and self.rng.random() < 0.35:
                groups[self.rng.choice(headers.split("|"))] = present
                remaining = [name for name in remaining if name not in present]
        for name in remaining:
            unused = [header for header in self.domain.columns[name].headers.split("|") if header not in groups]
            groups[self.rng.choice(unused)] = [name]
        return dict(sorted(groups.items(), key=lambda group: self.columns.index(group[1][0])))

    def apply_change(self, entity: Entity) -> Attributes:
        """Replace one mutable group, provided that enough other columns remain to identify the entity."""
        if self.domain.mutable_groups and self.style.sample_error():
            group = self.rng.choice(self.domain.mutable_groups)
            unchanged = {*self.columns} - {*group, "sex", "suffix", "unit", "region", "middle_name"}
            if len(unchanged) >= 4 and entity.discriminating_columns.isdisjoint(group):
                return entity.attributes | {name: entity.changed_attributes.get(name, "") for name in group}
        return entity.attributes

    def render_row(self, entity: Entity) -> Attributes:
        record = self.domain.render_record(self.apply_change(entity), self.style)
        is_sparse = self.rng.random() < self.sparse_rate
        values = {}
        for name in self.columns:
            is_discriminating = name in entity.discriminating_columns
            is_sole_identifier = name == self.identifying_columns[0] and len(self.columns) < 4
            is_missing = self.rng.random() < self.missing_rates[name] or (
                is_sparse and name not in self.identifying_columns
            )
            if is_missing and not (is_discriminating or is_sole_identifier):
                values[name] = self.placeholders.get(name, "")
                continue
            kind, value = self.domain.columns[name].kind, record[name]
            if kind == "text" and name != "street" and value and self.rng.random() < self.rewording_rate:
                value = self.reword_text(value)
            values[name] = self.style.corrupt_value(value, kind, is_discriminating)
        row = {header: self.merge_values(values, names) for header, names in self.column_groups.items()}
        if len(row) > 1 and self.rng.random() < self.misplacement_rate:
            first_header, *other_headers = row
            origin = self.rng.choice(other_headers)
            target = self.rng.choice([first_header, self.rng.choice(list(row))])
            misplaced, row[origin] = row[origin], ""
            row[target] = join_values(row[target], misplaced)
        return row

    def render_filler_row(self, entity: Entity, words: list[str]) -> Attributes:
        """Render a row whose text is garbled or a default, made of the few `words` that all such rows share."""
        row = self.render_row(entity)
        for header, names in self.column_groups.items():
            if self.domain.columns[names[0]].kind in ("name", "text") and row[header]:
                row[header] = " ".join(self.rng.choices(words, k=self.rng.randint(1, 3) * len(row[header].split()) + 1))
        return row

    def reword_text(self, text: str) -> str:
        """Add words or a stock number, or drop or replace words."""
        rng, vocabulary, words = self.rng, self.domain.vocabulary, text.split()
        index = rng.randrange(len(words))
        match rng.choice(["append", "append", "insert", "number", "drop", "replace"]):
            case "append":
                words.append(vocabulary.sample_words(1, 5))
            case "insert":
                words.insert(rng.choice([0, index]), vocabulary.sample_words(1, 2))
            case "number":
                words.insert(rng.choice([0, len(words)]), fill_pattern(rng.choice(["#####", "??####", "##-###"]), rng))
            case "drop" if len(words) > 2:
                del words[index]
            case "replace" if len(words) > 2 and words[index].isalpha() and len(words[index]) > 3:
                words[index] = vocabulary.sample_term("word")
        return " ".join(words)

    def merge_values(self, values: Attributes, names: list[str]) -> str:
        if len(names) == 1:
            return values[names[0]]
        parts = {name: values[name] for name in names if values[name] != self.placeholders.get(name)}
        if "surname" in parts and self.style.choose("surname first", [False, False, True]):
            return join_values(parts.pop("surname"), join_values(*parts.values()), separator=", ")
        separator = " " if "given_name" in names else self.style.choose("separator", [" ", ", ", ", ", " - "])
        return join_values(*parts.values(), separator=separator)
