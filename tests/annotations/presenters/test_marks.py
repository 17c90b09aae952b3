import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.presenters.marks import mark_differences


def bracket_differences(left, right):
    return tuple(
        "".join(f"[{text}]" if is_marked else text for text, is_marked, _ in segments)
        for segments in mark_differences(left, right)
    )


@pytest.mark.parametrize(
    "expected",
    [
        ("Jon[a]than", "Jon[o]than"),
        ("1971-[03]-[08]", "1971-[08]-[03]"),
        ("[Ann] Gray", "[Thomas] GRAY"),
        ("Gray, Ann", "Ann [Marie] Gray"),
        ("Mac Donald", "MacDonald"),
        ("[محمد] علي", "[محمود] علي"),
    ],
)
def test_only_differences_are_marked(expected):
    assert bracket_differences(*(value.replace("[", "").replace("]", "") for value in expected)) == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("aßİ1 -م́"), st.text("asSi1 -م"))
def test_segments_concatenate_to_raw_value(left, right):
    assert ["".join(segment.text for segment in segments) for segments in mark_differences(left, right)] == [
        left,
        right,
    ]
