"""`pr`: pushing a job's branch, opening its pull request, and sending failing checks back to the job."""

import re

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.machines.base import Machine
from teams_tui.rules.branches import MOST_FIXES
from teams_tui.rules.graph.state import Run
from teams_tui.rules.session_result import waits_for_user
from teams_tui.rules.state import Branch, Job
from teams_tui.schema.commands.core import RequestFix
from teams_tui.schema.commands.user import Commit
from teams_tui.schema.errors import ChangesCi, Unverified, UserError
from teams_tui.schema.events.branches import BranchProgressed, FixHeld, Pushed
from teams_tui.schema.limits import KIB
from teams_tui.schema.printable import printable
from teams_tui.schema.truncation import cut_start, listed
from teams_tui.session.branches.committing import Committing, finished_job
from teams_tui.session.branches.drafting import branches_of, tip_of
from teams_tui.session.branches.messages import pull_request_body, pull_request_title
from teams_tui.session.core import Core
from teams_tui.workspace.branching.forge import Check, Forge, Proposal
from teams_tui.workspace.branching.hosting import Hosting, defines_checks
from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.secrets import mask

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 20.0
_SECONDS_FOR_A_FIRST_CHECK = 180
_ERRORS_IN_A_ROW = 5
_LOGS, _LOG_BYTES = 4, 8 * KIB
_NOISE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[\d;]*[A-Za-z]", re.MULTILINE)
_LAST_ERROR = re.compile(r".*^##\[error\][^\n]*", re.DOTALL | re.MULTILINE)


class PullRequests:
    def __init__(self, context: Context, core: Core, machine: Machine) -> None:
        self._context = context
        self._core = core
        self._machine = machine
        self._committing = Committing(context, core, machine)

    async def open(self, target: str) -> str:
        job = finished_job(target, self._core.state)
        hosting = await run_sync(self._hosting, job)
        said = await self._committing.bring_up_to_date(job.id)
        await self._hold_fix_to_ci(job)
        branch = _branch(job)
        is_open, name = branch.pushed is not None, branch.committed.branch
        url = await self._push(job, hosting)
        return " ".join([*said, f"Pushed {name} to {url}" if is_open else f"Pushed {name}, and opened the draft {url}"])

    def _hosting(self, job: Job) -> Hosting:
        branches = branches_of(self._context, job)
        return Hosting(branches, job.branch.base if job.branch else branches.current)

    async def _push(self, job: Job, hosting: Hosting) -> str:
        branch, branches = _branch(job), await run_sync(branches_of, self._context, job)
        name, tip, secrets = (
            branch.committed.branch,
            await run_sync(tip_of, branch, branches),
            await self._machine.secrets(),
        )
        try:
            await run_sync(branches.push, hosting.remote, name, tip, abandon_on_cancel=True)
            title, body = (mask(text, secrets) for text in (pull_request_title(job), pull_request_body(job, tip)))
            proposal = Proposal(name, hosting.base, hosting.fork_owner, title, body)
            url = branch.pushed.url if branch.pushed else await hosting.forge.open_draft(proposal)
        except UserError as error:
            raise UserError(mask(str(error), secrets)) from None
        self._core.record(Pushed(job=job.id, tip=tip, url=url))
        return url

    async def watch(self, target: str) -> str:
        job = finished_job(target, self._core.state)
        try:
            said = await self._watch(job)
        except UserError as error:
            self._core.record(BranchProgressed(job=job.id, text=str(error), passed=False))
            raise
        self._core.record(BranchProgressed(job=job.id, text=said, passed=True))
        return said

    async def _watch(self, job: Job) -> str:
        hosting, branch = await run_sync(self._hosting, job), _branch(job)
        while pushed := branch.pushed:
            self._core.record(BranchProgressed(job=job.id, text=f"Waiting for the checks of {pushed.tip[:10]}."))
            checks = await _settled(hosting.forge, pushed)
            if not (failed := [check for check in checks if check.state == "failed"]):
                if stopped := [check.name for check in checks if check.state == "stopped"]:
                    raise Unverified(f"{listed(stopped, 5)} did not run to its end, at {pushed.url}")
                return f"All checks have passed at {pushed.url}" if checks else f"No check has started at {pushed.url}"
            await self._have_fixed(job, hosting.forge, pushed, failed)
            await self._committing.commit(Commit(target=job.id))
            await self._require_a_change(job, pushed)
            await self._hold_fix_to_ci(job)
            await self._push(job, hosting)
        raise UserError(f"{job.id} has no pull request yet.")

    async def _have_fixed(self, job: Job, forge: Forge, pushed: Pushed, failed: list[Check]) -> None:
        core, state, branch = self._core, self._core.state, _branch(job)
        names = tuple(check.name for check in failed)
        failing = f"{listed(names, 5)} failed at {pushed.url}"
        # After a stop, its fix may be under way or done.
        if not any(fix.tip == pushed.tip for fix in branch.fixes):
            if len(branch.fixes) >= MOST_FIXES:
                raise Unverified(f"{failing}, after {MOST_FIXES} fixes. The rest is up to you.")
            if spent := state.budget.reached(state.usage):
                raise Unverified(f"{failing}, and {spent}.")
            secrets = await self._machine.secrets()
            logs = [f"--- {check.name} ---\n{_gist(await forge.log(pushed.url, check))}" for check in failed[:_LOGS]]
            await core.until(lambda: job.id not in state.active)
            core.execute(RequestFix(job=job.id, tip=pushed.tip, checks=names, logs=mask("\n\n".join(logs), secrets)))
        await core.until(lambda: job.id not in state.active or (not state.attended and waits_for_user(state)))
        if job.id in state.active or _has_failed_since(job, branch.seq):
            raise Unverified(f"{failing}, and the fix did not complete.")

    async def _require_a_change(self, job: Job, pushed: Pushed) -> None:
        branches = await run_sync(branches_of, self._context, job)
        if await run_sync(history.descends, branches.git, pushed.tip, _branch(job).committed.tip):
            raise Unverified(f"The checks fail at {pushed.url}, and {job.id} found nothing to change.")

    async def _hold_fix_to_ci(self, job: Job) -> None:
        """Once, so that the user can read it."""
        branch = _branch(job)
        pushed, tip = branch.pushed, branch.committed.tip
        if not pushed or branch.held == tip or not any(fix.tip == pushed.tip for fix in branch.fixes):
            return
        branches = await run_sync(branches_of, self._context, job)
        edits = await run_sync(history.edits, branches.git, pushed.tip, tip)
        if of_ci := [shown(edit.path) for edit in edits if defines_checks(edit.path)]:
            self._core.record(FixHeld(job=job.id, tip=tip))
            raise ChangesCi(f"The fix changes {listed(of_ci, 10)}. It is committed as {tip[:10]}, and not pushed.")


def _branch(job: Job) -> Branch:
    if not job.branch:
        raise UserError(f"{job.id} has no branch yet.")
    return job.branch


def _has_failed_since(job: Job, seq: int) -> bool:
    tasks = [*job.tasks.values(), *job.derived] if isinstance(job, Run) else ()
    return any(
        task.outcome not in ("completed", "skipped") and task.attempts and task.attempts[-1].seq > seq for task in tasks
    )


async def _settled(forge: Forge, pushed: Pushed) -> list[Check]:
    """Checks are added as others end, so they count as settled once two looks in a row agree."""
    began, pause, errors, last = anyio.current_time(), _FIRST_PAUSE, 0, None
    while True:
        try:
            checks, errors = await forge.checks(pushed.url, pushed.tip), 0
        except UserError:
            if (errors := errors + 1) >= _ERRORS_IN_A_ROW:
                raise
        else:
            is_late = anyio.current_time() - began > _SECONDS_FOR_A_FIRST_CHECK
            if checks == last and all(check.state != "pending" for check in checks) and (checks or is_late):
                return checks
            last = checks
        await anyio.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def _gist(log: str) -> str:
    """The end of it. After its last error, GitHub's only tells of clearing up."""
    text = _NOISE.sub("", log[-64 * _LOG_BYTES :])
    to_error = _LAST_ERROR.match(text)
    return cut_start(printable(to_error[0] if to_error else text).strip(), _LOG_BYTES) or "It gave no log."
