"""The tools with which an agent works on code."""

from pydantic import Field

from teams_tui.schema.tools.base import Tool

BASH_TIMEOUT_SECONDS = 600


class Read(Tool):
    """Read a text file. Each line comes after its number and a tab, which are not part of the file."""

    tool_name = "read"

    path: str
    offset: int | None = Field(default=None, ge=0, description="The first line to show, counted from 1")
    limit: int | None = Field(default=None, ge=1, description="How many lines to show")


class Write(Tool):
    """Create a file, with its folders, or replace all of one. To change part of a file, use edit."""

    tool_name = "write"

    path: str
    content: str


class Edit(Tool):
    """Replace one passage of a file. oldText must match exactly, indentation included, and in one place only."""

    tool_name = "edit"

    path: str
    old_text: str
    new_text: str


class Bash(Tool):
    """Run a command in a new shell in the working directory, with no input, and get its output and exit code.

    It runs in a sandbox. Keep scratch files in $TMPDIR. Start a server and its client in the same command.
    """

    tool_name = "bash"

    command: str
    timeout: float | None = Field(default=None, gt=0, description=f"In seconds; default {BASH_TIMEOUT_SECONDS}")
    outside_sandbox: str | None = Field(
        default=None,
        description="Leave out unless the sandbox refused something you need. Then give the reason, "
        "and the user is asked to let this one command run outside it",
    )


class Grep(Tool):
    """Find the lines that match a regular expression, as path:line:text. Skips binary and git-ignored files."""

    tool_name = "grep"

    pattern: str
    path: str | None = Field(default=None, description="A file or folder; default the working directory")
    glob: str | None = Field(default=None, description="Only files that match, such as *.py or src/**/*.{ts,tsx}")
    ignore_case: bool = False
    literal: bool = Field(default=False, description="Take the pattern as plain text")
    context: int = Field(default=0, ge=0, description="Lines to show around each match")
    limit: int = Field(default=100, ge=1, description="The most matches to show")


class Find(Tool):
    """List the files that match a glob, such as *.py (at any depth) or src/**/*.{ts,tsx}. Skips git-ignored files."""

    tool_name = "find"

    pattern: str
    path: str | None = Field(default=None, description="A folder; default the working directory")
    limit: int = Field(default=1000, ge=1, description="The most files to show")


class Ls(Tool):
    """List a folder, hidden entries included. Folders end in a slash."""

    tool_name = "ls"

    path: str | None = Field(default=None, description="Default the working directory")
    limit: int = Field(default=1000, ge=1, description="The most entries to show")


CODING_TOOLS: dict[str, type[Tool]] = {tool.tool_name: tool for tool in (Read, Write, Edit, Bash, Grep, Find, Ls)}
