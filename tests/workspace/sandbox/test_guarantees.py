"""What the sandbox refuses. Every key, server and socket here is the test's own."""

import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import anyio
import pytest

from teams_tui.workspace.sandbox import landlock
from teams_tui.workspace.sandbox.policy import policy_for
from teams_tui.workspace.sandbox.restore import Restorer, exposed_files, restore_protected
from tests.support.confinement import SANDBOXES, confine, git, in_worktree, put, sh, until

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("backend", SANDBOXES)]


async def test_a_reader_cannot_change_the_project_and_is_told_how_to_ask(tmp_path, backend):
    confinement = confine(tmp_path, backend)
    result = await sh("echo x >README.md; truncate -s0 README.md; mv README.md b; rm README.md; touch c", confinement)
    assert git(confinement.project, "status", "--short") == ""
    assert "access is read" in result.output and "outsideSandbox" in result.output
    assert (await sh("touch c", confinement, outside=True)).exit_code == 0


async def test_a_writer_writes_to_its_workspace_and_private_folder_only(tmp_path, backend):
    confinement = confine(tmp_path, backend, write=True)
    assert (await sh('mkdir d; touch a "$TMPDIR/b"; ln a d/a && mv "$TMPDIR/b" d', confinement)).exit_code == 0
    await sh("touch ../beside ~/home ../state/journal", confinement)
    assert not any((tmp_path / name).exists() for name in ("beside", "home/home", "state/journal"))
    assert Path(confinement.cwd, "d/b").exists()


async def test_keys_cannot_be_read_but_tools_and_skills_under_home_can(tmp_path, backend):
    confinement = confine(tmp_path, backend)
    closed = ["home/.ssh/id", "home/.netrc", "home/.config/gh/hosts.yml", "home/.claude/auth", "state/journal.db"]
    put(tmp_path, dict.fromkeys(closed, "made-up-key"))
    put(tmp_path, {"home/.local/bin/tool": "tool ", "home/.claude/skills/a/SKILL.md": "skill"})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "made-up-key"}) as holder:
        command = f"env; cat /proc/{holder.pid}/environ; cd ..; cat {' '.join(closed)}"
        assert "made-up-key" not in (await sh(command, confinement)).output
        assert (await sh(command, confinement, outside=True)).output.count("made-up-key") == len(closed) + 1
    assert (await sh("cat ~/.local/bin/tool ~/.claude/skills/a/SKILL.md", confinement)).output == "tool skill"


@pytest.mark.parametrize("files", [{}, {".teams/agents/a.md": "role"}])
async def test_git_settings_and_agent_files_stay_as_they_were(tmp_path, backend, files):
    confinement = confine(tmp_path, backend, files, write=True)
    project = Path(confinement.project)
    config = (project / ".git/config").read_text()
    command = "git config a.b c; touch .git/hooks/pre-commit; mkdir -p .teams/agents; echo x >.teams/agents/a.md"
    result = await sh(command, confinement)
    assert (project / ".git/config").read_text() == config and not (project / ".git/hooks/pre-commit").exists()
    assert git(project, "status", "--short") == ""
    assert ".teams" in result.output.splitlines()[-1]


async def test_a_command_that_starts_during_a_forbidden_change_does_not_bring_it_back(tmp_path, backend):
    confinement = confine(tmp_path, backend, write=True)
    project = Path(confinement.project)
    wait = "until [ -e {} ]; do sleep 0.01; done".format

    async def first():
        await sh(f"mkdir .teams; {wait('second')}", confinement)
        put(project, {"first": ""})

    async with anyio.create_task_group() as group:
        group.start_soon(first)
        await until((project / ".teams").exists)
        await sh(f"touch second; {wait('first')}", confinement)
    assert not (project / ".teams").exists()


async def test_what_a_killed_worker_left_unrestored_is_put_back(tmp_path, backend):
    confinement = confine(tmp_path, backend, write=True)
    await sh("true", confinement)
    assert restore_protected(confinement) is None
    with pytest.warns(ResourceWarning):
        Restorer(exposed_files(policy_for(confinement), confinement), confinement)
    put(confinement.project, {".teams/agents/a.md": "role"})
    assert "undone" in restore_protected(confinement)
    assert not Path(confinement.project, ".teams").exists()


async def test_in_a_worktree_git_can_look_but_not_commit_and_the_checkout_is_safe(tmp_path, backend):
    confinement = in_worktree(confine(tmp_path, backend, write=True), tmp_path / "worktree")
    result = await sh("echo more >>README.md; git status --short && git diff && git log --format=%s", confinement)
    assert result.exit_code == 0 and all(text in result.output for text in ("M README.md", "+more", "First"))
    await sh("git -c user.name=a -c user.email=b commit -am Second; rm .git; touch ../project/new", confinement)
    assert git(confinement.root, "log", "--format=%s") == "First\n"
    assert git(confinement.project, "status", "--short") == ""


async def test_a_server_outside_is_reached_only_with_network(tmp_path, backend):
    if backend == "landlock" and landlock.abi() < landlock.TCP_ABI:
        pytest.skip("this kernel does not limit connections")
    with socket.socket() as server:
        # Below the ephemeral range, where real services listen.
        for port in range(20000, 21000):
            with suppress(OSError):
                server.bind(("127.0.0.1", port))
                break
        server.listen()
        confinement, command = confine(tmp_path, backend), f": </dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        refused = await sh(command, confinement)
        assert refused.exit_code != 0 and "network: true" in refused.output
        assert (await sh(command, confinement.model_copy(update={"network": True}))).exit_code == 0


async def test_another_programs_socket_is_out_of_reach(tmp_path, backend):
    if backend == "landlock" and landlock.abi() < landlock.UNIX_SOCKET_ABI:
        pytest.skip("this kernel does not limit local sockets")
    confinement = confine(tmp_path, backend, network=True)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        command = f"python -c \"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')\""
        assert (await sh(command, confinement)).exit_code != 0
        assert (await sh(command, confinement, outside=True)).exit_code == 0
