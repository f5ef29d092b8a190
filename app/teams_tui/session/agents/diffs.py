"""Changes as models are shown them."""

from teams_tui.rules.graph.kinds.base import DiffStep
from teams_tui.rules.graph.state import Task
from teams_tui.schema.limits import HANDOFF_BYTES
from teams_tui.schema.truncation import cut_all
from teams_tui.session.changes.review import Review
from teams_tui.session.services import Services
from teams_tui.workspace.secrets import mask


async def for_a_model(patch: bytes, services: Services) -> str:
    return mask(patch.decode(errors="replace"), await services.machine.secrets()) or "It changed no files."


async def of_subjects(task: Task, step: DiffStep, services: Services) -> str:
    """For a reviewer or a judge."""
    review, texts = Review(services.context, services.core.state), []
    for subject in task.subjects:
        reading = review.patch_since(subject, step.since) if step.since else review.patch(subject, abridged=True)
        title = f"--- rival {subject.short_name}, task {subject.id} ---\n" if task.part == "judge" else ""
        texts.append(title + await for_a_model(await reading, services))
    return "\n".join(cut_all(texts, HANDOFF_BYTES, "\n[cut: teammate_result reads the whole diff]"))
