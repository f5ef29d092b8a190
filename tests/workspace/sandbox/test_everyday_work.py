import shutil

import pytest

from tests.support.sandbox import SANDBOXES, git, put, sandbox_for, sh

SERVER_TEST = """
import http.server, multiprocessing, os, pty, threading, urllib.request

def test_a_server(tmp_path):
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(f"http://127.0.0.1:{server.server_port}/README.md").read() == b"hello\\n"

def test_semaphores_and_terminals():
    assert multiprocessing.Lock().acquire() and os.isatty(pty.openpty()[1])
"""
FILES = {
    ".gitignore": ".venv\nuv.lock\n.*_cache\n.hypothesis\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.8"\n',
    "package.json": '{"scripts": {"test": "node -p 6*7"}}',
    "main.c": '#include <stdio.h>\nint main(void) { puts("compiled"); }\n',
    "clean.py": "VALUE = 1\n",
    "test_server.py": SERVER_TEST,
}
WORK = {
    "pytest": ("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q -W error::pytest.PytestCacheWarning", "2 passed"),
    "ruff": ("ruff check clean.py", "All checks passed"),
    "uv": ("uv run python -c 'print(6*7)'", "42"),
    "npm": ("npm test", "42"),
    "cc": ('cc main.c -o "$TMPDIR/main" && "$TMPDIR/main"', "compiled"),
    "git": ("git status && git diff && git log", "First"),
}


@pytest.mark.anyio
@pytest.mark.parametrize("backend", SANDBOXES)
@pytest.mark.parametrize("write", [False, True], ids=["read", "write"])
@pytest.mark.parametrize("program", WORK)
async def test_everyday_commands_work_under_the_defaults(tmp_path, backend, write, program):
    spec = sandbox_for(tmp_path, backend, FILES, write=write)
    put(tmp_path / "home", {".npmrc": "fund=false", ".netrc": "", ".bashrc": ""})
    if not shutil.which(program, path=spec.environment["PATH"]):
        pytest.skip(f"needs {program}")
    if program == "uv" and not write:
        assert (await sh("uv sync --offline", spec, outside=True)).exit_code == 0
    command, expected = WORK[program]
    if (program, backend) == ("pytest", "landlock"):
        assert "not even their own on loopback" in (await sh(command, spec)).refusal.words
        command, expected = f"{command} -k 'not test_a_server'", "1 passed"
    result = await sh(command, spec)
    assert result.exit_code == 0 and expected in result.output, result.output
    assert git(spec.project, "status", "--short") == ""
