"""Choose the role, engine and model of each agent in one plan."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from teams_tui.config.agents.catalog import Catalog
from teams_tui.config.models.providers import ALIASES, Models
from teams_tui.config.parsing.document import Location
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import quoted, unknown
from teams_tui.schema.errors import ModelNeeded, UserError
from teams_tui.schema.model_choice import BUILT_IN, NO_CHOICE, Level, ModelChoice
from teams_tui.schema.roles import Role


@dataclass(frozen=True)
class Defaults:
    """What the session offers to an agent that names nothing itself."""

    choice: ModelChoice
    engines: frozenset[str]
    models: Models
    need_models: bool


@lru_cache(64)
def _choice(engine: str, model: str | None, effort: Level | None) -> ModelChoice:
    """Thousands of tasks share a few."""
    return ModelChoice(engine=engine, model=model, effort=effort)


class AgentChooser:
    def __init__(self, defaults: Defaults, catalog: Catalog, findings: Findings) -> None:
        self._defaults = defaults
        self._catalog = catalog
        self._findings = findings
        self._notices: dict[str, None] = {}
        self._checked: set[str] = set()
        self._model_needed = False
        self.roles: dict[str, Role] = {}

    def role(self, name: str | None, at: Location) -> Role | None:
        if name is None or name in self.roles:
            return self.roles.get(name or "")
        role = self._catalog.roles.get(name)
        # A file of that name which could not be read explains why the agent is missing, or is not the one expected.
        faults = [
            str(problem)
            for problem in ([] if self._findings.has_many else self._catalog.problems)
            if Path(problem.source).stem == name
            or problem.source == (role.source if role else self._catalog.broken.get(name))
        ]
        if role:
            self.roles[name] = role
            self._notices.update(dict.fromkeys(faults))
        elif name in self._catalog.broken:
            self._findings.add_within(at, " ".join([f"The agent {quoted(name)} cannot be used.", *faults]))
        elif self._findings.has_many:
            self._findings.add_within(at, f"Unknown agent {quoted(name)}.")
        else:
            self._findings.add_within(at, " ".join([unknown("agent", name, self._catalog.roles), *faults]))
        return role

    def choose(self, role: Role | None, asked: ModelChoice, at: Location) -> ModelChoice:
        """What an agent runs on: what the plan asks for at this place, then what its role does, then the session's."""
        session, by_role = self._defaults.choice, role or NO_CHOICE
        origin = f" It is named in {role.source}." if role and role.scope != "ephemeral" else ""
        engine = asked.engine or by_role.engine or session.engine_name
        if engine not in self._defaults.engines:
            message = unknown("engine", engine, self._defaults.engines) + ("" if asked.engine else origin)
            self._findings.add_within((*at, "engine"), message)
        model = asked.model or by_role.model
        if model and model.lower() == "inherit":
            model = None
        if engine == BUILT_IN:
            model = self._checked_model(model, at, "" if asked.model else origin) or self._session_model(at)
        elif engine == session.engine_name:
            model = model or session.model
        return _choice(engine, model, asked.effort or by_role.effort or session.effort)

    def choose_or(self, otherwise: ModelChoice, role: Role | None, asked: ModelChoice, at: Location) -> ModelChoice:
        """A plan whose tasks all say what they run on should not need a session's model for what we add to it."""
        names_none = not any(each.engine or each.model for each in (asked, role) if each)
        if self._defaults.choice.is_empty and names_none and otherwise.engine:
            return otherwise.model_copy(update={"effort": asked.effort or otherwise.effort})
        return self.choose(role, asked, at)

    def _checked_model(self, model: str | None, at: Location, origin: str) -> str | None:
        if model and model.lower() in ALIASES:
            alias, model = model, self._defaults.models.alias(model)
            if not model:
                self._notices[f"`{alias}` needs ANTHROPIC_API_KEY, so the session's model stands in for it."] = None
        if model:
            self._check(model, (*at, "model"), origin)
        return model

    def finish(self) -> tuple[str, ...]:
        """Raise whatever stands in the way of starting; else return what the user should be told."""
        self._findings.raise_any()
        if self._model_needed:
            raise ModelNeeded("No model is chosen. Pass --model PROVIDER/NAME, or set TEAMS_TUI_MODEL.")
        return tuple(self._notices)

    def _session_model(self, at: Location) -> str | None:
        defaults, session = self._defaults, self._defaults.choice
        if not session.is_built_in:
            if defaults.need_models:
                engines = f"it runs on `{BUILT_IN}`, and the session on {quoted(session.engine_name)}"
                self._findings.add_within(at, f"Give it a `model`: {engines}.")
            return None
        if session.model is None:
            self._model_needed = defaults.need_models
            return None
        model = ALIASES.get(session.model.lower(), session.model)
        self._check(model, (), "")
        return model

    def _check(self, model: str, at: Location, origin: str) -> None:
        if model in self._checked:
            return
        self._checked.add(model)
        try:
            self._defaults.models.split(model)
            if self._defaults.need_models:
                self._defaults.models.endpoint(model)
        except UserError as error:
            self._findings.add_within(at, f"{error}{origin}")
