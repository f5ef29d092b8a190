"""The user's own editor and shell, in this terminal. Everything here blocks."""

import subprocess
import tempfile
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.programs import trusted_environment

_CHOOSING = ("GIT_EDITOR", "VISUAL", "EDITOR", "TERM")
_NOT_FOUND = 127


def edit_text(context: Context, text: str) -> str:
    """In the editor that git would use for a commit's message."""
    environment = _environment(context)
    git = git_for(context.project).using(**{name: environment[name] for name in _CHOOSING if name in environment})
    with tempfile.TemporaryDirectory(prefix="teams-tui-") as folder:
        (file := Path(folder, "COMMIT_MESSAGES")).write_text(text, encoding="utf-8")
        if _run(git.text("var", "GIT_EDITOR", ok=(0, 1, 128)) or "vi", file, Path(folder), environment):
            raise UserError("The editor failed, so nothing was committed.")
        return file.read_text(encoding="utf-8-sig", errors="replace")


def open_editor(context: Context, folder: Path, file: Path) -> None:
    environment = _environment(context)
    editor = environment.get("VISUAL") or environment.get("EDITOR") or "vi"
    if _run(editor, file, folder, environment) == _NOT_FOUND:
        raise UserError(f"There is no editor `{editor}`. Set EDITOR to yours.")


def open_shell(context: Context, folder: Path) -> None:
    environment = _environment(context)
    print(f"A shell in {folder}. What you change here is kept when you exit.", flush=True)
    _run('exec "${SHELL:-/bin/sh}"', None, folder, environment)


def _environment(context: Context) -> dict[str, str]:
    return trusted_environment(context.environ, context.models.secrets(), context.project)


def _run(command: str, file: Path | None, folder: Path, environment: dict[str, str]) -> int:
    """The command is the user's own shell text. The file's name is passed beside it, as an argument."""
    words = ["/bin/sh", "-c", f'{command} "$@"', "sh", *([str(file)] if file else [])]
    return subprocess.run(words, cwd=folder, env=environment, check=False).returncode
