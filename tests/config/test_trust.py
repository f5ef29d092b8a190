import json

import pytest

from teams_tui.config.context import Context
from teams_tui.config.parsing.document import Document
from teams_tui.config.trust import Trust
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.plan import RunPlan

ONLINE = {"tasks": [{"id": "a", "run": "make", "network": True}]}
# What release 0.1.0 remembered when that plan was approved.
FORMAT_1_DIGEST = "07aba0a1066abdfc736dfae26f8769614a58794dfc9fb43b6c9a7397df2558ab"


@pytest.fixture
def context(project, environ):
    return Context.load(project, environ)


def resolved(context, plan):
    return context.resolver(ModelChoice(model="openai/m"), need_models=False).resolve(Document.of(plan))


def test_trust_given_in_format_1_holds_for_that_plan_alone(context, write):
    remembered = {"trusted": {context.project.as_uri(): [FORMAT_1_DIGEST]}}
    write(context.home.state / "remembered.json", json.dumps(remembered))
    assert not Trust(context, resolved(context, ONLINE)).needs
    assert Trust(context, resolved(context, ONLINE | {"concurrency": 2})).needs


def test_trust_outlasts_a_new_field_and_a_new_default(context):
    class Later(RunPlan):
        concurrency: int = 16
        effort: str = "high"

    today = resolved(context, ONLINE)
    Trust(context, today).remember()
    given = {name: getattr(today.plan, name) for name in today.plan.model_fields_set}
    assert not Trust(context, today.model_copy(update={"plan": Later(**given)})).needs
