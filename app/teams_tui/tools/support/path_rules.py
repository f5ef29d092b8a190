"""Where an agent's file tools may read and write. Paths are judged with their links resolved."""

from functools import cached_property
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.sandbox.overlays import flatten
from teams_tui.workspace.sandbox.policy import PROTECTED_NAMES, Policy, home_of, policy_for, real, user_skill_folders

_KERNEL = (Path("/proc"), Path("/sys"))


class PathRules:
    def __init__(self, sandbox: SandboxSpec) -> None:
        self._sandbox = sandbox
        self.project = real(sandbox.project)
        self.cwd = real(sandbox.cwd)
        self._root = real(sandbox.root)
        self._home = home_of(sandbox)
        # Resolved once: a link that the agent makes later must not widen them.
        self._paths = [real(self.cwd / path) for path in sandbox.paths]
        skills = [
            skill for folder in user_skill_folders(self._home) for skill in (folder, *map(real, folder.glob("*/")))
        ]
        own = (sandbox.project, sandbox.root, sandbox.temp, sandbox.cache, *sandbox.readable)
        self._open = [self.cwd, *map(real, own), *skills]

    @cached_property
    def _policy(self) -> Policy:
        """It looks at dozens of paths, which an agent's first request need not wait for."""
        return policy_for(self._sandbox)

    def resolve(self, name: str) -> Path:
        """Blocks, when an overlay must become the real folder that file tools need."""
        name = name or "."
        if "\0" in name:
            raise UserError("A path cannot hold a NUL character.")
        for short, folder in (("~/", self._home), ("$TMPDIR/", self._policy.temp)):
            if f"{name}/".startswith(short):
                return real(f"{folder}/{name[len(short) :]}")
        path = real(self.cwd / name)
        for overlay in self._sandbox.overlays:
            if path.is_relative_to(overlay.target):
                flatten(overlay)
                path = real(path)
        # Under bubblewrap, what commands see as /tmp is the private folder.
        if self._sandbox.backend == "bubblewrap" and path.is_relative_to("/tmp") and not self.is_open(path):
            private = self._policy.temp / path.relative_to("/tmp")
            if private.is_file() or not Path(*path.parts[:3]).exists():
                return real(private)
        return path

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.cwd) if path.is_relative_to(self.cwd) else path)

    def is_hidden(self, path: Path) -> bool:
        return self._policy.right(path) == "hidden" or _within(path, *_KERNEL)

    def hidden_under(self, folder: Path) -> tuple[str, ...]:
        """What a search of `folder` must leave out, as relative paths that end in a slash."""
        hidden = (*self._policy.having("hidden"), *_KERNEL)
        return tuple(f"{path.relative_to(folder)}/" for path in hidden if path.is_relative_to(folder))

    def is_open(self, path: Path) -> bool:
        """Whether `path` may be read without asking."""
        return _within(path, *self._open) or self._policy.right(path) == "read"

    def check_write(self, path: Path) -> None:
        shown = self.show(path)
        if not self._sandbox.write:
            raise UserError(f"You have read access only, so {shown} cannot be changed. Describe the change instead.")
        if _within(path, self._policy.temp):
            return
        if not _within(path, self._root) or self.is_hidden(path):
            raise UserError(f"{shown} is outside your workspace, {self._root}. Scratch files go in $TMPDIR.")
        # Case is folded because macOS takes .GIT for .git.
        named = any(part.casefold() in PROTECTED_NAMES for part in path.relative_to(self._root).parts)
        if named or _within(path, *(real(self._root / name) for name in PROTECTED_NAMES)):
            raise UserError(f"{shown} is in .git or .teams, or is .mcp.json, which agents may not change.")
        if _within(path, *self._policy.protected):
            raise UserError(f"{shown} is run outside the sandbox, so agents may not change it. Report what it needs.")
        if not _within(path, *self._paths):
            allowed = ", ".join(self._sandbox.paths)
            raise UserError(f"{shown} is outside the paths you may change ({allowed}). Report what it needs instead.")


def _within(path: Path, *folders: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
