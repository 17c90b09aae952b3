"""The match configuration: every setting that a name score or decision depends on."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from linkage.engine.registry import Settings

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Weight = Annotated[float, Field(ge=0, le=3)]
Coefficient = Annotated[float, Field(ge=-1000, le=1000)]


class EntityType(StrEnum):
    PERSON = "PERSON"
    ORGANIZATION = "ORGANIZATION"
    LOCATION = "LOCATION"
    ADDRESS = "ADDRESS"
    DATE = "DATE"

    @property
    def label(self) -> str:
        return "Organisation" if self is EntityType.ORGANIZATION else self.capitalize()


class DifferenceWeights(Settings):
    """The factor on the loss of each difference type: 0 ignores it, 1 is the default and 2 doubles it."""

    spelling: Weight = Field(1, title="Spelling", description="Misspellings and variants, such as Smith and Smyth.")
    script: Weight = Field(1, title="Transliteration", description="Differences in sound between two scripts.")
    nickname: Weight = Field(1, title="Nicknames", description="Nicknames, cognates and translated words.")
    initials: Weight = Field(1, title="Initials", description="Initials, acronyms and abbreviations.")
    order: Weight = Field(1, title="Order", description="Parts in another order, or a swapped day and month.")
    missing: Weight = Field(1, title="Missing parts", description="A part that only one of the names has.")
    conflict: Weight = Field(1, title="Conflicts", description="Parts that differ outright, such as house numbers.")


class TuningCorrection(Settings):
    """A linear correction to the built-in model's log odds: an offset and a coefficient per feature name."""

    offset: Coefficient = 0
    coefficients: dict[str, Coefficient] = {}


class MatchConfig(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: Literal[1] = 1
    threshold: float = Field(0.5, ge=0, le=1, title="Threshold", description="Scores from here up are matches.")
    weights: DifferenceWeights = DifferenceWeights()
    aliases: list[Annotated[list[Phrase], Field(min_length=2)]] = Field(
        [], max_length=10_000, title="Aliases", description="Groups of words or phrases that mean the same."
    )
    stop_words: list[Phrase] = Field(
        [], max_length=10_000, title="Stop words", description="Words or phrases that are ignored."
    )
    tuned: dict[EntityType, TuningCorrection] = {}
