"""Starting a plan by name, and changing the tasks of one that runs."""

import json

from teams_tui.rules.graph.state import Task, descendants
from teams_tui.schema.commands.user import DropTask, EditTask, ListPlans, ReadTask, StartFile
from teams_tui.schema.listing import PlanSummary
from teams_tui.schema.truncation import listed
from teams_tui.ui.console import Console
from teams_tui.ui.draw.text import Span, fit, one_line


async def _summaries(console: Console, path: str | None) -> list[PlanSummary]:
    return [PlanSummary(*fields) for fields in json.loads(await console.send(ListPlans(path=path)) or "[]")]


async def choose_plan(console: Console) -> str | None:
    plans = await _summaries(console, None)
    names = min(max((len(plan.name) for plan in plans), default=0), 24) + 2
    choices = {
        plan.name: [*fit([Span(one_line(plan.name), "bold")], names), Span(one_line(plan.description), "muted")]
        for plan in plans
    }
    return await console.choose("Plans", choices)


async def with_its_inputs(console: Console, path: str) -> StartFile | None:
    """None if the user backs out."""
    inputs: dict[str, str] = {}
    for plan in await _summaries(console, path):
        for name, description in (plan.required | plan.optional).items():
            hint = description if name in plan.required else f"{description} (optional)".strip()
            if (text := await console.ask_text(one_line(f"{plan.name}: {name}"), one_line(hint))) is None:
                return None
            inputs |= {name: text} if text.strip() else {}
    return StartFile(path=path, inputs=inputs)


async def edit_task(console: Console, task: Task) -> None:
    """If the text is refused, it comes back to the editor."""
    from teams_tui.ui.screens.editor import PlanEditor

    text: str | None = await console.send(ReadTask(target=task.address))
    while (text := await console.ask(PlanEditor(one_line(f"Task {task.id}"), text or ""))) is not None:
        with console.reporting():
            await console.send(EditTask(target=task.address, text=text))
            return


async def drop_task(console: Console, task: Task) -> None:
    others = listed([each.id for each in descendants([task]) if not each.outcome], 6)
    explanation = f"It is skipped{others and f', and with it {others}'}. The run can still complete."
    if await console.confirm(f"Drop {task.id}?", explanation, "drop it"):
        await console.send(DropTask(target=task.address))
