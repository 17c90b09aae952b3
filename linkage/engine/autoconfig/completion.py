from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from linkage.engine.autoconfig.blocking_rules import infer_blocking_rules
from linkage.engine.autoconfig.field_dependencies import infer_field_dependencies
from linkage.engine.autoconfig.field_selection import assign_default_comparator, select_comparison_fields
from linkage.engine.autoconfig.key_counts import KeyPairCounter, PairCounts, count_key_pairs
from linkage.engine.comparing.fields import Field
from linkage.engine.config import Config, check_item_count
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.record_sample import SampledRecords, sample_records
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError
from linkage.engine.preprocessing.encoding import encode_records, select_fields
from linkage.engine.searching.keys import KeyPart


def complete_config(sources: SourceCollection, config: Config) -> tuple[Config, EncodedRecords]:
    """Return the complete configuration, and the records encoded for it."""
    pair_space = config.build_pair_space(sources.record_counts)
    fields = list_encoded_fields(sources, pair_space, config)
    records = encode_records(sources, fields, pair_space)
    if config.fields and config.searching:
        return config.model_copy(update={"fields": fields}), records

    def count_keys(selected_fields: Sequence[Field], keys: Sequence[list[KeyPart]]) -> list[PairCounts]:
        return count_key_pairs(select_fields(records, selected_fields), keys)

    config = infer_settings(config, fields, sample_records(records), count_keys)
    return config, select_fields(records, config.fields)


def infer_settings(
    config: Config,
    encoded_fields: list[Field],
    sample: SampledRecords,
    count_keys: Callable[[Sequence[Field], Sequence[list[KeyPart]]], list[PairCounts]],
) -> Config:
    """Complete `config` from a sample of the `encoded_fields`. `count_keys` counts pairs among all records."""
    fields = encoded_fields if config.fields else infer_field_dependencies(sample, encoded_fields)
    counter = KeyPairCounter(
        replace(sample, records=select_fields(sample.records, fields)), partial(count_keys, fields)
    )
    searching = config.searching or infer_blocking_rules(counter, fields, config.pair_budget)
    return config.model_copy(update={"fields": fields, "searching": searching})


def list_encoded_fields(sources: SourceCollection, pair_space: PairSpace, config: Config) -> list[Field]:
    """Return the configured fields, or else all that may be useful. The profiled rows of `sources` are sufficient."""
    column_names = {name for source in sources.sources for name in source.frame.columns}
    for index, field in enumerate(config.fields):
        if field.source_columns:
            check_item_count(f"fields[{index}].source_columns", field.source_columns, pair_space.source_count)
        if unknown_names := [name for name in field.alternative_columns if name not in column_names]:
            raise InputError(f"The field “{field.name}” needs the column “{unknown_names[0]}”, which no table has.")
    return list(map(assign_default_comparator, config.fields or select_comparison_fields(sources, pair_space)))


def infer_config(sources: SourceCollection, config: Config) -> Config:
    return complete_config(sources, config)[0]
