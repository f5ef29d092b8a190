import os
from pathlib import Path

import pytest

from teams_tui.config.agents.catalog import load_catalog
from teams_tui.schema.limits import AGENT_FILE_BYTES
from teams_tui.schema.roles import ALL_TOOLS

LOOKING = ("read", "grep", "find", "ls")
OUTSIDE = ("web_fetch", "web_search", "mcp__*")
NO_SHELL = ("read", "edit", "grep", "find", "ls", *OUTSIDE)


@pytest.fixture
def load(project, home, environ):
    return lambda: load_catalog(project, home, environ)


@pytest.fixture
def agent(load, write, project):
    def agent(text):
        write(project / ".claude/agents/mine.md", text.encode() if isinstance(text, str) else text)
        catalog = load()
        return catalog.roles.get("mine"), [problem.message for problem in catalog.problems]

    return agent


def test_the_bundled_agents_have_their_tools(load):
    assert {name: set(role.tools) - set(LOOKING) for name, role in load().roles.items()} == {
        "worker": {"write", "edit", "bash", *OUTSIDE},
        "reviewer": {"bash", *OUTSIDE},
        "specialist": {"bash", *OUTSIDE},
        "observer": set(),
        "leader": set(OUTSIDE),
    }
    assert load().problems == []


def test_for_one_name_the_first_scope_wins(load, write, project, home, environ):
    user = Path(environ["HOME"])
    folders = [project / name / "agents" for name in (".teams", ".pi", ".claude")]
    folders += [home.agents, user / ".pi/agent/agents", user / ".claude/agents"]
    files = [write(folder / "deep/worker.md", "Work.") for folder in folders]
    for file, scope in zip(files, ["project"] * 3 + ["user"] * 3, strict=True):
        assert (load().roles["worker"].source, load().roles["worker"].scope) == (str(file), scope)
        file.unlink()
    assert load().roles["worker"].scope == "bundled"
    environ["PI_CODING_AGENT_DIR"] = "~/elsewhere"
    write(user / "elsewhere/agents/worker.md", "Moved.")
    assert load().roles["worker"].prompt == "Moved."


@pytest.mark.parametrize("before", ["", "description: Use when: it rains\n"])
@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("tools: Read, Grep, Glob, MultiEdit", ("read", "grep", "find", "edit")),
        ("tools: [read, bash]  # comment", ("read", "bash")),
        ("tools:\n  - read\n  - bash", ("read", "bash")),
        ("tools:\n- read\n- bash", ("read", "bash")),
        ("tools:\n\t- read\n\t- bash", ("read", "bash")),
        ('tools: "Read", "Bash" # two', ("read", "bash")),
        ("Tools: read bash read", ("read", "bash")),
        ("tools:read", ("read",)),
        ("tools:\n\u00a0\u00a0write:\u00a0false\n\u00a0\u00a0bash: false", NO_SHELL),
        ("  tools: read", ("read",)),
        ("allowed-tools: Read", ("read",)),
        ("tools: WebFetch, WebSearch, mcp__git, mcp__db__*", ("web_fetch", "web_search", "mcp__git", "mcp__db__*")),
        ("color: blue", ALL_TOOLS),
        ("tools: *", ALL_TOOLS),
        ("tools: []", ()),
        ("tools: {write: false, bash: false}", NO_SHELL),
        ("tools:\n  write: no\n  bash: False\n  read: true", NO_SHELL),
        ("tools: {'*': false, read: true}", ("read",)),
        ("disallowedTools: Write, Bash(rm -rf:*)", NO_SHELL),
    ],
)
def test_tools_are_read_in_every_form(agent, before, header, tools):
    role, problems = agent(f"---\n{before}{header}\n---\nWork.")
    assert (role.tools, problems) == (tools, [])
    assert role.description == ("Use when: it rains" if before else "")


@pytest.mark.parametrize(
    ("header", "tools", "named"),
    [
        ("tools: Read, NotebookEdit", ("read",), "`NotebookEdit`"),
        ("tools: Bash(git diff:*)", (), "`Bash(git diff:*)`"),
        ("tools:", (), "`tools` is empty"),
        ("disallowedTools: Bassh", ALL_TOOLS, "`Bassh`"),
    ],
)
def test_a_tool_that_is_not_understood_is_listed_as_a_problem(agent, header, tools, named):
    role, [problem] = agent(f"---\n{header}\n---\nWork.")
    assert role.tools == tools
    assert named in problem


@pytest.mark.parametrize(
    "description",
    [
        "Use when: the schema changes",
        'Helps\nuser: "Do it"\nassistant: "Done"',
        'Use it. Examples:\n\n<example>\nContext: a bug\nuser: "One"\nuser: "Two"\n</example>',
        "[Old] use `x`",
        "Fixes issue #12",
        "2024",
    ],
)
def test_a_description_is_the_whole_text_and_spoils_no_other_key(agent, description):
    role, problems = agent(f"---\ndescription: {description}\ncolor: red\ntools: Read\nmodel: opus # best\n---\nWork.")
    assert (role.description, role.tools, role.model, problems) == (description, ("read",), "opus", [])


def test_a_file_from_a_windows_editor_reads_like_a_clean_one(agent):
    clean = "---\ndescription: >\n  Two\n  lines\ntools: read # only\nhooks:\n  tools: x\n---\nAbove\n---\nBelow\n"
    role, _ = agent(clean)
    assert (role.description, role.tools, role.prompt) == ("Two lines", ("read",), "Above\n---\nBelow")
    assert agent("\ufeff\n" + clean.replace("---\n", "--- \n", 2).replace("\n", "\r\n")) == (role, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\ntools: read\nWork.", "never closed"),
        ("---\ntools: read\n---\n", "no role"),
        ("```markdown\n---\ntools: read\n---\nWork.\n```", "must start the file"),
        ("tools: read\n---\nWork.", "must start the file"),
        ("---\ntools: read\ntools: bash\n---\nWork.", "twice"),
        ("---\ntools: all except Bash\n---\nWork.", "mixes `all`"),
        ("---\ntools: {bash: ask}\n---\nWork.", "true or false"),
        ("---\ntools: {bash: false\n---\nWork.", "Cannot read `tools`"),
        ("---\nengine: {command: x}\n---\nWork.", "`engine` must be a single name"),
        ("Café".encode("cp1252"), "UTF-8"),
        pytest.param("x" * (AGENT_FILE_BYTES + 1), "limit of 1 MB", id="too large"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(agent, text, words):
    role, [problem] = agent(text)
    assert role is None
    assert words in problem


def test_links_are_followed_and_odd_files_hide_no_other(load, write, project, tmp_path):
    folder = project / ".teams/agents"
    write(folder / "README.md", "About these agents.")
    write(folder / "a.md", "---\nname: Dr. No 1.10\n---\nFirst.")
    write(folder / "b.md", "---\nname: Dr. No 1.10\n---\nSecond.")
    (folder / "linked.md").symlink_to(write(tmp_path / "target.txt", "No header."))
    (folder / "shared").symlink_to(write(tmp_path / "shared/far.md", "Far.").parent)
    (folder / "loop").symlink_to(folder)
    (folder / "self.md").symlink_to("self.md")
    os.mkfifo(folder / "pipe.md")
    catalog = load()
    assert {name: role.prompt for name, role in catalog.roles.items() if role.scope == "project"} == {
        "Dr. No 1.10": "First.",
        "linked": "No header.",
        "far": "Far.",
    }
    assert [Path(problem.source).name for problem in catalog.problems] == ["b.md", "pipe.md", "self.md"]
