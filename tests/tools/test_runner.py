import pytest

from tests.support.sandbox import SANDBOXES, git, put
from tests.support.toolbox import Agent

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("changes", "path", "cause"),
    [
        ({"write": False}, "a", "read access"),
        ({"paths": ("src",)}, "src2/a", "outside the paths"),
        ({"paths": ("src",)}, "src/../a", "outside the paths"),
        ({"paths": ("src",)}, "src/up/a", "outside the paths"),
        ({}, "src/out/a", "outside your workspace"),
        ({}, "~/a", "outside your workspace"),
        ({}, ".git/hooks/pre-commit", ".git"),
        ({}, "src/.GIT/config", ".git"),
        ({}, ".teams/agents/a.md", ".teams"),
    ],
)
async def test_a_write_out_of_bounds_is_refused(tmp_path, changes, path, cause):
    agent = Agent(tmp_path, {"src/a": ""}, **changes)
    (agent.project / "src/up").symlink_to("..")
    (agent.project / "src/out").symlink_to(tmp_path)
    assert cause in await agent.fails("write", path=path, content="x")
    assert not (agent.project / path).exists()


async def test_a_teammates_claim_stops_a_write(tmp_path):
    agent = Agent(tmp_path)
    agent.refusal = "bo holds it"
    assert await agent.fails("edit", path="README.md", oldText="hello", newText="") == "bo holds it"
    assert agent.asked == [("write", "README.md")]
    assert git(agent.project, "status", "--short") == ""


async def test_reading_outside_asks_except_for_skills_and_never_shows_credentials(tmp_path):
    put(tmp_path, {"home/notes": "word", "home/.ssh/id": "word", "home/.claude/skills/a/SKILL.md": "skill"})
    agent = Agent(tmp_path)
    (agent.project / "link").symlink_to(tmp_path / "home/notes")
    assert await agent.does("read", path="~/.claude/skills/a/SKILL.md") == "1\tskill"
    assert await agent.does("grep", pattern="word") == "[No line matches.]"
    assert "credentials" in await agent.fails("read", path="~/.ssh/id")
    assert "credentials" in await agent.fails("read", path="/proc/self/environ")
    assert agent.asked == []
    assert await agent.does("grep", pattern="word", path="~") == f"{tmp_path}/home/notes:1:word"
    agent.refusal = "No."
    assert await agent.fails("read", path="link") == f"{tmp_path}/home/notes is outside what agents may read. No."
    assert agent.asked == [("read", f"{tmp_path}/home"), ("read", f"{tmp_path}/home/notes")]


async def test_without_a_sandbox_every_command_asks(tmp_path):
    agent = Agent(tmp_path)
    assert await agent.fails("bash", command="echo a; exit 2") == "a\n[Exit code 2.]"
    assert "Timed out after 0.05 s" in await agent.fails("bash", command="sleep 100", timeout=0.05)
    agent.refusal = "No."
    assert await agent.fails("bash", command="touch a") == "No."
    assert not (agent.project / "a").exists()


@pytest.mark.parametrize("backend", SANDBOXES)
async def test_in_a_sandbox_only_leaving_it_and_docker_ask(tmp_path, backend):
    agent = Agent(tmp_path, sandbox=backend, write=False)
    await agent.does("bash", command='echo docker ps >"$TMPDIR/a"')
    assert await agent.does("read", path="$TMPDIR/a") == "1\tdocker ps"
    await agent.does("bash", command="touch a", outsideSandbox="It must write")
    agent.refusal = "No."
    assert await agent.fails("bash", command="exit; docker ps") == "No."
    assert agent.asked == [("command", "touch a"), ("command", "exit; docker ps")]


@pytest.mark.parametrize("backend", SANDBOXES[:1])
async def test_file_tools_and_commands_see_the_same_private_tmp(tmp_path, backend):
    agent = Agent(tmp_path, sandbox=backend)
    name = f"/tmp/{agent.spec.tree.split('/')[0]}"
    await agent.does("write", path=name, content="a\n")
    await agent.does("bash", command=f"echo b >>{name}")
    assert await agent.does("read", path=name) == "1\ta\n2\tb"
