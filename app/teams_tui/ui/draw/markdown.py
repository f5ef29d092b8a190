"""Markdown as lines. It is drawn in pieces, so a growing text costs only its last piece."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from teams_tui.ui.draw.text import Line, Span, cells, clean, fit, hang, join, split, styled, wrap

_PIECE = 3_000
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
_OPERAND = re.compile(r"[\w)\]]$|\w/$", re.ASCII)
_EMPHASIS = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
# With HTML off, tags stay on screen as the text that they are. Definitions of links would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")


def markdown(text: str, width: int) -> list[Line]:
    return [line for piece in pieces(text) for line in draw_piece(piece, width)]


def pieces(text: str) -> Iterator[str]:
    """Parts that can be drawn on their own. One that follows a blank line starts with it."""
    lines: list[str] = []
    size, fence, opening = 0, "", ""
    for line in split(text.strip("\n")):
        if not fence and lines and not lines[-1] and line[:1].strip():
            yield "\n".join(lines)
            lines, size = [""], 0
        elif size > _PIECE:
            yield "\n".join(lines)
            lines, size = [opening] if fence else [], 0
        lines.append(line)
        size += len(line) + 1
        if fence:
            fence = "" if line.startswith(fence) else fence
        elif match := _FENCE.match(line):
            fence, opening = match[0], line
    yield "\n".join(lines)


@lru_cache(512)
def draw_piece(piece: str, width: int) -> list[Line]:
    lines = _blocks(Node(_PARSER.parse(piece)), width)
    return [[], *lines] if piece.startswith("\n") else lines


def _blocks(parent: Node, width: int) -> list[Line]:
    lines: list[Line] = []
    for node in parent.children:
        if lines and parent.type != "list_item":
            lines.append([])
        lines += _block(node, width)
    return lines


def _block(node: Node, width: int) -> list[Line]:
    match node.type:
        case "bullet_list" | "ordered_list":
            leads = [f"{entry.info}. " if entry.info else "• " for entry in node.children]
            return [
                line
                for lead, entry in zip(leads, node.children, strict=True)
                for line in hang([Span(lead, "muted")], _blocks(entry, width - len(lead)) or [[]])
            ]
        case "blockquote":
            return [[Span("│ ", "border"), *styled(line, "italic")] for line in _blocks(node, width - 2)]
        case "fence" | "code_block":
            from teams_tui.ui.draw.highlight import highlight

            code = highlight(node.content.removesuffix("\n").split("\n"), node.info.strip().partition(" ")[0])
            return [
                styled(fit([Span(" "), *part], width), "surface") for line in code for part in wrap(line, width - 2)
            ]
        case "table":
            return _table(
                [[_inline(cell) for cell in row.children] for part in node.children for row in part.children], width
            )
        case "hr":
            return [[Span("─" * width, "border")]]
    lines: list[Line] = [[]]
    for span in _inline(node, "bold accent" if node.type == "heading" else ""):
        if span.text == "\n":
            lines.append([])
        else:
            lines[-1].append(span)
    return [part for line in lines for part in wrap(line, width)]


def _inline(parent: Node, style: str = "") -> Line:
    line: Line = []
    for node in parent.children:
        if node.type in ("softbreak", "hardbreak"):
            line.append(Span("\n"))
        elif node.type in ("text", "code_inline"):
            # An entity such as &#10; is decoded after the text was cleaned.
            line.append(Span(clean(node.content).replace("\n", " "), style if node.type == "text" else f"{style} code"))
        elif node.type in ("em", "strong") and _is_code(node, line[-1].text if line else ""):
            line += [Span(node.markup, style), *_inline(node, style), Span(node.markup, style)]
        else:
            line += _inline(node, f"{style} {_EMPHASIS.get(node.type, '')}")
            if node.markup != "autolink" and (address := node.attrs.get("href") or node.attrs.get("src")):
                line.append(Span(f" ({address})", "muted"))
    return line


def _is_code(emphasis: Node, before: str) -> bool:
    """Whether its marks more likely belong to something like __init__, 2**8 + 2**4, or *.py and docs/*.md."""
    inside = "".join(node.content for node in emphasis.walk() if node.type == "text")
    is_glob = emphasis.markup == "*" and (bool(re.match(r"\.\w", inside)) or inside.endswith("/"))
    return emphasis.markup == "__" or is_glob or bool(_OPERAND.search(before[-2:]))


def _table(rows: list[list[Line]], width: int) -> list[Line]:
    widths = [max(2, *map(cells, column)) for column in zip(*rows, strict=True)]
    room = width - 2 * (len(widths) - 1)
    if room < 4 * len(widths):
        return [part for row in rows for part in wrap(join(row), width)]
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    lines: list[Line] = []
    for number, row in enumerate(rows):
        columns = [wrap(cell if number else styled(cell, "bold"), size) for cell, size in zip(row, widths, strict=True)]
        for y in range(max(map(len, columns))):
            parts = [fit(cell[y] if y < len(cell) else [], size) for cell, size in zip(columns, widths, strict=True)]
            lines.append(join(parts, "  "))
        if not number:
            lines.append([Span("  ".join("─" * size for size in widths), "border")])
    return lines
