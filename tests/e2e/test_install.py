"""The product as users install it: outside the checkout, with only its declared dependencies."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.test_runs import BUG, REVIEW_FIX_VERIFY, review_fix_verify

CHECKOUT = Path(__file__).parents[2]
pytestmark = [pytest.mark.skipif(not shutil.which("uv"), reason="needs uv"), pytest.mark.timeout(400)]


def run(*words, **options):
    ran = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def wheel(folder):
    # Built from the source distribution, as a package index would.
    run("uv", "build", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the files as they are now, committed or not."""
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "--git-dir", folder)
    run("git", "init", "--bare", folder)
    run(*git, "--work-tree", CHECKOUT, "add", "-A")
    run(*git, "--work-tree", CHECKOUT, "commit", "--no-gpg-sign", "-m", "All")
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_fixes_a_file_in_a_project_with_its_own_app_and_yaml(project, server, tmp_path, source):
    environment = tmp_path / "installed"
    run("uv", "venv", "--python", sys.executable, environment)
    run("uv", "pip", "install", "--python", environment, source(tmp_path / "source"), cwd=tmp_path)
    trap = "raise SystemExit('imported from the project')\n"
    project.commit({**BUG, "app/__init__.py": trap, "yaml.py": trap, "agents/worker.md": "Not an agent of ours"})
    server.script = review_fix_verify
    command = environment / "bin/teams-tui"

    ran = project.cli("run", project.plan(REVIEW_FIX_VERIFY), "--json", executable=command)

    assert ran.json["tasks"]["verify"]["result"] == "It holds."
    assert "bool(token)" in project.read("src/auth.py")
    sources = [agent["source"] for agent in project.cli("agents", "--json", executable=command).json["agents"]]
    assert len(sources) == 5 and all(str(environment) in each for each in sources)
    assert len(list(environment.rglob("teams_tui/bundled/themes/*.yaml"))) >= 4
