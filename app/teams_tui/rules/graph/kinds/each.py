"""`forEach`: one copy of a task for each item of a list."""

from collections import Counter

from pydantic import JsonValue

from teams_tui.rules.graph.cel import condition, in_words
from teams_tui.rules.graph.expressions import value_for
from teams_tui.rules.graph.kinds.base import TaskKind
from teams_tui.rules.graph.moves import AddParts, End, Move
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MESSAGE_BYTES, VARIABLE_BYTES
from teams_tui.schema.plan import TaskPlan
from teams_tui.schema.truncation import cut, cut_all, fits, listed


class EachTask(TaskKind):
    name = "each"
    takes_turns = False

    def matches(self, plan: TaskPlan) -> bool:
        return plan.for_each is not None

    def next_move(self, task: Task, state: State) -> Move:
        if new := _new_items(task):
            first = len(task.parts) + 1
            return AddParts("item", tuple(map(str, range(first, first + len(new)))), tuple(new))
        texts = [f"--- {item_title(part)} ---\n{_words(part)}" for part in task.parts]
        result = "\n\n".join(cut_all(texts, MESSAGE_BYTES, "\n[cut]")) if texts else "The list was empty."
        for outcome, words in (("failed", "failed"), ("cancelled", "were cancelled")):
            if bad := [part for part in task.parts if part.outcome == outcome]:
                named = listed([item_title(part) for part in bad], 10)
                error = f"{len(bad)} of {len(task.parts)} items {words}: {named}\n{bad[0].id}: {bad[0].error}"
                return End("failed" if outcome == "failed" else "cancelled", result, error)
        return End("completed", result)


def _words(item: Task) -> str:
    return item.error or ("It was skipped." if item.outcome == "skipped" else item.result or "")


def item_title(item: Task) -> str:
    return f"{item.id} ({cut(' '.join(in_words(item.item)[:400].split()), 100, '…')})"


def _new_items(task: Task) -> list[JsonValue]:
    """The recorded ones stay. If more work upstream has lengthened the list, the rest are added."""
    asked = task.plan.for_each
    items = value_for(task, condition(asked)) if isinstance(asked, str) else list(asked or ())
    if not isinstance(items, list):
        raise UserError(f"`forEach` needs a list, and `{asked}` gives {cut(in_words(items), 100, '…')}")
    known, new = Counter(in_words(part.item) for part in task.parts), []
    for item in items:
        if not fits(words := in_words(item), VARIABLE_BYTES) or "\0" in words:
            raise UserError(f"the item {cut(words, 100, '…')!r} is over 100 KiB, or holds a NUL")
        known[words] -= 1
        new += [item] if known[words] < 0 else []
    return new
