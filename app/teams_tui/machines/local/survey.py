"""What this machine has for one project: its sandbox, toolchains and secrets. Everything here blocks."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.config.home import expand, user_folder
from teams_tui.config.mcp_servers import server_entries
from teams_tui.schema.errors import UserError
from teams_tui.workspace.commands.environment import allowed_environment
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.sandbox import choose_sandbox, overlays
from teams_tui.workspace.sandbox.policy import links_on_the_way, real
from teams_tui.workspace.sandbox.protected import own_code, protected_paths
from teams_tui.workspace.sandbox.python_packages import importable
from teams_tui.workspace.sandbox.scratch import Loans, Scratch, find_scratch
from teams_tui.workspace.sandbox.toolchains import find_toolchains
from teams_tui.workspace.secrets import file_secrets, is_secret_file, is_word, project_secrets, secrets_at, secrets_in

_REGISTRY = re.compile(r"^registry *= *(https?://[^@\s]+)\s*$", re.MULTILINE)
_NAMING_FILES = ("core.excludesfile", "core.attributesfile", "core.hookspath")


class ProjectSurvey:
    """What may be read is settled once, before any agent of this launch can have had a say in it."""

    def __init__(self, context: Context, project: Path, cwd: Path) -> None:
        self.project = project
        self.cache = context.home.cache(context.project)
        self.sandbox = choose_sandbox(context.settings.sandbox)
        self.environment = allowed_environment(context.environ, context.settings.pass_env)
        self.jobs = -1
        """How many runs and teams there were when it was last refreshed."""
        self._context = context
        self._scratch: Scratch | None = None
        self._checkout = None
        with suppress(UserError):  # Agents can work without git.
            self._checkout = Checkout.find(project)
        # The user's .npmrc is hidden for its tokens, but says where their packages come from.
        with suppress(OSError):
            registries = _REGISTRY.findall((user_folder(self.environment) / ".npmrc").read_text(errors="replace"))
            if registries and not {"NPM_CONFIG_REGISTRY", "npm_config_registry"} & self.environment.keys():
                self.environment["npm_config_registry"] = registries[-1]
        git_settings = self._git_settings()
        self.toolchains = find_toolchains(self.environment, project, [cwd], git_settings)
        named = [expand(path, context.environ) for path in (*context.settings.readable, *context.remembered.readable)]
        self.readable = tuple(str(real(path)) for path in named)
        self.links = self.toolchains.links | {k: v for path in named for k, v in links_on_the_way(path).items()}
        self.git_folders = [self._checkout.common_dir, *self._checkout.borrowed_objects()] if self._checkout else []
        self.git_folders = [folder for folder in self.git_folders if not folder.is_relative_to(project)]
        own_settings = [self._checkout.common_dir / "config"] if self._checkout else []
        found = [
            *map(file_secrets, (*self.toolchains.settings, *own_settings)),
            *(secrets_at(Path(path)) for path in (*self.readable, *self._imported_projects())),
        ]
        self.secrets = frozenset(self._keys().union(*found))

    def refresh(self, jobs: int) -> None:
        """For each new run or team. A secret stays one though its file has changed."""
        found = project_secrets(self.project, self._is_tracked) - self.secrets
        self.secrets |= found - self._in_source(set(filter(is_word, found)))
        self.jobs, self._scratch = jobs, None
        for name in ("protected", "python_code"):
            vars(self).pop(name, None)

    @cached_property
    def python_code(self) -> list[Path]:
        patterns = ("*.py", "*pyproject.toml", "*setup.cfg")
        tracked = self._checkout.git.names("ls-files", "-z", "--", *patterns) if self._checkout else []
        return importable(real(self.project), tracked)

    @cached_property
    def protected(self) -> list[Path]:
        engines = self._context.settings.engines.values()
        programs = [word for engine in engines for word in (*(engine.command or ()), *(engine.read_command or ()))]
        servers = [entry for entry in server_entries(self._context)[0] if entry.is_approved(self._context)]
        programs += [word for entry in servers for word in entry.scripts]
        found = protected_paths(self.project, self._checkout, self.environment.get("PATH", ""), programs)
        return [*own_code(self.project), *found]

    def scratch(self, temp: Path, loans: Loans) -> Scratch:
        if not self._scratch:
            can_mount = self.sandbox == "bubblewrap" and overlays.work_in(temp)
            try:
                self._scratch = find_scratch(self.project, set(loans.borrowers), can_mount=can_mount)
            except UserError:  # There is no git.
                self._scratch = Scratch()
        return self._scratch

    def _git_settings(self) -> list[Path]:
        """The files that the user's own git settings include or name."""
        settings = self._checkout.settings(users_only=True) if self._checkout else []
        named = [value for _, key, value in settings if key in _NAMING_FILES]
        return [expand(name, self.environment) for name in {*named, *(origin for origin, _, _ in settings)}]

    def _imported_projects(self) -> list[str]:
        named = (self.environment.get(name, "").split(":") for name in ("PYTHONPATH", "NODE_PATH"))
        return [path for paths in named for path in paths if str(real(path)) in self.toolchains.paths]

    def _keys(self) -> set[str]:
        context = self._context
        # Local servers take stand-ins such as `none` for a key, and masking those would garble every file.
        variables = [("API_KEY", key) for key in context.models.secrets()]
        usual = allowed_environment(context.environ)
        variables += [(name, value) for name, value in self.environment.items() if name not in usual]
        for engine in context.settings.engines.values():
            variables += [*engine.env.items(), *((name, context.environ.get(name, "")) for name in engine.pass_env)]
        return {secret for name, value in variables for secret in secrets_in(name, value)}

    def _in_source(self, words: set[str]) -> set[str]:
        """A password that is also the name of a package or a column is no secret, and masking it would garble both."""
        if not words or not self._checkout:
            return set()
        query = ("grep", "-z", "-I", "--no-color", "--no-line-number", "--no-column", "-o", "-F", "-f", "-")
        output = self._checkout.git.attempt(*query, stdin="\n".join(words).encode())[1].decode(errors="replace")
        hits = (line.partition("\0") for line in set(output.splitlines()))
        return {word for file, _, word in hits if not is_secret_file(file)}

    def _is_tracked(self, path: str) -> bool:
        query = ("--literal-pathspecs", "ls-files", "--error-unmatch", "--", path)
        return self._checkout is not None and not self._checkout.git.attempt(*query)[0]
