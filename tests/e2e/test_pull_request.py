"""`pr`, with the real `gh` and `glab`."""

import shutil
from contextlib import closing

import pytest

from tests.support.forge import Forge
from tests.support.model_server import Call, Reply
from tests.support.plans import agent, does, in_worktrees, writes
from tests.support.project import eventually, task_of

pytestmark = pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
NEEDS_GLAB = pytest.mark.skipif(not shutil.which("glab"), reason="glab is not installed")


@pytest.fixture
def forge(project, request):
    with closing(Forge(project, getattr(request, "param", "github"))) as forge:
        yield forge


def started(project, server, *fixes, tasks=None):
    """A finished run. The later requests get the `fixes` in turn."""
    server.script = lambda request: does(f"echo hi > {task_of(request)}", "Greet people", "It says hi.")
    assert project.run(in_worktrees(*tasks or [agent(verify="test -f a")])).code == 0
    server.requests.clear()
    server.script = lambda request: does(fixes[len(server.requests) - 1], "Mend the greeting")


def pushed(forge):
    return forge.git("log", "--reverse", "--format=%s", "main..work").splitlines()


def test_it_pushes_and_opens_one_draft_that_says_what_was_done_and_verified(project, server, forge):
    started(project, server, "echo there >> a")
    project.write({"notes.txt": "mine"})

    ran = project.cli("pr", "--branch", "work")

    assert (ran.code, pushed(forge)) == (0, ["Greet people"]) and "/ann/shop/pull/1" in ran.out
    (draft,) = forge.opened
    assert [draft[key] for key in ("draft", "title", "headRefName", "baseRefName")] == [
        True,
        "Greet people",
        "work",
        "main",
    ]
    assert "It says hi." in draft["body"] and "`test -f a` passes" in draft["body"]
    project.cli("tell", "--task", "a", "More")
    assert project.cli("pr").code == 0 and len(pushed(forge)) == 2 and len(forge.opened) == 1
    assert project.cli("show", "--json").json["pullRequest"].endswith("/pull/1")


@pytest.mark.parametrize("forge", ["github", pytest.param("gitlab", marks=NEEDS_GLAB)], indirect=True)
def test_a_failing_check_goes_back_with_its_log_and_the_fix_is_pushed(project, server, forge):
    started(project, server, "echo hello > b", tasks=[agent("a"), agent("b")])
    forge.judge = lambda commit: None if forge.git("show", f"{commit}:b") == "hello\n" else "expected hello"

    ran = project.cli("pr", "--branch", "work", "--watch")

    assert ran.code == 0 and "All checks have passed" in ran.out, ran.err
    (request,) = server.requests
    assert task_of(request) == "__integration" and "expected hello" in request.last
    assert "Cleaning up" not in request.last and "2027-01-01T" not in request.last
    assert pushed(forge) == ["Greet people", "Greet people", "Mend the greeting"] and len(forge.opened) == 1


def test_it_gives_up_after_three_fixes_and_does_not_start_over(project, server, forge):
    started(project, server, *["echo more >> a"] * 4)
    forge.judge = lambda commit: "no"
    for _ in range(2):
        ran = project.cli("pr", "--branch", "work", "--watch")
        assert ran.code == 1 and "after 3 fixes" in ran.err
    assert (len(server.requests), len(pushed(forge))) == (3, 4)


def test_a_failure_that_the_agent_cannot_mend_is_sent_back_once(project, server, forge):
    started(project, server, "true")
    forge.judge = lambda commit: "the runner is out of disk"
    for _ in range(2):
        assert "nothing to change" in project.cli("pr", "--branch", "work", "--watch").err
    assert (len(server.requests), len(pushed(forge))) == (1, 1)


def test_a_fix_to_the_checks_themselves_is_not_pushed_unasked(project, server, forge):
    started(project, server, "mkdir -p .github/workflows; echo 'on: never' > .github/workflows/ci.yml")
    forge.judge = lambda commit: "no"
    ran = project.cli("pr", "--branch", "work", "--watch")
    assert ran.code == 1 and ".github/workflows/ci.yml" in ran.err and len(pushed(forge)) == 1
    assert project.cli("pr").code == 0 and len(pushed(forge)) == 2


def test_nor_is_it_if_the_watch_was_killed_meanwhile(project, server, forge):
    started(project, server, "mkdir .github; echo never > .github/ci.yml; sleep 30", "true")
    forge.judge = lambda commit: "no"
    watch = project.start("pr", "--branch", "work", "--watch")
    eventually(lambda: project.alive("sleep"))
    watch.kill()
    watch.wait()
    project.cli("resume")

    ran = project.cli("pr")

    assert ran.code == 1 and ".github/ci.yml" in ran.err and len(pushed(forge)) == 1


@pytest.mark.parametrize("worktree", [True, False])
def test_a_teams_fix_is_pushed(project, server, forge, worktree):
    def script(request):
        name = "fix" if forge.opened else "work"
        return Reply(calls=[Call("bash", {"command": f"touch {name}"}), Call("team_finish", {"summary": "Wrote"})])

    server.script = script
    project.run({"objective": "Write things", "members": [{"id": "ada"}, {"id": "bo"}], "worktree": worktree})
    forge.judge = lambda commit: None if "fix" in forge.git("ls-tree", "--name-only", commit) else "no"

    assert project.cli("pr", "--branch", "work", "--watch").code == 0
    assert pushed(forge) == ["Write things", "Fix the failing checks: tests"]


def test_what_is_pushed_is_the_branch_as_the_user_has_it(project, forge):
    project.run(in_worktrees(writes("a", "touch a"), writes("b", "touch b")))
    project.cli("commit", "--branch", "work")
    project.git("branch", "-f", "work", "work~1")
    assert project.cli("pr").code == 0 and pushed(forge) == ["Run touch a"]


def test_a_follow_up_that_takes_its_work_back_is_pushed(project, server, forge):
    started(project, server, "rm b", tasks=[agent("a"), agent("b")])
    project.cli("pr", "--branch", "work")
    project.cli("tell", "--task", "b", "Take that out")
    assert project.cli("pr").code == 0 and pushed(forge)[2:] == ["Mend the greeting"]
    assert "b" not in forge.git("ls-tree", "--name-only", "work").split()


def test_a_failing_branch_is_pushed_only_once_the_user_knows(project, forge):
    project.write({"helper.txt": "mine"})
    project.run(in_worktrees(writes("a", "touch a"), verify="test -f helper.txt"))
    assert project.cli("pr", "--branch", "work").code == 1 and not forge.opened
    assert "The branch fails" in project.cli("pr").out and "**Fails:**" in forge.opened[0]["body"]


def test_a_spent_budget_stops_it_and_it_never_forces(project, server, forge):
    started(project, server, "echo more >> a")
    forge.judge = lambda commit: "no"
    assert project.cli("pr", "--branch", "work", "--watch", "--max-tokens", "5").code == 1 and not server.requests
    theirs = project.git("commit-tree", "-p", "work", "-m", "Theirs", "work^{tree}").strip()
    project.git("push", "-q", "origin", f"{theirs}:refs/heads/work")
    ran = project.cli("pr", "--watch", "--max-tokens", "5000")
    assert ran.code == 1 and pushed(forge)[-1] == "Theirs"


def test_without_the_program_nothing_is_pushed(project, server, forge):
    started(project, server)
    (tools := project.scratch / "bin").mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    ran = project.cli("pr", "--branch", "work", env=project.environ | {"PATH": str(tools)})
    assert ran.code == 1 and "needs `gh`" in ran.err and not pushed(forge)
