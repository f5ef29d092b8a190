"""Speaking: in public, in private and in groups."""

from teams_tui.rules.state import USER, State
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.claims import unavailable
from teams_tui.rules.team.mail import post, quoted, resolve
from teams_tui.rules.team.state import ITEM, PATH, Channel, Member, Team
from teams_tui.rules.team.tool_helpers import hold_if_peer_acted, origin, require
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.team import Claimed, GroupCreated
from teams_tui.schema.tools import team as tools


def _reachable(member: Member) -> str:
    if member.terminal:
        raise UserError(f"{member.id} has {member.lifecycle} and reads no more messages. Nothing was sent.")
    return member.id


def _sent(team: Team) -> str:
    return f"Sent as #{team.posted}."


def say(tool: tools.TeamSay, member: Member, tx: Tx) -> str:
    team = member.job
    mentioned = dict.fromkeys(resolve(team, name) for name in tool.to)
    to = tuple(_reachable(peer) for peer in mentioned if peer is not member)
    post(team, tx, member.id, "public", tool.body, to=to, passive=True)
    return _sent(team)


def broadcast(tool: tools.TeamBroadcast, member: Member, tx: Tx) -> str:
    post(member.job, tx, member.id, "public", tool.body)
    return _sent(member.job)


def dm(tool: tools.TeamDm | tools.TeamHandoff, member: Member, tx: Tx) -> str:
    team = member.job
    to = USER if tool.to == USER else _reachable(resolve(team, tool.to))
    if to == member.id:
        raise UserError(f"{to} is you. Write to someone else.")
    post(team, tx, member.id, "direct", tool.body, to=(to,), handoff=type(tool) is tools.TeamHandoff)
    return _sent(team)


def group_create(tool: tools.TeamGroupCreate, member: Member, tx: Tx) -> str:
    team, id = member.job, tool.channel_id
    require(id, "channelId")
    if id.startswith((PATH, ITEM)):
        raise UserError(f"A group's id cannot start with `{PATH}` or `{ITEM}`, which are for claims.")
    members = tuple(dict.fromkeys([member.id, *(resolve(team, name).id for name in tool.members)]))
    if channel := team.channels.get(id):
        raise UserError(f"The group {quoted(id)} exists already." if member.id in channel.members else unavailable(id))
    if (claim := team.claims.get(id)) and claim.owner != member.id:
        raise UserError(f"{quoted(id)} is claimed by {claim.owner}.")
    hold_if_peer_acted(member, tx, id)
    record(tx, GroupCreated(team=team.id, member=member.id, group=id, name=tool.name, members=members))
    if not claim:
        record(tx, Claimed(team=team.id, member=member.id, resource=id, private=True))
    return f"Created, with {', '.join(members)}. Nobody was woken."


def on_group_created(event: GroupCreated, team: Team, state: State) -> None:
    team.channels[event.group] = Channel(origin(team.members[event.member], state.seq), event.name, event.members)


def group_send(tool: tools.TeamGroupSend, member: Member, tx: Tx) -> str:
    team, id = member.job, tool.channel_id
    # One answer for both, or an outsider could probe for a group's existence.
    if not (channel := team.channels.get(id)) or member.id not in channel.members:
        raise UserError(f"You are in no group {quoted(id)}.")
    if all(reader == member.id or team.members[reader].terminal for reader in channel.members):
        raise UserError(f"Nobody else in {quoted(id)} reads messages any more. Nothing was sent.")
    post(team, tx, member.id, "group", tool.body, group=id)
    return _sent(team)
