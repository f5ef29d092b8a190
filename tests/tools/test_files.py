import os
import re

import pytest

from teams_tui.workspace.secrets import MASK
from tests.support.sandbox import put
from tests.support.toolbox import Agent

pytestmark = pytest.mark.anyio
BOM = b"\xef\xbb\xbf"


async def test_a_long_file_is_read_whole_by_following_the_notes(tmp_path):
    agent = Agent(tmp_path, {"a": BOM + b"".join(b"line %d\r\n" % n for n in range(1, 6001))})
    lines, offset = [], 1
    while offset:
        page = (await agent.does("read", path="a", offset=offset)).split("\n")
        more = re.search(r"offset=(\d+)", page[-1])
        lines += page[:-1] if more else page
        offset = more and int(more[1])
    assert lines == [f"{n}\tline {n}" for n in range(1, 6001)]
    assert (await agent.does("read", path="a", offset=2, limit=1)).startswith("2\tline 2\n[More")


async def test_a_huge_line_is_cut_and_the_next_one_still_shows(tmp_path):
    agent = Agent(tmp_path)
    put(agent.project, {"a": "x" * 11_000_000 + "\nend"})
    assert (await agent.does("read", path="a")).endswith("line cut]\n2\tend")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing", "does not exist"),
        (".", "is a folder"),
        ("pipe", "not a regular file"),
        ("loop", "not a regular file"),
        ("image", "binary"),
        ("README.md/x", "not a folder"),
        ("a\0", "NUL"),
        ("x" * 300, "too long"),
    ],
)
async def test_what_cannot_be_read_says_why(tmp_path, path, cause):
    agent = Agent(tmp_path, {"image": b"\x89PNG\0"})
    os.mkfifo(agent.project / "pipe")
    (agent.project / "loop").symlink_to("loop")
    assert cause in await agent.fails("read", path=path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nx\ny\n"),
        (BOM + b"a\r\nb\r\nc\r\n", BOM + b"a\r\nx\r\ny\r\n"),
        (b"a\r\nz\nz\nb\r\nc\n", b"a\r\nz\nz\nx\ny\n"),
        (b"caf\xe9\nb\nc", b"caf\xe9\nx\ny"),
    ],
)
async def test_an_edit_changes_only_its_passage(tmp_path, before, after):
    agent = Agent(tmp_path, {"a": before})
    file = agent.project / "a"
    file.chmod(0o751)
    await agent.does("edit", path="a", oldText="b\nc", newText="x\ny")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o751)


async def test_a_write_makes_folders_keeps_a_files_form_and_goes_through_links(tmp_path):
    agent = Agent(tmp_path, {"old": BOM + b"a\r\n"})
    (agent.project / "link").symlink_to("old")
    await agent.does("write", path="new/deep/é.txt", content="é\n")
    await agent.does("write", path="link", content="b\nc\n")
    assert (agent.project / "new/deep/é.txt").read_bytes() == "é\n".encode()
    assert (agent.project / "old").read_bytes() == BOM + b"b\r\nc\r\n"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("", "x", "empty"), ("a", "x", "lines 1 and 2"), ("  b\nc", "x", "line 3"), ("b", "é", "not UTF-8")],
)
async def test_an_edit_that_is_unclear_or_harmful_changes_nothing(tmp_path, old, new, cause):
    agent = Agent(tmp_path, {"f": b"a\na\n\tb\n\xe9"})
    assert cause in await agent.fails("edit", path="f", oldText=old, newText=new)
    assert (agent.project / "f").read_bytes() == b"a\na\n\tb\n\xe9"


async def test_a_file_that_changed_since_it_was_read_must_be_read_again(tmp_path):
    agent = Agent(tmp_path, {"a": "one two"})
    await agent.does("read", path="a")
    put(agent.project, {"a": "one TWO"})
    assert "changed since" in await agent.fails("edit", path="a", oldText="one", newText="1")
    assert "changed since" in await agent.fails("write", path="a", content="")
    await agent.does("read", path="a")
    await agent.does("edit", path="a", oldText="one", newText="1")
    await agent.does("edit", path="a", oldText="1", newText="I")
    assert (agent.project / "a").read_text() == "I TWO"


async def test_a_secret_is_never_shown_split_or_replaced_by_its_mask(tmp_path):
    agent = Agent(tmp_path, {".env": "KEY=sk-12345678\nPORT=1\n"}, secrets={"sk-12345678"})
    assert await agent.does("read", path=".env") == f"1\tKEY={MASK}\n2\tPORT=1"
    assert await agent.does("grep", pattern="sk-1") == "[No line matches.]"
    assert await agent.does("bash", command="head -1 .env") == f"KEY={MASK}"
    await agent.fails("write", path=".env", content=f"KEY={MASK}\nPORT=2\n")
    await agent.fails("edit", path=".env", oldText=f"KEY={MASK}", newText="")
    await agent.fails("edit", path=".env", oldText="KEY=sk-", newText="KEY=sk- ")
    await agent.does("edit", path=".env", oldText="PORT=1", newText="PORT=2")
    assert (agent.project / ".env").read_text() == "KEY=sk-12345678\nPORT=2\n"
