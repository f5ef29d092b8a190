import signal
import subprocess
import sys
import threading

import pytest

from tests.support.model_server import Reply, call
from tests.support.plans import agent, in_worktrees, writes
from tests.support.project import eventually, task_of
from tests.support.sandbox import SANDBOXES

WAIT = "until [ -e go ]; do sleep 0.02; done"
LINES = "".join(f"line {number}\n" for number in range(1, 21))


def worktrees_on_disk(project):
    return list((project.home / "worktrees").glob("*/*/*"))


def test_a_diamond_over_a_dirty_tree_merges_and_changes_nothing_until_apply(project):
    project.commit({"shared.txt": LINES, "staged.txt": "old\n"})
    project.write({"staged.txt": "staged\n", "notes.txt": "uncommitted\n"})
    project.git("add", "staged.txt")
    before = project.git("status", "--porcelain")
    plan = in_worktrees(
        writes("top", r"printf '\0\1\2' > 'logo é.bin'"),
        writes("left", "sed -i 's/^line 1$/left/' shared.txt", "top"),
        writes("right", "sed -i 's/^line 20$/right/' shared.txt", "top"),
        {
            "id": "last",
            "run": "grep -v line shared.txt; cat notes.txt staged.txt; ls *.bin",
            "dependsOn": ["left", "right"],
        },
    )

    ran = project.run(plan)

    assert ran.json["tasks"]["last"]["result"] == "left\nright\nuncommitted\nstaged\nlogo é.bin\n"
    assert project.git("status", "--porcelain") == before
    assert not worktrees_on_disk(project) and len(project.git("worktree", "list").splitlines()) == 1
    project.git("apply", "--check", stdin=project.cli("diff").out)
    assert "+right" not in project.cli("diff", "--task", "left").out

    project.write({"shared.txt": LINES.replace("line 10\n", "mine\n")})
    assert "2 files" in project.cli("apply").out
    assert [line for line in project.read("shared.txt").splitlines() if "line" not in line] == ["left", "mine", "right"]
    assert project.git("diff", "--cached", "--name-only") == "staged.txt\n"
    assert "already applied" in project.cli("apply").out

    assert project.cli("undo").code == 0
    assert project.read("shared.txt") == LINES.replace("line 10\n", "mine\n")
    assert not (project.root / "logo é.bin").exists()


def test_a_timed_out_tasks_half_done_work_is_on_its_ref_and_only_applied_by_name(project):
    task = project.run(in_worktrees(writes("a", "echo half > half.txt; sleep 1000", timeoutMs=4000))).json["tasks"]["a"]
    assert project.git("show", f"{task['ref']}:half.txt") == "half\n"
    nothing = project.cli("apply")
    assert "Nothing to apply" in nothing.out and "--task" in nothing.err
    project.cli("apply", "--task", "a")
    assert project.read("half.txt") == "half\n"


def test_conflicting_dependencies_fail_a_reader_and_go_to_a_writer_to_resolve(project, server):
    def script(request):
        if task_of(request) == "lazy" or request.step:
            return "Done"
        assert "resolve the conflicts" in request.prompt and "README.md" in request.prompt
        return call("write", path="README.md", content="both\n")

    server.script = script
    sides = [writes(side, f"echo {side} > README.md") for side in ("left", "right")]
    readers = [agent("reader", "left", "right", access="read"), agent("lazy", "left", "right")]
    tasks = project.run(in_worktrees(*sides, *readers, agent("joiner", "left", "right"))).json["tasks"]
    assert "conflict in README.md" in tasks["reader"]["error"]
    assert tasks["lazy"]["error"] == "it left the conflicts in README.md unresolved"
    assert project.cli("apply").code == 0
    assert project.read("README.md") == "both\n"


@pytest.mark.parametrize("which", [(), ("--task", "merge")])
def test_a_conflict_with_the_users_edit_changes_nothing_and_a_merge_task_resolves_it(project, server, which):
    project.run(in_worktrees(writes("a", "echo theirs > README.md; echo new > new.txt")))
    project.write({"README.md": "mine\n"})
    refused = project.cli("apply")
    assert refused.code == 1 and "README.md" in refused.err and "teams-tui merge" in refused.err
    assert project.git("status", "--porcelain") == " M README.md\n"

    server.script = lambda r: "Kept both" if r.step else call("bash", command="sed -i '/^[<=>]/d' README.md")
    assert project.cli("merge").code == 0
    assert "<<<" not in project.cli("diff", *which).out
    assert project.cli("apply", *which).code == 0
    assert (project.read("README.md"), project.read("new.txt")) == ("mine\ntheirs\n", "new\n")


def test_a_failed_verify_goes_back_into_the_same_conversation(project, server):
    def script(request):
        if "VERIFY FAILED" in request.last and "no proof yet" in request.last:
            return call("write", path="proof", content="here")
        return "Done, trust me"

    server.script = script
    verify = "test -f proof || { echo no proof yet; exit 1; }"
    task = project.run(in_worktrees(agent(verify=verify))).json["tasks"]["a"]
    assert (task["status"], task["verified"], task["attempts"], task["changed"]) == ("completed", True, 1, ["proof"])
    assert [request.step for request in server.requests] == [0, 1, 2]


def test_a_verify_that_keeps_failing_fails_the_task(project, server):
    task = project.run({"tasks": [agent(verify="echo 2 failed; false", verifyRetries=1)]}).json["tasks"]["a"]
    assert (task["status"], task["verified"], len(server.requests)) == ("failed", False, 2)
    assert "2 failed" in task["error"]


def test_breaking_an_editable_install_in_a_worktree_fails_verify(project, server):
    project.commit({"src/shop/__init__.py": "", ".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    next((project.root / ".venv").glob("lib/*/site-packages")).joinpath("shop.pth").write_text(f"{project.root}/src")
    project.environ["PATH"] = f"{project.root}/.venv/bin:{project.environ['PATH']}"
    server.script = lambda r: (
        call("write", path="src/shop/__init__.py", content="1/0") if task_of(r) == "breaks" and not r.step else "Done"
    )
    check = {"verify": "python -c 'import shop'", "verifyRetries": 0}
    tasks = project.finish(
        project.start("run", project.plan(in_worktrees(agent("breaks", **check), agent("idle", **check))), "--json"),
        tracebacks=True,
    ).json["tasks"]
    assert "ZeroDivisionError" in tasks["breaks"]["error"] and tasks["idle"]["verified"]


@pytest.mark.parametrize("backend", SANDBOXES)
@pytest.mark.parametrize("module", ["src/shop/__init__.py", "src/shop.py"])
def test_an_environment_outside_the_project_never_tests_the_checkouts_code(project, backend, module):
    project.commit({module: "print('the checkout')", "pyproject.toml": "", ".gitignore": "__pycache__\n"})
    environment = project.scratch / "environments/shop"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    next(environment.glob("lib/*/site-packages")).joinpath("shop.pth").write_text(f"{project.root}/src")
    subprocess.run([environment / "bin/python", "-Ic", "import shop"], check=True)
    project.environ["PATH"] = f"{environment}/bin:{project.environ['PATH']}"
    project.settings(sandbox=backend)
    ways = ["python", "python -I", "PYTHONPATH=tests python"]
    tasks = [{"id": "edit", "run": f"sed -i s/checkout/worktree/ {module}", "access": "write"}]
    tasks += [{"id": f"t{n}", "run": f"{way} -c 'import shop'", "dependsOn": "edit"} for n, way in enumerate(ways)]
    ran = project.finish(project.start("run", project.plan(in_worktrees(*tasks)), "--json"), tracebacks=True)
    plain, *others = (ran.json["tasks"][f"t{n}"] for n in range(len(ways)))
    assert plain["result"] == "the worktree\n"
    assert all(task["status"] == "failed" or task["result"] == "the worktree\n" for task in others)


def test_what_a_task_builds_is_kept_and_named(project):
    project.commit({"pyproject.toml": "", ".gitignore": "dist\n"})
    ran = project.run(in_worktrees({"id": "a", "run": "mkdir dist; echo wheel > dist/a.whl", "access": "write"}))
    assert "also wrote dist/" in ran.err
    assert [file.read_text() for file in project.home.rglob("a.whl")] == ["wheel\n"]


def test_setup_and_copied_ignored_files_make_a_worktree_runnable_in_the_matching_subfolder(project):
    project.commit({"api/main.py": "", ".gitignore": "*.local\nbuilt\n"})
    project.write({"api/conf.local": "copied\n"})
    project.settings(copyIgnored=["api/*.local"])
    plan = in_worktrees({"id": "a", "run": "cat conf.local built"}, setup="echo made > built", cwd="api")
    assert project.run(plan).json["tasks"]["a"]["result"] == "copied\nmade\n"
    assert "setup (`false`) exited" in project.run({**plan, "setup": "false"}).json["tasks"]["a"]["error"]


def test_a_team_shares_one_worktree(project, server):
    def script(request):
        if request.step:
            return call("team_finish", summary="Wrote it")
        return call("write", path=f"{'ada' if 'I am Ada' in request.text else 'bo'}.txt", content="x")

    server.script = script
    members = [{"id": "ada", "prompt": "I am Ada"}, {"id": "bo"}]
    result = project.run({"objective": "Write", "members": members, "worktree": True}).json
    assert result["changed"] == ["ada.txt", "bo.txt"]
    assert project.git("status", "--porcelain") == "" and not worktrees_on_disk(project)
    project.cli("apply")
    assert project.git("status", "--porcelain") == "?? ada.txt\n?? bo.txt\n"


def test_work_that_cannot_be_saved_stays_in_its_worktree_and_prune_leaves_it(project):
    app = project.start("run", project.plan(in_worktrees(writes("a", "echo precious > kept.txt; " + WAIT))), "--json")
    tree = eventually(lambda: next((project.home / "worktrees").rglob("kept.txt"), None)).parent
    # The ref's place is taken.
    (next(project.home.glob("state/stores/*/work-*/refs/teams-tui/*")) / "work").write_text("")
    (tree / "go").touch()
    task = project.finish(app).json["tasks"]["a"]
    assert task["status"] == "failed" and task["worktree"] in task["error"]
    assert "kept" in project.cli("prune").out
    assert (project.root / task["worktree"] / "kept.txt").read_text() == "precious\n"


def test_a_stopped_tasks_worktree_can_be_pruned_and_resume_brings_its_files_back(project, server):
    stuck = Reply("Thinking", hold=threading.Event())
    server.script = lambda r: stuck if r.step else call("write", path="half.txt", content="half")
    app = project.start("run", project.plan(in_worktrees(agent(verify="test -f half.txt"))), "--json")
    server.wait_for(lambda request: request.step)
    app.send_signal(signal.SIGINT)
    assert project.finish(app).code == 130
    assert "can go" in project.cli("prune", "--dry-run").out and worktrees_on_disk(project)
    assert "removed" in project.cli("prune").out and not worktrees_on_disk(project)
    server.script = lambda request: "Done"
    assert project.cli("resume", "--json").json["tasks"]["a"]["verified"]
    assert "not all is applied" in project.cli("prune", "--refs").out
    project.cli("apply")
    project.cli("prune", "--refs")
    assert project.git("for-each-ref", "refs/teams-tui") == ""


def test_undo_in_place_takes_back_the_agents_changes_and_none_of_the_users(project, server):
    project.commit({"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", "mine.txt": "mine\n"})

    def script(request):
        match request.step:
            case 0:
                return call("edit", path="a.txt", oldText="a", newText="agent")
            case 1:
                eventually(lambda: project.cli("show", "--json").json["tasks"]["a"]["changed"])
                project.write({"mine.txt": "edited meanwhile\n", "b.txt": "b, edited first\n"})
                return call("bash", command="echo agent | tee -a b.txt c.txt new.txt")
        return "Done"

    server.script = script
    task = project.run({"tasks": [agent(paths=["a.txt", "b.txt", "c.txt"])]}).json["tasks"]["a"]
    assert task["result"] == "Done\n\n[Changed outside its paths: new.txt]"
    assert "mine.txt" not in project.cli("diff").out
    project.write({"c.txt": "changed since\n"})
    assert "Skipped 1 file (c.txt)" in project.cli("undo").out
    files = {path.name: path.read_text() for path in project.root.glob("*.txt")}
    assert files == {
        "a.txt": "a\n",
        "b.txt": "b, edited first\n",
        "c.txt": "changed since\n",
        "mine.txt": "edited meanwhile\n",
    }


def test_worktrees_outside_a_repository_fail_with_the_reason(project):
    plan = project.plan(in_worktrees(writes("a", "true")))
    ran = project.cli("run", plan, "--json", cwd=project.user)
    assert ran.code == 2 and "not a git repository" in ran.err


def test_applying_one_task_brings_what_it_built_on_and_nothing_beside_it(project):
    tasks = [writes("one", "echo a > f"), writes("two", "echo b >> f", "one"), writes("beside", "echo c > g")]
    assert "teams-tui apply" in project.run(in_worktrees(*tasks)).err
    project.cli("apply", "--task", "two")
    assert (project.read("f"), project.git("status", "--porcelain")) == ("a\nb\n", "?? f\n")
    assert "not in your files yet" in project.cli("show").err
    assert "1 file (g)" in project.cli("apply", "--task", "beside").out
    assert project.cli("show").err == "" and "already applied" in project.cli("apply").out


def test_what_setup_makes_is_no_tasks_work_unless_the_task_changes_it(project):
    tasks = [writes("a", "true"), writes("b", "echo mine > notes"), {"id": "c", "run": "true", "dependsOn": ["a", "b"]}]
    result = project.run(in_worktrees(*tasks, setup="echo $PWD > lock; test -e notes || echo $PWD > notes")).json
    assert {id: task["changed"] for id, task in result["tasks"].items()} == {"a": [], "b": ["notes"], "c": []}
    assert result["status"] == "completed"


@pytest.mark.parametrize("worktree", [True, False])
def test_an_ignored_file_that_an_agent_writes_by_name_is_saved_and_can_be_undone(project, server, worktree):
    project.commit({".gitignore": "out/\n"})
    server.script = lambda request: "Done" if request.step else call("write", path="out/report.md", content="findings")
    project.run({"tasks": [agent()], "worktree": worktree})
    project.cli("apply")
    assert project.read("out/report.md") == "findings"
    project.cli("undo")
    assert not (project.root / "out/report.md").exists()


def test_undo_skips_a_file_that_the_user_edited_between_two_of_the_agents_writes(project, server):
    def script(request):
        if request.step == 1:
            eventually(lambda: project.cli("show", "--json").json["tasks"]["a"]["changed"])
            project.write({"README.md": project.read("README.md") + "mine\n"})
        return "Done" if request.step == 2 else call("bash", command="echo agent | tee -a README.md new.txt")

    server.script = script
    project.run({"tasks": [agent()]})
    assert "Skipped 1 file (README.md)" in project.cli("undo").out
    assert "mine" in project.read("README.md") and not (project.root / "new.txt").exists()


def test_what_the_user_edits_after_a_kill_in_mid_command_is_not_undone(project, server):
    server.script = lambda request: "Done" if request.step else call("bash", command="touch begun; sleep 1000")
    app = project.start("run", project.plan({"tasks": [agent()]}))
    eventually((project.root / "begun").exists)
    temp = next(project.home.rglob("temp")).readlink()
    app.kill()
    project.finish(app)
    project.write({"README.md": "mine\n"})
    project.cli("undo")
    project.cli("resume")
    assert "README.md" in project.cli("undo").out
    assert project.read("README.md") == "mine\n" and not temp.exists()


def test_diff_points_to_an_earlier_session_when_the_newest_changed_nothing(project):
    earlier = project.run(in_worktrees(writes("a", "touch new"))).json["session"]
    project.cli("ask", "What is this?")
    assert f"teams-tui diff {earlier}" in project.cli("diff").err


def test_a_file_that_undo_skipped_can_be_undone_later(project):
    project.run(in_worktrees(writes("a", "echo theirs > README.md")))
    project.cli("apply")
    project.write({"README.md": "mine\n"})
    assert "Skipped" in project.cli("undo").out
    project.write({"README.md": "theirs\n"})
    project.cli("undo")
    assert project.git("status", "--porcelain") == ""
