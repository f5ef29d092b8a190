"""What a confinement means for each path. The back ends and the file tools all enforce this one reading."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from teams_tui.schema.confinement import Confinement

Right = Literal["hidden", "read", "write"]

PROTECTED_NAMES = (".git", ".teams")
PROJECT_SKILLS = (".teams/skills", ".agents/skills", ".pi/skills", ".claude/skills")
USER_SKILLS = (".agents/skills", ".pi/agent/skills", ".claude/skills", ".codex/skills")

# Shell start-up files and histories are here because that is where people export their keys.
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .colima .orbstack .rd .password-store .netrc .git-credentials .npmrc .pypirc
    .pgpass .vault-token .env .cargo/credentials .cargo/credentials.toml .gem/credentials
    .terraform.d/credentials.tfrc.json .cache/huggingface/token .claude .claude.json .codex .gemini .pi .mozilla
    .local/share/keyrings .local/share/opencode .local/share/fish .local/share/uv/credentials
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .bash_history .zsh_history
    Library/Keychains Library/Cookies
""".split()  # noqa: SIM905 (a name a line would fill a screen)
_CONFIG_CREDENTIALS = ("gcloud", "gh", "glab-cli", "op", "git/credentials", "github-copilot", "fish", "google-chrome")


@dataclass(frozen=True)
class Policy:
    """Everything may be read, except as the deepest rule above a path says. Links are already resolved."""

    rules: dict[Path, Right]
    """Shallowest first."""
    protected: tuple[Path, ...]
    """Inside the writable workspace, but never to be changed, whether or not they exist."""
    temp: Path
    network: bool

    def right(self, path: Path) -> Right:
        return next((self.rules[up] for up in (path, *path.parents) if up in self.rules), "read")

    def having(self, *rights: Right) -> list[Path]:
        return [path for path, right in self.rules.items() if right in rights]


def policy_for(confinement: Confinement) -> Policy:
    root, temp = real(confinement.root), real(confinement.temp)
    home = home_of(confinement)
    config = Path(confinement.environment.get("XDG_CONFIG_HOME") or home / ".config")
    secret = [*(home / name for name in _CREDENTIALS), *(config / name for name in _CONFIG_CREDENTIALS)]
    rules: dict[Path, Right] = dict.fromkeys(_existing([*secret, *map(Path, confinement.hidden)]), "hidden")
    rules |= dict.fromkeys(user_skill_folders(home), "read")
    rules[real(confinement.project)] = "read"
    rules[root] = "write" if confinement.write else "read"
    rules |= {temp: "write", real(confinement.cache): "write"}
    protected = tuple(root / name for name in PROTECTED_NAMES) if confinement.write else ()
    return Policy(dict(sorted(rules.items())), protected, temp, confinement.network)


def home_of(confinement: Confinement) -> Path:
    return Path(confinement.environment.get("HOME") or Path.home())


def user_skill_folders(home: Path) -> list[Path]:
    return _existing(home / name for name in USER_SKILLS)


def real(path: str | Path) -> Path:
    """`path` with its links resolved. Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _existing(paths: Iterable[Path]) -> list[Path]:
    # A history file is often a link to /dev/null.
    return [real(path) for path in paths if os.path.isdir(path) or os.path.isfile(path)]  # noqa: PTH112, PTH113
