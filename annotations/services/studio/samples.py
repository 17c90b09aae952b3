"""Generated names for a demonstration of the studio."""

import polars as pl
from django.contrib.auth.models import User
from django.core.files.base import ContentFile

from annotations.services.studio import gold_files, name_lists
from linkage.engine import synthetic
from linkage.engine.names.config import EntityType
from linkage.engine.names.gold import GOLD_COLUMNS

ERROR_RATES = {"typos": 0.2, "phonetic": 0.2, "nicknames": 0.3, "initials": 0.1, "swaps": 0.1}


def create_studio_samples(user: User, records: int = 2000) -> None:
    """Give the user a gold file and a list to search, both of generated people."""
    generated = synthetic.generate_records(
        synthetic.GeneratorSettings(records=records, missing=0, new_surnames=0, **ERROR_RATES)
    )
    people = generated.a.select("id", "first_name", "last_name", name=pl.col("first_name") + " " + pl.col("last_name"))
    names_by_id = dict(people.select("id", "name").rows())
    matches = generated.truth.select(
        NAME1=pl.col("id_a").replace_strict(names_by_id),
        NAME2=pl.col("id_b").replace_strict(names_by_id),
        MATCH=pl.lit("Y"),
    )
    singletons = people.filter(~pl.col("id").is_in(pl.concat(generated.truth.get_columns()).implode()))
    # Neighbours in alphabetical order share a surname or a first name, which makes them hard non-matches.
    non_matches = [
        singletons.sort(sort_column, "name")
        .select(NAME1="name", NAME2=pl.col("name").shift(), MATCH=pl.lit("N"))
        .gather_every(4, 1)
        for sort_column in ("first_name", "last_name")
    ]
    pairs = (
        pl.concat([matches, *non_matches])
        .filter(pl.col("NAME1") != pl.col("NAME2"))
        .sample(fraction=1, shuffle=True, seed=0)
    )
    no_language = pl.lit(None, pl.String)
    table = pairs.with_columns(NAME1_LANG=no_language, NAME2_LANG=no_language, ENTITY_TYPE=pl.lit("PERSON"))
    gold_files.create_gold_file_from_table(user, "generated-people.csv", table.select(GOLD_COLUMNS))
    list_file = ContentFile(
        people.select("name").unique(maintain_order=True).write_csv().encode(), "generated-list.csv"
    )
    name_lists.create_name_list(user, list_file, EntityType.PERSON)
