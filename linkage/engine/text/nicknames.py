from functools import cache

import polars as pl
from nicknames import NickNamer


@cache
def load_nicknames() -> pl.DataFrame:
    rows = [(name, short) for name, shorts in NickNamer().nickname_lookup.items() for short in shorts]
    return pl.DataFrame(rows, ["name", "short"], orient="row")
