import pytest


@pytest.fixture
def here(project):
    """The options that put a call in the test's project."""
    return {"cwd": project.root, "env": project.environ}
