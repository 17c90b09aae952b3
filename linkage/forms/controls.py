"""Form controls for the fields of a pydantic model. `settings.parse_settings` parses what they post."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, get_origin

from django.http import QueryDict
from django.utils.text import capfirst
from pydantic import BaseModel, ValidationError

from linkage.engine.registry import get_registered_methods
from linkage.forms.methods import get_method_description, get_method_titles
from linkage.forms.settings import SettingType, dump_settings, join_path, parse_settings

# The label of one item, by the name of its list.
LIST_ITEM_LABELS = {
    "fields": "field",
    "searching": "rule",
    "key": "part of the key",
    "keys": "key",
    "passes": "pass",
    "source_columns": "table",
}
SUMMARY_SETTINGS = ("name", "type", "field", "fields")
# A longer list is rendered once per page, not per select: 1,000 selects of 1,000 columns would be a million options.
MAX_INLINE_OPTIONS = 50


@dataclass
class Control:
    kind: Literal["text", "number", "checkbox", "select", "selects", "lines", "group", "list"]
    name: str
    label: str
    help: str = ""
    error: str = ""
    value: Any = None
    choices: dict[str, str] = field(default_factory=dict)
    children: list[Control] = field(default_factory=list)
    item_label: str = ""
    saved_name: str = ""
    deferred_options: str = ""
    """The key in `SettingsForm.deferred_choices` of the options that the browser adds on demand."""

    @property
    def summary(self) -> str:
        """The caption of a collapsed list item: its methods and its `SUMMARY_SETTINGS`."""
        is_method = self.kind == "group" and bool(self.choices)
        is_summarized = is_method or (self.kind != "list" and self.name.rpartition(".")[2] in SUMMARY_SETTINGS)
        values = self.value if self.kind == "selects" else [self.value]
        labels = [self.choices.get(value, value) for value in values if value] if is_summarized else []
        return " · ".join(filter(None, labels + [child.summary for child in self.children]))

    @property
    def has_errors(self) -> bool:
        return bool(self.error) or any(child.has_errors for child in self.children)


class SettingsForm[Model: BaseModel]:
    """Edits the `editable` settings of `model`, by default all. The others keep their `initial` values.

    `choices` maps the name of a setting, at any depth, to its allowed values. An empty list hides the setting.
    """

    def __init__(
        self,
        model: type[Model],
        initial: dict[str, Any],
        data: QueryDict | None = None,
        editable: Collection[str] = (),
        choices: Mapping[str, list[str]] | None = None,
    ) -> None:
        self.model, self.editable, self.choices = model, editable or model.model_fields, choices or {}
        self.deferred_choices = {
            name: values for name, values in self.choices.items() if len(values) > MAX_INLINE_OPTIONS
        }
        self.is_bound = bool(data)
        posted = parse_settings(SettingType(model), data) if data else {}
        self.values = initial | {name: value for name, value in posted.items() if name in self.editable}
        self.errors: dict[str, str] = {}
        # A list item is rendered expanded if it was expanded before, or has just been added.
        self.expanded_paths = [path for path in data.getlist("open") if path != data.get("drop")] if data else []
        if data and isinstance(items := self.values.get(data.get("add", "")), list):
            self.expanded_paths.append(join_path(str(data["add"]), len(items) - 1))

    def validate(self, overrides: dict[str, Any] | None = None) -> Model | None:
        """Return an instance of the model from `values` and `overrides`, or fill `errors` and return None."""
        try:
            return self.model.model_validate(self.values | (overrides or {}))
        except ValidationError as validation_error:
            for error in validation_error.errors():
                message = error["msg"].removeprefix("Value error, ").partition(", unable to")[0]
                path = ".".join(map(str, error["loc"]))
                self.errors[path] = capfirst(message.replace("Input should", "This should"))
            return None

    @property
    def root(self) -> Control:
        return self._fill_group(Control("group", "", ""), SettingType(self.model), self.values, self.editable)

    def _build_control(self, setting_type: SettingType, path: str, label: str, help_text: str, value: Any) -> Control:
        control, setting_name = Control("text", path, label, help_text, value=value), path.rpartition(".")[2]
        if setting_type.is_group:
            return self._fill_group(control, setting_type, value or {})
        control.error = self._get_error(path, include_children=not setting_type.has_nested_items)
        item_type = setting_type.item_type
        if item_type and setting_type.has_nested_items:
            control.kind, control.item_label = "list", LIST_ITEM_LABELS.get(setting_name, "item")
            for index, item in enumerate(value or []):
                item_label = f"{control.item_label.capitalize()} {index + 1}"
                control.children.append(self._build_control(item_type, join_path(path, index), item_label, "", item))
        elif get_origin((item_type or setting_type).type) is Literal or setting_name in self.choices:
            choices = self._get_choices(item_type or setting_type, setting_name, value if item_type else [value])
            control.deferred_options = setting_name if setting_name in self.deferred_choices else ""
            control.kind = "selects" if item_type else "select"
            control.choices = ({"": "–"} if setting_type.is_optional or item_type or not value else {}) | choices
            control.value = [*map(str, value or []), ""] if item_type else str(value or "")
        elif item_type:
            control.kind, control.value = "lines", "\n".join(map(str, value or []))
        elif setting_type.type is bool:
            control.kind, control.value = "checkbox", value in (True, "true")
        else:
            control.kind = "number" if setting_type.type in (int, float) else "text"
            control.value = "" if value is None else str(value)
        return control

    def _fill_group(
        self, group: Control, setting_type: SettingType, values: dict[str, Any], setting_names: Collection[str] = ()
    ) -> Control:
        group.kind, group.error = "group", self._get_error(group.name)
        settings = setting_type.get_settings(values.get("method"))
        if setting_type.is_method:
            group.value = values.get("method", "")
            group.choices = ({"": "Automatic"} if setting_type.is_optional else {}) | get_method_titles(
                setting_type.type
            )
            if method := get_registered_methods(setting_type.type).get(group.value):
                group.help = get_method_description(method)
        for name in setting_names or settings:
            if self.choices.get(name) == []:
                continue
            info = settings[name]
            default = None if info.is_required() else dump_settings(info.get_default(call_default_factory=True))
            value, child_type = values.get(name, default), SettingType.from_annotation(info.annotation)
            if value is None and child_type.has_nested_items:
                value = child_type.create_blank_value()
            label = info.title or name.replace("_", " ").capitalize()
            child_path = join_path(group.name, name)
            group.children.append(self._build_control(child_type, child_path, label, info.description or "", value))
        if group.name:
            group.children.sort(key=lambda child: child.kind in ("group", "list"))
        return group

    def _get_choices(self, setting_type: SettingType, setting_name: str, selected: list[Any] | None) -> dict[str, str]:
        if get_origin(setting_type.type) is Literal:
            return {str(value): str(value).replace("_", " ").capitalize() for value in get_args(setting_type.type)}
        # A selected name that is no longer allowed stays in the list, or the browser would silently select another.
        allowed = [] if setting_name in self.deferred_choices else self.choices[setting_name]
        return {name: name for name in [*allowed, *(selected or [])] if name}

    def _get_error(self, path: str, include_children: bool = False) -> str:
        return " ".join(
            message
            for location, message in self.errors.items()
            if location == path or (include_children and location.startswith(f"{path}."))
        )
