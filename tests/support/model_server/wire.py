"""What the four protocols share.

Each is a module with `read(body) -> (system, tools, messages)`, `stream(request, reply)`, `whole(request, reply)`
for clients that do not stream, and `error(reply)`.
"""

import enum
import json


class Mark(enum.Enum):
    """Yielded among a stream's events, at the points where the server may pause or break the connection."""

    BEFORE_PIECE = enum.auto()
    AFTER_TEXT = enum.auto()


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def named_event(kind, **fields):
    return f"event: {kind}\n" + event({"type": kind, **fields})


def text_events(reply, event_of):
    for piece in reply.pieces:
        yield Mark.BEFORE_PIECE
        yield event_of(piece)
    yield Mark.AFTER_TEXT


def text_of(content):
    """The text of content that is a string, a list of parts, or absent."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def parsed(arguments):
    """Arguments as a dict, or as they came if they are not a JSON object."""
    try:
        value = json.loads(arguments)
    except ValueError:
        return arguments
    return value if isinstance(value, dict) else arguments
