"""Every pair's decision under the current labels, and its origin."""

import polars as pl

from annotations.models import Answer, Purpose, Ruling, RulingOrigin
from annotations.services.labels.queries import VOTES_ORIGIN
from annotations.services.results.entities import CurrentResult
from linkage.engine.data.decisions import Decision
from linkage.services.entities import snapshots
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS
from linkage.storage import files as storage

COUNTS_CACHE_NAME = "decision-counts.json"


def load_current_decisions(result: CurrentResult) -> pl.DataFrame:
    """Return every candidate and every labelled pair: left, right, probability, decision."""
    pairs = outputs.scan_pairs(result.run).select(*RECORD_INDEX_COLUMNS, "probability", "decision").collect()
    if (decisions := _decide_under_current_labels(result)) is None:
        return pairs
    pairs = pairs.drop("decision").join(decisions, on=RECORD_INDEX_COLUMNS, how="full", coalesce=True)
    return pairs.with_columns(pl.col("decision").fill_null(Decision.UNMATCHED.value)).sort(RECORD_INDEX_COLUMNS)


def count_current_decisions(result: CurrentResult) -> dict[str, int]:
    """Count the rows of `load_current_decisions` as matched, possible and unmatched, once per snapshot."""
    name = snapshots.get_cache_name(result.snapshot, COUNTS_CACHE_NAME)
    return storage.read_cached_json(name, lambda: _compute_decision_counts(result))


def load_snapshot_decisions(result: CurrentResult) -> pl.DataFrame:
    """Return the rows of `decide_under_labels` for the snapshot's labels, from a file that is written if missing."""
    return storage.read_cached_frame(
        snapshots.get_cache_name(result.snapshot, "decisions.parquet"),
        lambda: label_overlay.decide_under_labels(result.run, snapshots.read_snapshot_table(result.snapshot, "labels")),
    )


def _compute_decision_counts(result: CurrentResult) -> dict[str, int]:
    if (decisions := _decide_under_current_labels(result)) is None:
        return {name: result.run.summary[name] for name in ("matched", "possible", "unmatched")}
    matched, possible = (len(decisions.filter(decision=value)) for value in (Decision.MATCHED, Decision.POSSIBLE))
    return {"matched": matched, "possible": possible, "unmatched": count_current_pairs(result) - matched - possible}


def count_current_pairs(result: CurrentResult) -> int:
    """Count the rows of `load_current_decisions`: the candidates, and the labelled pairs that are not candidates."""
    labels = snapshots.read_snapshot_table(result.snapshot, "labels").select(RECORD_INDEX_COLUMNS)
    if labels.is_empty():
        return result.run.summary["candidates"]
    candidates = outputs.scan_pairs(result.run).filter(pl.col("left").is_in(labels["left"].implode()))
    non_candidates = labels.join(candidates.select(RECORD_INDEX_COLUMNS).collect(), on=RECORD_INDEX_COLUMNS, how="anti")
    return result.run.summary["candidates"] + len(non_candidates)


def _decide_under_current_labels(result: CurrentResult) -> pl.DataFrame | None:
    """Return left, right and decision for a superset of the matched, possible and labelled pairs.

    Return None if the labels are those of the run, whose stored decisions then apply.
    """
    run, labels = result.run, snapshots.read_snapshot_table(result.snapshot, "labels")
    if label_overlay.find_relabelled_records(run, labels).is_empty():
        return None
    return load_snapshot_decisions(result).select(*RECORD_INDEX_COLUMNS, "decision")


def add_decision_origins(result: CurrentResult, pairs: pl.DataFrame) -> pl.DataFrame:
    """Add the download columns decided_by and people (who voted so or ruled) to left, right and decision.

    decided_by is model, votes, a ruling's origin, or a hard rule.
    """
    project = result.project
    votes = project.votes.effective().filter(pair__purpose=Purpose.REVIEW, pair__match__isnull=False)
    annotators_by_pair: dict[int, list[str]] = {}
    for pair, username, answer, match in votes.values_list("pair", "user__username", "answer", "pair__match"):
        if answer == (Answer.MATCH if match else Answer.NON_MATCH):
            annotators_by_pair.setdefault(pair, []).append(username)
    origins_by_pair = {
        pair: (VOTES_ORIGIN, ", ".join(sorted(usernames))) for pair, usernames in annotators_by_pair.items()
    }
    rulings = Ruling.objects.filter(batch__project=project).effective()
    for pair, origin, username in rulings.values_list("pair", "batch__source", "batch__user__username"):
        origins_by_pair[pair] = (RulingOrigin(origin).label.lower(), username)
    schema = {"pair": pl.Int64, "decided_by": pl.Categorical, "people": pl.Categorical}
    origins = pl.DataFrame([(pair, *origin) for pair, origin in origins_by_pair.items()], schema, orient="row")
    labels = (
        snapshots.read_snapshot_table(result.snapshot, "labels")
        .select(*RECORD_INDEX_COLUMNS, "pair")
        .join(origins, on="pair")
        .drop("pair")
    )
    rule_origins = ("rule " + outputs.find_rule_titles(result.run, pairs)).cast(pl.Categorical)
    return pairs.join(labels, on=RECORD_INDEX_COLUMNS, how="left", maintain_order="left").with_columns(
        pl.col("decided_by").fill_null(rule_origins).fill_null("model"), pl.col("probability").round(6)
    )
