"""Runs the user's `notify` command, once for each alert and in order."""

import json
import os
import signal
import subprocess
from collections import deque
from contextlib import suppress

import anyio

from teams_tui.config.context import Context
from teams_tui.machines.base import Machine, Spawn
from teams_tui.rules.alerts import Alert, alert
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.printable import printable
from teams_tui.schema.truncation import cut
from teams_tui.session.core import Core
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.programs import trusted_environment
from teams_tui.workspace.secrets import mask

_SECONDS = 10
_TOO_SLOW = f"was stopped after {_SECONDS} s"
_TEXT_BYTES = 300


class Notifier:
    def __init__(self, context: Context, core: Core, machine: Machine, spawn: Spawn) -> None:
        self._context, self._core, self._machine, self._spawn = context, core, machine, spawn
        self._waiting: deque[Alert] = deque()
        self._has_complained = False

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def take(self, event: Event) -> None:
        if self._context.settings.notify and (found := alert(event, self._core.state)):
            self._waiting.append(found)
            if len(self._waiting) == 1:
                self._spawn(self._send_all)

    async def _send_all(self) -> None:
        """Shielded, since the end of the work is often the end of the session too."""
        with anyio.CancelScope(shield=True):
            while self._waiting:
                failure = await in_thread(self._run, self._message(self._waiting[0], await self._machine.secrets()))
                self._waiting.popleft()
                if failure == _TOO_SLOW:
                    self._waiting.clear()
                if failure:
                    self._complain(failure)
            self._core.publish([])
            self._core.wake()

    def _message(self, found: Alert, secrets: frozenset[str]) -> bytes:
        state = self._core.state
        text = cut(" ".join(printable(mask(found.text, secrets)[: 4 * _TEXT_BYTES]).split()), _TEXT_BYTES, "…")
        fields = {"event": found.kind, "text": text, "about": found.about, "session": state.id}
        return json.dumps(fields | {"project": state.project}).encode() + b"\n"

    def _run(self, message: bytes) -> str | None:
        """Returns what went wrong. It runs outside the project, where no agent can have left a program for it."""
        context, command = self._context, self._context.settings.notify
        assert command
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command] if isinstance(command, str) else command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=context.home.state,
                env=trusted_environment(context.environ, context.models.secrets(), context.project),
                start_new_session=True,
            )
        except OSError as error:
            return f"could not be started: {error.strerror}"
        with process:
            try:
                process.communicate(message, _SECONDS)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                return _TOO_SLOW
        return f"exited with status {process.returncode}" if process.returncode else None

    def _complain(self, failure: str) -> None:
        if not self._has_complained:
            self._has_complained = True
            self._core.record(Noticed(text=f"Your `notify` command {failure}."))
