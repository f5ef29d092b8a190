import pytest

from tests.support.programs import set_up_programs


@pytest.fixture
def project(project):
    set_up_programs(project)
    return project
