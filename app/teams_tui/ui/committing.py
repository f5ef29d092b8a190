"""From the console to a branch and a pull request."""

from teams_tui.rules.changes import is_committed, is_discarded, last_changed
from teams_tui.rules.state import Job
from teams_tui.schema.commands.user import Commit, DraftCommits, OpenPullRequest, WatchPullRequest
from teams_tui.schema.errors import ChangesCi, Unverified, UserError
from teams_tui.schema.review import CommitDraft
from teams_tui.ui.console import Console
from teams_tui.ui.screens.editor import CommitEditor


def job_to_commit(console: Console) -> Job:
    """The one that the user has selected, or else the newest that changed files."""
    state = console.state
    chosen = [console.selected_job] if console.selected_seq else []
    for job in filter(None, [*chosen, *reversed(state.own_jobs)]):
        if last_changed(job, state) and not is_discarded(job, state):
            return job
    raise UserError("No run or team has changes to commit.")


async def commit(console: Console, job: Job, branch: str | None = None) -> bool:
    """Whether the job's work is now on a branch. What is refused goes back to the editor as it was typed."""
    draft = CommitDraft.model_validate_json(await console.send(DraftCommits(target=job.id, branch=branch)))
    if not draft.commits:
        console.toast(f"{draft.branch} holds all of the work of {job.id} already.")
        return True
    text: str | None = draft.as_text()
    while text is not None and (text := await console.ask(CommitEditor(draft, text))) is not None:
        try:
            console.toast(await console.send(Commit(target=job.id, draft=draft.edited(text))))
        except Unverified:
            raise
        except UserError as error:
            console.toast(str(error), error=True)
        else:
            return True
    return False


async def pull_request(console: Console, job: Job, *, watch: bool) -> None:
    if not is_committed(job, console.state) and not await commit(console, job):
        return
    console.toast("Pushing…")
    try:
        console.toast(await console.send(OpenPullRequest(target=job.id)))
        if watch:
            console.toast(await console.send(WatchPullRequest(target=job.id)))
    except ChangesCi as error:
        # Not a dialog, which a key that was meant for something else could answer.
        raise ChangesCi(f"{error} Once you have read it, /pr --watch pushes it.") from None
