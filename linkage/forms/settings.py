"""Parsing of forms derived from pydantic models, so that a new method or setting needs no form code.

`parse_settings` turns a posted form into plain values, pydantic validates them, and `controls` renders them again.
A control's name is its path, such as `searching.0.key.1.field`, which is also the location of a pydantic error.
"""

from dataclasses import dataclass
from types import NoneType
from typing import Annotated, Any, Self, TypeAliasType, Union, get_args, get_origin

from django.http import QueryDict
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from linkage.engine.registry import Method, get_registered_methods

DEFAULT_SEARCHER = "hashing"


@dataclass(frozen=True)
class SettingType:
    """A type annotation with aliases, `Annotated` and `| None` removed."""

    type: Any
    is_optional: bool = False

    @classmethod
    def from_annotation(cls, annotation: Any, is_optional: bool = False) -> Self:
        if isinstance(annotation, TypeAliasType):
            return cls.from_annotation(annotation.__value__, is_optional)
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return cls.from_annotation(arguments[0], is_optional)
        if origin is Union:
            first_member = next(member for member in arguments if member is not NoneType)
            return cls.from_annotation(first_member, NoneType in arguments)
        return cls(annotation, is_optional)

    @property
    def item_type(self) -> SettingType | None:
        """The type of the items of a list or tuple, otherwise None."""
        is_sequence = get_origin(self.type) in (list, tuple)
        return SettingType.from_annotation(get_args(self.type)[0]) if is_sequence else None

    @property
    def is_group(self) -> bool:
        """Whether this is a pydantic model."""
        return get_origin(self.type) is None and isinstance(self.type, type) and issubclass(self.type, BaseModel)

    @property
    def is_method(self) -> bool:
        """Whether this is a base class of registered methods, of which the user selects one."""
        return self.is_group and issubclass(self.type, Method)

    @property
    def has_nested_items(self) -> bool:
        """Whether this is a list of groups or of lists."""
        item_type = self.item_type
        return item_type is not None and (item_type.is_group or item_type.item_type is not None)

    def get_settings(self, method_name: Any = None) -> dict[str, FieldInfo]:
        """Return the fields of a group. For a base class of methods, return those of `method_name`."""
        if not self.is_method:
            return self.type.model_fields
        method = get_registered_methods(self.type).get(method_name)
        return {name: info for name, info in method.model_fields.items() if name != "method"} if method else {}

    def create_blank_value(self) -> Any:
        if self.item_type:
            return [self.item_type.create_blank_value()]
        if not self.is_method:
            return {}
        methods = get_registered_methods(self.type)
        return {"method": DEFAULT_SEARCHER if DEFAULT_SEARCHER in methods else next(iter(methods))}


def join_path(path: str, name: str | int) -> str:
    return f"{path}.{name}".removeprefix(".")


def dump_settings(value: Any) -> Any:
    """Like `model_dump`, but bypass custom serializers, which abbreviate."""
    if isinstance(value, BaseModel):
        return {name: dump_settings(setting) for name, setting in value}
    return [dump_settings(item) for item in value] if isinstance(value, list | tuple) else value


def get_item_paths(data: QueryDict, path: str) -> list[str]:
    """Return the paths of the posted items of the list at `path`, without the one named by a Remove button."""
    item_paths = (join_path(path, index) for index in data.getlist(path) if index)
    return [item_path for item_path in item_paths if item_path != data.get("drop")]


def parse_settings(setting_type: SettingType, data: QueryDict, path: str = "") -> Any:
    """Return the value posted under `path`, after applying an Add or Remove button to its list."""
    if setting_type.is_group:
        method_name = data.get(join_path(path, "method"))
        if setting_type.is_method and not method_name:
            return None
        values = {"method": method_name} if setting_type.is_method else {}
        for name, info in setting_type.get_settings(method_name).items():
            if (child_path := join_path(path, name)) in data:
                values[name] = parse_settings(SettingType.from_annotation(info.annotation), data, child_path)
        return values
    item_type = setting_type.item_type
    if item_type is None:
        return data.get(path) or (None if setting_type.is_optional else "")
    if setting_type.has_nested_items:
        items = [parse_settings(item_type, data, item_path) for item_path in get_item_paths(data, path)]
        return [*items, item_type.create_blank_value()] if data.get("add") == path else items
    return [line.strip() for text in data.getlist(path) for line in text.splitlines() if line.strip()]
