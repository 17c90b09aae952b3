"""The settings that determine an entity's merged record."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Annotated, Self

import pydantic

from linkage.engine.errors import InputError
from linkage.engine.registry import Settings

MAX_RULES_PER_COLUMN = 3


class MergeRule(StrEnum):
    MOST_COMMON = "most_common"
    LONGEST = "longest"
    NEWEST = "newest"
    PREFERRED = "preferred_source"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    SUM = "sum"
    ALL_VALUES = "all_values"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def is_aggregate(self) -> bool:
        """Whether the rule combines the values of all records, instead of selecting one record."""
        return self in (MergeRule.SUM, MergeRule.ALL_VALUES)


type RuleList = Annotated[
    list[MergeRule],
    pydantic.Field(min_length=1, max_length=MAX_RULES_PER_COLUMN),
    pydantic.BeforeValidator(lambda rules: [rules] if isinstance(rules, str) else rules),
]


def describe_rules(rules: Sequence[MergeRule]) -> str:
    return ", then ".join(rule.label for rule in rules).capitalize()


class MergeSettings(Settings):
    columns: dict[str, RuleList] = pydantic.Field(
        {}, description="Each column's rules. A later rule breaks the ties of the earlier ones. Default: most_common"
    )
    groups: list[Annotated[list[str], pydantic.Field(min_length=2)]] = pydantic.Field(
        [], description="Columns that come from one record, which the rules of the group's first column select"
    )
    date_column: str = pydantic.Field("", description="The date that newest goes by")
    source_column: str = pydantic.Field("", description="The column that says where a record came from")
    sources: list[str] = pydantic.Field(
        [], description="For preferred_source, best first: values of source_column or, without it, a, b and so on"
    )

    @pydantic.model_validator(mode="after")
    def validate_aggregates_and_groups(self) -> Self:
        grouped_columns = [column for group in self.groups for column in group]
        for column, rules in self.columns.items():
            aggregate = next((rule for rule in rules if rule.is_aggregate), None)
            if aggregate and (len(rules) > 1 or column in grouped_columns):
                raise ValueError(
                    f"“{aggregate.label}” uses every record, so “{column}” can have no other rule and be in no group"
                )
        for column in grouped_columns:
            if grouped_columns.count(column) > 1:
                raise ValueError(f"“{column}” is named twice in the groups. A column can be in only one")
        return self

    def get_group(self, column: str) -> list[str]:
        return next((group for group in self.groups if column in group), [column])

    def get_rules(self, column: str) -> list[MergeRule]:
        return self.columns.get(self.get_group(column)[0], [MergeRule.MOST_COMMON])

    def has_rule(self, rule: MergeRule) -> bool:
        return any(rule in self.get_rules(column) for column in self.columns)

    def check_references(self, columns: Collection[str], source_names: Collection[str]) -> None:
        """Raise InputError unless every rule can be applied to the merged `columns`."""
        references = [*self.columns, *(column for group in self.groups for column in group)]
        for column in filter(None, [*references, self.date_column, self.source_column]):
            if column not in columns:
                raise InputError(f"The merge rules name “{column}”. The merged columns are {', '.join(columns)}.")
        if self.has_rule(MergeRule.NEWEST) and not self.date_column:
            raise InputError("The merge rule newest needs date_column.")
        if self.has_rule(MergeRule.PREFERRED) and not self.sources:
            raise InputError("The merge rule preferred_source needs sources, best first.")
        for name in [] if self.source_column else self.sources:
            if name not in source_names:
                raise InputError(f"The merge rules name the source “{name}”. Choose from {', '.join(source_names)}.")

    def find_unavailable_rules(self, columns: Collection[str]) -> dict[MergeRule, str]:
        """Return the rules in use whose date or source column is not among `columns`, with that column."""
        required_columns = {MergeRule.NEWEST: self.date_column, MergeRule.PREFERRED: self.source_column}
        return {
            rule: column
            for rule, column in required_columns.items()
            if column and column not in columns and any(rule in self.get_rules(name) for name in columns)
        }

    def restrict_to_columns(self, columns: Collection[str]) -> MergeSettings:
        """Return the settings that apply to a version of the data that has only `columns`."""
        unavailable_rules = self.find_unavailable_rules(columns)
        groups = ([column for column in group if column in columns] for group in self.groups)
        return MergeSettings(
            columns={
                column: [rule for rule in self.get_rules(column) if rule not in unavailable_rules]
                or [MergeRule.MOST_COMMON]
                for column in columns
            },
            groups=[group for group in groups if len(group) > 1],
            date_column=self.date_column if self.date_column in columns else "",
            source_column=self.source_column if self.source_column in columns else "",
            sources=self.sources,
        )
