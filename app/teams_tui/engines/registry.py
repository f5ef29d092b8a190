"""From an engine's name to the engine. Those for outside programs are imported only when used."""

from importlib import import_module
from typing import TYPE_CHECKING

from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.schema.plan import BUILT_IN, CHATGPT

from .base import Engine
from .builtin import BuiltIn
from .forks import Forks
from .programs import Program

if TYPE_CHECKING:
    from .endpoint import Endpoint

_MODULES = {"pi": ".pi", CHATGPT: ".chatgpt"}


class Engines:
    def __init__(self, context: Context, forks: Forks, tasks: TaskGroup) -> None:
        self._context = context
        self._tasks = tasks
        self._engines: dict[str, Engine] = {BUILT_IN: BuiltIn(forks)}
        self._endpoint: Endpoint | None = None

    async def get(self, name: str) -> Engine:
        if name not in self._engines:
            program = Program(name, self._context)
            program.confirm()
            # The libraries take seconds to load, which the console must not feel.
            await run_sync(import_module, _MODULES.get(name, ".acp_engine"), __package__)
            self._engines.setdefault(name, self._make(program))
        return self._engines[name]

    def _make(self, program: Program) -> Engine:
        if program.name == "pi":
            from .pi import Pi

            return Pi(program)
        if program.name == CHATGPT:
            from .chatgpt import ChatGpt

            return ChatGpt(program)
        from .acp_engine import Acp
        from .endpoint import Endpoint

        self._endpoint = self._endpoint or Endpoint(self._tasks)
        return Acp(program, self._endpoint)
