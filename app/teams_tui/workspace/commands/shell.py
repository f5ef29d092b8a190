"""Starting one shell in its sandbox, and clearing up after it. Everything here blocks."""

import os
import subprocess
import threading
import uuid
from contextlib import suppress
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import Backend, SandboxSpec
from teams_tui.workspace.commands.caches import installs, seed_caches
from teams_tui.workspace.commands.environment import command_environment
from teams_tui.workspace.commands.pnpm import BorrowedStore
from teams_tui.workspace.process_tree import Tree
from teams_tui.workspace.programs import system_program
from teams_tui.workspace.sandbox import bubblewrap, landlock, overlays, seatbelt
from teams_tui.workspace.sandbox.policy import home_of, policy_for, real

CHUNK_BYTES = 65536

# The command is held until its process has been stamped, and does not run at all if we die before that.
_HOLD = ("/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "sh")
# Linux's limit on one argument.
_COMMAND_BYTES = 128 * 1024 - 1


class Shell:
    """A running command. `output` is the descriptor, not blocking, of its stdout and stderr."""

    def __init__(self, command: str, sandbox: SandboxSpec, backend: Backend) -> None:
        cwd = real(sandbox.cwd)
        _check(command, cwd)
        for folder in (sandbox.temp, sandbox.cache):
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        # Installers rename and remove folders, which an overlay does not always let them.
        rebuilds = installs(command) or overlays.may_be_removed(command, sandbox.overlays)
        if backend != "bubblewrap" or (sandbox.write and rebuilds):
            overlays.flatten_all(sandbox.overlays)
        if backend != "none":
            seed_caches(command, sandbox)
        borrows = backend != "none" and sandbox.write and installs(command, "pnpm")
        self._pnpm_store = BorrowedStore(sandbox) if borrows else None
        self._tree = Tree(sandbox.tree, uuid.uuid4().hex)
        environment = command_environment(command, sandbox, sandboxed=backend != "none") | self._tree.environment
        policy = policy_for(sandbox)
        arguments = [system_program("bash") or "/bin/sh", "-c", "--", command]
        if backend == "bubblewrap":
            arguments[:0] = bubblewrap.prefix(policy, cwd, home_of(sandbox), overlays.mounts(sandbox.overlays))
        elif backend == "seatbelt":
            arguments[:0] = seatbelt.prefix(policy)

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*_HOLD, *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=cwd,
                env=environment,
                start_new_session=True,
            )

        self._process = landlock.confined(policy, start) if backend == "landlock" else start()
        assert self._process.stdin and self._process.stdout
        self._pipe = self._process.stdout
        self.output = self._pipe.fileno()
        os.set_blocking(self.output, False)
        self._tree.stamp(self._process.pid)
        self._tree.note_group(self._process.pid)
        with suppress(BrokenPipeError), self._process.stdin as release:
            release.write(b"\n")

    def wait(self) -> int:
        """The exit code, as a shell would give it."""
        code = self._process.wait()
        return code if code >= 0 else 128 - code

    def end(self) -> None:
        self._tree.end([self._process.pid] if self._process.returncode is None else [])

    def close(self) -> None:
        """Clear up once the shell has exited."""
        self._process.wait()
        if self._pipe.read(CHUNK_BYTES) == b"":
            self._pipe.close()
        else:
            # Something runs on in the background, and would die of SIGPIPE if nobody read what it prints.
            threading.Thread(target=self._discard_output, daemon=True).start()
        if self._pnpm_store:
            self._pnpm_store.give_back()
        self._tree.forget_if_empty(self._process.pid)

    def _discard_output(self) -> None:
        with self._pipe:
            os.set_blocking(self.output, True)
            while self._pipe.read(CHUNK_BYTES):
                pass


def _check(command: str, cwd: Path) -> None:
    if "\0" in command:
        raise UserError("It holds a NUL character.")
    if len(os.fsencode(command)) > _COMMAND_BYTES:
        raise UserError("It is longer than 128 KiB. Write it to a file and run that.")
    if not cwd.is_dir():
        raise UserError(f"The working directory {cwd} does not exist.")
