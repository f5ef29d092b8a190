"""A session, or one agent's history, as Markdown."""

import re
from collections.abc import Iterator

from teams_tui.journal.journal import Journal
from teams_tui.rules.graph.matrix import matrix_words
from teams_tui.rules.graph.reviews import in_words
from teams_tui.rules.graph.state import Run
from teams_tui.rules.session_result import job_result, status
from teams_tui.rules.state import LEADER, Job, State
from teams_tui.rules.team.state import Team
from teams_tui.schema.events import entries
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.team import Posted
from teams_tui.schema.usage import Usage


def spending(usage: Usage) -> str:
    cost = f"${usage.cost:.4f}" if usage.cost else "price unknown"
    return f"{usage.tokens:,} tokens, {cost}" if usage.tokens else "no tokens"


def account(state: State) -> str:
    """What came of the session."""
    sections = [text for job in state.own_jobs for text in _job(job, state)]
    if (leader := state.agents.get(LEADER)) and leader.ending and not leader.working:
        # The leader has already drawn on the results.
        last_word = leader.ending.text or f"The leader failed: {leader.ending.error}"
        sections = [last_word, *(_heading(job, state) for job in state.own_jobs)]
    return "\n\n".join(sections)


def _heading(job: Job, state: State) -> str:
    result = job_result(job, state)
    ending = f"{result['settlement']} ({result['reason']})" if result.get("settlement") else result["status"]
    return f"## {job.id}: {ending}, {spending(job.usage)}"


def _job(job: Job, state: State) -> Iterator[str]:
    result = job_result(job, state)
    yield _heading(job, state)
    if isinstance(job, Run):
        for id, task in result["tasks"].items():
            yield f"### {id}: {task['status']}{', verified' if task['verified'] else ''}"
            yield from filter(None, [task["error"], task["result"]])
            if winner := job.tasks[id].winner:
                yield "\n".join(filter(None, [f"Winner: {winner.id}", matrix_words(job.tasks[id])]))
            if findings := in_words(
                task["reviews"][-1]["findings"] if task.get("reviews") and not task["error"] else []
            ):
                yield f"Its last review found:\n{findings}"
            if task["changed"]:
                yield f"Changed: {', '.join(task['changed'])}"
        if (integration := result["integration"]) and job.integration:
            yield f"### Integration: {integration['status']}{', verified' if integration['verified'] else ''}"
            yield from filter(None, [integration["error"], job.integration.result])
        if summary := result["summary"] or result["summaryError"]:
            yield f"### Summary{'' if result['summary'] else ' failed'}\n\n{summary}"
    else:
        assert isinstance(job, Team)
        for id, member in result["members"].items():
            words = member["error"] or member["summary"] or member["blockedReason"]
            yield f"- {job.name_of(id)}: {member['state']}" + (f". {words}" if words else "")
        if report := result["report"] or result["reportError"]:
            yield f"### {'Report' if result['report'] else 'No report'}\n\n{report}"


def history(records: list[Record]) -> str:
    return "\n\n".join(text for record in records for text in _entry(record.event) if text)


def _entry(entry: object) -> Iterator[str]:
    match entry:
        case entries.Began():
            yield f"### {entry.title[:1].upper()}{entry.title[1:]}"
        case entries.Prompted() | entries.Compacted():
            yield f"**{'Prompt' if isinstance(entry, entries.Prompted) else 'Compacted to'}**\n{_fenced(entry.text)}"
        case entries.Responded():
            yield entry.thinking and f"**Thinking**\n{_fenced(entry.thinking)}"
            yield entry.text
        case entries.ToolStarted(call=call):
            yield f"**Call: {call.name}**\n{_fenced(call.arguments)}"
        case entries.ToolEnded():
            yield f"**{'Result' if entry.ok else 'Error'}: {entry.name}**\n{_fenced(entry.text)}"


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def markdown(state: State, journal: Journal) -> str:
    """Everything: results, the teams' messages, and every agent's history."""
    sections = [f"# Session {state.id}", f"{status(state)}, {spending(state.usage)}"]
    sections += [text for job in state.jobs.values() for text in _job(job, state)]
    if posts := [record.event for record in journal.events() if isinstance(record.event, Posted)]:
        sections += ["## Messages", *(_post(post) for post in posts)]
    for address in state.agents:
        if records := journal.history(address):
            sections += [f"## History of {address}", history(records)]
    return "\n\n".join(sections) + "\n"


def _post(post: Posted) -> str:
    sender, to = LEADER if post.by_leader else post.sender, f": {', '.join(post.to)}" if post.to else ""
    return f"**{sender}** ({post.team}, {post.channel}{to})\n\n{post.body}"
