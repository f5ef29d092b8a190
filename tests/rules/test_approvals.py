import pytest

from teams_tui.rules.approvals import covers, is_granted
from teams_tui.rules.state import State
from teams_tui.schema.commands.core import Ask
from teams_tui.schema.commands.user import Answer, Cancel
from teams_tui.schema.errors import UserError
from tests.support.rules import Driver


def asking(command="npm install", **options):
    rules = Driver(**options)
    rules.start_run({"id": "a"}, {"id": "b"}, {"id": "c"}, concurrency=3)
    rules.act("a", Ask, kind="command", subject=command)
    return rules


def answer(rules, **fields):
    rules.send(Answer(approval=next(iter(rules.state.approvals)), **fields))


@pytest.mark.parametrize("rest", ["ed", "; id", " && id", " | sh", " $(id)", " `id`", "\nid", " > ~/.bashrc", " & id"])
def test_a_prefix_covers_more_arguments_but_no_second_command(rest):
    assert covers("npm install", "npm install left-pad --save")
    assert not covers("npm install", f"npm install{rest}")


@pytest.mark.parametrize("message", ["'docs(x): y; $z'", '"docs(x): y > z"', r'"\$5"', "'two\nlines'", r"a\;b", "a#1"])
def test_quoted_text_is_text(message):
    assert covers("git commit", f"git commit -m {message}")


@pytest.mark.parametrize("rest", ['"$(id)"', '"`id`"', "'a'; id", "'a", "a #'\nid #'", r"\'; id #'", r"$'\''; id #'"])
def test_what_only_looks_quoted_is_not(rest):
    assert not covers("git commit", f"git commit -m {rest}")


def test_an_agent_that_waits_for_the_user_gives_up_its_slot_and_is_off_the_clock():
    rules = asking(max_agents=1)
    assert rules.working == ["a", "b"]
    rules.now += 3600
    answer(rules, grant="once")
    assert (rules["a"].wait, rules["a"].refusal, rules["a"].clock.read(rules.now)) == (None, None, 0)
    assert rules["b"].clock.read(rules.now) == 3600


def test_a_run_is_off_the_clock_while_all_its_agents_wait_for_the_user():
    rules = Driver()
    run = rules.start_run({"id": "a"})
    rules.now += 5
    rules.act("a", Ask, kind="read", subject="/etc/hosts")
    rules.now += 3600
    answer(rules, grant="once")
    assert run.clock.read(rules.now + 1) == 6


def test_a_denial_carries_the_users_reason():
    rules = asking()
    answer(rules, grant="deny", reason="Use the lock file.")
    assert rules["a"].refusal == "The user refused. Use the lock file."


def test_once_covers_one_request_and_session_covers_those_waiting_and_to_come():
    rules = asking()
    answer(rules, grant="once")
    for id in "ab":
        rules.act(id, Ask, kind="command", subject=f"npm install {id}")
    assert len(rules.state.approvals) == 2
    with pytest.raises(UserError, match="does not cover"):
        answer(rules, grant="session", prefix="pip")
    answer(rules, grant="session", prefix="npm install")
    rules.act("c", Ask, kind="command", subject="npm install c")
    assert not rules.state.approvals and not rules.state.waiting


def test_unattended_only_what_was_allowed_in_advance_passes():
    assert asking(attended=False, allowed=("npm",))["a"].refusal is None
    assert "--allow" in asking(attended=False, allowed=("pip",))["a"].refusal


def test_cancelling_the_asker_withdraws_its_request():
    rules = asking()
    rules.send(Cancel(target="a"))
    assert not rules.state.approvals


@pytest.mark.parametrize(
    ("allowed", "subject", "granted"),
    [
        ("mcp__git__push", "mcp__git__push {}", True),
        ("mcp__git__push", "mcp__git__push_all {}", False),
        ("mcp__git", "mcp__git__push {}", True),
        ("mcp__git", "mcp__github__push {}", False),
        ("web_fetch:Docs.test", "web_fetch:docs.test:8080 http://docs.test:8080/", True),
        ("web_fetch:docs.test:80", "web_fetch:docs.test:8080 http://docs.test:8080/", False),
        ("web_fetch:docs.test", "web_fetch:docs.test.other.test http://docs.test.other.test/", False),
        ("web_search", "web_search crates", True),
    ],
)
def test_a_tool_or_host_is_allowed_by_name_and_never_lets_a_command_out(allowed, subject, granted):
    state = State(allowed=[allowed])
    assert is_granted("tool", subject, state) is granted
    assert not is_granted("command", allowed, state)
