import pytest

from tests.support.sequences import Sequence


@pytest.mark.parametrize("seed", [*range(60), 1088, 1139])
def test_undo_gives_back_every_byte_and_mode_and_redo_takes_that_back(seed, tmp_path):
    Sequence(seed, tmp_path).check()
