"""Which model and engine a new session has, and the user's approval of what it is to start."""

import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from teams_tui.cli.output import ask as ask_user
from teams_tui.cli.output import confirm
from teams_tui.config.context import Context
from teams_tui.config.parsing.problems import ModelNeeded
from teams_tui.config.trust import Trust
from teams_tui.engines.external.programs import model_chosen
from teams_tui.schema.errors import UserError
from teams_tui.schema.plan import BUILT_IN, Resolved
from teams_tui.schema.roles import Role

if TYPE_CHECKING:
    from teams_tui.session.session import Session

T = TypeVar("T")

_NO_MODEL = """\
No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, start Ollama, or name \
one with --model PROVIDER/NAME. `teams-tui doctor` shows what was found, and `teams-tui demo` needs no model."""


class Cast:
    """The session's model and engine."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.context = context = Context.load(Path.cwd(), os.environ)
        usual = context.settings.engine or BUILT_IN
        engine = arguments.engine or usual
        self.engine = None if engine == BUILT_IN == usual else engine
        self.model = context.asked_model(arguments.model) or (context.settings.model if engine == usual else None)
        if self.model and engine == BUILT_IN:
            context.models.split(self.model)

    def settle(self, attempt: Callable[[], T]) -> T:
        """Do what may turn out to need a model."""
        try:
            return attempt()
        except ModelNeeded:
            self.model = self._choose()
            return attempt()

    def _choose(self) -> str:
        choices = self.context.models.choices()
        if len(choices) <= 1:
            if not choices:
                raise UserError(_NO_MODEL) from None
            return choices[0]
        menu = {str(number): model for number, model in enumerate(choices, 1)}
        lines = "".join(f"  {number}. {model}\n" for number, model in menu.items())
        if self.arguments.headless or not (model := menu.get(ask_user(f"{lines}Which model? "))):
            raise UserError(f"Several models are usable. Choose one with --model: {', '.join(choices)}.") from None
        self.context.remembered.remember(model=model)
        return model

    def approve(self, subject: Resolved | Role) -> None:
        arguments, trust = self.arguments, Trust(self.context, subject)
        if trust.needs and not arguments.trust:
            if arguments.headless or not confirm(f"{trust.needs}\nAllow this, now and whenever it is unchanged?"):
                raise UserError(f"{trust.needs} Nothing was started. Pass --trust to approve it.")
            trust.remember()

    async def announce(self, session: "Session") -> None:
        session.core.record(model_chosen(self.context, self.model, self.engine))
