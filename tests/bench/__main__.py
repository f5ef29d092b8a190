"""The table of speed goals, each beside its baseline. Run: python -m tests.bench [PART ...]"""

from tests.bench import console, peer
from tests.bench.measure import run_parts

run_parts(*peer.PARTS, *console.PARTS)
