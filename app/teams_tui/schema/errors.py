"""The refusals that a client answers with something other than their message."""


class UserError(Exception):
    """A problem whose message is fit to show, as it is, to the user or model that caused it."""


class Conflicting(UserError):
    """A task that merges the changes can resolve this."""


class InTheWay(UserError):
    """The user's ignored files stand where changes must go. The other changes can be applied without those."""


class Skipped(UserError):
    """An undo or redo did what it could. Forcing it does the rest."""


class Lost(UserError):
    """An undo did what it could, and has no copy of the rest."""


class Untrusted(UserError):
    """The project's defaults need the user's approval."""


BY_NAME: dict[str, type[UserError]] = {
    kind.__name__: kind for kind in (Conflicting, InTheWay, Skipped, Lost, Untrusted)
}


def root_cause(error: BaseException) -> BaseException:
    """The exception that task groups have wrapped."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    error = root_cause(error)
    return str(error) if isinstance(error, UserError | OSError) else f"internal error: {type(error).__name__}: {error}"
