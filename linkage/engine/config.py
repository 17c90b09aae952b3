from collections.abc import Sequence
from operator import is_none, not_
from typing import Annotated, Literal, Self

import pydantic
from pydantic import SerializeAsAny

from linkage.engine.comparing.fields import Field
from linkage.engine.data.pair_space import Cardinality, PairSpace
from linkage.engine.data.rules import Rule
from linkage.engine.data.sources import get_default_source_name
from linkage.engine.deciding.automatic.model import Automatic
from linkage.engine.deciding.cut import AutomaticCut, Cut
from linkage.engine.deciding.model import Model
from linkage.engine.errors import InputError
from linkage.engine.registry import Settings, make_method_validator
from linkage.engine.searching.searcher import Searcher


class Config(Settings):
    """Every setting that determines a run's result. Empty `fields` and `searching` are inferred from the data."""

    version: Literal[2] = 2
    seed: int = pydantic.Field(0, ge=0, title="Seed", description="The same seed repeats a run exactly.")
    id_column: str | list[str] | None = pydantic.Field(
        None, title="Id column", description="Identifies a record; never compared. A list has one for each table."
    )
    cardinality: Cardinality = pydantic.Field(
        "many-to-many",
        title="Matches per record",
        description="For two tables. One-to-many: each record of the second table matches at most one of the first.",
    )
    source_names: list[Annotated[str, pydantic.Field(min_length=1)]] = pydantic.Field(
        [], exclude_if=not_, title="Table names", description="One for each table. Empty: a, b, c and so on."
    )
    duplicate_free_sources: list[str] = pydantic.Field(
        [],
        exclude_if=not_,
        title="Tables without duplicates",
        description="An entity has at most one record of each of these.",
    )
    deduplicate: bool | None = pydantic.Field(
        None,
        exclude_if=is_none,
        title="Deduplicate",
        description="Compare records within each table too. Empty: unless there are two.",
    )
    review: bool = pydantic.Field(
        True, title="Review", description="Off: nobody will review, so every pair gets the best guess."
    )
    fields: list[Field] = []
    rules: list[Rule] = pydantic.Field([], exclude_if=not_)
    searching: list[Annotated[SerializeAsAny[Searcher], make_method_validator(Searcher)]] = []
    pair_budget: int | None = pydantic.Field(
        None, gt=0, title="Pair budget", description="The most pairs that searching may propose. Empty: by table size."
    )
    model: Annotated[SerializeAsAny[Model], make_method_validator(Model)] = Automatic()
    cut: Annotated[SerializeAsAny[Cut], make_method_validator(Cut)] = AutomaticCut()

    @pydantic.field_validator("version", mode="before")
    @classmethod
    def upgrade_version(cls, version: object) -> object:
        """Version 1 differs only in a key that `Field` drops."""
        return 2 if version == 1 else version

    def get_id_columns(self, source_count: int) -> list[str | None]:
        """Return the id column of each source, or None for a source without one."""
        if not isinstance(self.id_column, list):
            return [self.id_column] * source_count
        check_item_count("id_column", self.id_column, source_count)
        return [name or None for name in self.id_column]

    def get_source_names(self, source_count: int) -> tuple[str, ...]:
        names = self.source_names or [get_default_source_name(index) for index in range(source_count)]
        check_item_count("source_names", names, source_count)
        return tuple(names)

    def build_pair_space(self, record_counts: Sequence[int]) -> PairSpace:
        names = self.get_source_names(len(record_counts))
        if unknown_names := [name for name in self.duplicate_free_sources if name not in names]:
            raise InputError(
                f"duplicate_free_sources names “{unknown_names[0]}”, but the tables are {', '.join(names)}."
            )
        duplicate_free_indices = [names.index(name) for name in self.duplicate_free_sources]
        return PairSpace.from_record_counts(record_counts, self.cardinality, duplicate_free_indices, self.deduplicate)

    @pydantic.field_validator("source_names")
    @classmethod
    def validate_source_names(cls, names: list[str]) -> list[str]:
        if len(set(names)) < len(names):
            raise ValueError(f"each table needs its own name, but they are {', '.join(names)}")
        return names

    @pydantic.model_validator(mode="after")
    def validate_field_references(self) -> Self:
        names = [field.name for field in self.fields]
        swapped_names: list[str] = []
        for index, field in enumerate(self.fields):
            if field.name in names[:index]:
                raise ValueError(f"fields.{index}.name: two fields are named “{field.name}”")
            if set(field.depends_on) - set(names[:index]):
                raise ValueError(f"fields.{index}.depends_on: name only fields that come before “{field.name}”")
            if field.swap_with is None:
                continue
            if field.swap_with not in set(names) - {field.name}:
                raise ValueError(f"fields.{index}.swap_with: there is no other field named “{field.swap_with}”")
            if field.name in swapped_names or field.swap_with in swapped_names:
                raise ValueError(f"fields.{index}.swap_with: name each swap once, and a field in only one")
            swapped_names += [field.name, field.swap_with]
        return self


def check_item_count(key: str, items: Sequence[object], source_count: int) -> None:
    if len(items) != source_count:
        raise InputError(f"{key} must have one item per table: expected {source_count}, got {len(items)}.")
