"""The note that documents how a gold set was made."""

import polars as pl
from django.template.loader import render_to_string

from annotations.models import Audit, GoldSet, RulingOrigin
from annotations.services.labels.queries import VOTES_ORIGIN
from annotations.services.review.context import load_review_context
from annotations.services.statistics import agreement

ORIGIN_TITLES = {VOTES_ORIGIN: "Agreeing votes"} | dict(RulingOrigin.choices)


def render_method_note(gold_set: GoldSet, labels: pl.DataFrame, answers: pl.DataFrame, audit: Audit | None) -> str:
    effective_answers = answers.filter("stands")
    votes = effective_answers.filter(pl.col("kind") == "vote")
    context = {
        "gold_set": gold_set,
        "review_context": load_review_context(gold_set.project),
        "origin_counts": [
            (ORIGIN_TITLES[origin], count) for origin, count in labels["source"].value_counts().sort("source").rows()
        ],
        "held_out_count": labels["held_out"].sum(),
        "vote_count": len(votes),
        "annotator_count": votes["user"].n_unique(),
        "agreement": agreement.compute_project_agreement(gold_set.project),
        "guideline_counts": effective_answers["guideline_version"].value_counts().sort("guideline_version").rows(),
        "audit": audit,
        "weighted_count": labels["weight"].count(),
        "disagreement_count": (labels["answer"] != labels["match"]).sum(),
    }
    return render_to_string("gold/method.txt", context).strip() + "\n"
