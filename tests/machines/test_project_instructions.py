from teams_tui.machines.local.project_instructions import INSTRUCTIONS_BYTES, project_instructions
from teams_tui.schema.truncation import size
from tests.support.sandbox import put, sandbox_for


def context(tmp_path, files, cwd="project"):
    return project_instructions(sandbox_for(tmp_path, files=files, cwd=str(tmp_path / cwd)), tmp_path / "home")


def test_instructions_run_from_the_root_down_and_a_long_file_does_not_crowd_out_the_next(tmp_path):
    files = {"AGENTS.md": "TOP " * 50_000, "CLAUDE.md": "SPARE", "web/CLAUDE.md": "INNER", "api/AGENTS.md": "BESIDE"}
    text = context(tmp_path, files, "project/web")
    assert text.index("TOP") < text.index("[cut") < text.index("INNER")
    assert "SPARE" not in text and "BESIDE" not in text
    assert size(text) < INSTRUCTIONS_BYTES + 1000


def test_links_that_lead_outside_the_project_are_not_followed(tmp_path):
    put(tmp_path, {"private/SKILL.md": "---\ndescription: private\n---", "project/.claude/skills/.keep": ""})
    (tmp_path / "project/AGENTS.md").symlink_to(tmp_path / "private/SKILL.md")
    (tmp_path / "project/.claude/skills/a").symlink_to(tmp_path / "private")
    assert context(tmp_path, {}) == ""


def test_skills_are_listed_without_their_bodies_and_the_projects_own_win(tmp_path):
    put(tmp_path / "home/.claude/skills", {"deploy/SKILL.md": "---\ndescription: the user's\n---"})
    put(tmp_path / "home/.agents/skills", {"pdf/SKILL.md": "---\ndescription: >\n  Fill in\n  forms\nname: pdf\n---"})
    text = context(
        tmp_path, {".agents/skills/deploy/SKILL.md": "\ufeff---\r\ndescription: Use: to ship\r\n---\r\nBODY"}
    )
    assert text.splitlines()[-2:] == [
        f"- deploy ({tmp_path}/project/.agents/skills/deploy/SKILL.md): Use: to ship",
        f"- pdf ({tmp_path}/home/.agents/skills/pdf/SKILL.md): Fill in forms",
    ]
    assert "BODY" not in text
