"""What follows from a tool's effects, for every tool and for new ones that only declare theirs."""

import json

import pytest

import teams_tui
from teams_tui.schema.roles import NAMED_TOOLS
from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools import table
from teams_tui.tools.base import Effect, Tool
from teams_tui.tools.table import TOOLS
from tests.support.model_server import call
from tests.support.sandbox import put
from tests.support.toolbox import Agent

KEY = "made-up-Zq8x7w6v5"
# For each tool, a call that is about one path.
EXAMPLES = {
    "read": lambda path: {"path": path},
    "write": lambda path: {"path": path, "content": "new"},
    "edit": lambda path: {"path": path, "oldText": "old", "newText": "new"},
    "bash": lambda path: {"command": f"cat {path}"},
    "grep": lambda path: {"path": path, "pattern": "."},
    "find": lambda path: {"path": path, "pattern": "*"},
    "ls": lambda path: {"path": path},
    "web_fetch": lambda path: {"url": f"ftp://{path}"},
}


def having(effect):
    return [name for name, tool in TOOLS.items() if effect in tool.effects]


def test_agent_files_can_name_every_tool_and_each_is_described():
    assert set(TOOLS) == set(NAMED_TOOLS) - {"web_search"} == set(EXAMPLES)
    assert all(tool.effects and tool.spec().description for tool in TOOLS.values())


@pytest.mark.anyio
@pytest.mark.parametrize("name", TOOLS)
async def test_bad_arguments_are_explained_and_no_reply_holds_a_secret(tmp_path, name):
    agent = Agent(tmp_path, {KEY: f"old {KEY}"}, secrets=frozenset([KEY]))
    assert f"Bad arguments for {name}" in await agent.fails(name, nonsense=1)
    for path in (KEY, ".", f"missing/{KEY}"):
        assert KEY not in (await agent.calls(name, **EXAMPLES[name](path))).text


@pytest.mark.anyio
@pytest.mark.parametrize("name", having(Effect.READS))
async def test_one_that_reads_asks_outside_the_project_and_never_sees_credentials(tmp_path, name):
    put(tmp_path, {"home/.ssh/id": "old", "home/notes/a": "old"})
    agent = Agent(tmp_path)
    agent.refusal = "No."
    assert "credentials" in await agent.fails(name, **EXAMPLES[name]("~/.ssh"))
    assert (await agent.fails(name, **EXAMPLES[name]("~/notes"))).endswith("No.")


@pytest.mark.anyio
@pytest.mark.parametrize("name", having(Effect.WRITES))
async def test_one_that_writes_keeps_to_its_paths_and_is_not_offered_to_a_reader(tmp_path, name):
    agent = Agent(tmp_path, {"a": "old", "src/b": "old"}, paths=("src",))
    assert "outside the paths" in await agent.fails(name, **EXAMPLES[name]("a"))
    assert (agent.project / "a").read_text() == "old"
    assert TOOLS[name] not in table.tools_of(None, may_write=False)


class Remove(Tool):
    """Delete a file."""

    tool_name = "remove"
    effects = Effect.WRITES

    path: str

    def paths(self):
        return [self.path]

    async def run(self, context, paths):
        paths[0].unlink()
        return ToolReply(text="Gone.")


class Sweep(Tool):
    """Delete a file without saying which."""

    tool_name = "sweep"
    effects = Effect.WRITES

    path: str

    async def run(self, context, paths):
        (context.paths.cwd / self.path).unlink()
        return ToolReply(text="Gone.")


class Ping(Tool):
    """Pretend to reach a server."""

    tool_name = "ping"
    effects = Effect.NETWORK

    async def run(self, context, paths):
        return ToolReply(text="Reached.")


def run_with(tool, project, monkeypatch, arguments, **fields):
    monkeypatch.setattr("teams_tui.machines.local.workspace.tools_of", lambda role, may_write: [tool])
    project.server.script = lambda request: request.last if request.step else call(tool.tool_name, **arguments)
    plan = {"tasks": [{"id": "a", "prompt": "Go", "access": "write", **fields}]}
    return teams_tui.run(plan, trust=True, cwd=project.root, env=project.environ).tasks["a"]


@pytest.mark.parametrize("tool", [Remove, Sweep])
def test_a_new_tool_that_writes_gets_undo_from_its_effects_alone(project, monkeypatch, tool):
    task = run_with(tool, project, monkeypatch, {"path": "README.md"})
    assert (task.result, task.changed) == ("Gone.", ["README.md"])
    assert project.cli("undo").code == 0 and project.read("README.md") == "# shop\n"


@pytest.mark.parametrize(("network", "words"), [(True, "Reached."), (False, "Nobody is here to approve")])
def test_a_new_tool_that_uses_the_network_needs_it_granted(project, monkeypatch, network, words):
    assert words in json.dumps(run_with(Ping, project, monkeypatch, {}, network=network).result)
