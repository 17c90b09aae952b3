"""An audit's progress, and the allocation of a proposed extension."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from annotations.models import OPEN_STATUSES, Status
from annotations.services.evaluation.audit_reference import AuditReference
from annotations.services.evaluation.audits import MAX_AUDIT_SIZE
from annotations.services.evaluation.subgrouping import is_column_masked
from annotations.services.review.context import load_review_context
from linkage.engine.evaluation.audit.allocation import allocate_sample, extrapolate_substrata
from linkage.engine.evaluation.audit.estimates import AuditEstimates, estimate_accuracy
from linkage.engine.evaluation.audit.strata import Stratum
from linkage.engine.evaluation.audit.substrata import Substratum, sum_by_stratum


@dataclass(frozen=True)
class StratumRow:
    stratum: Stratum
    drawn_count: int
    totals: Substratum
    extension_count: int
    subgroup_title: str

    @property
    def selection_probability(self) -> float:
        return self.drawn_count / self.stratum.size


@dataclass(frozen=True)
class AuditPlan:
    rows: list[StratumRow]
    forecast: AuditEstimates | None
    """The estimates to expect once the sample and the extension are answered."""
    pending_count: int
    """Pairs that still need votes, including those that stopping the audit withdrew."""
    disputed_count: int
    undecided_count: int

    @property
    def drawn_count(self) -> int:
        return sum(row.drawn_count for row in self.rows)

    @property
    def extension_count(self) -> int:
        return sum(row.extension_count for row in self.rows)

    @property
    def answer_count(self) -> int:
        return sum(row.totals.answer_count for row in self.rows)

    @property
    def finished_count(self) -> int:
        return self.drawn_count - self.pending_count - self.disputed_count


def plan_audit_extension(reference: AuditReference) -> AuditPlan:
    """Allocate an extension of half the sample's size, to narrow the audited run's intervals most."""
    strata, drawn_counts = reference.strata, reference.drawn_counts
    substrata, _ = reference.count_sample(reference.audit.run)
    extension_size = min(sum(drawn_counts) // 2, MAX_AUDIT_SIZE - sum(drawn_counts))
    extension_counts = allocate_sample(strata, substrata, drawn_counts, extension_size)
    stratum_totals = sum_by_stratum(substrata)
    extrapolated = extrapolate_substrata(substrata, np.add(drawn_counts, extension_counts).tolist())
    statuses = reference.sample.filter(~pl.col("has_answer"))["status"].to_list()
    # While the audit runs, a pair is retired only because one of its records was removed.
    pending_statuses = [*OPEN_STATUSES, Status.RETIRED] if reference.audit.stopped else OPEN_STATUSES
    return AuditPlan(
        [
            StratumRow(*row)
            for row in zip(
                strata, drawn_counts, stratum_totals, extension_counts, _get_subgroup_titles(reference), strict=True
            )
        ],
        estimate_accuracy(strata, extrapolated) if all(totals.answer_count for totals in stratum_totals) else None,
        pending_count=sum(map(statuses.count, pending_statuses)),
        disputed_count=statuses.count(Status.DISPUTED),
        undecided_count=statuses.count(Status.UNDECIDED),
    )


def _get_subgroup_titles(reference: AuditReference) -> list[str]:
    """Return the title of each stratum's subgroup, which is empty unless the audit is stratified by a column."""
    titles = [""]
    if subgrouping := reference.subgrouping:
        titles = subgrouping.get_titles(
            is_column_masked(load_review_context(reference.audit.project), subgrouping.column)
        )
    return [titles[stratum.subgroup] for stratum in reference.strata]
