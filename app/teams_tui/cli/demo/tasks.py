"""The run, and the scripts of its tasks. Each step follows from what the tools really returned."""

import re
from typing import NamedTuple

from teams_tui.cli.demo import shop
from teams_tui.cli.demo.script import Conversation, Reply, acknowledge, think, use

_FIXER = {"access": "write", "dependsOn": ["triage"], "turnBudget": 20}
PLAN = {
    "name": "fix checkout",
    "worktree": True,
    "summarize": False,
    "tasks": [
        {"id": "triage", "agent": "reviewer", "prompt": "Run the tests and say what fails.", "turnBudget": 20},
        {
            "id": "split",
            "prompt": "Make the shares of a bill add up.",
            "paths": ["shop/split.py"],
            "verify": shop.SPLIT_TESTS,
            **_FIXER,
        },
        {
            "id": "shipping",
            "prompt": "Make shipping match the README.",
            "paths": ["shop/shipping.py"],
            "verify": shop.SHIPPING_TESTS,
            **_FIXER,
        },
        {"id": "suite", "run": shop.TESTS, "dependsOn": ["split", "shipping"]},
    ],
}


class _Fix(NamedTuple):
    old: str
    new: str
    thought: str
    report: str


_HASTY = "return [total // people + total % people] + [total // people] * (people - 1)"
# The first fix for `split` is wrong on purpose, so that `verify` has something to catch.
_FIXES = {
    "split": (
        _Fix(
            shop.SPLIT_BUG,
            _HASTY,
            "Floor division throws the remainder away: $100.00 three ways collects $99.99. Easy. The first person "
            "can pay whatever is left over.",
            "The first person now pays the remainder, so shares add up.",
        ),
        _Fix(
            _HASTY,
            "return [total // people + (seat < total % people) for seat in range(people)]",
            "Not so easy. The verify command caught me: with four cents left over, one person pays all four. Deal "
            "them out one each instead.",
            "Leftover cents are dealt out one each, so shares add up and differ by a cent at most.",
        ),
    ),
    "shipping": (
        _Fix(
            shop.SHIPPING_BUG,
            shop.SHIPPING_BUG.replace(">", ">="),
            "The README promises free shipping from $50.00, but the code wants more than $50.00. A cart of exactly "
            "fifty dollars pays $4.95 for one missing character.",
            "A cart of exactly $50.00 now ships free: `>` became `>=`.",
        ),
    ),
}


def reply(conversation: Conversation) -> Reply:
    task = re.search(r"You are task `(\w+)` of run_1,", conversation.heard)
    if task and task[1] in _FIXES:
        reply = _fix(conversation, f"shop/{task[1]}.py", _FIXES[task[1]])
    elif task and task[1] == "triage":
        reply = _triage(conversation)
    else:
        reply = _report("failed", "No script", "The demo's model has no script for this task, so nothing was done.")
    if typed := conversation.news.partition("=== MESSAGE FROM THE USER ===")[2]:
        reply.text = f"{acknowledge(typed)} {reply.text}"
    return reply


def _report(status: str, subject: str, body: str) -> Reply:
    return Reply(calls=(use("teammate_message", subject=subject, body=body, status=status),))


def _triage(conversation: Conversation) -> Reply:
    runs = [text for call, text in conversation.done if call.tool == "bash"]
    if not runs or not (ran := re.search(r"Ran (\d+) tests", runs[-1])):
        if len(runs) > 2:
            return _report("failed", "The tests do not run", runs[-1])
        return Reply("Before guessing, I'll see what actually fails.", (use("bash", command=shop.TESTS),))
    failures = re.findall(r"^FAIL: (\w+).*?^AssertionError: (.*?)$", runs[-1], re.MULTILINE | re.DOTALL)
    lines = [f"{len(failures)} of {ran[1]} tests fail.", *(f"- `{name}`: {error}" for name, error in failures)]
    return Reply("\n".join(lines))


def _fix(conversation: Conversation, path: str, fixes: tuple[_Fix, ...]) -> Reply:
    # A retry starts from the earlier attempt's files, so only the file can say how far the work has come.
    code = ""
    for call, text in conversation.done:
        if call.tool in ("read", "edit"):
            written = call.arguments["newText"] if call.tool != "read" and text.startswith("Edited") else ""
            code = text if call.tool == "read" else written
    for fix in fixes:
        if fix.old in code and (fix is fixes[0] or "=== VERIFY FAILED ===" in conversation.heard):
            return Reply(fix.thought, (use("edit", path=path, oldText=fix.old, newText=fix.new),))
    if made := next((fix for fix in fixes if fix.new in code), None):
        return _report("completed", f"Changed {path}", made.report)
    if "def " in code:
        return _report("failed", "Off script", f"{path} is no longer the file that my script was written for.")
    return think("I have a worktree to myself, so nothing I try can touch the user's files.", use("read", path=path))
