"""The environment that commands get."""

import os
import shlex
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.commands.caches import JVM_BUILDS, cache_variables
from teams_tui.workspace.commands.unsandboxed_path import outside_path

SHIMS = Path(__file__).resolve().with_name("shims")

_ALLOWED = """
    PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS XDG_CACHE_HOME
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NIX_SSL_CERT_FILE
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    VIRTUAL_ENV PYTHONPATH PYENV_ROOT PYENV_VERSION CONDA_PREFIX CONDA_DEFAULT_ENV UV_PYTHON UV_PYTHON_INSTALL_DIR
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_CERT UV_INDEX_URL UV_DEFAULT_INDEX UV_NATIVE_TLS
    NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL NPM_CONFIG_REGISTRY npm_config_registry
    COREPACK_HOME COREPACK_NPM_REGISTRY MISE_DATA_DIR GRADLE_USER_HOME PLAYWRIGHT_BROWSERS_PATH
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH GOROOT GOFLAGS GOPROXY GOMODCACHE GOTOOLCHAIN
    JAVA_HOME MAVEN_HOME GRADLE_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR
    CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
""".split()  # noqa: SIM905 (a name a line would fill two screens)

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")

_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "npm_config_update_notifier": "false",
    # Output keeps its order, and what was printed before a timeout is not lost.
    "PYTHONUNBUFFERED": "1",
    # Python would trust stale bytecode after two edits of the same size within one second.
    "PYTHONDONTWRITEBYTECODE": "1",
}

# Without the network these would fail before a test runs: a copied environment looks out of date to them.
_AS_INSTALLED = {
    "UV_NO_SYNC": "1",
    "pnpm_config_verify_deps_before_run": "false",
}


def allowed_environment(environ: Mapping[str, str], extra_names: Iterable[str] = ()) -> dict[str, str]:
    """The variables that tool chains need, and those in `extra_names`, where `*` stands for any text."""
    patterns = [*_ALLOWED, *extra_names]
    return {name: value for name, value in environ.items() if any(fnmatchcase(name, each) for each in patterns)}


def command_environment(command: str, sandbox: SandboxSpec, *, sandboxed: bool) -> dict[str, str]:
    environment = {"PATH": os.defpath, **sandbox.environment, **_UNATTENDED}
    environment |= {"TMPDIR": sandbox.temp, "TMPPREFIX": f"{sandbox.temp}/zsh"}
    project, root = Path(sandbox.project).resolve(), Path(sandbox.root).resolve()
    # A command outside the sandbox must not run what a command inside it left in the cache.
    if sandboxed:
        environment |= cache_variables(sandbox)
        if sandbox.backend != "bubblewrap":
            environment |= _without_mounts(sandbox, environment)
        if not sandbox.network:
            # A proxy is out of reach too, and would catch a test's requests to its own server.
            environment = {name: value for name, value in environment.items() if name.lower() not in _PROXIES}
        if not sandbox.write:
            environment |= _away_from_the_project(sandbox, environment.get("PYTEST_ADDOPTS", ""))
    if root != project:
        _point_at_worktree(environment, project, root)
    if "VIRTUAL_ENV" not in environment and (root != project or environment.get("CONDA_DEFAULT_ENV", "base") == "base"):
        _activate(environment, [Path(sandbox.cwd), root])
    if not sandboxed and sandbox.backend != "none":
        environment["PATH"] = outside_path(environment["PATH"], [project, root], Path(f"{sandbox.temp}.programs"))
    has_own = environment.get("VIRTUAL_ENV", "").startswith(f"{root}/") or (root / "node_modules").exists()
    if sandboxed and (not sandbox.write or (root != project and has_own and not sandbox.network)):
        environment |= _AS_INSTALLED
    # Before version 11, pnpm reads these under npm's prefix, where npm itself would warn of each.
    if "pnpm" in command or any((folder / "pnpm-lock.yaml").exists() for folder in (root, Path(sandbox.cwd))):
        environment |= {name[1:]: value for name, value in environment.items() if name.startswith("pnpm_config_")}
    return environment


def _without_mounts(sandbox: SandboxSpec, environment: Mapping[str, str]) -> dict[str, str]:
    """For the programs that need a /tmp of their own, or a hidden file to look absent."""
    node = f'{environment.get("NODE_OPTIONS", "")} --require "{SHIMS / "yarn.cjs"}"'
    variables = {"NODE_OPTIONS": node.strip()} if Path(environment.get("HOME", "/"), ".npmrc").exists() else {}
    if sandbox.backend == "seatbelt":
        variables["PATH"] = f"{SHIMS / 'macos'}{os.pathsep}{environment['PATH']}"
    # The JVM announces this variable each time, so it is set only where it is needed.
    if any(Path(folder, name).exists() for folder in (sandbox.cwd, sandbox.root) for name in JVM_BUILDS):
        java = f'{environment.get("JAVA_TOOL_OPTIONS", "")} "-Djava.io.tmpdir={sandbox.temp}" -XX:-UsePerfData'
        variables["JAVA_TOOL_OPTIONS"] = java.strip()
    return variables


def _activate(environment: dict[str, str], folders: list[Path]) -> None:
    for own in (folder / name for folder in folders for name in (".venv", "venv")):
        # An overlay's place is empty until a command starts.
        if (own / "pyvenv.cfg").exists() or (own.is_dir() and not any(own.iterdir())):
            environment |= {"VIRTUAL_ENV": str(own), "PATH": f"{own}/bin{os.pathsep}{environment['PATH']}"}
            return


def _away_from_the_project(sandbox: SandboxSpec, pytest_options: str) -> dict[str, str]:
    """Where checks leave their by-products when the workspace is read-only."""
    pytest_cache = shlex.quote(f"cache_dir={sandbox.temp}/pytest")
    return {
        "PYTEST_ADDOPTS": f"{pytest_options} --override-ini={pytest_cache}",
        "COVERAGE_FILE": f"{sandbox.temp}/coverage",
        "HYPOTHESIS_STORAGE_DIRECTORY": f"{sandbox.temp}/hypothesis",
        "CARGO_TARGET_DIR": f"{sandbox.temp}/cargo",
    }


def _point_at_worktree(environment: dict[str, str], project: Path, root: Path) -> None:
    """Take the project's code, and the tools installed in it, from the worktree."""

    def moved(entry: str) -> str:
        path = Path(os.path.realpath(entry))
        if not entry.startswith("/") or not path.is_relative_to(project) or path.is_relative_to(root):
            return entry
        twin = root / path.relative_to(project)
        installed = (up for up in (path, *path.parents) if up.name == "node_modules" or (up / "pyvenv.cfg").exists())
        top = next((up for up in installed if project in up.parents), None)
        return entry if top and not (root / top.relative_to(project)).exists() else str(twin)

    for name in ("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH"):
        if name in environment:
            environment[name] = os.pathsep.join(map(moved, environment[name].split(os.pathsep)))
    # An installer would point the user's own environment at this worktree.
    if (active := environment.pop("VIRTUAL_ENV", None)) and moved(active) != active:
        environment["VIRTUAL_ENV"] = moved(active)
    # For a `setup` that makes the environment which is now there already.
    environment["UV_VENV_CLEAR"] = "1"
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SHIMS / "python"), environment.get("PYTHONPATH")]))
    environment |= {"TEAMS_TUI_CHECKOUT": str(project), "TEAMS_TUI_WORKTREE": str(root)}
