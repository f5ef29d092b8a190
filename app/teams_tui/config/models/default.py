"""The session's model and engine, where nobody has named them."""

from teams_tui.schema.model_choice import ModelChoice


def with_defaults(asked: ModelChoice, settings: ModelChoice) -> ModelChoice:
    """The settings' model is one for the settings' engine, so it does not go with another."""
    engine = asked.engine or settings.engine_name
    usual = settings.choice if engine == settings.engine_name else ModelChoice(effort=settings.effort)
    return usual.model_copy(update=asked.choice.model_dump(by_alias=False, exclude_none=True) | {"engine": engine})
