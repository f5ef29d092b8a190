"""The declaration from which the built-in worker, MCP and Pi all derive a tool."""

import inspect
import json
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import ValidationError

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import UserError
from teams_tui.schema.images import Image
from teams_tui.schema.tools.habits import mend

_IDLE = ("title", "maxLength", "maxItems", "minItems", "minimum", "maximum", "additionalProperties", "$defs", "$ref")


class ToolSpec(FrozenModel):
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolSchema(FrozenModel):
    """One call's arguments. The subclass's docstring is the description that the model reads."""

    tool_name: ClassVar[str]
    rare: ClassVar[tuple[str, ...]] = ()
    """Options, at any depth, that it takes and that are described only on demand. A schema is in every request."""

    @classmethod
    @cache
    def spec(cls, *, whole: bool = False) -> ToolSpec:
        schema = cls.model_json_schema()
        parameters = _trimmed(schema, schema.get("$defs", {}), () if whole else cls.rare)
        parameters.pop("description", None)
        return ToolSpec(name=cls.tool_name, description=inspect.cleandoc(cls.__doc__ or ""), parameters=parameters)

    @classmethod
    def parse(cls, arguments: str) -> Self:
        """Read a call's JSON arguments, or say what is wrong with them in words a model can act on."""
        text = arguments.strip() or "{}"
        while True:
            try:
                return cls.model_validate_json(text)
            except ValidationError as error:
                errors, names = error.errors(), list(cls.spec(whole=True).parameters.get("properties", ()))
            if errors[0]["type"] != "json_invalid":
                given, mended = json.loads(text), mend(json.loads(text), errors, names)
                if mended != given:
                    text = json.dumps(mended)
                    continue
            problems = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in errors[:20])
            is_unknown = any(e["type"] == "extra_forbidden" and len(e["loc"]) == 1 for e in errors)
            known = f". It takes: {', '.join(names) or 'nothing'}." if is_unknown else ""
            raise UserError(f"Bad arguments for {cls.tool_name}. {problems}{known}")


class ToolReply(FrozenModel):
    text: str
    ok: bool = True
    ends_turn: bool = False
    ran: bool = False
    """A command ran to its end, whatever its status. A model is given its output as it is, and not as an error."""
    images: tuple[Image, ...] = ()
    """Those whose marks are in the text, until the session has stored them."""


def _trimmed(schema: dict[str, Any], definitions: dict[str, Any], left_out: tuple[str, ...]) -> dict[str, Any]:
    """Without what costs tokens and says nothing. Length limits would also break the grammar that llama.cpp builds."""
    options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == 1:
        schema = options[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    if reference := schema.get("$ref"):
        schema = definitions[reference.rpartition("/")[2]] | schema
    trimmed = {key: value for key, value in schema.items() if key not in _IDLE and value not in (None, [], "")}
    if "items" in schema:
        trimmed["items"] = _trimmed(schema["items"], definitions, left_out)
    if "anyOf" in schema:
        trimmed["anyOf"] = [_trimmed(option, definitions, left_out) for option in options]
    if "properties" in schema:
        kept = {name: field for name, field in schema["properties"].items() if name not in left_out}
        trimmed["properties"] = {name: _trimmed(field, definitions, left_out) for name, field in kept.items()}
    return trimmed
