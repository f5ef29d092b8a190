"""JSON Schemas for plan files, which accept the looser spellings that the reader does."""

from typing import Any

from pydantic.alias_generators import to_snake

from teams_tui.schema.plan import RunPlan, TeamPlan

_PLANS: dict[str, type[RunPlan | TeamPlan]] = {"run": RunPlan, "team": TeamPlan}


def plan_schema(kind: str) -> dict[str, Any]:
    schema = _PLANS[kind].model_json_schema()
    for part in (schema, *schema["$defs"].values()):
        if "properties" not in part:
            continue
        part["properties"] = {key: _loosened(value) for key, value in part["properties"].items()}
        # As patterns, editors accept these spellings without offering them.
        if others := {f"^{to_snake(key)}$": True for key in part["properties"] if to_snake(key) != key}:
            part["patternProperties"] = others
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": f"A teams-tui {kind}"}


def _loosened(field: dict[str, Any]) -> dict[str, Any]:
    """A number stands for its text, and one text for a list of one."""
    field = {key: value for key, value in field.items() if key != "title"}
    if field.get("additionalProperties") == {"$ref": "#/$defs/InputPlan"}:
        return field | {"additionalProperties": {"anyOf": [field["additionalProperties"], {"type": "null"}]}}
    if "anyOf" in field:
        return field | {"anyOf": [_loosened(option) for option in field["anyOf"]]}
    if field.get("type") == "string" and "enum" not in field:
        return field | {"type": ["string", "number", "boolean"]}
    if field.get("items", {}).get("type") == "string":
        return field | {"type": ["array", "string", "number"], "items": _loosened(field["items"])}
    return field
