"""A run is completed only if its merged work passes, and finished work can be followed up cheaply."""

import pytest

from tests.support.model_server import Reply, call
from tests.support.plans import agent, does, in_worktrees, writes
from tests.support.project import task_of

PASSED = {"status": "completed", "verified": True, "error": None}


def by_task(server, **replies):
    """Each task's replies in turn. Returns the requests by task."""
    asked = {}

    def script(request):
        me = task_of(request).strip("_")
        asked.setdefault(me, []).append(request)
        return replies[me][len(asked[me]) - 1]

    server.script = script
    return asked


def test_the_resolver_of_a_conflict_is_told_what_each_side_meant_and_its_result_is_verified(project, server):
    project.commit({"menu.txt": "soup\n"})
    asked = by_task(
        server,
        tea=[does("echo tea >> menu.txt", body="Tea is for the morning.")],
        pie=[does("echo pie >> menu.txt")],
        integration=[does("printf 'soup\\ntea\\n' > menu.txt"), does("echo pie >> menu.txt")],
    )
    tasks = [agent(id, prompt=f"Offer {id}", verify=f"grep {id} menu.txt") for id in ("tea", "pie")]
    ran = project.run(in_worktrees(*tasks, setup="touch $TMPDIR/ready"))

    assert (ran.code, ran.json["status"], ran.json["integration"]) == (0, "completed", PASSED)
    first, second = asked["integration"]
    assert all(words in first.prompt for words in ("menu.txt", "Offer tea", "Offer pie", "Tea is for the morning."))
    assert "`grep pie menu.txt` exited" in second.last and "touch $TMPDIR/ready" in first.system
    assert project.cli("apply").code == 0 and project.read("menu.txt") == "soup\ntea\npie\n"
    assert "not in your files" not in project.cli("show").err


def test_the_guilty_task_is_found_before_a_model_is_paid(project, server):
    asked = by_task(server, api=[does("echo old > name")], integration=[does("rm -f f5")])
    others = [writes(f"t{number}", f"touch f{number}") for number in range(8)]
    ran = project.run(in_worktrees(*others, agent("api", verify="test -f name && test ! -e f5")))

    assert ran.json["integration"] == PASSED and "fails once t5 is added" in ran.err
    assert "passes with api, t0, t1, t2, t3, t4, and fails once t5 is added" in asked["integration"][0].last
    assert ran.err.count(": bisect ") == 3 and not list((project.home / "worktrees").glob("*/*/*"))


def test_if_it_cannot_be_mended_the_run_fails_and_all_work_is_kept(project):
    ran = project.run(in_worktrees(writes("a", "touch a"), writes("b", "touch b"), verify="test ! -e b"))

    assert (ran.code, ran.json["status"], ran.json["integration"]["status"]) == (1, "failed", "failed")
    assert "fails once b is added" in ran.json["integration"]["error"]
    assert "not known to pass" in project.cli("apply").out
    assert (project.root / "a").exists() and (project.root / "b").exists()


def test_commands_that_conflict_fail_the_run(project):
    ran = project.run(in_worktrees(writes("a", "echo a > f"), writes("b", "echo b > f")))
    assert ran.json["status"] == "failed" and "conflict in f" in ran.json["integration"]["error"]


def test_what_has_passed_on_the_final_files_is_not_run_again(project, server):
    by_task(server, a=[does("touch a")], b=[does("touch b")])
    ran = project.run(in_worktrees(agent("a", verify="ls"), agent("b", "a", verify="ls")))
    assert ran.json["integration"] is None and ran.err.count("verify passed") == 2


@pytest.mark.parametrize("worktree", [False, True])
def test_a_runs_own_verify_runs_at_its_end(project, server, worktree):
    by_task(server, a=[does("touch a")], integration=[does("touch b")])
    ran = project.run({"worktree": worktree, "verify": "test -f a -a -f b", "tasks": [agent()]})
    assert ran.json["integration"] == PASSED and (project.root / "b").exists() != worktree


def test_work_that_passes_only_with_an_ignored_file_is_mended(project, server):
    project.commit({".gitignore": "lib/\n"})
    asked = by_task(
        server,
        a=[does("mkdir -p web/lib; touch web/lib/util.sh; echo '. web/lib/util.sh' > main.sh")],
        integration=[does("echo true > main.sh")],
    )
    assert project.run(in_worktrees(agent("a", verify="sh main.sh"))).json["integration"] == PASSED
    assert "util.sh" in asked["integration"][0].prompt


def test_a_check_runs_again_after_a_later_one_has_changed_the_files(project, server):
    asked = by_task(
        server, a=[does("echo x=1 > a.py")], b=[does("touch b.py")], integration=[does("true"), does("true")]
    )
    tasks = [agent("a", verify="grep x=1 a.py"), agent("b", verify="sed -i 's/x=1/x = 1/' *.py")]
    assert project.run(in_worktrees(*tasks)).json["status"] == "failed"
    assert "`grep x=1 a.py` exited" in asked["integration"][0].prompt


def test_a_run_keeps_the_checks_of_the_one_that_it_is_based_on(project, server):
    plans = [
        in_worktrees(writes("a", "echo ok > a"), verify="grep ok a"),
        in_worktrees(writes("b", "echo no > a"), base="run_1"),
    ]
    replies = [*(call("teammate_run", **plan, background=False) for plan in plans), "Done"]
    server.script = lambda request: replies[request.step] if "GOAL" in request.prompt else does("true")
    runs = project.cli("ask", "GOAL", "--json").json["runs"]
    assert [run["status"] for run in runs] == ["completed", "failed"]


def chain(project, server, worktree=True, **more):
    replies = {id: [does(f"echo {id} > {id}"), *more.get(id, ())] for id in "abc"}
    asked = by_task(server, summary=["All three are written"], **replies)
    tasks = [agent("a"), agent("b", "a", verify="grep -v bad a"), agent("c", "b", verify="test -f b")]
    assert project.run({"worktree": worktree, "tasks": tasks}).code == 0
    server.requests.clear()
    return asked


@pytest.mark.parametrize("worktree", [False, True])
def test_a_follow_up_goes_on_in_its_conversation_and_costs_its_dependents_no_request(project, server, worktree):
    asked = chain(project, server, worktree, a=[does("echo more >> a", body="Added more.")])
    ran = project.cli("tell", "--task", "a", "Add more", "--json")

    assert [task_of(request) for request in server.requests] == ["a"]
    assert asked["a"][1].step == 1 and "Add more" in asked["a"][1].last
    tasks = ran.json["tasks"]
    assert (ran.code, tasks["a"]["result"], tasks["b"]["result"]) == (0, "Added more.", "It is done.")
    assert tasks["b"]["verified"] and tasks["c"]["verified"] and "b: verify passed" in ran.err
    assert ran.json["summary"] == "All three are written\n\n[Written before further work on a.]"
    project.cli("apply")
    assert project.read("a") == "a\nmore\n" and project.read("c") == "c\n"


def test_a_dependent_that_no_longer_passes_goes_on_in_its_own_conversation(project, server):
    asked = chain(project, server, a=[does("echo bad > a", body="Made it bad.")], b=[does("echo good >> a")])
    ran = project.cli("tell", project.cli("sessions", "--json").json[0]["id"], "--task", "a", "Spoil it", "--json")

    assert [task_of(request) for request in server.requests] == ["a", "b"] and ran.code == 0
    assert asked["b"][1].step == 1 and "Made it bad." in asked["b"][1].last and "VERIFY FAILED" in asked["b"][1].last


@pytest.mark.parametrize("reply", ["Because you asked.", Reply(status=401, error="no key")])
def test_a_question_leaves_the_work_standing_even_if_it_fails(project, server, reply):
    chain(project, server, a=[reply])
    ran = project.cli("tell", "--task", "a", "Why?", "--json")

    assert ran.code == 0 and "verify" not in ran.err and len(server.requests) == 1
    assert ran.json["tasks"]["c"]["verified"] and "3 files" in project.cli("apply").out


def test_telling_nobody_or_a_command_is_bad_input(project):
    project.run(in_worktrees(writes("a", "touch a")))
    for words, why in ((["--task", "b", "Hi"], "Nobody"), (["--task", "a", "Hi"], "only commands")):
        ran = project.cli("tell", *words)
        assert ran.code == 2 and why in ran.err


def test_some_files_are_applied_and_the_rest_later_or_discarded(project):
    project.commit({"old": "same\n" * 5})
    project.run(in_worktrees(writes("a", "mkdir d; touch d/one d/two; echo x > three; mv old new")))

    assert "No change is at four" in project.cli("apply", "--path", "four").err
    assert "3 files (d/one, new, old)" in project.cli("apply", "--path", "d/one", "--path", "new").out
    assert "not in your files" in project.cli("show").err
    assert "1 file (d/two)" in project.cli("apply", "--path", ".", cwd=project.root / "d").out
    ref = project.cli("show", "--json").json["tasks"]["a"]["ref"]
    assert project.cli("discard").code == 0 and project.git("show", f"{ref}:three") == "x\n"
    assert "not in your files" not in project.cli("show").err and "discarded" in project.cli("apply").err
    assert "1 file (three)" in project.cli("apply", "--run", "run_1").out
    assert project.cli("undo").code == 0 and project.git("status", "--porcelain") == ""


def test_a_merge_has_the_runs_checks_and_once_applied_settles_the_first_run_too(project, server):
    asked = by_task(server, a=[does("echo theirs > README.md")], merge=[does("echo mine theirs > README.md")])
    project.run(in_worktrees(agent(prompt="Retitle it", verify="grep theirs README.md")))
    project.write({"README.md": "mine\n"})

    assert project.cli("merge", "--json").json["runs"][1]["tasks"]["merge"]["verified"]
    assert "Retitle it" in asked["merge"][0].prompt and project.cli("apply").code == 0
    assert "not in your files" not in project.cli("show").err
