"""The rules of a plan that reach beyond one field: ids, dependencies and paths."""

import re
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from teams_tui.config.parsing.document import Location
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import did_you_mean, quoted
from teams_tui.rules.graph.kinds.table import TASK_KINDS
from teams_tui.schema.plan import TaskPlan
from teams_tui.schema.printable import CONTROL

_MAX_CYCLES = 10
_MAX_PATH = 4096


def check_names(findings: Findings, section: str, key: str, names: Sequence[str], reserved: Collection[str]) -> None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        at = (section, index, key)
        if findings.spoiled(*at):
            continue
        if name.lower() in reserved:
            findings.add_within(at, f"The {key} {quoted(name)} is reserved. Choose another.")
        elif name in seen:
            findings.add_within(at, f"The {key} {quoted(name)} is used more than once.")
        seen.add(name)


def check_graph(findings: Findings, tasks: Sequence[TaskPlan]) -> None:
    places = {task.id: index for index, task in enumerate(tasks)}
    graph: dict[str, list[str]] = {}
    for index, task in enumerate(tasks):
        graph[task.id] = [name for name in task.depends_on if name in places]
        for position, name in enumerate(task.depends_on):
            if name not in places:
                hint = "" if findings.has_many else did_you_mean(name, places)
                if "," in name:
                    hint = " Write several as a list: [a, b]."
                message = f"It depends on {quoted(name)}, which is no task of this run.{hint}"
                findings.add_within(("tasks", index, "dependsOn", position), message)
    for _ in range(_MAX_CYCLES):
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle: list[str] = error.args[1][::-1]
        shown = cycle if len(cycle) <= 20 else [*cycle[:10], f"({len(cycle) - 15:,} more)", *cycle[-5:]]
        message = f"The dependencies form a cycle, in which each waits for the next: {' → '.join(shown)}."
        findings.add(("tasks", places[cycle[0]], "dependsOn"), message)
        graph.update({name: [] for name in cycle})


def check_kind(findings: Findings, task: TaskPlan, at: Location) -> None:
    kinds = {kind.field: kind for kind in TASK_KINDS.values() if kind.field}
    given = [field for field, kind in kinds.items() if kind.matches(task)]
    if len(given) > 1:
        findings.add_within((*at, given[1]), f"It has both `{given[0]}` and `{given[1]}`. Keep one, or make two tasks.")
    elif given and task.verify and not kinds[given[0]].has_agent:
        findings.add_within(
            (*at, "verify"), f"`verify` checks an agent's work. Add the command to `{given[0]}` instead."
        )
    elif not given and not any(findings.spoiled(*at, field) for field in kinds):
        findings.add_within(at, f"It needs {', or '.join(kind.field_in_words for kind in kinds.values())}.")


def normal_paths(findings: Findings, task: TaskPlan, at: Location) -> tuple[str, ...]:
    """The task's paths with forward slashes, and without a leading `./` or a trailing slash."""
    good: list[tuple[list[str], int]] = []
    for position, written in enumerate(task.paths):
        slashed = written.strip().replace("\\", "/")
        path = slashed.removeprefix("./").rstrip("/") or "."
        if fault := _path_fault(slashed, path):
            findings.add_within((*at, "paths", position), f"The path {quoted(written)} {fault}.")
        else:
            good.append(([] if path == "." else path.split("/"), position))
    # Sorted, whatever lies inside a path comes directly after it.
    outer: list[str] | None = None
    for parts, position in sorted(good):
        if outer is not None and parts[: len(outer)] == outer:
            covered, covering = quoted(task.paths[position]), quoted("/".join(outer) or ".")
            findings.add_within((*at, "paths", position), f"The path {covered} is covered by {covering}. Keep one.")
        else:
            outer = parts
    return tuple("/".join(parts) or "." for parts, _ in good)


def _path_fault(slashed: str, path: str) -> str | None:
    if re.match(r"/|~(/|$)|[A-Za-z]:", slashed):
        return "is absolute; write it relative to the run's folder"
    if len(path) > _MAX_PATH or CONTROL.search(path):
        return f"holds a control character or is longer than {_MAX_PATH:,} characters"
    if re.search(r"[*?\[\]{}]", path):
        return "holds one of *?[]{}; name a file or a folder, not a pattern"
    if path != "." and {"", ".", ".."} & set(path.split("/")):
        return "has an empty, `.` or `..` part; write it straight down from the run's folder"
    return None
