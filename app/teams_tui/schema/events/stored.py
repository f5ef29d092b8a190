"""The name and the text under which each event is stored.

A stored name never changes, whatever becomes of its class. When an event's fields change in any way but gaining one
with a default, it takes a new name, "NAME/2", and `journal/codec.py` upgrades the rows that have the old one.
"""

from typing import NamedTuple

from teams_tui.schema.events import agent, branches, changes, entries, graph, leader, session, team
from teams_tui.schema.events.base import Event, Record

EVENT_TYPES: dict[str, type[Event]] = {
    "TurnStarted": agent.TurnStarted,
    "ChildStarted": agent.ChildStarted,
    "TurnConcluded": agent.TurnConcluded,
    "TurnAborted": agent.TurnAborted,
    "TurnEnded": agent.TurnEnded,
    "Interrupted": agent.Interrupted,
    "Spent": agent.Spent,
    "Wasted": agent.Wasted,
    "Estimated": agent.Estimated,
    "CallTaken": agent.CallTaken,
    "Forgot": agent.ContextReset,
    "WaitBegan": agent.WaitBegan,
    "WaitEnded": agent.WaitEnded,
    "NoteSent": agent.NoteSent,
    "NotesDelivered": agent.NotesDelivered,
    "NotesBounced": agent.NotesBounced,
    "Began": entries.Began,
    "Compacted": entries.Compacted,
    "Prompted": entries.Prompted,
    "Responded": entries.Responded,
    "Blob": entries.Blob,
    "ToolStarted": entries.ToolStarted,
    "ToolEnded": entries.ToolEnded,
    "RunStarted": graph.RunStarted,
    "TasksAdded": graph.TasksAdded,
    "RunHalted": graph.RunHalted,
    "RunEnded": graph.RunEnded,
    "TasksReset": graph.TasksReset,
    "AttemptStarted": graph.AttemptStarted,
    "TaskBriefed": graph.TaskAssigned,
    "Reported": graph.Reported,
    "CommandRan": graph.CommandRan,
    "SentBack": graph.SentBack,
    "TaskEnded": graph.TaskEnded,
    "EditedByHand": graph.EditedByHand,
    "FaultTraced": graph.FaultTraced,
    "UserActed": leader.UserActed,
    "NewsDelivered": leader.NewsDelivered,
    "CompactionAsked": leader.CompactionAsked,
    "CompactionFailed": leader.CompactionFailed,
    "ConversationEnded": leader.ConversationEnded,
    "LeaderAppointed/2": leader.LeaderAppointed,
    "LeaderHeld": leader.LeaderHeld,
    "Watched/2": leader.Watched,
    "Unwatched/2": leader.Unwatched,
    "AwaitBegan/2": leader.AwaitBegan,
    "AwaitEnded": leader.AwaitEnded,
    "SessionOpened/2": session.SessionOpened,
    "ProjectMoved": session.ProjectMoved,
    "Launched": session.Launched,
    "Stopped": session.Stopped,
    "BudgetSet": session.BudgetSet,
    "ModelChosen": session.ModelChosen,
    "Noticed": session.Noticed,
    "ApprovalAsked": session.ApprovalAsked,
    "ApprovalAnswered": session.ApprovalAnswered,
    "ShellStarted": session.ShellStarted,
    "ShellEnded": session.ShellEnded,
    "TeamStarted": team.TeamStarted,
    "RoundStarted": team.RoundStarted,
    "Posted": team.Posted,
    "Observed": team.Observed,
    "Bounced": team.Bounced,
    "Revealed": team.Revealed,
    "Flushed": team.Flushed,
    "MemberWoke": team.MemberWoke,
    "MemberRested": team.MemberRested,
    "BatchOffered": team.BatchOffered,
    "MemberHeld": team.MemberHeld,
    "HoldLifted": team.HoldLifted,
    "MemberBlocked": team.MemberBlocked,
    "MemberFinished": team.MemberFinished,
    "MemberErrored": team.MemberErrored,
    "MemberRevived": team.MemberRevived,
    "Claimed": team.Claimed,
    "ClaimReleased": team.ClaimReleased,
    "GroupCreated": team.GroupCreated,
    "PollOpened": team.PollOpened,
    "Voted": team.Voted,
    "VoterReminded": team.VoterReminded,
    "PollFilled": team.PollFilled,
    "PollClosed": team.PollClosed,
    "TeamParked": team.TeamParked,
    "RoundSettled": team.RoundSettled,
    "ReportEnded": team.ReportEnded,
    "RoundCancelled": team.RoundCancelled,
    "RoundEnded": team.RoundEnded,
    "WorkBased": changes.ChangesBased,
    "WorktreeReady": changes.WorktreeReady,
    "WorktreeSetUp": changes.WorktreeSetUp,
    "WorkSaved": changes.ChangesSaved,
    "WorktreeLeft": changes.WorktreeLeft,
    "WorkSetAside": changes.ChangesSetAside,
    "DependenciesChanged": changes.DependenciesChanged,
    "RefsLost": changes.RefsLost,
    "WorkRedone": changes.ChangesRedone,
    "WriteBegan/2": changes.WriteBegan,
    "WriteEnded/2": changes.WriteEnded,
    "WorkApplied/2": changes.ChangesApplied,
    "WorkUndone/2": changes.ChangesUndone,
    "ChangesDiscarded": changes.ChangesDiscarded,
    "Committed": branches.Committed,
    "BranchChecked": branches.BranchChecked,
    "BranchProgressed": branches.BranchProgressed,
    "Pushed": branches.Pushed,
    "FixRequested": branches.FixRequested,
    "FixHeld": branches.FixHeld,
}
STORED_NAMES = {kind: name for name, kind in EVENT_TYPES.items()}


class Row(NamedTuple):
    """A record as the journal holds it."""

    seq: int
    at: float
    name: str
    data: str


def encode(record: Record) -> Row:
    """By field name, and with defaults spelled out, so that a later change of one rewrites no history."""
    seq, at, event = record
    return Row(seq, at, STORED_NAMES[type(event)], event.model_dump_json(by_alias=False))
