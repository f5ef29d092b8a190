import textwrap

import pytest

from teams_tui.config.home import Home
from teams_tui.config.plans.file import read_plan
from teams_tui.config.plans.resolver import Resolver
from teams_tui.schema.errors import PlanError
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.settings import Settings


@pytest.fixture
def environ(tmp_path):
    return {"HOME": str(tmp_path / "user"), "TEAMS_TUI_HOME": str(tmp_path / "home")}


@pytest.fixture
def home(environ):
    return Home.locate(environ)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    return (tmp_path / "shop").resolve()


@pytest.fixture
def write():
    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def resolver(project, home, environ):
    def resolver(model="ollama/small", engine=None, settings=None, **options):
        return Resolver(
            project, home, environ, settings or Settings(), ModelChoice(model=model, engine=engine), **options
        )

    return resolver


@pytest.fixture
def resolve(project, write, resolver):
    def resolve(text, name="plan.yaml", **options):
        return resolver(**options).resolve(read_plan(write(project / name, text)))

    return resolve


@pytest.fixture
def problems(resolve):
    """The line and message of each problem of a plan that must be refused."""

    def problems(text, **options):
        with pytest.raises(PlanError) as caught:
            resolve(text, **options)
        return [(problem.line, problem.message) for problem in caught.value.problems]

    return problems
