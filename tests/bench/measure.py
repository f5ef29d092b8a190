"""What the benchmarks share: a scripted project, and a line for each figure with its goal."""

import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.model_server import ModelServer
from tests.support.project import Project

missed = []


def report(what, value, unit, *, most=None, least=None, beside=""):
    is_missed = (most is not None and value > most) or (least is not None and value < least)
    goal = f"at most {most:,.5g}" if most is not None else f"at least {least:,.5g}" if least is not None else ""
    print(f"{what:<66} {value:>10,.2f} {unit:<9} {goal:<16} {'MISSED ' * is_missed}{beside}".rstrip(), flush=True)
    if is_missed:
        missed.append(what)


@contextmanager
def scripted(script):
    with (
        tempfile.TemporaryDirectory() as folder,
        ModelServer(script) as server,
        closing(Project(Path(folder), server)) as project,
    ):
        yield project, server


def pss(*pids):
    """In MiB, of these processes and all below them."""
    total = 0
    for top in map(psutil.Process, pids):
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total / 2**20


def run_parts(*parts):
    """Run the parts named on the command line, by default all, and exit 1 if a goal was missed."""
    if unknown := set(sys.argv[1:]) - {part.__name__ for part in parts}:
        sys.exit(f"No part is called {unknown.pop()}. There are: {', '.join(part.__name__ for part in parts)}")
    for part in parts:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
