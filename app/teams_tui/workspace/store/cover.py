"""How much of each folder the store looks at."""

import shutil
import tempfile
import weakref
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path

from teams_tui.workspace.disk import folders_holding
from teams_tui.workspace.folder_kinds import (
    IGNORED_DATA,
    SMALL_FILE_BYTES,
    UNTRACKED_DATA,
    FolderKind,
    IgnoredBudget,
    exceeds,
    is_by_product,
    made_for,
)
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.git.ignoring import IgnoreRules, freeze_rules
from teams_tui.workspace.git.listing import alone, visible_files


class Cover(StrEnum):
    FILES = "files"
    """Its files are copied."""
    COUNT = "count"
    """Large data: the entries of each folder are counted, so that a removal can be named."""
    NAME = "name"
    """Dependencies and builds: only the removal of what lies right in it is named."""
    NOTHING = "nothing"


class Coverage:
    """Decides by what git tracked and ignored when it was made, which is when an agent begins."""

    def __init__(self, root: Path, our_folders: Collection[Path]) -> None:
        self._root = root
        self._ours = {str(folder.relative_to(root)) for folder in our_folders if folder.is_relative_to(root)}
        self._small: set[tuple[str, bool]] = set()
        self._budget = IgnoredBudget()
        self.is_new = True
        """Until its first scan, which also decides again about the folders that were left out."""
        git, checkout = git_for(root), Checkout.find(root)
        # A .gitignore file counts even if it ignores itself.
        query = ("ls-files", "-z", "--others", "--exclude-standard", "--exclude=!.gitignore", "--", "*.gitignore")
        with alone(git) as lone:
            tracked = visible_files(git).tracked
            untracked = (git if checkout else lone).names(*query)
        self._tracked = folders_holding(tracked)
        folder = Path(tempfile.mkdtemp(prefix="teams-tui-"))
        self.discard = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        rule_files = [name for name in tracked if name.endswith(".gitignore")] + untracked
        freeze_rules(root, rule_files, checkout.excludes() if checkout else b"", folder)
        self.rules = IgnoreRules(git, folder)

    def of_folder(self, path: str) -> Cover:
        if path in self._ours:
            return Cover.NOTHING
        if not path or path in self._tracked:
            return Cover.FILES
        ignored = self.rules.ignores(f"{path}/")
        if made := made_for(self._root / path, ignored=ignored):
            return Cover.NOTHING if made is FolderKind.CACHE else Cover.NAME
        is_part_of_small = (path.rpartition("/")[0], ignored) in self._small
        if not is_part_of_small and exceeds(
            self._root / path, *(IGNORED_DATA if ignored else UNTRACKED_DATA), own=True
        ):
            return Cover.COUNT
        self._small.add((path, ignored))
        return Cover.FILES

    def copies(self, path: str, size: int) -> bool:
        is_bounded = size > SMALL_FILE_BYTES and self.rules.ignores(path)
        return not is_bounded or self._budget.takes(path, size)

    def leaves_out(self, path: str) -> bool:
        return is_by_product(path.rpartition("/")[2]) and self.rules.ignores(path)

    def end_scan(self) -> None:
        self.is_new = False
        self._small.clear()
        self._budget = IgnoredBudget()
        self.rules.close()
