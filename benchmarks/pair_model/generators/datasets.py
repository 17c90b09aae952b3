"""Assembles a labelled dataset of up to five sources from a domain and a seed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, combinations, product
from random import Random

from anyascii import anyascii

from .corruption import SourceStyle
from .domain import Attributes, Domain
from .entities import generate_entities, sample_entity_sizes, split_entity_size, spread_entity_size
from .headings import Headings
from .media import Media
from .mentions import Mentions
from .organisations import Organisations
from .people import People
from .places import Places
from .products import Products
from .publications import Publications
from .sources import SourceLayout, sample_noise_columns
from .transactions import Transactions
from .vocabulary import Vocabulary

DOMAINS: dict[str, type[Domain]] = {
    domain.__name__.lower(): domain
    for domain in (People, Organisations, Products, Places, Publications, Transactions, Media, Headings, Mentions)
}
SOURCE_NAMES = "abcde"
HARD_NEGATIVE_RATES = (0, 0, 0.03, 0.08, 0.08, 0.15, 0.3, 0.5)
DUPLICATE_RATES = (0, 0.015, 0.03, 0.08, 0.08, 0.15, 0.25, 0.25, 0.4, 0.55, 0.55, 0.75, 0.95, 0.95)


@dataclass(frozen=True)
class DatasetSettings:
    cardinality: str
    record_count: int
    duplicate_rate: float
    size_distribution: str
    corruption_rate: float
    hard_negative_rate: float
    noise_column_count: int
    left_fraction: float | None = None
    """The fraction of the unmatched records that are in the first of two sources. None: random."""
    source_count: int = 2
    """Applies to every cardinality but deduplication. Above 2, `one-to-one` means that no source has duplicates."""

    @classmethod
    def from_random(cls, rng: Random, domain: type[Domain]) -> DatasetSettings:
        cardinality = rng.choices(["deduplication", "many-to-many", "one-to-many", "one-to-one"], [9, 3, 3, 5])[0]
        if domain.reference_list_rate and rng.random() < domain.reference_list_rate:
            record_count, duplicate_rate = rng.randint(1500, 4000), rng.choice([0.03, 0.06, 0.12])
            corruption_rate = rng.choice([0, 0.02, 0.05] if len(domain.columns) < 3 else [0.05, 0.15, 0.3])
            return cls(
                "one-to-many", record_count, duplicate_rate, "pairs", corruption_rate, rng.random() * 0.7, 0, 0.97
            )
        size_distribution = rng.choices(["pairs", "geometric", "heavy_tailed", "large"], [3, 4, 2, 2])[0]
        if domain.size_distributions:
            size_distribution = rng.choice(domain.size_distributions)
        return cls(
            cardinality=cardinality,
            record_count=round(200 * 9 ** rng.random() if rng.random() < 0.85 else 4 * 40 ** rng.random()),
            duplicate_rate=rng.choice(domain.duplicate_rates or DUPLICATE_RATES),
            size_distribution="pairs" if cardinality == "one-to-one" else size_distribution,
            corruption_rate=rng.choice([0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.45]),
            hard_negative_rate=rng.choice(HARD_NEGATIVE_RATES),
            noise_column_count=rng.choices([0, 1, 2, 4, 8, 14], [16, 5, 3, 2, 1, 1])[0],
            source_count=2 if cardinality == "one-to-many" else rng.choices([2, 3, 4, 5], [20, 3, 2, 1])[0],
        )


@dataclass(frozen=True)
class GeneratedDataset:
    """Rows by source, each with an `id`. With exactly two sources, `ground_truth` holds only the pairs across them."""

    settings: DatasetSettings
    sources: list[list[Attributes]]
    ground_truth: list[tuple[str, str]]


def create_layouts(domain: Domain, settings: DatasetSettings) -> list[SourceLayout]:
    rng = domain.rng
    identifying = rng.choice(domain.identifying_column_sets)
    inclusion_rate = rng.choice([0, 0.2, 0.4, 0.6, 0.8, 1])
    shared = {name for name in domain.columns if name in identifying or rng.random() < inclusion_rate}
    has_same_schema, convention_seed = rng.random() < 0.4, rng.getrandbits(32)
    rewording_rate = rng.choice([0, 0, 0.1, 0.3, 0.6]) * domain.is_free_text
    layouts = []
    for _ in range(1 if settings.cardinality == "deduplication" else settings.source_count):
        columns = [name for name in domain.columns if name in shared or (not has_same_schema and rng.random() < 0.15)]
        seed = convention_seed if has_same_schema and rng.random() < 0.7 else rng.getrandbits(32)
        style = SourceStyle(rng, settings.corruption_rate * rng.uniform(0.5, 1.2), seed)
        layouts.append(SourceLayout(domain, style, columns, identifying, rewording_rate))
    if has_same_schema:
        for layout in layouts:
            layout.column_groups = layouts[0].column_groups
    if rng.random() < 0.12:
        for layout in rng.choice([layouts, layouts[-1:]]):
            layout.column_groups = {"text": layout.columns}
    return layouts


def drop_exact_duplicates(labelled_rows: list[list[tuple[int, Attributes]]]) -> list[list[tuple[int, Attributes]]]:
    """Keep the first of the rows, in any source, that differ only in case, script, spacing and punctuation."""
    first_rows = {}
    for source_index, rows in enumerate(labelled_rows):
        for entity_index, row in rows:
            key = "".join(filter(str.isalnum, anyascii("".join(row.values())).lower()))
            first_rows.setdefault(key, (source_index, (entity_index, row)))
    return [[row for index, row in first_rows.values() if index == source] for source in range(len(labelled_rows))]


def generate_dataset(domain_name: str, seed: int, record_count: int | None = None) -> GeneratedDataset:
    """Generate a dataset of a domain in `DOMAINS`. Its settings, and by default its size, are sampled from `seed`."""
    rng = Random(f"{domain_name} {seed}")
    settings = DatasetSettings.from_random(rng, DOMAINS[domain_name])
    settings = replace(settings, record_count=record_count or settings.record_count)
    domain = DOMAINS[domain_name](Vocabulary(rng))
    layouts = create_layouts(domain, settings)
    shared_columns = [name for name in domain.columns if all(name in layout.columns for layout in layouts)]
    entities = generate_entities(domain, layouts[0].identifying_columns, shared_columns, settings.hard_negative_rate)
    sizes = sample_entity_sizes(rng, settings.record_count, settings.duplicate_rate, settings.size_distribution)
    # A later hard negative adds to an entity's discriminating columns, so rendering starts after the last entity.
    sized_entities = list(zip(sizes, entities, strict=False))
    left_fraction = settings.left_fraction or rng.choice([0.15, 0.5, 0.5, 0.85, 0.96])
    labelled_rows: list[list[tuple[int, Attributes]]] = [[] for _ in layouts]
    for entity_index, (size, entity) in enumerate(sized_entities):
        if len(layouts) > 2:
            counts = spread_entity_size(rng, size, settings.cardinality, len(layouts))
        else:
            counts = split_entity_size(rng, size, settings.cardinality, left_fraction)
        for rows, layout, count in zip(labelled_rows, layouts, counts, strict=True):
            rows.extend((entity_index, layout.render_row(entity)) for _ in range(count))
    if domain.is_free_text and rng.random() < 0.2:
        filler_words = [word[: rng.randint(1, 5)] for word in domain.vocabulary.sample_words(3, 15).split()]
        filler_indices = range(len(sizes), len(sizes) + int(settings.record_count * rng.uniform(0.005, 0.03)))
        for entity_index, entity in zip(filler_indices, entities, strict=False):
            source_index = rng.randrange(len(layouts))
            labelled_rows[source_index].append(
                (entity_index, layouts[source_index].render_filler_row(entity, filler_words))
            )

    if domain.prefiltered_rate and rng.random() < domain.prefiltered_rate:
        labelled_rows = drop_exact_duplicates(labelled_rows)

    noise_columns = sample_noise_columns(domain.vocabulary, settings.noise_column_count)
    has_meaningless_headers = rng.random() < 0.15
    sources, record_ids = [], defaultdict(lambda: [[] for _ in layouts])
    for source_index, rows in enumerate(labelled_rows):
        rng.shuffle(rows)
        source = []
        for row_index, (entity_index, row) in enumerate(rows):
            row = row | {header: create(row_index) for header, create in noise_columns.items() if header not in row}
            if has_meaningless_headers:
                row = {f"col{index}": value for index, value in enumerate(row.values(), start=1)}
            record_id = f"{SOURCE_NAMES[source_index]}{row_index + 1:06}"
            record_ids[entity_index][source_index].append(record_id)
            source.append({"id": record_id} | row)
        sources.append(source)
    ground_truth = [
        pair
        for ids_by_source in record_ids.values()
        for pair in (product(*ids_by_source) if len(sources) == 2 else combinations(chain(*ids_by_source), 2))
    ]
    return GeneratedDataset(settings, sources, sorted(ground_truth))
