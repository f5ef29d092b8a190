"""What holds for every SessionClient: the one in this process, the attached one, and the console tests' stand-in."""

import threading
from contextlib import AsyncExitStack

import anyio
import pytest

from teams_tui.api import starting
from teams_tui.api.live import go_live
from teams_tui.api.location import Location
from teams_tui.api.options import SessionOptions
from teams_tui.api.terms import Terms
from teams_tui.engines.builtin.children import Children
from teams_tui.schema.commands.user import Cancel, Retry, Say, StartPlan, Undo
from teams_tui.schema.errors import PlanError, Problem, Skipped, UserError
from teams_tui.schema.events.agent import NoteSent
from teams_tui.schema.events.base import Delta, Record
from teams_tui.schema.events.entries import Entry, Prompted, Responded
from teams_tui.schema.events.graph import RunStarted, TaskEnded
from teams_tui.session import user_commands
from teams_tui.session.attach.client import attach_to
from tests.support.model_server import Reply
from tests.support.rules import Driver
from tests.ui.stage import RulesClient

pytestmark = pytest.mark.anyio


class Real:
    """A run of one task, whose model has said a word and waits."""

    def __init__(self, client, release, monkeypatch):
        self.client, self._release, self._monkeypatch = client, release, monkeypatch

    def finish(self):
        self._release.set()

    def close_cancelled(self):
        """Its driver does that."""

    def refuse(self, kind, error):
        async def handler(command, services):
            raise error

        self._monkeypatch.setitem(user_commands.USER_COMMAND_HANDLERS, kind, handler)


class StandIn:
    def __init__(self):
        self._rules = Driver()
        self.client = RulesClient(self._rules)
        self._rules.start_run({"id": "a"})
        self._rules.next_input("a")

    def finish(self):
        self._rules.respond("a", "Done", final=True)
        self._rules.close("a")

    def close_cancelled(self):
        self._rules.close("a")

    def refuse(self, kind, error):
        self.client.replies[kind] = error


@pytest.fixture(params=["in process", "attached", "stand-in"])
async def scene(request, project, server, monkeypatch):
    if request.param == "stand-in":
        yield StandIn()
        return
    release = threading.Event()
    server.script = lambda _: Reply("Done", hold=release)
    terms = Terms(Location(project.root, project.environ).context, SessionOptions())
    async with AsyncExitStack() as stack:
        children = stack.enter_context(Children(project.environ))
        live = await stack.enter_async_context(
            go_live(starting.for_plan(terms, {"tasks": [{"id": "a", "prompt": "Go"}]}, {}), children)
        )
        await live.begin(attended=True)
        await anyio.to_thread.run_sync(server.wait_for, lambda _: True)
        is_attached = request.param == "attached"
        client = await stack.enter_async_context(attach_to(live.folder)) if is_attached else live.client
        yield Real(client, release, monkeypatch)


async def test_a_commands_effects_are_in_the_state_and_the_past_once_it_is_answered(scene):
    client, before = scene.client, scene.client.state.seq
    assert await client.send(Say(to="a", text="Mind the gap")) == ""
    assert [note.text for note in client.state.find("a").notes] == ["Mind the gap"]
    assert [record.event.text for record in await client.past(before) if isinstance(record.event, NoteSent)] == [
        "Mind the gap"
    ]


async def test_updates_come_in_order_with_none_missing_and_the_state_is_never_behind(scene):
    client, numbers, ended = scene.client, [], False
    with client.follow() as batches:
        before = client.state.seq
        scene.finish()
        while not ended:
            records = [update for update in await anext(batches) if not isinstance(update, Delta)]
            assert all(isinstance(record, Record) and record.seq <= client.state.seq for record in records)
            numbers += [record.seq for record in records]
            ended = any(isinstance(record.event, TaskEnded) for record in records)
    stored = [*await client.past(before), *await client.history("run_1/a")]
    assert numbers == sorted(set(numbers))
    assert {record.seq for record in stored if before < record.seq <= numbers[-1]} <= set(numbers)


async def test_the_past_leaves_the_histories_to_history(scene):
    client = scene.client
    assert not client.is_done
    scene.finish()
    await client.until(lambda: client.is_done)
    past, history = await client.past(), await client.history("run_1/a")
    assert {RunStarted, TaskEnded} <= {type(record.event) for record in past}
    assert not any(isinstance(record.event, Entry) for record in past)
    assert [type(record.event) for record in history][1:] == [Prompted, Responded]


async def test_a_refusal_changes_nothing_and_the_client_goes_on(scene):
    client = scene.client
    with pytest.raises(UserError, match="a has not ended"):
        await client.send(Retry(target="a"))
    await client.send(Cancel(target="a"))
    scene.close_cancelled()
    await client.until(lambda: client.is_done)
    assert client.state.find("a").outcome == "cancelled"


async def test_an_error_keeps_its_type_and_its_problems(scene):
    problems = [Problem("plan.yaml", "It needs a `prompt`.", 3)]
    scene.refuse(Undo, Skipped("Skipped 1 file."))
    scene.refuse(StartPlan, PlanError.of(problems))
    with pytest.raises(Skipped, match="Skipped 1 file"):
        await scene.client.send(Undo(target="run_1"))
    with pytest.raises(PlanError, match=r"plan\.yaml:3: It needs") as caught:
        await scene.client.send(StartPlan(plan={}))
    assert caught.value.problems == problems
