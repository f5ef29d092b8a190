"""A terminal pastes the paths of the files that are dropped on it."""

import os
import shlex
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from teams_tui.schema.images import media_type_of


def as_attachments(pasted: str) -> str | None:
    """If it is only paths of images and PDFs. Terminals quote them, escape their spaces, or write them as URLs."""
    readings = [pasted.strip().splitlines()]
    with suppress(ValueError):
        readings.append(shlex.split(pasted))
    for words in readings:
        paths = [unquote(urlsplit(word).path) if word.startswith("file:///") else word for word in words]
        if paths and all(map(_can_be_attached, paths)):
            return "".join(f'@"{path}" ' for path in paths)
    return None


def _can_be_attached(path: str) -> bool:
    is_file = path.startswith("/") and os.path.isfile(path)  # noqa: PTH113 (this cannot raise)
    return is_file and bool(media_type_of(path)) and '"' not in path
