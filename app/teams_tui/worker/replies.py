"""A response that arrived whole: what can be mended in it, and whether it is an answer."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ThinkingPart, ToolCallPart

_ENDS_WELL = ("stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "completed", "tool_calls", "tool_call")
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# One that is being talked about is quoted as code, or stands in a sentence with a space before it.
_END_OF_THOUGHT = re.compile(rf"{_QUOTED.pattern}|(?<![ (])(?P<tag></think>)(?![\"'.,)])", re.DOTALL)
# What the families of models write just before a tool's name.
_CALL_MARKUP = (
    r"<function=|<(function|invoke) name=|DSML\W+invoke name=|\[TOOL_CALLS\]|to=functions\.|tool\W?sep\W?>"
    r"|<tool_call>|\[TOOL_REQUEST\]|<\|python_tag\|>|<\|tool_call\w*\|?>(functions\.|call:)?"
)
_LAST_CHARACTERS = 200_000


class Defect(NamedTuple):
    """Why the model is asked again."""

    words: str
    nudge: str = ""
    """What it is told."""


EMPTY = Defect("the model's reply was empty", "Your reply was empty. Go on with your work, or give your result.")
UNREADABLE_CALL = Defect(
    "the model's tool call could not be read",
    "Your tool call could not be read, so nothing ran. Make it again, with valid JSON arguments.",
)
CALL_AS_TEXT = Defect(
    "the model wrote a tool call as text, so the server may not be set up for its tools",
    "You wrote a tool call as text, so nothing ran. Make it as a real tool call.",
)


def sound(text: str) -> str:
    """Join the halves of a character that a stream split, and replace any that stay alone."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def mend(response: ModelResponse, *, is_chat: bool) -> None:
    seen: set[str] = set()
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart):
            part.content = sound(part.content)
        elif isinstance(part, ToolCallPart):
            # vLLM leaves a control token of gpt-oss on the name.
            part.tool_name = part.tool_name.partition("<|")[0].removeprefix("functions.").strip()
            part.args = _once(sound(part.args)) if isinstance(part.args, str) else part.args
            # Results are matched to calls by id, and weak models repeat ids.
            while part.tool_call_id in seen:
                part.tool_call_id += "x"
            seen.add(part.tool_call_id)
    if is_chat and not response.thinking:
        response.parts = [*_with_thought_apart(response.parts[0]), *response.parts[1:]] if response.parts else []


def _once(arguments: str) -> str:
    """Some servers send them again at the stream's end."""
    with suppress(ValueError):
        first, end = json.JSONDecoder().raw_decode(arguments)
        if end < len(arguments.rstrip()) and json.loads(arguments[end:]) in (first, {}):
            return arguments[:end]
        if first == {} and isinstance(json.loads(arguments[end:]), dict):
            return arguments[end:]
    return arguments


def _with_thought_apart(part: ModelResponsePart) -> Iterator[ModelResponsePart]:
    """Some chat templates write the opening tag themselves, so that the reply has only the closing one."""
    text = part.content if isinstance(part, TextPart) and "</think>" in part.content else ""
    found = next((match for match in _END_OF_THOUGHT.finditer(text) if match["tag"]), None)
    if not found or "<think>" in (thought := text[: found.start()]):
        yield part
    else:
        yield ThinkingPart(thought.strip())
        yield TextPart(text[found.end() :].lstrip())


def flaw(response: ModelResponse) -> str | None:
    """Why it is no answer, where asking again would give the same."""
    match response.finish_reason:
        case "length":
            return "the reply was cut off at the model's length limit"
        case "content_filter" if why := (response.provider_details or {}).get("refusal"):
            return f"the model refused: {why}"
        case "content_filter":
            return "the provider's content filter stopped the reply"
    return None


def defect(response: ModelResponse, tools: Collection[str]) -> Defect | None:
    if flaw(response):
        return None
    reason = str((response.provider_details or {}).get("finish_reason") or "")
    if reason.startswith("MALFORMED"):
        return UNREADABLE_CALL
    if response.finish_reason == "error" or (not response.finish_reason and reason.lower() not in (*_ENDS_WELL, "")):
        return Defect(f"the provider broke the reply off, giving {reason or 'an error'!r} as its reason")
    if response.tool_calls:
        return None
    text = (response.text or "").strip()
    if tools and _holds_call((text or response.thinking or "")[-_LAST_CHARACTERS:], tools):
        return CALL_AS_TEXT
    return None if text else EMPTY


def _holds_call(text: str, tools: Collection[str]) -> bool:
    """Markup that is quoted as code is being talked about. JSON counts if the text ends with it."""
    names = "|".join(map(re.escape, tools))
    if re.search(rf'({_CALL_MARKUP})[\s\[{{]*("name":\s*)?"?({names})\b', _QUOTED.sub("", text)):
        return True
    opening = rf'\{{\s*("type":\s*"function",\s*)?"name":\s*"({names})",\s*"(arguments|parameters)":'
    for match in list(re.finditer(opening, text))[-1:]:
        with suppress(ValueError):
            end = json.JSONDecoder(strict=False).raw_decode(text, match.start())[1]
            return text[end:].strip("\n ]") in ("", "```")
    return False
