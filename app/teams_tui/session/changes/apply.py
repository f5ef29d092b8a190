"""Bringing work from worktrees into the user's files. Everything here blocks."""

import shlex
import uuid
from collections.abc import Callable, Collection
from pathlib import Path

from teams_tui.rules.changes import changes_of, owner_of, set_aside_note
from teams_tui.rules.graph.state import Run, Task, built_on
from teams_tui.rules.state import Changes, State, Target, job_of
from teams_tui.schema.commands.user import Apply
from teams_tui.schema.errors import Conflicting, InTheWay, UserError
from teams_tui.schema.events.changes import ChangesApplied
from teams_tui.schema.truncation import listed
from teams_tui.session.changes.undo import ThreadRecorder, files_named
from teams_tui.workspace.disk import folders_above, folders_holding, is_within
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Version
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.commit_ranges import CommitRange, range_of
from teams_tui.workspace.store.replacing import is_file, with_permissions
from teams_tui.workspace.store.store import Store, Transaction
from teams_tui.workspace.worktrees.repository import Repository

_MOST_NAMED = 20
# By the file that tells a project's package manager; the first that is there counts.
_INSTALLERS = {
    "node_modules": {
        "pnpm-lock.yaml": "pnpm install",
        "yarn.lock": "yarn install",
        "bun.lock": "bun install",
        "package.json": "npm install",
    },
    "python": {
        "uv.lock": "uv sync",
        "poetry.lock": "poetry install",
        "pdm.lock": "pdm sync",
        "requirements.txt": "pip install -r requirements.txt",
        "pyproject.toml": "pip install -e .",
    },
    "vendor": {"composer.json": "composer install", "Gemfile": "bundle install", "go.mod": "go mod vendor"},
}


class Applying:
    def __init__(self, state: State, repo: Repository, store: Store) -> None:
        self._state = state
        self._repo = repo
        self._store = store

    def apply(self, target: Target, recorder: ThreadRecorder, command: Apply) -> str:
        owner, state, repo = owner_of(target), self._state, self._repo
        commits, notes = range_of(target, state, repo), self._notes(target)
        if not commits or commits.before == commits.after:
            return " ".join([f"Nothing to apply: {owner} has no finished changes.", *notes])
        all_changes = changes_of(job_of(target) or target, state).values()
        earlier = [done for changes in all_changes for _, done in changes.applied]
        commits, left = self._only(commits, command.paths) if command.paths else (commits, set())
        is_partial = bool(left.difference(file for done in earlier for file in done.files))
        conflicts = sorted({path for changes in all_changes for path in changes.conflicts})
        if conflicts and (marked := repo.unresolved(commits.after, conflicts)):
            raise Conflicting(f"{owner} left conflict markers in {listed(marked)}. Nothing was changed.")
        with self._store.transaction("apply the changes") as transaction:
            if any(self._still_holds(transaction, done, commits) for done in earlier):
                edits, kept = list[Edit](), list[str]()
            else:
                edits, kept = self._plan(transaction, self._rest_of(commits, earlier), command.keep_mine)
            files = tuple(shown(edit.path) for edit in edits if is_file(edit.before) or is_file(edit.after))
            if files:
                applied = ChangesApplied(
                    owner=owner, write=uuid.uuid4().hex, source=commits.after, files=files, is_partial=is_partial
                )
                transaction.replace(applied.write, recorder.folder, edits, lambda: recorder.record(applied))
        said = (
            f"Applied {files_named(files)}, uncommitted."
            if files
            else f"Nothing to apply: the changes of {owner} are already applied."
        )
        return " ".join([said, *([f"Left out, to keep yours: {listed(kept, _MOST_NAMED)}."] if kept else []), *notes])

    def _only(self, commits: CommitRange, paths: Collection[str]) -> tuple[CommitRange, set[str]]:
        """The changes at or under `paths`, and the files that are left. A rename comes whole."""
        repo, wanted = self._repo, {path.rstrip("/") for path in paths}
        edits = {shown(edit.path): edit for edit in repo.edits(*commits)}
        if unknown := sorted(wanted - {".", *edits, *folders_holding(edits)}):
            raise UserError(f"No change is at {listed(unknown)}. Changed are: {listed(list(edits), _MOST_NAMED)}.")
        chosen = {path for path in edits if "." in wanted or is_within(path, wanted)}
        for change in repo.changes(*commits):
            if change.renamed_from and not chosen.isdisjoint(both := {change.path, change.renamed_from}):
                chosen |= both
        part = repo.objects.commit("Some files", commits.before, {edits[p].path: edits[p].after for p in chosen})
        repo.hold(ref_name(self._state.id, "parts", part), part)
        return CommitRange(commits.before, part), edits.keys() - chosen

    def _still_holds(self, transaction: Transaction, done: ChangesApplied, commits: CommitRange) -> bool:
        """Whether this was applied and its files are untouched since. Among repeated lines, git may merge it twice."""
        if self._repo.edits(done.source, commits.after):
            return False
        edits = [change.edit for change in transaction.ledger.changes_of(done.write)]
        files = [edit for edit in edits if is_file(edit.before) or is_file(edit.after)]
        present = transaction.look([edit.path for edit in files], whole=True)
        covers_all = {edit.path for edit in self._repo.edits(*commits)} == {edit.path for edit in files}
        return covers_all and all(present(edit.path) == edit.after for edit in files)

    def _rest_of(self, commits: CommitRange, earlier: list[ChangesApplied]) -> CommitRange:
        """What `span` adds to the earlier applies of its job. Work that was redone would conflict with those."""
        repo = self._repo
        if earlier:
            had = repo.merge([done.source for done in earlier])
            wanted = repo.merge([had.commit, commits.after])
            if not had.conflicts and not wanted.conflicts and self.is_applied(CommitRange(commits.before, had.commit)):
                return CommitRange(had.commit, wanted.commit)
        return commits

    def is_applied(self, commits: CommitRange) -> bool:
        return self._repo.is_applied(*format_1.in_exact_bytes(self._state, self._repo, commits))

    def _plan(self, transaction: Transaction, commits: CommitRange, keep_mine: bool) -> tuple[list[Edit], list[str]]:
        """The edits, and the changed paths that are left out."""
        repo, kept = self._repo, list[str]()
        base, commit = format_1.in_exact_bytes(self._state, repo, commits)
        users = repo.present([edit.path for edit in repo.edits(base, commit)])
        ignored = set(map(shown, users.forced))
        while True:
            merged, conflicts = repo.replay(base, commit, users.files)
            if ours := [path for path in conflicts if path not in ignored]:
                raise Conflicting(
                    f"The changes conflict with yours in: {listed(ours, _MOST_NAMED)}. Nothing was changed. "
                    "Take your own changes to them out, or have a task merge the two."
                )
            in_the_way = list(conflicts)
            if not conflicts:
                present = transaction.survey([edit.path for edit in merged])
                plan = transaction.plan(self._wanted(merged, present), present)
                in_the_way = sorted(map(shown, plan.blocked))
            if not in_the_way:
                break
            if not keep_mine or set(in_the_way) <= set(kept):
                raise InTheWay(
                    f"Your ignored files are in the way of: {listed(in_the_way, _MOST_NAMED)}. Nothing was changed."
                )
            kept += in_the_way
            commit = repo.without(base, commit, in_the_way)
        paths = [edit.path for edit in merged]
        now = repo.versions((), whole=paths)
        if edited := [shown(path) for path in paths if now.get(path) != users.files.get(path)]:
            raise UserError(f"{listed(edited, _MOST_NAMED)} was being edited just now. Nothing was changed. Try again.")
        return plan.edits, kept

    def _wanted(self, merged: Collection[Edit], present: Callable[[str], Version | None]) -> dict[str, Version | None]:
        """The merged files, copied to the store with the permissions that the user's have. Emptied folders go."""
        wanted: dict[str, Version | None] = {}
        for edit in merged:
            if not edit.after:
                wanted |= {
                    above: None for above in folders_above(edit.path) if (now := present(above)) and now.is_folder
                }
        with self._repo.objects.reader() as reader, self._store.objects.writer() as writer:
            for path, _, after in merged:
                wanted[path] = after and with_permissions(reader.transfer(after, writer), present(path))
        return wanted

    def _notes(self, target: Target) -> list[str]:
        """What the work holds beside its changes."""
        all_changes = self._changes_within(target)
        notes = [set_aside_note(changes.set_aside) for changes in all_changes if changes.set_aside]
        if isinstance(target, Run) and target.integration and target.integration.outcome in ("failed", "cancelled"):
            notes.append("Its integration did not complete, so this work is not known to pass its checks.")
        added: dict[str, list[str]] = {}
        for folder, packages in (each for changes in all_changes for each in changes.packages.items()):
            if Path(folder).name == "dist":
                notes += [note] if (note := f"The work built {folder} in its worktree only.") not in notes else []
                continue
            command = _installer(self._repo.root, folder) or ""
            added[command] = list(dict.fromkeys([*added.get(command, ()), *packages]))
        for command, names in added.items():
            what = f"installed {listed(names, 10)}" if names else "changed the installed dependencies"
            notes.append(
                f"The work {what} in its worktree, not in your folder{f': run `{command}`' if command else ''}."
            )
        return notes

    def _changes_within(self, target: Target) -> list[Changes]:
        state, job = self._state, job_of(target)
        owners = [owner_of(target)]
        if isinstance(target, Task):
            owners += (task.address for task in built_on(target))
        elif isinstance(target, Run):
            owners += (task.address for task in target.all_tasks if task.is_kept)
        earlier = job.resolved.plan.base if isinstance(job, Run) else None
        return [state.changes[owner] for owner in owners if owner in state.changes] + (
            self._changes_within(state.jobs[earlier]) if earlier else []
        )


def _installer(root: Path, folder: str) -> str | None:
    """The command that installs into a dependency folder, from the nearest project above it."""
    installers = _INSTALLERS.get(Path(folder).name, _INSTALLERS["python"])
    for name, command in installers.items():
        for above in reversed(["", *folders_above(folder)]):
            if (root / above / name).exists():
                return f"cd {shlex.quote(above)} && {command}" if above else command
    return None
