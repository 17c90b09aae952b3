"""What hard rules would do: previews, and values that join implausibly many records."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from linkage.engine.autoconfig.rule_encoding import encode_rule_field, encode_rules
from linkage.engine.clustering.resolution import decide_pairs
from linkage.engine.config import Config
from linkage.engine.data.encoded_rules import EncodedRules
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.rules import Rule
from linkage.engine.data.sources import SourceCollection
from linkage.engine.pipeline import list_required_pairs
from linkage.engine.result import LinkageResult

EXAMPLE_COUNT = 10
# A value is implausibly frequent above this many records, and above this multiple of the median for shared values.
MAX_PLAUSIBLE_RECORD_COUNT, MAX_PLAUSIBLE_RATIO = 10, 5
FREQUENT_VALUE_SCHEMA = pl.Schema({"rule": pl.String, "value": pl.String, "record_count": pl.Int64})


@dataclass(frozen=True)
class RulePreview:
    applied_count: int
    """The candidates and new pairs that the rule applies to."""
    changed_count: int
    """The pairs whose decision would change, also through competing pairs and chains."""
    examples: pl.DataFrame
    """A sample of the changed pairs: left, right, and the `Decision` in previous_decision and decision."""
    frequent_values: pl.DataFrame


def preview_rule(sources: SourceCollection, result: LinkageResult, rule: Rule, labels: Labels) -> RulePreview:
    """Compare the decisions under `result.config.rules` with and without `rule`. The model is not retrained."""
    other_rules = [other for other in result.config.rules if other != rule]
    config, pair_space = result.config.model_copy(update={"rules": [*other_rules, rule]}), result.pair_space
    rules, scored = encode_rules(sources, config), result.scored_pairs
    pairs = Pairs.union([scored.pairs, list_required_pairs(pair_space, config, labels, rules)])
    probability = np.zeros(len(pairs))
    probability[pairs.find_indices(scored.pairs)] = scored.match_probability
    previous_decision, decision = (
        decide_pairs(pair_space, pairs, probability, labels, result.thresholds, config.review, active_rules)[0]
        for active_rules in (EncodedRules(rules.rules[:-1]), rules)
    )
    changes = pairs.to_frame().with_columns(previous_decision=previous_decision, decision=decision)
    changes = changes.filter(previous_decision != decision)
    return RulePreview(
        int(rules.rules[-1].mark_pairs(pairs).sum()),
        len(changes),
        changes.sample(min(EXAMPLE_COUNT, len(changes)), seed=0).sort("left", "right"),
        find_frequent_values(sources, config, EncodedRules(rules.rules[-1:])),
    )


def find_frequent_values(sources: SourceCollection, config: Config, rules: EncodedRules) -> pl.DataFrame:
    """Return the normalized values by which a match rule joins implausibly many records, most frequent first."""
    frames = [FREQUENT_VALUE_SCHEMA.to_frame()]
    for encoded in rules:
        if not encoded.rule.is_match:
            continue
        keys, count = pl.DataFrame(encoded.list_keys()[1].T), pl.col("len")
        counts = keys.group_by(pl.all()).len().filter(count > 1)
        # The most frequent value is left out of the median, which it would be if no other value is shared.
        typical_count = count.sort().head(pl.len() - 1).median().fill_null(0)
        counts = counts.filter(count > MAX_PLAUSIBLE_RECORD_COUNT, count > MAX_PLAUSIBLE_RATIO * typical_count)
        if counts.is_empty():
            continue
        values = [
            pl.lit(encode_rule_field(sources, config.fields, name).values.gather(counts[column]))
            for name, column in zip(encoded.rule.names, keys.columns, strict=True)
        ]
        frames.append(
            counts.select(
                rule=pl.lit(encoded.rule.title),
                value=pl.concat_str(values, separator=" + "),
                record_count=count.cast(pl.Int64),
            )
        )
    return pl.concat(frames).sort("record_count", "rule", "value", descending=[True, False, False])


def describe_frequent_values(frequent_values: pl.DataFrame) -> list[str]:
    """Return a warning per rule. It quotes no value, since annotators may see warnings."""
    return [
        f"The rule “{title}” joins up to {max_count:,} records by one value. Values that join implausibly many: "
        f"{value_count:,}. If they are placeholders, list them as missing in the field."
        for title, max_count, value_count in frequent_values.group_by("rule", maintain_order=True)
        .agg(pl.col("record_count").max(), pl.len())
        .rows()
    ]
