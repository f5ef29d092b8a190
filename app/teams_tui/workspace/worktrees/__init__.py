"""Worktrees: making them ready to work in, saving them, and merging what was saved. Everything here blocks."""
