import logging
import traceback
from typing import Any

# These describe the machine or the code. Any other exception's message may quote a record.
SAFE_MESSAGES = (OSError, MemoryError, ImportError, AttributeError, NameError)


class Formatter(logging.Formatter):
    """Logs where an exception came from and its type, but not a message that could hold record values."""

    def __init__(self, show_messages: bool) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")
        self.show_messages = show_messages

    def format(self, record: logging.LogRecord) -> str:
        # Another handler may have cached its own, unfiltered, text of the exception.
        record.exc_text = None
        return super().format(record)

    def formatException(self, info: Any) -> str:
        if self.show_messages:
            return super().formatException(info)
        chain: list[BaseException] = []
        error = info[1]
        while error and error not in chain:
            chain.insert(0, error)
            error = error.__cause__ or error.__context__
        return "\nwhich led to:\n".join(map(format_redacted_exception, chain))


def format_redacted_exception(error: BaseException) -> str:
    is_safe = isinstance(error, SAFE_MESSAGES) or type(error).__name__ == "OperationalError"
    message = error if is_safe else "(TAILOR_DEBUG=1 shows the message, which may quote a record)"
    return f"Traceback:\n{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}: {message}"
