import numpy as np
import polars as pl

from linkage.engine.data.records import EncodedRecords


def compute_collision_probability(records: EncodedRecords, name: str) -> float:
    """Return the probability that two random records with a value in the field `name` agree on it."""
    counts = records[name].single_values.value_frequencies.astype(float)
    record_count = float(records[name].value_frequencies.sum())
    return min(float(counts @ (counts - 1) + 1) / (record_count * (record_count - 1) + 1), 1)


def compute_information_content(records: EncodedRecords, name: str) -> float:
    """Return the negative log collision probability, times the probability that both values of a pair are present."""
    fill_rate = records[name].value_frequencies.sum() / max(records.pair_space.record_count, 1)
    return float(-np.log(compute_collision_probability(records.without_surplus, name)) * fill_rate**2)


def compute_year_spread(dates: pl.Series) -> float:
    """Return the interquartile range of the years of normalized dates, or infinity if there are none."""
    years = dates.str.extract(r"^([0-9]{4})").drop_nulls().cast(pl.Int32).to_numpy()
    return float(np.ptp(np.quantile(years, [0.25, 0.75]))) if len(years) else np.inf
