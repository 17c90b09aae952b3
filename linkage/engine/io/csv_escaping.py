"""Escapes CSV cells that a spreadsheet would run as formulas. Reading reverses the escape exactly."""

import polars as pl

# Cells that already begin with apostrophes get one more, so that removing one always restores the original.
_FORMULA = r"^'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# Negative numbers and phone numbers hold no function, reference or link, so they are not escaped.
_PHONE_NUMBER = r"\+[0-9 ()./-]*[0-9]"
_INERT = rf"^(?:-[0-9]+(?:[.,][0-9]+)?|{_PHONE_NUMBER}(?:[;,] {_PHONE_NUMBER})*)$"
# A spreadsheet that expects semicolons or tabs splits a cell there, and at its line breaks, and runs what follows.
# After a sign, only a function call or a link to another program is harmful, so lists are not escaped.
_CELL_BOUNDARY = r"[;\t\r\n]"
_INNER_FORMULA = r"""'*(?:"*=|"*[+\-@][^;\t\r\n]*[(|])"""
# A cell without any of these characters is never escaped.
FORMULA_TRIGGERS = r"[=+\-@＝＋－＠\t\r]"
# Every escape inside a cell contains one of these.
INNER_ESCAPES = ("'=", "'+", "'-", "'@", "'\"")


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    """Puts an apostrophe before each cell, or part of one, that a spreadsheet could run."""
    is_safe = ~cells.str.contains(_FORMULA) | cells.str.contains(_INERT)
    escaped = pl.when(is_safe).then(cells).otherwise("'" + cells)
    return escaped.str.replace_all(f"({_CELL_BOUNDARY})({_INNER_FORMULA})", "${1}'${2}")


def unescape_formulas(cells: pl.Expr) -> pl.Expr:
    """Reverses `escape_formulas`. It also unescapes inert cells such as '+7, as other exports write them."""
    cells = cells.str.replace_all(f"({_CELL_BOUNDARY})'({_INNER_FORMULA})", "${1}${2}")
    return pl.when(cells.str.contains(_FORMULA)).then(cells.str.strip_prefix("'")).otherwise(cells)
