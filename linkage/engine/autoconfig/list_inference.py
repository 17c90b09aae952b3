"""Infers whether a column's cells list several alternative values, and what separates them."""

import re
from dataclasses import replace

import polars as pl

from linkage.engine.autoconfig.column_samples import compute_mean, encode_samples, transform_samples
from linkage.engine.autoconfig.type_inference import ColumnProfile, profile_cells
from linkage.engine.data.sources import Source
from linkage.engine.text.folding import fold_to_ascii
from linkage.engine.text.value_lists import mark_email_lists, mark_phone_lists, split_cells, split_emails, split_phones

UNAMBIGUOUS_SEPARATORS = (";", "|")
SEPARATORS = (*UNAMBIGUOUS_SEPARATORS, ",", "/", " or ")
# The types whose cells may list alternatives. For NAME_TYPES, only a minority of the cells may.
IDENTIFIER_TYPES = ("date", "year", "code", "postcode", "country")
NAME_TYPES = ("person", "organisation", "given_name", "surname")


def profile_column(source: Source, column_name: str) -> ColumnProfile:
    return split_lists(profile_cells(source, [column_name], source.frame[column_name]))


def split_lists(profile: ColumnProfile) -> ColumnProfile:
    """Return the profile of the single values if cells hold several alternatives, and otherwise `profile`."""

    def profile_items(lists: pl.Series) -> ColumnProfile:
        raw_samples = encode_samples([lists.explode().drop_nulls()])
        return replace(profile, sample=transform_samples(raw_samples, fold_to_ascii)[0], raw_sample=raw_samples[0])

    cells = profile.raw_sample
    if cells.apply(mark_email_lists).any() and profile.compute_match_fraction(r"^\S*@|@\S*$") > 0.6:
        return profile_items(split_emails(cells.values))
    if cells.apply(mark_phone_lists).any() and profile.compute_match_fraction(r"[a-z]{7}|:\d\d") < 0.3:
        phones = profile_items(split_phones(cells.values))
        if len(phones.values) > 0.8 * len(cells) and phones.type == "phone":
            return phones
    separators: list[str] = []
    for separator in SEPARATORS:
        # Line breaks and list literals are split under any separator, so the first one stands for them.
        is_list = cells.mark_matches(r"""[;\n]|^\[\s*["']""" if separator == ";" else re.escape(separator))
        if is_list.any() and _are_alternatives(
            profile,
            profile_items(split_cells(cells.filter(is_list).values, [separator, *separators])),
            separator,
            int(is_list.sum()),
        ):
            separators.append(separator)
    if not separators:
        return profile
    items = profile_items(split_cells(cells.values, separators))
    is_accepted = profile.header_hint == "alias" or items.type in (*IDENTIFIER_TYPES, *NAME_TYPES)
    return replace(items, separators=tuple(separators)) if is_accepted else profile


def _are_alternatives(cells: ColumnProfile, items: ColumnProfile, separator: str, list_count: int) -> bool:
    """`items` has the values of the `list_count` cells that contain `separator`."""
    is_unambiguous = separator in UNAMBIGUOUS_SEPARATORS
    if cells.header_hint == "alias":
        # A comma also follows the surname within one name.
        return is_unambiguous or (
            separator == ","
            and not cells.raw_values.str.contains_any(list(UNAMBIGUOUS_SEPARATORS)).any()
            and list_count < 0.8 * len(cells.values)
            and items.compute_match_fraction(" ") > 0.8
        )
    if not is_unambiguous and items.compute_match_fraction(r"\d{4}") > 0.9:
        # 1998/1999 is one season.
        is_date = items.type == "date" or (items.type == "year" and separator != "/")
        return is_date or _are_whole_codes(cells, items, separator)
    if not is_unambiguous:
        return items.mean_word_count < 3 and items.type == "country" and cells.type != "country"
    # Where most cells list several names, they are those of several people, such as authors.
    return items.type in IDENTIFIER_TYPES or len(items.values) - list_count < 0.4 * len(cells.values)


def _are_whole_codes(cells: ColumnProfile, items: ColumnProfile, separator: str) -> bool:
    """Return whether the items are as long as the codes in the cells that lack `separator`."""
    single_values = cells.values.filter(~cells.values.str.contains(separator, literal=True))
    lengths = [values.str.count_matches(r"\w") for values in (single_values, items.values)]
    return items.type == "code" and compute_mean(lengths[1] == (lengths[0].median() or 0)) > 0.8
