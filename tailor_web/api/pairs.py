from typing import Any

import polars as pl
from django.http import Http404, HttpRequest
from ninja import Field, Path, Query, Router, Schema

from annotations.services.results.browsing import sort_pair_records
from linkage.engine.data.decisions import Decision
from linkage.models import PairKey, Run
from linkage.services.datasets import records
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA, locate_pairs
from linkage.services.runs import outputs, pair_lists
from linkage.views.access import get_authorized_run
from tailor_web.api.runs import RunId
from tailor_web.api.schemas import (
    SOURCE_DESCRIPTION,
    DecisionName,
    Page,
    Paging,
    Reason,
    RecordOut,
    get_decision_name,
    serialize_record,
)

router = Router(tags=["Pairs"])


class PairFilter(Paging):
    decision: DecisionName | None = None
    lowest: float | None = Field(None, ge=0, le=1, description="The least probability")
    highest: float | None = Field(None, ge=0, le=1, description="The greatest probability")
    q: str = Field("", max_length=200, description="Words that one of the two records holds")


class PairQuery(Schema):
    id_a: str
    id_b: str
    source_a: str | None = Field(None, description=SOURCE_DESCRIPTION)
    source_b: str | None = Field(None, description=SOURCE_DESCRIPTION)


class PairOut(Schema):
    a: RecordOut
    b: RecordOut
    probability: float = Field(description="The model's own")
    decision: DecisionName = Field(description="It obeys the labels that the run started with")
    labelled: bool
    rule: str | None = Field(description="The hard rule that decided it, if one did")


class ExplainedPair(PairOut):
    reasons: list[Reason]


@router.get("/runs/{run_id}/pairs", response=Page[PairOut])
def list_pairs(request: HttpRequest, project_id: Path[int], run_id: RunId, query: Query[PairFilter]) -> dict[str, Any]:
    """A finished run's candidates, most probable first."""
    run = get_authorized_run(request, project_id, run_id)
    decision = Decision[query.decision.upper()].value if query.decision else None
    pairs = pair_lists.LazyFrameRows(
        pair_lists.filter_scored_pairs(run, decision, query.q, query.lowest, query.highest)
    )
    return query.build_page(len(pairs), _serialize_pairs(run, pairs[query.item_slice]))


@router.get("/runs/{run_id}/pair", response=ExplainedPair)
def get_pair(request: HttpRequest, project_id: Path[int], run_id: RunId, query: Query[PairQuery]) -> dict[str, Any]:
    """One candidate, with the model's reasons. A pair that the run did not compare is not found."""
    run = get_authorized_run(request, project_id, run_id)
    requested = pl.DataFrame([(query.source_a, query.id_a, query.source_b, query.id_b)], PAIR_KEY_SCHEMA, orient="row")
    pair_key = PairKey(*locate_pairs(run.project, run.datasets, requested).select(PairKey._fields).row(0))
    scored_pair = outputs.find_scored_pair(run, pair_key)
    if scored_pair is None:
        raise Http404
    return _serialize_pairs(run, [scored_pair])[0] | {"reasons": outputs.explain_pair(run, scored_pair)}


def _serialize_pairs(run: Run, pairs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    records_by_index = records.load_records_by_index(
        run.datasets, (pair[member] for pair in pairs for member in ("left", "right"))
    )
    frame = pl.DataFrame(pairs, {"left": pl.Int32, "right": pl.Int32, "decision": pl.Int8})
    for pair, rule_title in zip(pairs, outputs.find_rule_titles(run, frame), strict=True):
        pair["rule"] = None if pair["labelled"] else rule_title
        pair["a"], pair["b"] = map(
            serialize_record, sort_pair_records(records_by_index[pair["left"]], records_by_index[pair["right"]])
        )
        pair["decision"] = get_decision_name(pair["decision"])
    return pairs
