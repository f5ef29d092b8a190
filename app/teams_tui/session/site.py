"""What this machine and project allow: turns an agent's profile into a confinement and a brief."""

import hashlib
import os
import shutil
import tempfile
from functools import cached_property
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.rules import conduct
from teams_tui.rules.state import Agent, State
from teams_tui.schema.brief import Brief
from teams_tui.schema.confinement import Backend, Confinement
from teams_tui.schema.plan import BUILT_IN
from teams_tui.schema.roles import ALL_TOOLS
from teams_tui.workspace.environment import allowed_environment
from teams_tui.workspace.sandbox import choose_sandbox
from teams_tui.workspace.secrets import project_secrets, secrets_in

from .repos import project_of

_TEMP_LINK = "temp"


def remove_temp(folder: Path) -> None:
    """Remove the temporary files of a session's commands, also those that a kill left behind."""
    if (link := folder / _TEMP_LINK).is_symlink():
        shutil.rmtree(link.readlink(), ignore_errors=True)
        link.unlink()


class Site:
    def __init__(self, context: Context, state: State, folder: Path) -> None:
        self.mark = f"{folder.name}.{os.getpid()}"
        """Of this launch alone: the last one's processes may still be being ended."""
        self._context = context
        self._state = state
        self._surveyed: tuple[int, Backend, frozenset[str]] | None = None
        self._surveying = anyio.Lock(fast_acquire=True)
        self._folder = folder
        remove_temp(folder)
        # Not in the session's folder, which commands cannot see and whose path is too long for sockets.
        self._temp = Path(tempfile.mkdtemp(prefix="teams-tui-"))
        (folder / _TEMP_LINK).symlink_to(self._temp)
        self._cache = context.home.cache(context.project)

    @cached_property
    def _environment(self) -> dict[str, str]:
        return allowed_environment(self._context.environ, self._context.settings.pass_env)

    def close(self) -> None:
        remove_temp(self._folder)

    async def _survey(self) -> tuple[Backend, frozenset[str]]:
        """The project's secrets are read again for each new run or team."""
        context = self._context

        def survey() -> tuple[int, Backend, frozenset[str]]:
            # Local servers take stand-ins such as `none` for a key, and masking those would garble every file.
            variables = [("API_KEY", key) for key in context.models.secrets()]
            for engine in context.settings.engines.values():
                passed = [(name, context.environ.get(name, "")) for name in engine.pass_env]
                variables += [*engine.env.items(), *passed]
            keys = {secret for name, value in variables for secret in secrets_in(name, value)}
            secrets = frozenset(keys | project_secrets(context.project))
            return len(self._state.groups), choose_sandbox(context.settings.sandbox), secrets

        async with self._surveying:
            if not self._surveyed or self._surveyed[0] != len(self._state.groups):
                self._surveyed = await run_sync(survey)
        return self._surveyed[1:]

    async def secrets(self) -> frozenset[str]:
        return (await self._survey())[1]

    async def confine(self, agent: Agent, root: Path, cwd: Path) -> Confinement:
        sandbox, secrets = await self._survey()
        name = slug(agent.address)
        return Confinement(
            project=str(project_of(agent.group, self._context.project)),
            root=str(root),
            cwd=str(cwd),
            write=agent.profile.access == "write",
            paths=agent.profile.paths,
            network=agent.profile.network,
            temp=str(self._temp / name[-8:]),
            cache=str(self._cache),
            hidden=(str(self._context.home.state),),
            environment=self._environment,
            secrets=secrets,
            sandbox=sandbox,
            tree=f"{self.mark}/{name}",
        )

    def brief(self, agent: Agent, confinement: Confinement) -> Brief:
        profile = agent.profile
        offered = profile.role.tools if profile.role else ALL_TOOLS
        return Brief(
            agent=agent.address,
            instructions=conduct.instructions(agent, self._state),
            coding_tools=tuple(tool for tool in offered if confinement.write or tool not in ("write", "edit")),
            core_tools=tuple(tool.spec() for tool in conduct.tools(agent).values()),
            confinement=confinement,
            model=profile.model,
            endpoint=self._context.models.endpoint(profile.model or "") if profile.engine == BUILT_IN else None,
            stall_seconds=self._context.settings.stall_seconds,
        )


def slug(id: str) -> str:
    """A file name that reminds people of `id` and is no other id's."""
    plain = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in id)
    return f"{plain[:40]}-{hashlib.sha256(id.encode()).hexdigest()[:8]}"
