"""One task or team with its defaults filled in: the agents and models of itself and of all that it brings."""

from teams_tui.config.parsing.document import Location
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import unknown
from teams_tui.config.plans.agent_chooser import AgentChooser
from teams_tui.config.plans.checks import check_kind, check_names, check_options, normal_paths
from teams_tui.schema.helpers import BY_USER, HelperPlan
from teams_tui.schema.model_choice import NO_CHOICE, ModelChoice
from teams_tui.schema.plan import MemberPlan, RunPlan, TaskPlan, TeamPlan

_RESERVED_MEMBERS = ("user", "runtime", "all")


def filled_task(findings: Findings, chooser: AgentChooser, plan: RunPlan, task: TaskPlan, at: Location) -> TaskPlan:
    check_kind(findings, task, at)
    check_options(findings, task, at, worktree=plan.worktree)
    depends_on = tuple(dict.fromkeys(task.depends_on))
    paths = normal_paths(findings, task, at, is_expanded=bool(plan.inputs) or task.for_each is not None)
    fields: dict[str, object] = {"paths": paths, "depends_on": depends_on}
    fields |= {"after": tuple(id for id in dict.fromkeys(task.after) if id not in depends_on)} if task.after else {}
    choice = own = NO_CHOICE
    if task.work == "prompt":
        role = chooser.role(task.agent, (*at, "agent"))
        if task.best_of:
            rivals = [chooser.choose(role, _over(task, one), (*at, "bestOf", n)) for n, one in enumerate(task.best_of)]
            fields["best_of"], own = tuple(rivals), rivals[0]
        else:
            choice = own = chooser.choose(role, task, at)
    elif task.team:
        fields["team"] = team = _team_of(findings, chooser, task, task.team, (*at, "team"))
        own = team.members[0].choice
    if task.review:
        fields["review"] = _helper(chooser, task.review, own, (*at, "review"))
    if task.best_of and not (task.judge and task.judge.agent == BY_USER):
        fields["judge"] = _helper(chooser, task.judge or HelperPlan(), own, (*at, "judge"))
    return task.model_copy(update=fields | dict(choice))


def _over(task: ModelChoice, rival: ModelChoice) -> ModelChoice:
    """A model's name is one for its engine, so it does not go with another."""
    model = rival.model or (task.model if rival.engine in (None, task.engine) else None)
    return ModelChoice(engine=rival.engine or task.engine, model=model, effort=rival.effort or task.effort)


def _helper(chooser: AgentChooser, helper: HelperPlan, otherwise: ModelChoice, at: Location) -> HelperPlan:
    role = chooser.role(helper.agent, (*at, "agent"))
    return helper.model_copy(update=dict(chooser.choose_or(otherwise, role, helper, at)))


def _team_of(findings: Findings, chooser: AgentChooser, task: TaskPlan, team: TeamPlan, at: Location) -> TeamPlan:
    for key in ("worktree", "setup", "detached"):
        if getattr(team, key):
            findings.add_within((*at, key), f"A task's team works as its run does, so it takes no `{key}`.")
    bounds: dict[str, object] = {"access": "read"} if task.access == "read" else {}
    bounds |= {"network": True} if task.network else {}
    members = [member.model_copy(update=bounds | dict(_over(task, member))) for member in team.members]
    reporter = team.reporter_id or members[0].id
    return filled_team(findings, chooser, team.model_copy(update={"reporter_id": reporter}), members, at)


def filled_team(
    findings: Findings, chooser: AgentChooser, plan: TeamPlan, members: list[MemberPlan], at: Location
) -> TeamPlan:
    ids = [member.id for member in members]
    check_names(findings, (*at, "members"), "id", ids, _RESERVED_MEMBERS)
    starter = None if (plan.start_member_id or "").lower() == "all" else plan.start_member_id
    for key, named in (("startMemberId", starter), ("reporterId", plan.reporter_id)):
        if named and ids and named not in ids:
            findings.add_within((*at, key), f"`{key}`: {unknown('member', named, ids)}")
    filled = {
        "members": tuple(_member(chooser, member, (*at, "members", index)) for index, member in enumerate(members)),
        "initial_message": plan.initial_message or plan.objective,
        "start_member_id": starter,
        "max_turns": plan.max_turns or max(256, 32 * len(members)),
    }
    return plan.model_copy(update=filled)


def _member(chooser: AgentChooser, member: MemberPlan, at: Location) -> MemberPlan:
    choice = chooser.choose(chooser.role(member.agent, (*at, "agent")), member, at)
    return member.model_copy(update={"name": member.name or member.id, **dict(choice)})
