"""What has been fetched."""

from dataclasses import dataclass


@dataclass
class Download:
    url: str
    """After any redirects."""
    status: int
    media_type: str
    encoding: str | None
    """If the server names one."""
    data: bytes
    text: str | None = None
    """As Markdown and masked, once it has been needed."""
