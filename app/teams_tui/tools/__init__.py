"""The tools that touch the world, a file each. `base.py` has the interface, and `runner.py` runs them."""
