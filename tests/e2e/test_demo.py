from contextlib import asynccontextmanager

import anyio
import pytest

from teams_tui.api.live import go_live
from teams_tui.api.location import Location
from teams_tui.cli.commands.demo import stage, start_in
from teams_tui.engines.builtin.children import Children
from teams_tui.rules import session_result
from teams_tui.schema.commands.user import Cancel, Retry, Say, StartPlan
from teams_tui.schema.events.entries import Responded
from teams_tui.schema.events.graph import CommandRan
from teams_tui.schema.events.team import Posted

pytestmark = pytest.mark.anyio


@pytest.fixture
def tour(tmp_path, monkeypatch):
    """The demo as the console has it, but at full speed."""
    monkeypatch.setenv("TEAMS_TUI_HOME", str(tmp_path))

    @asynccontextmanager
    async def tour():
        with stage(Location(), paced=False) as scratch, Children(scratch.environ) as children, anyio.fail_after(120):
            async with go_live(start_in(scratch), children) as live:
                await live.begin(attended=True)
                yield live.client

    return tour


async def at_work(session, address):
    await session.core.until(lambda: address in session.state.working)


async def asked(session):
    await session.core.until(lambda: (team := session.state.jobs.get("team_1")) and team.parked)


async def last_word(session):
    await session.core.until(lambda: session.is_done)
    return session_result.result(session.state)["answer"]


async def events(session, kind, agent=None):
    records = await (session.history(agent) if agent else session.past())
    return [record.event for record in records if isinstance(record.event, kind)]


async def words_of(session, agent):
    return "\n".join(response.text for response in await events(session, Responded, agent))


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_headless_it_needs_nothing_and_leaves_nothing(project, server, tmp_path, sandbox):
    project.settings(sandbox=sandbox)
    (project.user / ".claude/agents").mkdir(parents=True)
    (project.user / ".claude/agents/worker.md").write_text("---\nmodel: anthropic/claude-opus-4-1\n---\nMine.")
    (tmp_path / "temp").mkdir()
    before = set(tmp_path.rglob("*"))
    project.environ |= {"TMPDIR": str(tmp_path / "temp"), "HTTP_PROXY": server.url}
    ran = project.cli("demo", "--json")
    assert ran.code == 0 and "scripted" in ran.err
    (run,), (team,) = ran.json["runs"], ran.json["teams"]
    assert run["tasks"]["triage"]["result"].startswith("2 of 4 tests fail")
    assert run["tasks"]["split"]["verified"] and "OK" in run["tasks"]["suite"]["result"]
    assert "The first payer covers the odd cent (first payer 2, shop 1). Still yours to answer" in team["report"]
    assert (set(tmp_path.rglob("*")), server.requests) == (before, [])


async def test_everyone_answers_a_typed_message_and_the_users_answer_is_reported(tour):
    async with tour() as session:
        for address in ("run_1/split", "team_1/bo"):
            await at_work(session, address)
            await session.send(Say(to=address, text="Use tabs"))
        await asked(session)
        await session.send(Say(to="leader", text="How is it going?"))
        await session.core.until(lambda: "leader" not in session.state.working)
        await session.send(Say(to="ada", text="Yes, show it"))
        assert "you said “Yes, show it”" in await last_word(session)
        assert session.state.jobs["team_1"].round.settlement == "completed"
        assert "You wrote “Use tabs”" in await words_of(session, "run_1/split")
        leader = await words_of(session, "leader")
        assert "You wrote “How is it going?”" in leader and "Ada is waiting for you" in leader
        replies = {post.sender: post.body for post in await events(session, Posted) if post.to == ("user",)}
        assert "You wrote “Use tabs”" in replies["bo"] and "goes into my report" in replies["ada"]
        verified = [ran.exit_code for ran in await events(session, CommandRan) if ran.agent == "run_1/split"]
        assert verified == [1, 0]


async def test_a_cancelled_task_is_not_called_fixed_until_it_is_retried(tour):
    async with tour() as session:
        await session.core.until(lambda: (task := session.state.agents.get("run_1/split")) and task.requests >= 3)
        await session.send(Cancel(target="split"))
        await asked(session)
        said = await words_of(session, "leader")
        assert "`split` cancelled" in said and "bugs are fixed" not in said
        await session.send(Retry(target="split"))
        await session.core.until(lambda: "run_1" not in session.state.active)
        await session.send(Say(to="ada", text="No"))
        assert "Both bugs are fixed" in await last_word(session)


async def test_the_vote_is_held_without_a_cancelled_member(tour):
    async with tour() as session:
        await at_work(session, "team_1/cy")
        await session.send(Cancel(target="cy"))
        await asked(session)
        await session.send(Say(to="ada", text="No"))
        assert "The vote found no winner" in await last_word(session)
        assert not any("dice" in post.body for post in await events(session, Posted))


async def test_a_cancelled_chair_leaves_no_report_and_takes_up_the_vote_on_retry(tour):
    async with tour() as session:
        await at_work(session, "team_1/ada")
        await session.send(Cancel(target="ada"))
        assert "The team left no report" in await last_word(session)
        await session.send(Retry(target="ada"))
        await asked(session)
        assert session.state.jobs["team_1"].closed_polls["odd-cent"].leaders == ("first payer",)
        await session.send(StartPlan(plan={"tasks": [{"id": "mine", "prompt": "Write a poem"}]}))
        await session.core.until(lambda: "run_2" not in session.state.active)
        assert "no script for this task" in session_result.result(session.state)["runs"][1]["tasks"]["mine"]["error"]
