"""Exact bytes as the user's git would store them, through their clean filters and line-end settings. It all blocks."""

import os
import shlex
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import folders_above, folders_holding, look
from teams_tui.workspace.folder_kinds import changed_during, made_for
from teams_tui.workspace.git.command import Git, pack
from teams_tui.workspace.git.objects import Reader, Version, quoted_path
from teams_tui.workspace.programs import trusted_path
from teams_tui.workspace.worktrees.repository import Repository

_CONVERTING = ("filter", "ident", "working-tree-encoding")


class AgentsReach(NamedTuple):
    """What agents may have changed in the checkout."""

    files: Collection[str]
    commands_since: float | None
    """From when their commands ran in it, which can change anything in a dependency folder."""


class Filters:
    """They run in `folder`, which holds the project's attributes and scripts as they were before the work."""

    def __init__(self, repo: Repository, user: Git, folder: Path, origin: str, reach: AgentsReach) -> None:
        self._repo = repo
        self._folder = folder
        self._origin = origin
        self._reach = reach
        checkout = repo.checkout
        # What is cleaned goes to the private repository, since it may hold uncommitted lines.
        self._git = user.within(folder).using(
            GIT_DIR=str(checkout.git_dir),
            GIT_INDEX_FILE=str(folder.with_name("no-index")),
            GIT_OBJECT_DIRECTORY=str(repo.objects.folder / "objects"),
        )
        self._commands = {
            key.split(".", 1)[1].rpartition(".")[0]: value
            for _, key, value in checkout.settings()
            if key.startswith("filter.") and key.endswith((".clean", ".process")) and value
        }
        self._attributes: dict[str, dict[str, str]] = {}

    def read_attributes(self, paths: Collection[str], reader: Reader, *trees: Mapping[str, Version]) -> None:
        """The rules of all `trees` count, and a later tree's outrank an earlier one's."""
        for above in {"", *folders_holding(paths)}:
            name = f"{above}/.gitattributes".removeprefix("/")
            versions = dict.fromkeys(tree[name].blob for tree in trees if name in tree)
            if versions:
                self._write(name, b"\n".join(map(reader.read, versions)))
        fields = self._git.names("check-attr", "-z", "--stdin", *_CONVERTING, stdin=pack(paths)) if paths else []
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if value not in ("unspecified", "unset") and (name != "filter" or value in self._commands):
                self._attributes.setdefault(path, {})[name] = value

    def converts(self, path: str) -> bool:
        """In more than its line ends."""
        return path in self._attributes

    def clean(self, wanted: Iterable[tuple[str, Version]], reader: Reader) -> dict[tuple[str, Version], Version]:
        """Those that need nothing done are left out."""
        versions: defaultdict[str, list[Version]] = defaultdict(list)
        for path, version in dict.fromkeys(wanted):
            if stat.S_ISREG(version.mode) and (self.converts(path) or b"\r\n" in reader.read(version.blob)):
                versions[path].append(version)
        git = self._ready({self._attributes.get(path, {}).get("filter", "") for path in versions} - {""})
        cleaned: dict[tuple[str, Version], Version] = {}
        while batch := [(path, left.pop()) for path, left in versions.items() if left]:
            cleaned |= self._clean_once(git, batch, reader)
        return cleaned

    def _clean_once(
        self, git: Git, batch: list[tuple[str, Version]], reader: Reader
    ) -> dict[tuple[str, Version], Version]:
        """With one process, but for a file whose place is taken by attributes or a script."""
        plain = [(path, version) for path, version in batch if not self._is_needed(path)]
        for path, version in plain:
            self._write(path, reader.read(version.blob))
        names = b"".join(b"%b\n" % quoted_path(path) for path, _ in plain)
        blobs = git.text("hash-object", "-w", "--stdin-paths", stdin=names).split()
        cleaned = {each: each[1]._replace(blob=blob) for each, blob in zip(plain, blobs, strict=True)}
        for path, version in set(batch).difference(plain):
            blob = git.text("hash-object", "-w", "--stdin", f"--path={path}", stdin=reader.read(version.blob))
            cleaned[path, version] = version._replace(blob=blob)
        for path, _ in plain:
            (self._folder / path).unlink()
        return cleaned

    def _is_needed(self, path: str) -> bool:
        """Whether something is there already, or in the way, that a filter may use."""
        in_the_way = (look(self._folder / above) for above in folders_above(path))
        return bool(look(self._folder / path)) or any(found and not stat.S_ISDIR(found.st_mode) for found in in_the_way)

    def _write(self, name: str, content: bytes) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / name).write_bytes(content)

    def _ready(self, names: set[str]) -> Git:
        """Git would store a file as it is if a filter that is not `required` failed."""
        git, root = self._git.setting({f"filter.{name}.required": "true" for name in names}), self._repo.root
        for name in names:
            words = _words(self._commands[name])
            for file in _project_files(words, git.env.get("PATH", ""), root):
                self._provide(name, file, is_relative=str(file.relative_to(root)) in map(os.path.normpath, words))
                if file.parent.name in ("bin", ".bin"):
                    git = git.using(PATH=f"{git.env['PATH']}{os.pathsep}{file.parent}")
        return git

    def _provide(self, name: str, file: Path, *, is_relative: bool) -> None:
        """Code of the project's that a filter runs: from before the work if we have that, else unchanged since."""
        repo, path = self._repo, str(file.relative_to(self._repo.root))
        if is_relative and not repo.git.attempt("cat-file", "-e", f"{self._origin}:{path}")[0]:
            git = repo.git.within(self._folder).using(GIT_INDEX_FILE=str(self._folder.with_name("index")))
            git.run("read-tree", self._origin)
            git.attempt("checkout-index", "--all", "--quiet")  # It skips the attributes, which are there already.
            return
        installed = next((above for above in folders_above(path) if made_for(repo.root / above, ignored=False)), None)
        since = self._reach.commands_since
        is_exposed = (
            installed and since and changed_during(repo.root / installed, [range(int(since * 1e9), time.time_ns())])
        )
        if path in self._reach.files or is_exposed:
            raise UserError(f"The filter `{name}` runs {path}, which an agent may have changed. Nothing was committed.")
        if is_relative and not look(link := self._folder / (installed or path)):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(repo.root / (installed or path))


def _words(command: str) -> list[str]:
    with suppress(ValueError):
        return [word.removeprefix("$(git rev-parse --show-toplevel)/") for word in shlex.split(command)]
    return command.split()


def _project_files(words: list[str], search_path: str, root: Path) -> list[Path]:
    """Those that a command names. A program that is nowhere else may be in the project's environment."""
    named = [Path(os.path.normpath(root / word)) for word in words]
    if words and "/" not in words[0] and not shutil.which(words[0], path=trusted_path(search_path, root)):
        named += [root / folder / words[0] for folder in (".venv/bin", "venv/bin", "node_modules/.bin")]
    return [file for file in named if root in file.parents and os.path.isfile(file)]  # noqa: PTH113 (it cannot raise)
