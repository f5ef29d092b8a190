"""What a sandbox's terms mean for each path. The back ends and the file tools all enforce this one reading."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from teams_tui.config.home import user_folder
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.settings import MCP_FILE

Right = Literal["hidden", "closed", "read", "write"]
"""The user can open what is closed, but not what is hidden."""

PROTECTED_NAMES = (".git", ".teams", MCP_FILE)
PROJECT_SKILLS = (".teams/skills", ".agents/skills", ".pi/skills", ".claude/skills")
USER_SKILLS = (".agents/skills", ".pi/agent/skills", ".claude/skills", ".codex/skills")

# Shell start-up files and histories are here because that is where people export their keys.
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .colima .orbstack .rd .password-store .netrc .git-credentials .npmrc .pypirc
    .pgpass .vault-token .env .cargo/credentials .cargo/credentials.toml .gem/credentials
    .terraform.d/credentials.tfrc.json .cache/huggingface/token .claude .claude.json .codex .gemini .pi .mozilla
    .local/share/keyrings .local/share/opencode .local/share/fish .local/share/uv/credentials
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .bash_history .zsh_history
    Library/Keychains Library/Cookies .bash_aliases .zshrc.local .my.cnf .m2/settings.xml .m2/settings-security.xml
    .gradle/gradle.properties .config/rclone .config/pypoetry/auth.toml .composer/auth.json .bundle/config
""".split()  # noqa: SIM905 (a name a line would fill a screen)
_CONFIG_CREDENTIALS = ("gcloud", "gh", "glab-cli", "op", "git/credentials", "github-copilot", "fish", "google-chrome")
_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix /gnu /snap /sys /var/lib/dpkg /var/lib/rpm
    /var/lib/ca-certificates /var/cache/fontconfig /home/linuxbrew/.linuxbrew /etc/resolv.conf /run/current-system
    /run/opengl-driver
""".split()  # noqa: SIM905
_MACOS_SYSTEM = """
    /usr /bin /sbin /etc /opt /nix /Library /Applications /System/Library /System/Cryptexes /System/iOSSupport
    /System/Volumes/Preboot /var/db /var/select /etc/resolv.conf
""".split()  # noqa: SIM905
# Only root could read these.
_SYSTEM_CREDENTIALS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")


@dataclass(frozen=True)
class Policy:
    """A path has the right of the deepest rule above it, and without one is closed. Links are already resolved."""

    rules: dict[Path, Right]
    """Shallowest first."""
    protected: tuple[Path, ...]
    """Inside the writable workspace, but never to be changed, whether or not they exist."""
    links: dict[str, str]
    temp: Path
    network: bool

    def right(self, path: Path) -> Right:
        return next((self.rules[up] for up in (path, *path.parents) if up in self.rules), "closed")

    def having(self, *rights: Right) -> list[Path]:
        return [path for path, right in self.rules.items() if right in rights]


def policy_for(sandbox: SandboxSpec) -> Policy:
    project, root, temp = real(sandbox.project), real(sandbox.root), real(sandbox.temp)
    home = home_of(sandbox)
    config = Path(sandbox.environment.get("XDG_CONFIG_HOME") or home / ".config")
    secret = [*(home / name for name in _CREDENTIALS), *(config / name for name in _CONFIG_CREDENTIALS)]
    hidden = _existing(
        [*secret, *map(Path, sandbox.hidden), *map(Path, _SYSTEM_CREDENTIALS if os.geteuid() == 0 else ())]
    )
    system, system_links = _system()
    rules: dict[Path, Right] = dict.fromkeys(system, "read")
    # Where people's own folders lie inside the system's, as in /usr/src or /opt/work.
    rules |= {own: "closed" for own in (real(home), project.parent) if any(top in own.parents for top in system)}
    rules |= {project.parent: "closed"} if project.parent == Path("/opt") and sys.platform == "linux" else {}
    covered = tuple(f"{path}/" for path in hidden)
    listed = (*sandbox.toolchains, *sandbox.readable)
    rules |= {Path(path): "read" for path in listed if not f"{path}/".startswith(covered)}
    rules |= dict.fromkeys(hidden, "hidden")
    if Path("/") in rules:  # Other programs' sockets and scratch files are there.
        rules[Path("/tmp")] = "closed"
    rules |= dict.fromkeys([*user_skill_folders(home), *map(Path, sandbox.git_folders), project], "read")
    superseded = [Path(path) for path in sandbox.superseded]
    rules |= dict.fromkeys(superseded, "closed")
    if sandbox.write:
        rules = {path: right for path, right in rules.items() if right != "read" or root not in path.parents}
    rules[root] = "write" if sandbox.write else "read"
    if sandbox.write and sandbox.own_git_dir:
        rules[Path(sandbox.own_git_dir)] = "write"
    scratch = [Path(folder) for folder in sandbox.scratch if str(real(folder)) == folder and Path(folder).is_dir()]
    rules |= dict.fromkeys([*scratch, temp, real(sandbox.cache)], "write")
    protected = (*(root / name for name in PROTECTED_NAMES), *map(Path, sandbox.protected))
    links = system_links | sandbox.links | _leading_to_twins(superseded, project, root)
    return Policy(dict(sorted(rules.items())), protected if sandbox.write else (), links, temp, sandbox.network)


def _leading_to_twins(packages: Iterable[Path], project: Path, root: Path) -> dict[str, str]:
    """Where the sandbox can make links, a package of the checkout shows the worktree's files."""
    links: dict[str, str] = {}
    for package in packages:
        with suppress(OSError):
            links |= {str(package / twin.name): str(twin) for twin in (root / package.relative_to(project)).iterdir()}
    return links


@cache
def _system() -> tuple[list[Path], dict[str, str]]:
    named = [Path(name) for name in (_MACOS_SYSTEM if sys.platform == "darwin" else _SYSTEM)]
    return _existing(named), {link: target for path in named for link, target in links_on_the_way(path).items()}


def links_on_the_way(path: Path) -> dict[str, str]:
    """The links that resolving `path` follows, each by its own real place."""
    links: dict[str, str] = {}
    place, ahead = Path("/"), list(path.parts[1:])
    while ahead:
        place = Path(os.path.normpath(place / ahead.pop(0)))
        if os.path.islink(place):  # noqa: PTH114 (Path.is_symlink raises where permission is denied)
            if str(place) in links and not os.path.exists(place):  # noqa: PTH110
                break
            links[str(place)] = target = str(place.readlink())
            place, ahead = place.parent, [*Path(target).parts, *ahead]
    return links


def home_of(sandbox: SandboxSpec) -> Path:
    return user_folder(sandbox.environment)


def user_skill_folders(home: Path) -> list[Path]:
    return _existing(home / name for name in USER_SKILLS)


def real(path: str | Path) -> Path:
    """`path` with its links resolved. Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _existing(paths: Iterable[Path]) -> list[Path]:
    # A history file is often a link to /dev/null.
    return [real(path) for path in paths if os.path.isdir(path) or os.path.isfile(path)]  # noqa: PTH112, PTH113
