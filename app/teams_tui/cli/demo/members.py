"""The team, and the scripts of its members: they give their views, argue, vote, and ask the user one thing."""

import re

from teams_tui.cli.demo.script import Conversation, Reply, Use, acknowledge, quote, think, use

_POLL = "odd-cent"
_QUESTION = "Should a receipt show the odd cent on a line of its own?"
PLAN = {
    "objective": "When a bill does not divide evenly, who should pay the odd cent? Give your own view, then vote.",
    "members": [
        {"id": "ada", "name": "Ada", "prompt": "You keep the books, and chair the vote.", "access": "read"},
        {"id": "bo", "name": "Bo", "prompt": "You answer the support line.", "access": "read"},
        {"id": "cy", "name": "Cy", "prompt": "You run the payment system.", "access": "read"},
    ],
    "reporterId": "ada",
    "detached": True,
}

_SOURCES = {"ada": "notes/ledger.md", "bo": "notes/tickets.md", "cy": "notes/payments.md"}
_VIEWS = {
    "ada": "The first payer. The books are added up every night, and an order that is a cent short gets flagged.",
    "bo": "The shop. One customer paid a cent more than her sister and is still hearing about it. It's a cent!",
    "cy": "Whoever the dice pick. Nobody can call random unfair.",
}
_OBJECTION = "Cy, what do the dice do when a declined card is retried? I'm the one who gets that phone call."
_CONCESSION = (
    "Ouch. A retry must charge the same amount; it's in my own notes. I withdraw the dice. Ada, shall we vote?"
)
_CALL = f"Let's vote in `{_POLL}`: “first payer” or “shop”."
_VOTES = {
    "ada": ("first payer", "The books have to add up."),
    "bo": ("shop", "I may lose this one, but somebody should vote for the sister."),
    "cy": ("first payer", "Same order, same amounts, every time. That survives a retry."),
}
_WAIT = use("team_wait")


def reply(conversation: Conversation) -> Reply:
    if "=== REPORT ===" in conversation.news:
        return Reply(_report(conversation))
    me = re.search(r"You are (\w+) \(\w+\), one member", conversation.system)
    if not me or me[1] not in _VIEWS:
        return think("", use("team_finish", summary="The demo's model has no script for me, so I did nothing."))
    reply = _step(conversation, me[1])
    if typed := _typed(conversation.news):
        is_answer = typed[-1] == _answer(conversation)
        body = f"Thank you. {quote(typed[-1])} goes into my report." if is_answer else acknowledge(typed[-1])
        reply.calls = (use("team_dm", to="user", body=body), *reply.calls)
    return reply


def _typed(prompt: str) -> list[str]:
    """What the user wrote, other than the opening message and the words that stand for a retry."""
    letters = re.findall(r"^\[#(?!1 )\d+ user, .*\]((?:\n> .*)+)", prompt, re.MULTILINE)
    return [text for letter in letters if not (text := letter.replace("\n> ", " ").strip()).startswith("Go on from")]


def _answer(conversation: Conversation) -> str | None:
    return next(iter(_typed(conversation.heard_since("team_block"))), None)


def _is_here(conversation: Conversation, peer: str) -> bool:
    standings = re.findall(rf"^Peer {peer}: (\w+)", conversation.heard, re.MULTILINE)
    return not standings or standings[-1] == "active"


def _outcome(conversation: Conversation) -> str | None:
    closed = re.search(r"is closed\. Outcome: (.*)", f"{conversation.result('team_vote_close')}\n{conversation.heard}")
    return closed[1].replace("'", "") if closed else None


def _step(conversation: Conversation, me: str) -> Reply:
    def said(words: str) -> bool:
        return conversation.result("team_say", body=words).startswith("Sent")

    def tell(words: str, peer: str) -> Use:
        return use("team_say", body=words, to=[peer] if _is_here(conversation, peer) else [])

    # Once somebody has been cancelled, the debate's last word may never come.
    debated = any(sign in conversation.heard for sign in (_CONCESSION, "user, direct", "MEMBER_ERRORED"))
    must_open = me == "ada" and debated and not conversation.result("team_vote_open").startswith("Opened")
    if not conversation.result("read"):
        return think("My own evidence first, before I hear anyone else.", use("read", path=_SOURCES[me]))
    if not said(_VIEWS[me]):
        return think("", use("team_say", body=_VIEWS[me]), *([] if must_open else [_WAIT]))
    if _outcome(conversation):
        return _conclude(conversation, me)
    if (conversation.result("team_vote_open") or "Open poll" in conversation.heard) and not conversation.result(
        "team_vote_cast"
    ):
        choice, why = _VOTES[me]
        return think(why, use("team_vote_cast", pollId=_POLL, choice=choice), _WAIT)
    if "can be closed" in conversation.heard and "team_vote_close" not in conversation.last_tools:
        return think("Nobody is missing, so the runtime can count.", use("team_vote_close", pollId=_POLL))
    if me == "bo" and _VIEWS["cy"] in conversation.heard and _is_here(conversation, "cy") and not said(_OBJECTION):
        return think("Dice? That sounds fair until a payment fails.", tell(_OBJECTION, "cy"), _WAIT)
    if me == "cy" and _OBJECTION in conversation.heard and not said(_CONCESSION):
        return think("Bo has a point, and I should have seen it.", tell(_CONCESSION, "ada"), _WAIT)
    if must_open:
        opening = use("team_vote_open", pollId=_POLL, options=["first payer", "shop"])
        return think("Time to vote.", opening, use("team_broadcast", body=_CALL))
    return think("", _WAIT)


def _conclude(conversation: Conversation, me: str) -> Reply:
    if me == "ada" and not _answer(conversation):
        return think("What customers get to see is not ours to decide.", use("team_block", reason=_QUESTION))
    voted = conversation.result("team_vote_cast").startswith("Recorded")
    finish = use("team_finish", summary=f"Voted for “{_VOTES[me][0]}”." if voted else "Did not vote.")
    lost = me == "bo" and "winner first payer" in (_outcome(conversation) or "")
    if lost and _is_here(conversation, "ada") and not conversation.result("team_dm", to="ada"):
        return think("", use("team_dm", to="ada", body="Fine. When the sister calls, I'm putting her through."), finish)
    return think("", finish)


def _report(conversation: Conversation) -> str:
    if not (outcome := _outcome(conversation)):
        return "The team stopped before a vote was counted, so nothing is decided."
    winner = re.match(r"winner (.*?);", outcome)
    tally = re.search(r"tally: ([^;.]*)", outcome)
    verdict = f"The {winner[1]} covers the odd cent" if winner else "The vote found no winner"
    votes = f" ({tally[1]})" if tally else ""
    if answer := _answer(conversation):
        return f"{verdict}{votes}. Asked whether receipts should show it, you said {quote(answer)}."
    return f"{verdict}{votes}. Still yours to answer: should receipts show it?"
