"""Whether a program can run, and who pays for it."""

import json

import pytest

from teams_tui.config.context import Context
from teams_tui.engines.external.programs import Program

KEYS = {"ANTHROPIC_API_KEY": "a", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "GEMINI_API_KEY": "g", "OTHER": "o"}


@pytest.fixture
def program(tmp_path):
    def make(name, files, environ=KEYS, project="shop"):
        for file in ("claude-agent-acp", "codex-acp", "gemini", "opencode", "pi"):
            (tmp_path / file).touch(mode=0o755)
        for file, text in files.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(text)
        places = dict.fromkeys(("HOME", "PATH", "TEAMS_TUI_HOME"), str(tmp_path))
        return Program(name, Context.load(tmp_path / project, places | environ))

    return make


@pytest.mark.parametrize(
    ("name", "login"),
    [
        ("claude", {".claude/.credentials.json": '{"claudeAiOauth": {}}'}),
        ("claude", {".claude.json": '{"oauthAccount": {}}'}),
        ("codex", {".codex/auth.json": '{"tokens": {"refresh_token": "r"}}'}),
        ("gemini", {".gemini/settings.json": '{"security": {"auth": {"selectedType": "oauth-personal"}}}'}),
        ("opencode", {".local/share/opencode/auth.json": '{"openai": {"type": "oauth"}}'}),
        ("pi", {".pi/agent/auth.json": '{"anthropic": {"type": "oauth"}}'}),
    ],
)
def test_a_subscriber_inherits_no_key_nor_the_address_that_went_with_it(program, name, login):
    found = program(name, login)
    assert KEYS.keys() & found.environment({}) == {"OTHER"}
    assert (found.lack(), found.payer()) == (None, f"your {name} login")


def test_a_subscriber_can_pass_a_key_on_purpose(program):
    settings = "engines: {claude: {passEnv: ANTHROPIC_API_KEY}}"
    found = program("claude", {".claude.json": '{"oauthAccount": {}}', "settings.yaml": settings})
    assert KEYS.keys() & found.environment({}) == {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OTHER"}
    assert found.payer() == "ANTHROPIC_API_KEY"


def test_without_a_subscription_the_key_pays_and_is_named(program):
    found = program("claude", {})
    assert (found.lack(), found.payer(), found.environment({})["ANTHROPIC_API_KEY"]) == (None, "ANTHROPIC_API_KEY", "a")


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("claude", "claude-agent-acp --cli auth login"),
        ("codex", "codex-acp cli login"),
        ("gemini", "set GEMINI_API_KEY"),
        ("pi", "/login"),
    ],
)
def test_a_logged_out_program_is_told_how_to_log_in(program, name, fix):
    assert fix in program(name, {".pi/agent/auth.json": "{}"}, {"ANTHROPIC_API_KEY": ""}).lack()


def test_an_entry_in_the_settings_is_taken_to_supply_credentials(program):
    assert program("codex", {"settings.yaml": "engines: {codex: {env: {A: b}}}"}, {}).lack() is None


def test_passing_on_a_key_that_is_not_set_is_no_login(program):
    assert "not logged in" in program("codex", {"settings.yaml": "engines: {codex: {passEnv: OPENAI_API_KEY}}"}).lack()


def gemini_with(method):
    return {".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": method}}})}


@pytest.mark.parametrize(
    ("name", "files", "variables", "passed", "payer"),
    [
        ("codex", {}, "OPENAI_API_KEY", "", "OPENAI_API_KEY"),
        ("codex", {}, "OPENAI_API_KEY CODEX_API_KEY", "", "CODEX_API_KEY"),
        ("codex", {".codex/auth.json": '{"OPENAI_API_KEY": "stored"}'}, "OPENAI_API_KEY", "", "your codex login"),
        ("codex", {".codex/config.toml": 'model_provider = "azure"'}, "OPENAI_API_KEY", "OPENAI_API_KEY", "azure"),
        ("gemini", gemini_with("oauth-personal"), "GEMINI_API_KEY GOOGLE_API_KEY", "GOOGLE_API_KEY", "gemini login"),
        ("gemini", gemini_with("vertex-ai"), "GEMINI_API_KEY", "", "Google Cloud"),
        ("gemini", {}, "GEMINI_API_KEY GOOGLE_API_KEY", "", "GEMINI_API_KEY"),
        ("claude", {}, "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN", "", "ANTHROPIC_AUTH_TOKEN"),
        ("claude", {}, "ANTHROPIC_API_KEY CLAUDE_CODE_USE_BEDROCK", "", "Bedrock"),
    ],
)
def test_the_payer_is_the_one_that_the_program_prefers(program, name, files, variables, passed, payer):
    settings = {"settings.yaml": f"engines: {{{name}: {{passEnv: {passed}}}}}"} if passed else {}
    found = program(name, files | settings, dict.fromkeys(variables.split(), "1"))
    assert found.lack() is None and payer in found.payer()


def test_a_signed_in_gemini_is_warned_that_a_personal_account_does_not_work(program):
    assert "passEnv" in program("gemini", gemini_with("oauth-personal")).caveat()
    assert program("gemini", gemini_with("gemini-api-key")).caveat() is None


def test_a_program_that_agents_could_change_is_not_run(program):
    assert "lies in this project" in program("pi", {}, project=".").lack()


def test_a_known_program_finds_nothing_of_the_projects_on_its_path(program, tmp_path):
    found = program("pi", {}, {"PATH": f"{tmp_path}/shop/.venv/bin:.:{tmp_path}"})
    assert found.environment({})["PATH"] == str(tmp_path)
