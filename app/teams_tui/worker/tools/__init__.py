"""The coding tools of the built-in worker."""

from teams_tui.worker.tools.gate import Gate
from teams_tui.worker.tools.toolbox import Toolbox

__all__ = ["Gate", "Toolbox"]
