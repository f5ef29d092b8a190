import pytest

from tests.support.git import FILES, make_repository


@pytest.fixture
def root(tmp_path):
    return make_repository(tmp_path / "my projét", FILES)
