"""From an engine's name to the engine. Those for outside programs are imported only when used."""

from importlib import import_module
from typing import TYPE_CHECKING

from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.engines.base import Engine
from teams_tui.engines.builtin.children import Children
from teams_tui.engines.builtin.engine import BuiltIn
from teams_tui.engines.builtin.pool import Pool
from teams_tui.engines.external.programs import Program
from teams_tui.schema.model_choice import BUILT_IN, CHATGPT

if TYPE_CHECKING:
    from teams_tui.engines.external.tool_server import ToolServer

_MODULES = {"pi": ".pi.engine", CHATGPT: ".chatgpt"}


class Engines:
    def __init__(self, context: Context, children: Children, tasks: TaskGroup) -> None:
        self._context = context
        self._tasks = tasks
        self.built_in = BuiltIn(Pool(children, tasks))
        self._engines: dict[str, Engine] = {BUILT_IN: self.built_in}
        self._tool_server: ToolServer | None = None

    async def get(self, name: str) -> Engine:
        if name not in self._engines:
            program = Program(name, self._context)
            program.confirm()
            # The libraries take seconds to load, which the console must not feel.
            await run_sync(import_module, _MODULES.get(name, ".acp.engine"), __package__)
            self._engines.setdefault(name, self._make(program))
        return self._engines[name]

    def _make(self, program: Program) -> Engine:
        if program.name == "pi":
            from teams_tui.engines.pi.engine import Pi

            return Pi(program)
        if program.name == CHATGPT:
            from teams_tui.engines.chatgpt import ChatGpt

            return ChatGpt(program)
        from teams_tui.engines.acp.engine import Acp
        from teams_tui.engines.external.tool_server import ToolServer

        self._tool_server = self._tool_server or ToolServer(self._tasks)
        return Acp(program, self._tool_server)
