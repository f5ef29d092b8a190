"""Changing a file's text while keeping what a model cannot see: line ends, byte-order mark, odd bytes, secrets."""

import codecs
from collections.abc import Collection

from teams_tui.schema.errors import UserError
from teams_tui.tools.support.look_alikes import as_in_file
from teams_tui.workspace.secrets import MASK, secret_spans


def rewritten(data: bytes, content: str, secrets: Collection[str]) -> bytes:
    """`content` in the form of the file that it replaces, whose bytes are `data`."""
    _check_new_text(data, content, secrets)
    new = _with_line_ends_of(data, content) if b"\n" in data else content.encode()
    return codecs.BOM_UTF8 + new.removeprefix(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else new


def edited(data: bytes, old: str, new: str, secrets: Collection[str]) -> tuple[bytes, int]:
    """`data` with the one occurrence of `old` replaced, and the line on which it starts."""
    if not old:
        raise UserError("oldText is empty. Give the passage to replace, or use write for a whole file.")
    _check_new_text(data, new, secrets)
    plain, passage = data.replace(b"\r\n", b"\n"), old.encode().replace(b"\r\n", b"\n")
    if passage not in plain:
        typed = (text.replace("\r\n", "\n") for text in (old, new))
        old, new = as_in_file(plain.decode(errors="replace"), *typed)
        passage = old.encode()
    at = plain.find(passage)
    if at < 0:
        raise UserError(f"oldText is not in the file. {_hint(plain, passage)}")
    line = _line_at(plain, at)
    if (again := plain.find(passage, at + 1)) >= 0:
        raise UserError(
            f"oldText is in the file more than once, first on lines {line} and {_line_at(plain, again)}. "
            "Add surrounding lines to single one out."
        )
    start, end = _offset_in(data, plain, at), _offset_in(data, plain, at + len(passage))
    # Latin-1 keeps offsets in bytes.
    spans = secret_spans(data.decode("latin-1"), [secret.encode().decode("latin-1") for secret in secrets])
    if any(first < start < last or first < end < last for first, last in spans):
        raise UserError("oldText starts or ends inside a masked secret. Edit only the text around it.")
    return data[:start] + _with_line_ends_of(data, new) + data[end:], line


def _check_new_text(data: bytes, text: str, secrets: Collection[str]) -> None:
    if secrets and MASK in text and (MASK.encode() not in data or any(each.encode() in data for each in secrets)):
        raise UserError(
            f"{MASK} stands for a secret that you cannot see, and writing it would lose the real value. "
            "Use edit on the text around it."
        )
    try:
        data.decode()
    except UnicodeDecodeError:
        if not text.isascii() or b"\0" in data:
            raise UserError(
                "The file is not UTF-8, so this change would corrupt it. Keep to ASCII, or convert it first with iconv."
            ) from None


def _with_line_ends_of(data: bytes, text: str) -> bytes:
    plain = text.encode().replace(b"\r\n", b"\n")
    return plain.replace(b"\n", b"\r\n") if 2 * data.count(b"\r\n") > data.count(b"\n") else plain


def _line_at(plain: bytes, at: int) -> int:
    return plain.count(b"\n", 0, at) + 1


def _offset_in(data: bytes, plain: bytes, at: int) -> int:
    """Where an offset into the text with plain line ends lies in the file itself."""
    column = at - (plain.rfind(b"\n", 0, at) + 1)
    rest = data.split(b"\n", _line_at(plain, at) - 1)[-1]
    return len(data) - len(rest) + column


def _hint(plain: bytes, passage: bytes) -> str:
    if MASK.encode() in passage:
        return f"{MASK} stands for a secret; edit only the text around it."
    if "\ufffd".encode() in passage:
        return "The file has bytes that are not UTF-8, shown as \ufffd; edit only the text around them."
    opening = passage.strip().partition(b"\n")[0].strip()
    if opening and (at := plain.find(opening)) >= 0:
        return f"Its first line is on line {_line_at(plain, at)}, but the indentation or a later line differs."
    return "Read the file again and copy the passage exactly, without line numbers."
