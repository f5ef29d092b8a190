"""What an agent is told of the place where it works. Everything here blocks."""

from pathlib import Path

from teams_tui.config.project_defaults import described, load_defaults
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent
from teams_tui.rules.team.state import Member
from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import Backend, SandboxSpec
from teams_tui.schema.truncation import cut
from teams_tui.workspace.git.commit_style import style_of
from teams_tui.workspace.git.listing import is_in_repository
from teams_tui.workspace.secrets import mask

_NO_SANDBOX = "There is no sandbox, so every command waits for the user's approval."


def _without_network(backend: Backend) -> str:
    return "no network, not even loopback" if backend == "landlock" else "no network but their own servers on loopback"


def facts_of_place(agent: Agent, sandbox: SandboxSpec, *, runs_commands: bool) -> str:
    facts = []
    if sandbox.own_git_dir:
        place = "your team's worktree" if isinstance(agent, Member) else "a private worktree"
        facts.append(f"You work in {place}: a copy of the user's files, with their installed dependencies.")
        facts += [f"`{cut(agent.job.setup, 400, '…')}` has run in it."] if agent.job and agent.job.setup else []
    elif sandbox.write:
        facts.append("You work in the user's own files.")
    if runs_commands and sandbox.backend == "none":
        facts.append(_NO_SANDBOX)
    elif runs_commands:
        writable = "the workspace and $TMPDIR" if sandbox.write else "$TMPDIR and the project's caches"
        network = "the network" if sandbox.network else _without_network(sandbox.backend)
        facts.append(f"Commands write only to {writable}, cannot read the home folder, and have {network}.")
    if sandbox.write and is_in_repository(Path(sandbox.project)):
        facts.append(_of_commits(agent, sandbox, runs_commands))
    return mask(" ".join(facts), sandbox.secrets).strip()


def _of_commits(agent: Agent, sandbox: SandboxSpec, runs_commands: bool) -> str:
    facts = []
    if runs_commands and sandbox.own_git_dir:
        facts.append("You need not commit; commits that you make are kept. Only the user pushes.")
    elif runs_commands:
        facts.append("Do not commit: the user does that.")
    if isinstance(agent, Task):
        examples = "; ".join(f'"{subject}"' for subject in style_of(Path(sandbox.project)).examples)
        like = f", so write it like the project's own: {examples}" if examples else ""
        facts.append(f"The subject of your last report becomes the subject of your work's commit{like}.")
    return " ".join(facts)


def facts_for_the_leader(project: Path, backend: Backend) -> str:
    facts = [_NO_SANDBOX]
    if backend != "none":
        facts = [
            f"Agents' commands, `verify` too, run in a sandbox with {_without_network(backend)}, no Docker and no home "
            "folder. To install or download anything a task needs `network: true`, which the user is asked to approve."
        ]
    if not is_in_repository(project):
        facts.append("The project is no git repository, so `worktree` cannot be used.")
    try:
        defaults = described(load_defaults(project))
    except UserError:  # Starting a run says what is wrong.
        defaults = ""
    return " ".join(
        [*facts, f"The project's defaults for runs: {cut(defaults, 1000, '…')}." if defaults else ""]
    ).strip()
