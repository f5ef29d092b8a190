"""The refusals that a client answers with something other than their message."""

from teams_tui.schema.base import UserError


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
