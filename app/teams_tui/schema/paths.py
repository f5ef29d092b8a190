"""The paths that a task may name."""

import re

from teams_tui.schema.printable import CONTROL

_LONGEST = 4096


def normal_path(written: str) -> str:
    """With forward slashes, and without a leading `./` or a trailing slash. A ValueError says what is wrong with it."""
    slashed = written.strip().replace("\\", "/")
    path = slashed.removeprefix("./").rstrip("/") or "."
    if re.match(r"/|~(/|$)|[A-Za-z]:", slashed):
        raise ValueError("is absolute; write it relative to the run's folder")
    if len(path) > _LONGEST or CONTROL.search(path):
        raise ValueError(f"holds a control character or is longer than {_LONGEST:,} characters")
    if not slashed or (path != "." and {"", ".", ".."} & set(path.split("/"))):
        raise ValueError("has an empty, `.` or `..` part; write it straight down from the run's folder")
    return path
