"""A project, a home and a state folder side by side, and ways to run commands in them."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

import anyio
import psutil
import pytest

from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.commands.environment import allowed_environment
from teams_tui.workspace.commands.run import run_command
from teams_tui.workspace.sandbox import bubblewrap, landlock
from teams_tui.workspace.sandbox.toolchains import find_toolchains

SANDBOXES = [
    pytest.param("bubblewrap", marks=pytest.mark.skipif(not bubblewrap.works(), reason="needs bubblewrap")),
    pytest.param("landlock", marks=pytest.mark.skipif(not landlock.works(), reason="needs Landlock")),
]
BACKENDS = [*SANDBOXES, "none"]


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def put(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def sandbox_for(top, sandbox="none", files=None, **changes):
    """A sandbox for a repository at `top`/project in which `files` are committed."""
    project, home, state = top / "project", top / "home", top / "state"
    put(project, {"README.md": "hello\n", **(files or {})})
    home.mkdir(exist_ok=True)
    state.mkdir(exist_ok=True)
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "First")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = allowed_environment(os.environ) | {"HOME": str(home), "PATH": path}
    toolchains = find_toolchains(changes.get("environment", environment), project)
    fields = {
        "toolchains": toolchains.paths,
        "links": toolchains.links,
        "project": str(project),
        "root": str(project),
        "cwd": str(project),
        "temp": str(state / "temp"),
        "cache": str(state / "cache"),
        "hidden": (str(state),),
        "environment": environment,
        "backend": sandbox,
        "tree": f"{uuid.uuid4().hex}/agent",
    }
    return SandboxSpec(**fields | changes)


def in_worktree(spec, folder):
    git(spec.project, "worktree", "add", "-q", "--detach", folder)
    return spec.model_copy(update={"root": str(folder), "cwd": str(folder)})


async def sh(command, spec, **options):
    return await run_command(command, spec, **{"timeout": 120} | options)


def unique_sleep():
    """A command that sleeps for long, and that `running` can tell from every other process."""
    return f"sleep 300.{uuid.uuid4().int % 10**12}"


def running(command):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == command.split()]


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)
