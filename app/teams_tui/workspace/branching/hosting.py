"""Where a repository's branches are pushed, and which program speaks to that place. Everything here blocks."""

import os
import re

from teams_tui.schema.errors import UserError
from teams_tui.workspace.branching.branches import Branches
from teams_tui.workspace.branching.forge import Forge
from teams_tui.workspace.branching.github import GitHub
from teams_tui.workspace.branching.gitlab import GitLab
from teams_tui.workspace.programs import find_program

_OWNER = re.compile(r"[:/]([^/:]+)/[^/]+?/?$")
_OF_CI = re.compile(
    r"\.(github|gitlab|circleci|buildkite|ci|woodpecker|azure-pipelines|teamcity|gitea|forgejo)/.*|ci/.*"
    r"|(.*/)?(\.?(gitlab-ci|travis|drone|cirrus|appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild|codecov"
    r"|pre-commit-config|readthedocs|woodpecker)[\w.-]*\.ya?ml|Jenkinsfile.*)"
)


def defines_checks(path: str) -> bool:
    return bool(_OF_CI.fullmatch(path))


class Hosting:
    def __init__(self, branches: Branches, base: str | None) -> None:
        git = branches.git
        self.remote = branches.remote_for(base)
        url = git.text("config", f"remote.{self.remote}.url", ok=(0, 1))
        remotes = git.text("remote").split()
        owner = _OWNER.search(url)
        self.fork_owner = owner[1] if owner and len(remotes) > 1 else None
        upstream = git.text("config", f"branch.{base}.merge", ok=(0, 1)).removeprefix("refs/heads/") or base
        is_known = any(branches.checkout.commit_of(f"refs/remotes/{remote}/{upstream}") for remote in remotes)
        self.base = upstream if is_known else None
        """None for the repository's default branch."""
        self.forge = _forge(branches, url)


def _forge(branches: Branches, url: str) -> Forge:
    """Where the address does not tell, whichever program the user has."""
    checkout, environment = branches.checkout, dict(branches.git.env)
    host = re.split(r"[:/]", url.rpartition("://")[2])[0].rpartition("@")[2]
    kinds: list[type[Forge]] = [GitLab, GitHub] if (checkout.root / ".gitlab-ci.yml").exists() else [GitHub, GitLab]
    kinds = [kind for kind in kinds if kind.__name__.lower() in host] or kinds
    # These programs run `git status`, which must run none of the project's code.
    off = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", **checkout.switches(filters=True)}
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(off.items(), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    environment |= {"GIT_CONFIG_COUNT": str(first + len(off)), "NO_COLOR": "1", "GH_PROMPT_DISABLED": "1"}
    for kind in kinds:
        if program := find_program(kind.program_name, environment["PATH"], checkout.root):
            return kind(program, checkout.root, environment)
    wanted = " or ".join(f"`{kind.program_name}`" for kind in kinds)
    raise UserError(f"A pull request needs {wanted}. Install it, and log in with its `auth login`. Nothing was pushed.")
