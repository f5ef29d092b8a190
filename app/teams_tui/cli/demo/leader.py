"""The leader's script. It looks at how things stand before it says anything about them."""

import json
import re

from teams_tui.cli.demo import members, tasks
from teams_tui.cli.demo.script import Conversation, Reply, acknowledge, use

GOAL = "Checkout is losing cents and the tests are red. Fix it, then settle the open question in the README."

_RUN, _TEAM = "run_1", "team_1"


def reply(conversation: Conversation) -> Reply:
    reply = _step(conversation)
    # News of a run or a team begins with its id. "Go on." stands for a retry.
    typed = re.split(r"^(?:run|team)_\d+ ", conversation.news, flags=re.MULTILINE)[0].replace(GOAL, "").strip()
    if typed not in ("", "Go on."):
        reply.text = f"{acknowledge(typed)} {reply.text}"
    return reply


def _step(conversation: Conversation) -> Reply:
    if not conversation.result("read"):
        return Reply("Let me look around first.", (use("read", path="README.md"), use("ls", path="shop")))
    if not conversation.result("teammate_run"):
        return Reply(
            "I'll have one agent find the failures, then two fix `split` and `shipping` side by side, each in its own "
            "worktree. Last, the whole suite runs on their merged work.",
            (use("teammate_run", **tasks.PLAN),),
        )
    for tool, id in (("teammate_run", _RUN), ("team_start", _TEAM)):
        if (refusal := conversation.result(tool)) and not refusal.startswith(id):
            return Reply(f"That went off my script, so the tour ends here: {refusal}")
    if not conversation.news and "teammate_run" in conversation.last_tools:
        return Reply("They're off. Press Esc and pick one with ↑ ↓ to watch it. `i` writes to it and `x` cancels it.")
    if not conversation.news and "team_start" in conversation.last_tools:
        return Reply("Each gives a view before hearing the others. If they need you, the roster will say so.")
    started = [_RUN, _TEAM] if conversation.result("team_start") else [_RUN]
    if conversation.news or not conversation.last_tools & {"team_get", "teammate_result"}:
        return Reply(calls=tuple(use("team_get", runId=id) for id in started))
    run = conversation.result("team_get", runId=_RUN)
    if _TEAM in started:
        return Reply(f"{_of_run(run)}\n\n{_of_team(conversation.result('team_get', runId=_TEAM))}")
    # A run ends once for the leader. If the user has retried it since, no second word of it will come.
    if f"{_RUN} (" not in conversation.heard and " is running" in run.partition("\n")[0]:
        return Reply(_of_run(run))
    if "- split: completed" in run and not conversation.result("teammate_result"):
        evidence = (use("teammate_result", runId=_RUN, nodeId="split", part=part) for part in ("diff", "verify"))
        return Reply("A report is only a claim, so I'll read the diff and the test output myself.", tuple(evidence))
    return Reply(
        f"{_of_run(run)}\n\nThe README's question is a matter of judgement, so it goes to a team.",
        (use("team_start", **members.PLAN),),
    )


def _of_run(digest: str) -> str:
    heading = digest.partition("\n")[0]
    if " is completed" in heading:
        return "Both bugs are fixed, and the whole suite passes on the merged work."
    if " is running" in heading:
        return f"The run is still going: {heading.partition(': ')[2].partition('.')[0]}."
    unfinished = re.findall(r"^- (\w+): (failed|cancelled)", digest, re.MULTILINE)
    listed = ", ".join(f"`{id}` {outcome}" for id, outcome in unfinished)
    return f"The fix is not finished: {listed}. Select a task and press `r` to retry it from where it stopped."


def _of_team(digest: str) -> str:
    heading, _, snapshot = digest.partition("\n")
    team = json.loads(snapshot)
    if "has ended" not in heading:
        asks = " Ada is waiting for you: `ctrl+r` answers her." if team.get("parked") else ""
        return f"The team has not finished yet.{asks}"
    report = team.get("report") or f"The team left no report: {team.get('reportError') or team.get('reason')}."
    return f"{report}\n\nThat is the end of the script. In the console, `d` shows a run's changes to commit or apply."
