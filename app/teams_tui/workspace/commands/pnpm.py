"""pnpm notes its store's path in `node_modules`, and refuses to install from another. Everything here blocks."""

import os
import re
from contextlib import suppress
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.commands.caches import users_pnpm_store
from teams_tui.workspace.disk import open_file, replace_file

_STORE = re.compile(rb"""(storeDir"?: ["']?)([^\n]*)(/v\d+["',]*\n)""")


class BorrowedStore:
    """Has the workspace name the sandbox's store for one command, and the user's again after it."""

    def __init__(self, sandbox: SandboxSpec) -> None:
        root = Path(sandbox.root).resolve()
        folders = {root, Path(sandbox.cwd).resolve(), *(lock.parent for lock in root.glob("*/pnpm-lock.yaml"))}
        self._ours = os.fsencode(f"{sandbox.cache}/pnpm")
        usual = os.fsencode(users_pnpm_store(sandbox.environment))
        self._users = {}
        for file in (folder / "node_modules/.modules.yaml" for folder in folders):
            named = _name_store(file, self._ours)
            self._users[file] = named if named and named != self._ours else usual

    def give_back(self) -> None:
        for file, store in self._users.items():
            _name_store(file, store)


def _name_store(file: Path, store: bytes) -> bytes | None:
    """Returns the store that it named before. The file keeps its time, as nothing was installed."""
    with suppress(OSError, UserError):
        with open_file(file) as opened:
            content, times = opened.read(), os.fstat(opened.fileno())
        if found := _STORE.search(content):
            replace_file(file, content[: found.start(2)] + store + content[found.end(2) :])
            os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns), follow_symlinks=False)
            return found[2]
    return None
