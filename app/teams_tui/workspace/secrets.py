"""Which values are secret, and how they are kept out of text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path

from teams_tui.schema.limits import MB
from teams_tui.workspace.listing import ignored_files

MASK = "[secret masked]"

_SHORTEST = 6
_SHORTEST_LINE = 16
_SECRET_NAME = re.compile(
    r"(KEY|SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(^|_)(PASS|PWD|PW|PAT|SALT|AUTH))(_BASE|_?\d+)?$"
    r"|SECRET_|PASSWORD_",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{20,}")
# Masking these would garble the source files that use the same words.
_ORDINARY = re.compile(
    r"\d{,7}|(\.{,2}|~)(/[a-z_.-]+)+|https?://[^?@]*|\$\{?\w+\}?|your[-_ ].*|x+|password|secret|postgres(ql)?|mariadb"
    r"|change[-_]?(me|it)|example|default|enabled|disabled|required|development|production|localhost|testing|ollama",
    re.IGNORECASE,
)


def project_secrets(project: str | Path) -> set[str]:
    """The secret values in the project's git-ignored `.env*` files. Blocks."""
    from dotenv.parser import parse_stream

    secrets: set[str] = set()
    for file in ignored_files(Path(project)):
        with suppress(OSError):
            if file.name.startswith(".env") and file.is_file() and file.stat().st_size <= MB:
                for binding in parse_stream(StringIO(file.read_text("utf-8-sig", errors="replace"))):
                    secrets.update(secrets_in(binding.key or "", binding.value or ""))
    return secrets


def secrets_in(name: str, value: str) -> set[str]:
    """What is secret in one variable: all of it, the password in its URL, or its random-looking parts."""
    found = url_passwords(value)
    if _SECRET_NAME.search(name) and not _ORDINARY.fullmatch(value):
        found.add(value)
    else:
        found.update(word for word in _LONG_WORD.findall(value) if not word.isalpha() and not word.isdigit())
    return set(filter(_is_distinctive, found))


def url_passwords(text: str) -> set[str]:
    return set(filter(_is_distinctive, _URL_PASSWORD.findall(text)))


def _is_distinctive(value: str) -> bool:
    return len(value) >= _SHORTEST and not _ORDINARY.fullmatch(value)


def mask(text: str, secrets: Iterable[str], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with each secret replaced, including one that only partly lies in that range."""
    end = len(text) if end is None else end
    pieces = []
    for first, last in sorted(secret_spans(text, secrets)):
        if last > start and first < end:
            pieces += [text[start:first], MASK]
            start = last
    return "".join([*pieces, text[start:end]])


def secret_spans(text: str, secrets: Iterable[str]) -> Iterator[tuple[int, int]]:
    for secret in secrets:
        # A key of several lines is found line by line, since tools number, indent and excerpt them.
        lines = [line for line in map(str.strip, secret.splitlines()) if len(line) >= _SHORTEST_LINE]
        for part in filter(None, lines or [secret]):
            first = text.find(part)
            while first >= 0:
                yield first, first + len(part)
                first = text.find(part, first + len(part))


def margin(secrets: Iterable[str]) -> int:
    """How many bytes to keep beyond a cut, so that `mask` can recognise a secret that straddles it."""
    return max((len(secret.encode(errors="replace")) for secret in secrets), default=0)
