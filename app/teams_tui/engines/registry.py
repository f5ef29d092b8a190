"""From an engine's name to the engine. Those for outside programs are imported only when used."""

from anyio.abc import TaskGroup

from teams_tui.config.context import Context
from teams_tui.schema.base import UserError
from teams_tui.schema.plan import BUILT_IN

from .base import Engine
from .builtin import BuiltIn
from .forks import Forks


class Engines:
    def __init__(self, context: Context, forks: Forks, tasks: TaskGroup) -> None:
        self._engines: dict[str, Engine] = {BUILT_IN: BuiltIn(forks)}

    async def get(self, name: str) -> Engine:
        if name not in self._engines:
            raise UserError(f"The engine {name} is not available.")
        return self._engines[name]
