"""The shape of commands."""

from typing import Any, ClassVar

from teams_tui.schema.base import FrozenModel


class Command(FrozenModel):
    pass


class UserCommand(Command):
    """One that may come through the session's door. Its reply is text."""

    types: ClassVar[dict[str, type["UserCommand"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        UserCommand.types[cls.__name__] = cls
