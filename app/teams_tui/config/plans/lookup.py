"""From what a user calls a plan to its file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from teams_tui.config.context import Context
from teams_tui.config.home import BUNDLED, expand
from teams_tui.config.parsing.document import Document
from teams_tui.config.parsing.findings import Findings, read_fields
from teams_tui.config.parsing.problems import unknown
from teams_tui.config.plans.file import read_plan
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import PlanError
from teams_tui.schema.fields import AnyText
from teams_tui.schema.listing import PlanSummary
from teams_tui.schema.plan import RunPlan

_SUFFIXES = (".yaml", ".yml", ".json")

Plan: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""A file, a plan's name, or what a file would hold."""


class _Inputs(FrozenModel):
    inputs: dict[str, AnyText]


def load_plan(plan: Plan, context: Context) -> Document:
    if isinstance(plan, str | os.PathLike):
        return read_plan(find_plan(os.fspath(plan), context))
    return Document.of(dict(plan) if isinstance(plan, Mapping) else plan)


def find_plan(name: str, context: Context) -> Path:
    """A file, or else a name among the project's, the user's or our plans. Reading says if it is neither."""
    path = expand(name, context.environ)
    # Problems name a file as it was typed, where that can be opened.
    path = path if os.path.realpath(os.curdir) == str(context.cwd) else context.cwd / path
    folders = () if "/" in name else _folders(context).values()
    named = (folder / f"{name}{suffix}" for folder in folders for suffix in _SUFFIXES)
    if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112 (these do not raise)
        return path
    return next(filter(os.path.isfile, named), path)


def _folders(context: Context) -> dict[str, Path]:
    return {
        "project": context.project / ".teams/plans",
        "user": context.home.settings / "plans",
        "bundled": BUNDLED / "plans",
    }


def _named_files(context: Context) -> dict[str, tuple[Path, str]]:
    files: dict[str, tuple[Path, str]] = {}
    for scope, folder in _folders(context).items():
        for path in (path for suffix in _SUFFIXES for path in sorted(folder.glob(f"*{suffix}"))):
            files.setdefault(path.stem, (path, scope))
    return files


def named_plans(context: Context) -> list[PlanSummary]:
    """For one that cannot be read, the problem stands in place of its description."""
    found = []
    for name, (path, scope) in _named_files(context).items():
        try:
            found.append(summary_of(path, scope))
        except PlanError as error:
            found.append(PlanSummary(name, scope, f"Cannot be used: {error}", {}, {}, str(path)))
    return found


def read_named_plan(name: str, context: Context) -> dict[str, Any]:
    """For the leader, who may name no file."""
    if name not in (files := _named_files(context)):
        raise PlanError(unknown("plan", name, files))
    if not isinstance(data := read_plan(files[name][0]).data, dict) or "tasks" not in data:
        raise PlanError(f"The plan {name} is not a run's.")
    return data


def _heading(document: Document) -> tuple[RunPlan, Findings]:
    given, findings = document.data if isinstance(document.data, dict) else {}, Findings(document)
    some = {"tasks": [{"id": "?"}]}
    heading = {"description": given.get("description") or given.get("objective"), "inputs": given.get("inputs")}
    return findings.read(RunPlan, heading | some, (), some), findings


def required_inputs(document: Document) -> dict[str, str]:
    """Each with its description."""
    return {name: each.description for name, each in _heading(document)[0].inputs.items() if each.default is None}


def read_inputs(given: Mapping[str, object]) -> dict[str, str]:
    return read_fields(_Inputs, {"inputs": dict(given)}).inputs


def summary_of(path: Path, scope: str) -> PlanSummary:
    plan, findings = _heading(document := read_plan(path))
    findings.raise_any()
    required = required_inputs(document)
    optional = {name: each.description for name, each in plan.inputs.items() if name not in required}
    return PlanSummary(path.stem, scope, plan.description or "", required, optional, str(path))
