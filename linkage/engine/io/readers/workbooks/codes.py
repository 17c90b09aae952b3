"""Formats a number by a code format: digit placeholders with literal text between them, such as 000-00-0000."""

import operator
import re

from linkage.engine.io.readers.workbooks.format_codes import get_literal_text, tokenize_sections

_DIGIT_PLACEHOLDERS = ("0", "#")
_CODE_TOKEN = re.compile(r'[0#\s()+/-]|[\\_*].|"[^"]*"|\[[^]]*\]|\.0+')
_CONDITION = re.compile(r"\[([<>]=?)(\d+)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class CodeFormat:
    def __init__(self, code: str) -> None:
        self.sections = tokenize_sections(code)

    def is_code(self) -> bool:
        """With decimals, only a leading zero makes a code: 001.10 is one, and 1.10 is an amount."""
        tokens = self.sections[0]
        digits = [token for token in tokens if token in _DIGIT_PLACEHOLDERS]
        is_amount = tokens == ["0"] or (_count_decimals(tokens) > 0 and (len(digits) < 2 or digits[0] == "#"))
        return not is_amount and all(map(_CODE_TOKEN.fullmatch, tokens))

    def format_number(self, number: str) -> str:
        """A number that the format would round, or that is negative, is returned unchanged."""
        tokens = next((section for section in self.sections if _satisfies_conditions(section, float(number))), [])
        first_digit_index = next((index for index, token in enumerate(tokens) if token in _DIGIT_PLACEHOLDERS), None)
        integer_part, _, fraction = number.partition(".")
        if (
            first_digit_index is None
            or not (integer_part + fraction).isdigit()
            or len(fraction) > _count_decimals(tokens)
        ):
            return number
        digits, text = list(integer_part), []
        for index, token in reversed(list(enumerate(tokens))):
            if token in _DIGIT_PLACEHOLDERS:
                text.append("".join(digits if index == first_digit_index else digits[-1:]) or token.strip("#"))
                del digits[-1:]
            else:
                text.append(f".{fraction:0<{len(token) - 1}}" if token.startswith(".0") else get_literal_text(token))
        return "".join(reversed(text))


def _count_decimals(tokens: list[str]) -> int:
    return sum(len(token) - 1 for token in tokens if token.startswith(".0"))


def _satisfies_conditions(section: list[str], number: float) -> bool:
    return all(
        _COMPARISONS[condition[1]](number, int(condition[2]))
        for condition in map(_CONDITION.fullmatch, section)
        if condition
    )
