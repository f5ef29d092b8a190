"""`diff`, `apply`, `undo`, `redo` and `discard`."""

import sys

from teams_tui.api import changes
from teams_tui.api.location import Location
from teams_tui.cli.errors import Unfinished
from teams_tui.cli.exit_status import ENDED_OTHERWISE, OK
from teams_tui.cli.output import note, say
from teams_tui.schema.commands.user import Apply, Discard, Redo, Undo
from teams_tui.schema.errors import Conflicting, InTheWay, Lost, PlanError, Skipped, UserError
from teams_tui.schema.printable import spell_out


def diff(location: Location, session: str | None, task: str | None, run: str | None) -> int:
    selection = changes.select(location, "diff", session, task, run)
    try:
        found = changes.diff(location, selection)
    except UserError as error:
        raise unfinished(error, selection) from None
    for text in found.notes:
        note(text)
    # A patch must stay byte for byte, except where a terminal would act on it.
    patch = found.patch
    if sys.stdout.isatty():
        patch = spell_out(patch.decode(errors="replace").replace("\r\n", "\n"), kept="\n\t").encode()
    sys.stdout.buffer.write(patch)
    return OK


def apply(
    location: Location, session: str | None, task: str | None, run: str | None, keep_mine: bool, paths: list[str]
) -> int:
    selection, chosen = changes.select(location, "apply", session, task, run), changes.from_the_root(location, paths)
    return _change(location, selection, Apply(target=selection.target, keep_mine=keep_mine, paths=chosen))


def discard(location: Location, session: str | None, run: str | None) -> int:
    selection = changes.select(location, "discard", session, None, run)
    return _change(location, selection, Discard(target=selection.target))


def undo(location: Location, session: str | None, task: str | None, run: str | None, force: bool) -> int:
    selection = changes.select(location, "undo", session, task, run)
    return _change(location, selection, Undo(target=selection.target, force=force))


def redo(location: Location, session: str | None, force: bool) -> int:
    return _change(location, changes.select_undone(location, session), Redo(force=force))


def _change(location: Location, selection: changes.Selection, command: Apply | Undo | Redo | Discard) -> int:
    for text in selection.notes:
        note(text)
    try:
        say(changes.change(location, selection, command))
    except (Skipped, Lost) as error:
        say(_with_remedy(error, selection.state.id))
        return ENDED_OTHERWISE
    except UserError as error:
        raise unfinished(error, selection) from None
    return OK


def unfinished(error: UserError, selection: changes.Selection) -> Exception:
    """Bad settings stay bad input."""
    return error if isinstance(error, PlanError) else Unfinished(_with_remedy(error, selection.state.id))


def _with_remedy(error: UserError, session: str) -> str:
    remedies: dict[type[UserError], str] = {
        Conflicting: f"\nTo have an agent resolve it, run `teams-tui merge {session}` "
        f"and then `teams-tui apply {session}`.",
        InTheWay: "\nTo apply the rest and leave yours as they are, add --keep-mine.",
        Skipped: "\nTo restore those too, add --force.",
    }
    return str(error) + remedies.get(type(error), "")
