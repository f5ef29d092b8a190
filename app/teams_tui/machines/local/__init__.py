"""This machine: the user's own files, or worktrees beside them."""
