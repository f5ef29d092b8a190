"""Who is there, those that need attention first."""

from rich.cells import cell_len

from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import LEADER, Agent, Job, Target
from teams_tui.rules.team.presence import roster
from teams_tui.rules.team.state import Member, Team
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.text import Line, Span, cells, fit, join, one_line, spread
from teams_tui.ui.panes.targets import Targets
from teams_tui.ui.view.names import claim_words, who
from teams_tui.ui.view.status import agent_status, fullness, needs_user


class Roster(Targets):
    def __init__(self) -> None:
        super().__init__(id="roster")
        self._names = 0

    def gather(self, *, with_tasks: bool) -> None:
        state = self.console.state
        items: list[Target] = [state.agents[LEADER]] if LEADER in state.agents else []
        if with_tasks:
            tasks = (agent for agent in state.working.values() if isinstance(agent, Task))
            items += sorted(tasks, key=lambda task: not needs_user(task))
        for team in reversed(state.jobs.values()):
            if isinstance(team, Team):
                items += [team, *sorted(roster(team), key=lambda member: not needs_user(member))]
        self.items = items
        self._names = max((cell_len(one_line(item.label)) for item in items if isinstance(item, Agent)), default=0)

    def caption(self) -> Line:
        return [self.titled("Roster")]

    def blank(self) -> Line:
        return [Span("Nobody is working", "muted")]

    def row(self, item: Target, width: int) -> Line:
        if isinstance(item, Job):
            return self.job_row(item, width)
        status = agent_status(item, self.console.state, self.console.view.activities, self.console.now)
        name = [Span(" " if isinstance(item, Member) else ""), status.mark, Span(" "), who(item.id, item.label)]
        left = [*fit(name, min(self._names, width // 3) + 3), Span("  "), *status.reason]
        notes = [*_ties(item), fullness(item)] if isinstance(item, Member) else [fullness(item)]
        room = width - min(cells(left), width if needs_user(item) else width // 2)
        while notes and cells(join(notes, " ")) >= room:
            del notes[0]
        return spread(left, join(notes, " "), width)


def _ties(member: Member) -> list[Line]:
    """What it owns, and whom it last spoke to."""
    team = member.job
    claims = [claim_words(name) for name, claim in team.claims.items() if claim.owner == member.id]
    readers = one_line(listed([team.party(id) for id in member.spoke_to], 2))
    return [
        [Span(f"⚑ {listed(claims, 1)}", "keyword")] if claims else [],
        [Span(f"→ {readers}", "muted")] if readers else [],
    ]
