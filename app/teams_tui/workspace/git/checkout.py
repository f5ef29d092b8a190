"""The user's own repository. By ourselves we write only objects, and refs under `refs/teams-tui`."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from teams_tui.workspace.git.command import Git, git_for, pack
from teams_tui.workspace.git.listing import is_in_repository
from teams_tui.workspace.git.refs import Refs


class Checkout:
    def __init__(self, git: Git, git_dir: Path, common_dir: Path, algorithm: str) -> None:
        self.root = git.folder
        self.git = git
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.algorithm = algorithm

    @classmethod
    def find(cls, root: Path) -> Self | None:
        """The repository whose files include the folder `root`."""
        if not is_in_repository(root):
            return None  # without needing git to be installed
        git = git_for(root)
        questions = ("--show-object-format", "--git-dir", "--git-common-dir", "--show-toplevel")
        status, output, complaints = git.attempt("rev-parse", *questions)
        if status:
            if "not a git repository" in complaints:
                return None
            raise git.failure("rev-parse", complaints)
        algorithm, *folders = os.fsdecode(output).removesuffix("\n").split("\n", 3)
        git_dir, common_dir, top = ((root / folder).resolve() for folder in folders)
        return cls(git.at(top), git_dir, common_dir, algorithm)

    def settings(self, *, users_only: bool = False) -> list[tuple[str, str, str]]:
        """Each setting in force: the file that gives it, its key and its value. The repository's can be left out."""
        fields = self.git.names("config", "--list", "-z", "--show-scope", "--show-origin", ok=(0, 128))
        found = []
        for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            key, _, value = entry.partition("\n")
            if scope != "command" or not key.startswith("core."):
                found += [(origin.removeprefix("file:"), key, value)] if scope == "global" or not users_only else []
        return found

    def borrowed_objects(self) -> list[Path]:
        """The folders of objects that a clone made with `--reference` shares with another."""
        objects = self.common_dir / "objects"
        try:
            named = (objects / line for line in (objects / "info/alternates").read_text(errors="replace").splitlines())
        except OSError:
            return []
        return [folder.resolve() for folder in named if folder.name == "objects" and (folder / "pack").is_dir()]

    def switches(self, *, filters: bool) -> dict[str, str]:
        """The settings that turn off the hooks which the config defines, and its `filters` too."""
        off = {}
        for _, key, _ in self.settings():
            section, _, name = key.rpartition(".")[0].partition(".")
            if section == "hook" and name:
                off[f"hook.{name}.enabled"] = "false"
            elif section == "filter" and filters:
                off[key] = ""
        return off

    def inert(self) -> Git:
        """Git for the commands that would run a filter, or a hook that the config defines."""
        return self.git.setting(self.switches(filters=True))

    def as_user(self, environment: Mapping[str, str]) -> Git:
        """With their identity, signing, filters and logins. Hooks stay off: they run the project's code."""
        git = replace(self.git, env={**environment, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"})
        return git.setting(self.switches(filters=False))

    @property
    def refs(self) -> Refs:
        return Refs(self.inert(), self.common_dir)

    def commit_of(self, name: str) -> str | None:
        return Refs(self.git, self.common_dir).get(name)

    def filtered(self, paths: Collection[str]) -> set[str]:
        """Those that the user's git would store only through a filter, such as LFS or git-crypt."""
        filters = {
            key.split(".", 1)[1].rpartition(".")[0] for _, key, _ in self.settings() if key.startswith("filter.")
        }
        if not filters or not paths:
            return set()
        fields = self.git.names("check-attr", "-z", "--stdin", "filter", stdin=pack(paths))
        return {path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in filters}

    @cached_property
    def _global_excludes(self) -> Path:
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        return self.root / (self.git.text("config", "--path", "core.excludesFile", ok=(0, 1)) or usual)

    def excludes(self) -> bytes:
        """The ignore rules that are in no .gitignore file."""
        rules = b""
        for file in (self._global_excludes, self.common_dir / "info/exclude"):
            with suppress(OSError):
                rules += file.read_bytes() + b"\n"
        return rules
