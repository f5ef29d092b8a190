"""The real agent programs that `.ci/install-engines` installs, pointed at the scripted model."""

import json
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest

from teams_tui.config.context import Context
from teams_tui.engines.builtin.children import Children
from teams_tui.engines.external.programs import PROGRAMS
from teams_tui.rules.session_result import result
from teams_tui.schema.commands.user import StartPlan
from teams_tui.schema.events.session import Launched
from teams_tui.session.session import open_local_session
from tests.support.model_server import Call, Reply
from tests.support.model_server.server import KEY

BIN = Path(os.environ.get("TEAMS_TUI_TEST_ENGINES") or Path(__file__).parents[2] / ".engines") / "bin"
MODELS = {
    "builtin": "openai/m",
    "pi": "mock/m1",
    "claude": "claude-sonnet-4-5",
    # A made-up name would be given simpler tools than any real model is.
    "codex": "gpt-6.2-sol",
    "opencode": "mock/m1",
    "gemini": "gemini-2.5-pro",
}
ON_GEMINI = {"web_fetch": "fetch_url", "ask_user": "ask_the_user"}
PLAIN_AGENT = [sys.executable, str(Path(__file__).with_name("plain_agent.py"))]

_CODEX = """\
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{plugins = false, apps = false}}
model_providers.mock = {{name = "mock", base_url = "{url}/v1", wire_api = "responses", env_key = "MOCK_KEY"}}
"""


def engines(*names):
    """Parameters for a test, by default every engine. Those that are not installed are skipped by name."""
    return [pytest.param(name, marks=needs(name)) for name in names or MODELS]


def needs(name):
    missing = name in PROGRAMS and not (BIN / PROGRAMS[name].command[0]).exists()
    return pytest.mark.skipif(missing, reason=f"{name} is not installed: run .ci/install-engines {name}")


def set_up_programs(project):
    """Give each program the settings of a user of the scripted model who lets it do as it likes."""
    url = project.server.url
    cost = {"input": 3, "output": 15}
    pi = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY}
    pi["models"] = [{"id": "m1", "reasoning": True, "cost": {**cost, "cacheRead": 0, "cacheWrite": 0}}]
    pi["models"][0]["input"] = ["text", "image"]
    opencode = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": KEY}}
    opencode["models"] = {"m1": {"reasoning": True, "limit": {"context": 128000, "output": 4096}, "cost": cost}}
    opencode["models"]["m1"]["modalities"] = {"input": ["text", "image"], "output": ["text"]}
    files = {
        ".pi/agent/models.json": {"providers": {"mock": pi}},
        ".claude/settings.json": {
            "permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Edit", "WebSearch"]}
        },
        ".codex/config.toml": _CODEX.format(url=url),
        ".config/opencode/opencode.json": {
            "$schema": "https://opencode.ai/config.json",
            "permission": {"bash": "allow", "edit": "allow"},
            "enabled_providers": ["mock"],
            "provider": {"mock": opencode},
        },
        ".gemini/settings.json": {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False, "allowed": ["run_shell_command", "write_file", "google_web_search"]},
        },
    }
    for name, content in files.items():
        (project.user / name).parent.mkdir(parents=True, exist_ok=True)
        (project.user / name).write_text(content if isinstance(content, str) else json.dumps(content))
    quiet = ["PI_OFFLINE", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "NO_BROWSER", "npm_config_offline"]
    quiet += [f"OPENCODE_DISABLE_{name}" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")]
    project.environ |= {
        **dict.fromkeys([*quiet, "GEMINI_FORCE_FILE_STORAGE"], "true"),
        **project.server.environ("anthropic"),
        **project.server.environ("gemini"),
        "PATH": f"{BIN}{os.pathsep}{project.environ['PATH']}",
        "MOCK_KEY": KEY,
        # Whatever a program still tries to fetch is turned away on loopback.
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1",
    }


def on(engine):
    """The fields that put a task or member on `engine`."""
    return {"engine": engine, "model": MODELS[engine]}


def use(request, name, /, **arguments):
    """A reply that calls one of our tools by whatever name the program has shown to its model."""
    either = f"({name}|{ON_GEMINI.get(name, name)})"
    shown = [tool for tool in request.tools if re.fullmatch(rf"(mcp__team(__|\.)|(mcp_)?team_)?{either}", tool)]
    assert shown, f"{name} is not among {request.tools}"
    return Reply(calls=[Call(shown[0], arguments)])


def has_tool(request, name):
    return any(re.search(rf"(^|[_.]){name}$", tool) for tool in request.tools)


def script(server, answer):
    """Have `answer` reply to the agents' own requests, and not to the programs' requests for a title."""
    asked = []

    def reply(request):
        if not request.tools or (request.body.get("text") or {}).get("format"):
            return Reply('{"title": "Work"}', input_tokens=0, output_tokens=0)
        asked.append(request)
        return answer(request)

    server.script = reply
    return asked


@asynccontextmanager
async def live(project, folder="session"):
    """A session in this process, with a user at hand."""
    (folder := project.home / "state" / folder).mkdir(parents=True, exist_ok=True)
    with Children(project.environ) as children:
        async with open_local_session(
            Context.load(project.root, project.environ), children, folder, kind="run"
        ) as session:
            session.launch(Launched(attended=True))
            yield session


async def until(session, condition):
    with anyio.fail_after(150):
        await session.core.until(condition)


async def start_task(session, **fields):
    """Start a run of one task, and return the task."""
    run = await session.send(StartPlan(plan={"tasks": [{"id": "a", "prompt": "Count the crates", **fields}]}))
    return session.state.jobs[run].tasks["a"]


async def result_of(session):
    """What `run --json` would print, once everything has ended."""
    await until(session, lambda: session.is_done)
    return result(session.state)


async def run_task(project, **fields):
    async with live(project) as session:
        await start_task(session, **fields)
        return (await result_of(session))["tasks"]["a"]
