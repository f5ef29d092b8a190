"""`commit`: a job's work becomes a branch, whose tip is known to pass the job's checks."""

import anyio

from teams_tui.config.context import Context
from teams_tui.machines.base import Machine
from teams_tui.rules.approvals import covers
from teams_tui.rules.graph.checks import checks_of, final_script
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Job, State, job_of
from teams_tui.schema.commands.user import Commit, DraftCommits
from teams_tui.schema.errors import Unverified, UserError
from teams_tui.schema.events.branches import BranchChecked, BranchProgressed
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.review import CommitDraft
from teams_tui.schema.script import Script
from teams_tui.schema.truncation import listed
from teams_tui.session.branches.drafting import Drafting, TipFiles
from teams_tui.session.core import Core
from teams_tui.workspace.concurrency import in_thread


def finished_job(target: str, state: State) -> Job:
    if not (job := job_of(state.find(target))):
        raise UserError("Only the work of a run or a team can be committed.")
    if job.id in state.active:
        raise UserError(f"{job.id} has not ended. Let it end, or cancel it first.")
    return job


class Committing:
    def __init__(self, context: Context, core: Core, machine: Machine) -> None:
        self._context = context
        self._core = core
        self._machine = machine

    async def draft(self, command: DraftCommits) -> CommitDraft:
        _, drafting = await self._prepare(command.target, command.branch)
        return await in_thread(drafting.draft)

    async def commit(self, command: Commit) -> str:
        job, drafting = await self._prepare(command.target, command.draft.branch if command.draft else command.branch)
        if drafting.pieces:
            return await self._commit(job, drafting, command)
        assert job.branch
        said = [f"{job.branch.committed.branch} holds all of the work of {job.id} already."]
        checked, files = job.branch.checked, await in_thread(drafting.present_files)
        if files and (not checked or checked.tip != files.tip or checked.failure):
            said += await self._verify(job, files, command.allow, said)
        return " ".join(said)

    async def bring_up_to_date(self, target: str) -> list[str]:
        """Before a push. A failure that the user has been told of does not stop it."""
        job, drafting = await self._prepare(target, None)
        if drafting.pieces:
            return [await self._commit(job, drafting, Commit(target=target))]
        assert job.branch
        checked, files = job.branch.checked, await in_thread(drafting.present_files)
        if files and (not checked or checked.tip != files.tip):
            return await self._verify(job, files, (), [])
        return (
            [f"The branch fails, as its draft says: {checked.failure.splitlines()[0]}"]
            if checked and checked.failure
            else []
        )

    async def _prepare(self, target: str, branch: str | None) -> tuple[Job, Drafting]:
        job = finished_job(target, self._core.state)
        await self._machine.put_away(job)
        drafting = await in_thread(Drafting, self._context, self._core.state, job, branch)
        if not drafting.pieces and not drafting.adds_to_a_branch:
            raise _nothing(job, drafting)
        return job, drafting

    async def _commit(self, job: Job, drafting: Drafting, command: Commit) -> str:
        self._core.record((made := await in_thread(drafting.commit, command.draft)).event)
        count, name = len(made.event.subjects), made.event.branch
        said = [f"Made {count} commit{'' if count == 1 else 's'} on {name}.", *made.notes]
        return " ".join(said + await self._verify(job, made.files, command.allow, said))

    async def _verify(self, job: Job, files: TipFiles, allowed: tuple[str, ...], said: list[str]) -> list[str]:
        """What has passed on these very files is not run again. Returns what to add to `said`."""
        checks = checks_of(job) if isinstance(job, Run) else []
        proven = {check for check in checks if isinstance(job, Run) and (check, files.tree) in job.proven}
        passed, failure = [check.command for check in checks if check in proven], None
        if isinstance(job, Run) and (unproven := [check for check in checks if check not in proven]):
            scripts = [final_script(check, job, self._core.state) for check in unproven]
            more, failure = await self._try(job, files, scripts, allowed)
            passed += more
        passed = list(dict.fromkeys(passed))
        self._core.record(BranchChecked(job=job.id, tip=files.tip, passed=tuple(passed), failure=failure))
        if failure:
            hint = "It lacks your uncommitted files, which the work may depend on. `pr` now pushes it all the same."
            raise Unverified(" ".join([*said, f"{'But the' if said else 'The'} branch fails: {failure}\n{hint}"]))
        return [f"It passes {listed([f'`{check}`' for check in passed], 3)}."] if passed else []

    async def _try(
        self, run: Run, files: TipFiles, checks: list[Script], allowed: tuple[str, ...]
    ) -> tuple[list[str], str | None]:
        """Those that passed, and the failure."""
        text = "Verifying the branch, as its files are not those that passed."
        self._core.record(BranchProgressed(job=run.id, text=text))
        task = run.integration or next(iter(run.tasks.values()))
        gate = _Unattended(self._core.state, (*allowed, *self._context.remembered.allowed))
        with anyio.move_on_after(seconds := task.plan.timeout_ms / 1000):
            results = await self._machine.try_checks(task, gate, [files.commit], checks)
            last, result = results[-1]
            failure = command_failure(f"`{last}`", result.exit_code, result.output) if result.exit_code else None
            commands = {check.command for check in checks}
            return [command for command, result in results if command in commands and not result.exit_code], failure
        return [], f"its checks did not end within {seconds:g} seconds"


def _nothing(job: Job, drafting: Drafting) -> UserError:
    return UserError(
        " ".join([f"Nothing to commit: {job.id} has no finished changes that HEAD lacks.", *drafting.notes])
    )


class _Unattended:
    """For checks that no agent runs: only what the user has approved beforehand is allowed."""

    def __init__(self, state: State, prefixes: tuple[str, ...]) -> None:
        self._state = state
        self._prefixes = prefixes

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        if kind == "command" and self.is_allowed(subject):
            return None
        return "To let it leave the sandbox, commit again with --allow."

    def show_output(self, last_lines: str) -> None:
        """The check is no agent's, so it has no place on screen until it ends."""

    def is_allowed(self, command: str) -> bool:
        state = self._state
        of_this_launch = state.allowed if state.live else ()
        return any(covers(prefix, command) for prefix in (*self._prefixes, *state.prefixes, *of_this_launch))

    def why_not_write(self, path: str) -> str | None:
        return None
