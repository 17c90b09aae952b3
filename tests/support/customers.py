"""Generated customers in three systems, whose columns differ and whose record ids collide."""

from functools import cache

import polars as pl

from tests.annotations.results.helpers import generate_distinct_people

# The people of each system, in row order. The shop has people 20 to 24 twice.
PEOPLE = {"shop": [*range(40), *range(20, 25)], "billing": [*range(20, 60)], "newsletter": [*range(30, 70)]}


@cache
def generate_customer_tables():
    """Return a table per system. A record's id is `r` and its row index."""
    people = generate_distinct_people(70).with_columns(
        email=pl.format("{}.{}{}@example.org", "first_name", "last_name", pl.row_index() * 37 % 100)
        .str.to_lowercase()
        .str.replace_all(r"[^a-z\d.@]", ""),
        full_name=pl.format("{} {}", "first_name", "last_name"),
        address=pl.format("{}, {} {}", "street", "city", "postcode"),
    )
    columns = {
        "shop": ["full_name", "address", "email"],
        "billing": ["first_name", "last_name", "street", "city", "postcode", "email"],
        "newsletter": ["email"],
    }
    return {
        system: people[rows].select(pl.format("r{}", pl.row_index()).alias("id"), *columns[system])
        for system, rows in PEOPLE.items()
    }


def count_misplaced_records(crosswalk):
    """Count the records outside their person's main entity, and those that are not their entity's main person."""
    people = [person for system in PEOPLE.values() for person in system]
    rows = crosswalk.with_columns(person=pl.Series(people[: len(crosswalk)]))
    return sum(
        len(rows) - rows.group_by("person", "entity_id").len().group_by(key).agg(pl.col("len").max())["len"].sum()
        for key in ("person", "entity_id")
    )
