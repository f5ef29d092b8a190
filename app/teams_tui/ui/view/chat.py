"""The session's conversation: everything that was said to the user, by the user, or between agents."""

from collections import defaultdict
from collections.abc import Callable

from teams_tui.rules.changes import to_review
from teams_tui.rules.graph.reviews import findings_of, in_words
from teams_tui.rules.graph.state import Task
from teams_tui.rules.pauses import moved_words
from teams_tui.rules.state import LEADER, USER, Agent, State
from teams_tui.rules.team.state import Team
from teams_tui.schema.events import agent as turn
from teams_tui.schema.events import changes, graph, session
from teams_tui.schema.events import leader as leader_events
from teams_tui.schema.events.base import AgentEvent, Event
from teams_tui.schema.events.board import BoardEvent
from teams_tui.schema.events.branches import BranchEvent
from teams_tui.schema.events.entries import Responded, ToolEnded, ToolStarted
from teams_tui.schema.events.team import TeamEvent
from teams_tui.schema.tools.task import AskUser
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.blocks import Block, add, body, remark
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.text import LONGEST_LINE, Line, Span, clean, clip, item, one_line
from teams_tui.ui.view.board import BoardChat, open_boards
from teams_tui.ui.view.branch_chat import of_branch
from teams_tui.ui.view.calls import call_line, deed
from teams_tui.ui.view.live_activity import LiveActivities, LiveActivity
from teams_tui.ui.view.messages import BOUNCED, DELIVERED, FOLDED, QUEUED, ChatMessage, aside, bubble, for_people
from teams_tui.ui.view.names import named, who
from teams_tui.ui.view.parts import verdict
from teams_tui.ui.view.status import OUTCOMES, spinner, waiting
from teams_tui.ui.view.team_chat import TeamChat, channel_topic, ongoing_news


class Chat:
    """The last block is always what is still changing: the leader's reply, open polls, stalls and work to review."""

    def __init__(
        self, state: State, activities: LiveActivities, clock: Callable[[], float], key: Callable[[str], str]
    ) -> None:
        self._state, self._activities, self._clock, self._key = state, activities, clock, key
        self._unapplied: list[str] = []
        self._unapplied_at = 0
        self._all: list[Block] = []
        self._unread: defaultdict[str, list[ChatMessage]] = defaultdict(list)
        self._results: dict[str, str | None] = {}
        self._teams = TeamChat(state)
        self._boards = BoardChat(state)
        self._tail = Block(self._draw_tail, live=True)
        self._topic: str | None = None
        self._blocks = [self._tail]

    def narrow(self, topic: str | None) -> list[Block]:
        """The blocks of a topic, or all of them, as a list that is kept up to date."""
        self._topic, self._blocks = topic, [self._tail]
        for block in self._all:
            self._show(block)
        return self._blocks

    def topics(self) -> dict[str, Line]:
        state = self._state
        found: dict[str, Line] = {}
        for job in reversed(state.jobs.values()):
            found[job.id] = [Span(job.id, "bold"), Span(f"  {one_line(job.title)}", "muted")]
            if isinstance(job, Team):
                for channel in ("public", "private", *(f"#{id}" for id in job.channels)):
                    found[channel_topic(job.id, channel)] = [Span(one_line(channel)), Span(f"  {job.id}", "muted")]
        for agent in state.agents.values():
            found[agent.address] = [
                named(agent.address, state),
                Span(f"  {agent.job.id if agent.job else ''}", "muted"),
            ]
        return found

    def take(self, event: Event) -> None:
        if isinstance(event, TeamEvent):
            made = self._teams.take(event)
        elif isinstance(event, BoardEvent):
            made = self._boards.take(event)
        elif isinstance(event, BranchEvent):
            made = of_branch(event)
        else:
            made = self._of_agent(event) if isinstance(event, AgentEvent) else self._of_session(event)
        if made:
            block = made.block if isinstance(made, ChatMessage) else made
            self._all.append(block)
            self._show(block)

    def _show(self, block: Block) -> None:
        if self._topic is None or self._topic in block.topics:
            add(self._blocks, block)

    def _draw_tail(self, width: int, unfolded: bool) -> list[Line]:
        lines: list[Line] = []
        leader, activity = self._state.working.get(LEADER), self._activities.get(LEADER)
        if leader and self._state.live and self._topic in (None, LEADER):
            if activity and activity.text.strip():
                lines = bubble([who(LEADER)], body(activity.text, width - 2, None), width)
            elif not leader.ending and not (activity and activity.call):
                waits = [Span(one_line(waiting(leader.wait, self._clock())), "warning")] if leader.wait else None
                now = waits or (activity or LiveActivity()).line(leader)
                lines = bubble([who(LEADER)], [clip(now, width - 2)], width)
        if command := self._state.shell_command:
            running = [Span(f"{spinner(self._clock())} ", "accent"), Span(f"! {one_line(command)}", "code")]
            lines += [[], clip(running, width)]
        return (
            lines
            + ongoing_news(self._state, width)
            + open_boards(self._state, width, self._key("board"))
            + self._to_review(width)
        )

    def _to_review(self, width: int) -> list[Line]:
        state = self._state
        if self._unapplied_at != state.seq:
            self._unapplied_at, self._unapplied = state.seq, [job.id for job in to_review(state)]
        if not self._unapplied:
            return []
        review = f"screen.review({self._unapplied[0]!r})"
        line = [
            Span(f"{listed(self._unapplied, 3)} left changes to review: ", "", review),
            Span(self._key("diff"), "bold accent", review),
            Span(" shows them, to commit or apply.", "", review),
        ]
        return [[], *item([Span("◆ ", "warning")], line, width)]

    def _of_agent(self, event: AgentEvent) -> ChatMessage | Block | None:
        address = event.agent
        name, topics = named(address, self._state), (address, address.partition("/")[0])
        match event:
            case turn.NoteSent(sender="runtime"):
                first_line = for_people(event.text).partition("\n")[0]
                return aside([name, Span(f" was told: {one_line(first_line)}")], topics)
            case turn.NoteSent():
                head = [who(USER if event.sender == "user" else LEADER), Span(" → ", "muted"), name]
                message = ChatMessage(head[: 1 if address == LEADER else 3], event.text, topics, style="")
                message.stamp(QUEUED)
                self._unread[address].append(message)
                return message
            case turn.NotesDelivered() | turn.NotesBounced():
                messages = self._unread.pop(address, [])
                for message in messages:
                    message.stamp(BOUNCED if isinstance(event, turn.NotesBounced) else DELIVERED)
                if messages and isinstance(event, turn.NotesBounced):
                    return remark([Span("↩ ", "error")], [Span(one_line(event.reason), "muted")], topics)
            case graph.Reported(status="in_progress"):
                return ChatMessage([name, Span(f"  {one_line(event.subject)}", "muted")], event.body, topics)
            case graph.FaultTraced():
                return remark([Span("✗ ", "error")], [Span(one_line(event.text))], topics)
            case graph.WinnerChosen():
                how = "your pick" if event.by_user else f"{self._key('race')} compares the rivals"
                return remark(
                    [Span("★ ", "success")],
                    [Span(f"{one_line(event.winner)} wins"), Span(f" · {how}", "muted")],
                    topics,
                )
            case graph.TaskEnded(outcome="skipped") | graph.TaskEnded(stands=True):
                return None
            case graph.TaskEnded():
                return self._result(event, name, topics)
            case session.ApprovalAsked(kind="question"):
                options = "".join(f"\n{number}. {option}" for number, option in enumerate(event.options, 1))
                return ChatMessage(
                    [name, Span("  ◆ asks you", "warning")], f"{event.subject}\n{options}", topics, most=20
                )
            case session.ApprovalAnswered(is_question=True):
                if event.grant == "deny":
                    return aside([name, Span(" got no answer")], topics)
                return ChatMessage([who(USER), Span(" → ", "muted"), name], event.reason, topics, style="")
            case session.ApprovalAnswered() if event.grant == "deny":
                return aside([name, Span(f" was refused. {one_line(event.reason)}")], topics)
        return _of_leader(event, self._state.agents[LEADER]) if address == LEADER else None

    def _result(self, event: graph.TaskEnded, name: Span, topics: tuple[str, ...]) -> ChatMessage | Block | None:
        glyph, style = OUTCOMES[event.outcome]
        task = self._state.agents[event.agent]
        assert isinstance(task, Task)
        if event.outcome == "cancelled":
            # The table says why a task never started, and there may be thousands of those.
            line = [name, Span(f" {one_line(event.error or 'cancelled')}", "muted")]
            return remark([Span(f"{glyph} ", style)], line, topics) if task.turn else None
        head = [name, Span(f"  {glyph} {event.outcome}", style)]
        if event.outcome == "failed":
            return ChatMessage(head, event.error or "", topics, style="error")
        if not task.takes_turns or task.part == "tests":
            words = [Span(" "), *verdict(task)] if task.kind == "each" else None
            return remark([Span(f"{glyph} ", style)], [name, *words], topics) if words else None
        if task.part == "review":
            return ChatMessage(head, in_words(findings_of(task)) or event.result or "", topics)
        earlier, self._results[event.agent] = self._results.get(event.agent), event.result
        if earlier == event.result and task.listens:
            return aside([name, Span(" still holds, with the newer work merged in")], topics)
        # Only an agent writes Markdown.
        text_style = None if task.listens else "muted"
        return ChatMessage(head, event.result or "", topics, style=text_style, most=None if task.is_derived else FOLDED)

    def _of_session(self, event: Event) -> ChatMessage | Block | None:
        match event:
            case graph.RunStarted():
                tasks = count(len(event.resolved.plan.tasks), "task")
                return aside([Span(event.run, "bold"), Span(f" started with {tasks}")], (event.run,))
            case graph.RunAmended():
                tasks = one_line(listed([task.id for task in event.tasks], 6))
                return aside([Span(event.run, "bold"), Span(f" has a new plan for {tasks}")], (event.run,))
            case graph.RunEnded():
                glyph, style = OUTCOMES[event.outcome]
                return remark(
                    [Span(f"{glyph} ", style)], [Span(f"{event.run} {event.outcome}", f"bold {style}")], (event.run,)
                )
            case session.Noticed():
                return remark(
                    [Span("! ", "warning")], [Span(" ".join(clean(event.text[:LONGEST_LINE]).split()), "warning")]
                )
            case session.Moved():
                return remark([Span("→ ", "warning")], [Span(one_line(moved_words(event)), "warning")])
            case session.Stopped():
                return aside([Span(f"Stopped: {one_line(event.reason)}")])
            case changes.ChangesApplied():
                return aside([Span(f"Applied {one_line(event.owner)}: {count(len(event.files), 'file')}")])
            case changes.ChangesUndone():
                kept = f", kept {count(len(event.skipped), 'file')} that may hold other edits" if event.skipped else ""
                return aside([Span(f"Undid {one_line(event.owner)}: {count(len(event.restored), 'file')}{kept}")])
            case changes.ChangesRedone():
                return aside([Span(f"Redid {one_line(event.owner)}: {count(len(event.restored), 'file')}")])
            case changes.ChangesDiscarded():
                return aside([Span(f"Discarded the changes of {event.owner}")])
            case session.ShellEnded():
                return _shell(event)
            case leader_events.ConversationEnded():
                return aside([Span(f"The leader's conversation is {'cleared' if event.is_cleared else 'compacted'}")])
            case changes.WorktreeLeft(error=str(error)):
                path = self._state.changes[event.owner].path
                text = one_line(f"Saving {event.owner} failed, so its work stays in {path}: ") + f" {one_line(error)}"
                return remark([Span("! ", "error")], [Span(text, "error")])
        return None


def _shell(event: session.ShellEnded) -> ChatMessage:
    verdict = {0: "", None: "  stopped"}.get(event.exit_code, f"  ✗ exit status {event.exit_code}")
    head = [who(USER), Span(f"  ! {one_line(event.command)}", "code"), Span(verdict, "error")]
    return ChatMessage(head, event.output, (LEADER,), style="muted", most=4 * FOLDED)


def _of_leader(event: AgentEvent, leader: Agent) -> ChatMessage | Block | None:
    topics = (LEADER,)
    match event:
        case Responded() if event.text.strip():
            return ChatMessage([who(LEADER)], event.text, topics, most=None)
        case ToolStarted() if event.call.name != AskUser.tool_name:
            return aside(call_line(event.call, leader), topics)
        case ToolEnded(ok=False):
            return aside([Span(f"{deed(event.name, leader)} failed: {one_line(event.text)}")], topics)
        case turn.TurnAborted(cancelled=True):
            return aside([Span("You stopped the leader")], topics)
        case turn.TurnAborted(error=str(error)) | turn.TurnConcluded(error=str(error)):
            return ChatMessage([who(LEADER), Span("  ✗ failed", "error")], error, topics, style="error")
    return None
