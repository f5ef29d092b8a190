"""What is asked of the place that hosts a repository, through the user's own program for it."""

import json
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import anyio

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut

_PATIENCE_SECONDS = 120

CheckState = Literal["pending", "passed", "failed", "stopped"]
"""One that is `stopped` was cancelled or waits for a person, so no change to the code would help."""


class Check(NamedTuple):
    name: str
    state: CheckState
    summary: str = ""
    log: str | None = None
    """Where in the API its log is."""


class Proposal(NamedTuple):
    branch: str
    base: str | None
    fork_owner: str | None
    """Whose repository has the branch, where that may be another than the one that is to take it."""
    title: str
    body: str


class Forge(ABC):
    program_name: ClassVar[str]
    address: ClassVar[re.Pattern[str]]
    """Of a pull request. Its groups are the host and the repository."""

    def __init__(self, program: str, root: Path, environment: Mapping[str, str]) -> None:
        self._program = program
        self._root = root
        self._environment = environment

    @abstractmethod
    async def open_draft(self, proposal: Proposal) -> str:
        """Returns its address, or that of the branch's open one."""

    @abstractmethod
    async def checks(self, url: str, commit: str) -> list[Check]: ...

    async def log(self, url: str, check: Check) -> str:
        """Or its summary, where there is no log to be had."""
        done = await self._run("api", "--hostname", self._parts(url)[0], check.log) if check.log else None
        return done.stdout.decode("utf-8-sig", errors="replace") if done and not done.returncode else check.summary

    def _parts(self, url: str) -> tuple[str, str]:
        found = self.address.match(url)
        assert found
        return found[1], found[2]

    async def _api(self, url: str, path: str) -> Any:
        done = await self._run("api", "--hostname", self._parts(url)[0], path)
        if done.returncode:
            raise self._failure(done)
        try:
            return json.loads(done.stdout)
        except ValueError:
            raise UserError(f"`{self.program_name} api {path}` did not answer in JSON.") from None

    async def _create(self, *words: str, stdin: str = "") -> str:
        done = await self._run(*words, stdin=stdin)
        if found := self.address.search((done.stdout + done.stderr).decode(errors="replace")):
            return found[0]
        raise self._failure(done)

    async def _run(self, *words: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        with anyio.move_on_after(_PATIENCE_SECONDS):
            return await anyio.run_process(
                [self._program, *words],
                input=stdin.encode(errors="replace") or None,
                stdin=None if stdin else subprocess.DEVNULL,
                cwd=self._root,
                env=self._environment,
                check=False,
                start_new_session=True,
            )
        raise UserError(f"`{self.program_name} {words[0]}` did not answer within {_PATIENCE_SECONDS} s.")

    def _failure(self, done: subprocess.CompletedProcess[bytes]) -> UserError:
        words = (done.stderr or done.stdout).decode(errors="replace").strip()
        return UserError(f"`{self.program_name}` failed: {cut(words, 2 * KIB)}")
