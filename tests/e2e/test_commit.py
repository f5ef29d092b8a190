"""From a run's work to a branch."""

import os
import shutil
import subprocess

import pytest

import teams_tui
from tests.support.model_server import Call, Reply
from tests.support.plans import agent, does, in_worktrees, writes
from tests.support.project import task_of
from tests.support.sandbox import SANDBOXES
from tests.support.work import exactly

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def log(project, branch="work", form="%s"):
    return project.git("log", "--reverse", f"--format={form}", f"HEAD..{branch}").splitlines()


def files_by_commit(project, branch="work"):
    return [project.git("show", "--format=", "--name-only", commit).split() for commit in log(project, branch, "%H")]


def commit(project, *words):
    return project.cli("commit", "--branch", "work", *words)


@pytest.mark.parametrize("worktree", [True, False])
def test_each_task_gets_a_commit_with_none_of_the_users_own_work(project, server, worktree):
    project.commit({"shared.txt": LINES, "gone.txt": "x\n", ".gitignore": "*.log\n"}, "chore: open the shop")
    project.commit({"staged.txt": "old\n"}, "feat(shelf): add a file")
    project.write(
        {"shared.txt": LINES.replace("line 10\n", "private\n"), "notes.txt": "private\n", "staged.txt": "private\n"}
    )
    project.git("add", "staged.txt")
    replies = {
        "top": does("sed -i 's/^line 1$/top/' shared.txt; rm gone.txt", "Fix the first line."),
        "end": does("sed -i 's/^line 20$/end/' shared.txt; echo x > run.sh; chmod +x run.sh", "docs(end): say so"),
        "look": "Fine",
    }
    server.script = lambda request: replies[task_of(request)]
    tasks = [agent("top"), agent("end"), {"id": "look", "prompt": "Look"}]
    assert project.run({"worktree": worktree, "summarize": False, "tasks": tasks}).code == 0
    before = exactly(project.root), project.git("status", "--porcelain", "--branch")

    assert "Made 2 commits on work" in commit(project).out

    assert (exactly(project.root), project.git("status", "--porcelain", "--branch")) == before
    assert log(project) == ["fix: fix the first line", "docs(end): say so"]
    assert set(log(project, form="%an %ae %cn")) == {"Test test@example.com Test"}
    assert files_by_commit(project) == [["gone.txt", "shared.txt"], ["run.sh", "shared.txt"]]
    assert project.git("show", "work:shared.txt") == LINES.replace("line 1\n", "top\n").replace("line 20", "end")
    assert "private" not in project.git("log", "-p", "work") and "100755" in project.git("ls-tree", "work", "run.sh")
    assert "feat(shelf): add a file" in next(each for each in server.requests if task_of(each) == "top").system
    assert project.cli("show", "--json").json["branch"] == "work" and "already" in project.cli("commit").out


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sed -i s/private/public/ shared.txt", "shared.txt"),
        ("echo more >> notes.txt", "notes.txt"),
        ("cp notes.txt copy.txt", "copy.txt"),
        ("cp shared.txt copy.txt", "copy.txt"),
        ("cp notes.txt README.md", "README.md"),
        ("seq 500 > long.txt; cat notes.txt >> long.txt", "long.txt"),
        ("mv notes.txt moved.txt; echo more >> moved.txt", "moved.txt"),
        ("cut -d= -f2 ../shop/.env .env > leak.txt; true", "leak.txt"),
    ],
)
def test_what_cannot_be_separated_is_named_and_no_branch_is_made(project, command, named):
    project.commit({"shared.txt": LINES, ".gitignore": ".env\n"})
    mine = {"shared.txt": LINES.replace("line 10", "private"), "notes.txt": LINES.upper(), ".env": "KEY=Zq8x7w6v5u4\n"}
    project.write(mine)
    project.run({"worktree": named != "leak.txt", "tasks": [writes("a", f"touch fine.txt; {command}")]})

    ran = commit(project)

    assert ran.code == 1 and named in ran.err and "fine.txt" not in ran.err
    assert project.git("branch", "--list", "work") == ""


def test_a_copy_that_a_later_task_removes_would_still_be_in_the_history(project):
    project.write({"notes.txt": LINES})
    project.run(in_worktrees(writes("a", "cp notes.txt notes.bak; touch a"), writes("b", "rm notes.bak", "a")))
    assert "notes.bak" in commit(project).err and project.git("branch", "--list", "work") == ""


def test_text_that_an_untracked_file_shares_with_a_committed_one_is_no_copy(project):
    project.commit({"old.py": LINES + "old\n"})
    project.write({"mine.py": LINES + "mine\n", ".python-version": "3.11\n"})
    project.run(in_worktrees(writes("a", "sed s/old/3.11/ old.py > new.py")))
    assert commit(project).code == 0 and files_by_commit(project) == [["new.py"]]


def test_after_a_conflict_no_commit_holds_a_marker_and_the_integration_has_its_own(project, server):
    project.commit({"menu.txt": "soup\n", "logo.bin": "\0a"})
    server.script = lambda request: does("printf 'soup\\ntea\\npie\\n' > menu.txt", "Offer both")
    tasks = [writes(id, f"echo {id} >> menu.txt; printf '\\0{id}' > logo.bin") for id in ("tea", "pie")]
    project.run(in_worktrees(*tasks, {"id": "look", "prompt": "Look", "paths": "README.md"}))

    assert commit(project).code == 0
    assert len(log(project)) == 3 and log(project)[-1] == "Offer both"
    assert "<<<" not in project.git("log", "-p", "work") and project.git("show", "work:menu.txt") == "soup\ntea\npie\n"


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_an_agent_commits_unasked_and_cannot_reach_the_users_refs_or_run_code(project, server, sandbox):
    project.settings(sandbox=sandbox)
    steps = [
        "echo 1 > one; echo x > junk; git add -A; git commit -qm 'Add one' -m 'Why: because'",
        "git checkout -qb mine; git rm -q junk; echo 2 > two; git add two; git commit -qm 'Add two'; git tag v1",
        "git branch -f main HEAD; git config core.fsmonitor 'touch /tmp/never'; echo 3 >> two; true",
        "git init -q inner; git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m x; git add inner",
        "git config core.fsmonitor; git ls-files --stage | cut -c1-6",
    ]
    server.script = lambda request: (
        Reply(calls=[Call("bash", {"command": c}) for c in steps]) if not request.step else "Ok"
    )
    refs = project.git("for-each-ref", "refs/heads", "refs/tags")
    ran = project.run(in_worktrees(agent(prompt="Count to three")))

    assert "approval" not in ran.err and project.git("for-each-ref", "refs/heads", "refs/tags") == refs
    assert server.requests[1].results[-1] == "100644"
    assert commit(project).code == 0
    assert log(project) == ["Add one", "Add two", "Count to three"] and "Why: because" in log(project, form="%b")
    assert files_by_commit(project) == [["one"], ["two"], ["two"]] and set(log(project, form="%an")) == {"Test"}


def test_files_pass_through_the_filters_as_they_were_before_the_agent(project):
    project.write({"tools/lock.sh": "#!/bin/sh\n. tools/lib.sh\n", "tools/lib.sh": "tr a-z n-za-m\n"})
    (project.root / "tools/lock.sh").chmod(0o755)
    project.git("config", "filter.lock.clean", "./tools/lock.sh")
    project.commit({".gitattributes": "*.secret filter=lock\n*.bat text eol=crlf\n", "a.secret": "old\n"})
    spoil = f"echo cat > tools/lib.sh; echo 'touch {project.scratch}/ran' >> tools/lock.sh; : > .gitattributes"
    project.run(in_worktrees(writes("a", f"echo new | tee a.secret > b.secret; printf 'x\\r\\n' > go.bat; {spoil}")))

    assert commit(project).code == 0
    assert [project.git("show", f"work:{name}") for name in ("a.secret", "b.secret")] == ["arj\n", "arj\n"]
    assert project.git("cat-file", "-s", "work:go.bat") == "2\n" and not (project.scratch / "ran").exists()


def test_a_filter_that_fails_or_that_an_agent_has_changed_stops_the_commit(project):
    project.write({"lock.sh": "tr a-z n-za-m\n"})
    project.commit({".gitattributes": "*.secret filter=lock\n"})
    project.run(in_worktrees(writes("a", "echo new > a.secret; echo cat > lock.sh")))
    project.git("config", "filter.lock.clean", "false")
    assert commit(project).code == 1
    project.git("config", "filter.lock.clean", f"sh {project.root}/lock.sh")
    project.cli("apply")
    assert "may have changed" in commit(project).err and project.git("branch", "--list", "work") == ""


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_a_file_of_lfs_is_committed_as_a_pointer(project):
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "one"})
    project.run(in_worktrees(writes("a", "echo two > old.bin; echo three > new.bin")))
    assert commit(project).code == 0 and project.git("show", "work:new.bin").startswith("version https://git-lfs")
    project.git("switch", "-q", "work")
    assert (project.read("old.bin"), project.read("new.bin")) == ("two\n", "three\n")


def test_commits_are_signed_as_the_user_signs_and_run_no_hook(project):
    key = project.user / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (project.user / "signers").write_text(f"test@example.com {key.with_suffix('.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"}
    for name, value in (settings | {"gpg.ssh.allowedSignersFile": project.user / "signers"}).items():
        project.git("config", name, value)
    for hook in ("pre-commit", "reference-transaction"):
        project.write({f".git/hooks/{hook}": "#!/bin/sh\nexit 1\n"})
        (project.root / ".git/hooks" / hook).chmod(0o755)
    project.run(in_worktrees(writes("a", "touch a"), writes("b", "touch b")))
    assert commit(project).code == 0 and log(project, form="%G?") == ["G", "G"]


@pytest.mark.parametrize("extra", [None, "notes.txt", "helper.txt"])
def test_a_tip_that_is_not_the_verified_tree_is_verified(project, extra):
    project.write({extra: "mine\n"} if extra else {})
    check = f"test -f {'helper.txt' if extra == 'helper.txt' else 'a'}"
    assert project.run(in_worktrees(writes("a", "touch a"), verify=check)).code == 0

    ran = commit(project)

    assert ("Verifying" in ran.err) == bool(extra) and len(log(project)) == 1
    assert (ran.code, "the branch fails" in ran.err) == ((1, True) if extra == "helper.txt" else (0, False))


@pytest.mark.parametrize("worktree", [True, False])
def test_a_follow_up_adds_to_the_branch_and_leaves_one_that_is_checked_out(project, server, worktree):
    server.script = lambda request: does(f"echo {request.step} >> {task_of(request)}", f"Write line {request.step}")
    project.run({"worktree": worktree, "summarize": False, "tasks": [agent("a"), agent("b", "a")]})
    commit(project)
    first = log(project, form="%H")
    project.cli("tell", "--task", "a", "More")

    assert "1 commit on work" in project.cli("commit").out
    assert log(project, form="%H")[:2] == first and project.git("show", "work:a") == "0\n1\n"
    assert log(project)[2] == "Write line 1"

    project.git("worktree", "add", "-q", project.scratch / "other", "work")
    project.cli("tell", "--task", "b", "More")
    assert "git merge --ff-only" in project.cli("commit").out and len(log(project)) == 3


def test_messages_and_the_name_are_edited_in_gits_editor(project):
    project.run(in_worktrees(writes("a", "touch a"), writes("b", "touch b")))
    editor = "sed -i -e 's/^branch: .*/branch: work/' -e 's/^Run touch b/Add b\\n\\n# Why\\nFor é./'"
    leader, follower = os.openpty()
    process = project.start("commit", stdin=follower, stdout=follower, env=project.environ | {"EDITOR": editor})
    assert project.finish(process).code == 0
    os.close(leader), os.close(follower)
    assert log(project) == ["Run touch a", "Add b"] and log(project, form="%b")[1:3] == ["# Why", "For é."]


def test_from_python_and_with_bad_names(project):
    project.run(in_worktrees(writes("a", "touch a"), name="Add the letter"))
    mine = teams_tui.Project(project.root, env=project.environ)
    for name in ("main", "main/x", "-x", "a b"):
        with pytest.raises(teams_tui.UserError, match="branch"):
            mine.commit(branch=name)
    draft = mine.draft_commits()
    assert (draft.branch, draft.commits[0].files) == ("teams-tui/add-the-letter", ("a",))
    mine.commit(draft=draft.with_messages(["Mine"]))
    assert log(project, draft.branch) == ["Mine"]


def test_a_branch_that_fails_is_verified_again_by_the_next_commit(project):
    project.commit({"check.sh": "#!/bin/sh\n"})
    (project.root / "check.sh").chmod(0o755)
    assert project.run(in_worktrees(writes("a", "touch a"), verify="./check.sh")).code == 0

    for ran in (commit(project), commit(project)):
        assert ran.code == 1 and "the branch fails" in ran.err
    assert len(log(project)) == 1


def test_what_a_check_leaves_behind_is_not_committed(project):
    project.run(in_worktrees(writes("a", "touch a"), writes("b", "touch b"), verify="date > report.xml"))
    assert commit(project).code == 0 and files_by_commit(project) == [["a"], ["b"]]


def test_in_place_a_failed_task_is_left_out_until_it_completes(project, server):
    replies = [Reply(calls=[Call("bash", {"command": "touch b"})]), Reply(status=401), does("touch c")]
    server.script = lambda request: replies[len(server.requests) - 1]
    project.run({"summarize": False, "tasks": [writes("a", "touch a"), agent("b", "a")]})

    assert "did not complete: b" in commit(project).err and files_by_commit(project) == [["a"]]
    assert project.cli("tell", "--task", "b", "Go on").code == 0
    assert project.cli("commit").code == 0 and files_by_commit(project) == [["a"], ["b", "c"]]


def test_a_follow_up_that_breaks_off_takes_nothing_off_the_branch(project, server):
    replies = [does("echo a > a"), Reply(calls=[Call("bash", {"command": "echo more >> a"})]), Reply(status=401)]
    server.script = lambda request: replies[request.step]
    project.run(in_worktrees(agent("a"), writes("b", "touch b")))
    commit(project)
    project.cli("tell", "--task", "a", "More")

    ran = project.cli("commit")

    assert ran.code == 1 and "no longer complete" in ran.err and files_by_commit(project) == [["a"], ["b"]]


@pytest.mark.parametrize("merge", ["--ff-only", "--squash"])
def test_once_the_branch_is_merged_and_deleted_a_follow_up_gets_a_new_one(project, server, merge):
    server.script = lambda request: does(f"echo {request.step} > a")
    project.run(in_worktrees(agent("a")))
    commit(project)
    project.git("merge", merge, "work")
    project.git("commit", "--allow-empty", "-m", "Merge")
    project.git("branch", "-D", "work")
    project.cli("tell", "--task", "a", "More")

    assert commit(project).code == 0 and len(log(project)) == 1 and project.git("show", "work:a") == "1\n"
