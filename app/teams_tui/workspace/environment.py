"""The environment that commands get."""

import os
import shlex
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from teams_tui.schema.confinement import Confinement

REDIRECT = Path(__file__).with_name("redirect")

_ALLOWED = """
    PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS XDG_CACHE_HOME
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NIX_SSL_CERT_FILE
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    VIRTUAL_ENV PYTHONPATH PYENV_ROOT PYENV_VERSION CONDA_PREFIX CONDA_DEFAULT_ENV UV_PYTHON UV_PYTHON_INSTALL_DIR
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_CERT UV_INDEX_URL UV_DEFAULT_INDEX UV_NATIVE_TLS
    NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL NPM_CONFIG_REGISTRY npm_config_registry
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

# One by one rather than by XDG_CACHE_HOME, under which Poetry, Corepack and Playwright keep what is installed.
_CACHES = {
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "RUFF_CACHE_DIR": "ruff",
    "MYPY_CACHE_DIR": "mypy",
    "PYLINTHOME": "pylint",
    "BLACK_CACHE_DIR": "black",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go",
    "GOLANGCI_LINT_CACHE": "golangci-lint",
    "CCACHE_DIR": "ccache",
    "CLANG_MODULE_CACHE_PATH": "clang",
}


def allowed_environment(environ: Mapping[str, str], extra_names: Iterable[str] = ()) -> dict[str, str]:
    """The variables that tool chains need, and those in `extra_names`, where `*` stands for any text."""
    patterns = [*_ALLOWED, *extra_names]
    return {name: value for name, value in environ.items() if any(fnmatchcase(name, each) for each in patterns)}


def command_environment(confinement: Confinement, *, sandboxed: bool) -> dict[str, str]:
    environment = {"PATH": os.defpath, **confinement.environment, **_UNATTENDED, "TMPDIR": confinement.temp}
    # A command outside the sandbox must not run what a command inside it left in the cache.
    if sandboxed:
        environment |= {name: f"{confinement.cache}/{folder}" for name, folder in _CACHES.items()}
        # A hard link would let whoever can write to the cache change the project's environment.
        environment["UV_LINK_MODE"] = "copy"
        if not confinement.network:
            # A proxy is out of reach too, and would catch a test's requests to its own server.
            environment = {name: value for name, value in environment.items() if name.lower() not in _PROXIES}
        if not confinement.write:
            environment |= _away_from_the_project(confinement, environment.get("PYTEST_ADDOPTS", ""))
    project, root = Path(confinement.project).resolve(), Path(confinement.root).resolve()
    if root != project:
        _point_at_worktree(environment, project, root, Path(confinement.cwd))
    return environment


def _away_from_the_project(confinement: Confinement, pytest_options: str) -> dict[str, str]:
    """Where checks leave their by-products when the workspace is read-only."""
    pytest_cache = shlex.quote(f"cache_dir={confinement.temp}/pytest")
    return {
        "PYTEST_ADDOPTS": f"{pytest_options} --override-ini={pytest_cache}",
        "COVERAGE_FILE": f"{confinement.temp}/coverage",
        "HYPOTHESIS_STORAGE_DIRECTORY": f"{confinement.temp}/hypothesis",
        "CARGO_TARGET_DIR": f"{confinement.temp}/cargo",
        "UV_NO_SYNC": "1",
    }


def _point_at_worktree(environment: dict[str, str], project: Path, root: Path, cwd: Path) -> None:
    """Keep the checkout's installed tools and libraries usable, but take the project's own code from the worktree."""

    def moved(entry: str) -> str:
        path = Path(os.path.realpath(entry))
        if not entry.startswith("/") or not path.is_relative_to(project) or path.is_relative_to(root):
            return entry
        twin = root / path.relative_to(project)
        is_installed = "node_modules" in path.parts or any((up / "pyvenv.cfg").exists() for up in path.parents)
        return entry if is_installed and not twin.exists() else str(twin)

    for name in ("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH"):
        if name in environment:
            environment[name] = os.pathsep.join(map(moved, environment[name].split(os.pathsep)))
    # An installer would point the user's own environment at this worktree.
    environment.pop("VIRTUAL_ENV", None)
    for own in (cwd / ".venv", root / ".venv"):
        if (own / "pyvenv.cfg").exists():
            environment |= {"VIRTUAL_ENV": str(own), "PATH": f"{own}/bin{os.pathsep}{environment['PATH']}"}
            break
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(REDIRECT), environment.get("PYTHONPATH")]))
    environment |= {"TEAMS_TUI_CHECKOUT": str(project), "TEAMS_TUI_WORKTREE": str(root)}
