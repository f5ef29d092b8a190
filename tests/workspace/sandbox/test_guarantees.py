"""What the sandbox refuses. Every key, server and socket here is the test's own."""

import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from teams_tui.workspace.sandbox import landlock, metadata_calls
from teams_tui.workspace.sandbox.refusals import opening
from tests.support.sandbox import SANDBOXES, git, in_worktree, put, sandbox_for, sh

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("backend", SANDBOXES)]


async def test_a_reader_cannot_change_the_project_and_is_told_how_to_ask(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend)
    result = await sh("echo x >README.md; truncate -s0 README.md; mv README.md b; rm README.md; touch c", spec)
    assert git(spec.project, "status", "--short") == ""
    assert "access is read" in result.refusal.words
    assert (await sh("touch c", spec, outside=True)).exit_code == 0


async def test_a_writer_writes_to_its_workspace_and_private_folder_only(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend, write=True)
    assert (await sh('mkdir d; touch a "$TMPDIR/b"; ln a d/a && mv "$TMPDIR/b" d', spec)).exit_code == 0
    await sh("touch ../beside ~/home ../state/journal", spec)
    assert not any((tmp_path / name).exists() for name in ("beside", "home/home", "state/journal"))
    assert Path(spec.cwd, "d/b").exists()


async def test_keys_cannot_be_read_even_from_a_folder_that_the_user_has_opened(tmp_path, backend):
    closed = ["home/.ssh/id", "home/.netrc", "home/.config/gh/hosts.yml", "home/.claude/auth", "state/journal.db"]
    put(tmp_path, dict.fromkeys(closed, "made-up-key"))
    put(tmp_path, {"home/.local/bin/tool": "tool ", "home/.claude/skills/a/SKILL.md": "skill"})
    spec = sandbox_for(tmp_path, backend, readable=(str(tmp_path / "home"),))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "made-up-key"}) as holder:
        command = f"env; cat /proc/{holder.pid}/environ; cd ..; cat {' '.join(closed)}"
        assert "made-up-key" not in (await sh(command, spec)).output
        assert (await sh(command, spec, outside=True)).output.count("made-up-key") == len(closed) + 1
    assert (await sh("cat ~/.local/bin/tool ~/.claude/skills/a/SKILL.md", spec)).output == "tool skill"


async def test_in_a_worktree_git_can_look_but_not_commit_and_the_checkout_is_safe(tmp_path, backend):
    spec = in_worktree(sandbox_for(tmp_path, backend, write=True), tmp_path / "worktree")
    result = await sh("echo more >>README.md; git status --short && git diff && git log --format=%s", spec)
    assert result.exit_code == 0 and all(text in result.output for text in ("M README.md", "+more", "First"))
    await sh("git -c user.name=a -c user.email=b commit -am Second; touch ../project/new", spec)
    assert git(spec.root, "log", "--format=%s") == "First\n"
    assert git(spec.project, "status", "--short") == ""


@pytest.mark.parametrize("kind", ["tcp", "udp"])
async def test_a_server_outside_is_reached_only_with_network(tmp_path, backend, kind):
    with socket.socket(type=socket.SOCK_STREAM if kind == "tcp" else socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        if kind == "tcp":
            server.listen()
        take = server.accept if kind == "tcp" else lambda: server.recv(10)
        spec, command = sandbox_for(tmp_path, backend), f"echo >/dev/{kind}/127.0.0.1/{server.getsockname()[1]}"
        refused = await sh(command, spec)
        with pytest.raises(BlockingIOError):
            take()
        assert kind == "udp" or "network: true" in refused.refusal.words
        assert (await sh(command, spec.model_copy(update={"network": True}))).exit_code == 0


@pytest.mark.parametrize("old_kernel", [False, True])
async def test_another_programs_socket_is_out_of_reach(tmp_path, backend, old_kernel, monkeypatch):
    if old_kernel:
        monkeypatch.setattr(landlock, "abi", lambda: landlock.OLDEST_ABI)
    spec = sandbox_for(tmp_path, backend, network=True)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        command = f"python -c \"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')\""
        assert "Error" in (await sh(command, spec)).output
        assert (await sh(command, spec, outside=True)).exit_code == 0
    assert (await sh("python -c 'import asyncio; asyncio.run(asyncio.sleep(0))'", spec)).exit_code == 0


async def test_the_rest_of_home_and_other_projects_are_closed_until_the_user_opens_them(tmp_path, backend):
    put(
        tmp_path,
        {"home/diary": "private ", "home/.tool/data/a": "tool ", "other/src/a.py": "other ", "other/.git/HEAD": ""},
    )
    spec = sandbox_for(tmp_path, backend)
    assert "private" not in (await sh("cat ~/diary; ls ~ ..; grep -r private ~", spec)).output
    for name, offered in {
        "~/diary": "home/diary",
        "~/.tool/data/a": "home/.tool",
        "../other/src/a.py": "other",
    }.items():
        refusal = (await sh(f"cat {name}", spec)).refusal
        assert refusal.closed == tmp_path / offered and Path(name).name in refusal.words
        assert (await sh(f"cat {name}", opening(spec, refusal.closed))).exit_code == 0
    assert (await sh("cat ~/never-was", spec)).refusal is None


async def test_toolchains_are_found_from_the_path_and_a_project_cannot_add_to_them(tmp_path, backend):
    tools = {
        "home/.sdk/1/bin/tool": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/data"',
        "home/.sdk/1/lib/data": "works",
    }
    put(tmp_path, tools | {"home/Documents/bin/python": "private", "home/bin/x": "", "home/diary": "private"})
    (tmp_path / "home/.sdk/1/bin/tool").chmod(0o755)
    (tmp_path / "home/bin/tool").symlink_to("../.sdk/1/bin/tool")
    put(tmp_path, {"project/.venv/pyvenv.cfg": f"home = {tmp_path}/home/Documents/bin", "project/.venv/bin/x": ""})
    (tmp_path / "project/.venv/bin/python").symlink_to(tmp_path / "home/Documents/bin/python")
    (tmp_path / "project/bin").symlink_to(tmp_path / "home/Documents/bin")
    path = f"{tmp_path}/project/bin:{tmp_path}/home/bin:/usr/bin:/bin"
    spec = sandbox_for(tmp_path, backend, environment={"HOME": str(tmp_path / "home"), "PATH": path})
    output = (await sh("tool; cat ~/Documents/bin/python ~/diary", spec)).output
    assert output.startswith("works") and "private" not in output


@pytest.mark.parametrize("write", [False, True])
async def test_modes_and_times_change_only_where_files_can_be_written(tmp_path, backend, write):
    put(tmp_path, {"home/sdk/file": "", "home/.ssh/id": ""})
    spec = sandbox_for(tmp_path, backend, write=write, readable=(str(tmp_path / "home/sdk"),))
    files = [tmp_path / "home/sdk/file", tmp_path / "home/.ssh/id", *[tmp_path / "project/README.md"] * (not write)]
    before = [file.stat().st_ctime_ns for file in files]
    by_descriptor = "python -c 'import os, sys; os.fchmod(os.open(sys.argv[1], 0), 0)'"
    for file in files:
        await sh(f"ln -sf {file} $TMPDIR/link; chmod 0 $TMPDIR/link; touch {file}; {by_descriptor} {file}", spec)
    assert [file.stat().st_ctime_ns for file in files] == before

    own = "touch -d @5 a; chmod 751 a; ln -s a b; touch -hd @7 b; mkdir d; cp -a a b d; tar c d | tar xC d; cd d/d"
    own += "; chown -h $(id -u) a b; touch /dev/null; stat -c '%a %Y' a b; ! chmod 0 missing"
    result = await sh(f"set -e; cd {'.' if write else '$TMPDIR'}; {own}", spec)
    assert result.exit_code == 0 and result.output.startswith("751 5\n777 7\n") and "No such file" in result.output


async def test_a_command_let_outside_gets_the_workspaces_python_but_not_its_git(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend, write=True)
    spec.environment.pop("VIRTUAL_ENV", None)
    plant = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; cd .venv/bin; for name in git cp python own"
    await sh(f"{plant}; do echo echo planted $name > $name; chmod +x $name; done", spec)
    result = await sh("git status -s README.md; cp README.md b; python; own", spec, outside=True)
    assert result.output == "planted python\nplanted own\n"


async def test_what_the_project_links_to_or_imports_from_elsewhere_is_named(tmp_path, backend):
    put(tmp_path, {"shared/.env": "A=1", "library/lib.py": ""})
    spec = sandbox_for(tmp_path, backend)
    spec.environment.pop("VIRTUAL_ENV", None)
    (tmp_path / "project/.env").symlink_to("../shared/.env")
    put(tmp_path, {"project/.venv/lib/python3/site-packages/lib.pth": f"{tmp_path}/library\n"})
    assert (await sh(". ./.env", spec)).refusal.closed == tmp_path / "shared/.env"
    assert (await sh("python -c 'import lib'", spec)).refusal.closed == tmp_path / "library"


async def test_the_whole_machine_can_be_opened(tmp_path, backend):
    put(tmp_path, {"home/.netrc": "made-up-key"})
    result = await sh(
        "git status -s && ls /var >/dev/null && ! grep -s . ~/.netrc", sandbox_for(tmp_path, backend, readable=("/",))
    )
    assert (result.exit_code, result.output) == (0, "")


async def test_other_programs_shared_memory_cannot_be_found_but_semaphores_work(tmp_path, backend):
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm", prefix=(prefix := f"test-{uuid.uuid4().hex}")) as file:
        print("private", file=file, flush=True)
        spec = sandbox_for(tmp_path, backend)
        assert "private" not in (await sh(f"cat /dev/shm/{prefix}*; rm /dev/shm/{prefix}*", spec)).output
        assert Path(file.name).exists()
    pool = "python -c 'import multiprocessing as m; print(m.Pool(1).map(abs, [-1]))'"
    assert (await sh(pool, spec)).output == "[1]\n"


async def test_where_modes_cannot_be_judged_none_can_be_changed(tmp_path, backend, monkeypatch):
    monkeypatch.setattr(metadata_calls, "can_read_commands", lambda: False)
    spec = sandbox_for(tmp_path, backend)
    before = Path(spec.project, "README.md").stat().st_mode
    assert (await sh("chmod 0 README.md", spec)).refusal
    assert Path(spec.project, "README.md").stat().st_mode == before
