"""What a session's pieces share."""

from collections import defaultdict
from dataclasses import dataclass, field

import anyio

from teams_tui.config.context import Context
from teams_tui.engines.registry import Engines
from teams_tui.machines.base import Machine
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.session.agents.backoff import BackOff
from teams_tui.session.core import Core
from teams_tui.tools.mcp.servers import McpServers


@dataclass
class Services:
    context: Context
    core: Core
    machine: Machine
    engines: Engines
    servers: McpServers
    trusting: bool
    """Whether the user has approved, in advance, whatever plans and the project ask for."""
    back_offs: defaultdict[str, BackOff] = field(default_factory=lambda: defaultdict(BackOff))
    """By provider."""
    introduced: set[str] = field(default_factory=set)
    """The engines whose limits the user has been told."""
    warnings: set[str] = field(default_factory=set)
    """Those that the user has been given."""
    given_up: list[ModelChoice] = field(default_factory=list)
    """Those that have been spent or down in this launch."""
    falling_back: anyio.Lock = field(default_factory=anyio.Lock)
    messages: anyio.Lock = field(default_factory=anyio.Lock)
    """Keeps the user's messages in the order in which they were sent."""
    shell: anyio.CancelScope | None = None
    """Of the user's own command, while it runs."""
    branching: set[str] = field(default_factory=set)
    """The jobs that are being committed or pushed."""
    watches: dict[str, anyio.CancelScope] = field(default_factory=dict)
    """By job: the watch on its pull request."""
