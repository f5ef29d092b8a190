import pytest

from teams_tui.config.home import Home
from teams_tui.config.user_instructions import users_instructions
from teams_tui.machines.local.instructions import INSTRUCTIONS_BYTES, Instructions
from teams_tui.machines.local.skills import skill_list
from teams_tui.schema.truncation import size
from tests.support.model_server import Reply, call
from tests.support.sandbox import put, sandbox_for


def instructions(tmp_path, files, cwd="project", engine="builtin", **changes):
    sandbox = sandbox_for(tmp_path, files=files, cwd=str(tmp_path / cwd), **changes)
    environ = {"HOME": str(tmp_path / "home"), "TEAMS_TUI_HOME": str(tmp_path / "ours")}
    return sandbox, Instructions(sandbox, lambda: users_instructions(Home.locate(environ), environ, engine))


def context(tmp_path, files, cwd="project", **changes):
    sandbox, found = instructions(tmp_path, files, cwd, **changes)
    return found.for_the_start() + skill_list(sandbox, found.guard)


def test_instructions_run_from_the_root_down_and_a_long_file_does_not_crowd_out_the_next(tmp_path):
    files = {"AGENTS.md": "TOP " * 50_000, "CLAUDE.md": "BOTH", "web/CLAUDE.md": "INNER", "api/AGENTS.md": "BESIDE"}
    files |= {".claude/CLAUDE.md": "DOTTED", "CLAUDE.local.md": "LOCAL"}
    text = context(tmp_path, files, "project/web")
    places = [text.index(word) for word in ("TOP", "[cut", "BOTH", "DOTTED", "LOCAL", "INNER")]
    assert places == sorted(places) and "BESIDE" not in text
    assert size(text) < INSTRUCTIONS_BYTES + 2000


SHARED = "## Tests\n\n```sh\n# all of them\nmake test\n```\n"


@pytest.mark.parametrize(
    "other",
    ["@AGENTS.md\n\nOWN", f"\ufeff# CLAUDE.md\n\nOWN\n\n{SHARED}".replace("\n", "\r\n")],
    ids=["import", "copy"],
)
def test_what_both_files_say_is_given_once(tmp_path, other):
    text = context(tmp_path, {"AGENTS.md": f"# AGENTS.md\n\n{SHARED}", "CLAUDE.md": other})
    assert (text.count("make test"), text.count("```"), text.count("OWN")) == (1, 2, 1)


def test_imports_are_followed_from_their_own_folder_but_not_in_code_nor_for_ever(tmp_path):
    files = {
        "CLAUDE.md": "See @docs/a\\ b.md, mail me@no.md.\n`@no.md`\n```\n@no.md\n```\n(@docs/1.md)",
        "docs/a b.md": "SPACED @../CLAUDE.md",
        "no.md": "UNWANTED",
        **{f"docs/{depth}.md": f"DEPTH{depth} @{depth + 1}.md" for depth in range(1, 8)},
    }
    text = context(tmp_path, files)
    assert text.count("SPACED") == text.count("mail me") == text.count("DEPTH5") == 1
    assert "UNWANTED" not in text and "DEPTH6" not in text


def test_a_projects_import_or_link_brings_nothing_from_outside_it_and_no_secret_file(tmp_path):
    put(tmp_path, {"private/SKILL.md": "---\ndescription: PRIVATE\n---", "home/diary.md": "PRIVATE"})
    put(tmp_path / "project", {".claude/skills/.keep": "", ".env": "PRIVATE", "deploy.pem": "PRIVATE"})
    links = {
        "AGENTS.md": "../private/SKILL.md",
        "out": "../private",
        "rules.md": ".env",
        ".claude/skills/a": "../../out",
    }
    for name, target in links.items():
        (tmp_path / "project" / name).symlink_to(target)
    names = ["../private/SKILL.md", tmp_path / "private/SKILL.md", "~/diary.md", "out/SKILL.md", ".env", "rules.md"]
    text = context(tmp_path, {"CLAUDE.md": " ".join(f"@{name}" for name in [*names, "deploy.pem", ".git/config"])})
    assert text.count("# Project instructions") == 1 and "PRIVATE" not in text


def test_the_users_first_global_file_comes_first_with_its_imports_but_never_a_login(tmp_path):
    users = {".claude/CLAUDE.md": "MINE @more.md @~/notes.txt @settings.json", ".claude/more.md": "MORE"}
    put(tmp_path / "home", users | {"notes.txt": "NOTES", ".claude/settings.json": "LOGIN", ".codex/AGENTS.md": "NEXT"})
    text = context(tmp_path, {"AGENTS.md": "THEIRS"})
    assert text.index("MINE") < text.index("MORE") < text.index("NOTES") < text.index("THEIRS")
    assert "LOGIN" not in text and "NEXT" not in text


def test_a_folders_instructions_come_once_and_a_dependencys_never(tmp_path):
    files = {"api/AGENTS.md": "SAME", "api/v1/CLAUDE.md": "DEEP", "web/AGENTS.md": "SAME", "db/AGENTS.md": "MINE"}
    _, found = instructions(tmp_path, files | {"node_modules/x/AGENTS.md": "FOREIGN"}, write=True, paths=("db",))
    assert "MINE" in found.for_the_start()

    def at(name):
        return found.for_places([tmp_path / "project" / name])

    text = at("api/v1/new.py")
    assert "work in api/ from" in text and text.index("SAME") < text.index("DEEP")
    assert at("api/v1/other.py") == at("db/a.sql") == at("node_modules/x/a.js") == at("../home") == ""
    assert "SAME" in at("web")


def test_a_folders_instructions_come_with_a_command_that_names_it_and_again_after_a_compaction(project, server):
    project.commit({"api/AGENTS.md": "No tabs here."})
    full = Reply(status=400, error="maximum context length exceeded", error_code="context_length_exceeded")
    replies = [call("bash", command="cd api && true"), call("ls", path="api"), full, call("ls", path="api"), "Done"]
    server.script = lambda request: replies.pop(0) if request.tools else "Notes"
    assert project.run({"tasks": [{"id": "a", "prompt": "Look"}]}).code == 0
    told = ["No tabs here." in request.last for request in server.requests if request.tools]
    assert told == [False, True, False, False, True]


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
