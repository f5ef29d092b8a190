"""Plays a team's members: through the pure rules, or as a scripted model that sees only its own prompts."""

import json
import re
from typing import NamedTuple

from teams_tui.schema.commands import core
from teams_tui.schema.commands.user import Cancel, Say
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.events.team import Posted
from teams_tui.schema.model_choice import BUILT_IN
from teams_tui.schema.plan import MemberPlan, ResolvedTeam, TeamPlan
from tests.support import model_server
from tests.support.rules import ONE_REQUEST, ROLES, Driver

_LETTER = re.compile(r"^\[#(\d+) (\S+), (.*)\]((?:\n> .*)+)", re.MULTILINE)


class Letter(NamedTuple):
    number: int
    sender: str
    kind: str
    body: str


def letters(prompt):
    """The mail in a prompt, read as a model would."""
    found = _LETTER.findall(prompt)
    return [Letter(int(number), sender, kind, body.replace("\n> ", "\n")[1:]) for number, sender, kind, body in found]


def bodies(prompt):
    return [letter.body for letter in letters(prompt)]


def kinds(prompt):
    return [letter.kind for letter in letters(prompt)]


def resolved_team(*members, **fields):
    plans = [
        MemberPlan(**{"engine": BUILT_IN, "model": "openai/m", **({"id": one} if isinstance(one, str) else one)})
        for one in members
    ]
    fields = {"objective": "Choose a database", "initial_message": "Begin", "max_turns": 256, **fields}
    return ResolvedTeam(plan=TeamPlan(members=plans, **fields), cwd="/shop", roles=ROLES)


def tool(name, /, **arguments):
    return f"team_{name}", arguments


def say(body, *to):
    return tool("say", body=body, to=to)


def dm(to, body="hello"):
    return tool("dm", to=to, body=body)


def claim(resource):
    return tool("claim", resource=resource)


def vote(choice, poll="db"):
    return tool("vote_cast", pollId=poll, choice=choice)


def group(id, *members):
    return tool("group_create", channelId=id, name=id.title(), members=members)


WAIT = tool("wait")
FINISH = tool("finish", summary="done")
BLOCK = tool("block", reason="Which cloud?")


def member_of(request):
    """The id of the member that made a request."""
    return re.search(r"^You are ([^\s,]+).*, one member of a team", request.system, re.MULTILINE)[1]


def doing(*calls):
    """The scripted model's reply that makes these calls."""
    return model_server.Reply(calls=[model_server.Call(name, arguments) for name, arguments in calls])


class Table(Driver):
    """One team, by default of ada, bo and cy, at the start of its opening."""

    def __init__(self, *members, max_agents=8, attended=True, **fields):
        super().__init__(kind="team", max_agents=max_agents, attended=attended)
        self.team = self[self.send(core.StartTeam(resolved=resolved_team(*members or ("ada", "bo", "cy"), **fields)))]

    @classmethod
    def busy(cls, *members, **fields):
        """Past the opening, with every member in a turn of its own whose prompt it has read."""
        table = cls(*members, **fields)
        first, *others = table.team.members
        for id in others:
            table.turn(id, WAIT)
            table.tell(id)
        table.turn(first, WAIT)
        table.tell(first)
        for id in table.team.members:
            table.next_input(id)
        return table

    @property
    def awake(self):
        return sorted(self.working)

    def reply(self, id, *calls, text=""):
        """One response and its calls, up to the one that ends the turn. Returns their results."""
        made = [Call(id=f"c{next(self._call_ids)}", name=name, arguments=json.dumps(args)) for name, args in calls]
        response = Responded(agent=self[id].address, text=text, calls=made)
        self.act(id, core.Respond, response=response, usage=ONE_REQUEST, final=not calls)
        replies = []
        for call in made:
            replies.append(self.act(id, core.CallTool, call=call))
            if replies[-1].ends_turn:
                self.close(id)
                return replies
        if not calls:
            self.close(id)
        return replies

    def turn(self, id, *calls, text=""):
        """Read the prompt, which is returned, and respond once."""
        assert self[id].working, f"{id} is not awake"
        prompt = self.next_input(id)
        self.reply(id, *calls, text=text)
        return prompt

    def rejected(self, id, call):
        """Make a call that must bounce, and return the notice that the member wakes to."""
        (reply,) = self.reply(id, call)
        assert not reply.ok and reply.ends_turn
        (notice,) = [letter.body for letter in letters(self.next_input(id)) if letter.kind == "COMMAND_FAILED"]
        return notice

    def own(self, id, resource):
        self.reply(id, claim(resource))
        assert "CLAIM_ACQUIRED" in kinds(self.next_input(id))

    def rest(self):
        """Have everyone wait until nobody wakes any more. Returns all that each was told."""
        told = dict.fromkeys(self.team.members, "")
        while self.working and not self.team.round.settlement:
            id = self.working[0]
            told[id] += "\n" + self.turn(id, WAIT)
        return told

    def tell(self, to, text="Go on"):
        self.send(Say(to=to, text=text))

    def cancel(self, target):
        self.send(Cancel(target=target))

    def notices(self, code):
        return [envelope for envelope in self.events(Posted) if envelope.code == code]
