"""The private store behind `diff`, `undo` and `redo`: exact bytes and modes, inside a git repository or not."""
