"""The rules of a plan that reach beyond one field: ids, dependencies and paths."""

import re
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from teams_tui.config.parsing.document import Location
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import did_you_mean, quoted
from teams_tui.rules.graph.cel import OPENING
from teams_tui.rules.graph.outputs import fault_in
from teams_tui.schema.limits import MAX_TASKS
from teams_tui.schema.paths import normal_path
from teams_tui.schema.plan import WORK_FIELDS, TaskPlan

_MAX_CYCLES = 10


def check_names(
    findings: Findings, section: Location, key: str, names: Sequence[str], reserved: Collection[str]
) -> None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        at = (*section, index, key)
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
        graph[task.id] = [name for name in (*task.depends_on, *task.after) if name in places]
        for key, names, verb in (("dependsOn", task.depends_on, "depends on"), ("after", task.after, "comes after")):
            for position, name in enumerate(names):
                if name not in places:
                    hint = "" if findings.has_many else did_you_mean(name, places)
                    if "," in name:
                        hint = " Write several as a list: [a, b]."
                    message = f"It {verb} {quoted(name)}, which is no task of this run.{hint}"
                    findings.add_within(("tasks", index, key, position), message)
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
    given = [field for field in WORK_FIELDS if getattr(task, field)]
    if len(given) > 1:
        findings.add_within((*at, given[1]), f"It has both `{given[0]}` and `{given[1]}`. Keep one, or make two tasks.")
    elif not given and not any(findings.spoiled(*at, field) for field in WORK_FIELDS):
        findings.add_within(at, f"It needs {', or '.join(WORK_FIELDS.values())}.")


def check_options(findings: Findings, task: TaskPlan, at: Location, *, worktree: bool) -> None:
    """The fields that apply only beside others."""

    def refuse(key: str, message: str) -> None:
        findings.add_within((*at, key), message)

    if task.run or task.gate:
        if task.verify and not task.prompt:
            refuse(
                "verify", f"`verify` checks an agent's work.{' Add the command to `run` instead.' if task.run else ''}"
            )
        if task.review:
            refuse("review", "`review` is for the work of an agent or a team.")
    if task.best_of and (task.run or task.gate or task.team):
        refuse("bestOf", "`bestOf` is for a task with a `prompt`.")
    elif task.best_of and task.access == "write" and not worktree:
        refuse("bestOf", "Rivals that write need worktrees of their own. Give the run `worktree: true`.")
    for key, value in (("crossTests", task.cross_tests), ("judge", task.judge)):
        if value and not task.best_of and not findings.spoiled(*at, "bestOf"):
            refuse(key, f"`{key}` applies only with `bestOf`.")
    if task.cross_tests and not (task.verify and task.access == "write"):
        refuse("crossTests", "`crossTests` needs `access: write`, and a `verify` that runs the tests.")
    if task.options and not task.gate:
        refuse("options", "`options` applies only with `gate`.")
    elif len({option.lower() for option in task.options}) < len(task.options):
        refuse("options", "`options` holds one twice.")
    if task.output is not None and (task.gate or task.team):
        refuse("output", "`output` is for a task with a `prompt` or a command to `run`.")
    elif task.output is not None and (fault := fault_in(task.output)):
        refuse("output", f"`output` is not a JSON Schema: {fault}.")


def check_size(findings: Findings, tasks: Sequence[TaskPlan]) -> None:
    """With the items and rivals that are known already. Their ids are their task's, a dot and a name."""
    total, stems = len(tasks), {task.id for task in tasks if task.for_each is not None or task.best_of or task.review}
    for index, task in enumerate(tasks if stems else ()):
        items = len(task.for_each) if isinstance(task.for_each, tuple) else 0
        total += items + max(items, 1) * len(task.best_of)
        if stem := next(
            (task.id[:at] for at, sign in enumerate(task.id) if sign == "." and task.id[:at] in stems), None
        ):
            findings.add_within(
                ("tasks", index, "id"), f"Ids that start with `{stem}.` are for the parts of that task."
            )
    if total > MAX_TASKS:
        findings.add(("tasks",), f"With its items and rivals it has {total:,} tasks, and may have {MAX_TASKS:,}.")


def start_of(path: str) -> str:
    """Up to its first expression, with a stand-in for what that gives."""
    return f"{path.partition(OPENING)[0]}_"


def normal_paths(findings: Findings, task: TaskPlan, at: Location, *, is_expanded: bool) -> tuple[str, ...]:
    """One with an expression stays as it is, until that is filled in."""
    good: list[tuple[list[str], int]] = []
    later: list[str] = []
    for position, written in enumerate(task.paths):
        try:
            if is_expanded and OPENING in written:
                normal_path(start_of(written))
                later.append(written)
            elif re.search(r"[*?\[\]{}]", path := normal_path(written)):
                raise ValueError("holds one of *?[]{}; name a file or a folder, not a pattern")
            else:
                good.append(([] if path == "." else path.split("/"), position))
        except ValueError as fault:
            findings.add_within((*at, "paths", position), f"The path {quoted(written)} {fault}.")
    # Sorted, whatever lies inside a path comes directly after it.
    outer: list[str] | None = None
    for parts, position in sorted(good):
        if outer is not None and parts[: len(outer)] == outer:
            covered, covering = quoted(task.paths[position]), quoted("/".join(outer) or ".")
            findings.add_within((*at, "paths", position), f"The path {covered} is covered by {covering}. Keep one.")
        else:
            outer = parts
    return (*("/".join(parts) or "." for parts, _ in good), *later)
