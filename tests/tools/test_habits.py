"""A call whose meaning is plain is carried out."""

import json

import pytest

from teams_tui.schema.errors import UserError
from teams_tui.tools.bash import Bash
from teams_tui.tools.edit import Edit
from teams_tui.tools.support.editing import edited
from tests.support.model_server import call

EDIT = {"path": "a", "oldText": "b", "newText": "c"}


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": "a", "old_string": "b", "new_string": "c", "replace_all": False},
        {"filePath": "a", "oldString": "b", "new_str": "c", "explanation": "Why"},
        json.dumps(EDIT),
    ],
)
def test_other_tools_ways_are_understood(given):
    assert Edit.parse(json.dumps(given)).model_dump() == EDIT


@pytest.mark.parametrize("extra", [{"replace_all": True}, {"case_sensitive": False}, {"file_path": "other"}])
def test_what_would_change_the_meaning_is_refused_with_what_the_tool_takes(extra):
    with pytest.raises(UserError, match=f"{next(iter(extra))}.*It takes: path, oldText, newText"):
        Edit.parse(json.dumps(EDIT | extra))


def test_a_remark_beside_a_command_is_dropped():
    assert Bash.parse('{"cmd": "ls", "description": "List", "timeout": null}') == Bash(command="ls")


def test_an_edit_keeps_the_look_alikes_that_it_does_not_change():
    page = "It\u2019s sent\r\nin 3\u00a0days \u2013 free\r\n"
    new, _ = edited(page.encode(), "It's sent\nin 3 days - free", "It's sent\nin 5 days - free", ())
    assert new.decode() == page.replace("3", "5")


def test_where_it_might_replace_one_unawares_it_names_the_character():
    with pytest.raises(UserError, match=r"line 2 .* U\+2019"):
        edited("top\na it\u2019s b".encode(), "a it's b", "x it's y", ())


def test_nor_does_it_pair_a_plain_quote_with_a_curly_one():
    with pytest.raises(UserError, match=r"U\+201C"):
        edited("He said \u201cyes\u201d.".encode(), 'He said "yes".', 'He said "no" and "yes".', ())


def test_a_list_in_a_string_and_a_timeout_in_milliseconds(project, server):
    def script(request):
        if request.step:
            return request.last
        if "teammate_run" in request.tools:
            return call("teammate_run", tasks=json.dumps([{"id": "a", "prompt": "Go"}]), background=False)
        return call("bash", command="sleep 1000", timeout=2000)

    server.script = script
    assert "Timed out after 2 s: 2000 was taken for milliseconds" in project.cli("ask", "Go", "--json").json["answer"]
