import venv
from pathlib import Path

import pytest

from teams_tui.workspace.commands.environment import allowed_environment
from tests.support.sandbox import BACKENDS, in_worktree, put, sandbox_for, sh

HOOK = """
import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "shop" else None
sys.meta_path.append(Finder())
"""


def test_keys_and_sockets_are_left_out_unless_the_user_names_them():
    environ = {"PATH": "/bin", "LC_ALL": "C", "OPENAI_API_KEY": "k", "SSH_AUTH_SOCK": "s", "APP_MODE": "test"}
    assert set(allowed_environment(environ, [])) == {"PATH", "LC_ALL"}
    assert set(allowed_environment(environ, ["APP_*"])) == {"PATH", "LC_ALL", "APP_MODE"}


@pytest.mark.anyio
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("install", ["path file", "import hook", "PYTHONPATH"])
async def test_a_worktree_runs_its_own_code_and_not_the_checkouts(tmp_path, backend, install):
    spec = sandbox_for(tmp_path, backend, {"src/shop/__init__.py": "print('sound')"})
    project, worktree = Path(spec.project), tmp_path / "worktree"
    venv.create(project / ".venv", symlinks=True)
    libraries = next(project.glob(".venv/lib/*/site-packages"))
    put(libraries, {"library.py": ""})
    environment = spec.environment | {"PATH": f"{project}/.venv/bin:/usr/bin:/bin"}
    if install == "path file":
        put(libraries, {"shop.pth": str(project / "src")})
    elif install == "import hook":
        put(libraries, {"shop.pth": "import hook", "hook.py": HOOK.format(str(project / "src/shop/__init__.py"))})
    else:
        environment["PYTHONPATH"] = str(project / "src")
    spec = in_worktree(spec.model_copy(update={"environment": environment}), worktree)
    verify = "python -c 'import library, shop'"

    assert (await sh(verify, spec)).output == "sound\n"
    put(worktree, {"src/shop/__init__.py": "raise ValueError('broken')"})
    assert "ValueError: broken" in (await sh(verify, spec)).output
    assert "No module named 'shop'" in (await sh(f"rm -r src; {verify}", spec, outside=True)).output
