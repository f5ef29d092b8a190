"""A theme file, once read."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from teams_tui.schema.base import FrozenModel

_COLOUR = re.compile(r"#[0-9a-fA-F]{6}|default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)")


def _colour(value: str) -> str:
    if not _COLOUR.fullmatch(value):
        raise ValueError(f'{value!r} is not a colour; write "#rrggbb", default, or a name such as bright_blue')
    return value


Colour = Annotated[str, AfterValidator(_colour)]


class Theme(FrozenModel):
    """What a theme leaves out is drawn in the terminal's own colours."""

    dark: bool = True
    background: Colour = "default"
    surface: Colour = "default"
    selection: Colour = "default"
    border: Colour = "default"
    text: Colour = "default"
    muted: Colour = "default"
    accent: Colour = "blue"
    success: Colour = "green"
    warning: Colour = "yellow"
    error: Colour = "red"
    code: Colour = "cyan"
    keyword: Colour = "magenta"
    added: Colour = "default"
    removed: Colour = "default"
    ids: tuple[Colour, ...] = Field(("cyan", "magenta", "blue", "green", "yellow"), min_length=1)
