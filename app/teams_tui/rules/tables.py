"""Which rule takes each command and each event. A test checks that none is missing."""

from collections.abc import Callable
from typing import Any

from teams_tui.rules import approvals, branches, changes, limits, notes, session, turn_commands, turns, user_commands
from teams_tui.rules.graph import amending, attempts, growth, hosting
from teams_tui.rules.graph import control as run_control
from teams_tui.rules.graph import folds as run_folds
from teams_tui.rules.leader import calls as leader_calls
from teams_tui.rules.leader import folds as leader_folds
from teams_tui.rules.leader import mcp_leader, news
from teams_tui.rules.leader import turns as leader_turns
from teams_tui.rules.state import State
from teams_tui.rules.team import board, shared_notes, user_edits
from teams_tui.rules.team import control as team_control
from teams_tui.rules.team.tables import TEAM_FOLDS, on_team_event, on_team_started
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands import core, user
from teams_tui.schema.commands.base import Command
from teams_tui.schema.events import agent as agent_events
from teams_tui.schema.events import board as board_events
from teams_tui.schema.events import branches as branch_events
from teams_tui.schema.events import changes as change_events
from teams_tui.schema.events import entries
from teams_tui.schema.events import graph as run_events
from teams_tui.schema.events import leader as leader_events
from teams_tui.schema.events import session as session_events
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.team import TeamStarted

# Each emits a command's events and returns its reply.
HANDLERS: dict[type[Command], Callable[[Any, Tx], Any]] = {
    user.Answer: approvals.answer,
    user.AddItem: user_edits.add_item,
    user.EditItem: user_edits.edit_item,
    user.EditNotes: user_edits.edit_notes,
    user.SetBudget: user_commands.set_budget,
    user.Say: user_commands.say,
    user.Cancel: user_commands.cancel,
    user.Retry: user_commands.retry,
    user.SendComments: user_commands.send_comments,
    user.Discard: user_commands.discard,
    user.OpenWork: run_control.open_for_editing,
    user.CloseWork: run_control.finish_editing,
    user.ClearLeader: leader_turns.clear,
    user.CompactLeader: leader_turns.compact,
    core.RequestFix: branches.request_fix,
    core.Conclude: attempts.conclude,
    core.Ask: approvals.ask,
    core.FinishCommand: attempts.finish_command,
    core.StartRun: run_control.start_run,
    core.AmendRun: amending.amend,
    user.DropTask: amending.drop,
    user.Pick: amending.pick,
    core.ShowDiffs: attempts.show_diffs,
    core.RunTeam: hosting.run_team,
    core.ExpireRun: run_control.expire_run,
    core.Dispatch: leader_calls.dispatch,
    core.ReadNews: mcp_leader.read_news,
    core.EndMcpTurn: mcp_leader.end_mcp_turn,
    core.StopAwaiting: leader_turns.stop_awaiting,
    core.StartTeam: team_control.start_team,
    core.NextInput: turn_commands.next_input,
    core.Respond: turn_commands.respond,
    core.CallTool: turn_commands.call_tool,
    core.Compact: turn_commands.compact,
    core.Fail: turn_commands.fail,
    core.Pause: limits.pause,
    core.Unpause: limits.unpause,
    core.Expire: turn_commands.expire,
    core.Close: turn_commands.close,
}

_CHANGE_NO_STATE: tuple[type[Event], ...] = (
    session_events.Noticed,
    leader_events.UserActed,
    branch_events.BranchProgressed,
    agent_events.Interrupted,
    entries.Began,
    entries.Compacted,
    entries.Prompted,
    entries.Responded,
    entries.Blob,
    entries.ToolStarted,
    entries.ToolEnded,
)

# Each changes the state by one event.
FOLDS: dict[type[Event], Callable[[Any, State], None] | None] = {
    session_events.SessionOpened: session.on_session_opened,
    session_events.ProjectMoved: session.on_project_moved,
    session_events.Launched: session.on_launched,
    session_events.Stopped: session.on_stopped,
    session_events.Moved: limits.on_moved,
    session_events.Slept: session.on_slept,
    session_events.BudgetSet: session.on_budget_set,
    session_events.ModelChosen: session.on_model_chosen,
    session_events.ShellStarted: session.on_shell_started,
    session_events.ShellEnded: session.on_shell_ended,
    agent_events.TurnStarted: turns.on_turn_started,
    agent_events.ChildStarted: turns.on_child_started,
    agent_events.TurnConcluded: turns.on_turn_concluded,
    agent_events.TurnAborted: turns.on_turn_aborted,
    agent_events.TurnEnded: turns.on_turn_ended,
    agent_events.Spent: turns.on_spent,
    agent_events.Estimated: turns.on_estimated,
    agent_events.ContextMeasured: turns.on_context_measured,
    agent_events.ContextReset: turns.on_context_reset,
    agent_events.EffortAdjusted: turns.on_effort_adjusted,
    agent_events.CallTaken: turns.on_call_taken,
    agent_events.WaitBegan: turns.on_wait_began,
    agent_events.WaitEnded: turns.on_wait_ended,
    agent_events.Wasted: turns.charge,
    agent_events.NoteSent: notes.on_note_sent,
    agent_events.NotesDelivered: notes.on_notes_delivered,
    agent_events.NotesBounced: notes.on_notes_bounced,
    session_events.ApprovalAsked: approvals.on_approval_asked,
    session_events.ApprovalAnswered: approvals.on_approval_answered,
    run_events.RunStarted: growth.on_run_started,
    run_events.AttemptStarted: run_folds.on_attempt_started,
    run_events.TaskAssigned: run_folds.on_task_assigned,
    run_events.Reported: run_folds.on_reported,
    run_events.CommandRan: run_folds.on_command_ran,
    run_events.SentBack: run_folds.on_sent_back,
    run_events.TaskEnded: run_folds.on_task_ended,
    run_events.TasksReset: run_folds.on_tasks_reset,
    run_events.RunHalted: run_folds.on_run_halted,
    run_events.RunEnded: run_folds.on_run_ended,
    run_events.RunAmended: growth.on_run_amended,
    run_events.PartsAdded: growth.on_parts_added,
    run_events.TaskDecided: run_folds.on_task_decided,
    run_events.Submitted: run_folds.on_submitted,
    run_events.Returned: run_folds.on_returned,
    run_events.WinnerChosen: run_folds.on_winner_chosen,
    run_events.DiffsRead: run_folds.on_diffs_read,
    run_events.OutputRefused: run_folds.on_output_refused,
    run_events.EditedByHand: run_folds.on_edited_by_hand,
    run_events.FaultTraced: run_folds.on_fault_traced,
    leader_events.NewsDelivered: news.on_news_delivered,
    leader_events.CompactionAsked: leader_folds.on_compaction_asked,
    leader_events.CompactionFailed: leader_folds.on_compaction_failed,
    leader_events.ConversationEnded: leader_folds.on_conversation_ended,
    leader_events.LeaderAppointed: leader_folds.on_leader_appointed,
    leader_events.LeaderHeld: leader_folds.on_leader_held,
    leader_events.Watched: leader_folds.on_watched,
    leader_events.Unwatched: leader_folds.on_unwatched,
    leader_events.AwaitBegan: leader_folds.on_await_began,
    leader_events.AwaitEnded: leader_folds.on_await_ended,
    change_events.ChangesBased: changes.on_changes_based,
    change_events.WorktreeReady: changes.on_worktree_ready,
    change_events.WorktreeSetUp: changes.on_worktree_set_up,
    change_events.WriteBegan: changes.on_write_began,
    change_events.WriteEnded: changes.on_write_ended,
    change_events.ChangesSaved: changes.on_changes_saved,
    change_events.WorktreeLeft: changes.on_worktree_left,
    change_events.ChangesApplied: changes.on_changes_applied,
    change_events.ChangesSetAside: changes.on_changes_set_aside,
    change_events.DependenciesChanged: changes.on_dependencies_changed,
    change_events.RefsLost: changes.on_refs_lost,
    change_events.ChangesUndone: changes.on_changes_undone,
    change_events.ChangesRedone: changes.on_changes_redone,
    change_events.ChangesDiscarded: changes.on_changes_discarded,
    branch_events.Committed: branches.on_committed,
    branch_events.BranchChecked: branches.on_branch_checked,
    branch_events.Pushed: branches.on_pushed,
    branch_events.FixRequested: branches.on_fix_requested,
    branch_events.FixHeld: branches.on_fix_held,
    board_events.ItemsChanged: board.on_items_changed,
    board_events.NotesChanged: shared_notes.on_notes_changed,
    TeamStarted: on_team_started,
    **dict.fromkeys(TEAM_FOLDS, on_team_event),
    **dict.fromkeys(_CHANGE_NO_STATE),
}
