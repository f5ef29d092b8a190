"""What an agent runs on."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.fields import OptionalName, as_keyword

BUILT_IN = "builtin"
CHATGPT = "chatgpt-workspace"
ENGINES = (BUILT_IN, "claude", "codex", "opencode", "gemini", "pi", CHATGPT)

Level = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[Level, ...] = get_args(Level)
Effort = Annotated[Level, BeforeValidator(as_keyword)]


class ModelChoice(FrozenModel):
    """Whatever lets people name a model inherits these fields, so a new one is added here alone."""

    model: OptionalName = Field(default=None, description="PROVIDER/NAME. Default: the agent's, then the session's.")
    engine: OptionalName = Field(
        default=None, description="The program that runs the agent. Default: the agent's, then the session's."
    )
    effort: Effort | None = Field(default=None, description="How hard the model thinks.")

    @property
    def choice(self) -> "ModelChoice":
        """These fields alone."""
        return ModelChoice.model_construct(**{name: getattr(self, name) for name in ModelChoice.model_fields})

    @property
    def engine_name(self) -> str:
        return self.engine or BUILT_IN

    @property
    def is_built_in(self) -> bool:
        return self.engine_name == BUILT_IN

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to run an agent on yet."""
        return self.is_built_in and not self.model

    def with_model(self, model: str | None) -> "ModelChoice":
        return self.choice.model_copy(update={"model": model})

    def moved_to(self, other: "ModelChoice") -> "ModelChoice":
        """It keeps its effort, unless the other names one."""
        return ModelChoice(engine=other.engine_name, model=other.model, effort=other.effort or self.effort)

    @property
    def runs_on(self) -> str:
        """For people: the engine, unless it is ours, and the model."""
        return " ".join(filter(None, [None if self.is_built_in else self.engine, self.model]))

    def runs_like(self, other: "ModelChoice") -> bool:
        return self.engine_name == other.engine_name and self.model == other.model


NO_CHOICE = ModelChoice.model_construct()
