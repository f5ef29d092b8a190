"""What one agent, or one command of ours, may touch."""

from typing import Literal

from pydantic import Field

from teams_tui.schema.base import FrozenModel

Backend = Literal["bubblewrap", "landlock", "seatbelt", "none"]


class OverlayMount(FrozenModel):
    """Commands find the files of `source` at `target`. What they write there goes to `layers`."""

    source: str
    target: str
    layers: str


class SandboxSpec(FrozenModel):
    """All that the launcher and the coding tools need. Every path but those in `paths` is absolute."""

    project: str
    """The user's checkout."""
    root: str
    """The top of the workspace: the project, or a worktree of it."""
    cwd: str
    write: bool = False
    paths: tuple[str, ...] = (".",)
    """Where the file tools may write, relative to `cwd`."""
    network: bool = False
    temp: str
    """A private folder, made on first use."""
    cache: str
    """A folder that the project's agents share, made on first use."""
    toolchains: tuple[str, ...] = ()
    """What commands may read beside the system and the workspace, with links resolved."""
    links: dict[str, str] = Field(default_factory=dict)
    """The links on the way to those, each with its target."""
    readable: tuple[str, ...] = ()
    """What the user has opened to commands and file tools."""
    git_folders: tuple[str, ...] = ()
    """What git needs to read in this workspace, even where that lies in a hidden folder."""
    own_git_dir: str | None = None
    """A worktree's, in which a `write` agent may commit."""
    hidden: tuple[str, ...] = ()
    """Our state folder and settings. The usual credential folders are hidden too."""
    protected: tuple[str, ...] = ()
    """What runs outside the sandbox, and so must not be changed. `.git` and `.teams` are protected too."""
    scratch: tuple[str, ...] = ()
    """The folders of the workspace that commands may write to even without `write`, while they exist."""
    superseded: tuple[str, ...] = ()
    """In a worktree: the checkout's Python packages and modules, which commands must not load in place of its own."""
    overlays: tuple[OverlayMount, ...] = ()
    environment: dict[str, str] = Field(default_factory=dict, repr=False)
    """Already allow-listed."""
    secrets: frozenset[str] = Field(default=frozenset(), repr=False)
    backend: Backend
    tree: str
    """The mark, "SESSION/AGENT", of every process started in this sandbox."""
