"""Making, comparing and merging commits. Nothing here touches a file."""

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from teams_tui.workspace.git.command import Git, shown, unpack
from teams_tui.workspace.git.objects import Version

_NO_FILE = ("000000", "160000")
# Our merges label each side with its commit id, which tells their markers from a file that is about markers.
_MARKER = "^(<{3,}|>{3,}) [0-9a-f]{40}"
# Where one side has a file and the other a folder, git sets the file aside under this suffix.
_SET_ASIDE = re.compile(r"~[0-9a-f]{40,}$")
DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


@dataclass(frozen=True)
class Merge:
    commit: str
    conflicts: tuple[str, ...] = ()
    # Git's account of each conflict. It is the only sign of those that have no markers: binary, or changed and deleted.
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileChange:
    path: str
    added: int
    removed: int
    binary: bool
    renamed_from: str | None = None


class Edit(NamedTuple):
    """What happened, or must happen, at one path. None says that nothing is there."""

    path: str
    before: Version | None
    after: Version | None


def commit_tree(git: Git, tree: str, message: str, *parents: str | None) -> str:
    links = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
    text = message.replace("\0", "").encode(errors="replace")
    return git.text("commit-tree", "--no-gpg-sign", *links, tree, stdin=text + b"\n")


def tree_of(git: Git, commit: str) -> str:
    return git.text("rev-parse", "--verify", f"{commit}^{{tree}}")


def descends(git: Git, commit: str, ancestor: str) -> bool:
    return git.attempt("merge-base", "--is-ancestor", ancestor, commit)[0] == 0


def contains(git: Git, commit: str, other: str) -> bool:
    """Whether it has the other's changes, merged, rebased or squashed."""
    if descends(git, commit, other):
        return True
    status, tree, _ = git.attempt("merge-tree", "--write-tree", commit, other)
    return not status and tree.decode().strip() == tree_of(git, commit)


def paths_in(git: Git, commit: str) -> list[str]:
    return git.names("ls-tree", "-r", "-z", "--name-only", commit)


def edits(git: Git, old: str, new: str) -> list[Edit]:
    fields = git.names(*DIFF, "-z", "--no-renames", old, new, "--")
    return [edit for header, path in zip(fields[::2], fields[1::2], strict=True) if (edit := _edit(header, path))]


def edits_of_each(git: Git, pairs: Sequence[tuple[str, str]]) -> list[list[Edit]]:
    """For any number of old and new commits, with one process."""
    asked = "".join(f"{new} {old}\n" for old, new in pairs).encode()
    fields = iter(git.names(*DIFF, "-z", "--no-renames", "--stdin", "--always", stdin=asked) if pairs else ())
    found: list[list[Edit]] = []
    for field in fields:
        if not field.startswith(":"):
            found.append([])
        elif edit := _edit(field, next(fields)):
            found[-1].append(edit)
    return found


def files_in(git: Git, commit: str) -> dict[str, Version]:
    """A submodule has the mode that git gives it."""
    entries = (record.partition("\t") for record in git.names("ls-tree", "-r", "-z", commit))
    return {path: Version(int(about[:6], 8), about.rpartition(" ")[2]) for about, _, path in entries}


def _edit(header: str, path: str) -> Edit | None:
    old_mode, new_mode, old_blob, new_blob, _ = header.removeprefix(":").split()
    edit = Edit(path, _version(old_mode, old_blob), _version(new_mode, new_blob))
    return edit if edit.before or edit.after else None


def _version(mode: str, blob: str) -> Version | None:
    return None if mode in _NO_FILE else Version(int(mode, 8), blob)


def patch(git: Git, base: str, commit: str) -> bytes:
    return git.run(*DIFF, "--patch", "--binary", "--find-renames", base, commit, "--")


def changes(git: Git, base: str, commit: str) -> list[FileChange]:
    fields = iter(git.names(*DIFF, "-z", "--numstat", "--find-renames", base, commit, "--"))
    found = []
    for record in fields:
        added, removed, path = record.split("\t", 2)
        source, path = (None, path) if path else (shown(next(fields)), next(fields))
        counts = (0, 0) if added == "-" else (int(added), int(removed))
        found.append(FileChange(shown(path), *counts, binary=added == "-", renamed_from=source))
    return found


def merge(git: Git, commits: Sequence[str]) -> Merge:
    # A commit that another one builds on would only bring back conflicts that were resolved since.
    tips = git.text("merge-base", "--independent", *commits).split()
    first, *others = sorted(tips, key=lambda tip: commits.index(tip) if tip in commits else len(commits))
    merged = Merge(first)
    for other in others:
        pair = _merge_pair(git, merged.commit, other)
        conflicts = tuple(sorted({*merged.conflicts, *pair.conflicts}))
        merged = Merge(pair.commit, conflicts, merged.details + pair.details)
    return merged


def merge_texts(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if they conflict, or are not text."""
    with tempfile.TemporaryDirectory(prefix="teams-tui-") as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, content in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(content)
        status, merged, _ = git.attempt("merge-file", "-p", *map(str, files))
    return None if status else merged


def replay(git: Git, base: str, commit: str, onto: str) -> Merge:
    """The changes from `base` to `commit` merged into the tree `onto`, however the three are related."""
    ours, theirs = (commit_tree(git, f"{side}^{{tree}}", "One side of a merge", base) for side in (onto, commit))
    merged = _merge_pair(git, ours, theirs)
    return Merge(merged.commit, tuple(_SET_ASIDE.sub("", name) for name in merged.conflicts))


def unresolved(git: Git, commit: str, files: Collection[str]) -> list[str]:
    found = git.names("grep", "-z", "-l", "--text", "--no-color", "-E", _MARKER, commit, "--", ok=(0, 1))
    marked = {shown(name.removeprefix(f"{commit}:")) for name in found}
    if any(map(_SET_ASIDE.search, files)):
        marked.update(map(shown, filter(_SET_ASIDE.search, paths_in(git, commit))))
    return [name for name in files if name in marked]


def _merge_pair(git: Git, ours: str, theirs: str) -> Merge:
    options = ("--write-tree", "-z", "--name-only", "--allow-unrelated-histories")
    status, output, complaints = git.attempt("merge-tree", *options, ours, theirs)
    if status not in (0, 1) or not output:
        raise git.failure("merge-tree", complaints)
    listing, _, messages = output.partition(b"\0\0")
    tree, *conflicts = os.fsdecode(listing).removesuffix("\0").split("\0")
    fields, details = iter(unpack(messages)), []
    for count in fields:
        *_, kind, message = (next(fields) for _ in range(int(count) + 2))
        if kind.startswith("CONFLICT"):
            details.append(shown(message.strip()))
    return Merge(commit_tree(git, tree, "Merge", ours, theirs), tuple(map(shown, conflicts)), tuple(details))
