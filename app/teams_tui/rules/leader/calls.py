"""The leader's tool calls."""

import json
import re
from contextlib import suppress

from teams_tui.rules.graph import results
from teams_tui.rules.graph.amending import amend
from teams_tui.rules.graph.control import cancel_run, cancel_task, retry_tasks, send_note, start_run
from teams_tui.rules.leader.prompts import listing
from teams_tui.rules.leader.state import Leader
from teams_tui.rules.leader.turns import look
from teams_tui.rules.state import Job, State
from teams_tui.rules.team.control import cancel_team, prompt_member, start_team
from teams_tui.rules.team.state import Team
from teams_tui.rules.turns import TURN_IS_OVER, current, take_call
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import Dispatch, StartRun, StartTeam
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.leader import AwaitBegan, UserActed, Watched
from teams_tui.schema.plan import ResolvedRun
from teams_tui.schema.tools import leader as tools
from teams_tui.schema.tools.base import ToolReply, ToolSchema
from teams_tui.schema.tools.task import AskUser, ReadResult
from teams_tui.schema.truncation import cut, listed

FOREGROUND_SECONDS = 300
_A_YEAR = 365 * 24 * 3600
_CANCELLED = "cancelled by the leader"


def leader_tools(leader: Leader) -> dict[str, type[ToolSchema]]:
    """One that calls over MCP has a user of its own to ask."""
    return tools.LEADER_TOOLS if leader.is_mcp else tools.LEADER_TOOLS | {AskUser.tool_name: AskUser}


def dispatch(command: Dispatch, tx: Tx) -> ToolReply | None:
    leader, call, resolved = current(command, tx.state), command.call, command.resolved
    if not isinstance(leader, Leader):
        return TURN_IS_OVER

    def start() -> ToolReply | None:
        if amendment := command.amendment:
            amend(amendment, tx)
            id, background = amendment.run, amendment.background
        elif isinstance(resolved, ResolvedRun):
            id, background = start_run(StartRun(resolved=resolved), tx), resolved.plan.background
        else:
            id, background = start_team(StartTeam(resolved=resolved), tx, by_leader=True), resolved.plan.detached
        if command.is_edited:
            tx.emit(
                UserActed(text=f"edited your plan before it started. It was then:\n{cut(leader.edited_plan, 8_000)}")
            )
        if background:
            return _status(leader, tx, tx.state.jobs[id])
        tx.emit(Watched(job=id))
        tx.emit(AwaitBegan(call_id=call.id, tool=call.name, job=id, seconds=FOREGROUND_SECONDS))
        return None

    return take_call(leader, tx, call, start)


def _status(leader: Leader, tx: Tx, job: Job) -> ToolReply:
    return ToolReply(text=look(leader, tx, job))


def call(leader: Leader, tx: Tx, tool: ToolSchema, call_id: str) -> ToolReply | None:
    state = tx.state
    match tool:
        case tools.ListJobs():
            return ToolReply(text=listing(state) or "There is no run or team yet.")
        case ReadResult(node_id=None, part="result"):
            return results.page(look(leader, tx, named_job(state, tool.run_id)), tool.offset)
        case ReadResult():
            return results.read(leader, state, tool)
        case tools.MessageTask():
            text = f"{tool.subject}\n{tool.body}".strip()
            task = results.find(leader, state, tool.run_id, tool.node_id)
            had_ended = task.outcome is not None
            send_note(task, tx, "leader", text)
            return _status(leader, tx, task.job) if had_ended else ToolReply(text="Queued for its next request.")
        case tools.CancelRun(node_id=str(task_id)) if task_id:
            task = results.find(leader, state, tool.run_id, task_id)
            cancel_task(task, tx, _CANCELLED)
            _await_stop(tx, tool, call_id, task.job, task.address)
            return None
        case tools.CancelRun():
            run = results.find_run(state, tool.run_id)
            cancel_run(run, tx, _CANCELLED)
            _await_stop(tx, tool, call_id, run, run.id)
            return None
        case tools.RetryRun():
            run = results.find_run(state, tool.run_id)
            named = [results.find(leader, state, run.id, id) for id in dict.fromkeys(tool.node_ids)]
            retry_tasks(run, tx, named or run.unsuccessful)
            return _status(leader, tx, run)
        case tools.GetTeam():
            return ToolReply(text=look(leader, tx, _job(state, tool.run_id)))
        case tools.WaitForTeam():
            _wait(tx, tool, call_id)
            return None
        case tools.PromptMember():
            team = _team(state, tool.run_id)
            if not (member := team.members.get(tool.member_id)):
                raise UserError(f"{team.id} has no member {tool.member_id!r}. There are: {listed(list(team.members))}.")
            prompt_member(member, tx, tool.message)
            return _status(leader, tx, team)
        case tools.CancelTeam():
            team = _team(state, tool.run_id)
            if tool.round_id not in (None, team.round_id):
                return ToolReply(text=f"Nothing was cancelled: the present round is {team.round_id}.")
            cancel_team(team, tx, tool.reason)
            _await_stop(tx, tool, call_id, team, team.id)
            return None
    raise AssertionError(f"the core resolves {tool.tool_name} before it reaches the rules")


def _await_stop(tx: Tx, tool: ToolSchema, call_id: str, job: Job, cancelled: str) -> None:
    """A cancel is answered once it is true."""
    tx.emit(AwaitBegan(call_id=call_id, tool=tool.tool_name, job=job.id, seconds=_A_YEAR, cancelled=cancelled))


def _wait(tx: Tx, tool: tools.WaitForTeam, call_id: str) -> None:
    job = _job(tx.state, tool.run_id)
    now = job.change_seq if isinstance(job, Team) else 0
    if (after := now if tool.after_seq is None else tool.after_seq) > now:
        raise UserError(f"afterSeq {after} is in the future; stateChangeSeq is {now}.")
    seconds = tool.timeout_ms / 1000 if tool.timeout_ms else _A_YEAR
    tx.emit(AwaitBegan(call_id=call_id, tool=tool.tool_name, job=job.id, seconds=seconds, after_seq=after))


def named_job(state: State, id: str | None) -> Job:
    """By default the newest run."""
    return _job(state, id) if id else results.find_run(state, None)


def _job(state: State, id: str) -> Job:
    if not (job := state.jobs.get(id)):
        raise UserError(f"There is no team or run {id!r}. There are: {listed(list(state.jobs)) or 'none yet'}.")
    return job


def _team(state: State, id: str) -> Team:
    if not isinstance(team := _job(state, id), Team):
        raise UserError(f"{id} is a run, not a team. Use the teammate_ tools for it.")
    return team


def fanout_items(leader: Leader, state: State, tool: tools.FanOut) -> list[str]:
    task = results.find(leader, state, tool.run_id, tool.node_id)
    if task.outcome != "completed":
        raise UserError(f"{task.id} has not completed.")
    items: object = task.data
    if items is None:
        fenced = re.search(r"```(?:json)?\n(.*?)```", task.result or "", re.DOTALL)
        with suppress(ValueError, RecursionError):
            items = json.loads(fenced[1] if fenced else task.result or "")
    if not isinstance(items, list) or not 1 <= len(items) <= tools.MAX_FANOUT:
        found = f"has {len(items)} items" if isinstance(items, list) else "is not one"
        raise UserError(
            f"Fan-out needs a JSON array of 1 to {tools.MAX_FANOUT} items; the result of {task.id} {found}."
        )
    return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
