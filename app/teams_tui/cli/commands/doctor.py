"""`doctor`: what is usable here, and how to get the rest."""

import os
from argparse import Namespace
from pathlib import Path

from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import say
from teams_tui.config.context import Context
from teams_tui.config.models.providers import PROVIDERS
from teams_tui.engines.external.programs import programs
from teams_tui.schema.errors import UserError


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
    from teams_tui.workspace.git.command import git_for
    from teams_tui.workspace.project.stores import checkout_of
    from teams_tui.workspace.sandbox import choose_sandbox, sandbox_advice

    context = Context.load(Path.cwd(), os.environ)
    choices = context.models.choices()
    try:
        backend = choose_sandbox(context.settings.sandbox)
        sandbox = _row(backend != "none", backend, sandbox_advice(backend))
    except UserError as error:
        sandbox = _row(False, context.settings.sandbox, str(error))
    try:
        too_old = (program := git_for(context.project)).too_old()
        git = _row(not too_old, "git", f"Worktrees need a newer git. {too_old}" if too_old else program.program)
    except UserError as error:
        git = _row(False, "git", str(error))
    try:
        project = _row(True, "repository", str(checkout_of(context.project).root))
    except UserError as error:
        project = _row(False, "repository", str(error))
    lines = [
        *("Models", *_models(context, choices), ""),
        *("Engines", _row(True, "builtin", "uses the models above"), *_engines(context), ""),
        *("Sandbox", sandbox, ""),
        "Project",
        git,
        project,
        "",
        f"Settings: {context.home.settings_file}",
        f"State:    {context.home.state}",
    ]
    say("\n".join(lines))
    return OK
