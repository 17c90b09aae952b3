"""Keeps the settings that refer to fields by name consistent when fields are renamed or removed."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from linkage.engine.config import Config
from linkage.engine.errors import InputError
from linkage.forms.settings import dump_settings

# The settings of a searcher, at any depth, whose values are field names.
RULE_REFERENCES = ("field", "fields")
FIELD_REFERENCES = ("swap_with", "depends_on")


def update_field_references(fields: list[dict[str, Any]], renames: Mapping[str, str]) -> list[dict[str, Any]]:
    """Apply `renames` (previous name to new name) to references between `fields`. Drop those to removed fields."""
    new_names = {field.get("name"): field.get("name") for field in fields} | dict(renames)
    return [
        field
        | {
            "swap_with": new_names.get(field.get("swap_with")),
            "depends_on": [new_names[name] for name in field.get("depends_on", []) if name in new_names],
        }
        for field in fields
    ]


def update_rule_references(
    config: dict[str, Any], field_names: Collection[str], renames: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Return the blocking rules of `config` with `renames` applied.

    Raises `InputError` if a rule uses a field that is not in `field_names`: dropping part of its key would silently
    enlarge its blocks.
    """
    rules = []
    for number, searcher in enumerate(Config.model_validate(config).searching, 1):
        rule = dump_settings(searcher)
        for settings, key in _find_references(rule):
            is_list = isinstance(settings[key], list)
            names = [renames.get(name, name) for name in (settings[key] if is_list else [settings[key]])]
            if removed := [name for name in names if name not in field_names]:
                raise InputError(
                    f"“{removed[0]}” cannot be removed, because searching rule {number} ({searcher.title}) uses it. "
                    "Change that rule first, under Configure, Searching."
                )
            settings[key] = names if is_list else names[0]
        rules.append(rule)
    return rules


def _find_references(value: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield (settings, key) for each non-empty setting in `RULE_REFERENCES` within `value`."""
    if isinstance(value, dict):
        yield from ((value, key) for key in RULE_REFERENCES if value.get(key))
        value = [child for key, child in value.items() if key not in RULE_REFERENCES]
    if isinstance(value, list):
        for child in value:
            yield from _find_references(child)
