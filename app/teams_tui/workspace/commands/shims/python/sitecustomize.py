"""Makes a package that is installed in editable mode from the user's checkout load from the worktree instead.

This folder is on the PYTHONPATH of commands in a worktree. The file runs in the project's own interpreter,
which may be much older than ours, at every start, so it imports little.
"""
# ruff: noqa: PTH110, PTH118, PTH120

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

CHECKOUT = os.path.join(os.environ.get("TEAMS_TUI_CHECKOUT", ""), "")
WORKTREE = os.path.join(os.environ.get("TEAMS_TUI_WORKTREE", ""), "")


def moved(path: str) -> str:
    real = os.path.join(os.path.realpath(path), "")
    # An environment, or a whole interpreter, may lie inside the checkout.
    prefixes = (os.path.join(os.path.realpath(prefix), "") for prefix in (sys.prefix, sys.base_prefix))
    staying = (WORKTREE, *(prefix for prefix in prefixes if not CHECKOUT.startswith(prefix)))
    if not real.startswith(CHECKOUT) or real.startswith(staying) or "/site-packages/" in real:
        return path
    return os.path.normpath(WORKTREE + real[len(CHECKOUT) :])


class WorktreeFinder:
    """Corrects the import hooks that some build back ends install in place of a path."""

    def find_spec(self, name: str, path: list[str] | None = None, target: None = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]  # type: ignore[arg-type]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or spec.origin is None or moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(moved(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r} in this worktree", name=name)
        return spec_from_file_location(name, moved(spec.origin))


def run_shadowed_sitecustomize() -> None:
    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if CHECKOUT and WORKTREE:
    sys.path[:] = map(moved, sys.path)
    sys.meta_path.insert(sys.meta_path.index(PathFinder) + 1, WorktreeFinder())  # type: ignore[arg-type]
run_shadowed_sitecustomize()
