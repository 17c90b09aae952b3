from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from linkage.engine.errors import InputError
from linkage.engine.io.yaml_settings import dump_yaml, load_yaml


class Rule(BaseModel, extra="forbid"):
    weight: float = Field(1, ge=0)
    active: bool = True


class Example(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str | None = None
    version: Literal[1] = 1
    markers: list[str] = []
    rules: list[Rule] = []


def load_example(text):
    return load_yaml(text, Example, "c.yaml")


def test_ambiguous_scalars_stay_text():
    loaded = load_example("markers: [no, 1900-01-01, 0033, 12:30]\nrules: [{weight: 1e-3, active: no}]")
    assert loaded == Example(markers=["no", "1900-01-01", "0033", "12:30"], rules=[Rule(weight=0.001, active=False)])


def test_aliases_and_other_encodings_are_read():
    assert load_example("rules: [&r {weight: 2}, *r]".encode("utf-16")).rules == [Rule(weight=2)] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules:\n- {}\n- weight: -1", r"c.yaml: rules\[1\].weight: should be greater than or equal to 0"),
        ("marker: []", r"marker: there is no such setting \(is “markers” meant\?\)"),
        ("rules: [{weight: inf}]", r"rules\[0\].weight: should be a finite number"),
        ("rules: [{weight: 1e999}]", "should be a finite number"),
        (r'markers: ["\0"]', r"markers\[0\]: the character U\+0000 is not allowed"),
        (r'markers: ["\ud800"]', r"the character U\+D800 is not allowed"),
        (r'"\ud800": 1', r"the character U\+D800 is not allowed"),
        ("version: 2", "version: should be 1"),
        ("version: 1\nversion: 1", "line 2: the key “version” is given twice"),
        ("rules:\n\t- weight: 1", "line 2: indent with spaces"),
        ("", "holds no settings"),
        (b"markers: [\xe9]", "not a text file in UTF-8"),
        ("version: !!python/name:len", "line 1: could not determine a constructor"),
        ("markers: " + "[" * 5000, "nested more than 20 deep"),
        ("markers: &a [*a]", "counting what aliases repeat"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)), "aliases repeat"),
        ("#" * 2_000_000, "too large"),
    ],
    ids=lambda value: repr(value[:25]),
)
def test_error_is_reported_by_its_key_or_line(text, message):
    with pytest.raises(InputError, match=message):
        load_example(text)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=1)) | st.sampled_from(["null", "1.0", "true", "~"]),
        max_size=4,
    ),
    st.floats(0, 1e30),
)
def test_settings_round_trip(markers, weight):
    example = Example(markers=markers, rules=[Rule(weight=weight)])
    assert load_example(dump_yaml(example)) == example


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["rules", "markers", ": ", "\n", "- ", "&a ", "*a", "<<", "!!set ", *"[]{},?'1 "])))
def test_any_text_gives_settings_or_an_input_error(fragments):
    try:
        assert isinstance(load_example("".join(fragments)), Example)
    except InputError as error:
        assert str(error).startswith("c.yaml")


@pytest.mark.parametrize("text", ["1.10", "NULL", "null", "~", "true", "-0", "1.0"])
def test_list_item_keeps_its_spelling(text):
    assert load_example(f"markers: [{text}]").markers == [text]


@pytest.mark.parametrize(("text", "expected"), [("1.10", "1.10"), ("null", None)])
def test_scalar_setting_keeps_its_spelling_unless_null(text, expected):
    assert load_example(f"name: {text}").name == expected
