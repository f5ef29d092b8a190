"""Where a call is made from."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from teams_tui.config.home import Home, project_root
from teams_tui.schema.errors import PlanError, UserError

if TYPE_CHECKING:
    from teams_tui.config.context import Context
    from teams_tui.journal.session_store import SessionStore


class Location:
    """It loads only what is asked of it, so listing sessions neither waits for the settings nor fails on them."""

    def __init__(self, cwd: str | os.PathLike[str] | None = None, environ: Mapping[str, str] | None = None) -> None:
        self.cwd = Path(cwd or Path.cwd())
        if not self.cwd.is_dir():
            raise PlanError(f"{self.cwd} is not a folder.")
        self.environ = os.environ if environ is None else environ
        self.project = project_root(self.cwd)
        self.home = Home.locate(self.environ)

    @cached_property
    def context(self) -> "Context":
        from teams_tui.config.context import Context

        return Context.load(self.cwd, self.environ)

    @cached_property
    def sessions(self) -> "SessionStore":
        from teams_tui.journal.session_store import SessionStore

        return SessionStore(self.home.sessions(self.project))


def current_branch(project: Path) -> str | None:
    """Read without git where it can be, since git would delay the first frame."""
    try:
        git = project / ".git"
        if git.is_file():
            git = project / git.read_text().removeprefix("gitdir:").strip()
        head = (git / "HEAD").read_text(errors="replace").strip()
        # With reftable, that file is only there to keep older versions of git out.
        if head.endswith("/.invalid"):
            from teams_tui.workspace.git.command import git_for

            ask = git_for(project).text
            return ask("branch", "--show-current") or ask("rev-parse", "--short=8", "HEAD")
    except (OSError, ValueError):
        return None
    except UserError:
        return "HEAD"
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:8]
