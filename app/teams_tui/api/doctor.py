"""What is usable here, how to get the rest, and what a bug report needs. It holds no key. Everything here blocks."""

import platform
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from teams_tui.api.location import Location
from teams_tui.api.servers import check_servers, entry_to_copy
from teams_tui.config.context import Context
from teams_tui.config.home import user_folder
from teams_tui.config.models import library
from teams_tui.config.models.providers import PROVIDERS
from teams_tui.config.other_agents_servers import offers
from teams_tui.engines.external.programs import Program, programs
from teams_tui.log import GENERAL_LOG, SESSION_LOG
from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.project.stores import checkout_of
from teams_tui.workspace.sandbox import choose_sandbox, sandbox_advice

BAD_SETTINGS = "Settings"
"""The section that stands in for most others when the settings cannot be read."""
_LIBRARIES = ("textual", "pydantic-ai-slim", "openai", "anthropic", "google-genai", "mcp", "agent-client-protocol")
_TERMINAL = ("TERM", "TERM_PROGRAM", "COLORTERM", "LANG")


@dataclass(frozen=True)
class Finding:
    name: str
    words: str
    usable: bool | None = None
    """None for a plain fact."""

    def __str__(self) -> str:
        mark = {True: "✓", False: "✗", None: " "}[self.usable]
        return f"  {mark} {self.name:<18} {self.words}"


Report = dict[str, list[Finding]]
"""By section."""


def doctor(location: Location) -> Report:
    try:
        context = location.context
    except UserError as error:
        return {BAD_SETTINGS: [Finding("settings", str(error), False)], "About": _about(location)}
    return {
        "Models": _models(context, context.models.choices()),
        "Engines": [Finding("builtin", "uses the models above", True), *_engines(context)],
        **({"MCP servers": servers} if (servers := _servers(context)) else {}),
        "Sandbox": [_sandbox(context)],
        "Project": [_git(context), _repository(context)],
        "About": _about(location),
    }


def ways_to_a_model(context: Context) -> Report:
    """For the first screen of someone who has none."""
    return {"Models": _models(context, []), "Agent programs (--engine NAME)": _engines(context)}


def as_text(report: Report, location: Location) -> str:
    """Without the user's name, which their home folder would give away."""
    text = "\n\n".join("\n".join([title, *map(str, findings)]) for title, findings in report.items())
    return text.replace(f"{user_folder(location.environ)}/", "~/")


def _models(context: Context, choices: list[str]) -> list[Finding]:
    ours = dict.fromkeys([*PROVIDERS, *context.settings.providers])
    others = [name for name in sorted(library.names() - {*ours}) if library.key_variable(name, context.environ)]
    return [*(_provider(context, name, choices) for name in ours), *(_other(context, name) for name in others)]


def _other(context: Context, name: str) -> Finding:
    if lack := library.lack(name, context.environ):
        return Finding(name, lack, False)
    return Finding(name, f"--model {name}/NAME, paid by {library.payer(name, context.environ)}", True)


def _provider(context: Context, name: str, choices: list[str]) -> Finding:
    if model := next((choice for choice in choices if choice.startswith(f"{name}/")), None):
        return Finding(name, f"{model}, paid by {context.models.payer(model)}", True)
    if name in context.settings.providers or (name == "openai" and context.environ.get("OPENAI_BASE_URL")):
        return Finding(name, f"it lists no model, or its key is not set; try --model {name}/NAME", False)
    if name == "ollama":
        return Finding(name, "start Ollama, then `ollama pull` a model that can call tools", False)
    return Finding(name, f"set {PROVIDERS[name].key_variables[0]}", False)


def _engines(context: Context) -> list[Finding]:
    return [_engine(program) for program in programs(context)]


def _engine(program: Program) -> Finding:
    if lack := program.lack():
        return Finding(program.name, lack, False)
    return Finding(program.name, ". ".join(filter(None, [f"paid by {program.payer()}", program.caveat()])), True)


def _servers(context: Context) -> list[Finding]:
    findings = [Finding(*status) for status in check_servers(context)]
    for offer in offers(context):
        words = f"is in {offer.source}. To use it here, add under `mcpServers`:  {entry_to_copy(offer)}"
        findings.append(Finding(offer.name, words))
    return findings


def _sandbox(context: Context) -> Finding:
    try:
        backend = choose_sandbox(context.settings.sandbox)
    except UserError as error:
        return Finding(context.settings.sandbox, str(error), False)
    return Finding(backend, sandbox_advice(backend), backend != "none")


def _git(context: Context) -> Finding:
    try:
        git = git_for(context.project)
        if too_old := git.too_old():
            return Finding("git", f"Worktrees need a newer git. {too_old}", False)
        return Finding("git", f"{git.program}, {git.text('version').removeprefix('git ')}", True)
    except UserError as error:
        return Finding("git", str(error), False)


def _repository(context: Context) -> Finding:
    try:
        return Finding("repository", str(checkout_of(context.project).root), True)
    except UserError as error:
        return Finding("repository", str(error), False)


def _about(location: Location) -> list[Finding]:
    terminal = [f"{name}={value}" for name in _TERMINAL if (value := location.environ.get(name))]
    return [
        Finding("teams-tui", version("teams-tui")),
        Finding("Python", f"{platform.python_version()}, {sys.executable}"),
        Finding("system", platform.platform()),
        Finding("terminal", " ".join(terminal) or "none"),
        Finding("libraries", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)),
        Finding("settings", str(location.home.settings_file)),
        Finding("state", str(location.home.state)),
        *(Finding("log", str(path)) for path in _newest_logs(location)),
    ]


def _newest_logs(location: Location) -> list[Path]:
    try:
        of_sessions = sorted(location.sessions.folder.glob(f"*/{SESSION_LOG}"), key=lambda path: path.stat().st_mtime)
    except UserError:
        return []
    return [*of_sessions[-1:], *location.home.state.glob(GENERAL_LOG)]
