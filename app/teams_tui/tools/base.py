"""What a tool must say of itself, and what it is given."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from enum import Flag, auto
from pathlib import Path
from typing import ClassVar, TypeVar

import anyio.to_thread

from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.tools.base import ToolReply, ToolSchema
from teams_tui.tools.support.files import AgentFiles
from teams_tui.tools.support.path_rules import PathRules
from teams_tui.tools.web.page import Download
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.sandbox.refusals import opening

T = TypeVar("T")

Approve = Callable[[ApprovalKind, str, str], Awaitable[str | None]]
"""Asks the user about a subject, for a reason. The answer is None for yes, or else the refusal to give the model."""


class Effect(Flag):
    """Access, approvals, undo and clean-up follow from these, and never from a tool's name."""

    READS = auto()
    """Its paths must be open to the agent, or the user is asked."""
    WRITES = auto()
    """It needs write access, its paths must be the agent's to change, and they are saved first."""
    RUNS = auto()
    """It starts commands. The whole workspace is compared around it, and its processes end with the agent."""
    NETWORK = auto()
    """It reaches the network by itself. Without `network: true` the user is asked."""
    FETCHES = auto()
    """It reaches hosts that it learns of as it goes, and has a `HostGate` judge each."""


class ToolContext:
    """One agent's workspace, as its tools see it."""

    def __init__(self, sandbox: SandboxSpec, approve: Approve, show_output: Callable[[str], None]) -> None:
        self.sandbox = sandbox
        self.approve = approve
        self.show_output = show_output
        self.paths = PathRules(sandbox)
        self.files = AgentFiles(sandbox.secrets)
        self.last_download: dict[str, Download] = {}
        """By the URL that was asked for."""

    def add_secrets(self, secrets: set[str]) -> None:
        self.sandbox = self.sandbox.model_copy(update={"secrets": self.sandbox.secrets | secrets})
        self.files.secrets = self.sandbox.secrets

    async def open(self, path: Path) -> None:
        """Once the user has let commands read it."""
        self.sandbox = await in_thread(opening, self.sandbox, path)
        self.paths, self.files.secrets = PathRules(self.sandbox), self.sandbox.secrets


class Tool(ToolSchema):
    """A subclass's fields are a call's arguments, and its docstring is the description that the model reads."""

    effects: ClassVar[Effect]

    def paths(self) -> Sequence[str]:
        """The files and folders that the call reads or writes, as the model wrote them."""
        return ()

    def command_line(self) -> str:
        """The shell command that the call runs, if that is known beforehand."""
        return ""

    @abstractmethod
    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        """`paths` are resolved and checked. A UserError goes back to the model. The runner masks and cuts the reply."""


async def run_read_only(work: Callable[[], str]) -> ToolReply:
    """For blocking work that changes nothing, and so need not be waited for after a cancel."""
    return ToolReply(text=await anyio.to_thread.run_sync(work, abandon_on_cancel=True))
