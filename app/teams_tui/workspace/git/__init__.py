"""All of the product's git: commits in, commits out. Calls block, and several threads may make them at once.

The user's index, branch, stash, hooks and config are never written, no hook runs and no identity is needed.
In our commits, the files of submodules and nested repositories are ordinary files, so they are checked out
offline, and saved, merged and applied like any others.
"""

from teams_tui.workspace.git.history import FileChange, Merge
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.git.repository import Applied, Repository, Undone
from teams_tui.workspace.git.writing import Conflict

__all__ = ["Applied", "Conflict", "FileChange", "Merge", "Repository", "Undone", "ref_name"]
