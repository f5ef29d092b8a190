"""Which values are secret, and how they are kept out of text."""

import binascii
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path
from urllib.parse import quote

from teams_tui.schema.limits import MB
from teams_tui.workspace.folder_kinds import made_for

MASK = "[secret masked]"

_SHORTEST = 6
_SHORTEST_LINE = 16
_SECRET_NAME = re.compile(
    r"(KEY|SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(^|_)(PASS|PWD|PW|PAT|SALT|AUTH))(_BASE|_?\d+)?$"
    r"|SECRET_|PASSWORD_|(API_?KEY|(ACCESS|AUTH|API)_TOKEN)_(?!HEADER|NAME|EXPIR|TTL)",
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
_DOTENV = re.compile(r"\.env([._-].*|rc)?|.*\.env|\.dev\.vars(\..*)?|\.flaskenv|\.?secrets", re.IGNORECASE)
_OTHER_SECRET_FILE = re.compile(
    r"\.(npmrc|pypirc|netrc|git-credentials|yarnrc\.yml)|(.*[._-])?(secrets?|credentials?)([._-].*)?\.(json|ya?ml|toml|ini)"
    r"|.*\.(tfvars|pem|key)|service.?account.*\.json|local\.settings\.json|auth\.json|id_(rsa|dsa|ecdsa|ed25519)",
    re.IGNORECASE,
)
_SAMPLE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults?)($|[._-])", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[].*))""")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----(.*?)-----END", re.DOTALL)
_ENCODED = re.compile(r"(?:[A-Za-z0-9+/]{60,76}\r?\n)*[A-Za-z0-9+/]{2,}")
_SECRET_ENDINGS = ("env", "key", "pem", "tfvars", ".json")
_NETRC_PASSWORD = re.compile(r"\b(password)\s+(\S+)")
_WORD = re.compile(r"[A-Za-z_-]+\d?")
_HEADER_TOKEN = re.compile(r"authorization: *\w+ +([\w+/=.-]{8,})", re.IGNORECASE)
_URL_TOKEN = re.compile(r"https?://([\w-]{20,})@")
_FOLDERS_SEARCHED = 5_000


def is_secret_file(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    # A quick test first, since a search asks about every file.
    if not (name.startswith((".", "id_")) or name.endswith(_SECRET_ENDINGS) or "secret" in name or "credent" in name):
        return False
    return bool(_DOTENV.fullmatch(name) or _OTHER_SECRET_FILE.fullmatch(name)) and not _SAMPLE.search(name)


def project_secrets(project: Path, is_tracked: Callable[[str], bool]) -> set[str]:
    """The secret values in a project's files of secrets. Of tracked files only the `.env` kind count. Blocks."""
    secrets: set[str] = set()
    # Nearest first, so that a great tree of data hides none of the usual places.
    folders = [str(project)]
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if len(folders) < _FOLDERS_SEARCHED and not made_for(entry.path, ignored=False):
                        folders.append(entry.path)
                elif is_secret_file(entry.name):
                    counts = _DOTENV.fullmatch(entry.name) or not is_tracked(entry.path)
                    secrets.update(file_secrets(Path(entry.path)) if counts else ())
    return secrets


def newest_secrets(*folders: str) -> set[str]:
    """Those of the `.env` files right in these folders, which the user may have saved just now."""
    secrets: set[str] = set()
    for folder in set(folders):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if is_secret_file(entry.name) and _DOTENV.fullmatch(entry.name):
                    secrets.update(secret for secret in file_secrets(Path(entry.path)) if not is_word(secret))
    return secrets


def is_word(secret: str) -> bool:
    """Whether source code may well use the same for a name."""
    return bool(_WORD.fullmatch(secret))


def secrets_at(path: Path) -> set[str]:
    """Those of a file or folder outside the project."""
    if path.is_dir():
        return project_secrets(path, lambda _: False)
    return file_secrets(path) if is_secret_file(path.name) else set()


def file_secrets(file: Path) -> set[str]:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= MB:
            return secrets_of(file.name, file.read_bytes())
    return set()


def secrets_of(name: str, content: bytes) -> set[str]:
    """The secret values in a `.env` file, or in any other that gives values to names."""
    text = content.decode("utf-8-sig", errors="replace")
    if _DOTENV.fullmatch(name):
        from dotenv.parser import parse_stream

        bindings = parse_stream(StringIO(text))
        return {secret for each in bindings for secret in secrets_in(each.key or "", each.value or "")}
    if name.endswith(".key") and len(words := text.split()) == 1:
        return set(filter(_is_distinctive, words))
    named = [
        (key, quoted + single + bare.partition(" #")[0].strip(" \r,"))
        for key, quoted, single, bare in _ASSIGNMENT.findall(text)
    ]
    named += _NETRC_PASSWORD.findall(text) if "netrc" in name else []
    keys = {
        line for body in _PRIVATE_KEY.findall(text) for line in re.findall(r"[\w+/]{32,}", body.replace("\\n", " "))
    }
    tokens = {*_HEADER_TOKEN.findall(text), *_URL_TOKEN.findall(text)}
    return keys | tokens | url_passwords(text) | {secret for key, value in named for secret in secrets_in(key, value)}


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


def mask_encoded(text: str, secrets: Collection[str]) -> str:
    """`text` without the secrets that it holds in Base64, in hexadecimal or escaped for a URL."""
    if not any(secrets):
        return text
    wanted = re.compile(b"|".join(re.escape(secret.encode(errors="replace")) for secret in secrets if secret))

    def masked(match: re.Match[str]) -> str:
        run = "".join(match[0].split())
        if len(run) < _SHORTEST + 2:
            return match[0]
        readings = [binascii.a2b_base64(f"{run[skip:]}AAA"[: (len(run) - skip + 3) // 4 * 4]) for skip in range(4)]
        with suppress(ValueError):
            readings.append(bytes.fromhex(run))
        return MASK if any(map(wanted.search, readings)) else match[0]

    escaped = {quote(secret, safe="", errors="replace") for secret in secrets}
    return mask(_ENCODED.sub(masked, text), escaped.difference(secrets))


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
