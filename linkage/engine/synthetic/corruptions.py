"""Functions that inject one error into a value. A value to which an error does not apply is returned unchanged."""

from datetime import date, timedelta
from functools import cache
from random import Random

from linkage.engine.text.nicknames import load_nicknames

KEYBOARD_ROWS = ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"]
ADJACENT_KEYS = {
    key: row[max(index - 1, 0) : index] + row[index + 1 : index + 2]
    for row in KEYBOARD_ROWS
    for index, key in enumerate(row)
}


def parse_symmetric_rules(rules: str) -> list[tuple[str, str]]:
    pairs = [pair.split("/") for pair in rules.split()]
    return [(left, right) for left, right in pairs] + [(right, left) for left, right in pairs]


PHONETIC_RULES = parse_symmetric_rules(
    "ph/f Ph/F ck/k Ca/Ka Co/Ko Chr/Kr ie/y ey/y i/y ee/ea ai/ay ou/ow son/sen man/mann ll/l tt/t rr/r ss/s s/z th/t "
    "Mac/Mc ks/x Ge/Je Wh/W ah/a"
)
OCR_RULES = parse_symmetric_rules(
    "m/rn d/cl w/vv l/1 l/i O/0 o/0 S/5 B/8 Z/2 G/6 e/c h/b u/v n/ri g/q 1/7 3/8 5/6 0/8 4/9"
)


def insert_typo(value: str, random: Random) -> str:
    if len(value) < 2:
        return value
    index = random.randrange(len(value) - 1)
    prefix, key, next_key, suffix = value[: index + 1], value[index], value[index + 1], value[index + 2 :]
    wrong_key = random.choice(ADJACENT_KEYS.get(next_key.lower(), "e"))
    deletion, insertion, substitution = (
        prefix + suffix,
        prefix + wrong_key + next_key + suffix,
        prefix + wrong_key + suffix,
    )
    return random.choice([deletion, insertion, substitution, value[:index] + next_key + key + suffix])


def respell_phonetically(value: str, random: Random) -> str:
    return _apply_random_rule(value, PHONETIC_RULES, random)


def insert_ocr_error(value: str, random: Random) -> str:
    return _apply_random_rule(value, OCR_RULES, random)


def substitute_nickname(value: str, random: Random) -> str:
    return random.choice(_get_nicknames(value))


def abbreviate_to_initial(value: str, random: Random) -> str:
    return value[0] + random.choice(["", "."])


def shift_date(value: str, random: Random) -> str:
    day = date.fromisoformat(value)
    sign = random.choice([-1, 1])
    wrong_day = day + timedelta(days=sign * random.choice([1, 2, 10]))
    in_every_month = day.replace(day=min(day.day, 28))
    wrong_month = in_every_month.replace(month=(day.month - 1 + sign) % 12 + 1)
    wrong_year = in_every_month.replace(year=day.year + sign * random.choice([1, 1, 10]))
    return random.choice([wrong_day, wrong_month, wrong_year]).isoformat()


def swap_day_and_month(value: str, random: Random) -> str:
    year, month, day = value.split("-")
    return f"{year}-{day}-{month}" if int(day) <= 12 else value


def _apply_random_rule(value: str, rules: list[tuple[str, str]], random: Random) -> str:
    applicable_rules = [rule for rule in rules if rule[0] in value]
    return value.replace(*random.choice(applicable_rules), 1) if applicable_rules else value


@cache
def _get_nicknames(name: str) -> list[str]:
    return sorted(map(str.title, load_nicknames().filter(name=name.lower())["short"])) or [name]
