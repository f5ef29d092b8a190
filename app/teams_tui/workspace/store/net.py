"""What a series of changes comes to, path by path."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.store.ledger import Attributed, Doubt


class Net(NamedTuple):
    edit: Edit
    """From before the first change to after the last."""
    certain: Edit | None
    """The end of that, as far back as nobody else can have had a part in it."""


def net_of(changes: Iterable[Attributed]) -> list[Net]:
    # Of several claims to one change, the least doubtful stands.
    numbered = {each.number: each for each in sorted(changes, key=lambda each: -each.doubt)}
    by_path: defaultdict[str, list[Attributed]] = defaultdict(list)
    for _, change in sorted(numbered.items()):
        by_path[change.edit.path].append(change)
    found = []
    for _, series in sorted(by_path.items()):
        edit, certain = _across(series), _certain_end(series)
        # A file that an agent made, the user filled and the agent removed.
        if certain and edit.before == edit.after:
            edit = certain
        if edit.before != edit.after:
            found.append(Net(edit, certain))
    return found


def _certain_end(series: list[Attributed]) -> Edit | None:
    end: list[Attributed] = []
    for change in reversed(series):
        if change.doubt is Doubt.UNKNOWN or (end and change.edit.after != end[-1].edit.before):
            break
        end.append(change)
    # A check that formats a file which the agent has written is doing the agent's work.
    while end and end[-1].doubt is not Doubt.NONE:
        end.pop()
    return _across(end[::-1]) if end else None


def _across(series: list[Attributed]) -> Edit:
    return series[0].edit._replace(after=series[-1].edit.after)
