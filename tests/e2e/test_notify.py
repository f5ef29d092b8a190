"""The setting `notify`."""

import json

from tests.support.model_server import call
from tests.support.project import eventually

ONE = {"name": "Paint it", "tasks": [{"id": "a", "prompt": "Go"}]}


def test_a_background_session_calls_the_user_for_a_question_and_at_its_end(project, server):
    log = project.scratch / "notified"
    project.settings(notify=f'cat >> "{log}"; test -z "$OPENAI_API_KEY"')
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "SHOP_TOKEN=s3cr3t-of-the-shop\n"})
    server.script = lambda request: (
        "Done" if request.step else call("ask_user", question="Is it s3cr3t-of-the-shop? $(id)")
    )
    project.run(ONE, "--detach")

    def notified(count):
        eventually(lambda: log.exists() and log.read_text().count("\n") == count)
        return json.loads(log.read_text().splitlines()[-1])

    asked = notified(1)
    assert (asked["event"], asked["about"], asked["project"]) == ("question", "run_1/a", str(project.root))
    assert asked["text"] == "a asks: Is it [secret masked]? $(id)"
    assert project.cli("tell", "--task", "a", "No").code == 0
    assert notified(2) == asked | {"event": "ended", "about": "run_1", "text": "run_1 completed: Paint it"}


def test_a_command_that_fails_is_named_once_and_fails_nothing_else(project, server):
    project.settings(notify=["no-such-program", "--loud"])
    server.script = lambda request: "Done"
    ran = project.run(ONE)
    assert ran.code == 0 and ran.err.count("`notify` command could not be started") == 1
