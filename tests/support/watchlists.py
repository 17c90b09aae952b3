"""A generated watchlist, and customers of whom a known few are on it."""

from functools import cache

import polars as pl

from linkage.engine import synthetic

LISTED_COUNT = 6


@cache
def generate_watchlist():
    """Return the customers c0 to c119 and the watchlist w0 to w39. The first LISTED_COUNT of each are the same people.

    The customers c0 and c1 use their aliases, and c2 has a misspelled name.
    """
    generated = synthetic.generate_records(synthetic.GeneratorSettings(records=400, seed=3, duplicates=0, households=0))
    people = generated.a.select(name=pl.format("{} {}", "first_name", "last_name"), born="birth_date", city="city")
    people = people.drop_nulls().unique("name", maintain_order=True)
    watchlist = people.head(40).with_columns(aliases=people["name"][40:80] + "; " + people["name"][80:120])
    names = [*people["name"][40:42], people["name"][2] + "e", *people["name"][3:LISTED_COUNT]]
    customers = pl.concat([people.head(LISTED_COUNT).with_columns(name=pl.Series(names)), people[120:234]])
    return tuple(
        table.select(pl.format(prefix + "{}", pl.int_range(pl.len())).alias("id"), pl.all())
        for prefix, table in (("c", customers), ("w", watchlist))
    )
