"""Many random sequences of work, apply, undo and redo. Run: python -m tests.bench.sequences [COUNT [FIRST_SEED]]"""

import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.support.sequences import Sequence


def main(count=2000, first=0):
    tally = Counter()
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            sequence = Sequence(seed, Path(folder))
            try:
                sequence.check()
            except Exception:
                print(f"Seed {seed} failed: {traceback.format_exc(limit=-2)}", flush=True)
                tally["failed"] += 1
            tally["in worktrees" if sequence.worktree else "in place"] += 1
            tally["kills"] += sequence.kills
    print(dict(tally))
    return bool(tally["failed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
