import os
import shutil

import pytest

from teams_tui.tools.support import search
from tests.support.sandbox import git, put
from tests.support.toolbox import Agent

pytestmark = pytest.mark.anyio
FILES = {
    ".gitignore": "build\n",
    "src/a.py": "one\r\nneedle(1)\r\nthree\r\n\r\n  Needle two\r\n",
    "src/web/b.tsx": "needle",
    "image": b"\0needle",
    "build/c.py": "needle",
}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "needle"}, "src/a.py:2:needle(1)\nsrc/web/b.tsx:1:needle"),
        ({"pattern": "needle", "glob": "!*.py"}, "src/web/b.tsx:1:needle"),
        ({"pattern": "needle", "path": "build"}, "build/c.py:1:needle"),
        ({"pattern": r"^\s*needle t.o$", "ignoreCase": True}, "src/a.py:5:  Needle two"),
        ({"pattern": "^$", "path": "src/a.py"}, "src/a.py:4:"),
        ({"pattern": "e(", "literal": True, "context": 1}, "src/a.py-1-one\nsrc/a.py:2:needle(1)\nsrc/a.py-3-three"),
    ],
)
async def test_grep_shows_matching_lines_of_text_files_that_are_not_ignored(tmp_path, arguments, expected):
    assert await Agent(tmp_path, FILES).does("grep", **arguments) == expected


@pytest.mark.parametrize("is_repository", [True, False])
async def test_find_matches_globs_and_skips_ignored_and_deleted_files(tmp_path, is_repository):
    agent = Agent(tmp_path, FILES | {"gone.py": ""})
    (agent.project / "gone.py").unlink()
    put(agent.project, {"vendor/new.py": ""})
    git(agent.project / "vendor", "init")
    if not is_repository:
        shutil.rmtree(agent.project / ".git")
    assert await agent.does("find", pattern="*.py") == "src/a.py\nvendor/new.py"
    assert await agent.does("find", pattern="src/**/*.{py,tsx}") == "src/a.py\nsrc/web/b.tsx"
    assert await agent.does("find", pattern="web/*", path="src") == "src/web/b.tsx"


async def test_long_results_are_bounded_and_say_so(tmp_path):
    agent = Agent(tmp_path, {"many": "hit\n" * 9000, "wide": "x" * 100_000 + "needle" + "x" * 100_000})
    assert (await agent.does("grep", pattern="hit", limit=2)).startswith("many:1:hit\nmany:2:hit\n[There is more")
    assert (await agent.does("grep", pattern="hit", limit=9000)).endswith("raise limit.]")
    assert "xneedlex" in await agent.does("grep", pattern="needle")
    assert (await agent.does("ls", limit=2)).startswith(".git/\nREADME.md\n[There is more")


async def test_a_bad_or_catastrophic_pattern_gets_an_answer(tmp_path, monkeypatch):
    agent = Agent(tmp_path, {"a": "a" * 200 + "!"})
    assert "set literal" in await agent.fails("grep", pattern="(")
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.3)
    assert "too long" in await agent.fails("grep", pattern="(a|aa)+$")


async def test_pipes_and_names_that_are_not_text_do_no_harm(tmp_path):
    agent = Agent(tmp_path, {"pipe": "", os.fsdecode(b"caf\xe9"): "needle"})
    (agent.project / "pipe").unlink()
    os.mkfifo(agent.project / "pipe")
    assert await agent.does("grep", pattern="needle") == "caf?:1:needle"


@pytest.mark.parametrize("is_repository", [True, False])
@pytest.mark.parametrize(
    "arguments",
    [
        {"pattern": "needle"},
        {"pattern": "NEEDLE", "ignoreCase": True},
        {"pattern": "É", "ignoreCase": True},
        {"pattern": r"^needle$"},
        {"pattern": r"^\w+ needle"},
        {"pattern": r"^.{,3}dle"},
        {"pattern": r"\mneedle\M"},
        {"pattern": "e(", "literal": True},
        {"pattern": "secret masked"},
        {"pattern": r"KEY=\[\w+ "},
        {"pattern": "needle", "path": "build"},
        {"pattern": "needle", "path": "src", "glob": "*.{py,tsx}"},
    ],
    ids=str,
)
async def test_having_git_rule_files_out_changes_no_result(tmp_path, monkeypatch, is_repository, arguments):
    files = {"bom": "\ufeffneedle\n", "crlf": "needle\r\n", "accent": "é needle\n", ".env": "KEY=made-up-value"}
    agent = Agent(tmp_path, FILES | files | {"hidden": ""}, secrets={"made-up-value"})
    put(agent.project, {"nested/a": "needle", "build/forced": "needle", "untracked": "needle", "hidden": "needle"})
    git(agent.project / "nested", "init")
    git(agent.project, "add", "-f", "build/forced")
    git(agent.project, "update-index", "--assume-unchanged", "hidden")
    if not is_repository:
        shutil.rmtree(agent.project / ".git")
    from_every_file = await agent.does("grep", **arguments)
    monkeypatch.setattr(search, "_WORTH_SIFTING", 0)
    assert await agent.does("grep", **arguments) == from_every_file != "[No line matches.]"
