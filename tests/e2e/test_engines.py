"""Outside programs, from the command line."""

import shutil
import threading
from pathlib import Path

import pytest

from tests.support.model_server import Reply
from tests.support.programs import MODELS, engines, has_tool, needs, on, script, set_up_programs, use
from tests.support.project import eventually


@needs("pi")
@needs("claude")
def test_a_team_of_three_engines_holds_a_vote(project, server):
    choices = {"ada": "postgres", "bo": "postgres", "cy": "sqlite"}

    def answer(request):
        me = next(id for id in choices if f"You are {id}, one member" in request.system)
        made = " ".join(call.name for message in request.messages for call in message.calls)
        if "=== REPORT ===" in request.last:
            return "Postgres it is."
        if me == "bo" and "team_claim" not in made:
            return use(request, "team_claim", resource="db")
        if me == "bo" and "team_vote_open" not in made:
            return use(request, "team_vote_open", pollId="db", initiatorVotes=True)
        if me == "bo" and "team_broadcast" not in made:
            return use(request, "team_broadcast", body="Vote now, please.")
        if "Vote now, please." not in request.text:
            return use(request, "team_wait")
        if "team_vote_cast" not in made:
            return use(request, "team_vote_cast", pollId="db", choice=choices[me])
        if me == "bo" and "can be closed" in request.text and "team_vote_close" not in made:
            return use(request, "team_vote_close", pollId="db")
        if "POLL_CLOSED" in request.text:
            return use(request, "team_finish", summary=request.text.partition("POLL_CLOSED")[2][:200])
        return use(request, "team_wait")

    set_up_programs(project)
    script(server, answer)
    members = [{"id": id, **on(engine)} for id, engine in zip(choices, ["builtin", "pi", "claude"], strict=True)]

    ran = project.run({"objective": "Choose a database", "members": members, "reporterId": "cy"})

    assert (ran.code, ran.json["settlement"], ran.json["report"]) == (0, "completed", "Postgres it is."), ran.err
    for member in ran.json["members"].values():
        assert "postgres" in member["summary"] and "sqlite" in member["summary"]
    assert not project.alive()


@pytest.mark.parametrize("engine", engines("pi", "claude", "codex", "opencode", "gemini"))
def test_a_leader_on_a_program_waits_for_its_run_and_the_users_settings_stay_as_they_are(project, server, engine):
    def answer(request):
        if not has_tool(request, "teammate_run"):
            return "Twelve crates."
        if not request.step:
            return use(request, "teammate_run", tasks=[{"id": "a", "prompt": "Count"}], background=False)
        return "It counted twelve." if "Twelve crates." in request.last else "I heard nothing."

    set_up_programs(project)
    settings = {file: file.read_bytes() for file in project.user.rglob("*") if file.is_file()}
    asked = script(server, answer)

    ran = project.cli("ask", "/count the crates", "--engine", engine, "--model", MODELS[engine], "--json")

    assert (ran.code, ran.json["answer"]) == (0, "It counted twelve."), ran.err
    assert "/count the crates" in asked[0].text and engine in asked[0].system.partition("Engines: builtin")[2]
    assert {file: file.read_bytes() for file in settings} == settings
    assert project.git("status", "--porcelain", "--ignored") == ""
    assert not project.alive()


@pytest.mark.parametrize("engine", engines("pi", "claude"))
def test_a_killed_session_leaves_no_program_behind_and_resumes(project, server, engine):
    set_up_programs(project)
    asked = script(server, lambda request: Reply("Thinking", hold=threading.Event()))
    app = project.start("run", project.plan({"tasks": [{"id": "a", "prompt": "Count the crates", **on(engine)}]}))
    eventually(lambda: asked, 150)
    tokens = {each.environ().get("TEAMS_TUI_TOKEN") for each in project.alive()} - {None}
    assert not [each for each in project.alive() for token in tokens if token in " ".join(each.info["cmdline"])]
    app.kill()
    eventually(lambda: not project.alive())

    script(server, lambda request: "Twelve." if "Count the crates" in request.text else "Count what?")
    assert project.cli("resume", "--json").json["tasks"]["a"]["result"] == "Twelve."


def test_a_missing_or_logged_out_program_is_explained_before_anything_starts(project, server):
    (folder := project.scratch / "bin").mkdir()
    (folder / "git").symlink_to(Path(shutil.which("git")))
    (folder / "codex-acp").touch(mode=0o755)
    project.environ["PATH"] = str(folder)
    del project.environ["OPENAI_API_KEY"]
    fixes = {"claude": "npm install -g @agentclientprotocol/claude-agent-acp", "codex": "codex-acp cli login"}
    for engine, fix in fixes.items():
        ran = project.run({"tasks": [{"id": "a", "prompt": "Go"}, {"id": "b", "prompt": "Go", "engine": engine}]})
        assert (ran.code, server.requests) == (2, []) and fix in ran.err
    doctor = project.cli("doctor").out
    assert all(fix in doctor for fix in fixes.values())
