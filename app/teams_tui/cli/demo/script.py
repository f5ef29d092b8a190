"""A conversation as a script reads it, and what the script says next."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from teams_tui.schema.truncation import cut


class Use(NamedTuple):
    tool: str
    arguments: dict[str, Any]


def use(tool: str, /, **arguments: Any) -> Use:
    return Use(tool, arguments)


@dataclass
class Reply:
    text: str = ""
    calls: tuple[Use, ...] = ()
    thinking: str = ""


def think(thought: str, *calls: Use) -> Reply:
    return Reply(calls=calls, thinking=thought)


def quote(text: str) -> str:
    return f"“{cut(' '.join(text.split()), 160, '…')}”"


def acknowledge(typed: str) -> str:
    return f"You wrote {quote(typed)}. A real model would act on that now; I can only follow my script."


class Conversation:
    """From the messages of a Chat Completions request."""

    def __init__(self, messages: list[dict[str, Any]]) -> None:
        self.system = ""
        self._prompts: list[tuple[int, str]] = []
        self.news = ""
        """What it was told since it last spoke."""
        self.last_tools: set[str] = set()
        self.done: list[tuple[Use, str]] = []
        """Each call so far, with its result."""
        made: dict[str, Use] = {}
        for message in messages:
            text = message.get("content") or ""
            if message["role"] == "assistant":
                functions = {call["id"]: call["function"] for call in message.get("tool_calls") or ()}
                made = {id: Use(one["name"], json.loads(one["arguments"])) for id, one in functions.items()}
                self.news, self.last_tools = "", {call.tool for call in made.values()}
            elif message["role"] == "tool":
                # This protocol has no mark for a failed call, so its result comes wrapped.
                result = json.loads(text)["error"] if text.startswith('{"error":') else text
                self.done.append((made[message["tool_call_id"]], result))
            elif message["role"] == "user":
                self._prompts.append((len(self.done), text))
                self.news = f"{self.news}\n{text}".strip()
            else:
                self.system += text
        self.heard = "\n".join(text for _, text in self._prompts)

    def heard_since(self, tool: str) -> str:
        """All that it was told after its first call of `tool`."""
        first = next((index for index, (call, _) in enumerate(self.done) if call.tool == tool), len(self.done))
        return "\n".join(text for calls, text in self._prompts if calls > first)

    def result(self, tool: str, /, **arguments: Any) -> str:
        """Of the latest such call. Empty if there has been none."""
        matches = (
            text for call, text in self.done[::-1] if call.tool == tool and arguments.items() <= call.arguments.items()
        )
        return next(matches, "")
