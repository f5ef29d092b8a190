"""The files that the user attaches to a message."""

import os
import re
from pathlib import Path

from teams_tui.config.home import expand
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.truncation import listed, size
from teams_tui.workspace.disk import explained, open_file
from teams_tui.workspace.sandbox.policy import policy_for, real
from teams_tui.workspace.secrets import mask, newest_secrets, secrets_at

ATTACHED_BYTES = 256 * KIB
_MENTION = re.compile(r"""(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
_MOST_MENTIONS = 200


def attachments(text: str, sandbox: SandboxSpec) -> str:
    """The files and folders that `text` names after an `@`. Any other such word is only text. Blocks."""
    parts: dict[Path, str] = {}
    for quoted, bare in _MENTION.findall(text)[:_MOST_MENTIONS]:
        names = [quoted] if quoted else [bare := bare.replace("\\ ", " "), bare.rstrip(".,;:!?)'\"")]
        paths = {name: real(Path(sandbox.cwd, expand(name, sandbox.environment))) for name in names if name}
        if name := next((name for name, path in paths.items() if os.path.exists(path)), None):  # noqa: PTH110
            parts[paths[name]] = f"=== ATTACHED: {name} ===\n{_content(name, paths[name], sandbox)}"
            if sum(map(size, parts.values())) > ATTACHED_BYTES:
                raise UserError(f"With {name}, more than 256 KiB is attached. Name it without the @, to have it read.")
    return "\n\n".join(parts.values())


def _content(name: str, path: Path, sandbox: SandboxSpec) -> str:
    if policy_for(sandbox).right(path) == "hidden":
        raise UserError(f"{name} may hold credentials, so it cannot be attached.")
    with explained(f"read {name}"):
        if path.is_dir():
            return listed(sorted(entry.name + ("/" if entry.is_dir() else "") for entry in path.iterdir()), 500)
        with open_file(path) as file:
            content = file.read(ATTACHED_BYTES + 1)
    if b"\0" in content:
        raise UserError(f"{name} is not a text file, so it cannot be attached.")
    secrets = sandbox.secrets | secrets_at(path) | newest_secrets(sandbox.project, str(path.parent))
    return mask(content.decode("utf-8-sig", errors="replace"), secrets)
