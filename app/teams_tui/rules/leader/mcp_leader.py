"""A leader that is the user's own agent program. It cannot be woken, so it hears the news when it calls."""

from teams_tui.rules.leader.news import deliver_news
from teams_tui.rules.leader.state import leader_of
from teams_tui.rules.state import State
from teams_tui.rules.team.state import Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import EndMcpTurn, ReadNews
from teams_tui.schema.events.agent import NotesDelivered, TurnEnded
from teams_tui.schema.events.entries import Prompted
from teams_tui.schema.events.leader import AwaitEnded
from teams_tui.schema.limits import DIGEST_BYTES
from teams_tui.schema.truncation import cut

# Several programs give up on a call after 60 s.
LONGEST_CALL_SECONDS = 45
PENDING = "This call is not done yet. Do not repeat it: its result will come at the end of a later one."

_NEEDS_USER = """\
=== WAITING FOR THE USER ===
{needs}
Tell the user. They can answer in another terminal, with `teams-tui attach {session}`."""


def needs_user(state: State) -> list[str]:
    needs = [
        f"{ask.agent} asks{'' if ask.kind == 'question' else ' for approval'}: {cut(ask.subject, 400, '…')}"
        for ask in state.approvals.values()
    ]
    needs += dict.fromkeys(
        f"Work is paused: {agent.wait.detail}"
        for agent in state.waiting.values()
        if agent.wait and agent.wait.on in ("budget", "quota")
    )
    for team in state.active.values():
        if isinstance(team, Team) and team.parked:
            needs += [f"{one.address} asks: {cut(one.blocked_reason or '', 400, '…')}" for one in team.blocked.values()]
    return needs


def read_news(command: ReadNews, tx: Tx) -> str:
    state, leader = tx.state, leader_of(tx.state)
    assert leader
    news = [f"=== {'MESSAGE FROM THE USER' if n.sender == 'user' else 'NEWS'} ===\n{n.whole}" for n in leader.notes]
    if news:
        tx.emit(NotesDelivered(agent=leader.address))
    news[:0] = deliver_news(tx)
    if news:
        tx.emit(Prompted(agent=leader.address, text="\n\n".join(news)))
    if needs := needs_user(state):
        news.append(_NEEDS_USER.format(needs=cut("\n".join(needs), DIGEST_BYTES // 4), session=state.id))
    return "".join(f"\n\n{text}" for text in news)


def end_mcp_turn(command: EndMcpTurn, tx: Tx) -> None:
    if (leader := leader_of(tx.state)) and leader.is_mcp and leader.working:
        for call_id in list(leader.awaits):
            tx.emit(AwaitEnded(call_id=call_id))
        tx.emit(TurnEnded(agent=leader.address))
