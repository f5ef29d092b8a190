"""What a session's pieces share."""

from collections import defaultdict
from dataclasses import dataclass, field

from teams_tui.config.context import Context
from teams_tui.engines.registry import Engines
from teams_tui.machines.base import Machine
from teams_tui.session.agents.backoff import BackOff
from teams_tui.session.core import Core


@dataclass
class Services:
    context: Context
    core: Core
    machine: Machine
    engines: Engines
    trusting: bool
    """Whether the user has approved, in advance, whatever plans and the project ask for."""
    back_offs: defaultdict[str, BackOff] = field(default_factory=lambda: defaultdict(BackOff))
    """By provider."""
    introduced: set[str] = field(default_factory=set)
    """The engines whose limits the user has been told."""
