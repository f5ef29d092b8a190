"""What agents changed: diff, apply, undo and redo."""
