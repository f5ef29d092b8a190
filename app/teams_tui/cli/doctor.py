"""`doctor`: what is usable here, and how to get the rest."""

import os
import shutil
from argparse import Namespace
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.config.models import PROVIDERS
from teams_tui.engines.programs import programs
from teams_tui.schema.base import UserError
from teams_tui.session.repos import repository

from .output import say
from .status import OK


def _row(usable: bool, name: str, words: str) -> str:
    return f"  {'✓' if usable else '✗'} {name:<18} {words}"


def _models(context: Context, choices: list[str]) -> list[str]:
    rows = []
    for name in dict.fromkeys([*PROVIDERS, *context.settings.providers]):
        if model := next((choice for choice in choices if choice.startswith(f"{name}/")), None):
            rows.append(_row(True, name, f"{model}, paid by {context.models.payer(model)}"))
        elif name in context.settings.providers or (name == "openai" and context.environ.get("OPENAI_BASE_URL")):
            rows.append(_row(False, name, f"it lists no model, or its key is not set; try --model {name}/NAME"))
        elif name == "ollama":
            rows.append(_row(False, name, "start Ollama, then `ollama pull` a model that can call tools"))
        else:
            rows.append(_row(False, name, f"set {PROVIDERS[name].key_variables[0]}"))
    return rows


def _engines(context: Context) -> list[str]:
    lacks = {program: program.lack() for program in programs(context)}
    return [_row(not lack, program.name, lack or f"paid by {program.payer()}") for program, lack in lacks.items()]


def welcome(context: Context) -> str:
    """For the first screen of someone who has no model."""
    return "\n".join(["Models", *_models(context, []), "", "Agent programs (--engine NAME)", *_engines(context)])


def doctor(arguments: Namespace) -> int:
    from teams_tui.workspace.sandbox import choose_sandbox, sandbox_advice

    context = Context.load(Path.cwd(), os.environ)
    choices = context.models.choices()
    try:
        backend = choose_sandbox(context.settings.sandbox)
        sandbox = _row(backend != "none", backend, sandbox_advice(backend))
    except UserError as error:
        sandbox = _row(False, context.settings.sandbox, str(error))
    git = shutil.which("git")
    try:
        project = _row(True, "repository", str(repository(context.project).root))
    except UserError as error:
        project = _row(False, "repository", str(error))
    lines = [
        *("Models", *_models(context, choices), ""),
        *("Engines", _row(True, "builtin", "uses the models above"), *_engines(context), ""),
        *("Sandbox", sandbox, ""),
        "Project",
        _row(bool(git), "git", git or "install git 2.38 or later, for worktrees, diffs and undo"),
        project,
        "",
        f"Settings: {context.home.settings_file}",
        f"State:    {context.home.state}",
    ]
    say("\n".join(lines))
    return OK
