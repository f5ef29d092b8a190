"""Source code in the theme's colours."""

from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound

from teams_tui.ui.draw.text import Line, Span

# Some lexers take quadratic time on long lines, which are rarely meant to be read.
_LONGEST = 400
_INKS = (
    (Token.Comment, "muted italic"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "success"),
    (Token.Number, "warning"),
    (Token.Name.Function, "accent"),
    (Token.Name.Class, "accent"),
    (Token.Name.Tag, "accent"),
    (Token.Name.Builtin, "code"),
    (Token.Name.Decorator, "code"),
    (Token.Generic.Inserted, "success"),
    (Token.Generic.Deleted, "error"),
    (Token.Generic.Heading, "bold"),
)


@lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    if "." in language:
        # Matching a file name compiles every lexer's patterns, which only an ambiguous ending is worth.
        ending = "*." + language.rpartition(".")[2]
        names = [aliases[0] for _, aliases, files, _ in get_all_lexers(plugins=False) if aliases and ending in files]
        language = names[0] if len(names) == 1 else language
    try:
        return (get_lexer_for_filename if "." in language else get_lexer_by_name)(language, stripnl=False)
    except ClassNotFound:
        return None


def highlight(lines: list[str], language: str) -> list[Line]:
    """`language` is a name or a file name. There is one line for each of `lines`, which are clean."""
    if not language or not lines or max(map(len, lines)) > _LONGEST or not (lexer := _lexer(language)):
        return [[Span(line)] for line in lines]
    found: list[Line] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        style = next((style for family, style in _INKS if kind[: len(family)] == family), "")
        first, *rest = text.split("\n")
        found[-1].append(Span(first, style))
        found += [[Span(part, style)] for part in rest]
    return found[: len(lines)]
