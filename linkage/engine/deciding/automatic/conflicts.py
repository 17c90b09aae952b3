"""Differences that mark two entities however much else agrees. They cap a pair's score, until labels outweigh that."""

import numpy as np

from linkage.engine.arrays import BoolArray
from linkage.engine.comparing.names import Streets
from linkage.engine.comparing.strings import Tokens
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.comparing.word_features import CODE_CONFLICT_ROW, LENGTH_ROW, NUMBER_CONFLICT_ROW, SHARED_MASS_ROW
from linkage.engine.deciding.automatic.competitors import MIN_LOG_ODDS
from linkage.engine.deciding.automatic.pair_features import TableStatistics

# Low enough that no common neighbour can raise the pair again.
MAX_CONFLICT_LOG_ODDS = MIN_LOG_ODDS - 0.1
# Beyond these distances, two values are not spellings of one value.
MIN_CONFLICT_DISTANCES = {"given_name": 0.6, "surname": 0.6, "code": 0.4, "email": 0.15}
# A code identifies a person if fewer than one random pair in e ** this agrees on it.
MIN_IDENTIFIER_INFORMATION = 6
# On the scale of the word features: about one moderately rare word, and seven words.
MIN_SHARED_MASS, MAX_TITLE_LENGTH = 64, 138
CONFLICT_WITH_ONE_OTHER_WORD = 85


def mark_conflicts(vectors: ComparisonVectors, table: TableStatistics) -> BoolArray:
    is_same_person, is_other_person = _compare_people(vectors, table)
    return _mark_series_members(vectors, table) & ~is_same_person | is_other_person


def _mark_series_members(vectors: ComparisonVectors, table: TableStatistics) -> BoolArray:
    """Mark the pairs whose main text differs only in a number, as Fund II and Fund III do."""
    indices = [index for index, field in enumerate(vectors.fields) if isinstance(field.comparator, Tokens)]
    # In a list of addresses, the address is the main text.
    if not indices and not any(field.type in ("given_name", "surname", "name") for field in vectors.fields):
        indices = [index for index, field in enumerate(vectors.fields) if isinstance(field.comparator, Streets)]
    if not indices:
        return np.zeros(len(vectors), bool)
    features = vectors.split_word_features()[max(indices, key=lambda index: table.fields[index].importance)]
    # A long number that differs is a typing error in a long text, but a model number in a title.
    is_title = features[LENGTH_ROW] <= MAX_TITLE_LENGTH
    has_other_number = np.where(
        features[CODE_CONFLICT_ROW] > 0,
        is_title & (features[NUMBER_CONFLICT_ROW] >= CONFLICT_WITH_ONE_OTHER_WORD),
        features[NUMBER_CONFLICT_ROW] == 255,
    )
    return has_other_number & (features[SHARED_MASS_ROW] > MIN_SHARED_MASS)


def _compare_people(vectors: ComparisonVectors, table: TableStatistics) -> tuple[BoolArray, BoolArray]:
    """Mark the pairs that agree in both names and a personal code, and those of two different people.

    The latter differ in generational suffix, in both names, in given name and sex, or in a name and an identifier.
    """
    has_other_suffix, has_other_sex, has_other_identifier = np.zeros((3, len(vectors)), bool)
    has_same_code, has_same_email, has_same_date = np.zeros((3, len(vectors)), bool)
    has_other_name = dict.fromkeys(["given_name", "surname"], np.zeros(len(vectors), bool))
    has_same_name = has_other_name.copy()
    rows = zip(vectors.fields, table.fields, vectors.distances, strict=True)
    # Of several fields of one type, such as first and middle name, the most important is last and counts.
    for field, statistics, distances in sorted(rows, key=lambda row: row[1].importance):
        if field.type == "name_suffix":
            has_other_suffix |= distances > 0
        elif field.type == "sex":
            has_other_sex |= distances > 0
        elif field.type == "date" and statistics.information[0] > MIN_IDENTIFIER_INFORMATION:
            has_same_date |= distances == 0
        elif field.type in has_other_name:
            has_other_name[field.type] = distances > MIN_CONFLICT_DISTANCES[field.type]
            has_same_name[field.type] = distances <= MIN_CONFLICT_DISTANCES[field.type]
        elif field.type in ("code", "email") and statistics.information[0] > MIN_IDENTIFIER_INFORMATION:
            has_other_identifier |= distances > MIN_CONFLICT_DISTANCES[field.type]
            has_same_code |= (distances < MIN_CONFLICT_DISTANCES["code"]) & (field.type == "code")
            has_same_email |= (distances == 0) & (field.type == "email")
    other_name_counts = np.sum(list(has_other_name.values()), axis=0)
    is_other_person = (other_name_counts == 2) | (other_name_counts == 1) & has_other_identifier & ~has_same_email
    # Relatives with one birth date are twins, who share their surname. For other such pairs the networks decide.
    is_other_person &= ~(has_same_date & ~has_same_name["surname"])
    is_other_person |= has_other_name["given_name"] & has_other_sex & ~has_same_email
    is_same_person = has_same_code & has_same_name["given_name"] & has_same_name["surname"]
    return is_same_person, has_other_suffix | is_other_person & ~has_same_code
