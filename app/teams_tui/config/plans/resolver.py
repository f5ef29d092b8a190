"""From a plan as written to one that can start, or to everything that is wrong with it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from pydantic.alias_generators import to_snake

from teams_tui.config.agents.catalog import load_catalog
from teams_tui.config.home import Home, expand, project_root
from teams_tui.config.models.default import with_defaults
from teams_tui.config.models.providers import Models
from teams_tui.config.parsing.document import Document
from teams_tui.config.parsing.findings import Findings, M
from teams_tui.config.parsing.problems import quoted, unknown
from teams_tui.config.plans.agent_chooser import AgentChooser, Defaults
from teams_tui.config.plans.checks import check_graph, check_names, check_size, start_of
from teams_tui.config.plans.expression_checks import check_expressions, title_of, values_of_inputs
from teams_tui.config.plans.filling import filled_task, filled_team
from teams_tui.config.project_defaults import described, load_defaults
from teams_tui.rules.graph.cel import OPENING
from teams_tui.schema.errors import PlanError, Problem, UserError
from teams_tui.schema.limits import MAX_MEMBERS, MAX_TASKS
from teams_tui.schema.model_choice import CHATGPT, ENGINES, NO_CHOICE, ModelChoice
from teams_tui.schema.paths import normal_path
from teams_tui.schema.plan import (
    INTEGRATION,
    MAX_EPHEMERAL_AGENTS,
    MIN_MEMBERS,
    SUMMARY,
    THIRTY_MINUTES_MS,
    EphemeralAgent,
    MemberPlan,
    Resolved,
    ResolvedRun,
    ResolvedTeam,
    RunPlan,
    TaskPlan,
    TeamPlan,
)
from teams_tui.schema.roles import ALL_TOOLS, Role
from teams_tui.schema.settings import ProjectDefaults, Settings

Plan = TypeVar("Plan", RunPlan, TeamPlan)

_NONE: Mapping[str, str] = {}
# Stand-ins for required fields that are bad, or that are read apart. None is left in a plan that resolves.
_SOME_ID = {"id": "?"}
_RUN = {"tasks": [_SOME_ID]}
_TEAM = {"objective": "?", "members": [_SOME_ID] * MIN_MEMBERS}


class Resolver:
    """`choice` is the session's. What it leaves open comes from the settings."""

    def __init__(
        self,
        cwd: Path,
        home: Home,
        environ: Mapping[str, str],
        settings: Settings,
        choice: ModelChoice,
        *,
        need_models: bool = True,
    ) -> None:
        self._cwd = cwd.resolve()
        self._home = home
        self._environ = environ
        choice, engines = with_defaults(choice, settings), frozenset((*ENGINES, *settings.engines))
        if choice.engine_name not in engines:
            raise UserError(unknown("engine", choice.engine_name, engines))
        self._defaults = Defaults(choice, engines, Models(settings, environ), need_models)

    def resolve(self, document: Document, inputs: Mapping[str, str] = _NONE) -> Resolved:
        data = _mapping(document)
        if "tasks" in data or not ("members" in data or "objective" in data):
            return self.run(document, inputs)
        if inputs:
            raise PlanError.of([Problem(document.source, "A team's plan has no inputs. Make it a task's `team`.")])
        return self.team(document)

    def run(self, document: Document, inputs: Mapping[str, str] = _NONE) -> ResolvedRun:
        data, findings = _mapping(document), Findings(document)
        tasks = _entries(findings, data, "tasks", TaskPlan, _SOME_ID, (1, MAX_TASKS))
        some_agent = {"name": "?", "prompt": "?"}
        inline = _entries(findings, data, "ephemeralAgents", EphemeralAgent, some_agent, (0, MAX_EPHEMERAL_AGENTS))
        plan = findings.read(RunPlan, _without(data, "tasks", "ephemeralAgents") | _RUN, (), _RUN)
        check_names(findings, ("tasks",), "id", [task.id for task in tasks], [INTEGRATION, SUMMARY])
        check_names(findings, ("ephemeralAgents",), "name", [agent.name for agent in inline], [SUMMARY])
        check_graph(findings, tasks)
        check_size(findings, tasks)
        check_expressions(findings, plan, tasks)
        values = values_of_inputs(findings, plan, inputs, are_needed=self._defaults.need_models)
        title = title_of(findings, plan, values)

        cwd = self._folder(findings, plan.cwd)
        defaults, given = load_defaults(project_root(cwd)), (plan, tasks)
        if defaults.worktree and "worktree" not in plan.model_fields_set:
            plan = plan.model_copy(update={"worktree": True})
        _check_worktree(findings, plan.worktree, setup=plan.setup, base=plan.base)
        plan, tasks = _with_setup(plan, defaults), [_with_verify(task, defaults) for task in tasks]
        taken = _taken(defaults, plan.worktree, changed=(plan, tasks) != given)
        catalog = load_catalog(cwd, self._home, self._environ)
        catalog = replace(catalog, roles=catalog.roles | {agent.name: _role_of(agent) for agent in inline})
        chooser = AgentChooser(self._defaults, catalog, findings)
        tasks = [filled_task(findings, chooser, plan, task, ("tasks", index)) for index, task in enumerate(tasks)]
        summary, integration = _summary(chooser, plan, tasks), _integration(chooser, plan, tasks)
        notices = chooser.finish()
        filled = {"tasks": tuple(tasks), "ephemeral_agents": tuple(inline), "summarize": summary is not None}
        plan = plan.model_copy(update=filled | {"cwd": plan.cwd and str(cwd)})
        added: dict[str, Any] = {"integration": integration, "summary": summary, "inputs": values, "title": title}
        return ResolvedRun(plan=plan, cwd=str(cwd), roles=chooser.roles, notices=notices, **added, **taken)

    def team(self, document: Document) -> ResolvedTeam:
        data, findings = _mapping(document), Findings(document)
        members = _entries(findings, data, "members", MemberPlan, _SOME_ID, (MIN_MEMBERS, MAX_MEMBERS))
        plan = findings.read(TeamPlan, data | {"members": _TEAM["members"]}, (), _TEAM)
        _check_worktree(findings, plan.worktree, setup=plan.setup)
        defaults, given = load_defaults(project_root(self._cwd)), plan
        plan = _with_setup(plan, defaults)
        taken = _taken(defaults, plan.worktree, changed=plan != given)

        chooser = AgentChooser(self._defaults, load_catalog(self._cwd, self._home, self._environ), findings)
        plan = filled_team(findings, chooser, plan, members, ())
        notices = chooser.finish()
        return ResolvedTeam(plan=plan, cwd=str(self._cwd), roles=chooser.roles, notices=notices, **taken)

    def leader(self) -> tuple[Role, ModelChoice]:
        """The leader's role, and what it runs on. A role whose scope is `project` needs the user's trust."""
        catalog = load_catalog(self._cwd, self._home, self._environ)
        chooser = AgentChooser(self._defaults, catalog, Findings(Document.of({})))
        choice = chooser.choose(chooser.role("leader", ()), NO_CHOICE, ())
        chooser.finish()
        return chooser.roles["leader"], choice

    def _folder(self, findings: Findings, written: str | None) -> Path:
        folder = os.path.realpath(self._cwd / expand((written or ".").replace("\\", "/"), self._environ))
        if os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises where permission is denied
            return Path(folder)
        findings.add(("cwd",), f"`cwd` is not a folder: {quoted(written or '.')}, taken from {self._cwd}.")
        return self._cwd


def _models_of(tasks: Iterable[TaskPlan]) -> Iterator[ModelChoice]:
    return (agent.choice for task in tasks for agent in task.agents if agent.engine not in (None, CHATGPT))


def _summary(chooser: AgentChooser, plan: RunPlan, tasks: list[TaskPlan]) -> TaskPlan | None:
    first = next(_models_of(tasks), None)
    if first is None or not (len(tasks) > 1 if plan.summarize is None else plan.summarize):
        return None
    choice = chooser.choose_or(first, chooser.role(plan.summary_agent, ("summaryAgent",)), NO_CHOICE, ("summaryAgent",))
    return TaskPlan(id=SUMMARY, agent=plan.summary_agent, **dict(choice))


def _mapping(document: Document) -> dict[str, Any]:
    if isinstance(document.data, dict):
        return document.data
    found = "is empty" if document.data is None else "is not a mapping"
    message = f"The plan {found}. A run needs `tasks:`; a team needs `objective:` and `members:`."
    raise PlanError.of([Problem(document.source, message)])


def _without(data: dict[str, Any], *keys: str) -> dict[str, Any]:
    spellings = {*keys, *map(to_snake, keys)}
    return {key: value for key, value in data.items() if key not in spellings}


def _entries(
    findings: Findings, data: dict[str, Any], key: str, model: type[M], stand_ins: dict[str, str], size: tuple[int, int]
) -> list[M]:
    """The entries of a list, each read by itself, so that the rest can still be checked when one is bad."""
    least, most = size
    if key != to_snake(key) and key in data and to_snake(key) in data:
        findings.add((key,), f"`{key}` is given twice, in two spellings. Keep one.")
    entries = data.get(key, data.get(to_snake(key)))
    if not isinstance(entries, list | tuple | None):
        findings.add((key,), f"`{key}` must be a list, with a `- ` before each entry.")
        return []
    entries = entries or []
    if not least <= len(entries) <= most:
        findings.add((key,), f"`{key}` must hold {least} to {most:,} entries, and has {len(entries):,}.")
    if len(entries) > most:
        findings.raise_any()
    return [findings.read(model, entry, (key, index), stand_ins) for index, entry in enumerate(entries)]


def _check_worktree(findings: Findings, worktree: bool, **needing: str | None) -> None:
    for key, value in needing.items():
        if value and not worktree and not findings.spoiled("worktree"):
            findings.add((key,), f"`{key}` applies only with `worktree: true`.")


def _with_setup(plan: Plan, defaults: ProjectDefaults) -> Plan:
    takes_it = defaults.setup and plan.worktree and not plan.setup
    return plan.model_copy(update={"setup": defaults.setup}) if takes_it else plan


def _with_verify(task: TaskPlan, defaults: ProjectDefaults) -> TaskPlan:
    takes_it = defaults.verify and task.access == "write" and task.work in ("prompt", "team") and not task.verify
    return task.model_copy(update={"verify": defaults.verify}) if takes_it else task


def _taken(defaults: ProjectDefaults, worktree: bool, *, changed: bool) -> dict[str, Any]:
    """The fields of a resolved plan that say what it has from the project."""
    globs = defaults.copy_ignored if worktree else ()
    return {"copy_ignored": globs, "project_defaults": described(defaults) if changed or globs else None}


def _role_of(agent: EphemeralAgent) -> Role:
    return Role(
        name=agent.name,
        description=agent.description,
        prompt=agent.prompt,
        tools=ALL_TOOLS if agent.tools is None else tuple(dict.fromkeys(agent.tools)),
        scope="ephemeral",
        source="ephemeralAgents",
        **dict(agent.choice),
    )


def _integration(chooser: AgentChooser, plan: RunPlan, tasks: list[TaskPlan]) -> TaskPlan | None:
    """It may do no more than the tasks that write, and runs on the model of the first."""
    writers = [task for task in tasks if task.access == "write"]
    if not writers and not plan.verify:
        return None
    if choice := next(_models_of([*writers, *tasks]), None) if writers else None:
        chooser.role("worker", ())
    paths = {_surely_within(path) for task in writers for path in task.paths}
    outermost = sorted(path for path in paths if paths.isdisjoint(map(str, PurePosixPath(path).parents)))
    return TaskPlan(
        id=INTEGRATION,
        access="write" if writers else "read",
        paths=tuple(outermost) or (".",),
        network=all(task.network for task in writers or tasks),
        timeout_ms=max([THIRTY_MINUTES_MS, *(task.timeout_ms for task in writers)]),
        verify_retries=max((task.verify_retries for task in writers), default=0),
        **dict(choice or NO_CHOICE),
    )


def _surely_within(path: str) -> str:
    """The folder that holds a path, whatever its expression comes to."""
    return str(PurePosixPath(normal_path(start_of(path))).parent) if OPENING in path else path
