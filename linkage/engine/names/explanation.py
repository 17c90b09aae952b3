"""The explanation of a name score: aligned tokens and notes."""

from dataclasses import dataclass
from enum import IntEnum


class LinkReason(IntEnum):
    SAME = 0
    ALIAS = 1
    SPELLING = 2
    TRANSLITERATION = 3
    NICKNAME = 4
    TRANSLATION = 5
    INITIAL = 6
    ABBREVIATION = 7
    ACRONYM = 8
    JOINED = 9
    SWAPPED = 10
    NEAR = 11
    CONFLICT = 12
    MISSING = 13
    IGNORED = 14

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    LinkReason.SAME: "Same",
    LinkReason.ALIAS: "One of your aliases",
    LinkReason.SPELLING: "Spelling variant",
    LinkReason.TRANSLITERATION: "Sounds alike in another script",
    LinkReason.NICKNAME: "Nickname or cognate",
    LinkReason.TRANSLATION: "Same meaning",
    LinkReason.INITIAL: "Initial",
    LinkReason.ABBREVIATION: "Abbreviation",
    LinkReason.ACRONYM: "Acronym",
    LinkReason.JOINED: "Run together",
    LinkReason.SWAPPED: "Day and month swapped",
    LinkReason.NEAR: "Near",
    LinkReason.CONFLICT: "Different",
    LinkReason.MISSING: "In one name only",
    LinkReason.IGNORED: "Counts for little or nothing",
}


@dataclass(frozen=True)
class TokenLink:
    """One row of the alignment. For a token without a link, the other side is empty."""

    left: str
    right: str
    reason: LinkReason
    similarity: float


@dataclass(frozen=True)
class NameExplanation:
    score: float
    match: bool
    links: list[TokenLink]
    notes: list[str]
    """Sentences about the pair as a whole, such as that the parts are in another order."""
