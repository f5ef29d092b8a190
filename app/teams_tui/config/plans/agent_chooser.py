"""Choose the role, engine and model of each agent in one plan."""

from dataclasses import dataclass
from pathlib import Path

from teams_tui.config.agents.catalog import Catalog
from teams_tui.config.models.providers import ALIASES, Models
from teams_tui.config.parsing.document import Location
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import ModelNeeded, quoted, unknown
from teams_tui.schema.errors import UserError
from teams_tui.schema.plan import BUILT_IN
from teams_tui.schema.roles import Role


@dataclass(frozen=True)
class Defaults:
    """What the session offers to an agent that names nothing itself."""

    engine: str
    model: str | None
    engines: frozenset[str]
    models: Models
    need_models: bool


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
            for problem in ([] if self._findings.brief else self._catalog.problems)
            if Path(problem.source).stem == name or (role and problem.source == role.source)
        ]
        if role:
            self.roles[name] = role
            self._notices.update(dict.fromkeys(faults))
        elif self._findings.brief:
            self._findings.add_within(at, f"Unknown agent {quoted(name)}.")
        else:
            self._findings.add_within(at, " ".join([unknown("agent", name, self._catalog.roles), *faults]))
        return role

    def choose(self, role: Role | None, engine: str | None, model: str | None, at: Location) -> tuple[str, str | None]:
        """The engine and model of an agent that asks for these, at this place in the plan."""
        defaults = self._defaults
        origin = f" It is named in {role.source}." if role and role.scope != "ephemeral" else ""
        chosen = engine or (role and role.engine) or defaults.engine
        if chosen not in defaults.engines:
            named_by_role = not engine and role and role.engine
            message = unknown("engine", chosen, defaults.engines) + (origin if named_by_role else "")
            self._findings.add_within((*at, "engine"), message)
        wanted = model or (role.model if role else None)
        if wanted and wanted.lower() == "inherit":
            wanted = None
        if chosen != BUILT_IN:
            return chosen, wanted or (defaults.model if chosen == defaults.engine else None)
        if wanted and wanted.lower() in ALIASES:
            alias, wanted = wanted, defaults.models.alias(wanted)
            if not wanted:
                self._notices[f"`{alias}` needs ANTHROPIC_API_KEY, so the session's model stands in for it."] = None
        if wanted:
            self._check(wanted, (*at, "model"), "" if model else origin)
        return chosen, wanted or self._session_model(at)

    def finish(self) -> tuple[str, ...]:
        """Raise whatever stands in the way of starting; else return what the user should be told."""
        self._findings.raise_any()
        if self._model_needed:
            raise ModelNeeded("No model is chosen. Pass --model PROVIDER/NAME, or set TEAMS_TUI_MODEL.")
        return tuple(self._notices)

    def _session_model(self, at: Location) -> str | None:
        defaults = self._defaults
        if defaults.engine != BUILT_IN:
            if defaults.need_models:
                message = f"Give it a `model`: it runs on `{BUILT_IN}`, and the session on {quoted(defaults.engine)}."
                self._findings.add_within(at, message)
            return None
        if defaults.model is None:
            self._model_needed = defaults.need_models
            return None
        model = ALIASES.get(defaults.model.lower(), defaults.model)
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
