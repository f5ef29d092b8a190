"""The declaration from which the built-in worker, MCP and Pi all derive a tool."""

import inspect
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import ValidationError

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import UserError


class ToolSpec(FrozenModel):
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolSchema(FrozenModel):
    """One call's arguments. The subclass's docstring is the description that the model reads."""

    tool_name: ClassVar[str]

    @classmethod
    @cache
    def spec(cls) -> ToolSpec:
        parameters = _trimmed(cls.model_json_schema())
        parameters.pop("description", None)
        return ToolSpec(name=cls.tool_name, description=inspect.cleandoc(cls.__doc__ or ""), parameters=parameters)

    @classmethod
    def parse(cls, arguments: str) -> Self:
        """Read a call's JSON arguments, or say what is wrong with them in words a model can act on."""
        try:
            return cls.model_validate_json(arguments or "{}")
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()[:20])
            raise UserError(f"Bad arguments for {cls.tool_name}. {'; '.join(problems)}") from None


class ToolReply(FrozenModel):
    text: str
    ok: bool = True
    ends_turn: bool = False


def _trimmed(schema: Any) -> Any:
    """Titles cost tokens on each request and say nothing. Length limits break the grammar that llama.cpp builds."""
    if isinstance(schema, dict):
        idle = ("title", "maxLength", "maxItems")
        return {k: _trimmed(v) for k, v in schema.items() if k not in idle or isinstance(v, dict)}
    return [_trimmed(item) for item in schema] if isinstance(schema, list) else schema
