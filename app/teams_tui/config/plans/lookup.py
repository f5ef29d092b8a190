"""From what a user calls a plan to its file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from teams_tui.config.context import Context
from teams_tui.config.home import expand
from teams_tui.config.parsing.document import Document
from teams_tui.config.plans.file import read_plan

_SUFFIXES = (".yaml", ".yml", ".json")

Plan: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""A file, a plan's name, or what a file would hold."""


def load_plan(plan: Plan, context: Context) -> Document:
    if isinstance(plan, str | os.PathLike):
        return read_plan(find_plan(os.fspath(plan), context))
    return Document.of(dict(plan) if isinstance(plan, Mapping) else plan)


def find_plan(name: str, context: Context) -> Path:
    """A file, or else a name in the project's `.teams/plans` or the user's `plans`. Reading says if it is neither."""
    path = expand(name, context.environ)
    # Problems name a file as it was typed, where that can be opened.
    path = path if os.path.realpath(os.curdir) == str(context.cwd) else context.cwd / path
    folders = () if "/" in name else (context.project / ".teams/plans", context.home.settings / "plans")
    named = (folder / f"{name}{suffix}" for folder in folders for suffix in _SUFFIXES)
    if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112 (these do not raise)
        return path
    return next(filter(os.path.isfile, named), path)
