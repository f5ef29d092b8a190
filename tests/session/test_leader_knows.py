"""What the leader is told, and what it can find out and do."""

import json
import threading

import anyio
import pytest

import teams_tui
from teams_tui.schema.commands import user
from teams_tui.schema.review import Authors, OpenedWork
from tests.support.model_server import Reply, call
from tests.support.plans import agent, does, in_worktrees, writes
from tests.support.programs import live, until
from tests.support.project import eventually

pytestmark = pytest.mark.anyio


def leading(server, *replies):
    """The leader gives `replies` in turn, and then says Ok. Returns its requests."""
    asked = []

    def script(request):
        if "teammate_run" not in request.tools:
            return does(f"echo {request.step} >> a.txt")
        asked.append(request)
        return replies[len(asked) - 1] if len(asked) <= len(replies) else "Ok"

    server.script = script
    return asked


def opened(project):
    return teams_tui.open_session(cwd=project.root, env=project.environ)


async def says(session, text):
    await session.ask(text)
    await session.wait()


async def test_its_next_request_has_a_line_for_each_thing_that_the_user_did_and_none_wakes_it(project, server):
    project.write({".env": "SHOP_KEY=Zq8x7w6v5u4\n"})
    asked = leading(server)
    async with opened(project) as session:
        await says(session, "Hello")
        await session.start(in_worktrees(agent(), name="My own"))
        await session.wait()
        await session.tell("a", "Once more")
        await session.wait()
        await session.apply()
        await session.undo()
        await session.commit(branch="work")
        await session.shell("cat .env; exit 3")
        assert len(asked) == 1
        await says(session, "What now?")
        await says(session, "And now?")
    news = ["started run_1 (My own)", "run_1 has ended", "wrote to run_1/a: Once more", "applied run_1: a.txt", "undid"]
    assert all(words in asked[1].last for words in [*news, "branch work", "exit status 3", "SHOP_KEY=[secret masked]"])
    assert asked[2].last == "And now?" and asked[2].text.startswith(asked[1].text)


async def test_it_lists_runs_reads_a_whole_diff_and_sends_work_back(project, server):
    plan = in_worktrees(agent(), writes("b", "echo bee > b.txt; echo oops; exit 1"), writes("c", "echo sea > c.txt"))
    del plan["summarize"]
    asked = leading(
        server,
        call("teammate_run", **plan, background=False),
        call("teammate_list"),
        call("teammate_result", part="diff"),
        call("teammate_help", tool="teammate_run"),
        call("teammate_message", nodeId="a", body="Again"),
    )
    async with opened(project) as session:
        await says(session, "Go")
        assert session.result("run_1").summary is None and "+0\n+1\n" in await session.diff()
    digest, listing, diff, options = (request.last for request in asked[1:5])
    assert digest.count("oops") == 1 and "run_1 is failed" in listing and "wait for the user" in listing
    assert "+++ b/a.txt" in diff and "+sea" in diff and "ephemeralAgents" in options
    assert "- a: completed" in asked[-1].last and "MEANWHILE" not in asked[-1].text


async def test_it_is_told_of_the_sandbox_within_a_small_budget(project, server):
    asked = leading(server)
    async with opened(project) as session:
        await says(session, "Hello")
    assert "`network: true`" in asked[0].system
    # o200k_base takes 4.27 characters of this to a token. Where there is a search, that adds 80 tokens to these 2,900.
    assert len(asked[0].system) + len(json.dumps(asked[0].body["tools"], separators=(",", ":"))) < 12_400


async def test_files_are_attached_by_name_masked_and_bounded(project, server):
    project.write(
        {"a b.txt": "spaced", "src/app.py": "print('Zq8x7w6v5u4')", ".env": "KEY=Zq8x7w6v5u4", "big": "x" * 300_000}
    )
    (project.user / ".netrc").write_text("password hunter22")
    asked = leading(server)
    async with opened(project) as session:
        await says(session, 'See @src/app.py, @"a b.txt" and @src. Mail me@example.com or @nobody.')
        for name, why in (("big", "256 KiB"), ("~/.netrc", "credentials")):
            with pytest.raises(teams_tui.UserError, match=why):
                await session.ask(f"See @{name}")
    assert asked[0].last.count("=== ATTACHED") == 3 and "print('[secret masked]')" in asked[0].last
    assert "spaced" in asked[0].last and len(asked) == 1


async def test_clear_forgets_and_compact_keeps_notes_and_the_users_words(project, server):
    asked = leading(server, "A long answer", "NOTES: blue")
    async with opened(project) as session:
        await says(session, "My colour is blue")
        await session.compact("keep the colour")
        await says(session, "Which?")
        await session.clear()
        await says(session, "Fresh")
    assert "keep the colour" in asked[1].last and "Which?" not in asked[1].text
    assert asked[2].step == 0 and "A long answer" not in asked[2].text
    assert all(words in asked[2].last for words in ("NOTES: blue", "My colour is blue", "Which?"))
    assert [message.text for message in asked[3].messages] == ["Fresh"]


async def test_the_users_command_can_be_stopped(project):
    async with live(project) as session, anyio.create_task_group() as tasks:
        tasks.start_soon(session.send, user.RunShell(command="sleep 987"))
        await anyio.to_thread.run_sync(eventually, lambda: project.alive("sleep", "987"))
        await session.send(user.StopShell())
        await until(session, lambda: not session.state.shell_command)
        assert not project.alive("sleep", "987")


async def test_edits_by_hand_are_kept_verified_and_attributed(project, server):
    project.commit({"f": "one\ntwo\nthree\nfour\n"})
    tasks = [writes("a", "sed -i 1d f"), writes("b", "echo five >> f")]
    async with live(project) as session:
        await session.send(user.StartPlan(plan=in_worktrees(*tasks, verify="! grep bad f")))
        await until(session, lambda: session.is_done)
        for word, status in (("bad", "failed"), ("good", "completed")):
            work = OpenedWork.model_validate_json(await session.send(user.OpenWork(target="run_1")))
            await anyio.Path(work.folder, "f").write_text(f"two\n{word}\nthree\nfour\nfive\n")
            await session.send(user.CloseWork(target=work.task))
            await until(session, lambda: session.is_done)
            assert session.state.jobs["run_1"].outcome == status
            assert f"+{word}" in await session.send(user.ReadDiff(target="run_1"))
        authors = Authors.model_validate_json(
            await session.send(user.ReadAuthors(target="run_1", path="f", old_path="f"))
        )
    assert (authors.added, authors.removed) == ({2: "run_1/__integration", 5: "run_1/b"}, {1: "run_1/a"})
    assert not server.requests and project.read("f") == "one\ntwo\nthree\nfour\n"


@pytest.mark.parametrize("only", [{}, {"nodeId": "a"}])
async def test_a_cancel_is_answered_once_it_is_true_so_a_retry_can_follow(project, server, only):
    run, is_running = {"runId": "run_1"}, threading.Event()
    steps = [
        call("teammate_run", tasks=[agent()]),
        call("teammate_cancel", **run, **only),
        call("teammate_retry", **run),
    ]
    asked = []

    def script(request):
        if "teammate_run" not in request.tools:
            is_running.set()
            return "Done" if len(asked) > 2 else Reply(hold=threading.Event())
        if request.step == 1:
            is_running.wait(60)
        asked.append(request)
        return steps[len(asked) - 1] if len(asked) <= len(steps) else "Ok"

    server.script = script
    async with opened(project) as session:
        await says(session, "Go")
        assert session.result("run_1").status == "completed"
    assert "is cancelled" in asked[2].last and "told" not in asked[2].last and "run_1 is running" in asked[3].last


async def test_it_is_told_of_the_end_of_the_users_run_once_it_was_promised_that(project, server):
    asked, release = [], threading.Event()

    def script(request):
        if "teammate_run" not in request.tools:
            return Reply("Done", hold=release)
        asked.append(request)
        if len(asked) == 2:
            release.set()
        return "Ok" if len(asked) > 1 else call("teammate_result", runId="run_1")

    server.script = script
    async with opened(project) as session:
        await session.start({"tasks": [agent()]})
        await says(session, "How is it going?")
    assert "You will be told" in asked[1].last and "run_1 is completed" in asked[2].last


async def test_its_question_outlasts_a_stop_and_messages_keep_their_order(project, server):
    asked = leading(server, call("ask_user", question="Which one?", options=["Red", "Blue"]))
    async with opened(project) as session:
        async with anyio.create_task_group() as typing:
            for text in ("First @README.md", "Second"):
                typing.start_soon(session.ask, text)
        await session.wait()
    async with teams_tui.open_session(cwd=project.root, env=project.environ, resume=session.id) as session:
        (question,) = session.approvals
        assert (question.kind, question.subject, question.options) == ("question", "Which one?", ("Red", "Blue"))
        await session.reply(question, "2")
        await session.wait()
    assert len(asked) == 2 and asked[1].results == ["The user answered: Blue"]
    assert asked[0].text.index("First") < asked[0].text.index("Second")
