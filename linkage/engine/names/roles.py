"""Assigns the roles that depend on context: King can be a title or a surname, and 12 a house or a flat number."""

from linkage.engine.names.config import EntityType
from linkage.engine.names.lexicon import WordRole
from linkage.engine.names.words import ParsedName, Word, assign_role

# Enum attribute access is slow, and these are read for every name.
_NOT_FIRST, _NOT_LAST, _TITLE = WordRole.PARTICLE, (WordRole.PARTICLE, WordRole.RANK), WordRole.TITLE


def _assign_person_roles(name: ParsedName) -> ParsedName:
    if name[0].role is _NOT_FIRST:
        name[0] = assign_role(name[0], WordRole.COMMON)
    if name[-1].role in _NOT_LAST or (name[-1].role is _TITLE and len(name) <= 2):
        name[-1] = assign_role(name[-1], WordRole.COMMON)
    return name


def _promote_minor_words(name: ParsedName) -> ParsedName:
    """Give full weight to the words of a name that has only minor words, such as "AB" or "The Company"."""
    if name[0].weight < 0.1 and all(word.weight < 0.1 for word in name):
        return [word if word.role is WordRole.IGNORED else assign_role(word, WordRole.NAME) for word in name]
    return name


def _assign_address_roles(name: ParsedName) -> ParsedName:
    words: ParsedName = []
    for index, word in enumerate(name):
        role = _infer_address_role(word, words, name[index + 1 :])
        words.append(word if role is word.role else assign_role(word, role))
    return words


def _infer_address_role(word: Word, previous_words: ParsedName, next_words: ParsedName) -> WordRole:
    previous = previous_words[-1] if previous_words else None
    following = next_words[0].role if next_words else None
    if word.role is WordRole.NUMBER:
        return _infer_number_role(word, previous_words, next_words)
    if previous and previous.role is WordRole.UNIT and previous.key.isalpha() and len(word.key) == 1:
        return WordRole.FLAT
    if any(meaning.group.startswith("words/states") for meaning in word.meanings):
        return _infer_state_role(word, previous_words, next_words)
    if (
        word.role is WordRole.DIRECTION
        and following is WordRole.STREET
        and not any(w.role is WordRole.NAME for w in next_words[1:2])
    ):
        return WordRole.NAME  # North Avenue
    return word.role


def _infer_state_role(word: Word, previous_words: ParsedName, next_words: ParsedName) -> WordRole:
    """A state is followed only by a postcode or country. Elsewhere the word is a name, as in Michigan Avenue."""
    is_final = all(
        next_word.role is WordRole.COMMON or (next_word.role is WordRole.NUMBER and next_word.key[2:])
        for next_word in next_words
    )
    if word.role is WordRole.STATE:
        return WordRole.STATE if is_final and previous_words else WordRole.NAME
    # CT, NE and FL are also a court, a direction and a floor, unless they follow a town.
    follows_town = (
        len(previous_words) > 2 and previous_words[-1].weight > 0.5 and previous_words[-2].role is not WordRole.HOUSE
    )
    return WordRole.STATE if is_final and follows_town and previous_words[-1].role is not WordRole.FLAT else word.role


def _infer_number_role(word: Word, previous_words: ParsedName, next_words: ParsedName) -> WordRole:
    has_house = any(previous_word.role is WordRole.HOUSE for previous_word in previous_words)
    following = next_words[0] if next_words else None
    is_ordinal = word.text != word.key and not word.text.isdigit()
    if (previous_words and previous_words[-1].role is WordRole.UNIT) or (
        is_ordinal and following and following.role is WordRole.UNIT
    ):
        return WordRole.FLAT
    if is_ordinal or (has_house and following and following.role is WordRole.STREET):
        return WordRole.NUMBER  # 93rd Street
    is_postcode_like = len(word.text) >= 4 or not word.key[0].isdigit()
    if has_house:
        return WordRole.POSTCODE if is_postcode_like or previous_words[-1].role is WordRole.POSTCODE else WordRole.FLAT
    ends_with_house = (
        len(next_words) > 2 and next_words[-1].role is WordRole.NUMBER and next_words[-2].role is WordRole.STREET
    )
    return (
        WordRole.POSTCODE
        if len(word.text) >= 5 and ends_with_house and len(next_words[-1].text) < 4
        else WordRole.HOUSE
    )


ROLE_ASSIGNERS = {
    EntityType.PERSON: _assign_person_roles,
    EntityType.ORGANIZATION: _promote_minor_words,
    EntityType.LOCATION: _promote_minor_words,
    EntityType.ADDRESS: _assign_address_roles,
}
