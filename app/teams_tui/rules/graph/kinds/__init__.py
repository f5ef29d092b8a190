"""The kinds of task. `base.py` has the interface, and `table.py` the list."""
