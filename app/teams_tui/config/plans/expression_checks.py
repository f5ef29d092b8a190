"""What is wrong with a plan's inputs and expressions, as far as that shows before it runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic.alias_generators import to_camel

from teams_tui.config.parsing.document import Location
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import quoted, unknown
from teams_tui.rules.graph.cel import OPENING, Expression, condition, filled, pieces
from teams_tui.rules.graph.templates import TASK_FIELDS, texts_of
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import VARIABLE_BYTES
from teams_tui.schema.plan import RunPlan, TaskPlan
from teams_tui.schema.truncation import cut, fits

_IN_A_COMMAND = "`${{ }}` is not filled in in a command, where a text could become code. "
_IN_A_COMMAND += 'Use "$INPUT_NAME", "$ITEM" or the file "$UPSTREAM".'


def values_of_inputs(
    findings: Findings, plan: RunPlan, given: Mapping[str, str], *, are_needed: bool
) -> dict[str, str]:
    values = {name: each.default for name, each in plan.inputs.items() if each.default is not None} | dict(given)
    for name in plan.inputs:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            findings.add(("inputs", name), f"The input {quoted(name)} needs a name of letters, digits and `_`.")
        elif sum(name.upper() == other.upper() for other in plan.inputs) > 1:
            findings.add(("inputs", name), f"Two inputs would both be `$INPUT_{name.upper()}`.")
        elif are_needed and plan.inputs[name].default is None and not values.get(name, "").strip():
            about = f" ({plan.inputs[name].description})" if plan.inputs[name].description else ""
            findings.add(("inputs", name), f"The input `{name}` is missing{about}. Give it with --input {name}=TEXT.")
    for name, value in values.items():
        if name not in plan.inputs and not findings.spoiled("inputs"):
            findings.add(
                ("inputs",), unknown("input", name, plan.inputs) if plan.inputs else "This plan has no inputs."
            )
        elif not fits(value, VARIABLE_BYTES):
            findings.add(("inputs", name), f"The input `{name}` is over 100 KiB. Put it in a file, and name that.")
    return values


def check_expressions(findings: Findings, plan: RunPlan, tasks: Sequence[TaskPlan]) -> None:
    for key, command in (("setup", plan.setup), ("verify", plan.verify)):
        if plan.inputs and command and OPENING in command:
            findings.add((key,), _IN_A_COMMAND)
    by_id = {task.id: task for task in tasks}
    for index, task in enumerate(tasks):
        if plan.inputs or task.when or task.for_each is not None:
            for place, problem in _Checker(plan, by_id, task).problems():
                findings.add_within(("tasks", index, *place), problem)


class _Checker:
    def __init__(self, plan: RunPlan, tasks: Mapping[str, TaskPlan], task: TaskPlan) -> None:
        self._plan, self._tasks, self._task = plan, tasks, task

    def problems(self) -> Iterator[tuple[Location, str]]:
        task = self._task
        sources = {("when",): task.when, ("forEach",): task.for_each}
        texts: dict[Location, str] = {place: text for place, text in sources.items() if isinstance(text, str)}
        if self._plan.inputs or task.for_each is not None:
            texts |= {
                tuple(to_camel(at) if isinstance(at, str) else at for at in place): t for place, t in texts_of(task)
            }
            commands = {"run": task.run, "verify": task.verify}
            yield from (((key,), _IN_A_COMMAND) for key, command in commands.items() if OPENING in (command or ""))
            plain = {"model": task.model, "options": task.options, "crossTests": task.cross_tests}
            yield from (((key,), f"`{key}` takes no expression.") for key in plain if OPENING in str(plain[key]))
        for place, text in texts.items():
            try:
                for piece in [condition(text)] if place in sources else pieces(text):
                    if isinstance(piece, Expression):
                        self._check(piece, has_item=task.for_each is not None and place != ("forEach",))
            except UserError as error:
                yield place, str(error)

    def _check(self, expression: Expression, *, has_item: bool) -> None:
        known = ["inputs", "tasks", *["item"] * has_item]
        for name in sorted(expression.names - {*known}):
            raise UserError(f"In `{expression.source}`: {unknown('name', name, known)}")
        for name in expression.unknown_functions:
            raise UserError(f"In `{expression.source}`: CEL has no function `{name}`.")
        for name, *path in expression.paths:
            if name == "inputs" and path and path[0] not in self._plan.inputs:
                raise UserError(unknown("input", path[0], self._plan.inputs))
            if name == "tasks" and path:
                self._check_task(*path)

    def _check_task(self, id: str, field: str = "data", *inner: str) -> None:
        if id not in self._tasks:
            hyphens = " Write an id with a hyphen as tasks['ID']." if any("-" in id for id in self._tasks) else ""
            raise UserError(unknown("task", id, self._tasks) + hyphens)
        if not self._comes_after(id):
            raise UserError(f"It uses `tasks.{id}`, which does not come before it. Add that to `dependsOn` or `after`.")
        if field not in TASK_FIELDS:
            raise UserError(f"In `tasks.{id}`: {unknown('field', field, TASK_FIELDS)}")
        schema: Any = self._tasks[id].output if field == "data" and self._tasks[id].for_each is None else None
        for step in inner:
            if not isinstance(schema, dict) or not isinstance(schema.get("properties"), dict):
                return
            if step not in schema["properties"] and not (
                schema.keys() & {"patternProperties", "allOf", "anyOf", "oneOf"}
            ):
                if schema.get("additionalProperties"):
                    return
                raise UserError(f"In the `output` of {id}: {unknown('field', step, schema['properties'])}")
            schema = schema["properties"].get(step)

    def _comes_after(self, id: str) -> bool:
        seen, stack = set[str](), [self._task]
        while stack and id not in seen:
            task = stack.pop()
            new = {*task.depends_on, *task.after} - seen
            seen |= new
            stack += [self._tasks[each] for each in new if each in self._tasks]
        return id in seen


def title_of(findings: Findings, plan: RunPlan, inputs: Mapping[str, str]) -> str | None:
    if not (plan.inputs and plan.name and OPENING in plan.name):
        return None
    values = dict.fromkeys(plan.inputs, "…") | dict(inputs)
    try:
        return cut(" ".join(filled(plan.name, lambda each: each.value({"inputs": values}))[:800].split()), 120, "…")
    except UserError as error:
        findings.add(("name",), str(error))
        return None
