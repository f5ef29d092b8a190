"""A real session with real children, driven as a client does."""

import threading
from contextlib import asynccontextmanager

import anyio
import psutil
import pytest
import yaml
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.engines.builtin.children import Children
from teams_tui.journal.session_store import SessionStore
from teams_tui.schema.commands import user
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.session import BudgetSet, Launched, ModelChosen
from teams_tui.schema.usage import Budget
from teams_tui.session.session import open_local_session
from tests.support.model_server import Call, Reply, call
from tests.support.project import MODEL, eventually, task_of

pytestmark = pytest.mark.anyio
STUCK = Reply("Thinking it over", hold=threading.Event())


@asynccontextmanager
async def live(project, script, *tasks, **plan):
    project.server.script = script
    context = Context.load(project.root, project.environ)
    folder = SessionStore(context.home.sessions(project.root)).create()
    with Children(project.environ) as children, anyio.fail_after(120):
        async with open_local_session(context, children, folder) as session:
            session.launch(Launched(attended=True), ModelChosen(model=MODEL))
            if tasks:
                tasks = [{"prompt": "Go", **task} for task in tasks]
                await session.send(user.StartPlan(plan={"tasks": tasks, "summarize": False, **plan}))
            yield session


async def done(session):
    await session.core.until(lambda: session.is_done)


@pytest.mark.parametrize("sandbox", ["auto", "none"])
async def test_cancel_shows_at_once_and_ends_the_whole_tree_while_others_carry_on(project, sandbox):
    project.settings(sandbox=sandbox)
    go = threading.Event()
    commands = ["(trap '' TERM; setsid sleep 1000 &) >/dev/null 2>&1", "trap '' TERM; sleep 1000"]

    def script(request):
        return call("bash", command=commands[request.step]) if task_of(request) == "a" else Reply("Done", hold=go)

    async with live(project, script, {"id": "a"}, {"id": "b"}) as session:
        session.core.record(Launched(attended=True, allowed=commands))
        await run_sync(eventually, lambda: len(project.alive("sleep")) == 2)
        a, b = session.state.find("a"), session.state.find("b")
        await session.send(user.Cancel(target="a"))
        assert a.ending.cancelled
        await session.core.until(lambda: a.outcome)
        assert a.outcome == "cancelled" and not project.alive("sleep")
        go.set()
        await done(session)
        assert b.outcome == "completed" and a.pid == b.pid


async def test_cancel_ends_a_child_that_reads_nothing(project):
    async with live(project, lambda request: STUCK, {"id": "a"}) as session:
        await run_sync(project.server.wait_for, lambda request: True)
        task = session.state.find("a")
        psutil.Process(task.pid).suspend()
        await session.send(user.Cancel(target="a"))
        await done(session)
        await run_sync(eventually, lambda: not psutil.pid_exists(task.pid))


async def test_text_streams_while_the_reply_is_open_and_a_typed_message_is_in_the_next_request(project):
    go = threading.Event()
    first = Reply("Let me look", thinking="Hmm", chunks=3, calls=[Call("ls")], hold=go)
    async with live(project, lambda r: r.last if r.step else first, {"id": "a"}) as session:
        with session.follow() as feed:
            shown = ""
            while shown != "HmmLet me look":
                shown += "".join(update.text for update in await anext(feed) if isinstance(update, Delta))
        await session.send(user.Say(to="a", text="Also cover logout"))
        go.set()
        await done(session)
        assert session.state.find("a").result.endswith("README.md\n=== MESSAGE FROM THE USER ===\nAlso cover logout")


@pytest.mark.parametrize("in_flight", [STUCK, call("bash", command="sleep 1000")])
async def test_an_interrupt_drops_the_request_or_command_in_flight(project, in_flight):
    async with live(project, lambda r: "Stopped" if "Stop that" in r.last else in_flight, {"id": "a"}) as session:
        await run_sync(eventually, lambda: project.server.requests if in_flight is STUCK else project.alive("sleep"))
        await session.send(user.Say(to="a", text="Stop that", interrupt=True))
        await done(session)
        assert session.state.find("a").result == "Stopped" and not project.alive("sleep")


async def test_a_retried_task_goes_on_from_its_cancelled_attempts_files(project):
    def script(request):
        if "earlier attempt was cancelled" in request.prompt:
            return request.last if request.step else call("read", path="half.txt")
        return STUCK if request.step else call("write", path="half.txt", content="half done")

    async with live(project, script, {"id": "a", "access": "write"}, worktree=True) as session:
        await run_sync(project.server.wait_for, lambda request: request.step)
        await session.send(user.Cancel(target="a"))
        await done(session)
        assert "+half done" in await session.send(user.ReadDiff(target="a"))
        await session.send(user.Retry(target="a"))
        await done(session)
        assert "half done" in session.state.find("a").result


async def test_work_sent_back_after_it_was_applied_applies_again(project):
    def script(request):
        word = "second" if "Say second" in request.last else "first"
        return "Done" if request.step % 2 else call("write", path="README.md", content=f"{word}\n")

    async with live(project, script, {"id": "a", "access": "write"}, worktree=True) as session:
        await done(session)
        await session.send(user.Apply(target="run_1"))
        await session.send(user.Retry(target="a", comment="Say second"))
        await done(session)
        await session.send(user.Apply(target="run_1"))
        assert project.read("README.md") == "second\n"
        await session.send(user.Undo(target="run_1"))
        assert project.git("status", "--porcelain") == ""


async def test_work_applied_before_a_retry_is_all_there_after_undo_and_apply(project):
    def script(request):
        return "Done" if request.step % 2 else call("write", path="b" if "More" in request.last else "a", content="x")

    async with live(project, script, {"id": "t", "access": "write"}, worktree=True) as session:
        for command in (user.Retry(target="t", comment="More"), user.Undo(target="run_1")):
            await done(session)
            await session.send(user.Apply(target="t"))
            await session.send(command)
        assert project.git("status", "--porcelain") == ""
        await session.send(user.Apply(target="run_1"))
        assert project.git("status", "--porcelain") == "?? a\n?? b\n"


async def test_an_approval_waits_in_the_queue_and_always_is_remembered(project):
    mark = project.user / "mark"
    ask = call("bash", command=f"touch {mark}", outsideSandbox="It is in your home")
    async with live(project, lambda request: "Done" if request.step else ask, {"id": "a"}) as session:
        await session.core.until(lambda: session.state.approvals)
        ((id, asked),) = session.state.approvals.items()
        assert (asked.agent, asked.subject, mark.exists()) == ("run_1/a", f"touch {mark}", False)
        await session.send(user.Answer(approval=id, grant="always", prefix="touch"))
        await done(session)
        assert mark.exists() and session.services.context.remembered.allowed == ("touch",)


async def test_a_folder_that_a_command_was_refused_is_opened_for_good_by_one_answer(project):
    (sdk := project.user / "sdk").mkdir()
    (sdk / "data").write_text("from the sdk")

    def script(request):
        return request.last if request.step else call("bash", command="cat ~/sdk/data")

    async with live(project, script, {"id": "a"}) as session:
        await session.core.until(lambda: session.state.approvals)
        ((id, asked),) = session.state.approvals.items()
        assert (asked.kind, asked.subject) == ("read", str(sdk))
        await session.send(user.Answer(approval=id, grant="always"))
        await done(session)
    assert project.run({"tasks": [{"id": "a", "prompt": "Go"}]}).json["tasks"]["a"]["result"] == "from the sdk"


async def test_a_request_in_flight_at_a_cancel_is_counted(project):
    async with live(project, lambda _: Reply("word " * 400, hold=threading.Event()), {"id": "a"}) as session:
        task = session.state.find("a")
        await session.until(lambda: task.in_flight and task.in_flight.output_tokens >= 100)
        await session.send(user.Cancel(target="a"))
        await done(session)
        assert session.state.usage.output_tokens >= 100 and session.state.usage.input_tokens > 0


async def test_one_command_raises_a_spent_budget_and_the_paused_agent_goes_on(project):
    async with live(project, lambda request: "Done" if request.step else call("ls")) as session:
        session.core.record(BudgetSet(budget=Budget(max_tokens=10)))
        await session.send(user.Say(to="leader", text="Look around"))
        await session.core.until(lambda: session.state.waiting)
        assert len(project.server.requests) == 1
        await session.send(user.SetBudget())
        await done(session)
        assert session.state.find("leader").ending.text == "Done"


async def test_writing_to_the_leader_moves_its_foreground_run_to_the_background(project):
    start = call("teammate_run", tasks=[{"id": "a", "run": "sleep 1000"}], background=False)
    async with live(project, lambda request: request.last if request.step else start) as session:
        await session.send(user.Say(to="leader", text="Go"))
        await session.core.until(lambda: session.state.active)
        await session.send(user.Say(to="leader", text="How is it going?"))
        leader = session.state.find("leader")
        await session.core.until(lambda: not leader.working)
        assert "run_1 is running" in leader.ending.text and "How is it going?" in leader.ending.text


async def test_an_idle_child_that_was_killed_is_reloaded_from_its_history(project):
    async with live(project, lambda request: request.text.rpartition("Engines")[2]) as session:
        await session.send(user.Say(to="leader", text="Remember plums"))
        await done(session)
        leader = session.state.find("leader")
        psutil.Process(leader.pid).kill()
        await run_sync(eventually, lambda: not psutil.pid_exists(leader.pid))
        await session.send(user.Say(to="leader", text="What fruit?"))
        await done(session)
        assert "Remember plums" in leader.ending.text


async def test_a_run_is_saved_as_a_plan_that_checks_and_the_session_as_markdown(project):
    async with live(project, lambda request: "All fine", {"id": "a"}, {"id": "b", "dependsOn": "a"}) as session:
        await done(session)
        await session.send(user.SavePlan(target="b", path="again.yaml"))
        await session.send(user.Export(path="session.md"))
        with pytest.raises(UserError, match="exists"):
            await session.send(user.Export(path="README.md"))
    tasks = yaml.safe_load(project.read("again.yaml"))["tasks"]
    assert tasks == [{"id": "a", "prompt": "Go"}, {"id": "b", "prompt": "Go", "dependsOn": ["a"]}]
    assert project.cli("check", "again.yaml").code == 0
    assert "## History of run_1/b" in project.read("session.md") and "All fine" in project.read("session.md")


async def test_after_a_hundred_tasks_processes_and_descriptors_are_back_where_they_began(project):
    me = psutil.Process()

    def counts():
        children = me.children(recursive=True)
        # The scripted server, which is in this process too, holds its ends of the connections that are kept alive.
        return len(children), me.num_fds() - len(me.net_connections()), len(project.alive())

    def script(request):
        return call("bash", command="sleep 1000 &") if not request.step and task_of(request)[-1] == "0" else "Done"

    async with live(project, script, {"id": "t0"}) as session:
        await done(session)
        before = counts()
        tasks = [{"id": f"t{number}", "prompt": "Go"} for number in range(100)]
        await session.send(user.StartPlan(plan={"tasks": tasks, "concurrency": 8}))
        await done(session)
        assert session.state.jobs["run_2"].outcome == "completed"
        await run_sync(eventually, lambda: all(now <= then for now, then in zip(counts(), before, strict=True)))


async def test_applying_a_task_after_a_retry_keeps_what_the_user_did_in_between(project):
    tasks = [{"id": "a", "run": "touch a", "access": "write"}, {"id": "b", "run": "test -e mine"}]
    async with live(project, lambda request: "Done") as session:
        await session.send(user.StartPlan(plan={"worktree": True, "tasks": tasks}))
        await done(session)
        project.write({"README.md": "edited\n", "mine": "new\n"})
        await session.send(user.Retry(target="b"))
        await done(session)
        assert session.state.find("b").outcome == "completed"
        await session.send(user.Apply(target="a"))
    assert project.git("status", "--porcelain") == " M README.md\n?? a\n?? mine\n"


async def test_a_team_is_told_of_a_conflict_and_its_markers_are_never_applied(project):
    finish = call("team_finish", summary="Done")
    members = [{"id": "ada"}, {"id": "bo", "access": "read"}]
    async with live(project, lambda r: finish if r.step else call("bash", command="echo team > README.md")) as session:
        await session.send(user.StartPlan(plan={"objective": "Write", "worktree": True, "members": members}))
        await done(session)
        project.write({"README.md": "mine\n"})
        await session.send(user.Say(to="team_1", text="One more thing"))
        await done(session)
        assert "resolve that in: README.md" in project.server.requests[-1].last
        with pytest.raises(UserError, match="conflict markers in README"):
            await session.send(user.Apply(target="team_1"))
    assert project.read("README.md") == "mine\n"


async def test_what_a_member_writes_during_anothers_command_can_be_undone(project):
    def script(request):
        if request.step:
            return call("team_finish", summary="Done")
        if "I wait" in request.system:
            return call("bash", command="touch begun; until test -e ended; do sleep 0.02; done")
        eventually((project.root / "begun").exists)
        return Reply(calls=[Call("write", {"path": path, "content": "x"}) for path in ("x", "ended")])

    async with live(project, script) as session:
        members = [{"id": "ada", "prompt": "I wait"}, {"id": "bo"}]
        await session.send(user.StartPlan(plan={"objective": "Write", "members": members}))
        await done(session)
        await session.send(user.Undo(target="team_1"))
    assert project.git("status", "--porcelain") == ""
