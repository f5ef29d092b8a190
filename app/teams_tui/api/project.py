"""The Python API's commands that start no agent."""

import os
from collections.abc import Mapping, Sequence

from teams_tui.api import attaching, branches, changes, checking, doctor, pruning, sessions
from teams_tui.api.events import Event
from teams_tui.api.location import Location
from teams_tui.api.recovery import roll_back_if_cut_short
from teams_tui.api.results import Result, result_of
from teams_tui.config.agents.catalog import Catalog
from teams_tui.config.parsing.findings import read_fields
from teams_tui.config.plans.lookup import Plan
from teams_tui.machines.local.leftovers import Leftover
from teams_tui.rules.team.audit import Chain
from teams_tui.schema.commands.user import Apply, Commit, Discard, OpenPullRequest, Redo, Undo
from teams_tui.schema.listing import Listing, PlanSummary
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.review import CommitDraft
from teams_tui.schema.stats import ModelStats


class Project:
    """Each method is the command of its name, and blocks. `session` is an id, by default the project's newest."""

    def __init__(self, cwd: str | os.PathLike[str] | None = None, *, env: Mapping[str, str] | None = None) -> None:
        self._location = Location(cwd, env)
        roll_back_if_cut_short(self._location)

    def sessions(self) -> list[Listing]:
        """Newest first."""
        return self._location.sessions.listings()

    def show(self, session: str | None = None) -> Result:
        return result_of(sessions.state_of(self._location, session))

    def history(self, agent: str, session: str | None = None) -> list[Event]:
        return sessions.history(self._location, session, agent)

    def markdown(self, session: str | None = None, *, agent: str | None = None) -> str:
        return sessions.as_markdown(self._location, session, agent)

    def audit(self, session: str | None = None) -> list[Chain]:
        return sessions.audit(self._location, session)

    def stop(self, session: str | None = None) -> None:
        attaching.stop(self._location, session)

    def diff(self, session: str | None = None, *, task: str | None = None, run: str | None = None) -> changes.Diff:
        return changes.diff(self._location, changes.select(self._location, "diff", session, task, run))

    def apply(
        self,
        session: str | None = None,
        *,
        task: str | None = None,
        run: str | None = None,
        keep_mine: bool = False,
        paths: Sequence[str | os.PathLike[str]] = (),
    ) -> str:
        selection = changes.select(self._location, "apply", session, task, run)
        chosen = changes.from_the_root(self._location, [paths] if isinstance(paths, str) else paths)
        return self._change(selection, Apply(target=selection.target, keep_mine=keep_mine, paths=chosen))

    def discard(self, session: str | None = None, *, run: str | None = None) -> str:
        selection = changes.select(self._location, "discard", session, None, run)
        return self._change(selection, Discard(target=selection.target))

    def draft_commits(
        self, session: str | None = None, *, run: str | None = None, branch: str | None = None
    ) -> CommitDraft:
        return branches.draft(self._location, changes.select(self._location, "commit", session, None, run), branch)

    def commit(
        self,
        session: str | None = None,
        *,
        run: str | None = None,
        branch: str | None = None,
        draft: CommitDraft | None = None,
        allow: Sequence[str] = (),
    ) -> str:
        selection = changes.select(self._location, "commit", session, None, run)
        command = read_fields(Commit, {"target": selection.target, "branch": branch, "draft": draft, "allow": allow})
        return "\n".join([*selection.notes, branches.send(self._location, selection.folder, command)])

    def pr(self, session: str | None = None, *, run: str | None = None) -> str:
        selection = changes.select(self._location, "pr", session, None, run)
        said = branches.send(self._location, selection.folder, OpenPullRequest(target=selection.target))
        return "\n".join([*selection.notes, said])

    def undo(
        self, session: str | None = None, *, task: str | None = None, run: str | None = None, force: bool = False
    ) -> str:
        selection = changes.select(self._location, "undo", session, task, run)
        return self._change(selection, Undo(target=selection.target, force=force))

    def redo(self, session: str | None = None, *, force: bool = False) -> str:
        return self._change(changes.select_undone(self._location, session), Redo(force=force))

    def _change(self, selection: changes.Selection, command: Apply | Undo | Redo | Discard) -> str:
        return "\n".join([*selection.notes, changes.change(self._location, selection, command)])

    def prune(self, session: str | None = None, *, dry_run: bool = False, refs: bool = False) -> list[Leftover]:
        return pruning.prune(self._location, session, dry_run=dry_run, refs=refs)

    def check(
        self, plan: Plan, *, inputs: Mapping[str, object] | None = None, **choice: str | None
    ) -> checking.CheckedPlan:
        """It takes `model`, `engine` and `effort`."""
        return checking.check(self._location, plan, read_fields(ModelChoice, choice), inputs or {})

    def plans(self) -> list[PlanSummary]:
        return checking.plans(self._location)

    def stats(self) -> list[ModelStats]:
        return sessions.stats(self._location)

    def agents(self) -> Catalog:
        return checking.agents(self._location)

    def doctor(self) -> doctor.Report:
        return doctor.doctor(self._location)
