import re

# NUL and lone surrogates, which PostgreSQL cannot store and UTF-8 cannot encode, respectively
INVALID_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")


class InputError(Exception):
    """Invalid user input. The message is displayed verbatim, so it says how to correct the input."""

    def __str__(self) -> str:
        # Messages quote the input, and are stored and displayed.
        return INVALID_CHARACTER.sub("\ufffd", super().__str__())


class SizeLimitError(InputError):
    """The input is too large for one process."""
