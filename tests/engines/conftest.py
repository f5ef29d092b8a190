from contextlib import closing

import pytest

from tests.support.model_server import ModelServer
from tests.support.programs import set_up_programs
from tests.support.project import Project


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def project(tmp_path, server):
    with closing(Project(tmp_path, server)) as project:
        set_up_programs(project)
        yield project
