"""What the system prompt says of the project: its instructions for agents, and the skills on hand."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.truncation import cut, cut_all
from teams_tui.workspace.disk import open_file
from teams_tui.workspace.sandbox.policy import PROJECT_SKILLS, policy_for, real, user_skill_folders
from teams_tui.workspace.secrets import mask

INSTRUCTIONS_BYTES = 32 * KIB
SKILLS_BYTES = 16 * KIB
_DESCRIPTION_BYTES = 500
_HEADER = re.compile(r"---[ \t]*\n(.*?)\n---", re.DOTALL)
# Not read as YAML: descriptions often hold an unquoted colon.
_DESCRIPTION = re.compile(r"^description:[ \t]*(?:[>|][+-]?)?(.*(?:\n(?:[ \t].*|$))*)", re.MULTILINE)
_SKILLS_INTRO = "# Skills\n\nWhen one of these fits your work, read its file first and follow it.\n"


def project_instructions(sandbox: SandboxSpec, home: Path) -> str:
    """Text for the system prompt; empty if there are no instructions and no skills."""
    root, cwd = real(sandbox.root), real(sandbox.cwd)
    folders = [folder for folder in (*reversed(cwd.parents), cwd) if folder.is_relative_to(root)] or [cwd]
    policy = cache(lambda: policy_for(sandbox))

    def is_inside(file: Path) -> bool:
        # A cloned repository could link AGENTS.md to a private key.
        return real(file).is_relative_to(folders[0]) and policy().right(real(file)) != "hidden"

    found = ([folder / name for name in ("AGENTS.md", "CLAUDE.md")] for folder in folders)
    instructions = [file for pair in found for file in [*filter(is_inside, filter(Path.is_file, pair))][:1]]
    in_project = (file for folder in reversed(folders) for name in PROJECT_SKILLS for file in _skills(folder / name))
    skills = [*filter(is_inside, in_project), *(file for each in user_skill_folders(home) for file in _skills(each))]
    return "\n\n".join([*_instructions(instructions, sandbox), *_skill_list(skills, sandbox)])


def _instructions(files: list[Path], sandbox: SandboxSpec) -> Iterator[str]:
    texts = [_read(file, sandbox) for file in files]
    fitted = cut_all(texts, INSTRUCTIONS_BYTES, "\n[cut: read the file for the rest]")
    return (f"# Project instructions from {file}\n\n{text}" for file, text in zip(files, fitted, strict=True) if text)


def _skills(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/SKILL.md"))


def _skill_list(files: list[Path], sandbox: SandboxSpec) -> Iterator[str]:
    lines: dict[str, str] = {}
    for file in files:
        if text := _read(file, sandbox):
            header = _HEADER.match(text)
            found = _DESCRIPTION.search(header[1]) if header else None
            description = cut(" ".join(found[1].split()).strip("\"'") if found else "", _DESCRIPTION_BYTES, "…")
            lines.setdefault(file.parent.name, f"- {file.parent.name} ({file}): {description}")
    if lines:
        yield cut("\n".join([_SKILLS_INTRO, *lines.values()]), SKILLS_BYTES, "\n[cut: there are more skills]")


def _read(path: Path, sandbox: SandboxSpec) -> str:
    try:
        with open_file(real(path)) as file:
            data = file.read(2 * INSTRUCTIONS_BYTES)
    except (OSError, UserError):
        return ""
    return mask(data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"), sandbox.secrets).strip()
