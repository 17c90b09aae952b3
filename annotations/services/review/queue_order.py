"""Orders a run's possible matches for review."""

import polars as pl

from linkage.engine.comparing.agreement import classify_agreements
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.decisions import Decision
from linkage.models import Run
from linkage.services.runs import comparison_store, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS

PROBABILITY_TIER_COUNT = 5
AGREEMENT_COLUMNS = r"^agreement_\d+$"


def load_possible_matches(run: Run) -> pl.DataFrame:
    """Return the possible matches of `scan_pairs`, with each field's `Agreement` as agreement_0, agreement_1...

    Those are null for a pair that no blocking rule found.
    """
    pairs = outputs.scan_pairs(run).filter(decision=Decision.POSSIBLE.value).collect()
    vectors = comparison_store.load_stored_vectors(run, pairs)
    agreements = classify_agreements(ComparisonVectors.from_frame(vectors, outputs.get_run_config(run).fields))
    columns = [pl.Series(f"agreement_{index}", row) for index, row in enumerate(agreements)]
    return pairs.join(
        vectors.select(*RECORD_INDEX_COLUMNS, *columns), RECORD_INDEX_COLUMNS, "left", maintain_order="left"
    )


def sort_possible_matches(pairs: pl.DataFrame) -> pl.DataFrame:
    """Sort rows of `load_possible_matches` by tier of probability, and within a tier by agreement pattern.

    Probable pairs come first, because only a match removes an error or implies other labels. Pairs of one pattern tend
    to share their answer, so a list of them has few exceptions.
    """
    probability, agreements = pl.col("probability"), pairs.select(AGREEMENT_COLUMNS).columns
    tier = (probability * PROBABILITY_TIER_COUNT).floor().alias("tier")
    pattern_probability = probability.mean().over(tier, *agreements)
    return pairs.sort(tier, pattern_probability, *agreements, probability, descending=True, maintain_order=True)
