"""Infers from a table's headers which columns hold the names."""

import re

from linkage.engine.errors import InputError
from linkage.engine.io.readers import ParsedTable
from linkage.engine.names.config import EntityType

MAX_LISTED_COLUMNS = 20
_PRIMARY_HEADERS = ("name", "query", "full name")
# The patterns match a header in lower case, without separators.
_NAME_PART = re.compile(r".*(?:first|given|fore|middle|second|last|family|sur|vor|nach)names?|[fml]name")
_SURNAME = re.compile(r".*(?:last|family|sur|nach)names?|lname")
_NOT_A_NAME = re.compile(r".*(?:user|login|screen|nick|maiden|file|host|domain)names?")
_ANY_NAME = re.compile(r".*names?|query")
_SUBJECTS = {
    EntityType.PERSON: "person|people|contact|customer|client|employee|patient|author|member|owner",
    EntityType.ORGANIZATION: "company|companies|organi[sz]ation|firma?|business|employer|vendor|supplier|customer",
    EntityType.LOCATION: "place|location|city|cities|town|country|countries",
    EntityType.ADDRESS: "address|addresses|street|streetaddress",
    EntityType.DATE: "date|birthdate|dateofbirth|dob",
}


def infer_name_columns(table: ParsedTable, entity_type: EntityType) -> list[str]:
    """Return one column of whole names or the columns of a person's name parts, or none if that is ambiguous."""
    if primary := next(filter(None, map(table.find_column, _PRIMARY_HEADERS)), None):
        return [primary]
    candidates = [column for column in table.frame.columns if entity_type in get_header_types(column)]
    are_name_parts = all(_NAME_PART.fullmatch(_normalize_header(column)) for column in candidates)
    if len(candidates) > 1 and not are_name_parts:
        return []
    return sorted(candidates, key=lambda column: bool(_SURNAME.fullmatch(_normalize_header(column))))


def resolve_name_columns(table: ParsedTable, column_spec: str) -> list[str]:
    """Return the columns that `column_spec` names: one header, or several separated by commas."""
    requested = [column_spec] if table.find_column(column_spec) else column_spec.split(",")
    if missing := [header.strip() for header in requested if table.find_column(header) is None]:
        raise InputError(f"{table.name} has no column “{missing[0]}”. It has {format_headers(table)}.")
    return [str(table.find_column(header)) for header in requested]


def format_headers(table: ParsedTable) -> str:
    return ", ".join(table.frame.columns[:MAX_LISTED_COLUMNS])


def get_header_types(text: str) -> set[EntityType]:
    """Return the entity types whose names a column with the header `text` can hold."""
    header = _normalize_header(text)
    if _NAME_PART.fullmatch(header):
        return {EntityType.PERSON}
    entity_types = {key for key, subject in _SUBJECTS.items() if re.fullmatch(f"(?:{subject})s?(?:names?)?", header)}
    if not entity_types and _ANY_NAME.fullmatch(header) and not _NOT_A_NAME.fullmatch(header):
        return set(EntityType)
    return entity_types


def _normalize_header(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
