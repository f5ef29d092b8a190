"""What a task's expressions and commands are given, and what its expressions come to."""

import json
import re
from functools import partial
from typing import Any

from pydantic import JsonValue

from teams_tui.rules.graph.cel import Expression, condition, filled, in_words
from teams_tui.rules.graph.state import Run, Task, ancestors
from teams_tui.rules.graph.templates import TASK_FIELDS, Place, texts_of
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.paths import normal_path
from teams_tui.schema.plan import TaskPlan
from teams_tui.schema.truncation import cut, fits

_WHOLE_INPUT = re.compile(r'bash -c "\$(INPUT_\w+)"')


def _templates(task: Task) -> list[tuple[Place, str]]:
    """A task with `forEach` leaves its own to its items."""
    is_expanded = task.part == "item" or (task.job.resolved.plan.inputs and task.kind != "each")
    return list(texts_of(task.written)) if is_expanded and not task.is_derived else []


def _given_commands(task: Task) -> dict[str, JsonValue]:
    """One that only runs an input is that input, for agents to read and for the user to approve."""
    plan, variables = task.written, variables_of(task.job)
    commands = {"run": plan.run, "verify": plan.verify} if variables and task.kind != "each" else {}
    names = {key: whole[1] for key, command in commands.items() if (whole := _WHOLE_INPUT.fullmatch(command or ""))}
    return {key: variables[name] for key, name in names.items() if variables.get(name, "").strip()}


def is_undecided(task: Task) -> bool:
    return bool(task.written.when or _templates(task) or _given_commands(task))


def holds(task: Task) -> bool:
    """Whether its `when` does. One that names the item is for each item to evaluate."""
    if not task.written.when:
        return True
    asked = condition(task.written.when)
    if task.kind == "each" and "item" in asked.names:
        return True
    if not isinstance(value := value_for(task, asked), bool):
        raise UserError(f"`{asked.source}` gives {cut(json.dumps(value), 100, '…')}, and not true or false")
    return value


def filled_fields(task: Task) -> dict[str, JsonValue]:
    templates = _templates(task)
    fields = task.written.model_dump(mode="json", by_alias=False, include={str(place[0]) for place, _ in templates})
    for (*outer, last), template in templates:
        text = filled(template, partial(value_for, task))
        if not fits(text, MESSAGE_BYTES) or "\0" in text or not text.strip():
            raise UserError(f"its `{(*outer, last)[0]}` would be empty, over 1 MB or hold a NUL")
        holder: Any = fields
        for step in outer:
            holder = holder[step]
        holder[last] = _path(text) if outer == ["paths"] else text
    return fields | _given_commands(task)


def _path(text: str) -> str:
    try:
        return normal_path(text)
    except ValueError as error:
        raise UserError(f"the path `{cut(text, 200, '…')}` {error}") from None


def with_fields(plan: TaskPlan, fields: dict[str, JsonValue]) -> TaskPlan:
    given = TaskPlan.model_validate({"id": "filled", **fields})
    return plan.model_copy(update={name: getattr(given, name) for name in fields})


def value_for(task: Task, asked: Expression) -> Any:
    """It is given no more than it names, since a result can be large and there can be thousands of items."""
    variables: dict[str, Any] = {"inputs": task.job.resolved.inputs} if "inputs" in asked.names else {}
    variables |= {"item": task.item} if "item" in asked.names else {}
    for _, *path in (path for path in asked.paths if path[0] == "tasks"):
        named = [task.job.tasks[path[0]]] if path else [each for each in ancestors(task) if not each.parent]
        for source in named:
            known = variables.setdefault("tasks", {}).setdefault(source.id, {})
            known |= {name: getattr(source, ours) for name, ours in TASK_FIELDS.items() if path[1:2] in ([], [name])}
    for id, known in variables.get("tasks", {}).items():
        if isinstance(data := known.get("data"), dict) and (keys := _keys_used(asked, id)) is not None:
            known["data"] = {key: data[key] for key in keys if key in data}
    return asked.value(variables)


def _keys_used(asked: Expression, id: str) -> set[str] | None:
    """Of a task's data. None if the whole of it is used."""
    uses = [path for path in asked.paths if path[:3] == ("tasks", id, "data")[: len(path)]]
    return {path[3] for path in uses} if all(len(path) > 3 and "\\" not in path[3] for path in uses) else None


def variables_of(owner: Task | Run) -> dict[str, str]:
    """For its commands."""
    run = owner.job if isinstance(owner, Task) else owner
    variables = {f"INPUT_{name.upper()}": value for name, value in run.resolved.inputs.items()}
    return variables | ({"ITEM": in_words(owner.item)} if isinstance(owner, Task) and owner.is_item else {})


def upstream_of(task: Task) -> str:
    sources = () if task.is_derived else task.sources
    return json.dumps(
        {source.id: {name: getattr(source, ours) for name, ours in TASK_FIELDS.items()} for source in sources}
    )
