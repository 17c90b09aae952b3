from collections.abc import Collection
from operator import not_
from typing import Annotated, Any, Literal, Self

import pydantic

from linkage.engine.registry import Settings

FieldType = Literal[
    "given_name",
    "surname",
    "person",
    "organisation",
    "date",
    "year",
    "address",
    "postcode",
    "place",
    "country",
    "coordinates",
    "phone",
    "email",
    "code",
    "number",
    "category",
    "sex",
    "name_suffix",
    "name",
    "text",
]


class FieldSchema(Settings):
    """The source columns of a field, and how their values are normalized."""

    name: str = pydantic.Field(min_length=1, title="Name")
    columns: list[str] = pydantic.Field(
        [], title="Columns", description="Several are joined, in this order. Empty: the column with the field's name."
    )
    columns_b: list[str] = pydantic.Field(
        [], title="Columns in the second table", description="Empty: the same as in the first."
    )
    source_columns: list[list[str]] = pydantic.Field(
        [],
        exclude_if=not_,
        title="Columns in each table",
        description="One list per table, in place of the two above. An empty list: that table lacks the field.",
    )
    alternative_columns: list[str] = pydantic.Field(
        [],
        exclude_if=not_,
        title="Columns with more values",
        description="Such as aliases or a second phone, in whichever tables have them. Any value may match any.",
    )
    separators: list[Annotated[str, pydantic.Field(min_length=1)]] = pydantic.Field(
        [],
        exclude_if=not_,
        title="Separators",
        description="What stands between several values in a cell. Phones and e-mails need none.",
    )
    email_columns: list[str] = pydantic.Field(
        [],
        exclude_if=not_,
        title="Names from e-mail",
        description="A table that lacks this name reads it from such a column: ann.lee@example.org gives Ann Lee.",
    )
    type: FieldType = pydantic.Field("name", title="Type", description="Decides how values are tidied.")
    part: Literal["whole", "given_name", "surname"] = pydantic.Field(
        "whole", title="Part", description="Of a column that holds a person's full name."
    )
    missing: list[str] = pydantic.Field(
        [], title="Missing-value markers", description="Values that mean “not known”, such as unknown or 1900-01-01."
    )
    swap_with: str | None = pydantic.Field(
        None, title="May be swapped with", description="A field whose value is sometimes typed in this one's place."
    )

    def get_source_columns(self, source_index: int) -> list[str]:
        """Return the field's columns in one source, or none if that source lacks the field."""
        if self.source_columns:
            return self.source_columns[source_index] if source_index < len(self.source_columns) else []
        return (self.columns_b if source_index == 1 else []) or self.columns or [self.name]

    @property
    def may_be_multi_valued(self) -> bool:
        return bool(self.alternative_columns or self.separators) or self.type in ("phone", "email")

    def get_alternative_columns(self, source_index: int, available_columns: Collection[str]) -> list[str]:
        """Return the `alternative_columns` of one source. A source that lacks the field has none."""
        columns = self.get_source_columns(source_index)
        return [
            name for name in self.alternative_columns if columns and name in available_columns and name not in columns
        ]

    def get_all_columns(self, source_index: int, available_columns: Collection[str]) -> list[str]:
        return self.get_source_columns(source_index) + self.get_alternative_columns(source_index, available_columns)

    @pydantic.model_validator(mode="after")
    def validate_source_columns(self) -> Self:
        if self.source_columns and (self.columns or self.columns_b):
            raise ValueError("give either source_columns, or columns and columns_b")
        if self.source_columns and not any(self.source_columns):
            raise ValueError("source_columns must name a column of at least one table")
        return self


def build_column_settings(source_columns: list[list[str]]) -> dict[str, Any]:
    """Return the `FieldSchema` settings for the columns of each source: `source_columns` only where it is needed."""
    first, last = source_columns[0], source_columns[-1]
    if all(source_columns) and (len(source_columns) <= 2 or all(columns == first for columns in source_columns)):
        return {"columns": first, "columns_b": [] if first == last else last, "source_columns": []}
    return {"columns": [], "columns_b": [], "source_columns": source_columns}
