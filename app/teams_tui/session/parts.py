"""What a session's pieces share."""

from collections import defaultdict
from dataclasses import dataclass, field

from teams_tui.config.context import Context
from teams_tui.engines.registry import Engines

from .backoff import BackOff
from .core import Core
from .site import Site
from .workspaces import Workspaces


@dataclass
class Parts:
    context: Context
    core: Core
    site: Site
    workspaces: Workspaces
    engines: Engines
    trusting: bool
    """Whether the user has approved, in advance, whatever plans and the project ask for."""
    back_offs: defaultdict[str, BackOff] = field(default_factory=lambda: defaultdict(BackOff))
    """By provider."""
    introduced: set[str] = field(default_factory=set)
    """The engines whose limits the user has been told."""
