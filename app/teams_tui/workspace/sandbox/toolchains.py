"""What commands may read beside the system: the user's toolchains, found once, and their download caches."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.config.home import user_folder
from teams_tui.workspace.commands.caches import users_caches
from teams_tui.workspace.commands.environment import SHIMS
from teams_tui.workspace.sandbox.policy import links_on_the_way, real

# What version managers and package managers install, under the home folder.
_INSTALLED = """
    .pyenv .rbenv .rvm .nodenv .goenv .jenv .nvm .fnm .volta .asdf .sdkman/candidates .rustup .cargo/bin .bun/bin
    .deno/bin .ghcup .opam .dotnet .nuget/packages .gem/ruby .pub-cache .nix-profile .yarn .local/bin .local/lib
    .local/pipx .conda/envs .virtualenvs Library/Python Library/pnpm Library/Java .gradle/jdks .gradle/wrapper
    .gradle/caches .m2/wrapper
"""
_IN_DATA = "mise/installs mise/shims uv/python uv/tools pipx pnpm fnm virtualenvs hatch pdm pypoetry gem"
_IN_CACHE = "node/corepack pypoetry/virtualenvs ms-playwright Cypress puppeteer"
# Settings that a tool cannot start without. The secrets in them are masked.
_SETTINGS = """
    .gitconfig .gitignore .gitignore_global .gitattributes .editorconfig .tool-versions .python-version .nvmrc .asdfrc
    .yarnrc .yarnrc.yml .condarc .pip/pip.conf .cargo/config .cargo/config.toml
"""
_IN_CONFIG = """
    git/config git/ignore git/attributes pip/pip.conf uv/uv.toml pnpm/rc pnpm/config.yaml yarn go/env mise/config.toml
    pypoetry/config.toml ruff
"""
_NAMING_FOLDERS = """
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT UV_PYTHON_INSTALL_DIR NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL COREPACK_HOME
    RUSTUP_HOME GOROOT JAVA_HOME MAVEN_HOME GRADLE_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR
    ASDF_DATA_DIR MISE_DATA_DIR PLAYWRIGHT_BROWSERS_PATH SDKROOT DEVELOPER_DIR PYTHONPATH NODE_PATH CPATH LIBRARY_PATH
    LD_LIBRARY_PATH PKG_CONFIG_PATH SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS
    NIX_SSL_CERT_FILE PIP_CERT
"""
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin", "/usr/games")
_PYTHON_PARTS = ("bin", "lib", "lib64", "include", "ssl", "Python", "Resources")


class Toolchains(NamedTuple):
    paths: tuple[str, ...]
    """With links resolved."""
    links: dict[str, str]
    settings: tuple[Path, ...]
    """The files among them that may hold a password."""


def find_toolchains(
    environment: Mapping[str, str], project: Path, folders: Sequence[Path] = (), git_settings: Sequence[Path] = ()
) -> Toolchains:
    """`folders` are where else in the project its own Python environment may be. Blocks."""
    home = user_folder(environment)
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    data = Path(environment.get("XDG_DATA_HOME") or home / ".local/share")
    caches = (Path(environment.get("XDG_CACHE_HOME") or home / ".cache"), home / "Library/Caches")
    settings = [*(home / name for name in _SETTINGS.split()), *(config / name for name in _IN_CONFIG.split())]
    settings += [file for file in git_settings if file.is_absolute() and file.exists()]
    named = [*settings, *(home / name for name in _INSTALLED.split()), *(data / name for name in _IN_DATA.split())]
    named += [*(cache / name for cache in caches for name in _IN_CACHE.split()), *users_caches(environment), SHIMS]
    broad = {real(folder) for folder in (home / ".local", config, data, *caches)}
    broad |= {above for place in (real(home), project) for above in (place, *place.parents)} | {Path("/tmp")}

    def entries(variable: str) -> list[Path]:
        """Agents can change what lies in the project, so nothing there is followed."""
        paths = (Path(entry) for entry in environment.get(variable, "").split(os.pathsep) if entry.startswith("/"))
        return [path for path in paths if not _passes_through(path, project)]

    for variable in _NAMING_FOLDERS.split():
        named += entries(variable)
    for folder in entries("PATH"):
        if str(folder) not in _SYSTEM_FOLDERS:
            named += _around_programs(folder, broad)
    environments = [*entries("VIRTUAL_ENV"), *(folder.parent for folder in entries("PATH"))]
    environments += [folder / name for folder in (project, *folders) for name in (".venv", "venv", "env")]
    environments += [Path(active)] if (active := environment.get("VIRTUAL_ENV")) else []
    for folder in dict.fromkeys(environments):
        named += _python_of(folder)
    found = [path for path in named if os.path.exists(path) and real(path) not in broad]  # noqa: PTH110
    links = {link: target for path in (home, *found) for link, target in links_on_the_way(path).items()}
    paths = {str(real(path)) for path in found if not real(path).is_relative_to(project)}
    return Toolchains(tuple(sorted(paths)), links, tuple(settings))


def _passes_through(path: Path, project: Path) -> bool:
    return any(Path(place).is_relative_to(project) for place in (str(path), *links_on_the_way(path), str(real(path))))


def _around_programs(folder: Path, broad: set[Path]) -> Iterator[Path]:
    """A folder of programs, those that it links to, and the installations that they are part of."""
    yield folder
    yield from _installation(real(folder), broad)
    with suppress(OSError), os.scandir(folder) as entries:
        for link in (Path(entry.path) for entry in entries if entry.is_symlink()):
            if (program := real(link)).parent != real(folder) and os.access(program, os.X_OK) and program.is_file():
                yield link
                packages = [above for above in program.parents if above.name == "node_modules"]
                yield from packages[-1:] or _installation(program.parent, broad)


def _installation(programs: Path, broad: set[Path]) -> Iterator[Path]:
    prefix = programs.parent
    if programs.name in ("bin", "sbin", "shims", "condabin") and prefix not in broad:
        parts = [prefix / name for name in ("lib", "libexec") if os.path.isdir(prefix / name)]  # noqa: PTH112
        # A checkout with its bin on the PATH is somebody's project too.
        yield from parts if os.path.lexists(prefix / ".git") or not parts else [prefix]


def _python_of(environment: Path) -> Iterator[Path]:
    """The interpreter behind a virtual environment. A project can name nothing here but a real installation."""
    program = environment / "bin/python"
    if not (os.path.isfile(environment / "pyvenv.cfg") and os.path.isfile(program)):  # noqa: PTH113
        return
    yield from (
        environment / name for name in ("pyvenv.cfg", "bin", "lib", "lib64") if not (environment / name).is_symlink()
    )
    with suppress(OSError):
        named = re.findall(
            r"^home *= *(/.*?)\s*$", (environment / "pyvenv.cfg").read_text(errors="replace"), re.MULTILINE
        )
        for programs in (real(program).parent, *map(Path, named)):
            if any(programs.parent.glob("lib/p*3*/os.py")):
                yield from (programs.parent / name for name in _PYTHON_PARTS)
                if programs == real(program).parent and programs.name == "bin":
                    yield program
