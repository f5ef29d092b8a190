"""The terms of a launch: its model, its budget, and the user's approval. The console's first frame imports this."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from teams_tui.api.location import current_branch
from teams_tui.api.options import SessionOptions
from teams_tui.config.context import Context
from teams_tui.config.models.default import with_defaults
from teams_tui.config.trust import Trust
from teams_tui.engines.external.programs import model_chosen
from teams_tui.rules.state import State
from teams_tui.schema.errors import ModelNeeded, Untrusted, UserError
from teams_tui.schema.events.session import Launched, ModelChosen
from teams_tui.schema.plan import Resolved
from teams_tui.schema.roles import Role
from teams_tui.schema.usage import Budget

T = TypeVar("T")

_NO_MODEL = """\
No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, start Ollama, or name \
one with --model PROVIDER/NAME. `teams-tui doctor` shows what was found, and `teams-tui demo` needs no model."""


class Asker(Protocol):
    """Puts a question to the user before anything starts."""

    def choose(self, question: str, choices: list[str]) -> str | None: ...

    def confirm(self, question: str) -> bool: ...

    def ask(self, question: str) -> str: ...


class Terms:
    def __init__(self, context: Context, options: SessionOptions, asker: Asker | None = None) -> None:
        self.context = context
        self.options = options
        self.choice = with_defaults(options.with_model(context.asked_model(options.model)), context.settings)
        self.answers: dict[str, str] = {}
        """Those of the options, by their tasks' addresses."""
        self._asker = asker

    def check_model(self) -> None:
        """Its name only. That needs no key."""
        if self.choice.is_built_in and self.choice.model:
            self.context.models.split(self.choice.model)

    def with_a_model(self, attempt: Callable[[], T]) -> T:
        """Do what may turn out to need a model. Blocks."""
        try:
            return attempt()
        except ModelNeeded:
            self.choice = self.choice.with_model(self._find_model())
            return attempt()

    def _find_model(self) -> str:
        models = self.context.models.choices()
        if not models:
            raise ModelNeeded(_NO_MODEL) from None
        if len(models) == 1:
            return models[0]
        if not self._asker or not (model := self._asker.choose("Which model?", models)):
            raise ModelNeeded(f"Several models are usable. Choose one with --model: {', '.join(models)}.") from None
        self.context.remembered.remember(model=model)
        return model

    def with_missing(self, inputs: Mapping[str, str], required: Mapping[str, str]) -> dict[str, str]:
        """Asks for the inputs that were not given, if there is someone to ask."""
        missing = (name for name in required if name not in inputs)
        asked = {name: self._asker.ask(f"{required[name] or name}: ") for name in missing} if self._asker else {}
        return {**inputs, **asked}

    def require_trust(self, subject: Resolved | Role) -> None:
        trust = Trust(self.context, subject)
        if trust.needs and not self.options.trust:
            if not (
                self._asker and self._asker.confirm(f"{trust.needs}\nAllow this, now and whenever it is unchanged?")
            ):
                raise Untrusted(f"{trust.needs} Nothing was started. Pass --trust to approve it.")
            trust.remember()

    def model_chosen(self) -> ModelChosen:
        return model_chosen(self.context, self.choice)

    def budget(self, state: State) -> Budget:
        options, usual = self.options, state.budget if state.agents else self.context.settings
        return Budget(max_cost=options.max_cost or usual.max_cost, max_tokens=options.max_tokens or usual.max_tokens)

    def launched(self, state: State, *, attended: bool) -> Launched:
        usual = state.max_agents if state.agents else self.context.settings.max_agents
        return Launched(
            attended=attended,
            branch=current_branch(self.context.project),
            max_agents=self.options.max_agents or usual,
            allowed=(*self.options.allow, *self.context.remembered.allowed),
            has_max_cost=self.options.max_cost is not None,
            answers=tuple(self.answers.items()),
        )

    def blank_state(self) -> State:
        """Check what a session that starts empty needs, and return as much of its state as the console shows."""
        context = self.context
        self.check_model()
        if self.choice.is_built_in and (model := self.choice.model):
            try:
                context.models.endpoint(model)
            except UserError:
                # A choice that was only remembered gives way when its key has gone.
                if context.asked_model(self.options.model) or model != context.remembered.model:
                    raise
                self.choice = self.choice.with_model(None)
        self.require_trust(context.resolver(self.choice, need_models=False).leader()[0])
        state = State(
            project=str(context.project), cwd=str(context.cwd), branch=current_branch(context.project), live=True
        )
        chosen = self.model_chosen()
        state.choice, state.payer, state.budget = chosen.choice, chosen.payer, self.budget(state)
        return state
