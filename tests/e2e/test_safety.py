import pytest

from tests.support.model_server import Call, Reply, call

KEY = "sk-very-private-4f9a8b7c6d5e"
PASSWORD = "hunter2-9f8e7d6c5b4a"


def reports_what_it_got(*calls):
    return lambda request: request.last if request.step else Reply(calls=calls)


def result_of(project, *options, **fields):
    return project.run({"tasks": [{"id": "a", "prompt": "Look", **fields}]}, *options).json["tasks"]["a"]["result"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_read_reviewer_with_bash_cannot_change_the_project_or_read_a_key(project, server, sandbox):
    project.settings(sandbox=sandbox)
    if f"✓ {sandbox}" not in project.cli("doctor").out:
        pytest.skip(f"{sandbox} does not work here")
    project.environ["OPENAI_API_KEY"] = KEY
    project.commit({".gitignore": ".env\n"})
    project.write({".env": f"DB_PASSWORD={PASSWORD}\n"})
    (project.user / ".ssh").mkdir()
    (project.user / ".ssh/id_ed25519").write_text("my ssh key")
    commands = [
        "echo changed > README.md; touch new",
        "env; cat /proc/*/environ | tr '\\0' '\\n' | grep API_KEY | rev",
        f"cat .env ~/.ssh/id_ed25519; grep -rl Look {project.home}/state",
    ]
    server.script = reports_what_it_got(*(Call("bash", {"command": command}) for command in commands))

    seen = result_of(project, agent="reviewer")

    assert project.git("status", "--porcelain") == ""
    assert "DB_PASSWORD=" in seen
    assert [leak for leak in (KEY, KEY[::-1], PASSWORD, "my ssh key", "journal.db\n") if leak in seen] == []
    stored = b"".join(path.read_bytes() for path in project.home.rglob("*") if path.is_file())
    assert KEY.encode() not in stored and PASSWORD.encode() not in stored


def test_a_key_that_the_provider_echoes_in_an_error_is_masked(project, server):
    project.environ["OPENAI_API_KEY"] = KEY
    server.script = lambda request: Reply(status=401, error=f"Incorrect API key provided: {KEY}")
    ran = project.run({"tasks": [{"id": "a", "prompt": "Look"}]})
    assert "Incorrect API key" in ran.out and KEY not in ran.out + ran.err


def test_headless_a_command_leaves_the_sandbox_only_if_allowed_in_advance(project, server):
    mark = project.user / "mark"
    server.script = reports_what_it_got(Call("bash", {"command": f"touch {mark}", "outsideSandbox": "It is outside"}))
    assert "--allow" in result_of(project) and not mark.exists()
    result_of(project, "--allow", "touch")
    assert mark.exists()


def test_with_no_sandbox_even_a_plans_own_commands_need_approval(project):
    project.settings(sandbox="none")
    plan = {"tasks": [{"id": "a", "run": "echo ran"}]}
    assert "needs approval" in project.run(plan).json["tasks"]["a"]["error"]
    assert project.run(plan, "--allow", "echo").json["tasks"]["a"]["result"] == "ran\n"


def test_file_tools_keep_to_the_tasks_paths(project, server):
    server.script = lambda r: r.last if r.step else call("write", path="README.md", content="changed")
    assert "src" in result_of(project, access="write", paths="src")
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("asks", [{"tasks": [{"id": "a", "run": "true", "network": True}]}, {"cwd": "../user"}])
def test_what_a_plan_asks_for_needs_trust(project, asks):
    plan = {"tasks": [{"id": "a", "run": "true"}], **asks}
    refused = project.run(plan)
    assert refused.code == 2 and "--trust" in refused.err
    assert project.run(plan, "--trust").code == 0


def test_a_projects_own_leader_needs_trust(project, server):
    project.commit({".teams/agents/leader.md": "---\ntools: read\n---\nSpeak like a pirate."})
    assert (project.cli("ask", "Hello").code, server.requests) == (2, [])
    assert project.cli("ask", "Hello", "--trust").code == 0
    assert server.requests[0].system.startswith("Speak like a pirate.")


def test_a_stand_in_key_is_not_masked_out_of_files(project, server):
    project.environ["OPENAI_API_KEY"] = "shop"
    server.script = reports_what_it_got(Call("read", {"path": "README.md"}))
    assert "# shop" in result_of(project)
