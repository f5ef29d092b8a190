"""What real repositories have and scratch ones lack: installed dependencies, other programs at work, and a history."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.git import put
from tests.support.model_server import call
from tests.support.project import eventually
from tests.support.sandbox import SANDBOXES

every_sandbox = pytest.mark.parametrize("sandbox", SANDBOXES)
CHECKER = {
    "node_modules/.bin/checker": "#!/bin/sh\nmkdir -p node_modules/.vite-temp && touch node_modules/.vite-temp/x\n"
}


def does(server, *commands):
    """The agent runs these commands, and its result is what the last one gave."""
    server.script = lambda r: call("bash", command=commands[r.step]) if r.step < len(commands) else r.last


def runs(command, id="a", **fields):
    return {"id": id, "run": command, "access": "write", **fields}


def plan(*tasks, **fields):
    return {"tasks": list(tasks) or [{"id": "a", "prompt": "Do it", "access": "write"}], "summarize": False, **fields}


def install(project, files):
    project.commit({".gitignore": "node_modules\n.venv\n"})
    project.write(files)
    for name in files:
        (project.root / name).chmod(0o755)


@every_sandbox
@pytest.mark.parametrize("worktree", [True, False])
def test_a_reader_runs_tests_that_write_scratch_files_and_can_write_nothing_else(project, sandbox, worktree):
    project.settings(sandbox=sandbox)
    install(project, CHECKER | {f"node_modules/a/{number}": "" for number in range(400)})
    command = "node_modules/.bin/checker && ! touch new 2>&- && { echo x >node_modules/a/1; true; } 2>&-"
    assert project.run(plan(runs(command, access="read"), worktree=worktree)).code == 0
    assert sorted(os.listdir(project.root / "node_modules")) == [".bin", "a"]  # noqa: PTH208
    assert project.read("node_modules/a/1") == ""


@every_sandbox
def test_what_a_task_installs_follows_its_edges_and_apply_says_what_to_run(project, server, sandbox):
    project.settings(sandbox=sandbox)
    project.commit({"package.json": "{}", "pnpm-lock.yaml": ""})
    install(project, {f"node_modules/a/{number}": "text" for number in range(400)})
    server.script = lambda r: r.last if r.step else call("read", path="node_modules/a/7")
    tasks = [
        runs("mkdir node_modules/new; echo {} > node_modules/new/package.json; echo new > pnpm-lock.yaml", "adds"),
        runs("true", "between", dependsOn="adds"),
        runs("test -e node_modules/new/package.json", "uses", dependsOn="between"),
        runs("test ! -e node_modules/new", "beside"),
        {"id": "reads", "prompt": "Look"},
    ]
    result = project.run(plan(*tasks, worktree=True)).json
    assert result["status"] == "completed" and result["tasks"]["reads"]["result"] == "1\ttext"
    assert "installed new in its worktree, not in your folder: run `pnpm install`" in project.cli("apply").out
    assert not (project.root / "node_modules/new").exists()


def test_a_new_ignored_file_in_a_worktree_is_named_to_the_agent_and_kept_for_the_user(project, server):
    project.commit({".gitignore": "lib/\n"})
    does(server, "mkdir -p src/lib; echo code > src/lib/x.ts")
    assert "src/lib/x.ts" in project.run(plan(worktree=True)).json["tasks"]["a"]["result"]
    folder = project.cli("apply").out.split("kept in ")[1].strip().removesuffix(".")
    assert (project.root / folder / "src/lib/x.ts").read_text() == "code\n"


@every_sandbox
def test_a_git_that_an_agent_puts_on_the_path_is_never_run(project, server, sandbox):
    project.settings(sandbox=sandbox)
    install(project, {".venv/bin/git": f'#!/bin/sh\ntouch {project.user}/ran\nexec {shutil.which("git")} "$@"\n'})
    project.environ["PATH"] = f"{project.root}/.venv/bin:{project.environ['PATH']}"
    server.script = lambda r: [call("grep", pattern="shop"), call("bash", command="touch a .venv/bin/ssh"), r.last][
        r.step
    ]
    ran = project.run(plan())
    assert "may not change .venv/bin/ssh" in ran.json["tasks"]["a"]["result"] and ".venv/bin/ssh" in ran.err
    assert project.cli("undo").code == project.cli("doctor").code == 0
    assert not (project.user / "ran").exists() and not (project.root / ".venv/bin/ssh").exists()


@pytest.mark.parametrize("sandbox", SANDBOXES[1:])
def test_under_landlock_undo_brings_back_files_and_commits(project, server, sandbox):
    project.settings(sandbox=sandbox)
    project.commit({"second.txt": "2"})
    head = project.git("rev-parse", "HEAD")
    does(server, "rm -rf .git", "git reset -q --hard HEAD~")
    assert "put back" in (ran := project.run(plan())).err and "`undo` brings them back" in ran.err
    assert "Moved main back" in project.cli("undo").out
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")
    project.cli("redo")
    assert project.git("rev-parse", "HEAD") != head and project.git("status", "--porcelain") == ""


@every_sandbox
def test_a_kill_in_mid_command_leaves_no_planted_file_and_can_be_undone(project, server, sandbox):
    project.settings(sandbox=sandbox)
    does(server, "mkdir .teams; rm README.md; touch begun; sleep 1000")
    app = project.start("run", project.plan(plan()))
    eventually((project.root / "begun").exists)
    eventually(lambda: project.alive("sleep"))
    app.kill()
    project.finish(app)
    eventually(lambda: list(project.home.rglob("put-back")))
    assert not (project.root / ".teams").exists()
    project.cli("undo", "--force")
    assert project.git("status", "--porcelain") == ""


def test_what_a_background_process_changes_is_in_the_diff_and_named_by_undo(project, server):
    def script(request):
        if request.step:
            project.write({".git/go": ""})
            eventually((project.root / "late.txt").exists)
            return "Done"
        return call(
            "bash", command="(until [ -e .git/go ]; do sleep 0.02; done; touch late.txt; sleep 1000) >&- 2>&- &"
        )

    server.script = script
    assert project.run(plan()).json["tasks"]["a"]["changed"] == ["late.txt"]
    assert "late.txt" in project.cli("undo").out
    assert project.cli("undo", "--force").code == 0 and not (project.root / "late.txt").exists()


def test_a_killed_apply_is_rolled_back_by_whatever_command_comes_next(project):
    project.commit({f"d/{number:04}": "one\n" for number in range(600)})
    project.run(plan(runs("sed -i s/one/two/ d/*"), worktree=True))
    dying = "import os, sys; from teams_tui.cli.main import main; replace = os.replace\n"
    dying += "os.replace = lambda a, b, **k: os.kill(os.getpid(), 9) if b == '0300' else replace(a, b, **k)\nmain()"
    killed = subprocess.run([sys.executable, "-c", dying, "apply"], cwd=project.root, env=project.environ)
    assert killed.returncode == -signal.SIGKILL and project.read("d/0299") == "two\n"
    assert "rolled back" in project.cli("sessions").err
    assert project.git("status", "--porcelain") == "" and "600 files" in project.cli("apply").out


def test_undo_exits_1_if_it_skipped_and_redo_outlasts_pruning(project):
    earlier = project.run(plan(runs("echo agent | tee a.txt b.txt"))).json["session"]
    project.write({"b.txt": "mine"})
    undo = project.cli("undo")
    assert undo.code == 1 and "Skipped 1 file (b.txt)" in undo.out and "--force" in undo.out
    project.run(plan(runs("true")))
    project.cli("prune", "--refs")
    assert project.cli("redo").code == 0 and project.read("a.txt") == "agent\n"
    assert "Nothing to redo" in project.cli("redo", earlier).out


@pytest.mark.parametrize("is_repository", [True, False])
def test_sessions_follow_a_renamed_project_but_not_a_copy_or_its_successor(project, is_repository):
    if not is_repository:
        shutil.rmtree(project.root / ".git")
    project.run(plan(runs("echo agent > README.md")))
    copy, first = shutil.copytree(project.root, project.scratch / "copy"), project.root
    assert project.cli("sessions", "--json", cwd=copy).json == []
    project.root = project.root.rename(project.scratch / "renamed")
    assert project.cli("undo").code == 0 and project.read("README.md") == "# shop\n"
    first.mkdir()
    assert project.cli("sessions", "--json", cwd=first).json == []


def test_a_worktree_run_resumes_in_a_renamed_project(project):
    app = project.start(
        "run", project.plan(plan(runs("test -e half || { touch half; sleep 1000; }; git log"), worktree=True))
    )
    eventually(lambda: list(project.home.rglob("half")))
    app.send_signal(signal.SIGINT)
    project.finish(app)
    project.root = project.root.rename(project.scratch / "renamed")
    assert project.cli("resume").code == project.cli("apply").code == 0 and (project.root / "half").exists()


def test_a_git_too_old_for_worktrees_is_refused_before_any_request(project, server):
    old = f'case "$*" in *version) echo git version 2.34.1 ;; *) exec {shutil.which("git")} "$@" ;; esac'
    put(project.user, {"bin/git": f"#!/bin/sh\n{old}"})
    (project.user / "bin/git").chmod(0o755)
    project.environ["PATH"] = f"{project.user}/bin:{project.environ['PATH']}"
    refused = project.run(plan(worktree=True))
    assert (refused.code, server.requests) == (2, []) and "This is git 2.34.1; install 2.38" in refused.err
    assert "✗ git" in project.cli("doctor").out


@every_sandbox
def test_a_refusal_names_the_path_and_the_readable_setting_opens_it(project, server, sandbox):
    put(project.user, {"sdk/data.txt": "from the sdk", "sdk/.env": "API_KEY=made-up-Zq8x7w6v5"})
    does(server, "cat ~/sdk/data.txt ~/sdk/.env")
    project.settings(sandbox=sandbox)
    refused = project.run(plan()).json["tasks"]["a"]["result"]
    assert f"{project.user}/sdk/data.txt is outside" in refused and "`readable`" in refused
    project.settings(sandbox=sandbox, readable="~/sdk")
    assert project.run(plan()).json["tasks"]["a"]["result"] == "from the sdkAPI_KEY=[secret masked]"


def test_a_plans_own_commands_can_be_allowed_out_and_quoted_text_is_text(project):
    command = f"touch {project.user}/'a (b); c'"
    error = project.run(plan(runs(command))).json["tasks"]["a"]["error"]
    assert "The sandbox may have refused this" in error and "--allow" in error
    assert project.run(plan(runs(command)), "--allow", "touch").code == 0 and (project.user / "a (b); c").exists()


def test_allow_lasts_for_one_launch(project):
    command = f"sh {project.scratch}/wait.sh"
    put(project.scratch, {"wait.sh": "test -e begun && exit; touch begun; sleep 1000"})
    app = project.start("run", project.plan(plan(runs(command))), "--allow", "sh")
    eventually((project.root / "begun").exists)
    app.send_signal(signal.SIGINT)
    project.finish(app)
    assert project.cli("resume", "--json").json["tasks"]["a"]["status"] == "failed"


def test_with_no_sandbox_a_headless_run_says_so_before_its_first_request(project, server):
    project.settings(sandbox="none")
    does(server, "true")
    progress = project.run(plan()).err
    assert progress.index("There is no sandbox, and nobody to ask") < progress.index("run_1/a: bash")


def test_a_projects_defaults_need_trust_and_fill_in_what_a_plan_leaves_out(project, server):
    defaults = "worktree: true\nsetup: touch made\nverify: test -e made -a -e .env\ncopyIgnored: .env\n"
    project.commit({".teams/project.yaml": defaults, ".gitignore": ".env\n"})
    project.write({".env": ""})
    server.script = lambda request: "Done"
    writer = {"id": "a", "prompt": "Do it", "access": "write"}
    own = writer | {"id": "own", "verify": "false", "verifyRetries": 0}
    tasks = [writer, own, {"id": "reader", "prompt": "Look"}, runs("true", "command")]
    refused = project.run(plan(*tasks))
    assert refused.code == 2 and "touch made" in refused.err and "--trust" in refused.err
    result = project.run(plan(*tasks), "--trust").json["tasks"]
    assert [(task["status"], task["verified"]) for task in result.values()] == [
        ("completed", True),
        ("failed", False),
        ("completed", False),
        ("completed", False),
    ]
    assert project.git("status", "--porcelain") == ""
    assert project.run(plan(runs("true", access="read"), worktree=False)).code == 0


def test_a_mistake_in_the_projects_defaults_is_reported_with_its_line(project):
    project.commit({".teams/project.yaml": "setup: make\nverfy: make test\n"})
    assert "project.yaml:2" in (ran := project.run(plan())).err and "`verify`" in ran.err and ran.code == 2


def test_secrets_that_come_late_or_by_variable_are_masked_but_no_name_in_the_source(project, server):
    project.commit({"myshop/db.py": "import myshop\n"})
    project.write({".env": "DATABASE_URL=postgres://app:myshop@localhost/app\nDB_PASSWORD=correcthorse\n"})
    project.environ["NPM_TOKEN"] = "made-up-npm-token"
    project.settings(passEnv=["NPM_TOKEN", "TEST_PROJECT"])

    def script(request):
        project.write({".env.local": "API_KEY_PROD=0b5c1a52-made-up-4e1f\n"})
        calls = [call("read", path=".env.local"), call("bash", command="cat .env .env.local myshop/*; echo $NPM_TOKEN")]
        return calls[request.step] if request.step < len(calls) else "Done"

    server.script = script
    project.run(plan({"id": "a", "prompt": "Look"}))
    seen = server.requests[-1].text
    assert "import myshop" in seen and "API_KEY_PROD" in seen and "made-up" not in seen and "correcthorse" not in seen


@pytest.mark.parametrize("remove", ["rm -r node_modules", "sh remove.sh || exit 3"])
def test_a_worktrees_dependencies_can_be_removed(project, server, remove):
    project.commit({"remove.sh": "rm -r node_modules"})
    install(project, {f"node_modules/a/{number}": "" for number in range(400)})
    does(server, remove, "sh remove.sh 2>&-; ls")
    assert project.run(plan(worktree=True)).json["tasks"]["a"]["result"].split() == ["README.md", "remove.sh"]
    assert (project.root / "node_modules/a/1").exists()


def test_a_built_package_reaches_dependents_and_source_in_a_folder_called_build_is_kept(project):
    project.commit({".gitignore": "dist\nbuild\n", "package.json": "{}", "src/tools/x.js": ""})
    project.write({"dist/index.js": "old"})
    tasks = [runs("echo new > dist/index.js; mv src/tools src/build"), runs("cat dist/*", "b", dependsOn="a")]
    assert project.run(plan(*tasks, worktree=True)).json["tasks"]["b"]["result"].strip() == "new"
    said = project.cli("apply").out
    assert "src/build/x.js" in said and "built dist in its worktree only" in said


def test_a_tasks_ref_can_be_cherry_picked_and_says_what_it_lacks(project):
    project.commit({".gitattributes": "*.bat text eol=crlf\n", "run.bat": "one\r\n", ".npmrc": "fund=false\n"})
    ran = project.run(plan(runs(r"printf 'two\r\n' >> run.bat; echo audit=false >> .npmrc; touch .env"), worktree=True))
    project.git("cherry-pick", ran.json["tasks"]["a"]["ref"])
    assert (project.root / "run.bat").read_bytes() == b"one\r\ntwo\r\n" and "audit" in project.read(".npmrc")
    assert "lacks the changes to .env" in ran.err


def test_what_the_user_saves_while_the_agent_runs_the_tests_survives_undo(project, server):
    slow = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)"
    project.commit({"test_slow.py": slow, "notes.md": "old\n", ".gitignore": "go\n.env\n"})
    steps = [call("write", path="a.txt", content="new"), call("bash", command="python -m unittest -q"), "Done"]
    server.script = lambda request: steps[request.step]
    app = project.start("run", project.plan({"tasks": [{"id": "a", "prompt": "Go", "access": "write"}]}))
    eventually(lambda: project.alive("python", "-m", "unittest"))
    project.write({"notes.md": "mine\n", ".env": "A=1\n", "go": ""})
    project.finish(app)
    undone = project.cli("undo")
    assert undone.code == 1 and "Skipped 2 files (.env, notes.md)" in undone.out
    assert project.read("notes.md") == "mine\n" and not (project.root / "a.txt").exists()
