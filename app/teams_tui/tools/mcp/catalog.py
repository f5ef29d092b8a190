"""How an agent gets at its MCP tools: a few are in every request, and many are found by a search."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from teams_tui.config.parsing.problems import did_you_mean
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import KIB
from teams_tui.schema.tools.base import ToolReply, ToolSchema, ToolSpec
from teams_tui.schema.truncation import cut, listed, size
from teams_tui.tools.connected import Caller, ConnectedTool
from teams_tui.tools.support.pages import PAGE_BYTES

MOST_LISTED = 30
_LISTED_BYTES = 48 * KIB
# Providers take 64 characters, and an outside program puts up to 11 of its own in front.
_LONGEST_NAME = 53
_REFUSED_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "not", "enum", "$ref")
_MOST_FOUND = 5
_MOST_NAMED = 200


def offered(tools: Sequence[ConnectedTool]) -> list[ConnectedTool]:
    """One that a provider might refuse would fail every request, so it too is left to the search."""
    plain = [tool for tool in tools if _suits_any_provider(tool.spec)]
    if len(tools) > MOST_LISTED or sum(size(tool.spec.model_dump_json()) for tool in plain) > _LISTED_BYTES:
        plain = []
    rest = [tool for tool in tools if tool not in plain]
    return [*plain, _Search(rest), _Call(tools)] if rest else plain


def _suits_any_provider(spec: ToolSpec) -> bool:
    schema = spec.parameters
    is_object = schema["type"] == "object" and not any(key in schema for key in _REFUSED_AT_THE_TOP)
    return is_object and len(spec.name) <= _LONGEST_NAME


class _SearchArguments(ToolSchema):
    """Find tools of the user's MCP servers by keywords or by name, with their arguments. Use them with mcp_call."""

    tool_name = "mcp_search"

    query: str


class _CallArguments(ToolSchema):
    """Call a tool that mcp_search has found."""

    tool_name = "mcp_call"

    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class _Search:
    def __init__(self, tools: Sequence[ConnectedTool]) -> None:
        self._specs = [tool.spec for tool in tools]
        counts = Counter(spec.name.split("__")[1] for spec in self._specs)
        servers = listed([f"{server} ({count} tools)" for server, count in counts.items()])
        spec = _SearchArguments.spec()
        self.spec = spec.model_copy(update={"description": f"{spec.description} Servers: {servers}."})

    async def run(self, arguments: str, caller: Caller) -> ToolReply:
        ranked = self._ranked(_SearchArguments.parse(arguments).query)
        found = [
            f"{spec.name}: {spec.description}\nArguments: {json.dumps(spec.parameters, ensure_ascii=False)}"
            for spec in ranked[:_MOST_FOUND]
        ]
        if others := [spec.name for spec in (ranked[_MOST_FOUND:] if ranked else self._specs)]:
            found.append(f"{'Others' if ranked else 'Nothing matches. There are'}: {listed(others, _MOST_NAMED)}")
        return ToolReply(text=cut("\n\n".join(found), PAGE_BYTES))

    def _ranked(self, query: str) -> list[ToolSpec]:
        """A rare word counts for more, and so does one in a tool's name."""
        if exact := [spec for spec in self._specs if query.strip() in (spec.name, spec.name.split("__", 2)[2])]:
            return exact
        texts = [(spec.name.lower(), spec.description.lower()) for spec in self._specs]
        scores = [0.0] * len(texts)
        for word in {word.removesuffix("s") for word in re.findall(r"[^\W_]{2,}", query.lower()[:1000])}:
            hits = [2 * (word in name) + (word in description) for name, description in texts]
            rarity = math.log(1 + len(hits) / (1 + sum(map(bool, hits))))
            scores = [score + hit * rarity for score, hit in zip(scores, hits, strict=True)]
        ranked = sorted(zip(scores, self._specs, strict=True), key=lambda each: -each[0])
        return [spec for score, spec in ranked if score]


class _Call:
    def __init__(self, tools: Sequence[ConnectedTool]) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        spec = _CallArguments.spec()
        # Without this, a program or provider that enforces the schema could allow no argument at all.
        properties = spec.parameters["properties"] | {"arguments": {"type": "object", "additionalProperties": True}}
        self.spec = spec.model_copy(update={"parameters": spec.parameters | {"properties": properties}})

    async def run(self, arguments: str, caller: Caller) -> ToolReply:
        call = _CallArguments.parse(arguments)
        if not (tool := self._tools.get(call.name)):
            raise UserError(f"You have no tool named {call.name!r}.{did_you_mean(call.name, self._tools)}")
        return await tool.run(json.dumps(call.arguments), caller)
