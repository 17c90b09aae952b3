"""Resolves the names in hard rules, and encodes their values without placeholders."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.autoconfig.column_groups import MAX_PROFILED_ROWS
from linkage.engine.autoconfig.column_samples import encode_samples, transform_samples
from linkage.engine.autoconfig.field_selection import build_field
from linkage.engine.autoconfig.list_inference import profile_column
from linkage.engine.autoconfig.schema_matching import ColumnMatch
from linkage.engine.autoconfig.type_inference import find_placeholders, fold_cells
from linkage.engine.config import Config
from linkage.engine.data.columns import VALUE_SEPARATOR, EncodedColumn
from linkage.engine.data.encoded_rules import EncodedRule, EncodedRules
from linkage.engine.data.schema import FieldSchema
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError
from linkage.engine.preprocessing.encoding import encode_field
from linkage.engine.preprocessing.raw_values import read_raw_values

# Zeros, a run of one character, or a word for "none"
IDENTIFIER_FILLER_PATTERN = rf"^(0+|x+|{'|'.join(f'{digit}{{5,}}' for digit in range(1, 10))}|na|nan|null|none|nil)$"
# The normalized values that trigger no rule, by field type. A partial date is neither equal nor different.
IGNORED_VALUE_PATTERNS = dict.fromkeys(["code", "phone", "postcode"], IDENTIFIER_FILLER_PATTERN) | {"date": r"^.{1,7}$"}


def encode_rules(sources: SourceCollection, config: Config) -> EncodedRules:
    """`config` must be complete."""
    names = dict.fromkeys(name for rule in config.rules for name in rule.names)
    codes = {name: _build_code_matrix(encode_rule_field(sources, config.fields, name)) for name in names}
    return EncodedRules([EncodedRule(rule, [codes[name] for name in rule.names]) for rule in config.rules])


def list_rule_columns(sources: SourceCollection, config: Config) -> list[list[str]]:
    """Return the columns of each source that `encode_rules` reads. The profiled rows of `sources` are sufficient."""
    fields = [resolve_rule_name(sources, config.fields, name) for rule in config.rules for name in rule.names]
    if any(field.type == "date" for field in fields):  # Any other column may show the order of day and month.
        return [source.frame.columns for source in sources.sources]
    return [
        # A source that lacks the fields still needs a column, which gives its frame the right height.
        [name for name in source.frame.columns if any(name in f.get_all_columns(index, [name]) for f in fields)]
        or source.frame.columns[: bool(fields)]
        for index, source in enumerate(sources.sources)
    ]


def encode_rule_field(sources: SourceCollection, fields: Sequence[FieldSchema], name: str) -> EncodedColumn:
    """Encode the field or column `name`. Placeholders are missing, whether or not the field lists them."""
    # A name that is read from an e-mail address is too uncertain to trigger a rule.
    field = resolve_rule_name(sources, fields, name).model_copy(update={"email_columns": []})
    cells = [read_raw_values(source, field, index).values.drop_nulls() for index, source in enumerate(sources.sources)]
    samples = transform_samples(encode_samples(cells), fold_cells)
    markers = [marker for sample in samples for marker in find_placeholders(sample).values.sort()]
    column = encode_field(sources, field.model_copy(update={"missing": [*field.missing, *markers]}))
    if field.type not in IGNORED_VALUE_PATTERNS:
        return column
    is_ignored = pl.element().str.contains(IGNORED_VALUE_PATTERNS[field.type])
    sets = column.values.str.split(VALUE_SEPARATOR).list.filter(~is_ignored)
    return column.replace_values(sets.list.join(VALUE_SEPARATOR))


def resolve_rule_name(sources: SourceCollection, fields: Sequence[FieldSchema], name: str) -> FieldSchema:
    """Return the field `name`, or else the field that consists of the column `name`, or else a new one for it."""
    source_indices = range(len(sources.sources))
    matching_fields = [field for field in fields if field.name == name] + [
        field for field in fields if field.part == "whole" and [name] in map(field.get_source_columns, source_indices)
    ]
    if matching_fields:
        return matching_fields[0]
    samples = {
        index: source.sample_rows(MAX_PROFILED_ROWS)
        for index, source in enumerate(sources.sources)
        if name in source.frame.columns
    }
    if not samples:
        raise InputError(
            f"A rule names “{name}”, which is neither a field nor a column other than the id. "
            f"The fields are {', '.join(field.name for field in fields)}."
        )
    match = ColumnMatch({index: profile_column(sample, name) for index, sample in samples.items()})
    return build_field(match, len(sources.sources))


def _build_code_matrix(column: EncodedColumn) -> IntArray:
    if column.value_sets is None:
        return column.codes[np.newaxis].astype(np.int32)
    codes, sizes = column.value_sets.expand_codes(column.codes)
    matrix = np.full((sizes.max(), len(sizes)), -1, np.int32)
    matrix.T[np.arange(sizes.max()) < sizes[:, None]] = codes
    return matrix
