"""Telling a model why a command probably failed, and how to ask."""

import re

from teams_tui.schema.confinement import Confinement

_FILES = re.compile(r"read-only file system|permission denied|operation not permitted|EROFS|EACCES|EPERM", re.I)
_NETWORK = re.compile(
    r"network is unreachable|could not resolve|name resolution|name or service not known|nodename nor servname"
    r"|dns error|(failed to|could not|couldn't|cannot) connect|connection refused|ENOTFOUND|EAI_AGAIN|ENETUNREACH"
    r"|ECONNREFUSED",
    re.I,
)


def refusal_note(output: str, confinement: Confinement) -> str | None:
    """A note for a failed command whose output reads like a refusal by the sandbox."""
    refused_files = _FILES.search(output)
    reasons = []
    if refused_files:
        where = "the workspace (not .git or .teams) and $TMPDIR" if confinement.write else "$TMPDIR (access is read)"
        reasons.append(f"commands can write only to {where}, and cannot read credentials")
    # Landlock and Seatbelt refuse a connection in the same words as a file.
    if not confinement.network and (_NETWORK.search(output) or (refused_files and confinement.sandbox != "bubblewrap")):
        reasons.append("without `network: true` they reach only servers that the same command starts on a free port")
    if not reasons:
        return None
    return (
        f"[The sandbox may have refused this: {'; '.join(reasons)}. If it is needed, call bash again with "
        "outsideSandbox set to your reason, and the user will be asked.]"
    )
