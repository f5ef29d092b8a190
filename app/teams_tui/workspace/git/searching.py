"""Having git, which reads files on every core, rule out those in which a pattern cannot match."""

import os
import re

from teams_tui.workspace.disk import folders_holding
from teams_tui.workspace.git.command import Git, unpack
from teams_tui.workspace.git.listing import is_in_repository
from teams_tui.workspace.secrets import MASK, is_secret_file

# What PCRE reads otherwise than the `regex` module does, without complaining.
_OTHER_DIALECT = re.compile(r"\{[^\d]|\{\d+[^\d,}]|\\[^\WbBdDsSwWnt]|\[\[|\(\?[^:=!<iP]|\(\*|[^ -~]")
# A pattern is matched against text, with its line ends made plain. Git sees the same only in plain ASCII.
_NOT_PLAIN = r"[\r\x1c-\x1f\x80-\xff]"
_SPECIAL = re.compile(r"[][\\.^$*+?{}()|]")


def may_match(
    git: Git, names: list[str], pattern: str, *, literal: bool, ignore_case: bool, timeout: float
) -> list[str]:
    """Those of `names`, the visible files of git's folder, that must be read."""
    is_text = literal or not _SPECIAL.search(pattern)
    if is_text and pattern.isprintable() and (pattern.isascii() or not ignore_case) and pattern not in MASK:
        query = ["--fixed-strings", "-e", pattern]
    elif not is_text and not _OTHER_DIALECT.search(pattern):
        query = ["--perl-regexp", "-e", f"{_NOT_PLAIN}|(?:{pattern})"]
    else:
        return names
    is_repository = is_in_repository(git.folder)
    where = ["--untracked" if is_repository else "--no-index", "--exclude-standard", "--no-recurse-submodules"]
    options = ["-z", "--name-only", "--no-full-name", "--no-color", *where, *(["--ignore-case"] if ignore_case else [])]
    status, output, _ = git.attempt("grep", *options, *query, timeout=timeout)
    if status not in (0, 1):
        return names
    wanted = set(unpack(output))
    if is_repository:
        if not git.attempt("check-ignore", "--quiet", "--no-index", ".")[0]:
            return names
        # Git passes over these, as it does over nested repositories.
        wanted.update(git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
    nested = tuple(f"{folder}/" for folder in _nested(git, names))
    # Git sees secrets unmasked, so its verdict on their files would tell a caller what they hold.
    return [name for name in names if name in wanted or name.startswith(nested) or is_secret_file(name)]


def _nested(git: Git, names: list[str]) -> list[str]:
    folders = folders_holding(names)
    return [folder for folder in folders if folder and os.path.lexists(f"{git.folder}/{folder}/.git")]
