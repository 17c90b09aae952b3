"""Hard rules, which decide a pair whatever its probability."""

from operator import not_
from typing import Self

import pydantic

from linkage.engine.registry import Settings


class Rule(Settings):
    """Exactly one list is filled. Each name is a field, or else a column."""

    match_if_equal: list[str] = pydantic.Field(
        [], exclude_if=not_, description="Two records that are equal in all of these match."
    )
    distinct_if_different: list[str] = pydantic.Field(
        [], exclude_if=not_, description="Two records that differ in all of these are never in one entity."
    )

    @pydantic.model_validator(mode="after")
    def validate_kind(self) -> Self:
        if bool(self.match_if_equal) == bool(self.distinct_if_different):
            raise ValueError("give either match_if_equal or distinct_if_different, with at least one name")
        return self

    @property
    def is_match(self) -> bool:
        return bool(self.match_if_equal)

    @property
    def kind(self) -> str:
        return "match_if_equal" if self.is_match else "distinct_if_different"

    @property
    def names(self) -> list[str]:
        return self.match_if_equal or self.distinct_if_different

    @property
    def title(self) -> str:
        """Identifies the rule in pair files and reports."""
        return f"{self.kind}: {' + '.join(self.names)}"
