"""Where a task's files and commands are. `base.py` has the interface."""
