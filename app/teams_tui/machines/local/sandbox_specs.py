"""What this machine and project allow: turns an agent's profile into the terms of its sandbox."""

import hashlib
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.log import keep_out_of_log
from teams_tui.machines.local.requirements import require_safe_in_place
from teams_tui.machines.local.survey import ProjectSurvey
from teams_tui.rules.approvals import opened_folders
from teams_tui.rules.graph.expressions import variables_of
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, State
from teams_tui.schema.sandbox_spec import Backend, OverlayMount, SandboxSpec
from teams_tui.tools.base import Effect
from teams_tui.tools.table import has_effect, tools_of
from teams_tui.workspace.disk import delete
from teams_tui.workspace.programs import users_environment
from teams_tui.workspace.project.stores import project_of
from teams_tui.workspace.sandbox.scratch import Loans
from teams_tui.workspace.secrets import secrets_at, secrets_in
from teams_tui.workspace.worktrees.worktree import Worktree

_TEMP_LINK = "temp"
_LONGEST_TEMP = 24


def remove_temp(folder: Path) -> None:
    """Remove the temporary files of a session's commands, also those that a kill left behind."""
    if (link := folder / _TEMP_LINK).is_symlink():
        with suppress(OSError):
            delete(link.readlink())
        link.unlink()


class AgentFolders(NamedTuple):
    root: Path
    cwd: Path
    worktree: Worktree | None = None
    is_trial: bool = False
    """The worktree is for one check, beside whatever the agent itself has running."""


class SandboxSpecs:
    def __init__(self, context: Context, state: State, folder: Path) -> None:
        self.loans = Loans()
        self._context = context
        self._state = state
        self._surveys: dict[Path, ProjectSurvey] = {}
        self._surveying = anyio.Lock(fast_acquire=True)
        self._folder = folder
        remove_temp(folder)
        # Not in the session's folder, which commands cannot see. A socket's whole path must fit in about 100 bytes.
        is_short = sys.platform == "linux" and len(tempfile.gettempdir()) <= _LONGEST_TEMP
        self._temp = Path(tempfile.mkdtemp(prefix="teams-tui-", dir=None if is_short else "/tmp"))
        (folder / _TEMP_LINK).symlink_to(self._temp)
        self.mark = self._temp.name
        """Of this launch alone: the last one's processes may still be being ended."""

    def close(self) -> None:
        remove_temp(self._folder)

    async def _survey(self, project: Path) -> ProjectSurvey:
        async with self._surveying:
            survey = self._surveys.get(project)
            if not survey:
                survey = self._surveys[project] = await run_sync(
                    ProjectSurvey, self._context, project, Path(self._state.cwd)
                )
            if survey.jobs != len(self._state.jobs):
                await run_sync(survey.refresh, len(self._state.jobs))
                keep_out_of_log(survey.secrets)
        return survey

    async def backend(self) -> Backend:
        return (await self._survey(self._context.project)).sandbox

    async def secrets(self) -> frozenset[str]:
        await self._survey(self._context.project)
        return frozenset().union(*(survey.secrets for survey in self._surveys.values()))

    async def make(self, agent: Agent, place: AgentFolders) -> SandboxSpec:
        survey = await self._survey(project_of(agent.job, self._context.project))
        opened = opened_folders(self._state)
        return await run_sync(self._make, agent, place, survey, await self.secrets(), opened)

    async def for_user(self) -> SandboxSpec:
        """No sandbox, and their own environment."""
        context = self._context
        return SandboxSpec(
            project=str(context.project),
            root=str(context.project),
            cwd=self._state.cwd,
            write=True,
            network=True,
            temp=str(self._temp / "user"),
            cache=str(context.home.cache(context.project)),
            hidden=(str(context.home.state), str(context.home.settings_file)),
            environment=users_environment(context.environ, context.models.secrets()),
            secrets=await self.secrets() | {s for each in context.environ.items() for s in secrets_in(*each)},
            backend="none",
            tree=f"{self.mark}/user",
        )

    def _make(
        self, agent: Agent, place: AgentFolders, survey: ProjectSurvey, secrets: frozenset[str], opened: list[str]
    ) -> SandboxSpec:
        home, profile = self._context.home, agent.profile
        name = slug(place.root.name if place.is_trial else agent.address)
        temp, writes = self._temp / name[-8:], profile.access == "write" or place.is_trial
        git_folders, protected, scratch, mounted = (
            [*survey.git_folders],
            list[Path](),
            list[Path](),
            list[OverlayMount](),
        )
        if worktree := place.worktree:
            git_folders += worktree.git_folders
            mounted = worktree.dependencies.overlays(worktree.start.dependencies)
            protected = worktree.git_dir.protected
            scratch = [] if writes else worktree.scratch_folders()
        elif writes:
            require_safe_in_place(self._context, place.root)
            protected = survey.protected
        elif _runs_commands(agent):
            found = survey.scratch(self._temp, self.loans)
            scratch = [*found.lent]
            for number, folder in enumerate(map(str, found.mounted)):
                mounted.append(OverlayMount(source=folder, target=folder, layers=f"{temp}.layers/{number}"))
        return SandboxSpec(
            project=str(survey.project),
            root=str(place.root),
            cwd=str(place.cwd),
            write=writes,
            paths=profile.paths,
            network=profile.network,
            temp=str(temp),
            cache=str(survey.cache),
            toolchains=survey.toolchains.paths,
            links=survey.links,
            readable=(*survey.readable, *opened),
            git_folders=tuple(map(str, git_folders)),
            own_git_dir=place.worktree and str(place.worktree.git_dir.folder),
            hidden=(str(home.state), str(home.settings_file)),
            protected=tuple(map(str, protected)),
            scratch=tuple(map(str, scratch)),
            superseded=tuple(map(str, survey.python_code)) if place.worktree else (),
            overlays=tuple(mounted),
            environment={**survey.environment, **_variables(agent)},
            secrets=secrets.union(*(secrets_at(Path(path)) for path in opened)),
            backend=survey.sandbox,
            tree=f"{self.mark}/{name}",
        )


def _variables(agent: Agent) -> dict[str, str]:
    """So that it can run its own `verify`."""
    task = agent.works_for
    return variables_of(task) if isinstance(task, Task) else {}


def _runs_commands(agent: Agent) -> bool:
    return has_effect(tools_of(agent.profile.role), Effect.RUNS) or (
        isinstance(agent, Task) and bool(agent.plan.verify)
    )


def slug(id: str) -> str:
    """A file name that reminds people of `id` and is no other id's."""
    plain = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in id)
    return f"{plain[:40]}-{hashlib.sha256(id.encode()).hexdigest()[:8]}"
