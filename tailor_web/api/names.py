from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from pydantic import field_validator

from annotations.models import MatchConfiguration
from annotations.views.studio.access import get_owned_items
from linkage.engine.names.config import EntityType
from linkage.engine.names.explanation import TokenLink
from linkage.engine.names.gold import MAX_NAME_LENGTH
from linkage.engine.names.languages import parse_language_code
from linkage.engine.names.matcher import Matcher
from tailor_web.api.schemas import Body, Text

router = Router(tags=["Names"])


class Names(Body):
    name1: Text = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    name2: Text = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    lang1: Text = Field("", max_length=20, description="An ISO 639-3 code, such as eng")
    lang2: Text = Field("", max_length=20)
    entity_type: EntityType = EntityType.PERSON
    configuration: Text | None = Field(None, description="The name of one that you keep in the name studio")

    @field_validator("lang1", "lang2")
    @classmethod
    def validate_language(cls, text: str) -> str:
        code = parse_language_code(text)
        if code is None:
            raise ValueError("That is an unknown language code.")
        return code


class LinkOut(Schema):
    left: str
    right: str
    reason: str = Field(description="Such as same, spelling, nickname, transliteration, initial or missing")
    similarity: float

    @staticmethod
    def resolve_reason(link: TokenLink) -> str:
        return link.reason.name.lower()


class Comparison(Schema):
    score: float = Field(description="From 0 to 1")
    match: bool = Field(description="By the configuration's threshold")
    links: list[LinkOut] = Field(description="How the parts of the two names line up")
    notes: list[str]


@router.post("/names/compare", response=Comparison)
def compare_names(request: HttpRequest, body: Names) -> Any:
    """Score two names and say why. For accounts that may use the name studio."""
    configurations = get_owned_items(request, MatchConfiguration)
    config = get_object_or_404(configurations, name=body.configuration).config if body.configuration else None
    return Matcher(body.entity_type, config).explain(body.name1, body.name2, body.lang1, body.lang2)
