import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import anyio
import psutil
import pytest

from teams_tui.workspace.process_tree import Tree
from teams_tui.workspace.processes import Watchdog, end_tree, tree_environment
from tests.support.sandbox import BACKENDS, put, running, sandbox_for, sh, unique_sleep, until

pytestmark = pytest.mark.anyio
every_backend = pytest.mark.parametrize("backend", BACKENDS)

HOST = """
import pathlib, sys, anyio
import contextlib
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.commands.run import run_command
from teams_tui.workspace.processes import Watchdog

spec = SandboxSpec.model_validate_json(sys.argv[1])
with contextlib.closing(Watchdog(spec.tree.split("/")[0], *[pathlib.Path(spec.hidden[0])] * 2)) as watchdog:
    if sys.argv[3] == "main":
        watchdog.start()
    anyio.run(lambda: run_command(sys.argv[2], spec, timeout=None))
    print(flush=True)
    sys.stdin.read()
"""


def escapees(sleep):
    """Three processes: backgrounded, in a session of its own, and orphaned with an empty environment."""
    return f"{sleep} & setsid {sleep} & (env -i setsid {sleep} &)"


def host(spec, command, role):
    arguments = [sys.executable, "-P", "-c", HOST, spec.model_dump_json(), command, role]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(arguments, cwd=spec.cwd, **pipes)


@every_backend
async def test_ending_a_tree_kills_what_ignores_sigterm_after_its_worker_was_killed(tmp_path, backend):
    spec, sleep = sandbox_for(tmp_path, backend), unique_sleep()
    with host(spec, f"trap '' TERM; {escapees(sleep)}", "worker") as worker:
        await until(lambda: len(running(sleep)) == 3)
        worker.kill()
    await end_tree(spec.tree)
    assert not running(sleep)


@every_backend
async def test_cancelling_a_command_ends_its_tree_and_no_other(tmp_path, backend):
    spec, sleep, earlier = sandbox_for(tmp_path, backend), unique_sleep(), unique_sleep()
    await sh(f"{earlier} &", spec)
    async with anyio.create_task_group() as group:
        group.start_soon(sh, f"{escapees(sleep)}; wait", spec)
        await until(lambda: len(running(sleep)) == 3 and running(earlier))
        group.cancel_scope.cancel()
    assert not running(sleep) and running(earlier)
    await end_tree(spec.tree)
    assert not running(earlier)


@every_backend
async def test_a_timeout_ends_the_tree(tmp_path, backend):
    sleep = unique_sleep()
    result = await sh(f"{escapees(sleep)}; wait", sandbox_for(tmp_path, backend), timeout=0.2)
    assert result.timed_out and not running(sleep)


@every_backend
@pytest.mark.parametrize("death", [None, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
async def test_nothing_outlives_the_main_process(tmp_path, backend, death):
    spec, sleep = sandbox_for(tmp_path, backend), unique_sleep()
    put(spec.cwd, {"psutil.py": "raise SystemExit", "teams_tui.py": "raise SystemExit"})
    with host(spec, escapees(sleep), "main") as main:
        main.stdout.readline()
        await until(lambda: len(running(sleep)) == 3)
        if death:
            main.send_signal(death)
    await until(lambda: not running(sleep))


async def test_an_outside_program_is_found_by_its_environment_and_a_neighbour_is_spared(tmp_path):
    session = sandbox_for(tmp_path).tree.split("/")[0]
    start = partial(subprocess.Popen, unique_sleep().split())
    with closing(Watchdog(session, tmp_path, tmp_path)) as watchdog:
        watchdog.start()
        one, ten = (start(env=tree_environment(f"{session}/{agent}")) for agent in ("a1", "a10"))
        named = start()
        await until(lambda: len(running(" ".join(one.args))) == 3)
        await end_tree(f"{session}/a1", named.pid)
        assert (one.wait(), named.wait(), ten.poll()) == (-signal.SIGTERM, -signal.SIGTERM, None)
    assert ten.wait() == -signal.SIGTERM


@every_backend
async def test_a_hundred_commands_leave_no_process_or_descriptor(tmp_path, backend):
    spec, us = sandbox_for(tmp_path, backend, write=True), psutil.Process()
    await sh("true", spec)
    descriptors, children = us.num_fds(), set(us.children())
    sleep = unique_sleep()
    for number in range(100):
        await sh("true" if number % 10 else f"{sleep} &", spec)
    await end_tree(spec.tree)
    await until(lambda: us.num_fds() <= descriptors)
    assert set(us.children()) <= children and not running(sleep)


async def test_where_no_environment_can_be_read_a_commands_group_is_still_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(Tree, "_holds", lambda *_: False)
    with tempfile.TemporaryDirectory(dir="/tmp") as session:
        mine, neighbours = (sandbox_for(tmp_path / name, tree=f"{Path(session).name}/{name}") for name in ("a1", "a10"))
        sleep, other = unique_sleep(), unique_sleep()
        await sh(f"{sleep} &", mine)
        await sh(f"{other} &", neighbours)
        await until(lambda: running(sleep) and running(other))
        await end_tree(mine.tree)
        assert not running(sleep) and running(other)
        await end_tree(Path(session).name)
        assert not running(other)


@every_backend
async def test_what_a_command_leaves_running_is_noticed(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend)
    await sh("true", spec)
    assert not Tree(spec.tree).has_leftovers()
    await sh(f"{unique_sleep()} >/dev/null 2>&1 &", spec)
    assert Tree(spec.tree).has_leftovers()
    await end_tree(spec.tree)
