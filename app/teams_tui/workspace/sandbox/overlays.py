"""Private, writable views of large folders, which bubblewrap 0.10 mounts for each command.

Only commands in the sandbox see an overlay. When anything else needs the folder, it becomes a real copy.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import OverlayMount, SandboxSpec
from teams_tui.workspace.disk import delete
from teams_tui.workspace.git.command import locked
from teams_tui.workspace.programs import system_program
from teams_tui.workspace.sandbox import bubblewrap

_IN_THE_WAY = re.compile(r"resource busy|cross-device|\bE(BUSY|XDEV)\b", re.IGNORECASE)


@cache
def work_in(folder: Path) -> bool:
    """Whether this bubblewrap can mount one whose layers are on the disk of `folder`."""
    with tempfile.TemporaryDirectory(prefix=".probe-", dir=folder) as probe:
        overlay = OverlayMount(source="/etc", target="/etc", layers=probe)
        upper_of(overlay).mkdir()
        works = bubblewrap.works(*mounts([overlay]))
        delete(Path(probe, "work"))
    return works


def upper_of(overlay: OverlayMount) -> Path:
    return Path(overlay.layers, "upper")


def is_mounted(overlay: OverlayMount) -> bool:
    """Whether commands get it, as they do until it is flattened or the agent has moved its place away."""
    target = Path(overlay.target)
    if not (upper_of(overlay).is_dir() and Path(overlay.source).is_dir() and target.is_dir()):
        return False
    return target.resolve() == target and (overlay.source == overlay.target or not any(target.iterdir()))


def mounts(overlays: Iterable[OverlayMount]) -> list[str]:
    return [word for overlay in overlays if is_mounted(overlay) for word in _mount(overlay)]


def _mount(overlay: OverlayMount) -> list[str]:
    # A background process may still use the last command's working folder.
    Path(overlay.layers, "work").mkdir(exist_ok=True)
    work = tempfile.mkdtemp(dir=Path(overlay.layers, "work"))
    return ["--overlay-src", overlay.source, "--overlay", str(upper_of(overlay)), work, overlay.target]


def flatten(overlay: OverlayMount) -> None:
    """Put what commands see at the overlay's place there for real."""
    if overlay.source == overlay.target or not upper_of(overlay).is_dir():
        return
    with locked(Path(overlay.layers)):
        if not is_mounted(overlay):
            return
        delete(copy := Path(overlay.layers, "copy"))
        copying = [system_program("cp") or "/bin/cp", "-dR", "--preserve=mode,timestamps", overlay.target, str(copy)]
        done = subprocess.run(
            [*bubblewrap.whole_machine_prefix(_mount(overlay)), *copying], capture_output=True, env={}
        )
        if done.returncode:
            raise UserError(f"Could not copy {overlay.source}: {done.stderr.decode(errors='replace').strip()}")
        copy.rename(overlay.target)
        upper_of(overlay).rename(Path(overlay.layers, "flattened"))


def flatten_all(overlays: Iterable[OverlayMount]) -> None:
    for overlay in overlays:
        flatten(overlay)


def may_be_removed(command: str, overlays: Iterable[OverlayMount]) -> bool:
    """An overlay cannot be removed, nor a folder in it renamed."""
    names = "|".join(re.escape(Path(overlay.target).name) for overlay in overlays)
    return bool(names and re.search(rf"\b(rm|mv|venv|virtualenv)\b[^;&|]{{,200}}({names})", command))


def flatten_after_failure(output: str, sandbox: SandboxSpec) -> bool:
    """Flatten the overlays if a command seems to have failed on one. Returns whether there were any."""
    mounted = [overlay for overlay in sandbox.overlays if is_mounted(overlay)] if _IN_THE_WAY.search(output) else []
    flatten_all(mounted)
    return bool(mounted)
