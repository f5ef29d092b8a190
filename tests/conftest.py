from contextlib import closing

import pytest

from tests.support.model_server import ModelServer
from tests.support.project import Project


@pytest.fixture
def server():
    with ModelServer(lambda request: "Done") as server:
        yield server


@pytest.fixture
def project(tmp_path, server):
    with closing(Project(tmp_path, server)) as project:
        yield project


@pytest.fixture
def anyio_backend():
    return "asyncio"
