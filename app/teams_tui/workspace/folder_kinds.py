"""Telling the folders that tools fill from those that hold people's work."""

import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from teams_tui.schema.limits import KIB, MB

LARGE_FILE_BYTES = 50 * MB
SMALL_FILE_BYTES = 64 * KIB
_IGNORED_BYTES = 100 * MB
IGNORED_DATA = (2_000, math.inf)
UNTRACKED_DATA = (100_000, 1_000 * MB)
"""The number of files, and of bytes, beyond which a folder is large data."""


class FolderKind(StrEnum):
    """What a tool has made a folder for."""

    HISTORY = "history"
    DEPENDENCIES = "dependencies"
    BUILD = "build"
    CACHE = "cache"


_BY_NAME = {
    **dict.fromkeys([".git", ".hg", ".svn", ".jj"], FolderKind.HISTORY),
    "node_modules": FolderKind.DEPENDENCIES,
    **dict.fromkeys(["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"], FolderKind.CACHE),
}
# These names are people's too, so they count only where git ignores the folder. All but the hidden ones must also lie
# beside a file that describes a project: an ignored `src/build` is likelier to hold source than to be built.
_IF_IGNORED = {
    **dict.fromkeys(["vendor", "Pods", "deps", "bower_components", ".yarn", ".bundle"], FolderKind.DEPENDENCIES),
    **dict.fromkeys(
        ["build", "_build", ".build", "dist", "target", "obj", ".next", ".nuxt", ".svelte-kit"], FolderKind.BUILD
    ),
    **dict.fromkeys([".terraform", ".direnv", ".pixi", ".idea", ".vs", ".tox", ".nox"], FolderKind.BUILD),
    **dict.fromkeys(
        [".cache", ".turbo", ".gradle", ".parcel-cache", ".nyc_output", "coverage", "htmlcov"], FolderKind.CACHE
    ),
}
_MANIFEST = re.compile(
    r"(package|composer|bower|deno)\.json|(pyproject|Cargo)\.toml|setup\.(py|cfg)|pom\.xml|go\.mod|mix\.exs|pubspec\.yaml"
    r"|(Make|Gem|Pod)file|CMakeLists\.txt|(build|settings)\.(gradle(\.kts)?|sbt)|meson\.build|dune-project|.*\.\w\wproj"
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_BY_PRODUCT = re.compile(r".*\.(py[co]|o|class|tsbuildinfo|sw[nop])|\.coverage(\..*)?|\.eslintcache|\.DS_Store")


def made_for(folder: str | Path, *, ignored: bool) -> FolderKind | None:
    name = os.path.basename(folder)  # noqa: PTH119 (a Path for each folder is slow)
    if made := _BY_NAME.get(name.casefold()):
        return made
    if any(os.path.lexists(f"{folder}/{mark}") for mark in _ENVIRONMENT_MARKS):
        return FolderKind.DEPENDENCIES
    if ignored and name in _IF_IGNORED and (name.startswith(".") or _is_beside_manifest(Path(folder))):
        # The packages of a JavaScript workspace load one another from here. Other builds name the folder they ran in.
        is_package = name == "dist" and Path(folder).with_name("package.json").exists()
        return FolderKind.DEPENDENCIES if is_package else _IF_IGNORED[name]
    return FolderKind.BUILD if os.path.lexists(f"{folder}/CACHEDIR.TAG") else None


def _is_beside_manifest(folder: Path) -> bool:
    with suppress(OSError):
        return any(_MANIFEST.fullmatch(other.name) for other in folder.parent.iterdir())
    return False


class IgnoredBudget:
    """How much of the ignored files to copy: all the small ones, and of each top folder's others the first 100 MB."""

    def __init__(self) -> None:
        self._spent: Counter[str] = Counter()

    def takes(self, path: str, size: int) -> bool:
        top = path.partition("/")[0] if "/" in path else ""
        if size > SMALL_FILE_BYTES:
            if self._spent[top] + size > _IGNORED_BYTES:
                return False
            self._spent[top] += size
        return True


def is_by_product(name: str) -> bool:
    """Whether a file of this name, where git ignores it, can always be made again."""
    return bool(_BY_PRODUCT.fullmatch(name))


def exceeds(folder: str | Path, most_files: int, most_bytes: float, *, own: bool = False) -> bool:
    """Whether a folder holds more than that. It stops counting as soon as it does."""
    for entry in files_under(folder, own=own):
        most_files -= 1
        with suppress(OSError):
            most_bytes -= entry.stat(follow_symlinks=False).st_size
        if most_files < 0 or most_bytes < 0:
            return True
    return False


def files_under(folder: str | Path, *, own: bool = False) -> Iterator[os.DirEntry[str]]:
    """Everything but folders, without following links. With `own`, none from the folders that tools make."""
    waiting = [str(folder)]
    while waiting:
        try:
            entries = list(os.scandir(waiting.pop()))
        except OSError:
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif not (own and made_for(entry.path, ignored=False)):
                waiting.append(entry.path)


def changed_during(folder: Path, spans: Collection[range]) -> bool:
    """Whether a file in it last changed in one of these stretches of nanoseconds."""
    earliest = min(span.start for span in spans)
    for entry in files_under(folder, own=True):
        with suppress(OSError):
            changed = entry.stat(follow_symlinks=False).st_ctime_ns
            if changed >= earliest and any(changed in span for span in spans):
                return True
    return False


def size_of(folder: Path) -> int:
    total = 0
    for entry in files_under(folder):
        with suppress(OSError):
            total += entry.stat(follow_symlinks=False).st_size
    return total
