"""Errors that the command line reports in one message, without a traceback."""


class ConfigError(ValueError):
    """An option cannot be honoured. The message names it and says what to do."""


class RunError(RuntimeError):
    """A run cannot start or go on: a bad checkpoint, a full disk, a NaN."""
