"""A job's work as the commits that it would become, and then as those commits. Everything here blocks."""

import hashlib
import tempfile
from pathlib import Path
from typing import NamedTuple

from teams_tui.config.context import Context
from teams_tui.rules.changes import finished_owners
from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Branch, Job, State
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.branches import Committed
from teams_tui.schema.review import CommitDraft, DraftedCommit
from teams_tui.schema.truncation import listed
from teams_tui.session.branches.messages import messages_for
from teams_tui.session.changes.review import Review
from teams_tui.workspace.branching.branches import Branches
from teams_tui.workspace.branching.filters import AgentsReach, Filters
from teams_tui.workspace.branching.separating import Separation
from teams_tui.workspace.disk import explained
from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.commit_style import style_of
from teams_tui.workspace.git.objects import Files, reading
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.programs import trusted_path, users_environment
from teams_tui.workspace.project.stores import checkout_of, project_of, repository_of
from teams_tui.workspace.secrets import is_word, project_secrets
from teams_tui.workspace.worktrees.series import Piece

_SHORTEST_SECRET = 8


def branches_of(context: Context, job: Job) -> Branches:
    checkout = checkout_of(project_of(job, context.project))
    environment = users_environment(context.environ, context.models.secrets())
    environment["PATH"] = trusted_path(environment.get("PATH", ""), checkout.root)
    return Branches(checkout, checkout.as_user(environment))


def tip_of(branch: Branch, branches: Branches) -> str:
    """Where the user has the branch, unless it has yet to be moved up to our last commit."""
    ours, left_at, local = branch.committed.tip, branch.committed.left_at, branches.local.get(branch.committed.branch)
    if not local:
        return ours
    is_on_its_way = left_at and history.descends(branches.git, local.tip, left_at)
    return ours if is_on_its_way and history.descends(branches.git, ours, local.tip) else local.tip


class TipFiles(NamedTuple):
    """A checkout of the branch, in the private repository."""

    tip: str
    commit: str
    tree: str


class Made(NamedTuple):
    event: Committed
    files: TipFiles
    notes: list[str]


class Drafting:
    """With the job's own branch, or none named, it adds to that branch what it lacks."""

    def __init__(self, context: Context, state: State, job: Job, name: str | None) -> None:
        self._context, self._state, self._job, self._name = context, state, job, name
        self._branches = branches = branches_of(context, job)
        self._repo = repo = repository_of(context, project_of(job, context.project))
        self._objects = repo.with_users_objects
        own = job.branch.committed.branch if job.branch else None
        self._since = job.branch if own in branches.local and name in (None, own) else None
        if name and not self._since:
            branches.check_new(name)
        self._parent = tip_of(self._since, branches) if self._since else repo.checkout.commit_of("HEAD")
        self._done = self._since or self._merged_branch()
        """The branch whose work the parent has."""
        self._require_finished()
        self._series = Review(context, state).series(job, self._done)
        self.pieces: list[Piece] = []
        self.notes: list[str] = []
        self._differences: Files = {}
        if self._series:
            with explained("prepare the commits"):
                self._separate()

    @property
    def adds_to_a_branch(self) -> bool:
        return self._since is not None

    def _merged_branch(self) -> Branch | None:
        branch, head = self._job.branch, self._parent
        return branch if branch and head and history.contains(self._objects, head, branch.committed.tip) else None

    def _require_finished(self) -> None:
        """Leaving a task out would now take its work off the branch."""
        finished = set(finished_owners(self._job, self._state))
        if self._done and (broken := [owner for owner in self._done.holds if owner not in finished]):
            name = self._done.committed.branch
            raise UserError(f"{name} has the work of {listed(broken, 5)}, which is no longer complete. Retry it first.")

    def _separate(self) -> None:
        repo, series = self._repo, self._series
        assert series
        with (
            tempfile.TemporaryDirectory(dir=repo.objects.folder) as scratch,
            reading(self._objects) as reader,
            repo.objects.writer() as writer,
        ):
            (folder := Path(scratch, "files")).mkdir()
            filters = Filters(repo, self._branches.git, folder, series.origin, self._reach())
            separation = Separation(repo, series, self._parent, filters, reader, writer)
            self.pieces = separation.pieces(Path(scratch, "rules"), self._secrets())
            self._differences = separation.differences()
        if separation.ignored:
            self.notes.append(f"Left out, as git ignores them: {listed(list(map(shown, separation.ignored)), 10)}.")
        if series.left_out:
            self.notes.append(f"Left out, being too large or perhaps your own doing: {listed(series.left_out, 10)}.")

    def _reach(self) -> AgentsReach:
        everything = self._state.changes.values()
        applied = {file for changes in everything for _, done in changes.applied for file in done.files}
        in_place = [changes for changes in everything if not changes.base]
        written = {change.path for changes in in_place for change in changes.files}
        writers = (agent for agent in self._state.agents.values() if agent.profile.access == "write" and agent.turn)
        has_run = any(not (agent.job and agent.job.worktree) for agent in writers)
        return AgentsReach(applied | written, self._state.started if has_run else None)

    def _secrets(self) -> set[str]:
        found = project_secrets(self._repo.root, lambda _: False) | self._context.models.secrets()
        return {secret for secret in found if not is_word(secret) and len(secret) >= _SHORTEST_SECRET}

    def draft(self) -> CommitDraft:
        self._branches.people()
        style, after = style_of(self._repo.root), self._done.seq if self._done else 0
        messages = messages_for(self.pieces, self._state, style, after=after)
        commits = tuple(
            DraftedCommit(
                author=piece.owner.partition("/")[2].removeprefix("__") or piece.owner,
                files=tuple(map(shown, piece.files)),
                message=message,
            )
            for piece, message in zip(self.pieces, messages, strict=True)
        )
        if self._since:
            name = self._since.committed.branch
        else:
            name = self._name or self._branches.free_name(self._title(commits))
        work = repr([(piece.owner, piece.files) for piece in self.pieces]).encode()
        return CommitDraft(branch=name, commits=commits, fingerprint=hashlib.sha256(work).hexdigest())

    def _title(self, commits: tuple[DraftedCommit, ...]) -> str:
        name = self._job.resolved.plan.name if isinstance(self._job, Run) else None
        return name or (commits[0].message.partition("\n")[0].rpartition(": ")[2] if commits else "")

    def commit(self, edited: CommitDraft | None) -> Made:
        assert self._series
        draft, branches, repo, notes = self.draft(), self._branches, self._repo, list(self.notes)
        if edited and edited.fingerprint != draft.fingerprint:
            raise UserError("The work or your HEAD has changed since these commits were drafted. Draft them again.")
        draft = draft.with_messages([commit.message for commit in (edited or draft).commits])
        commits = [(commit.message, piece.files) for commit, piece in zip(draft.commits, self.pieces, strict=True)]
        with reading(self._objects) as reader:
            tip = branches.write(commits, self._parent, reader)
        held = ref_name(self._state.id, "committed", self._job.id)
        repo.hold(held, self._series.final)
        local = branches.local[draft.branch] if self._since else None
        left_at = local.tip if local and local.is_checked_out else None
        if left_at:
            repo.checkout.refs.point(held, tip)
            notes.append(
                f"You have {draft.branch} checked out, so it stays: `git merge --ff-only {tip[:10]}` moves it."
            )
        else:
            branches.move(draft.branch, tip)
        event = Committed(
            job=self._job.id,
            branch=draft.branch,
            tip=tip,
            subjects=tuple(commit.message.partition("\n")[0] for commit in draft.commits),
            source=self._series.final,
            is_new=not self._since,
            base_branch=branches.current,
            left_at=left_at,
        )
        return Made(event, self._files_at(tip), notes)

    def present_files(self) -> TipFiles | None:
        """Of the branch, when there is nothing to add to it."""
        return self._files_at(self._parent) if self._series and self._parent else None

    def _files_at(self, tip: str) -> TipFiles:
        assert self._series
        commit = self._series.final
        if self._differences:
            with reading(self._objects) as reader, self._repo.objects.writer() as writer:
                copied = {path: v and reader.transfer(v, writer) for path, v in self._differences.items()}
                commit = writer.commit("The branch", commit, copied)
        return TipFiles(tip, commit, self._repo.tree_of(commit))
