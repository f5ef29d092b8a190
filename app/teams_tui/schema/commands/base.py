"""The shape of commands."""

from teams_tui.schema.base import FrozenModel


class Command(FrozenModel):
    pass


class UserCommand(Command):
    """One that a client may send. Its reply is text."""
