"""`commit`: a job's work becomes a branch, whose tip is known to pass the job's checks."""

from teams_tui.config.context import Context
from teams_tui.machines.base import Machine
from teams_tui.rules.approvals import covers
from teams_tui.rules.graph.kinds.integration import checks_of
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Job, State, job_of
from teams_tui.schema.commands.user import Commit, DraftCommits
from teams_tui.schema.errors import Unverified, UserError
from teams_tui.schema.events.branches import BranchChecked, BranchProgressed
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.review import CommitDraft
from teams_tui.schema.truncation import listed
from teams_tui.session.branches.drafting import Drafting, Made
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
        job = finished_job(command.target, self._core.state)
        drafting = await in_thread(Drafting, self._context, self._core.state, job, command.branch)
        if not drafting.pieces and not drafting.adds_to_a_branch:
            raise _nothing(job, drafting)
        return await in_thread(drafting.draft)

    async def commit(self, command: Commit) -> str:
        core, draft = self._core, command.draft
        job = finished_job(command.target, core.state)
        drafting = await in_thread(Drafting, self._context, core.state, job, draft.branch if draft else command.branch)
        if not drafting.pieces:
            if job.branch and drafting.adds_to_a_branch:
                return f"{job.branch.committed.branch} holds all of the work of {job.id} already."
            raise _nothing(job, drafting)
        core.record((made := await in_thread(drafting.commit, draft)).event)
        count, name = len(made.event.subjects), made.event.branch
        said = [f"Made {count} commit{'' if count == 1 else 's'} on {name}.", *made.notes]
        checked = await self._verify(job, made, command.allow)
        core.record(checked)
        if checked.failure:
            hint = "It lacks your uncommitted files, which the work may depend on."
            raise Unverified(f"{' '.join(said)} But the branch fails: {checked.failure}\n{hint}")
        passed = listed([f"`{check}`" for check in checked.passed], 3)
        return " ".join([*said, f"It passes {passed}."] if passed else said)

    async def _verify(self, job: Job, made: Made, allowed: tuple[str, ...]) -> BranchChecked:
        """What has passed on these very files is not run again."""
        checks = checks_of(job) if isinstance(job, Run) else []
        passed = [check for check in checks if isinstance(job, Run) and (check, made.tree) in job.proven]
        failure = None
        if isinstance(job, Run) and passed != checks:
            text = "Verifying the branch, as its files are not those that passed."
            self._core.record(BranchProgressed(job=job.id, text=text))
            agent = job.integration or next(iter(job.tasks.values()))
            gate = _Unattended(self._core.state, (*allowed, *self._context.remembered.allowed))
            unproven = [check for check in checks if check not in passed]
            for command, result in await self._machine.try_checks(agent, gate, [made.files], unproven):
                if result.exit_code:
                    failure = command_failure(f"`{command}`", result.exit_code, result.output)
                elif command in unproven:
                    passed.append(command)
        return BranchChecked(job=job.id, tip=made.event.tip, passed=tuple(passed), failure=failure)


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
        return "To let it leave the sandbox, commit to another branch with --allow."

    def is_allowed(self, command: str) -> bool:
        state = self._state
        of_this_launch = state.allowed if state.live else ()
        return any(covers(prefix, command) for prefix in (*self._prefixes, *state.prefixes, *of_this_launch))

    def why_not_write(self, path: str) -> str | None:
        return None
