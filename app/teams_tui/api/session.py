"""A live session, as a program drives it."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass

import yaml
from pydantic.alias_generators import to_camel

from teams_tui.api.changes import choose_target
from teams_tui.api.events import Event
from teams_tui.api.options import SessionOptions
from teams_tui.api.results import Result, result_of
from teams_tui.config.context import Context
from teams_tui.config.parsing.findings import read_fields
from teams_tui.config.plans.lookup import Plan, find_plan
from teams_tui.rules.session_result import waits_for_user
from teams_tui.rules.state import LEADER
from teams_tui.schema.commands import user
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.errors import UntrustedServer, UserError
from teams_tui.schema.events.base import Delta, Record
from teams_tui.schema.events.board import ItemStatus
from teams_tui.schema.events.entries import Blob
from teams_tui.schema.events.session import ApprovalKind, Grant
from teams_tui.schema.review import CommitDraft
from teams_tui.session.client import SessionClient


@dataclass(frozen=True)
class Approval:
    """A request that only the user can answer."""

    id: int
    agent: str
    kind: ApprovalKind
    subject: str
    """The exact command or path, or the question."""
    reason: str
    options: tuple[str, ...] = ()


class Session:
    """A target is a run's or team's id, an agent's address such as `run_1/fix`, or an id that only one agent has."""

    def __init__(self, client: SessionClient, context: Context, *, after: int = 0) -> None:
        self._client = client
        self._context = context
        self._followed = after

    @property
    def id(self) -> str:
        return self._client.state.id

    async def _send(self, command: type[UserCommand], /, **fields: object) -> str:
        return await self._client.send(read_fields(command, fields))

    async def start(self, plan: Plan, *, inputs: Mapping[str, object] | None = None) -> str:
        """Start a run or a team, and return its id."""
        given = dict(inputs or {})
        if isinstance(plan, Mapping):
            return await self._send(user.StartPlan, plan=dict(plan), inputs=given, by_hand=False)
        path = find_plan(os.fspath(plan), self._context).absolute()
        return await self._send(user.StartFile, path=str(path), inputs=given)

    async def edit_task(self, target: str, **fields: object) -> None:
        """Change a pending task. The fields are a plan's, in snake_case."""
        plan = yaml.safe_load(await self._send(user.ReadTask, target=target))
        edited = plan | {to_camel(name): value for name, value in fields.items()}
        await self._send(user.EditTask, target=target, text=yaml.safe_dump(edited))

    async def drop(self, target: str) -> None:
        """Skip a pending task, and what depends on it."""
        await self._send(user.DropTask, target=target)

    async def pick(self, rival: str) -> None:
        """Make it its race's winner."""
        await self._send(user.Pick, target=rival)

    async def ask(self, goal: str) -> None:
        """Write to the leader."""
        await self.tell(LEADER, goal)

    async def tell(self, target: str, text: str, *, interrupt: bool = False) -> None:
        await self._send(user.Say, to=target, text=text, interrupt=interrupt)

    async def shell(self, command: str) -> str:
        """Run a command of your own, outside the sandbox. It returns the output, which the leader hears of too."""
        return await self._send(user.RunShell, command=command)

    async def clear(self) -> None:
        await self._send(user.ClearLeader)

    async def compact(self, focus: str = "") -> None:
        await self._send(user.CompactLeader, focus=focus)

    async def cancel(self, target: str) -> None:
        await self._send(user.Cancel, target=target)

    async def retry(self, target: str, comment: str = "") -> None:
        """A comment is a message to the task."""
        await self._send(user.Retry, target=target, comment=comment)

    @property
    def approvals(self) -> list[Approval]:
        """Those that wait, oldest first."""
        waiting = self._client.state.approvals.items()
        return [
            Approval(id, asked.agent, asked.kind, asked.subject, asked.reason, asked.options) for id, asked in waiting
        ]

    async def answer(self, approval: Approval, grant: Grant, *, prefix: str | None = None, reason: str = "") -> None:
        await self._send(user.Answer, approval=approval.id, grant=grant, prefix=prefix, reason=reason)

    async def reply(self, question: Approval, text: str) -> None:
        """To one of the kind `question`: any text, or an option's number."""
        if question.kind != "question":
            raise UserError("That request is for approval. Use `answer`.")
        await self._send(user.Answer, approval=question.id, grant="once", reason=text)

    async def add_item(self, team: str, title: str, *, depends_on: Sequence[str] = ()) -> str:
        """Put work on a team's board, and return its id."""
        return await self._send(user.AddItem, team=team, title=title, depends_on=depends_on)

    async def edit_item(
        self, team: str, item: str, *, title: str | None = None, status: ItemStatus | None = None
    ) -> None:
        """The status `open` also takes it from its owner."""
        await self._send(user.EditItem, team=team, item=item, title=title, status=status)

    async def set_notes(self, team: str, text: str) -> None:
        await self._send(user.EditNotes, team=team, text=text)

    async def set_budget(self, *, max_cost: float | None = None, max_tokens: int | None = None) -> None:
        limits = SessionOptions.read({"max_cost": max_cost, "max_tokens": max_tokens})
        given = limits.model_dump(include={"max_cost", "max_tokens"}, by_alias=False, exclude_none=True)
        await self._send(user.SetBudget, budget=self._client.state.budget.model_copy(update=given))

    async def choose_model(self, model: str) -> None:
        await self._send(user.ChooseModel, model=model)

    async def servers(self) -> str:
        """Start the MCP servers that do not run, and return a line for each."""
        return await self._send(user.CheckServers)

    async def connect_server(self, name: str, *, login: user.LoginChange | None = None, approve: bool = False) -> str:
        """Start one afresh. Without `approve`, a project's that needs it raises UntrustedServer with its command."""
        try:
            return await self._send(user.ConnectServer, name=name, login=login)
        except UntrustedServer as request:
            if not approve:
                raise
            await self._send(user.TrustProject, message=str(request))
        return await self._send(user.ConnectServer, name=name, login=login)

    async def choose_effort(self, effort: str | None) -> None:
        await self._send(user.ChooseEffort, effort=effort)

    async def move_on(self, agent: str, *, model: str | None = None, engine: str | None = None) -> None:
        """All agents that run on what this one does go on with that. `retry` tries a spent quota again."""
        await self._send(user.MoveOn, agent=agent, model=model, engine=engine)

    def _is_at_rest(self) -> bool:
        return self._client.is_done or waits_for_user(self._client.state)

    async def wait(self) -> Result:
        """Until all work has ended, or none can go on without an answer or a higher budget."""
        await self._client.until(self._is_at_rest)
        return self.result()

    async def events(self) -> AsyncIterator[Event]:
        """What has happened since the last were taken, and then all that happens until `wait` would return."""
        client = self._client
        with client.follow() as batches:
            # The journal's part leaves out the agents' histories, so it may end before `known`.
            known = client.state.seq
            for record in await client.past(self._followed):
                if record.seq <= known:
                    self._followed = record.seq
                    yield Event.of(record, client.state)
            self._followed = known
            while self._followed < client.state.seq or not self._is_at_rest():
                for update in await anext(batches):
                    if isinstance(update, Record):
                        self._followed = update.seq
                    if _is_public(update):
                        yield Event.of(update, client.state)

    def result(self, job: str | None = None) -> Result:
        """As it stands, of the whole session or of one run or team."""
        return result_of(self._client.state, job)

    def _target(self, target: str | None, *, applied_only: bool = False) -> str:
        return target or choose_target(self._client.state, applied_only=applied_only)[0]

    async def diff(self, target: str | None = None) -> str:
        """By default, here and below, of the newest run or team that changed files."""
        return await self._send(user.ReadDiff, target=self._target(target))

    async def apply(self, target: str | None = None, *, keep_mine: bool = False, paths: Sequence[str] = ()) -> str:
        """`paths` are from the project's root."""
        return await self._send(user.Apply, target=self._target(target), keep_mine=keep_mine, paths=paths)

    async def discard(self, target: str | None = None) -> str:
        return await self._send(user.Discard, target=self._target(target))

    async def draft_commits(self, target: str | None = None, *, branch: str | None = None) -> CommitDraft:
        drafted = await self._send(user.DraftCommits, target=self._target(target), branch=branch)
        return CommitDraft.model_validate_json(drafted)

    async def commit(
        self, target: str | None = None, *, branch: str | None = None, draft: CommitDraft | None = None
    ) -> str:
        return await self._send(user.Commit, target=self._target(target), branch=branch, draft=draft)

    async def pr(self, target: str | None = None, *, watch: bool = False) -> str:
        """With `watch`, it returns once the checks have passed."""
        target = self._target(target)
        said = await self._send(user.OpenPullRequest, target=target)
        return f"{said}\n{await self._send(user.WatchPullRequest, target=target)}" if watch else said

    async def merge(self, target: str | None = None) -> str:
        """Start a run that resolves the conflicts which stop `apply`, and return its id."""
        return await self._send(user.StartMerge, target=self._target(target))

    async def undo(self, target: str | None = None, *, force: bool = False) -> str:
        return await self._send(user.Undo, target=self._target(target, applied_only=True), force=force)

    async def redo(self, *, force: bool = False) -> str:
        return await self._send(user.Redo, force=force)


def _is_public(update: Record | Delta) -> bool:
    return update.kind != "output" if isinstance(update, Delta) else not isinstance(update.event, Blob)
