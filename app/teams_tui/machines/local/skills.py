"""What the system prompt says of the skills on hand. Everything here blocks."""

import re
from pathlib import Path

from teams_tui.machines.local.instruction_files import FileGuard, read_instructions
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.truncation import cut
from teams_tui.workspace.sandbox.policy import PROJECT_SKILLS, home_of, user_skill_folders

SKILLS_BYTES = 16 * KIB
_DESCRIPTION_BYTES = 500
_HEADER = re.compile(r"---[ \t]*\n(.*?)\n---", re.DOTALL)
# Not read as YAML: descriptions often hold an unquoted colon.
_DESCRIPTION = re.compile(r"^description:[ \t]*(?:[>|][+-]?)?(.*(?:\n(?:[ \t].*|$))*)", re.MULTILINE)
_SKILLS_INTRO = "# Skills\n\nWhen one of these fits your work, read its file first and follow it.\n"


def skill_list(sandbox: SandboxSpec, guard: FileGuard) -> str:
    """Empty if there are none."""
    folders = reversed(guard.folders_down_to(guard.cwd))
    in_project = (file for folder in folders for name in PROJECT_SKILLS for file in _skills(folder / name))
    users = (file for folder in user_skill_folders(home_of(sandbox)) for file in _skills(folder))
    lines: dict[str, str] = {}
    for file in (*filter(guard.is_the_projects, in_project), *users):
        if text := read_instructions(file, sandbox.secrets):
            header = _HEADER.match(text)
            found = _DESCRIPTION.search(header[1]) if header else None
            description = cut(" ".join(found[1].split()).strip("\"'") if found else "", _DESCRIPTION_BYTES, "…")
            lines.setdefault(file.parent.name, f"- {file.parent.name} ({file}): {description}")
    if not lines:
        return ""
    return cut("\n".join([_SKILLS_INTRO, *lines.values()]), SKILLS_BYTES, "\n[cut: there are more skills]")


def _skills(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/SKILL.md"))
