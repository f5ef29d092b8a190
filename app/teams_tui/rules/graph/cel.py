"""Expressions in CEL, and texts that hold them between `${{` and `}}`. The library is loaded for the first one."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from teams_tui.schema.errors import UserError
from teams_tui.schema.truncation import cut

OPENING = "${{"
_LONGEST = 1_000
_STRING = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_EMBEDDED = re.compile(rf"""\$\{{\{{((?:{_STRING}|[^'"]){{0,{_LONGEST}}}?)\}}\}}""")
_STEP = re.compile(rf"\s*(?:\.\s*(\w++)(?!\s*\()|\[\s*({_STRING})\s*\])")
_NAME = re.compile(rf"{_STRING}|(?<![\w.])([A-Za-z_]\w*)")
_BOUND = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_FUNCTIONS = {
    *("size", "contains", "startsWith", "endsWith", "matches", "duration", "timestamp", "dyn", "has"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds", "hasValue", "value", "orValue", "or", "of", "none"),
}
_TYPES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}

# It logs a function's error as well as raising it, which would reach the terminal.
logging.getLogger("cel").addHandler(logging.NullHandler())


class Expression:
    def __init__(self, source: str) -> None:
        import cel
        from cel.stdlib import STDLIB_FUNCTIONS

        self.source = source.strip()
        if len(self.source) > _LONGEST:
            raise UserError(f"An expression may have at most {_LONGEST:,} characters.")
        try:
            self._program = cel.compile(self.source)
        except ValueError as error:
            words = str(error).partition("ERROR: <input>:")[2].partition("\n")[0].partition(" expecting")[0]
            raise UserError(f"`{self.source}` is not a CEL expression: {words or error}.") from None
        self._context = cel.Context
        self._functions = {
            name: STDLIB_FUNCTIONS[name] for name in self._program.functions() if name in STDLIB_FUNCTIONS
        }
        named = (name for name in self._program.functions() if re.fullmatch(r"[A-Za-z]\w*", name))
        self.unknown_functions = [name for name in named if name not in {*_FUNCTIONS, *_TYPES, *self._functions}]
        self.names = set(self._program.variables()) - _TYPES - set(_BOUND.findall(self.source))
        self.paths = [path for path in _paths(self.source) if path[0] in self.names]
        """Each use of one of its `names`, with the fields that are spelled out after it."""

    def value(self, variables: Mapping[str, object]) -> Any:
        """Always one that JSON can hold."""
        try:
            found = self._program.execute(self._context(dict(variables), self._functions))
            return json.loads(json.dumps(found, allow_nan=False, sort_keys=True))
        except KeyError as error:
            raise UserError(f"`{self.source}`: there is no {cut(str(error), 200)}") from None
        except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise UserError(f"`{self.source}`: {cut(str(error), 400)}") from None


@lru_cache(4096)
def expression(source: str) -> Expression:
    return Expression(source)


def _paths(source: str) -> Iterator[tuple[str, ...]]:
    for name in _NAME.finditer(source):
        path, end = [name[1]], name.end()
        while step := _STEP.match(source, end):
            path.append(step[1] or step[2][1:-1])
            end = step.end()
        if name[1]:
            yield tuple(path)


def pieces(text: str) -> Iterator[str | Expression]:
    end = 0
    while (start := text.find(OPENING, end)) >= 0:
        if not (embedded := _EMBEDDED.match(text, start)):
            raise UserError(f"`{cut(text[start:], 40, '…')}` is never closed with `}}}}`.")
        yield from (text[end:start], expression(embedded[1]))
        end = embedded.end()
    yield text[end:]


def filled(text: str, value_of: Callable[[Expression], object]) -> str:
    """What is put in is not looked at again."""
    return "".join(piece if isinstance(piece, str) else in_words(value_of(piece)) for piece in pieces(text))


def in_words(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def condition(text: str) -> Expression:
    """For a field that is one expression. People also write that between the marks."""
    whole = _EMBEDDED.fullmatch(text.strip())
    return expression(whole[1] if whole else text)
