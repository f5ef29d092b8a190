"""Where tasks, members and the leader differ. Each kind registers its own answer to these."""

from functools import singledispatch

from teams_tui.rules.state import Agent, Job, State, Target
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.tools.base import Tool, ToolReply


@singledispatch
def advance(job: Job, tx: Tx) -> None:
    """Start the turns that can start, and end the job when it is done. Runs after every command: keep it cheap."""
    raise NotImplementedError


@singledispatch
def instructions(agent: Agent, state: State) -> str:
    """The system prompt. It must not change during a conversation, so that provider caches hit."""
    raise NotImplementedError


@singledispatch
def tools(agent: Agent) -> dict[str, type[Tool]]:
    """The tools that the core answers for this agent, by name."""
    raise NotImplementedError


@singledispatch
def time_limit(agent: Agent) -> float | None:
    """Seconds that the current turn may take."""
    return None


@singledispatch
def next_input(agent: Agent, tx: Tx) -> str:
    """Mark as read, and return, what is new to the agent before its next request. It may conclude the turn instead."""
    raise NotImplementedError


@singledispatch
def has_unread(agent: Agent) -> bool:
    """Whether the agent, having said its last word, must read something first."""
    return bool(agent.notes)


@singledispatch
def on_response(agent: Agent, tx: Tx, response: Responded, final: bool) -> None:
    """Take note of a model's response, before any of its calls is carried out."""


@singledispatch
def refuse(agent: Agent, tx: Tx, call: Call, reason: str) -> None:
    """Act on a call that was refused, for its arguments or by `call`."""


@singledispatch
def call(agent: Agent, tx: Tx, tool: Tool, call_id: str) -> ToolReply | None:
    """Carry out a tool call. A UserError goes back to the model; None means that the answer comes later."""
    raise NotImplementedError


@singledispatch
def close(agent: Agent, tx: Tx) -> None:
    """Act on `agent.ending`, now that its turn has ended."""
    raise NotImplementedError


@singledispatch
def recap(agent: Agent, tx: Tx) -> str:
    """What the agent must still know after its conversation is compacted."""
    raise NotImplementedError


@singledispatch
def may_write(agent: Agent, path: str) -> str | None:
    """Why the agent may not write to `path`, which is relative to its working directory."""
    return None


@singledispatch
def tell(target: Target, tx: Tx, text: str) -> None:
    """Take a message from the user."""
    raise NotImplementedError


@singledispatch
def cancel(target: Target, tx: Tx, reason: str) -> None:
    raise NotImplementedError


@singledispatch
def retry(target: Target, tx: Tx, comment: str) -> None:
    raise NotImplementedError
