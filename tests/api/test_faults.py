"""A fault of ours stops the session, stores nothing half done, and leaves its traceback in a log."""

import re
from pathlib import Path

import pytest

import teams_tui
from teams_tui.cli.errors import complain
from teams_tui.engines.builtin.engine import BuiltIn
from teams_tui.rules import tables
from teams_tui.rules.graph.control import cancel_task
from teams_tui.schema.commands.user import Cancel

KEY = "made-up-Zq8x7w6v5u4"
PLAN = {"tasks": [{"id": "a", "run": "true"}, {"id": "b", "run": "echo ran", "dependsOn": "a"}]}


def log_named_in(text):
    return Path(re.search(r"the log has more: (.*)\)", text)[1]).read_text()


@pytest.mark.anyio
@pytest.mark.parametrize("error", [KeyError(KEY), teams_tui.UserError(KEY)])
async def test_a_rule_that_raises_halfway_stores_nothing(project, here, monkeypatch, error):
    def faulty(command, tx):
        cancel_task(tx.state.find("b"), tx, "cancelled")
        raise error

    project.environ["SHOP_API_KEY"] = KEY
    monkeypatch.setitem(tables.HANDLERS, Cancel, faulty)
    with pytest.raises(teams_tui.InternalError) as caught:
        async with teams_tui.open_session(**here) as session:
            await session.start(PLAN)
            await session.cancel("b")
    log = log_named_in(str(caught.value))
    assert "in faulty" in log and "[secret masked]" in log and KEY not in log + str(caught.value)
    assert project.cli("resume", "--json").json["runs"][0]["tasks"]["b"]["result"] == "ran\n"


def test_a_fault_in_one_agent_fails_it_alone_and_names_the_log_that_doctor_shows(project, here, monkeypatch):
    monkeypatch.setattr(BuiltIn, "open", lambda *_: 1 / 0)
    tasks = teams_tui.run(
        {"tasks": [{"id": "a", "prompt": "Go"}, PLAN["tasks"][0] | {"id": "b"}], "summarize": False}, **here
    ).tasks
    assert tasks["b"].status == "completed" and "ZeroDivisionError" in log_named_in(tasks["a"].error)
    assert re.search(r"has more: (.*)\)", tasks["a"].error)[1] in project.cli("doctor").out


def test_a_fault_outside_any_session_has_a_log_too(project, monkeypatch, capsys):
    monkeypatch.setenv("TEAMS_TUI_HOME", str(project.home))
    try:
        int("seven")
    except ValueError as error:
        assert complain(error, as_json=False) == 1
    assert 'int("seven")' in log_named_in(capsys.readouterr().err)


def test_doctor_gives_versions_but_no_key_and_no_home_even_with_bad_settings(project):
    project.environ |= {"OPENAI_API_KEY": KEY, "TEAMS_TUI_HOME": str(project.user / "tt")}
    report = project.cli("doctor").out
    assert all(re.search(rf"{name} +\d+\.\d", report) for name in ("teams-tui", "Python", "textual", "version"))
    assert KEY not in report and str(project.user) not in report and "~/tt/settings.yaml" in report
    (project.user / "tt/settings.yaml").write_text("maxCost: lots")
    broken = project.cli("doctor")
    assert broken.code == 2 and "`maxCost` must be a number" in broken.out and "Python" in broken.out
