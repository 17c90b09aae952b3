r"""Tokenizes a number format, such as [Red]dd\-mmm\-yy;@."""

import re

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]|am/pm|a/p|y+|m+|d+|a{3,}|h+|s+|\.0{1,3}|.', re.IGNORECASE)


def tokenize_sections(code: str) -> list[list[str]]:
    """The tokens between semicolons. The first section is for numbers above zero, unless it states a condition."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def get_literal_text(token: str) -> str:
    """Colours, languages and fill characters are no part of the text, and _x leaves a space."""
    return {"[": "", "*": "", "_": " ", "\\": token[1:], '"': token[1:-1]}.get(token[:1], token)
