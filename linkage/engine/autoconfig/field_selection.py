"""Selects the columns to compare, and builds their fields."""

from itertools import chain, count

from linkage.engine.autoconfig.column_groups import profile_source
from linkage.engine.autoconfig.field_statistics import compute_year_spread
from linkage.engine.autoconfig.schema_matching import ColumnMatch, match_columns
from linkage.engine.autoconfig.type_inference import ColumnProfile
from linkage.engine.comparing.comparator import Comparator
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.numeric import Days
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.schema import FieldType, build_column_settings
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError
from linkage.engine.parallel import parallel_map
from linkage.engine.preprocessing.normalizers import normalize_values
from linkage.engine.registry import parse_method

MAX_COLUMN_COUNT = 40
# Dates whose years spread no more than this are those of events, which sources record a few days apart.
MAX_EVENT_YEAR_SPREAD = 3
UNMATCHED_FIELD_NAME = "other columns"
TEXT_TYPES = ("text", "person", "organisation", "address")
WORD_TYPES = (*TEXT_TYPES, "name", "place", "given_name", "surname", "code")
DEFAULT_COMPARATORS: dict[FieldType, str] = {
    "given_name": "given_names",
    "person": "tokens",
    "organisation": "tokens",
    "text": "tokens",
    "country": "exact",
    "coordinates": "kilometres",
    "year": "exact",
    "date": "date",
    "address": "streets",
    "email": "emails",
    "number": "number",
    "category": "exact",
    "sex": "exact",
    "name_suffix": "exact",
}


def assign_default_comparator(field: Field) -> Field:
    if field.comparator is not None:
        return field
    return field.model_copy(
        update={"comparator": parse_method(Comparator, DEFAULT_COMPARATORS.get(field.type, "typos"))}
    )


def is_provenance_column(column: ColumnProfile) -> bool:
    return column.header_hint == "source" or column.compute_match_fraction(r"\.(csv|xlsx?|txt|tsv|json)$") > 0.9


def build_field(column_match: ColumnMatch, source_count: int) -> Field:
    first = column_match.first
    is_event_date = (
        column_match.type == "date"
        and compute_year_spread(normalize_values(first.values, "date")) <= MAX_EVENT_YEAR_SPREAD
    )
    alternatives = [other for profile in column_match.profiles.values() for other in profile.alternatives]
    profiles = [*column_match.profiles.values(), *alternatives]
    separators = sorted({separator for profile in profiles for separator in profile.separators})
    return Field(
        name=first.name,
        **build_column_settings(column_match.get_source_columns(source_count)),
        alternative_columns=list(dict.fromkeys(profile.name for profile in alternatives)),
        separators=separators,
        is_list=column_match.type == "text" and not separators and any(profile.is_list for profile in profiles),
        type=column_match.type,
        missing=sorted({marker for profile in column_match.profiles.values() for marker in profile.placeholders}),
        comparator=Days() if is_event_date else None,
    )


def build_name_part_fields(column_matches: list[ColumnMatch], source_count: int) -> list[Field]:
    """Compare the given name and the surname in the main full name separately too, since relatives share one."""
    full_names = [match for match in column_matches if match.type == "person" and match.pair_fill_rate > 0.1]
    given_names = [match for match in column_matches if match.type == "given_name"]
    if not full_names or (given_names and 3 * given_names[0].information_content > full_names[0].information_content):
        return []
    field = build_field(full_names[0], source_count)
    return [
        field.model_copy(update={"name": f"{part.replace('_', ' ')} in {field.name}", "type": part, "part": part})
        for part in ("given_name", "surname")
    ]


def build_unmatched_text_fields(column_matches: list[ColumnMatch], source_count: int) -> list[Field]:
    """Compare the text in columns that match no column with all the text of the other sources, in one field."""
    unmatched_columns: list[list[str]] = [[] for _ in range(source_count)]
    text_columns: list[list[str]] = [[] for _ in range(source_count)]
    for match in column_matches:
        for index, profile in match.profiles.items():
            if len(match.profiles) > 1:
                text_columns[index] += profile.columns if match.type in TEXT_TYPES else []
            elif profile.type in WORD_TYPES and profile.collision_probability < 0.1:
                unmatched_columns[index] += profile.columns
    source_columns = [
        columns + (text_columns[index] if sum(map(bool, unmatched_columns)) > bool(columns) else [])
        for index, columns in enumerate(unmatched_columns)
    ]
    if sum(map(bool, source_columns)) < 2 or any(match.first.name == UNMATCHED_FIELD_NAME for match in column_matches):
        return []
    return [Field(name=UNMATCHED_FIELD_NAME, **build_column_settings(source_columns), type="text")]


def add_email_columns(fields: list[Field], source_count: int) -> list[Field]:
    """Let each source that lacks the main name fields read them from its e-mail addresses."""
    name_fields = [field for field in fields if field.type in ("person", "given_name", "surname")]
    main_fields = {field.type: field for field in reversed(name_fields)}
    main_fields |= {field.type: field for field in name_fields if field.part != "whole"}
    email_columns = [
        column
        for index in range(source_count)
        if not any(field.get_source_columns(index) for field in main_fields.values())
        for field in fields
        if field.type == "email"
        for column in field.get_source_columns(index)
    ]
    update = {"email_columns": list(dict.fromkeys(email_columns))}
    return [field.model_copy(update=update) if field in main_fields.values() else field for field in fields]


def make_names_unique(fields: list[Field]) -> list[Field]:
    """Number the fields whose columns have the same header in different sources."""
    unique_fields: dict[str, Field] = {}
    for field in fields:
        names = chain([field.name], (f"{field.name} {number}" for number in count(2)))
        name = next(name for name in names if name not in unique_fields)
        unique_fields[name] = field.model_copy(update={"name": name})
    return list(unique_fields.values())


def select_comparison_fields(sources: SourceCollection, pair_space: PairSpace) -> list[Field]:
    source_profiles = [
        [column for column in columns if not is_provenance_column(column)]
        for columns in parallel_map(profile_source, sources.sources)
    ]
    for source, columns in zip(sources.sources, source_profiles, strict=True):
        if not columns:
            raise InputError(f"{source.name} has no column with values to compare.")
    all_matches, source_count = match_columns(source_profiles), pair_space.source_count
    matched_indices = {index for match in all_matches if len(match.profiles) > 1 for index in match.profiles}
    if source_count > 1 and (unmatched_indices := set(range(source_count)) - matched_indices):
        names = [source.name for source in sources.sources]
        unmatched_name = names.pop(min(unmatched_indices))
        raise InputError(
            f"No column of {unmatched_name} looks like a column of {' or '.join(names)}. "
            "Give the columns that hold the same thing the same header."
        )
    all_matches.sort(key=lambda match: -match.information_content)
    column_matches = [
        match
        for match in all_matches
        if len(match.profiles) > 1 or pair_space.is_comparable.diagonal()[min(match.profiles)]
    ]
    fields = [
        *(build_field(match, source_count) for match in column_matches[:MAX_COLUMN_COUNT]),
        *build_name_part_fields(column_matches, source_count),
        *build_unmatched_text_fields(all_matches, source_count),
    ]
    return make_names_unique(add_email_columns(fields, source_count))
