"""From the names that spans carry to a theme's colours."""

from collections.abc import Callable, Iterable
from itertools import cycle
from zlib import crc32

from rich.style import Style
from rich.text import Text
from textual.theme import Theme as TextualTheme

from teams_tui.schema.theme import Theme
from teams_tui.ui.draw.text import Line, Span

_FOREGROUNDS = ("border", "text", "muted", "accent", "success", "warning", "error", "code", "keyword")
_BACKGROUNDS = ("surface", "selection", "added", "removed")


def id_style(id: str) -> str:
    """One id has one colour everywhere."""
    return f"@{crc32(id.encode(errors='replace'))}"


class Palette(dict[str, Style]):
    """Styles by name: a theme's colour names, those from `id_style`, and attributes such as `bold`."""

    def __init__(self, theme: Theme, ids: Callable[[], Iterable[str]]) -> None:
        self._ids, self._id_colours = ids, theme.ids
        self._base = Style(color=theme.text, bgcolor=theme.background)
        self._named = {name: Style(color=getattr(theme, name), dim=False) for name in _FOREGROUNDS}
        self._named |= {name: Style(bgcolor=getattr(theme, name)) for name in _BACKGROUNDS}
        for name in ("muted", "border"):
            if getattr(theme, name) == "default":
                self._named[name] = Style(dim=True)

    def __missing__(self, style: str) -> Style:
        self[style] = Style.chain(self._base, *map(self._style, style.split()))
        return self[style]

    def text(self, *lines: Line) -> Text:
        """For Textual's own widgets, which have a background of their own. A Text is never read as markup."""
        texts = [Text.assemble(*((span.text, self._of(span)) for span in line)) for line in lines]
        return Text("\n").join(texts)

    def _of(self, span: Span) -> Style:
        click = Style(meta={"@click": span.action}) if span.action else Style()
        return Style.chain(click, *map(self._style, span.style.split()))

    def _style(self, name: str) -> Style:
        if name not in self._named and name.startswith("@"):
            # Colours are dealt in order of appearance, so that neighbours never share one.
            colours = cycle([Style(color=colour) for colour in self._id_colours])
            self._named |= zip(map(id_style, dict.fromkeys(self._ids())), colours, strict=False)
            self._named.setdefault(name, Style())
        return self._named[name] if name in self._named else Style.parse(name)


def textual_theme(name: str, theme: Theme) -> TextualTheme:
    """The same colours for the widgets that Textual draws."""

    def css(colour: str) -> str:
        return colour if colour.startswith("#") else f"ansi_{colour}"

    native = not theme.background.startswith("#")
    return TextualTheme(
        name=name,
        dark=theme.dark,
        ansi=native,
        primary=css(theme.accent),
        success=css(theme.success),
        warning=css(theme.warning),
        error=css(theme.error),
        foreground=css(theme.text),
        background=css(theme.background),
        surface=css(theme.surface),
        panel=css(theme.surface),
        variables={
            "border-blurred": css("bright_black" if theme.border == "default" else theme.border),
            "text-muted": css("bright_black" if theme.muted == "default" else theme.muted),
            "selection": css(theme.selection),
            # Textual's lists do not draw `reverse`.
            "selection-style": "bold underline" if theme.selection == "default" else "bold",
            "ansi-background": "ansi_default",
            "ansi-foreground": "ansi_default",
        },
    )
