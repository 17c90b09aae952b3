"""Schemas and serializers that several routers share."""

from collections.abc import Sized
from typing import Annotated, Any, Literal

from ninja import Field, Schema
from pydantic import ConfigDict, StringConstraints

from linkage.engine.data.decisions import Decision
from linkage.services.datasets.records import Record

# PostgreSQL cannot store or query a NUL character.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
DecisionName = Literal["matched", "possible", "unmatched"]
SOURCE_DESCRIPTION = "A table's side or name. Needed only where the id alone could mean several records"
JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class Body(Schema):
    """A request body. An unknown key is rejected."""

    model_config = ConfigDict(extra="forbid")


class Page[Item](Schema):
    count: int = Field(description="Of all pages together")
    next_offset: int | None = Field(description="Null on the last page")
    items: list[Item]


class Paging(Schema):
    offset: int = Field(0, ge=0, le=2**31, description="Items to skip")
    limit: int = Field(100, ge=1, le=1000, description="Items on the page, up to 1,000")

    @property
    def item_slice(self) -> slice:
        return slice(self.offset, self.offset + self.limit)

    def build_page(self, count: int, items: Sized) -> dict[str, Any]:
        end = self.offset + len(items)
        return {"count": count, "next_offset": end if end < count else None, "items": items}


class RecordOut(Schema):
    side: str = Field(description="a for the first table, b for the second, and so on")
    id: str = Field(description="From the id column, or a digest of the contents where there is none")
    row: int = Field(description="Its place in the table, from 1")
    values: dict[str, str | None] = Field(description="Every other cell, as typed")


class Reason(Schema):
    title: str
    detail: str
    weight: float = Field(description="What it adds to the log odds of a match")


def serialize_record(record: Record) -> dict[str, Any]:
    return {"side": record.dataset.side, "id": record.key, "row": record.row + 1, "values": record.values}


def get_decision_name(decision: int) -> str:
    return Decision(decision).name.lower()
