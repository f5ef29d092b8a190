"""From the names that spans carry to a theme's colours."""

from zlib import crc32

from rich.style import Style
from textual.theme import Theme as TextualTheme

from teams_tui.schema.theme import Theme

_FOREGROUNDS = ("border", "text", "muted", "accent", "success", "warning", "error", "code", "keyword")
_BACKGROUNDS = ("surface", "selection", "added", "removed")
_ID_INKS = 12


def id_ink(id: str) -> str:
    """One id has one colour everywhere."""
    return f"id{crc32(id.encode(errors='replace')) % _ID_INKS}"


class Palette(dict[str, Style]):
    """Styles by ink: a theme's colour names, `id0` to `id11`, and attributes such as `bold`."""

    def __init__(self, theme: Theme) -> None:
        self._base = Style(color=theme.text, bgcolor=theme.background)
        self._named = {name: Style(color=getattr(theme, name), dim=False) for name in _FOREGROUNDS}
        self._named |= {name: Style(bgcolor=getattr(theme, name)) for name in _BACKGROUNDS}
        self._named |= {f"id{n}": Style(color=theme.ids[n % len(theme.ids)]) for n in range(_ID_INKS)}
        for name in ("muted", "border"):
            if getattr(theme, name) == "default":
                self._named[name] = Style(dim=True)

    def __missing__(self, ink: str) -> Style:
        self[ink] = Style.chain(self._base, *(self._named.get(name) or Style.parse(name) for name in ink.split()))
        return self[ink]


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
            "ansi-background": "ansi_default",
            "ansi-foreground": "ansi_default",
        },
    )
