"""Evaluation of a run against an audit, which may have been drawn from another run."""

from dataclasses import asdict
from functools import cache, cached_property

import numpy as np
import polars as pl

from annotations.models import Audit, Status
from annotations.services.db import raw_sql
from annotations.services.evaluation.run_evaluation import (
    MIN_SAMPLE_SIZE,
    MODEL_ONLY,
    PERFECT_REVIEW_CAVEAT,
    WITH_REVIEW,
    MetricRow,
    ReferenceSet,
    RunEvaluation,
    SubgroupEvaluation,
    get_cache_name,
    join_run_scores,
)
from annotations.services.evaluation.subgrouping import Subgrouping
from linkage.engine.evaluation.audit.estimates import AuditEstimates, estimate_accuracy, estimate_domain_accuracy
from linkage.engine.evaluation.audit.strata import assign_strata
from linkage.engine.evaluation.audit.substrata import (
    Substratum,
    add_sample_counts,
    add_sample_weights,
    assign_substrata,
    count_substrata,
)
from linkage.engine.evaluation.curve import ThresholdCurve
from linkage.models import Run
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA, scan_pair_file
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS, RECORD_INDEX_COLUMNS
from linkage.storage import files as storage

# These pairs were seen and have no label, so the intervals allow for either answer.
UNRESOLVED_STATUSES = [Status.DISPUTED.value, Status.UNDECIDED.value]


class AuditReference(ReferenceSet):
    def __init__(self, audit: Audit) -> None:
        self.audit, self.key, self.title = audit, f"audit-{audit.number}", str(audit)
        self.strata = audit.get_strata()
        self.subgrouping = Subgrouping.from_dict(audit.subgrouping) if audit.subgrouping else None
        # A page needs the same counts for its metrics and for its extension plan.
        self.count_sample = cache(self._count_sample)

    @cached_property
    def sample(self) -> pl.DataFrame:
        """Every sampled pair, with its record ids and its state in the queue."""
        sample_columns = {"pair": int, "stratum": int, "selection_probability": float}
        pair_columns = PAIR_KEY_SCHEMA | {"status": int, "match": bool, "stale_match": bool}
        columns = sample_columns | {f"pair__{name}": dtype for name, dtype in pair_columns.items()}
        sample = raw_sql.fetch_frame(self.audit.sample.all(), **columns)
        return sample.with_columns(has_answer=pl.coalesce("match", "stale_match").is_not_null())

    @property
    def drawn_counts(self) -> list[int]:
        """The number of sampled pairs in each stratum."""
        return np.bincount(self.sample["stratum"].to_numpy(), minlength=len(self.strata)).tolist()

    def is_prepared(self, run: Run, subgrouping: Subgrouping | None = None) -> bool:
        return not self.strata or storage.get_storage_path(self._get_cache_name(run, subgrouping)).exists()

    def evaluate_run(self, run: Run) -> RunEvaluation:
        finished = self.sample.filter(pl.col("has_answer") | (pl.col("status") == Status.UNDECIDED.value))
        min_count = min(MIN_SAMPLE_SIZE, len(self.sample)) if self.strata else MIN_SAMPLE_SIZE
        if len(finished) < min_count or finished["stratum"].n_unique() < len(self.strata):
            return RunEvaluation(f"Figures appear once {min_count} pairs are answered, with one from every stratum.")
        substrata, sample = self.count_sample(run)
        if not (answer_count := sample["answer"].count()) or answer_count + sample["is_unresolved"].sum() < min_count:
            return RunEvaluation(f"Too few answers of this audit apply to {run}. Draw a new audit.")
        estimates = estimate_accuracy(self.strata, substrata)
        unsampled = join_run_scores(run, self._load_unsampled_labels(run)).drop_nulls("probability")
        unsampled = assign_substrata(unsampled.with_columns(answer="label", weight=1.0, stratum=None))
        pairs = pl.concat([add_sample_weights(substrata, sample), unsampled], how="diagonal_relaxed")
        candidate_count = sum(substratum.size for substratum in substrata)
        return RunEvaluation(
            f"These are estimates for the {candidate_count:,} candidates of {run}, from "
            f"{answer_count:,} audited pairs, each weighted by the pairs that it stands for. "
            "Matches that searching never found are not counted.",
            _build_metric_rows(estimates),
            self._list_caveats(run, substrata, estimates),
            recall_title="Recall among candidates",
            is_estimate=True,
            curve=ThresholdCurve.from_scores(pairs["probability"], pairs["answer"], pairs["weight"]).sample_points(),
            pairs=pairs.lazy(),
        )

    def evaluate_subgroups(self, run: Run, subgrouping: Subgrouping) -> dict[int, SubgroupEvaluation]:
        """The sampled pairs in a subgroup's part of a substratum are a simple random sample of that part."""
        cache_name = self._get_cache_name(run, subgrouping)
        if not self.is_prepared(run, subgrouping):
            parts = subgrouping.add_pair_subgroups(run, self._assign_substrata(run)).group_by("subgroup")
            storage.write_json(cache_name, {key: list(map(asdict, count_substrata(part))) for (key,), part in parts})
        sample, evaluations = subgrouping.add_pair_subgroups(run, self.count_sample(run)[1]), {}
        for key, stored_substrata in storage.read_json(cache_name).items():
            subgroup_sample = sample.filter(subgroup=int(key))
            substrata = add_sample_counts([Substratum(**fields) for fields in stored_substrata], subgroup_sample)
            answer_count = subgroup_sample["answer"].count()
            population_size = sum(substratum.size for substratum in substrata if substratum.stratum is not None)
            has_enough_answers = answer_count >= min(MIN_SAMPLE_SIZE, population_size)
            rows = _build_metric_rows(estimate_domain_accuracy(self.strata, substrata)) if has_enough_answers else []
            evaluations[int(key)] = SubgroupEvaluation(rows, answer_count)
        return evaluations

    def load_audited_candidates(self) -> pl.DataFrame:
        """Return `load_candidates` for the audited run, with `subgroup` if the audit is stratified by a column."""
        candidates = self.load_candidates(self.audit.run)
        return self.subgrouping.add_pair_subgroups(self.audit.run, candidates) if self.subgrouping else candidates

    def load_candidates(self, run: Run) -> pl.DataFrame:
        """Return the run's candidates, with `label` and `held_out` for those labelled outside the sample."""
        labels = label_overlay.add_record_indices(run, self._load_unsampled_labels(run))
        labels = labels.select(*RECORD_INDEX_COLUMNS, "label", "held_out")
        candidates = outputs.scan_pairs(run)
        return candidates.join(labels.lazy(), on=RECORD_INDEX_COLUMNS, how="left", maintain_order="left").collect()

    def _load_unsampled_labels(self, run: Run) -> pl.DataFrame:
        """Return the labels of weight 1: those from before the draw, and those that `run` was trained on."""
        training_labels = outputs.scan_frozen_labels(run).with_columns(held_out=False)
        labels = pl.concat([scan_pair_file(run.project, self.audit.labels_file), training_labels])
        labels = labels.unique(RECORD_ID_COLUMNS, keep="last")
        return labels.select(*RECORD_ID_COLUMNS, "held_out", label="match").collect()

    def _count_sample(self, run: Run) -> tuple[list[Substratum], pl.DataFrame]:
        """Return the run's substrata with the answers counted, and the sampled pairs that lie in them."""
        if not self.is_prepared(run):
            substrata = count_substrata(self._assign_substrata(run))
            storage.write_json(self._get_cache_name(run), [asdict(substratum) for substratum in substrata])
        substrata = [Substratum(**fields) for fields in storage.read_json(self._get_cache_name(run))]
        # An answer from before a record changed is still valid for a run on the audited datasets.
        answer = pl.coalesce("match", "stale_match") if self._has_audited_datasets(run) else pl.col("match")
        is_unresolved = answer.is_null() & pl.col("status").is_in(UNRESOLVED_STATUSES)
        sample = (
            join_run_scores(run, self.sample.with_columns(answer=answer, is_unresolved=is_unresolved))
            .drop_nulls("probability")
            .join(self._load_unsampled_labels(run), on=RECORD_ID_COLUMNS, how="left")
        )
        sample = assign_substrata(sample).drop_nulls("stratum")
        return add_sample_counts(substrata, sample), sample

    def _assign_substrata(self, run: Run) -> pl.DataFrame:
        audited = assign_strata(self.load_audited_candidates(), self.strata)
        if run == self.audit.run:
            return assign_substrata(audited)
        candidates, pair_columns = self.load_candidates(run), RECORD_INDEX_COLUMNS
        if not self._has_audited_datasets(run):
            audited = outputs.add_record_ids(self.audit.run, audited)
            candidates, pair_columns = outputs.add_record_ids(run, candidates), RECORD_ID_COLUMNS
        candidates = candidates.join(audited.select(*pair_columns, "stratum"), on=pair_columns, how="left")
        return assign_substrata(candidates.filter(pl.col("stratum").is_not_null() | pl.col("label").is_not_null()))

    def _list_caveats(self, run: Run, substrata: list[Substratum], estimates: AuditEstimates) -> list[str]:
        caveats = [PERFECT_REVIEW_CAVEAT]
        recall, recall_floor = estimates.model_only.intervals.recall, estimates.model_only.recall_floor
        if recall and recall_floor is not None and recall.low - recall_floor > 0.01:
            caveats.append(
                "The intervals for recall and F1 assume that matches grow rarer as scores fall, which no small sample "
                f"can prove. Without that, the model's recall could be as low as {recall_floor:.0%}."
            )
        if unresolved_count := sum(substratum.unresolved_count for substratum in substrata):
            caveats.append(
                f"Pairs that people have not agreed on, or could not tell: {unresolved_count:,}. "
                "The intervals allow for either answer."
            )
        if run != self.audit.run:
            caveats.append(
                f"The sample was drawn from {self.audit.run}. If you chose this run by looking at the audit's errors, "
                "the figures flatter it: draw a new audit."
            )
        if (excluded_count := run.summary["candidates"] - sum(substratum.size for substratum in substrata)) > 0:
            caveats.append(f"Candidates left out because the audited run did not have them: {excluded_count:,}.")
        return caveats

    def _has_audited_datasets(self, run: Run) -> bool:
        return run.datasets == self.audit.run.datasets

    def _get_cache_name(self, run: Run, subgrouping: Subgrouping | None = None) -> str:
        suffix = f"-{subgrouping.digest}" if subgrouping else ""
        return get_cache_name(run, f"{self.key}-{self.audit.seed}{suffix}.json")


def _build_metric_rows(estimates: AuditEstimates) -> list[MetricRow]:
    return [
        MetricRow(name, metrics.counts, metrics.intervals)
        for name, metrics in ((MODEL_ONLY, estimates.model_only), (WITH_REVIEW, estimates.with_review))
    ]
