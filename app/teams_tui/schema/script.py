"""A plan's shell command, with what it is given."""

from typing import NamedTuple


class Script(NamedTuple):
    command: str
    variables: tuple[tuple[str, str], ...] = ()
    upstream: str = "{}"
    """What the file `$UPSTREAM` holds."""
    keeps_stdout: bool = False
    """Whether its standard output is wanted apart from the rest."""
