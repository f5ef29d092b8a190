"""Everything that can happen in a session. `stored.py` says how each is stored."""
