"""What in a project is run outside the sandbox, by git or by us, and so must not be changed inside it."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import is_folder
from teams_tui.workspace.folder_kinds import made_for
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.git.listing import gitlinks, ignored_entries, untracked_entries
from teams_tui.workspace.sandbox.policy import links_on_the_way, real

_NAMES_A_COMMAND = re.compile(
    r"(filter|diff|difftool|merge|mergetool|hook|gpg|credential|pager|alias|sequence|interactive|lfs|trailer)\..*"
    r"|core\.(fsmonitor|sshcommand|editor|pager|askpass|gitproxy|alternaterefscommand)|remote\..*pack|submodule\..*update"
)
_INCLUDES = re.compile(r"include(if\..*)?\.path")
# The user runs these without a thought, and an active environment's folder comes first on their PATH.
_SHADOWED = ("git", "git-lfs", "gh", "glab", "ssh", "gpg", "sudo", "sh", "bash", "env", "docker", "podman", "teams-tui")


def own_code(project: Path) -> list[Path]:
    """Where teams-tui itself is installed in the project."""
    places = {real(sys.prefix), real(sys.base_prefix), real(Path(__file__).parents[2])}
    return sorted(place for place in places if project in place.parents)


def protected_paths(project: Path, checkout: Checkout | None, search_path: str, programs: Iterable[str]) -> list[Path]:
    """Some may not exist yet. Blocks."""
    folders = [Path(entry) for entry in search_path.split(os.pathsep) if entry.startswith("/")]
    folders += [project / ".venv/bin", project / "venv/bin", project / "node_modules/.bin"]
    named = [folder / name for folder in folders if real(folder).is_relative_to(project) for name in _SHADOWED]
    named += [file for program in programs if (file := project / program).is_file()]
    named += _run_by_git(checkout) if checkout else ()
    named += _nested_histories(project)
    paths = {place for path in named for place in (real(path), *map(Path, links_on_the_way(path)))}
    inside = {path for path in paths if project in path.parents and not path.is_relative_to(project / ".git")}
    return sorted(path for path in inside if inside.isdisjoint(path.parents))


def _nested_histories(project: Path) -> list[Path]:
    """Of the clones that people keep inside a project, ignored or not. Undo has no copy of them."""
    with suppress(UserError):  # There is no git.
        git = git_for(project)
        folders = [name for name in (*untracked_entries(git), *ignored_entries(git)) if name.endswith("/")]
        own = (project / name for name in folders if not made_for(project / name, ignored=False))
        return [folder / ".git" for folder in own if is_folder(folder / ".git")]
    return []


def _run_by_git(checkout: Checkout) -> Iterator[Path]:
    root, hooks = checkout.root, checkout.common_dir / "hooks"
    for origin, key, value in checkout.settings():
        yield root / origin
        if key == "core.hookspath":
            yield (hooks := root / os.path.expanduser(value))  # noqa: PTH111 (Path.expanduser can raise)
        elif _INCLUDES.fullmatch(key):
            yield (root / origin).parent / os.path.expanduser(value)  # noqa: PTH111
        elif _NAMES_A_COMMAND.fullmatch(key) and (value.startswith("!") or not key.startswith("alias.")):
            with suppress(ValueError, OSError):
                words = [
                    word.removeprefix("$(git rev-parse --show-toplevel)/") for word in shlex.split(value.lstrip("!"))
                ]
                yield from (root / word for word in words if (root / word).is_file())
    # A hook is often a link to a script that is checked in.
    yield from (hook for hook in hooks.glob("*") if hook.is_symlink())
    yield from _submodule_pointers(checkout, root)


def _submodule_pointers(checkout: Checkout, folder: Path) -> Iterator[Path]:
    """`git status` runs git in each submodule, under whatever config its `.git` leads to."""
    for name in gitlinks(checkout.git.at(folder)):
        yield folder / name / ".git"
        if (folder / name / ".git").exists():
            yield from _submodule_pointers(checkout, folder / name)
