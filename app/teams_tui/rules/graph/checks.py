"""The commands that a task's or a run's files must pass."""

from teams_tui.rules.graph.expressions import upstream_of, variables_of
from teams_tui.rules.graph.state import Check, Run, Task
from teams_tui.rules.state import State
from teams_tui.schema.script import Script


def check_of(command: str, owner: Task | Run) -> Check:
    """Many tasks' checks are one and the same, unless the command names a variable in which they differ."""
    run = owner.job if isinstance(owner, Task) else owner
    # An input may itself be the command, as in `sh -c "$INPUT_TEST"`.
    text = " ".join([command, *(value for name, value in variables_of(run).items() if name in command)])
    if isinstance(owner, Task) and ("UPSTREAM" in text or (owner.is_item and "ITEM" in text)):
        return Check(command, owner.address)
    return Check(command, run.id if run.resolved.inputs else "")


def checks_of(run: Run) -> list[Check]:
    """What must pass on its final files."""
    if verify := run.resolved.plan.verify:
        return [check_of(verify, run)]
    inherited = checks_of(run.earlier) if isinstance(run.earlier, Run) and run.earlier.cwd == run.cwd else []
    return list(dict.fromkeys([*inherited, *(check_of(task.plan.verify or "", task) for task in _checked(run))]))


def _checked(run: Run) -> list[Task]:
    return [t for t in run.workers if t.plan.verify and t.plan.access == "write" and t.takes_turns and t.is_kept]


def script_of(command: str, task: Task, *, keeps_stdout: bool = False) -> Script:
    return Script(command, tuple(variables_of(task).items()), upstream_of(task), keeps_stdout)


def final_script(check: Check, run: Run, state: State) -> Script:
    """For one of `checks_of` a run. Where several tasks have it, it gets the variables of the first."""
    owner = state.agents.get(check.of) or state.jobs.get(check.of) or run
    if isinstance(owner, Run):
        owner = next((task for task in _checked(owner) if task.plan.verify == check.command), owner)
    if isinstance(owner, Task):
        return script_of(check.command, owner)
    assert isinstance(owner, Run)
    return Script(check.command, tuple(variables_of(owner).items()))
