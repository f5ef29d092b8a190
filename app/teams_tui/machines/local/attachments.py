"""The files that the user attaches to a message."""

import os
import re
from pathlib import Path

from anyio.to_thread import run_sync

from teams_tui.config.home import expand
from teams_tui.schema.errors import UserError
from teams_tui.schema.images import MOST_IMAGES, Image, media_type_of
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import listed, size
from teams_tui.tools.media.showing import show_file
from teams_tui.workspace.disk import explained, open_file
from teams_tui.workspace.sandbox.policy import policy_for, real
from teams_tui.workspace.secrets import mask, newest_secrets, secrets_at

ATTACHED_BYTES = 256 * KIB
_MENTION = re.compile(r"""(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
_MOST_MENTIONS = 200


async def attachments(text: str, sandbox: SandboxSpec) -> ToolReply:
    """The files and folders that `text` names after an `@`. Any other such word is only text."""
    parts: list[str] = []
    images: list[Image] = []
    for path, name in (await run_sync(_named, text, sandbox)).items():
        with explained(f"read {name}"):
            content = await _content(name, path, sandbox)
        parts.append(f"=== ATTACHED: {name} ===\n{content.text}")
        images += content.images
        if sum(map(size, parts)) > ATTACHED_BYTES or len(images) > MOST_IMAGES:
            limit = f"{MOST_IMAGES} images are" if len(images) > MOST_IMAGES else "256 KiB is"
            raise UserError(f"With {name}, more than {limit} attached. Name it without the @, to have it read.")
    if images:
        parts.append(
            "[To show an image to another agent, copy its mark, with the brackets, into what you write to it.]"
        )
    return ToolReply(text="\n\n".join(parts), images=tuple(images))


def _named(text: str, sandbox: SandboxSpec) -> dict[Path, str]:
    found: dict[Path, str] = {}
    for quoted, bare in _MENTION.findall(text)[:_MOST_MENTIONS]:
        names = [quoted] if quoted else [bare := bare.replace("\\ ", " "), bare.rstrip(".,;:!?)'\"")]
        paths = {name: real(Path(sandbox.cwd, expand(name, sandbox.environment))) for name in names if name}
        if name := next((name for name, path in paths.items() if os.path.exists(path)), None):  # noqa: PTH110
            if policy_for(sandbox).right(paths[name]) == "hidden":
                raise UserError(f"{name} may hold credentials, so it cannot be attached.")
            found[paths[name]] = name
    return found


async def _content(name: str, path: Path, sandbox: SandboxSpec) -> ToolReply:
    if path.is_dir():
        return ToolReply(text=await run_sync(_listing, path))
    secrets = await run_sync(_secrets, path, sandbox)
    if media_type_of(path.name):
        return await show_file(path, secrets)
    return ToolReply(text=await run_sync(_text, name, path, secrets))


def _listing(folder: Path) -> str:
    return listed(sorted(entry.name + ("/" if entry.is_dir() else "") for entry in folder.iterdir()), 500)


def _secrets(path: Path, sandbox: SandboxSpec) -> frozenset[str]:
    return sandbox.secrets | secrets_at(path) | newest_secrets(sandbox.project, str(path.parent))


def _text(name: str, path: Path, secrets: frozenset[str]) -> str:
    with open_file(path) as file:
        content = file.read(ATTACHED_BYTES + 1)
    if b"\0" in content:
        raise UserError(f"{name} is not text, an image or a PDF, so it cannot be attached.")
    return mask(content.decode("utf-8-sig", errors="replace"), secrets)
