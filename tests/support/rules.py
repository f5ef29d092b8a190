"""Drives the pure rules with plain values, standing in for the core and its children."""

import itertools
import json

from teams_tui.rules.dispatch import begin, execute
from teams_tui.rules.graph.kinds.base import CommandStep, CrossStep, DiffStep, EndStep, TeamStep
from teams_tui.rules.graph.kinds.table import next_step
from teams_tui.rules.state import State
from teams_tui.schema.commands import core
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.events.session import Launched, SessionOpened
from teams_tui.schema.model_choice import BUILT_IN
from teams_tui.schema.plan import INTEGRATION, SUMMARY, ResolvedRun, RunPlan, TaskPlan
from teams_tui.schema.roles import Role
from teams_tui.schema.usage import Usage

ROLES = {
    name: Role(name=name, prompt=f"You are the {name}.", tools=("read",), scope="bundled", source=f"{name}.md")
    for name in ("worker", "reviewer", "observer", "leader")
}
ONE_REQUEST = Usage(input_tokens=10, output_tokens=5, requests=1, dollars=0.01)


def _filled(task, defaults):
    task = {**defaults, **({} if {"run", "gate", "team"} & task.keys() else {"prompt": "Do it"}), **task}
    if "review" in task:
        task["review"] = defaults | task["review"]
    if isinstance(task.get("best_of"), int):
        task |= {"best_of": [defaults] * task["best_of"], "judge": task.get("judge", defaults)}
    if "team" in task:
        members = [{"id": id, **defaults} for id in ("ada", "bo")]
        opening = {"initial_message": "Talk", "reporter_id": "ada", "max_turns": 99}
        task["team"] = {"objective": "Talk", "members": members, **opening}
    return TaskPlan(**task)


def resolved_run(*tasks, cwd="/shop", summarize=False, integrate=False, model="openai/m", given=(), **fields):
    defaults = {"engine": BUILT_IN, "model": model}
    plans = [_filled(task, defaults) for task in tasks]
    summary = TaskPlan(id=SUMMARY, agent="observer", **defaults) if summarize else None
    integration = TaskPlan(id=INTEGRATION, access="write", **defaults) if integrate else None
    plan = RunPlan(tasks=plans, summarize=summarize, **fields)
    return ResolvedRun(plan=plan, cwd=cwd, roles=ROLES, inputs=dict(given), integration=integration, summary=summary)


class Driver:
    def __init__(self, *, kind="run", max_agents=8, attended=True, allowed=()):
        self.state, self.records, self.now = State(), [], 1_800_000_000.0
        self._call_ids = itertools.count(1)
        self.emit(SessionOpened(id="s1", kind=kind, project="/shop", cwd="/shop", salt="salt"))
        self.emit(Launched(attended=attended, branch="main", max_agents=max_agents, allowed=allowed))

    def emit(self, event):
        tx = begin(self.state, self.now)
        tx.emit(event)
        self.records += tx.records

    def send(self, command):
        tx = begin(self.state, self.now)
        try:
            reply = execute(command, tx)
        except Exception:
            assert not tx.records, "a refusal must come before any event"
            raise
        self.records += tx.records
        return reply

    def events(self, kind):
        return [record.event for record in self.records if isinstance(record.event, kind)]

    def __getitem__(self, name):
        return self.state.find(name)

    @property
    def working(self):
        return [agent.id for agent in self.state.working.values()]

    def start_run(self, *tasks, **fields):
        return self[self.send(core.StartRun(resolved=resolved_run(*tasks, **fields)))]

    def act(self, name, command, /, **fields):
        """Send a command from the present turn of the agent called `name`."""
        agent = self[name]
        return self.send(command(agent=agent.address, turn=agent.turn, **fields))

    def next_input(self, name):
        return self.act(name, core.NextInput)

    def respond(self, name, text="", *, final=False, usage=ONE_REQUEST, error=None):
        response = Responded(agent=self[name].address, text=text)
        self.act(name, core.Respond, response=response, usage=usage, final=final, error=error)

    def call(self, who, tool, /, *, call_id=None, **arguments):
        call = Call(id=call_id or f"call_{next(self._call_ids)}", name=tool, arguments=json.dumps(arguments))
        return self.act(who, core.CallTool, call=call)

    def close(self, name):
        self.act(name, core.Close)

    def complete(self, name, text="done"):
        """Play a whole turn that ends with `text`, and return the prompt that it was given."""
        prompt = self.next_input(name)
        self.respond(name, text, final=True)
        self.close(name)
        return prompt

    def play(self, name, text="done", exit_code=0, data=None):
        """Take every step that is left of a task's attempt. Returns the prompts that its agent was given."""
        task, prompts = self[name], []
        while step := next_step(task):
            ran = {"exit_code": exit_code, "output": text}
            if isinstance(step, CommandStep):
                self.act(name, core.FinishCommand, **step._asdict(), **ran)
            elif isinstance(step, CrossStep):
                self.act(
                    name,
                    core.FinishCommand,
                    purpose="cross",
                    command="",
                    of=step.code.short_name if step.code else "",
                    **ran,
                )
            elif isinstance(step, DiffStep):
                self.act(name, core.ShowDiffs, text="the diff")
            elif isinstance(step, TeamStep):
                self.act(name, core.RunTeam)
                self.settle(task.team, text)
                if task.team.id in self.state.active:  # Its members wait for a slot.
                    return prompts
            elif isinstance(step, EndStep):
                self.act(name, core.Conclude, result=step.result)
            else:
                prompts.append(self.next_input(name))
                self.respond(name, text if data is None else json.dumps(data), final=True)
        self.settle(task.team, text)
        self.close(name)
        return prompts

    def settle(self, team, report):
        """Have every member finish, and the reporter report."""
        while team and (member := next(iter(team.running.values()), None)):
            self.next_input(member.address)
            if team.round.settlement:
                self.respond(member.address, report, final=True)
            else:
                self.call(member.address, "team_finish", summary="Finished")
            self.close(member.address)

    def fail(self, name, error="it broke"):
        self.act(name, core.Fail, error=error)
        self.settle(getattr(self[name], "team", None), "")
        self.close(name)
