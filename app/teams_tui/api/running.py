"""The Python API's ways to run agents."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Unpack

from anyio.to_thread import run_sync

from teams_tui.api import attaching, starting
from teams_tui.api.live import go_live
from teams_tui.api.location import Location
from teams_tui.api.options import LocationOptions, Options, SessionOptions
from teams_tui.api.results import Result, RunResult, SessionResult, TeamResult, result_of
from teams_tui.api.session import Session
from teams_tui.api.starting import Start
from teams_tui.api.terms import Terms
from teams_tui.config.plans.lookup import Plan
from teams_tui.engines.builtin.children import Children
from teams_tui.schema.errors import NotRunning
from teams_tui.workspace.concurrency import block_on


def run(
    plan: Plan, *, inputs: Mapping[str, object] | None = None, **options: Unpack[Options]
) -> RunResult | TeamResult:
    """Run a plan to its end, with nobody to ask. `plan` is a path, a plan's name or a dict."""
    result = _run_to_end(
        options, lambda terms, _, children: starting.for_plan(terms, plan, inputs or {}, children), job=True
    )
    assert not isinstance(result, SessionResult)
    return result


def ask(goal: str, **options: Unpack[Options]) -> SessionResult:
    """Give the leader a goal, and wait for its last answer."""
    result = _run_to_end(options, lambda terms, _, children: starting.for_goal(terms, goal, children))
    assert isinstance(result, SessionResult)
    return result


def resume(session: str | None = None, **options: Unpack[Options]) -> Result:
    """Continue a session that was stopped, by default the project's newest, to its end."""
    return _run_to_end(
        options, lambda terms, location, children: starting.for_resuming(terms, location, session, children)
    )


def tell(task: str, message: str, session: str | None = None, **options: Unpack[Options]) -> Result:
    """Write to a task or member of a session that is not running, and wait until the work has ended again."""
    return _run_to_end(
        options,
        lambda terms, location, children: starting.for_telling(terms, location, session, task, message, children),
    )


def pick(rival: str, session: str | None = None, **options: Unpack[Options]) -> Result:
    """Make a rival the winner in a session that is not running, and wait until what builds on it has ended again."""
    return _run_to_end(
        options, lambda terms, location, children: starting.for_picking(terms, location, session, rival, children)
    )


@asynccontextmanager
async def open_session(
    resume: str | None = None, *, attended: bool = True, **options: Unpack[Options]
) -> AsyncIterator[Session]:
    """A new session, or the one that `resume` names. Leaving the block stops it, resumably.

    Unless it is `attended`, what needs approval is refused and does not wait.
    """
    terms, location = await run_sync(_read, options)
    if resume is None:
        start = await run_sync(starting.for_later_work, terms)
    else:
        start = await run_sync(starting.for_resuming, terms, location, resume)
    with Children(location.environ) as children:
        async with go_live(start, children) as live:
            await live.begin(attended=attended)
            yield live.session
    if live.was_stopped:
        raise NotRunning(f"Session {live.session.id} has stopped: {live.client.stop_reason}.")


@asynccontextmanager
async def attach(session: str | None = None, **place: Unpack[LocationOptions]) -> AsyncIterator[Session]:
    """A session that another process runs, by default the newest. Leaving the block stops nothing."""
    location = Location(place.get("cwd"), place.get("env"))
    async with attaching.connect(attaching.find_live(location, session)) as client:
        yield Session(client, location.context)


def _read(options: Options) -> tuple[Terms, Location]:
    given: dict[str, Any] = dict(options)
    location = Location(given.pop("cwd", None), given.pop("env", None))
    return Terms(location.context, SessionOptions.read(given)), location


def _run_to_end(
    options: Options, prepare: Callable[[Terms, Location, Children], Start], *, job: bool = False
) -> Result:
    terms, location = _read(options)

    async def run(start: Start, children: Children) -> Result:
        async with go_live(start, children) as live:
            await live.begin(attended=False)
            await live.finish()
        # An attached client may have started more.
        state = live.client.state
        return result_of(state, next(iter(state.jobs)) if job else None)

    with Children(location.environ) as children:
        return block_on(run, prepare(terms, location, children), children)
