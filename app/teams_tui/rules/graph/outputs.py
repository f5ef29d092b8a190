"""Holding a task's `data` to the JSON Schema in its `output`. The library is loaded for the first one."""

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pydantic import JsonValue
from pydantic_core import from_json

from teams_tui.schema.truncation import cut

RETURNS = 3
_FENCED = re.compile(r"```(?:json)?\n(.*?)```", re.DOTALL)


def fault_in(schema: Mapping[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    try:
        validator_for(schema, Draft202012Validator).check_schema(dict(schema))
    except (AttributeError, TypeError, ValueError):
        return "its `$schema` is not a URL"
    except SchemaError as error:
        return f"at {error.json_path}, {cut(error.message, 300, '…')}"
    return None


def mismatch(data: JsonValue, schema: Mapping[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of its own, it fetches nothing that a `$ref` names.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        errors = list(islice(validator.iter_errors(data), 10))
    except (Unresolvable, RecursionError):
        return "the schema has a `$ref` that leads nowhere"
    except Exception as error:  # The library passes some schemas that it then cannot apply.
        return f"the schema cannot be applied: {cut(str(error), 300, '…')}"
    return "; ".join(f"at data{error.json_path[1:]}, {cut(error.message, 300, '…')}" for error in errors) or None


def json_in(text: str) -> JsonValue:
    """All of the text, or its last fenced block. Raises ValueError."""
    try:
        data: JsonValue = from_json(text, allow_inf_nan=False)
    except ValueError:
        if not (blocks := _FENCED.findall(text)):
            raise
        data = from_json(blocks[-1], allow_inf_nan=False)
    json.dumps(data, allow_nan=False)
    return data
