"""Parsing a stranger's file in a process of its own, where it can neither crash the session nor hold up its loop."""

import os
import pickle
import signal
import sys
from importlib import import_module

import anyio
from anyio.lowlevel import RunVar

from teams_tui.log import logger
from teams_tui.schema.errors import UserError
from teams_tui.schema.tools.base import ToolReply
from teams_tui.workspace.processes import python_calling

_SECONDS = 30
_AT_ONCE = os.cpu_count() or 1
_turns = RunVar[anyio.Semaphore]("conversions")


async def convert(module: str, what: str, **arguments: object) -> ToolReply:
    """What `convert` of that module of this package returns. `what` names the input in an error."""
    if not (turns := _turns.get(None)):
        _turns.set(turns := anyio.Semaphore(_AT_ONCE))
    command = python_calling(__name__, "serve", f"{__package__}.{module}")
    async with turns:
        ran = await anyio.run_process(command, input=pickle.dumps(arguments), check=False, cwd="/", env={})
    if ran.returncode == -signal.SIGALRM:
        raise UserError(f"{what} took more than {_SECONDS} s to read.")
    if ran.returncode:
        logger.warning("Reading %s failed:\n%s", what, ran.stderr.decode(errors="replace"))
        raise UserError(f"{what} cannot be read. It may be damaged.")
    result: ToolReply | UserError = pickle.loads(ran.stdout)
    if isinstance(result, UserError):
        raise UserError(f"{what} {result}")
    return result


def serve(module: str) -> None:
    """It keeps its own time, so that it ends even if the session has been killed."""
    signal.alarm(_SECONDS)
    try:
        result = import_module(module).convert(**pickle.load(sys.stdin.buffer))
    except UserError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
