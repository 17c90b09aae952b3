"""The entities of a dataset, and how many records each has."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from .domain import Attributes, Domain

# A domain with a small vocabulary runs out of distinguishable entities.
MAX_ATTEMPTS = 100_000


@dataclass
class Entity:
    attributes: Attributes
    # The source of new values for the domain's mutable groups.
    changed_attributes: Attributes
    # The values of the shared columns, free of corruption.
    canonical_record: Attributes
    # Columns that discriminate the entity from its hard negatives. Its records retain their content.
    discriminating_columns: set[str] = field(default_factory=set)


def generate_entities(
    domain: Domain, identifying_columns: tuple[str, ...], shared_columns: list[str], hard_negative_rate: float
) -> Iterator[Entity]:
    """Yield entities on demand. Any two are distinguishable in `shared_columns`, which every source has."""
    rng = domain.rng
    families: list[list[Entity]] = []
    identities = set()
    for _ in range(MAX_ATTEMPTS):
        family: list[Entity] = []
        discriminating: set[str] = set()
        if families and rng.random() < hard_negative_rate:
            family = rng.choice(families)
            attributes, discriminating = domain.create_hard_negative(rng.choice(family).attributes)
            discriminating &= set(shared_columns)
        else:
            attributes = domain.create_entity()
        record = domain.render_canonical_record(attributes)
        if not all(any(record[name] != member.canonical_record[name] for name in discriminating) for member in family):
            continue
        identity = tuple(record[name].casefold() for name in sorted({*identifying_columns, *discriminating}))
        if identity in identities:
            continue
        identities.add(identity)
        entity = Entity(attributes, domain.create_entity(), record)
        family.append(entity)
        for member in family:
            member.discriminating_columns |= discriminating
        # A family is listed once per member, so that large families grow faster.
        families.append(family)
        yield entity


def sample_entity_sizes(rng: Random, record_count: int, duplicate_rate: float, distribution: str) -> list[int]:
    """Return sizes that sum to at least `record_count`. A fraction `duplicate_rate` of entities has several records."""
    sizes = []
    if distribution == "large" and duplicate_rate and record_count >= 240:
        sizes = [rng.randint(60, min(500, record_count // 4)) for _ in range(rng.randint(1, 2))]
    remaining_count = record_count - sum(sizes)
    while remaining_count > 0:
        if rng.random() >= duplicate_rate:
            size = 1
        elif distribution == "pairs":
            size = 2
        elif distribution == "zipf":
            size = max(2, int(record_count / 4 / (len(sizes) + 1) ** 1.2 * rng.uniform(0.6, 1.3)))
        elif distribution == "heavy_tailed":
            size = min(1 + int(rng.paretovariate(0.9)), max(2, record_count // 8))
        else:
            size = 2 + int(rng.expovariate(0.7))
        sizes.append(size)
        remaining_count -= size
    rng.shuffle(sizes)
    return sizes


def split_entity_size(rng: Random, size: int, cardinality: str, left_fraction: float) -> tuple[int, ...]:
    """Return the number of an entity's records in each source."""
    if cardinality == "deduplication":
        return (size,)
    if size == 1:
        return (1, 0) if rng.random() < left_fraction else (0, 1)
    if cardinality == "one-to-one":
        return 1, 1
    if cardinality == "one-to-many":
        return 1, size - 1
    left_count = 1 + rng.binomialvariate(size - 2, left_fraction)
    return left_count, size - left_count


def spread_entity_size(rng: Random, size: int, cardinality: str, source_count: int) -> tuple[int, ...]:
    """Return the number of an entity's records in each of more than two sources."""
    if cardinality == "one-to-one":
        source_indices = rng.sample(range(source_count), 1 if size == 1 else rng.randint(2, source_count))
    else:
        source_indices = rng.choices(range(source_count), k=size)
    return tuple(source_indices.count(index) for index in range(source_count))
