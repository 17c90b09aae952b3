"""Profiles a source, with one profile for the columns that together make one field."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import polars as pl

from linkage.engine.autoconfig.column_samples import compute_mean
from linkage.engine.autoconfig.list_inference import split_lists
from linkage.engine.autoconfig.type_inference import ColumnProfile, profile_cell_batch, profile_joined_columns
from linkage.engine.data.sources import Source
from linkage.engine.text.numbers import parse_numbers

MAX_PROFILED_ROWS = 50_000
# These match normalized headers. Values cannot tell a record's second name or phone from that of a relative.
ALTERNATIVE_MARKER = r"\b(alt|alternat(e|ive)|other|additional|secondary|previous|former|prior|old)\b"
OTHER_PARTY_HEADER = (
    r"\b(from|to|sender|recipient|caller|callee|buyer|seller|emergency|guardian|parent|mother|father|spouse|kin"
    r"|manager|employer|agent|doctor|gp)\b"
)
# A contact column whose values are this much more often shared, as a switchboard's is, stays a field of its own.
MAX_COLLISION_RATIO = 5


def profile_source(source: Source) -> list[ColumnProfile]:
    """Return a profile of each non-empty column or group of columns."""
    source = source.sample_rows(MAX_PROFILED_ROWS)
    profiles = [profile for profile in map(split_lists, profile_columns(source)) if len(profile.sample)]
    return group_aliases(group_alternatives(join_coordinates(join_date_parts(profiles))))


def profile_columns(source: Source) -> list[ColumnProfile]:
    """Columns with digits and without form separate batches, because type inference applies other tests to each."""
    is_numeric = source.frame.head(100).select(pl.all().str.contains("[0-9]").mean().fill_null(0) > 0.5).row(0)
    batches = defaultdict(list)
    for cells, key in zip(source.frame, is_numeric, strict=True):
        batches[key].append(([cells.name], cells))
    profiles = {profile.name: profile for batch in batches.values() for profile in profile_cell_batch(source, batch)}
    return [profiles[name] for name in source.frame.columns]


def join_date_parts(profiles: list[ColumnProfile]) -> list[ColumnProfile]:
    """Replace the profiles of a year, a month and a day column with one date profile."""

    def find_date_part(part: str, pattern: str, candidates: list[ColumnProfile]) -> ColumnProfile | None:
        matching_profiles = [
            profile
            for profile in candidates
            if profile.compute_match_fraction(pattern) > 0.95
            and (profile.header_hint == part or profile.values.n_unique() > 9)
        ]
        return max(matching_profiles, key=lambda profile: profile.header_hint == part, default=None)

    year = find_date_part("year", r"^(1[5-9]|20)\d\d$", profiles)
    month = find_date_part("month", r"^(0?[1-9]|1[0-2])$", profiles)
    day = find_date_part("day", r"^(0?[1-9]|[12]\d|3[01])$", [profile for profile in profiles if profile is not month])
    if year is None or month is None or day is None:
        return profiles
    date = profile_joined_columns(year.source, [year.name, month.name, day.name], "-")
    return [*join_date_parts([profile for profile in profiles if profile.name not in date.columns]), date]


def join_coordinates(profiles: list[ColumnProfile]) -> list[ColumnProfile]:
    """Replace two adjacent columns of angles with one profile. Their ranges, or else headers, tell their order."""
    for pair in pairwise(profiles):
        if not all(profile.compute_match_fraction(r"^-?\d{1,3}[.,]\d{4,}$") > 0.2 for profile in pair):
            continue
        magnitudes = {profile: parse_numbers(profile.values).abs() for profile in pair}
        latitude, longitude = sorted(
            pair, key=lambda profile: ((magnitudes[profile] > 90).sum() > 1, profile.header_hint == "longitude")
        )
        point = profile_joined_columns(latitude.source, [latitude.name, longitude.name], " ")
        # Two scores or proportions are no location.
        if point.type == "coordinates" and any(compute_mean(angles > 1) > 0.5 for angles in magnitudes.values()):
            return [*join_coordinates([profile for profile in profiles if profile not in pair]), point]
    return profiles


def group_alternatives(profiles: list[ColumnProfile]) -> list[ColumnProfile]:
    """Add each column that holds another value of the same attribute to the fullest column of that attribute."""
    groups: dict[ColumnProfile, ColumnProfile] = {}
    for profile in sorted(profiles, key=lambda profile: -profile.fill_rate):
        main = next((main for main in groups if _is_alternative(main, profile)), None)
        groups[main or profile] = _add_alternative(groups[main], profile) if main else profile
    return [groups[profile] for profile in profiles if profile in groups]


def group_aliases(profiles: list[ColumnProfile]) -> list[ColumnProfile]:
    """Add the columns of aliases to the name that shares most words with them, which may be in two columns."""
    for aliases in [profile for profile in profiles if profile.header_hint == "alias"]:
        names = {
            profile: [profile]
            for profile in profiles
            if profile.type in ("person", "organisation", "text", "name", "given_name", "surname")
            and profile.header_hint != "alias"
        }
        parts = [next((name for name in names if name.type == part), None) for part in ("given_name", "surname")]
        if parts[0] and parts[1] and aliases.mean_word_count > 1.5:
            names[parts[0].concatenate(parts[1])] = [parts[0], parts[1]]
        overlaps = {name: _compute_word_overlap(name, aliases) for name in names}
        main = max(names, key=lambda name: (overlaps[name], name.header_hint == "title"), default=None)
        if main and (overlaps[main] > 0.1 or main.header_hint == "title"):
            replaced = [*names[main], aliases]
            profiles = [_add_alternative(main, aliases), *(profile for profile in profiles if profile not in replaced)]
    return profiles


def _is_alternative(main: ColumnProfile, other: ColumnProfile) -> bool:
    if main.type != other.type or len(other.columns) > 1:
        return False
    headers = main.normalized_header, other.normalized_header
    if main.type in ("phone", "email"):
        lower, upper = sorted(
            profile.collision_probability + 2 / min(len(main.sample), len(other.sample)) ** 2 + 2e-5
            for profile in (main, other)
        )
        return upper < MAX_COLLISION_RATIO * lower and not any(re.search(OTHER_PARTY_HEADER, text) for text in headers)
    # Numbered columns are alternatives only for these types: address 2 continues address 1.
    is_numbered = main.type == "country" or (main.type == "date" and re.search(r"dob|birth|born", headers[0]))
    marker = rf"{ALTERNATIVE_MARKER}|\d+" if is_numbered else ALTERNATIVE_MARKER
    return headers[0] != headers[1] and _remove_marker(headers[0], marker) == _remove_marker(headers[1], marker)


@lru_cache(4096)
def _remove_marker(header: str, marker: str) -> list[str]:
    return re.sub(marker, "", header).split()


def _add_alternative(main: ColumnProfile, other: ColumnProfile) -> ColumnProfile:
    return replace(
        main,
        placeholders=sorted({*main.placeholders, *other.placeholders}),
        alternatives=(*main.alternatives, replace(other, alternatives=()), *other.alternatives),
    )


def _compute_word_overlap(name: ColumnProfile, aliases: ColumnProfile) -> float:
    """Return the mean Jaccard similarity of the words of a name and of the aliases in its row."""
    name_words, alias_words = (
        pl.concat_str(map(pl.lit, map(profile.source.frame.get_column, profile.columns)), separator=" ")
        .str.to_lowercase()
        .str.extract_all(r"\w+")
        for profile in (name, aliases)
    )
    shared_count = name_words.list.set_intersection(alias_words).list.len()
    return compute_mean(
        pl.select((shared_count / name_words.list.set_union(alias_words).list.len()).fill_nan(None)).to_series()
    )
