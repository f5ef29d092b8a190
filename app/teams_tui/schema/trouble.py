"""Any exception, in words."""

from teams_tui.schema.base import UserError


def first(error: BaseException) -> BaseException:
    """The exception that task groups have wrapped."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    error = first(error)
    return str(error) if isinstance(error, UserError | OSError) else f"internal error: {type(error).__name__}: {error}"
