"""A job's work in the order of its authors, for `commit` and for telling who wrote a line. Everything here blocks."""

import re
from collections.abc import Iterator
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from teams_tui.rules.changes import holds_final_files
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Branch, Job, State
from teams_tui.schema.errors import Inseparable
from teams_tui.schema.review import Authors
from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.objects import Objects, Version
from teams_tui.workspace.project.commit_ranges import range_of
from teams_tui.workspace.store.ledger import Attributed, Doubt
from teams_tui.workspace.store.replacing import is_file
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.series import Contribution, Piece, Series, commits_of, line_up

_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)


def series_in_worktrees(job: Job, state: State, repo: Repository, since: Branch | None = None) -> Series | None:
    """With `since`, only what that branch lacks."""
    if not (whole := range_of(job, state, repo)):
        return None
    origin = repo.merge([since.committed.source, whole.before]).commit if since else whole.before
    contributions = list(_contributions(job, state, since.seq if since else 0))
    integration = job.integration if isinstance(job, Run) else None
    return line_up(
        repo, origin, contributions, Contribution(integration.address if integration else job.id, whole.after)
    )


def _contributions(job: Job, state: State, after: int) -> Iterator[Contribution]:
    owners = [job.id]
    if isinstance(job, Run):
        if earlier := job.resolved.plan.base:
            yield from _contributions(state.jobs[earlier], state, after)
        owners = [task.address for whole in _in_order(job) for task in whole.family if task.is_kept]
        owners += [job.integration.address] if job.integration and holds_final_files(job.integration) else []
    for owner in owners:
        changes = state.changes.get(owner)
        if not changes or not changes.commit or not changes.had_files or changes.saved_seq < after:
            continue
        made = [commits for seq, commits in changes.own_commits if seq > after]
        marked = changes.ever_conflicted
        for commits in made:
            # What it had done before it began to commit must not go under the first commit's message.
            yield Contribution(owner, f"{commits[0].commit}^", doubtful=marked)
            yield from (Contribution(owner, each.commit, each.message, doubtful=marked) for each in commits)
        yield Contribution(owner, changes.commit, base=None if after or made else changes.base)


def _in_order(run: Run) -> Iterator[Task]:
    """That of the plan, as far as the dependencies allow."""
    places, tasks = {task: place for place, task in enumerate(run.tasks.values())}, list(run.tasks.values())
    sorter, ready = TopologicalSorter({task: task.sources for task in tasks}), list[int]()
    sorter.prepare()
    while sorter.is_active():
        for task in sorter.get_ready():
            heappush(ready, places[task])
        yield (task := tasks[heappop(ready)])
        sorter.done(task)


def series_in_place(changes: list[tuple[str, Attributed]], store: Objects, repo: Repository) -> Series:
    """From each change with its owner, in the order in which they were made.

    The user's edits between two of them are kept out, as is whatever the user is as likely to have done.
    """
    first: dict[str, Version | None] = {}
    latest: dict[str, Version | None] = {}
    seen: dict[str, Version | None] = {}
    pieces: list[Piece] = []
    left_out: set[str] = set()
    with store.reader() as reader, repo.objects.writer() as writer:

        def copied(version: Version | None) -> Version | None:
            return version and reader.transfer(version, writer)._replace(mode=version.git_mode)

        merged: dict[str, bytes] = {}
        for owner, (_, (path, *versions), doubt) in changes:
            before, after = (version if is_file(version) else None for version in versions)
            if before == after:
                continue
            # A check that formats a file which an agent has written is doing the agent's work.
            is_agents = doubt is Doubt.NONE or (doubt is Doubt.UNEXPECTED and path in seen and seen[path] == before)
            if not is_agents or not all(version.is_saved for version in (before, after) if version):
                left_out.add(shown(path))
                continue
            if path in seen and (seen[path] != before or path in merged):
                ours = seen[path]
                if not (before and after and ours):
                    raise _tangled(path)
                text = merged[path] if path in merged else reader.read(ours.blob)
                result = history.merge_texts(repo.git, reader.read(before.blob), text, reader.read(after.blob))
                if result is None:
                    raise _tangled(path)
                merged[path], latest[path] = result, Version(after.git_mode, writer.add_bytes(result))
            else:
                first.setdefault(path, copied(before))
                latest[path] = copied(after)
            seen[path] = after
            _piece_for(owner, path, pieces).files[path] = latest[path]
    origin = repo.objects.commit("Before the work", repo.objects.commit("Now", None, repo.present().files), first)
    return Series(origin, pieces, repo.objects.commit("After the work", origin, latest), tuple(sorted(left_out)))


def _tangled(path: str) -> Inseparable:
    return Inseparable(f"The agents' changes to {shown(path)} build on edits of yours. Nothing was committed.")


def _piece_for(owner: str, path: str, pieces: list[Piece]) -> Piece:
    """The owner's last, unless another has changed the file since."""
    for piece in reversed(pieces):
        if piece.owner == owner:
            return piece
        if path in piece.files:
            break
    pieces.append(Piece(owner, {}))
    return pieces[-1]


def authors_in(series: Series, repo: Repository, old_path: str, path: str) -> Authors:
    commits, owners = commits_of(repo, series), [piece.owner for piece in series.pieces]

    def blamed(file: str, by_commit: dict[str, str], *options: str) -> dict[int, str]:
        query = ("blame", "--incremental", *options, f"{series.origin}..{commits[-1]}", "--", file)
        stretches = _BLAMED.findall(repo.git.attempt(*query)[1].decode(errors="replace")) if commits else []
        return {
            line: by_commit[commit]
            for commit, start, count in stretches
            if commit in by_commit
            for line in range(int(start), int(start) + int(count))
        }

    # Going forwards, git names the last commit that still had a line, so the next one removed it.
    removers = dict(zip([series.origin, *commits], owners, strict=False))
    added = blamed(path, dict(zip(commits, owners, strict=True)))
    return Authors(added=added, removed=blamed(old_path, removers, "--reverse"))
