from operator import not_
from typing import Annotated, Any, Literal

import pydantic
from pydantic import SerializeAsAny

from linkage.engine.comparing.comparator import Comparator
from linkage.engine.data.schema import FieldSchema
from linkage.engine.registry import make_method_validator

MAX_LEVELS = 20


class Field(FieldSchema):
    """A field with the settings for comparing its values."""

    comparator: Annotated[SerializeAsAny[Comparator], make_method_validator(Comparator)] | None = pydantic.Field(
        None, title="Comparator", description="Empty: the usual one for the type."
    )
    scale: Literal["binary", "categorical", "continuous"] = pydantic.Field(
        "continuous",
        title="Scale",
        description="What a model sees: agree or not (at the first level), graded levels, or the distance itself.",
    )
    levels: list[Annotated[float, pydantic.Field(ge=0, lt=1)]] = pydantic.Field(
        [],
        max_length=MAX_LEVELS,
        title="Levels",
        description="The largest distance in each level of agreement, rising. Empty: the comparator's own.",
    )
    depends_on: list[str] = pydantic.Field(
        [],
        title="Depends on",
        description="Earlier fields that make this one agree even for different entities, as a street does a city.",
    )
    is_list: bool = pydantic.Field(
        False,
        exclude_if=not_,
        title="Free list",
        description="The text lists many items, such as authors or keywords, and is compared as a whole.",
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def drop_version_1_keys(cls, value: Any) -> Any:
        """Version 1 configurations have `tells_apart`, which no model reads any more."""
        return {key: item for key, item in value.items() if key != "tells_apart"} if isinstance(value, dict) else value

    @pydantic.field_validator("levels")
    @classmethod
    def validate_levels(cls, levels: list[float]) -> list[float]:
        if levels != sorted(set(levels)):
            raise ValueError(f"levels must rise, but are {levels}")
        return levels

    @property
    def level_thresholds(self) -> list[float]:
        """The maximum distance of each level except the last, which is disagreement."""
        thresholds = self.levels or list((self.comparator or Comparator).levels)
        return thresholds[:1] if self.scale == "binary" else thresholds
