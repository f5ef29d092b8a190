"""Every key. The bindings, the footer, the help and the palette are all made from these tables."""

from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding, BindingType


class Key(NamedTuple):
    id: str
    """What the settings call it."""
    keys: str
    action: str
    label: str
    help: str


GLOBAL = (
    Key("palette", "ctrl+p", "app.palette", "commands", "Open the command palette"),
    Key("respond", "ctrl+r", "app.respond", "respond", "Answer whoever needs you"),
    Key("suspend", "ctrl+z", "app.suspend_process", "suspend", "Suspend; `fg` comes back"),
    Key("leave", "ctrl+c,ctrl+q", "app.leave", "quit", "Quit from anywhere; a second press confirms"),
)
MAIN = (
    Key("cancel", "x", "screen.cancel", "cancel", "Cancel the selected agent; its work is kept"),
    Key("cancel-all", "X", "screen.cancel_all", "cancel all", "Cancel the selection's whole run or team"),
    Key("retry", "r", "screen.retry", "retry", "Retry the selection, or send a completed task back"),
    Key("message", "i", "screen.message", "message", "Write to the selection"),
    Key("leader", "l", "screen.leader", "leader", "Write to the leader"),
    Key("detail", "enter", "screen.detail", "detail", "Show all about the selection"),
    Key("diff", "d", "screen.diff", "diff", "Review the changes: comment, apply, commit or undo"),
    Key("fold", "o", "screen.fold", "open", "Show all of a task's items, rivals or reviews, or fold them"),
    Key("race", "R", "screen.race", "race", "Compare a race's rivals, and pick the winner"),
    Key("edit-task", "E", "screen.edit_task", "edit", "Edit a task that has not started"),
    Key("drop-task", "D", "screen.drop_task", "drop", "Skip a task that has not started, and its dependents"),
    Key("approvals", "a", "app.respond", "respond", "Answer questions and requests for approval"),
    Key("board", "B", "screen.board", "board", "Show and edit the team's board and notes"),
    Key("budget", "b", "screen.budget", "raise budget", "Raise a spent budget and go on"),
    Key("timeline", "t", "screen.timeline", "timeline", "Show the timeline and the cost per agent"),
    Key("filter", "f", "screen.filter", "filter", "Filter the chat by agent or channel"),
    Key("zoom", "z", "screen.zoom", "zoom", "Give the pane the whole screen, or give it back"),
    Key("back", "escape", "screen.back", "back", "Leave the search, the zoom or the filter"),
    Key("help", "question_mark", "screen.help", "help", "Show the keys and commands"),
    Key("quit", "q", "app.leave", "quit", "Quit; the session can be resumed"),
)
PANE = (
    Key("up", "up,k", "move(-1)", "up", "Up"),
    Key("down", "down,j", "move(1)", "down", "Down"),
    Key("page-up", "pageup", "page(-1)", "page up", "A page up"),
    Key("page-down", "pagedown,space", "page(1)", "page down", "A page down"),
    Key("top", "home,g", "edge(0)", "top", "To the start"),
    Key("bottom", "end,G", "edge(1)", "bottom", "To the end, and follow it"),
    Key("search", "slash", "search", "search", "Search the pane"),
    Key("next", "n", "seek(1)", "next", "Go to the next match"),
    Key("previous", "N", "seek(-1)", "previous", "Go to the previous match"),
    Key("copy", "y", "copy", "copy", "Copy the selection, or else the pane's text"),
)
LOG = (Key("unfold", "e", "unfold", "unfold", "Show all as the model saw it, or fold it again"),)
PROMPT = (
    Key("send", "enter", "send(False)", "send", "Send; it is read before the agent's next request"),
    Key("send-now", "ctrl+s,ctrl+enter", "send(True)", "send now", "Send, interrupting what the agent is doing"),
    Key("newline", "ctrl+j,shift+enter,alt+enter", "newline", "new line", "Start a new line"),
    Key("complete", "tab", "complete", "complete", "Complete an @id, a /command or a path"),
    Key("older", "up", "step(-1)", "older", "Recall an earlier message"),
    Key("newer", "down", "step(1)", "newer", "Recall a later message"),
    Key("stop-leader", "ctrl+x", "stop_leader", "stop", "Stop your !command, or else the leader's turn"),
    Key("leave-prompt", "escape", "leave", "to the panes", "Go back to the panes, keeping the text"),
)
DIFF = (
    Key("comment", "c", "screen.comment", "comment", "Comment on the line at the cursor"),
    Key("send-back", "s", "screen.send_back", "send back", "Send the comments to their authors, or the work back"),
    Key("commit", "C", "screen.commit", "commit", "Make a branch with a commit for each task"),
    Key("pull-request", "P", "screen.pull_request", "pull request", "Push that branch and open a draft"),
    Key("apply", "a", "screen.apply", "apply", "Bring the changes, or the marked files, into your files"),
    Key("merge", "M", "screen.merge", "merge", "Have an agent merge changes that conflict with yours"),
    Key("mark", "m", "screen.mark", "mark", "Mark the file, to apply only some"),
    Key("undo", "u", "screen.undo", "undo", "Take the changes back out"),
    Key("redo", "U", "screen.redo", "redo", "Take back the last undo"),
    Key("discard", "D", "screen.discard", "discard", "Mark the changes as unwanted; their refs are kept"),
    Key("editor", "o", "screen.edit", "edit", "Open the file in your editor, and keep your edits"),
    Key("shell", "exclamation_mark", "screen.shell", "shell", "Open a shell in the work, and keep your edits"),
    Key("layout", "v", "screen.layout", "layout", "Switch between one column and side by side"),
    Key("scope", "w", "screen.scope", "whole run", "Switch between the task and its whole run"),
    Key("next-file", "right,right_square_bracket", "screen.file(1)", "next file", "Show the next file"),
    Key("previous-file", "left,left_square_bracket", "screen.file(-1)", "previous file", "Show the previous file"),
)
COMMIT = (
    Key("make-commits", "ctrl+s", "screen.save", "commit", "Make the commits"),
    Key("leave-commits", "escape", "screen.close", "back", "Commit nothing"),
)
APPROVALS = (
    Key("allow-once", "y", "screen.answer('once')", "allow once", "Allow once"),
    Key("allow-session", "s", "screen.answer('session')", "this session", "Allow for this session"),
    Key("allow-always", "A", "screen.answer('always')", "always", "Allow for good"),
    Key("deny", "n", "screen.answer('deny')", "deny", "Deny, with a reason if you like"),
)
QUESTIONS = (
    Key("write-answer", "i,enter", "screen.write", "write", "Answer in your own words; 1 to 9 choose an option"),
    Key("compare", "R", "screen.race", "compare", "Compare the rivals that you are asked about"),
)
PLAN = (
    Key("accept-plan", "y", "screen.accept", "start it", "Start the leader's plan"),
    Key("edit-plan", "e", "screen.edit_plan", "edit", "Edit it, and start that"),
    Key("refuse-plan", "n", "screen.refuse", "refuse", "Refuse it, with a comment if you like"),
)
PLAN_TEXT = (
    Key("save-plan", "ctrl+s", "screen.save", "done", "Take the edited plan or task"),
    Key("leave-plan", "escape", "screen.close", "back", "Leave it as it was"),
)
RACE = (
    Key("left-rival", "left", "screen.turn(0)", "left side", "Show the next rival on the left"),
    Key("right-rival", "right", "screen.turn(1)", "right side", "Show the next rival on the right"),
    Key("pick", "w", "screen.pick", "pick the winner", "Pick the winner, or overrule the judge"),
)
BOARD = (
    Key("add-item", "a", "screen.add", "add", "Add an item"),
    Key("edit-item", "enter", "screen.reword", "edit", "Change what the item says"),
    Key("finish-item", "d", "screen.set_status('done')", "done", "Mark it as done"),
    Key("free-item", "r", "screen.set_status('open')", "reopen", "Open it again, or take it from its owner"),
    Key("remove-item", "x", "screen.set_status('removed')", "remove", "Remove it"),
    Key("edit-notes", "o", "screen.edit_notes", "edit notes", "Edit the notes"),
)
NOTES = (
    Key("save-notes", "ctrl+s", "screen.save", "save", "Save the notes"),
    Key("leave-notes", "escape", "screen.close", "back", "Leave them as they were"),
)
PAGE = (Key("close", "escape,q", "screen.close", "close", "Close the page"),)

SECTIONS = {
    "Anywhere": GLOBAL,
    "Main screen": MAIN,
    "Panes": PANE + LOG,
    "Prompt": PROMPT,
    "Diff": DIFF + PAGE,
    "Commit": COMMIT,
    "Needs you": QUESTIONS + APPROVALS,
    "The leader's plan": PLAN + PLAN_TEXT,
    "Race": RACE,
    "Board": BOARD + NOTES,
}
BY_ID = {key.id: key for section in SECTIONS.values() for key in section}

_SHOWN = {
    "question_mark": "?",
    "slash": "/",
    "exclamation_mark": "!",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
}


def bindings(table: tuple[Key, ...], *, priority: bool = True) -> list[BindingType]:
    """With priority a key acts before the next one is routed, so what is typed right after `i` reaches the prompt."""
    return [Binding(key.keys, key.action, key.label, tooltip=key.help, id=key.id, priority=priority) for key in table]


def shown(id: str, keymap: Mapping[str, str]) -> list[str]:
    """The keys of a binding as the user has set them."""
    return [_SHOWN.get(key.strip(), key.strip()) for key in (keymap.get(id) or BY_ID[id].keys).split(",")]
