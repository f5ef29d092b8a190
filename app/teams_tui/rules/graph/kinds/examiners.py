"""The agents that read others' changes: a task's reviewer, and a race's judge."""

from teams_tui.rules.graph import prompts, reviews
from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.kinds.base import AgentStep, DiffStep, Step
from teams_tui.rules.graph.matrix import matrix_words
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut

_REVIEW = """\
Review the work of task `{id}`, which your files hold. A finding is `blocking` only if the work is wrong, unsafe or \
short of what was asked; those go back to its author. Anything else is `minor`. No findings means that you approve."""
_REVIEW_AGAIN = """\
The work of task `{id}` has been reviewed before, and changed since. Your files hold it. Do not start over: check that \
each earlier blocking finding is met, and report it again if not. Raise a new one only about the new changes. A \
finding is `blocking` only if the work is wrong, unsafe or short of what was asked."""
_JUDGE = """\
Several rivals did the same task, and each has passed its own checks. Choose the one whose work should go on: first by \
whether it is right and complete, then by how little and how plainly it changes. Where one's tests fail on another's \
code, decide whether the code or the test is at fault. Give your reasons as your result."""


class ReviewTask(AgentTask):
    name = "review"
    field = None

    def work(self, task: Task) -> Step:
        if task.attempts[-1].diffs is not None:
            return AgentStep()
        earlier, (author,) = reviews.last_verdict(task.subjects[0], before=task), task.subjects
        return DiffStep([each for each in author.attempts if each.seq < earlier.added_seq][-1] if earlier else None)

    def assignment(self, task: Task, state: State) -> str:
        (author,) = task.subjects
        assert author.plan.review
        earlier, attempt = reviews.last_verdict(author, before=task), author.attempts[-1]
        sections = {
            "WHAT IT WAS ASKED": prompts.request_of(author),
            "EARLIER FINDINGS": (reviews.in_words(reviews.findings_of(earlier)) or "None.") if earlier else None,
            "WHAT ITS AUTHOR REPORTS": cut(attempt.result or "", 16 * KIB),
            "WHAT HAS PASSED": author.plan.verify,
            "ITS CHANGES SINCE THAT REVIEW" if earlier else "ITS CHANGES": task.attempts[-1].diffs,
        }
        brief = [(_REVIEW_AGAIN if earlier else _REVIEW).format(id=author.id), author.plan.review.prompt]
        return prompts.assignment(task, "\n\n".join(filter(None, brief)), background=prompts.in_sections(sections))


class JudgeTask(AgentTask):
    """It is told the rivals' letters, and nothing of what they ran on."""

    name = "judge"
    field = None
    needs_files = False

    def work(self, task: Task) -> Step:
        return DiffStep() if task.attempts[-1].diffs is None else AgentStep()

    def assignment(self, task: Task, state: State) -> str:
        assert task.parent
        sections = {"WHAT THEY WERE ASKED": prompts.request_of(task.parent), "THEIR TESTS": matrix_words(task.parent)}
        if any(rival.has_changes for rival in task.subjects):
            sections["THEIR CHANGES"] = task.attempts[-1].diffs or ""
        else:
            sections |= {f"THE ANSWER OF {one.short_name}": cut(one.result or "", 8 * KIB) for one in task.subjects}
        return prompts.assignment(task, _JUDGE, background=prompts.in_sections(sections))
