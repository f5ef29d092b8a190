"""What one agent, or one command of ours, may touch."""

from typing import Literal

from pydantic import Field

from teams_tui.schema.base import Model

Backend = Literal["bubblewrap", "landlock", "seatbelt", "none"]


class Confinement(Model):
    """All that the launcher and the coding tools need. Every path but those in `paths` is absolute."""

    project: str
    """The user's checkout."""
    root: str
    """The top of the workspace: the project, or a linked worktree of it."""
    cwd: str
    write: bool = False
    paths: tuple[str, ...] = (".",)
    """Where the file tools may write, relative to `cwd`."""
    network: bool = False
    temp: str
    """A private folder, made on first use."""
    cache: str
    """A folder that the project's agents share, made on first use."""
    hidden: tuple[str, ...] = ()
    """Our state folder. The usual credential folders are hidden too."""
    environment: dict[str, str] = Field(default_factory=dict, repr=False)
    """Already allow-listed."""
    secrets: frozenset[str] = Field(default=frozenset(), repr=False)
    sandbox: Backend
    tree: str
    """The mark, "SESSION/AGENT", of every process started under this confinement."""
