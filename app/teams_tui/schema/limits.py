"""The stated limits, and how text is cut to fit one."""

from collections.abc import Sequence

KIB = 1024
MB = 1024 * KIB

MAX_TASKS = 2_000
MAX_MEMBERS = 128
MAX_AGENTS = 256
PLAN_BYTES = 10 * MB
AGENT_FILE_BYTES = 1 * MB
MESSAGE_BYTES = 1 * MB
HANDOFF_BYTES = 64 * KIB
DIGEST_BYTES = 32 * KIB
TOOL_RESULT_BYTES = 32 * KIB


def size(text: str) -> int:
    """The length of `text` in UTF-8."""
    return len(text.encode(errors="replace"))


def head(text: str, limit: int) -> str:
    """The longest start of `text` that fits in `limit` bytes."""
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def cut(text: str, limit: int, mark: str = "\n[cut]") -> str:
    """`text` if it fits in `limit` bytes, else its start and `mark`, which together do."""
    if len(text) <= limit and size(text) <= limit:
        return text
    return head(text, max(0, limit - size(mark))) + mark


def listed(names: Sequence[str], most: int = 40) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
