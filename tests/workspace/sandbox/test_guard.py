"""What git executes, and its history, are protected or put back."""

from pathlib import Path

import pytest

from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.sandbox import landlock
from teams_tui.workspace.sandbox.git_mirror import move_back
from teams_tui.workspace.sandbox.guard import Guard, finish_abandoned
from teams_tui.workspace.sandbox.protected import protected_paths
from tests.support.git import files_in
from tests.support.sandbox import SANDBOXES, git, put, sandbox_for, sh

pytestmark = pytest.mark.anyio
every_sandbox = pytest.mark.parametrize("backend", SANDBOXES)
under_landlock = pytest.mark.skipif(not landlock.works(), reason="needs Landlock")
COMMIT = "git -c user.name=a -c user.email=a@example.invalid"


def guards_of(spec):
    return Path(spec.hidden[0], "guards")


async def guarded(command, spec):
    """The command's output with the guard's notes, and the refs that it lost."""
    project = Path(spec.project)
    protected = protected_paths(project, Checkout.find(project), spec.environment["PATH"], ())
    spec = spec.model_copy(update={"protected": tuple(map(str, protected))})
    guard = Guard.start(spec, guards_of(spec))
    output = (await sh(command, spec)).output
    notes, refs = guard.finish() if guard else ([], [])
    return " ".join([output, *notes]), refs


@every_sandbox
@pytest.mark.parametrize("files", [{}, {".teams/agents/a.md": "role"}])
async def test_git_settings_and_agent_files_stay_as_they_were(tmp_path, backend, files):
    spec = sandbox_for(tmp_path, backend, files, write=True)
    project = Path(spec.project)
    config = (project / ".git/config").read_text()
    command = "git config a.b c; touch .git/hooks/pre-commit; mkdir -p .teams/agents; echo x >.teams/agents/a.md"
    said, _ = await guarded(command, spec)
    assert (project / ".git/config").read_text() == config and not (project / ".git/hooks/pre-commit").exists()
    assert git(project, "status", "--short") == "" and ".teams" in said


@every_sandbox
@pytest.mark.parametrize(
    "command",
    [
        "echo planted >> .husky/_/pre-commit",
        "mv .husky aside; mkdir -p .husky/_; echo planted > .husky/_/pre-commit",
        "echo planted > .husky/_/post-merge",
        "echo planted >> 'tools/my strip.sh'",
        "echo '# planted' >> shared.gitconfig",
        "echo '# planted' > absent.gitconfig",
        "echo planted >> scripts/check",
        "echo planted > .venv/bin/git",
        "echo '# planted' >> lib/.git/config",
    ],
)
async def test_whatever_git_would_run_stays_as_it_was(tmp_path, backend, command):
    files = dict.fromkeys(
        [".husky/_/pre-commit", "tools/my strip.sh", "shared.gitconfig", "scripts/check", ".venv/bin/x"], ""
    )
    spec = sandbox_for(tmp_path, backend, files, write=True)
    project = Path(spec.project)
    (project / ".husky/_/pre-push").symlink_to("../../scripts/check")
    git(project, "init", "-q", "lib")
    git(project / "lib", "commit", "-qm", "First", "--allow-empty")
    git(project, "add", "lib")
    settings = [("core.hooksPath", ".husky/_"), ("filter.strip.clean", "sh 'tools/my strip.sh'")]
    for key, value in [*settings, ("include.path", "../shared.gitconfig"), ("include.path", "../absent.gitconfig")]:
        git(project, "config", "--add", key, value)
    await guarded(command, spec)
    found = files_in(project) | files_in(project / "lib/.git")
    assert [name for name, file in found.items() if isinstance(file, tuple) and b"planted" in file[0]] == []
    assert (project / ".husky/_/pre-commit").exists()


@every_sandbox
async def test_a_command_that_starts_during_a_forbidden_change_does_not_bring_it_back(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend, write=True)
    first = Guard.start(spec, guards_of(spec))
    await sh("mkdir .teams", spec)
    second = Guard.start(spec, guards_of(spec))
    first.finish()
    assert ".teams" in second.finish().notes[0] and not Path(spec.project, ".teams").exists()


@every_sandbox
async def test_what_a_killed_session_left_is_put_back_but_not_while_another_works(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend, write=True)
    guard = Guard.start(spec, guards_of(spec))
    put(spec.project, {".teams/agents/a.md": "role"})
    assert finish_abandoned(guards_of(spec)) == []
    with pytest.warns(ResourceWarning):
        del guard
    assert "undone" in finish_abandoned(guards_of(spec))[0]
    assert not Path(spec.project, ".teams").exists()


@under_landlock
async def test_a_new_remote_stays_but_a_changed_one_is_put_back(tmp_path):
    spec = sandbox_for(tmp_path, "landlock", write=True)
    said, _ = await guarded("git remote add origin https://example.invalid/a.git", spec)
    assert not said and "a.git" in git(spec.project, "remote", "-v")
    said, _ = await guarded("git remote set-url origin https://example.invalid/b.git", spec)
    assert ".git/config" in said and "a.git" in git(spec.project, "remote", "-v")


@under_landlock
@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git",
        f"rm -rf .git; git init -q; {COMMIT} commit -qm Other --allow-empty",
        "rm -rf .git/objects",
        "rm -rf .git/objects/[0-7]*/ .git/index",
        "echo nonsense > .git/HEAD",
        "mv .git elsewhere",
    ],
)
async def test_history_that_a_command_destroys_is_put_back(tmp_path, command):
    spec = sandbox_for(tmp_path, "landlock", {str(number): str(number) for number in range(20)}, write=True)
    log = git(spec.project, "log", "-p")
    said, _ = await guarded(command, spec)
    assert "put back" in said and git(spec.project, "log", "-p") == log
    assert git(spec.project, "status", "--short", "--untracked-files=no") == ""


@under_landlock
async def test_dropped_commits_branches_and_stashes_can_be_brought_back(tmp_path):
    spec = sandbox_for(tmp_path, "landlock", write=True)
    project = Path(spec.project)
    for name in ("second", "stashed", "stashed too"):
        put(project, {name: ""})
        git(project, "add", name)
        git(project, *(["commit", "-qm", "Second"] if name == "second" else ["stash"]))
    git(project, "branch", "feature")
    before = [git(project, "rev-parse", "HEAD", "feature"), set(git(project, "rev-list", "-g", "stash").split())]
    destroy = "git reset -q --hard HEAD~; git branch -qD feature; git stash clear; git reflog expire --expire=now --all"

    _, refs = await guarded(f"{destroy}; git gc -q --prune=now", spec)
    git(project, "gc", "-q", "--prune=now")

    assert len(move_back(project, refs)) == 4 and move_back(project, refs) == []
    assert [
        git(project, "rev-parse", "HEAD", "feature"),
        set(git(project, "rev-list", "-g", "stash").split()),
    ] == before


@under_landlock
async def test_committing_and_packing_lose_nothing_and_are_left_alone(tmp_path):
    spec = sandbox_for(tmp_path, "landlock", write=True)
    assert await guarded(f"{COMMIT} commit -qm More --allow-empty; git gc -q", spec) == ("", [])
    assert git(spec.project, "log", "--format=%s") == "More\nFirst\n"


@under_landlock
@pytest.mark.parametrize("packs", [False, True])
@pytest.mark.parametrize("edit", ["s/$/ /", "s/staged/stayed/"])
async def test_a_search_and_replace_over_everything_spoils_no_history(tmp_path, edit, packs):
    spec = sandbox_for(tmp_path, "landlock", write=True)
    put(spec.project, {"staged": "staged"})
    git(spec.project, "add", "staged")
    git(spec.project, *["gc", "-q"] if packs else ["status"])
    said, _ = await guarded(f"find . -type f -exec sed -i '{edit}' {{}} +", spec)
    assert "put back" in said and git(spec.project, "fsck", "--no-dangling") == ""
    assert git(spec.project, "show", ":staged") == "staged"


@under_landlock
async def test_linked_worktrees_stay_and_no_other_repository_can_be_borrowed_from(tmp_path):
    spec = sandbox_for(tmp_path, "landlock", write=True)
    git(spec.project, "worktree", "add", "-q", tmp_path / "linked")
    await guarded(f"rm -rf .git/worktrees; echo {tmp_path}/objects > .git/objects/info/alternates", spec)
    assert git(tmp_path / "linked", "status", "--short") == ""
    assert not Path(spec.project, ".git/objects/info/alternates").exists()


@every_sandbox
@pytest.mark.parametrize("ignored", ["", "tool/"])
async def test_a_nested_repository_keeps_its_history(tmp_path, backend, ignored):
    spec = sandbox_for(tmp_path, backend, {".gitignore": ignored}, write=True)
    git(spec.project, "init", "-q", "tool")
    git(tmp_path / "project/tool", "commit", "-qm", "Mine", "--allow-empty")
    await guarded("rm -rf tool", spec)
    assert git(tmp_path / "project/tool", "log", "--format=%s") == "Mine\n"
