"""The tools that a member has besides its coding tools."""

from typing import Literal

from pydantic import Field

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.fields import Name, Names, OptionalName, Text
from teams_tui.schema.limits import ITEM_LENGTH, MAX_MEMBERS
from teams_tui.schema.plan import Access
from teams_tui.schema.tools.base import ToolSchema


class TeamSay(ToolSchema):
    """Speak to the whole team. Only those named in `to` are woken; the others read it when they next wake."""

    tool_name = "team_say"
    body: str
    to: tuple[str, ...] = Field((), description="Ids of the members who should answer")


class TeamBroadcast(ToolSchema):
    """Speak to the whole team and wake everyone."""

    tool_name = "team_broadcast"
    body: str


class TeamDm(ToolSchema):
    """Send a private message and wake its recipient."""

    tool_name = "team_dm"
    to: str = Field(description="A member's id, or `user`")
    body: str


class TeamHandoff(ToolSchema):
    """Privately pass work to a member: give the context, the progress, the next step and who to tell."""

    tool_name = "team_handoff"
    to: str
    body: str


class TeamGroupCreate(ToolSchema):
    """Create a private group of you and `members`. Nobody is woken, and its members cannot change."""

    tool_name = "team_group_create"
    channel_id: str
    name: str
    members: tuple[str, ...] = Field(min_length=1)


class TeamGroupSend(ToolSchema):
    """Write to a group that you are in, and wake its other members."""

    tool_name = "team_group_send"
    channel_id: str
    body: str


class TeamClaim(ToolSchema):
    """Try to become a resource's one owner. Ends your turn; you wake at once with the answer.

    Claim `path:src/db` to keep others from writing there, and `reporter` to write the final report.
    """

    tool_name = "team_claim"
    resource: str


class TeamRelease(ToolSchema):
    """Give up a claim of yours."""

    tool_name = "team_release"
    resource: str


class TeamVoteOpen(ToolSchema):
    """Open a poll; it needs no claim, and you can vote in the same response. Nobody is woken."""

    tool_name = "team_vote_open"
    poll_id: str
    options: Names = Field((), max_length=MAX_MEMBERS, description="A word or two each. Other votes are refused")
    initiator_votes: bool = True
    max_reminders: int = Field(1, ge=0, le=3)
    on_reminder_exhausted: Literal["leave-missing", "abstain"] = "abstain"


class TeamVoteCast(ToolSchema):
    """Vote, or change your vote."""

    tool_name = "team_vote_cast"
    poll_id: str
    choice: str = Field(description="One of the poll's options. Without options, only equal texts count together")


class TeamVoteAbstain(ToolSchema):
    """Abstain from a poll."""

    tool_name = "team_vote_abstain"
    poll_id: str


class TeamVoteClose(ToolSchema):
    """Fix a poll's result and tell everyone. While voters are missing, only its initiator may."""

    tool_name = "team_vote_close"
    poll_id: str


class TeamWait(ToolSchema):
    """End your turn and sleep until a message wakes you."""

    tool_name = "team_wait"


class TeamBlock(ToolSchema):
    """End your turn and pause until the user answers. Only for what the user alone can supply."""

    tool_name = "team_block"
    reason: str = Field(description="Your question. The whole team sees it")


class TeamFinish(ToolSchema):
    """End your part for good and release your claims. Teammates do not see `summary`."""

    tool_name = "team_finish"
    summary: str


class NewItem(FrozenModel):
    id: Name
    title: Text = Field(max_length=ITEM_LENGTH, description="The work, and the files that it touches")
    depends_on: Names = ()
    access: Access = Field("write", description="What its taker needs")


class TeamBoard(ToolSchema):
    """The team's work items. Changes are made in the order below, and the answer is the board.

    An item is ready once all that it depends on is done. Taking it claims it, until you are done or stop.
    """

    tool_name = "team_board"
    done: OptionalName = Field(None, description="The id of an item that you have finished")
    result: str = Field("", max_length=ITEM_LENGTH, description="With `done`: what those who build on it must know")
    release: OptionalName = Field(None, description="An item of yours that you leave to others")
    remove: OptionalName = Field(None, description="An item that is not needed after all")
    add: tuple[NewItem, ...] = ()
    take: OptionalName = Field(None, description="A ready item's id, or `next`")


class TeamNotes(ToolSchema):
    """The team's one shared page, for decisions, interfaces and traps. With no argument, read it."""

    tool_name = "team_notes"
    append: str = ""
    old_text: str = Field("", description="A passage that is on the page once, to be replaced by newText")
    new_text: str = ""


_ALL: tuple[type[ToolSchema], ...] = (
    TeamSay,
    TeamBroadcast,
    TeamDm,
    TeamHandoff,
    TeamGroupCreate,
    TeamGroupSend,
    TeamClaim,
    TeamRelease,
    TeamVoteOpen,
    TeamVoteCast,
    TeamVoteAbstain,
    TeamVoteClose,
    TeamWait,
    TeamBlock,
    TeamFinish,
)
MEMBER_TOOLS = {tool.tool_name: tool for tool in _ALL}
WRITING_TEAM_TOOLS = MEMBER_TOOLS | {tool.tool_name: tool for tool in (TeamBoard, TeamNotes)}
