"""The OpenAPI document as the rows of a page. Swagger UI and Redoc need inline styles, which the CSP forbids."""

import json
import re
from dataclasses import dataclass
from typing import Any

type Json = dict[str, Any]


@dataclass(frozen=True)
class ReferenceEntry:
    name: str
    type: str
    link: str = ""
    """The name of the component schema that the type refers to."""
    required: bool = False
    note: str = ""


def list_operations(document: Json) -> list[Json]:
    return [
        {
            "tag": operation["tags"][0],
            "method": method.upper(),
            "path": path,
            "description": operation["description"],
            "parameters": _list_parameters(document, operation),
            "responses": [
                _build_entry(document, str(status), _get_content_schema(response))
                for status, response in operation["responses"].items()
            ],
        }
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


def list_linked_objects(document: Json) -> list[tuple[str, str, list[ReferenceEntry]]]:
    """The name, title and properties of each component schema that an entry links to."""
    schemas = document["components"]["schemas"]
    properties_by_name = {name: _list_properties(document, schema) for name, schema in schemas.items()}
    entries = [
        entry for operation in list_operations(document) for entry in operation["parameters"] + operation["responses"]
    ]
    linked = {entry.link for entry in entries + [entry for group in properties_by_name.values() for entry in group]}
    return [(name, _format_title(schemas[name]), properties_by_name[name]) for name in sorted(linked - {""})]


def _list_parameters(document: Json, operation: Json) -> list[ReferenceEntry]:
    query = [parameter for parameter in operation["parameters"] if parameter["in"] == "query"]
    body = _resolve_reference(document, _get_content_schema(operation.get("requestBody", {})))
    return [
        _build_entry(document, f"?{parameter['name']}", parameter["schema"], parameter["required"])
        for parameter in query
    ] + _list_properties(document, body)


def _format_title(schema: Json) -> str:
    return re.sub(r"Page\[(\w+)\]", r"Page of \1", schema["title"]).removesuffix("Out")


def _get_content_schema(message: Json) -> Json:
    return next((media_type["schema"] for media_type in message.get("content", {}).values()), {})


def _resolve_reference(document: Json, schema: Json) -> Json:
    return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _list_properties(document: Json, schema: Json) -> list[ReferenceEntry]:
    required = schema.get("required", [])
    return [
        _build_entry(document, name, subschema, name in required)
        for name, subschema in schema.get("properties", {}).items()
    ]


def _build_entry(document: Json, name: str, schema: Json, required: bool = False) -> ReferenceEntry:
    notes = [schema.get("description")]
    if schema.get("default") not in (None, ""):
        notes.append(f"Default: {json.dumps(schema['default'])}")
    return ReferenceEntry(name, *_describe_type(document, schema), required, ". ".join(filter(None, notes)))


def _describe_type(document: Json, schema: Json) -> tuple[str, str]:
    """The displayed type, and the name of the component schema to link to."""
    resolved = _resolve_reference(document, schema)
    if "enum" in resolved:
        return " | ".join(map(json.dumps, resolved["enum"])), ""
    if "$ref" in schema:
        return _format_title(resolved), schema["$ref"].rpartition("/")[2]
    if subschemas := schema.get("anyOf") or schema.get("allOf"):
        type_names, links = zip(*(_describe_type(document, subschema) for subschema in subschemas), strict=True)
        return " | ".join(type_names), max(links)
    if "items" in schema:
        item, link = _describe_type(document, schema["items"])
        return f"list of {item}", link
    return "file" if schema.get("format") == "binary" else schema.get("format") or schema.get("type", "nothing"), ""
