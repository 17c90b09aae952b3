"""A run's output files. They refer to records by index (left, right, record) or by the columns of `PairKey`."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl

from linkage.engine import registry
from linkage.engine.arrays import BoolArray, logit
from linkage.engine.clustering.label_conflicts import find_label_conflicts
from linkage.engine.clustering.resolution import Clustering
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision, Thresholds
from linkage.engine.data.encoded_rules import NO_RULE, NO_RULES, EncodedRules
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.scored_pairs import ScoredPairs
from linkage.engine.deciding.model import Fitted, ScoreContribution
from linkage.engine.result import LinkageResult
from linkage.models import PairKey, Run
from linkage.services.datasets import diffs, pair_keys
from linkage.services.datasets.record_keys import find_record_indices
from linkage.services.runs import comparison_store
from linkage.storage import files as storage

RECORD_ID_COLUMNS, RECORD_INDEX_COLUMNS = list(PairKey._fields), ["left", "right"]
# An explanation omits a smaller effect of other pairs, and any that only changes a probability near 0 or 1.
MIN_EXPLAINED_WEIGHT, MAX_EXPLAINED_LOG_ODDS = 0.1, 14


def get_output_name(run: Run, output: str) -> str:
    return f"{run.directory}/{output}.parquet"


def get_output_key(run: Run) -> Hashable:
    """Return a key for caching what is derived from a finished run. Its id does not suffice, as ids can be reused."""
    return storage.get_storage_path(run.directory), run.finished_at


def get_fitted_model_name(run: Run) -> str:
    return f"{run.directory}/fitted.json"


def write_result(run: Run, result: LinkageResult, is_affected: BoolArray | None) -> None:
    """`is_affected` marks the records that an incremental update clustered again; None means all."""
    scored = result.scored_pairs
    pairs = scored.pairs.to_frame().with_columns(
        labelled=scored.is_labelled,
        guess=scored.predicted_match,
        probability=pl.Series(scored.match_probability, dtype=pl.Float64),
        decision=pl.Series(scored.decision, dtype=pl.Int8),
    )
    if not np.array_equal(scored.pairwise_probability, scored.match_probability):
        pairs = pairs.with_columns(alone=pl.Series(scored.pairwise_probability, dtype=pl.Float64))
    frames = {
        "pairs": pairs.sort("probability", descending=True, maintain_order=True),
        "entities": pl.DataFrame({"entity": result.clustering.cluster_ids}).with_columns(
            reached=True if is_affected is None else pl.Series(is_affected)
        ),
        "questions": add_record_ids(run, result.query_pairs.to_frame()),
        "added": result.unsearched_vectors.to_frame(),
    }
    if result.rules:
        frames["rules"] = result.rules.to_frame()
    for output, frame in frames.items():
        storage.write_frame(get_output_name(run, output), frame)
    storage.write_json(get_fitted_model_name(run), result.fitted_model.model_dump(mode="json"))


def read_result(run: Run, labels: Labels) -> LinkageResult:
    """`labels` are the run's own. Core clusters are not stored, so each record is returned as its own core."""
    config, pairs = get_run_config(run), storage.scan_frame(get_output_name(run, "pairs")).collect()
    cluster_ids = scan_clusters(run).select("entity").collect().to_series().to_numpy()
    return LinkageResult(
        config,
        run.pair_space,
        load_fitted_model(run),
        get_run_thresholds(run),
        ScoredPairs(
            Pairs.from_frame(pairs),
            pairs.get_column("alone", default=pairs["probability"]).to_numpy(),
            *(pairs[column].to_numpy() for column in ("probability", "decision", "guess", "labelled")),
        ),
        Clustering(cluster_ids, np.arange(len(cluster_ids)), find_label_conflicts(run.pair_space, labels)),
        Pairs.from_frame(scan_query_pairs(run).collect()),
        ComparisonVectors.from_frame(storage.scan_frame(get_output_name(run, "added")).collect(), config.fields),
        load_rules(run),
    )


def load_rules(run: Run) -> EncodedRules:
    """Return the run's hard rules. Their stored form has integer codes, and no values."""
    if not run.config.get("rules"):
        return NO_RULES
    frame = storage.scan_frame(get_output_name(run, "rules")).collect()
    return EncodedRules.from_frame(frame, get_run_config(run).rules)


def find_rule_titles(run: Run, pairs: pl.DataFrame) -> pl.Series:
    """Return the hard rule that applies to each row (left, right, decision), unless the decision contradicts it."""
    rules, record_pairs = load_rules(run), Pairs.from_frame(pairs)
    (is_match, is_distinct), decision = rules.mark_decided_pairs(record_pairs), pairs["decision"].to_numpy()
    is_obeyed = (is_match & (decision == Decision.MATCHED)) | (is_distinct & (decision == Decision.UNMATCHED))
    return rules.get_titles(np.where(is_obeyed, rules.find_deciding_rules(record_pairs), NO_RULE))


def mark_rule_pairs(run: Run) -> pl.Expr:
    """Return an expression that is true for the pairs (left, right) of a match rule, whatever their probability."""
    if not (rules := load_rules(run)):
        return pl.lit(False)
    packed = pl.col("left").cast(pl.Int64) * 2**32 + pl.col("right")
    return packed.is_in(pl.Series(rules.generate_match_pairs(run.pair_space).packed).implode())


def scan_pairs(run: Run) -> pl.LazyFrame:
    """Return every candidate pair, most probable first: left, right, labelled, guess, probability, decision.

    `guess` (the predicted match) and `probability` come from the model; `decision` also applies the labels.
    """
    return storage.scan_frame(get_output_name(run, "pairs")).drop("alone", strict=False)


def add_record_ids(run: Run, pairs: pl.DataFrame) -> pl.DataFrame:
    """Add the pair key to `pairs` (left, right)."""
    left, right = (diffs.identify_records(run.datasets, pairs[column]) for column in RECORD_INDEX_COLUMNS)
    return pair_keys.order_pair_keys(
        pairs.with_columns(source_a=left["side"], key_a=left["key"], source_b=right["side"], key_b=right["key"])
    )


def scan_clusters(run: Run) -> pl.LazyFrame:
    """Return record, entity (a cluster id local to the run) and reached (`is_affected`) in record order."""
    return storage.scan_frame(get_output_name(run, "entities")).with_row_index("record").cast({"record": pl.Int32})


def scan_query_pairs(run: Run) -> pl.LazyFrame:
    """Return the query pairs of active learning, most informative first: left, right and the pair key."""
    return pair_keys.scan_pair_file(run.project, get_output_name(run, "questions"))


def scan_frozen_labels(run: Run) -> pl.LazyFrame:
    """Return the labels frozen for the run: the pair key and match."""
    return pair_keys.scan_pair_file(run.project, get_output_name(run, "labels"))


def find_pair_indices(run: Run, pair_key: PairKey) -> tuple[int, int] | None:
    """Return the record indices (left, right), or None unless `pair_key` names two records of the run's datasets."""
    record_indices = find_record_indices(run.datasets, pair_key.record_keys).values()
    return (min(record_indices), max(record_indices)) if len(record_indices) == 2 else None


def find_scored_pair(run: Run, pair_key: PairKey) -> dict[str, Any] | None:
    """Return the pair's row of `scan_pairs`, or None if it was not a candidate."""
    pair_indices = find_pair_indices(run, pair_key)
    rows = (
        scan_pairs(run).filter(left=pair_indices[0], right=pair_indices[1]).collect().to_dicts() if pair_indices else []
    )
    return rows[0] if rows else None


def find_competing_pairs(run: Run, record_indices: Sequence[int], limit: int = 20) -> pl.DataFrame:
    """Return the most probable candidate pairs that contain any of `record_indices`."""
    is_involved = pl.col("left").is_in(record_indices) | pl.col("right").is_in(record_indices)
    return scan_pairs(run).filter(is_involved).head(limit).collect()


def get_run_config(run: Run) -> Config:
    return Config.model_validate(run.config)


def get_run_thresholds(run: Run) -> Thresholds:
    return Thresholds(**run.summary["thresholds"])


def load_fitted_model(run: Run) -> Fitted:
    return registry.parse_method(Fitted, storage.read_json(get_fitted_model_name(run)))


def find_comparison_vector(run: Run, left: int, right: int) -> ComparisonVectors | None:
    """Return the vector of a candidate pair from blocking or from a label, or None."""
    row = comparison_store.find_stored_vector(run, left, right)
    if row.is_empty():
        row = storage.scan_frame(get_output_name(run, "added")).filter(left=left, right=right).collect()
    return ComparisonVectors.from_frame(row, get_run_config(run).fields) if len(row) else None


def explain_pair(run: Run, pair: dict[str, Any]) -> list[ScoreContribution]:
    """Return the terms of a candidate's log odds: its fields, then the effect of other pairs.

    `pair` is from `find_scored_pair`.
    """
    if not (vector := find_comparison_vector(run, pair["left"], pair["right"])):
        return []
    contributions = load_fitted_model(run).explain(vector)
    log_odds = [sum(contribution.weight for contribution in contributions), float(logit(pair["probability"]))]
    remainder = np.diff(np.clip(log_odds, -MAX_EXPLAINED_LOG_ODDS, MAX_EXPLAINED_LOG_ODDS)).item()
    if abs(remainder) > MIN_EXPLAINED_WEIGHT:
        contributions.append(ScoreContribution("Other candidates", remainder, "how these records compare with others"))
    rules = load_rules(run)
    if title := rules.get_titles(rules.find_deciding_rules(Pairs(*np.array([[pair["left"]], [pair["right"]]]))))[0]:
        contributions.insert(0, ScoreContribution(f"Rule {title}", 0, "overrides the score", is_override=True))
    return contributions
