"""Where and for whom the program runs: all that is known before a session exists."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from teams_tui.config.home import Home, project_root
from teams_tui.config.models.providers import Models
from teams_tui.config.plans.resolver import Resolver
from teams_tui.config.settings import Remembered, load_settings
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.settings import Settings


@dataclass(frozen=True)
class Context:
    cwd: Path
    project: Path
    home: Home
    environ: Mapping[str, str]
    settings: Settings

    @classmethod
    def load(cls, cwd: Path, environ: Mapping[str, str]) -> Self:
        home = Home.locate(environ)
        return cls(cwd.resolve(), project_root(cwd), home, environ, load_settings(home))

    @cached_property
    def models(self) -> Models:
        return Models(self.settings, self.environ)

    @property
    def remembered(self) -> Remembered:
        return Remembered(self.home, self.project)

    def resolver(self, choice: ModelChoice, *, need_models: bool = True) -> Resolver:
        return Resolver(self.cwd, self.home, self.environ, self.settings, choice, need_models=need_models)

    def asked_model(self, option: str | None) -> str | None:
        """The model named for this launch, which outranks the settings."""
        return option or self.environ.get("TEAMS_TUI_MODEL", "").strip() or None
