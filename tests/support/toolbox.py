"""The coding tools as a model calls them, with a gate that records what it is asked."""

import json
from pathlib import Path

from teams_tui.schema.events.entries import Call
from teams_tui.worker.tools.toolbox import Toolbox
from tests.support.confinement import confine


class Agent:
    def __init__(self, top, files=None, sandbox="none", **changes):
        self.spec = confine(top, sandbox, files, **{"write": True} | changes)
        self.project = Path(self.spec.project)
        self.asked = []
        self.refusal = None
        self._toolbox = Toolbox(self.spec, self)

    async def approve(self, kind, subject, reason):
        self.asked.append((kind, subject))
        return self.refusal

    async def may_write(self, path):
        self.asked.append(("write", path))
        return self.refusal

    async def does(self, tool, **arguments):
        reply = await self._toolbox.run(Call(id="c", name=tool, arguments=json.dumps(arguments)))
        assert reply.ok, reply.text
        return reply.text

    async def fails(self, tool, **arguments):
        reply = await self._toolbox.run(Call(id="c", name=tool, arguments=json.dumps(arguments)))
        assert not reply.ok, reply.text
        return reply.text
