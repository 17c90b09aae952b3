"""Applies aliases and stop words to dates, which have no lexicon."""

import re

from linkage.engine.names.config import MatchConfig
from linkage.engine.names.parsing import NameText


def substitute_phrases(texts: list[NameText], config: MatchConfig) -> list[NameText]:
    """Remove the stop words, and replace each alias with the first phrase of its group."""
    replacements = {word.lower(): group[0] for group in config.aliases for word in group}
    replacements |= dict.fromkeys(map(str.lower, config.stop_words), " ")
    if not replacements:
        return texts
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(replacements, key=len, reverse=True)))})(?!\w)")
    return [(pattern.sub(lambda match: replacements[match[0]], text.lower()), language) for text, language in texts]
