"""Where the user keeps the instructions that hold in every project."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from teams_tui.config.home import Home, expand, folder_named_by


def users_instructions(home: Home, environ: Mapping[str, str], engine: str) -> Path | None:
    """The first such file that there is, unless the program of `engine` loads that one by itself. Blocks."""
    folder = partial(folder_named_by, environ)
    loaded_by = {
        home.settings / "AGENTS.md": None,
        expand("~/.agents/AGENTS.md", environ): None,
        folder("CLAUDE_CONFIG_DIR", "~/.claude") / "CLAUDE.md": "claude",
        folder("CODEX_HOME", "~/.codex") / "AGENTS.md": "codex",
        folder("PI_CODING_AGENT_DIR", "~/.pi/agent") / "AGENTS.md": None,
        folder("XDG_CONFIG_HOME", "~/.config") / "opencode/AGENTS.md": "opencode",
        expand("~/.gemini/GEMINI.md", environ): "gemini",
    }
    found = next((file for file in loaded_by if os.path.isfile(file) and file.stat().st_size), None)  # noqa: PTH113
    return found if found and loaded_by[found] != engine else None
