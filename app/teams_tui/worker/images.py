"""Puts the images that a conversation's texts name into its requests. The conversation itself holds only text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ToolReturnPart,
    UserPromptPart,
)

from teams_tui.journal.images import ImageStore
from teams_tui.schema.images import IMAGES_AFTER_COMPACTION, MOST_IMAGES, UNSEEN, mark

Said = UserPromptPart | ToolReturnPart

TOKENS_PER_IMAGE = 1_600
"""A guess, until the provider has counted."""
# Each time that one is dropped, the provider's cache of the conversation is lost.
_DROPPED_AT_ONCE = MOST_IMAGES // 2
_DROPPED = "[Older images are no longer shown. Read the file again if you need one.]"
_SHARE_OF_WINDOW = 0.15


class ConversationImages:
    def __init__(self, store: ImageStore) -> None:
        self._store = store
        self._parts: list[tuple[Said, list[str]]] = []
        """Each part that shows any, with their names."""

    def __bool__(self) -> bool:
        return bool(self._parts)

    def note(self, part: Said, text: str) -> int:
        """Returns how many it shows."""
        if names := self._store.names_in(text):
            self._parts.append((part, names))
        return len(names)

    def worth_keeping(self, window: int | None) -> str:
        """The marks of the newest few. Those in prompts go first, as the agent may have no other way to them."""
        most = IMAGES_AFTER_COMPACTION
        if window:
            most = min(most, int(window * _SHARE_OF_WINDOW / TOKENS_PER_IMAGE))
        newest_first = self._parts[::-1]
        ranked = sorted(newest_first, key=lambda each: isinstance(each[0], ToolReturnPart))
        names = list(dict.fromkeys(name for _, names in ranked for name in names))
        return " ".join(map(mark, names[:most]))

    def put_into(self, messages: Sequence[ModelMessage], *, can_see: bool, in_results: bool) -> list[ModelMessage]:
        """Without `in_results`, those of a tool's result follow it as a prompt."""
        excess = max(0, sum(len(names) for _, names in self._parts) - MOST_IMAGES)
        to_drop = excess + -excess % _DROPPED_AT_ONCE
        changed: dict[int, list[ModelRequestPart]] = {}
        for part, names in self._parts:
            # The newest are shown whatever their number.
            kept = names if part is self._parts[-1][0] else names[to_drop:]
            to_drop -= len(names) - len(kept)
            note = _DROPPED if kept != names else ""
            shown = self._shown(part, kept, note, in_results) if can_see else self._shown(part, [], UNSEEN, in_results)
            changed[id(part)] = list(shown)
        return [_with_parts(message, changed) for message in messages]

    def _shown(self, part: Said, names: Collection[str], note: str, in_results: bool) -> Iterator[ModelRequestPart]:
        text = f"{part.content}\n{note}" if note else str(part.content)
        files = [
            BinaryContent(image.data, media_type=image.media_type, identifier=image.name)
            for image in map(self._store.get, names)
        ]
        if isinstance(part, UserPromptPart):
            yield UserPromptPart([text, *files] if files else text)
            return
        yield ToolReturnPart(part.tool_name, [text, *files] if files and in_results else text, part.tool_call_id)
        if files and not in_results:
            yield UserPromptPart([f"The images in the result of {part.tool_name}:", *files])


def _with_parts(message: ModelMessage, changed: dict[int, list[ModelRequestPart]]) -> ModelMessage:
    if not isinstance(message, ModelRequest) or not any(id(part) in changed for part in message.parts):
        return message
    parts = [new for part in message.parts for new in changed.get(id(part), [part])]
    # Every call must be answered before anything else is said.
    return replace(message, parts=sorted(parts, key=lambda part: isinstance(part, UserPromptPart)))
