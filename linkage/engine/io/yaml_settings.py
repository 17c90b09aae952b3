"""Loads and dumps pydantic settings as YAML. Each validation error is reported by its key."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from linkage.engine.errors import INVALID_CHARACTER, InputError

MAX_BYTES = 1024**2
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_REPORTED_ERRORS = 5


def load_yaml[Settings: BaseModel](text: str | bytes, model: type[Settings], name: str) -> Settings:
    if len(text) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES // 1024**2} MB, which is too large for a configuration.")
    try:
        data = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = "indent with spaces, not tabs" if r"'\t'" in str(error.problem) else error.problem
        raise InputError(f"{name}{line}: {cause}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not a text file in UTF-8. Save it as one.") from error
    if not isinstance(data, dict):
        raise InputError(f"{name} holds no settings. It should have lines such as “version: 1”.")
    return validate_settings(data, model, name)


def dump_yaml(settings: BaseModel) -> str:
    data = settings.model_dump(mode="json", by_alias=True, serialize_as_any=True)
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=120)


def validate_settings[Settings: BaseModel](data: Mapping[str, Any], model: type[Settings], name: str) -> Settings:
    _check_storable(data, name)
    try:
        settings = model.model_validate(data)
    except ValidationError as error:
        messages = [_describe_validation_error(details, model) for details in error.errors()[:MAX_REPORTED_ERRORS]]
        raise InputError(f"{name}: {' '.join(messages)}") from error
    # Validation converts the text "inf" to a float.
    _check_storable(settings.model_dump(by_alias=True, serialize_as_any=True), name)
    return settings


def _check_storable(data: Mapping[str, Any], name: str) -> None:
    """Rejects the values that a database's JSON column cannot hold."""
    for path, value in _iterate_scalars(data, ()):
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{name}: {_format_key(path)}: should be a finite number, not {value}.")
        if isinstance(value, str) and (match := INVALID_CHARACTER.search(value)):
            raise InputError(f"{name}: {_format_key(path)}: the character U+{ord(match[0]):04X} is not allowed.")


def _iterate_scalars(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Every key and scalar of nested mappings and lists, with its path."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield (*path, key), key
            yield from _iterate_scalars(item, (*path, key))
    elif isinstance(value, list | tuple | set):
        for index, item in enumerate(value):
            yield from _iterate_scalars(item, (*path, index))
    else:
        yield path, value


def _format_key(path: Sequence[Any]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def _describe_validation_error(details: Mapping[str, Any], model: type[BaseModel]) -> str:
    path = details["loc"]
    key = _format_key(path)
    cause = details["msg"].removeprefix("Value error, ").replace("Input should", "should").rstrip(".")
    if details["type"] == "missing":
        cause = "this setting is required"
    elif details["type"] == "extra_forbidden":
        similar = get_close_matches(str(path[-1]), model.model_fields, n=1) if len(path) == 1 else []
        cause = "there is no such setting" + (f" (is “{similar[0]}” meant?)" if similar else "")
    return f"{key}: {cause}." if key else f"{cause}."


class _Loader(yaml.SafeLoader):
    """Rejects duplicate keys and unbounded alias expansion, and leaves ambiguous scalars as text."""

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self.depth = 0
        self.value_count = 0
        self.node_sizes: dict[int, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event, previous_count = self.peek_event(), self.value_count
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise _build_yaml_error(f"settings are nested more than {MAX_DEPTH} deep", event.start_mark)
        node = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # A node has no size until it ends, so an alias to one without a size is inside itself.
            self.value_count += self.node_sizes.get(id(node), MAX_VALUES)
        else:
            self.value_count += 1
            self.node_sizes[id(node)] = self.value_count - previous_count
        if self.value_count > MAX_VALUES:
            raise _build_yaml_error(
                f"there are more than {MAX_VALUES:,} values, counting what aliases repeat", event.start_mark
            )
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen_keys = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _build_yaml_error("a key must be a plain word", key.start_mark)
            if key.value in seen_keys:
                raise _build_yaml_error(f"the key “{key.value}” is given twice", key.start_mark)
            seen_keys.add(key.value)
        return node

    def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> list[Any]:
        # No list of settings has null items, and markers such as NULL and true are text.
        items = super().construct_sequence(node, deep)
        return [
            child.value if isinstance(child, yaml.ScalarNode) else item
            for child, item in zip(node.value, items, strict=True)
        ]

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # YAML 1.1 would turn the marker 1900-01-01 into a date, the code 0033 into 27 and the word "no" into false.
        # Pydantic knows each setting's type, so it gets the text and converts that.
        if isinstance(node, yaml.ScalarNode) and node.tag in _TYPED_SCALARS:
            value = json.loads(node.value) if _JSON_SCALAR.fullmatch(node.value) else node.value
            return value if json.dumps(value) == node.value else node.value  # 1.10 would become 1.1.
        return super().construct_object(node, deep)


_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_TYPED_SCALARS = {f"tag:yaml.org,2002:{kind}" for kind in ("bool", "int", "float", "timestamp", "value")}


def _build_yaml_error(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
