"""The refs that keep our commits from being collected."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from teams_tui.workspace.git.command import Git, locked

NAMESPACE = "refs/teams-tui"
STASH = "refs/stash"
_LONGEST_PART = 100


def ref_name(*parts: str) -> str:
    """A valid ref for any ids, distinct even where file names ignore case.

    Fewer parts give a prefix. As with files and folders, a name cannot be both a ref and a prefix of others.
    """
    return "/".join([NAMESPACE, *map(_escaped, parts)])


def _escaped(part: str) -> str:
    data = part.encode(errors="surrogatepass")
    text = re.sub(rb"[^a-z0-9_-]", lambda match: b"%%%02x" % match[0][0], data).decode()
    if 0 < len(text) <= _LONGEST_PART:
        return text
    return f"{text[:32]}+{hashlib.sha256(data).hexdigest()}"


@dataclass(frozen=True)
class Refs:
    git: Git
    common_dir: Path
    is_ours: bool = False

    def get(self, ref: str) -> str | None:
        return self.git.text("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}", ok=(0, 1)) or None

    def update(self, ref: str, choose: Callable[[], str]) -> str:
        """Point `ref` at the commit from `choose`, while no other update can come between."""
        _require_ours(ref)
        with locked(self.common_dir):
            commit = choose()
            # All writers of our refs take turns here, so a lock file is one that a killed git left behind.
            (self.common_dir / f"{ref}.lock").unlink(missing_ok=True)
            self.git.run("update-ref", "--no-deref", ref, commit)
        return commit

    def point(self, ref: str, commit: str) -> None:
        self.update(ref, lambda: commit)

    def under(self, prefix: str) -> dict[str, str]:
        _require_ours(prefix)
        lines = self.git.text("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.split(" ") for line in lines)

    def delete(self, prefix: str) -> None:
        with locked(self.common_dir):
            if self.is_ours:
                for lock in [self.common_dir / "packed-refs.lock", *(self.common_dir / prefix).rglob("*.lock")]:
                    lock.unlink(missing_ok=True)
            commands = "".join(f"delete {ref}\n" for ref in self.under(prefix))
            self.git.run("update-ref", "--no-deref", "--stdin", stdin=commands.encode())


def _require_ours(ref: str) -> None:
    if not f"{ref}/".startswith(f"{NAMESPACE}/") or ".." in ref:
        raise ValueError(f"{ref!r} is not under {NAMESPACE}; make it with ref_name")
