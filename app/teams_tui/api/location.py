"""Where a call is made from."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from teams_tui.config.home import Home, project_root
from teams_tui.schema.errors import PlanError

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
