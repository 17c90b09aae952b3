"""Evaluates a match configuration on a gold file, and tunes one to it."""

from dataclasses import asdict

import polars as pl
from django.db import transaction

from annotations.models import GoldFile, MatchConfiguration, NameEvaluation, Tuning
from annotations.services.studio import configurations, items
from linkage.engine.errors import InputError
from linkage.engine.names import evaluation, tuning
from linkage.engine.names.config import EntityType
from linkage.engine.names.gold import GoldPairs
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job

# The short queue is for work that is over in a second or two.
MAX_SHORT_QUEUE_PAIRS = 20_000


def load_gold_pairs(gold_file: GoldFile) -> GoldPairs:
    pairs, rows = (items.scan_item_table(gold_file, table).collect() for table in ("pairs", "rows"))
    return GoldPairs(EntityType(gold_file.result["entity_type"]), pairs, rows)


def start_name_evaluation(gold_file: GoldFile, configuration: MatchConfiguration) -> NameEvaluation:
    row = _create_gold_file_item(NameEvaluation, gold_file, configuration)
    queue = jobs.SHORT if gold_file.result["pairs"] <= MAX_SHORT_QUEUE_PAIRS else jobs.LONG
    return jobs.enqueue_job_for(row, run_name_evaluation, None, user=gold_file.owner, queue=queue)


@register_job("studio.evaluate")
def run_name_evaluation(progress: jobs.ProgressCallback, pk: int) -> None:
    row = NameEvaluation.objects.get(pk=pk)
    progress("Scoring the pairs", 0.2)
    gold_evaluation = evaluation.evaluate_match_config(load_gold_pairs(row.gold_file), row.config)
    results = row.gold_file.tunings.values_list("result", flat=True)
    is_tuned_to_file = any(
        row.settings[key] == value for result in results for key, value in result.get("changed", {}).items()
    )
    items.save_item_result(
        row, {"counts": asdict(gold_evaluation.counts), "fitted": is_tuned_to_file}, scored=gold_evaluation.scored
    )


def load_gold_evaluation(row: NameEvaluation) -> evaluation.GoldEvaluation:
    return evaluation.GoldEvaluation(items.scan_item_table(row, "scored").collect())


def scan_disagreements(left: NameEvaluation, right: NameEvaluation) -> pl.LazyFrame:
    """Return the pairs that two evaluations of one file decide differently. The columns of `right` end in 2."""
    right_columns = items.scan_item_table(right, "scored").select(score2="score", predicted2="predicted")
    combined = pl.concat([items.scan_item_table(left, "scored"), right_columns], how="horizontal")
    return combined.filter(pl.col("predicted") != pl.col("predicted2"))


def start_tuning(gold_file: GoldFile, configuration: MatchConfiguration) -> Tuning:
    return jobs.enqueue_job_for(
        _create_gold_file_item(Tuning, gold_file, configuration), run_tuning, None, user=gold_file.owner
    )


@register_job("studio.tune")
def run_tuning(progress: jobs.ProgressCallback, pk: int) -> None:
    row = Tuning.objects.get(pk=pk)
    if row.result:
        return
    progress("Fitting and cross-validating", 0.2)
    gold = load_gold_pairs(row.gold_file)
    is_labelled = gold.pairs["match"].is_not_null()
    tuned = tuning.tune_match_config(
        GoldPairs(gold.entity_type, gold.pairs.filter(is_labelled), gold.rows.filter(is_labelled)), row.config
    )
    with transaction.atomic():
        row.tuned = configurations.create_match_configuration(
            row.owner, f"{row.name}, tuned to {row.gold_file}", tuned.config
        )
        row.save(update_fields=["tuned"])
        metrics = {
            "before": asdict(tuned.initial_counts),
            "after": asdict(tuned.cross_validated_counts),
            "folds": tuned.fold_count,
        }
        # An evaluation uses the changed settings to detect a configuration tuned to its file, even after edits.
        changed = {key: value for key, value in row.tuned.settings.items() if value != row.settings[key]}
        items.save_item_result(row, metrics | {"notes": tuned.notes, "changed": changed})


def _create_gold_file_item[Item: (NameEvaluation, Tuning)](
    model: type[Item], gold_file: GoldFile, configuration: MatchConfiguration
) -> Item:
    if not gold_file.result.get("labelled"):
        raise InputError(f"{gold_file} has no pairs marked Y or N.")
    return model.objects.create(
        owner=gold_file.owner, gold_file=gold_file, name=configuration.name, settings=configuration.settings
    )
