"""The caches of package managers and compilers.

Commands cannot write to the user's own, or they could change what the user's next build runs. So each project has a
set that its agents share, which begins with links to what the user has downloaded.
"""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.config.home import user_folder
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.disk import opened_folder

JVM_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")

# One by one rather than by XDG_CACHE_HOME, under which Poetry, Corepack and Playwright keep what is installed.
_FOLDERS = {
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "RUFF_CACHE_DIR": "ruff",
    "MYPY_CACHE_DIR": "mypy",
    "PYLINTHOME": "pylint",
    "BLACK_CACHE_DIR": "black",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go",
    "GOMODCACHE": "go-modules",
    "GOPATH": "go-path",
    "GOLANGCI_LINT_CACHE": "golangci-lint",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven/.m2",
    "CCACHE_DIR": "ccache",
    "CLANG_MODULE_CACHE_PATH": "clang",
}
_PNPM = {"store_dir": "pnpm", "cache_dir": "pnpm-cache", "state_dir": "pnpm-state"}
_INSTALLS = r"\b({})\b[^;&|]{{,200}}\s(install|add|i|ci|sync|lock|update|up|remove|rm|uninstall)(\s|$|[;&|)])"


class Downloads(NamedTuple):
    """One of the user's caches."""

    places: tuple[str, ...]
    """Where it may be; the first that exists counts. A `$NAME` is a variable, and `~` the home folder."""
    ours: str
    commands: str = "$^"
    manifests: tuple[str, ...] = ()
    """It is linked before the first command that matches, or that runs beside one of these files."""
    linked: str = "."
    """The paths in it that never change, and so can be links. A folder's ends in a slash. The others are copied."""


def _in_cache(name: str, on_macos: str) -> tuple[str, ...]:
    return f"$XDG_CACHE_HOME/{name}", f"~/.cache/{name}", f"~/Library/Caches/{on_macos}"


_CARGO, _GRADLE = ("$CARGO_HOME", "~/.cargo"), ("$GRADLE_USER_HOME", "~/.gradle")
_GO = ("$GOMODCACHE/cache/download", "$GOPATH/pkg/mod/cache/download", "~/go/pkg/mod/cache/download")
_PNPM_STORES = ("$PNPM_HOME/store", "$XDG_DATA_HOME/pnpm/store", "~/.local/share/pnpm/store", "~/Library/pnpm/store")
_DOWNLOADS = (
    Downloads(("~/.npm/_cacache",), "npm/_cacache", _INSTALLS.format("npm"), linked=r"^content-v\d+/.*[^/]$"),
    Downloads(_PNPM_STORES, "pnpm", _INSTALLS.format("pnpm"), linked=r"^v\d+/files/../."),
    Downloads(_in_cache("pnpm", "pnpm"), "pnpm-cache", _INSTALLS.format("pnpm"), linked=r"\.jsonl?$"),
    Downloads(
        (*_in_cache("yarn", "Yarn"), "/usr/local/share/.cache/yarn"),
        "yarn",
        _INSTALLS.format("yarn") + r"|\byarn\s*($|[;&-])",
        linked=r"^v\d+/npm-",
    ),
    Downloads(("~/.yarn/berry/cache",), "yarn", r"\byarn\b"),
    Downloads(_in_cache("uv", "uv"), "uv", _INSTALLS.format("uv"), linked=r"^archive-v\d+/.*[^/]$"),
    Downloads(_in_cache("pip", "pip"), "pip", _INSTALLS.format("pip3?"), linked=r"\.(body|whl)$"),
    *(
        Downloads(tuple(f"{home}/{part}" for home in _CARGO), f"cargo/{part}", r"\bcargo\b", ("Cargo.toml",), linked)
        for part, linked in (("registry/cache", r"\.crate$"), ("registry/index", r"\.pack$"), ("git/db", r"\.pack$"))
    ),
    Downloads(_GO, "go-modules/cache/download", r"\bgo (build|get|mod|run|test|vet)\b", ("go.mod",), r"\.(zip|mod)$"),
    Downloads(
        ("~/.m2/repository",), "maven/.m2/repository", r"\bmvnw?\b", ("pom.xml",), r"(?<!SNAPSHOT)\.(jar|pom|sha1)$"
    ),
    Downloads(("~/.m2/wrapper",), "maven/.m2/wrapper", r"\bmvnw\b", linked=r"\.(jar|zip)$"),
    Downloads(
        tuple(f"{home}/wrapper" for home in _GRADLE),
        "gradle/wrapper",
        "gradle",
        JVM_BUILDS[1:],
        r"^dists/[^/]+/[^/]+/(?!.*\.(lck|ok)$).",
    ),
)
_GRADLE_CACHES = tuple(f"{home}/caches" for home in _GRADLE)
_CARGO_SETTINGS = tuple(f"{home}/{name}" for home in _CARGO for name in ("config.toml", "config"))

_seeded: set[tuple[str, str]] = set()


def users_caches(environment: Mapping[str, str]) -> list[Path]:
    places = (*(each.places for each in _DOWNLOADS), _GRADLE_CACHES, _CARGO_SETTINGS)
    return list(filter(None, (_first(each, environment) for each in places)))


def users_pnpm_store(environment: Mapping[str, str]) -> Path:
    usual = "Library/pnpm/store" if sys.platform == "darwin" else ".local/share/pnpm/store"
    return _first(_PNPM_STORES, environment) or user_folder(environment) / usual


def installs(command: str, managers: str = "npm|pnpm|yarn|bun|uv|pip3?|poetry") -> bool:
    """Whether the command looks as if it has one of these package managers install something."""
    return bool(re.search(_INSTALLS.format(managers), command))


def cache_variables(sandbox: SandboxSpec) -> dict[str, str]:
    cache, users = sandbox.cache, sandbox.environment
    variables = {name: f"{cache}/{folder}" for name, folder in _FOLDERS.items()}
    # A hard link would let whoever can write to the cache change the project's environment.
    variables |= {"UV_LINK_MODE": "copy", "pnpm_config_package_import_method": "clone-or-copy"}
    variables |= {f"pnpm_config_{name}": f"{cache}/{folder}" for name, folder in _PNPM.items()}
    # The user's own file names their tokens, and is hidden.
    variables["npm_config_userconfig"] = f"{sandbox.temp}/npmrc"
    variables["MAVEN_OPTS"] = f"{users.get('MAVEN_OPTS', '')} -Duser.home={cache}/maven".strip()
    # Git LFS keeps a copy of each file that it reads in .git. Where a command can commit, that is where it belongs.
    if not (sandbox.backend == "landlock" and sandbox.write and sandbox.root == sandbox.project):
        variables |= {"GIT_CONFIG_PARAMETERS": "'lfs.storage={}/lfs'".format(cache.replace("'", "'\\''"))}
    if gradle := _first(_GRADLE_CACHES, users):
        variables["GRADLE_RO_DEP_CACHE"] = str(gradle)
    return variables


def seed_caches(command: str, sandbox: SandboxSpec) -> None:
    """Link the user's downloads that `command` may need into the project's caches. Blocks."""
    folders = (sandbox.cwd, sandbox.root)
    for downloads in _DOWNLOADS:
        is_near = any(Path(folder, name).exists() for folder in folders for name in downloads.manifests)
        source = _first(downloads.places, sandbox.environment)
        is_wanted = is_near or re.search(downloads.commands, command)
        if source and is_wanted and (sandbox.cache, str(source)) not in _seeded:
            target = Path(sandbox.cache).resolve() / downloads.ours
            with suppress(OSError), opened_folder(target, create=True) as folder:
                _seed(source, folder, "", re.compile(downloads.linked))
            _seeded.add((sandbox.cache, str(source)))
    if settings := _first(_CARGO_SETTINGS, sandbox.environment):
        with suppress(OSError), opened_folder(Path(sandbox.cache).resolve() / "cargo", create=True) as folder:
            os.symlink(settings, settings.name, dir_fd=folder)


def _seed(source: Path, folder: int, above: str, linked: re.Pattern[str]) -> None:
    """Agents can write to `folder`, so no link in it is followed."""
    present = set(os.listdir(readable := os.open(".", os.O_RDONLY, dir_fd=folder)))  # noqa: PTH208
    os.close(readable)
    entries = list(os.scandir(source))
    for name in present.difference(entry.name for entry in entries):
        with suppress(OSError):  # It is no link, but something that an agent has downloaded.
            if os.readlink(name, dir_fd=folder) == str(source / name):
                os.unlink(name, dir_fd=folder)
    for entry in entries:
        with suppress(OSError):
            if entry.is_symlink():
                if entry.name not in present:
                    os.symlink(os.readlink(entry.path), entry.name, dir_fd=folder)  # noqa: PTH115
            elif linked.search(above + entry.name + ("/" if entry.is_dir() else "")):
                if entry.name not in present:
                    os.symlink(entry.path, entry.name, dir_fd=folder)
            elif entry.is_dir():
                if entry.name not in present:
                    os.mkdir(entry.name, dir_fd=folder)
                inner = os.open(entry.name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                try:
                    _seed(Path(entry.path), inner, f"{above}{entry.name}/", linked)
                finally:
                    os.close(inner)
            elif entry.name not in present and entry.is_file():
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with (
                    Path(entry.path).open("rb") as original,
                    os.fdopen(os.open(entry.name, flags, entry.stat().st_mode, dir_fd=folder), "wb") as copy,
                ):
                    shutil.copyfileobj(original, copy)


def _first(places: tuple[str, ...], environment: Mapping[str, str]) -> Path | None:
    for place in places:
        start, _, rest = place.partition("/")
        folder = environment.get("HOME" if start == "~" else start[1:]) if start else "/"
        if folder and os.path.exists(f"{folder}/{rest}"):  # noqa: PTH110 (Path.exists raises where permission is denied)
            return Path(folder, rest)
    return None
