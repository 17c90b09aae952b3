"""The comparison tables and charts of the look-up page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annotations.presenters.comparison import ComparisonTable, build_comparison_rows
from annotations.services.results.lookup import EntityMatch
from annotations.services.review.masking import ColumnMask
from linkage.engine.data.schema import build_column_settings
from linkage.models import Run
from linkage.presenters import charts, run_charts
from linkage.services.entities.lookup import LookupMatch, get_lookup_columns, get_query_columns
from linkage.services.runs import outputs

MIN_DISPLAYED_WEIGHT = 0.01


@dataclass(frozen=True)
class MatchCard:
    match: LookupMatch
    entity_id: int
    comparison: ComparisonTable
    waterfall: charts.Chart


def build_match_cards(run: Run, query: Mapping[str, str], entity_matches: Sequence[EntityMatch]) -> list[MatchCard]:
    """Compare each match with `query`, which has values by column of `get_lookup_columns`."""
    fields = outputs.get_run_config(run).fields
    query_values = {column: query.get(column) or None for column in get_lookup_columns(run)}
    cards = []
    for entity_match in entity_matches:
        match, record = entity_match.match, entity_match.match.record
        displayed_fields = [
            field.model_copy(
                update=build_column_settings(
                    [get_query_columns(field), field.get_source_columns(record.dataset.source_index)]
                )
            )
            for field in fields
        ]
        rows = build_comparison_rows(query_values, record.values, displayed_fields, ColumnMask())
        headings = [("You typed", ""), (record.dataset.title, record.title)]
        comparison = ComparisonTable(headings, [row for row in rows if row.left.text], [])
        contributions = [term for term in match.contributions if abs(term.weight) > MIN_DISPLAYED_WEIGHT]
        waterfall = run_charts.build_waterfall_chart(contributions, match.probability)
        cards.append(MatchCard(match, entity_match.entity_id, comparison, waterfall))
    return cards
