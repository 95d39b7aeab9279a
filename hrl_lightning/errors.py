"""Errors that the command line reports in one message, without a traceback."""

import difflib
from collections.abc import Iterable


class ConfigError(ValueError):
    """An option cannot be honoured. The message names it and says what to do."""


class RunError(RuntimeError):
    """A run cannot start or go on: a bad checkpoint, a full disk, a NaN."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, or nothing if no known name is near."""
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(typed.lower(), names, n=1)
    return f" Did you mean {names[close[0]]}?" if close else ""
