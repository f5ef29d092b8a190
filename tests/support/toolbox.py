"""The workspace's tools as a model calls them, with a gate that records what it is asked."""

import json
from pathlib import Path

from teams_tui.schema.events.entries import Call
from teams_tui.tools.runner import ToolRunner
from teams_tui.tools.table import TOOLS
from tests.support.sandbox import sandbox_for


class Untracked:
    async def begin(self, kind, files=(), *, command="", sandboxed=True):
        pass

    async def pause(self):
        pass

    async def resume(self, *, outside):
        pass

    async def end(self):
        return []


class Agent:
    def __init__(self, top, files=None, sandbox="none", **changes):
        self.spec = sandbox_for(top, sandbox, files, **{"write": True} | changes)
        self.project = Path(self.spec.project)
        self.asked = []
        self.refusal = None
        self._runner = ToolRunner([*TOOLS.values()], self.spec, self, Untracked(), lambda places: "")

    async def approve(self, kind, subject, reason):
        self.asked.append((kind, subject))
        return self.refusal

    def show_output(self, last_lines):
        self.shown = last_lines

    def is_allowed(self, command):
        return False

    def why_not_write(self, path):
        self.asked.append(("write", path))
        return self.refusal

    async def calls(self, tool, **arguments):
        return await self._runner.run(Call(id="c", name=tool, arguments=json.dumps(arguments)))

    async def does(self, tool, **arguments):
        reply = await self.calls(tool, **arguments)
        assert reply.ok, reply.text
        return reply.text

    async def fails(self, tool, **arguments):
        reply = await self.calls(tool, **arguments)
        assert not reply.ok, reply.text
        return reply.text
