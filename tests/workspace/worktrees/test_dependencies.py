import subprocess
import venv

import pytest

from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.worktrees import dependencies
from tests.support.git import files_in, git, put
from tests.support.sandbox import sandbox_for, sh

MODULES = {"node_modules/old/package.json": "1", "node_modules/old/a.js": "1", "node_modules/gone/package.json": "1"}


@pytest.fixture(params=["copy", "overlay"])
def may_mount(request, tmp_path, monkeypatch):
    if request.param == "overlay" and not overlays.work_in(tmp_path):
        pytest.skip("needs bubblewrap 0.10")
    monkeypatch.setattr(dependencies, "_WORTH_MOUNTING", (0, 0))
    return request.param == "overlay"


def inside(tree, root, tmp_path, **changes):
    mounted = tuple(tree.dependencies.overlays(tree.start.dependencies))
    place = {"project": str(root), "root": str(tree.path), "cwd": str(tree.path), "overlays": mounted, "write": True}
    return sandbox_for(tmp_path / "beside", "bubblewrap" if mounted else "none", **place | changes)


def keep(tree, install):
    return tree.dependencies.keep_install([*tree.start.dependencies, *tree.survey().dependencies], install)


@pytest.mark.anyio
async def test_writes_to_dependencies_are_private_in_no_diff_and_handed_on(root, base, worktree, may_mount, tmp_path):
    put(root, MODULES)
    before, tree = files_in(root), worktree(base, may_mount=may_mount)
    command = (
        "cd node_modules; cat old/a.js; echo 2 >old/a.js; rm -r gone; mkdir new .vite; touch new/package.json .vite/x"
    )
    assert (await sh(command, inside(tree, root, tmp_path))).output == "1"
    assert files_in(root) == before and not tree.has_unsaved() and git(tree.path, "status", "--short") == ""
    assert keep(tree, tmp_path / "install") == {"node_modules": ["new"]}

    later = worktree(base, "later", installs=[tmp_path / "install"], may_mount=may_mount)

    expected = {"old/package.json": b"1", "old/a.js": b"2\n", "new/package.json": b""}
    assert {name: file[0] for name, file in files_in(later.path / "node_modules").items()} == expected
    assert not (later.path / "node_modules/gone").exists() and keep(later, tmp_path / "second") == {}


@pytest.mark.anyio
async def test_a_test_runners_scratch_files_are_no_install(root, base, worktree, may_mount, tmp_path):
    put(root, MODULES)
    tree = worktree(base, may_mount=may_mount)
    await sh("mkdir node_modules/.vite-temp; touch node_modules/.vite-temp/x", inside(tree, root, tmp_path))
    assert keep(tree, tmp_path / "install") == {} and not (tmp_path / "install").exists()


@pytest.mark.anyio
async def test_a_command_outside_the_sandbox_finds_what_commands_inside_wrote(
    root, base, worktree, may_mount, tmp_path
):
    put(root, MODULES)
    spec = inside(worktree(base, may_mount=may_mount), root, tmp_path)
    await sh("echo 2 >node_modules/old/a.js", spec)
    assert (await sh("cat node_modules/old/*; echo 3 >node_modules/old/a.js", spec, outside=True)).output == "2\n1"
    assert (await sh("cat node_modules/old/a.js", spec)).output == "3\n"


def test_what_two_tasks_installed_comes_together(root, base, worktree, tmp_path):
    put(root, MODULES)
    for name in ("left", "right"):
        put(
            (tree := worktree(base, name)).path,
            {f"node_modules/{name}/package.json": "", f"{name}/node_modules/x/y": ""},
        )
        keep(tree, tmp_path / name)
    last = worktree(base, installs=[tmp_path / "left", tmp_path / "right"])
    assert {path.name for path in (last.path / "node_modules").iterdir()} == {"old", "gone", "left", "right"}
    assert (last.path / "right/node_modules/x/y").exists()


@pytest.mark.anyio
async def test_an_environment_runs_the_worktrees_code_by_any_way_in(root, snapshot, worktree, may_mount, tmp_path):
    venv.create(root / ".venv", symlinks=True)
    put(root, {"src/shop.py": "print('the checkout')"})
    put(next(root.glob(".venv/lib/*/site-packages")), {"shop.pth": f"{root}/src"})
    put(root, {".venv/bin/shop": f"#!{root}/.venv/bin/python\nimport shop, sys; print(sys.prefix)"})
    (root / ".venv/bin/shop").chmod(0o755)
    tree = worktree(snapshot(), may_mount=may_mount)
    put(tree.path, {"src/shop.py": "print('the worktree')"})
    result = await sh("shop; .venv/bin/python -I -c 'import shop'", inside(tree, root, tmp_path))
    assert result.output == f"the worktree\n{tree.path}/.venv\nthe worktree\n"
    assert subprocess.check_output([root / ".venv/bin/python", "-c", "import shop"]) == b"the checkout\n"


def test_an_install_cannot_make_us_write_through_a_link(root, base, worktree, tmp_path):
    put(root, MODULES)
    (tmp_path / "elsewhere").mkdir()
    first, second = worktree(base, "first"), worktree(base, "second")
    put(first.path, {"node_modules/trap": tmp_path / "elsewhere"})
    put(second.path, {"node_modules/trap/planted": ""})
    for tree in (first, second):
        keep(tree, tmp_path / tree.path.name)
    worktree(base, installs=[tmp_path / "first", tmp_path / "second"])
    assert files_in(tmp_path / "elsewhere") == {}
