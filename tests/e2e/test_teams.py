"""Teams of real children. Each script decides from one request alone, as a model must."""

import hashlib
import os
import random
import re
import signal
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

import teams_tui
from teams_tui.journal.database import FILE
from tests.support.model_server import Reply, call
from tests.support.teams import FINISH, WAIT, claim, dm, doing, group, letters, member_of, say, tool, vote

OPAQUE = ["k7q", "x2m", "b9w", "r4t", "f1z", "n8c", "d5h", "w3j"]


def private(request):
    return request.system.partition("=== FOR YOU ALONE ===\n")[2].partition("\n")[0]


def heard(request):
    """All the mail in the member's conversation."""
    return letters("\n".join(message.text for message in request.messages if message.role == "user"))


def news(request, pattern):
    """The first match of `pattern` in the new mail, each letter read as `KIND: BODY`."""
    return next(filter(None, (re.match(pattern, f"{e.kind}: {e.body}") for e in letters(request.last))), None)


def broadcast(body):
    return tool("broadcast", body=body)


def journal(project):
    (path,) = project.home.rglob(FILE)
    return closing(sqlite3.connect(path))


def who_saw(server, text):
    return {member_of(request) for request in server.requests if text in request.text}


def elect_and_count(request):
    me = member_of(request)
    peers = re.search(r"Peers: (.*)", request.prompt)[1].split(", ")
    if "=== REPORT ===" in request.last:
        return " ".join(f"{e.sender}={e.body.split()[0]}" for e in heard(request) if e.body[0].isdigit())
    if news(request, "public: Elect"):
        return doing(claim("election"))
    if news(request, "CLAIM_ACQUIRED: 'election'"):
        opening = tool("vote_open", pollId="election", initiatorVotes=True)
        return doing(opening, vote(min(me, *peers), "election"), broadcast("Vote now"), WAIT)
    if news(request, "public: Vote now"):
        return doing(vote(min(me, *peers), "election"), WAIT)
    if news(request, "POLL_READY_TO_CLOSE"):
        return doing(tool("vote_close", pollId="election"), WAIT)
    if news(request, f"POLL_CLOSED: .* winner '{me}'"):
        return doing(claim("reporter"))
    if news(request, "CLAIM_ACQUIRED: 'reporter'"):
        return doing(say(" ".join(["1", *peers]), peers[0]), WAIT)
    if count := news(request, r"public, mentions you: (\d) \S+(.*)"):
        rest = count[2].split()
        return doing(say(" ".join([str(int(count[1]) + 1), *rest]), *rest[:1]), FINISH)
    return doing(FINISH if news(request, "public: 8") else WAIT)


def test_eight_members_with_opaque_ids_elect_a_coordinator_and_count_to_eight(project, server):
    server.script = elect_and_count
    ran = project.run({"objective": "Elect a coordinator, then count", "members": [{"id": id} for id in OPAQUE]})
    team = ran.json
    assert (ran.code, team["settlement"], team["reporterId"]) == (0, "completed", "b9w"), ran.err
    speakers, numbers = zip(*(pair.split("=") for pair in team["report"].split()), strict=True)
    assert numbers == tuple("2345678") and sorted(["b9w", *speakers]) == sorted(OPAQUE)
    assert len(who_saw(server, "CLAIM_ACQUIRED]\n> 'election'")) == 1
    assert team["auditHead"] in project.cli("audit").out


def transform(key, value):
    return hashlib.sha256(f"{key}{value}".encode()).hexdigest()[:12]


def relay(request):
    key, onward = private(request).split()
    if "=== REPORT ===" in request.last:
        return next((e.body for e in heard(request) if e.body.startswith("Result")), "No result")
    if failure := news(request, "COMMAND_FAILED: (.*)"):
        return doing(tool("block", reason=failure[1]))
    if not (value := news(request, "(?:direct|handoff): (.*)")):
        return doing(FINISH if news(request, "public: Result") else WAIT)
    changed = transform(key, value[1])
    if onward == "everyone":
        return doing(broadcast(f"Result {changed}"), FINISH)
    return doing(tool("handoff", to=onward, body=changed), WAIT)


@pytest.mark.parametrize("removed", [None, "f1z"])
def test_a_relay_of_private_transformations_needs_every_stage(project, server, removed):
    server.script = relay
    stages = zip(OPAQUE, [*OPAQUE[1:], "everyone"], strict=True)
    members = [{"id": id, "prompt": f"key-of-{id} {onward}"} for id, onward in stages if id != removed]
    ran = project.run({"objective": "seed", "members": members, "startMemberId": "k7q", "reporterId": "k7q"})
    if removed:
        assert (ran.code, ran.json["settlement"], ran.json["report"]) == (1, "quiescent", "No result")
        assert "No member is called 'f1z'" in ran.json["members"]["r4t"]["blockedReason"]
        return
    value = "seed"
    for index, id in enumerate(OPAQUE):
        assert who_saw(server, f"key-of-{id}") == {id}
        assert index == 0 or who_saw(server, value) == {OPAQUE[index - 1], id}
        value = transform(f"key-of-{id}", value)
    assert (ran.code, ran.json["report"]) == (0, f"Result {value}"), ran.err


def moderate(request):
    roles = dict(pair.split("=") for pair in private(request).split())
    wolves, (seer,) = ([id for id in roles if roles[id] == role] for role in ("wolf", "seer"))
    out = [m[1] for e in heard(request) if (m := re.search("winner '(\\w+)'", e.body))]
    day = f"day-{len(out) + 1}"
    if "=== REPORT ===" in request.last:
        return f"Voted out: {', '.join(out)}"
    if news(request, "direct: Play"):
        prey = " ".join(id for id in roles if roles[id] == "villager")
        hunt = tool("group_send", channelId="den", body=f"{wolves[0]}, choose from {prey}")
        return doing(*(dm(id, f"You are a {role}") for id, role in roles.items()), group("den", *wolves), hunt, WAIT)
    if kill := news(request, "group 'den': Kill (.*)"):
        return doing(say(f"{kill[1]} is out", kill[1]), claim(day))
    if news(request, "CLAIM_ACQUIRED"):
        opening = tool("vote_open", pollId=day, initiatorVotes=False)
        return doing(opening, dm(seer, f"Vision for {day}: {wolves[len(out)]}"), WAIT)
    if news(request, "POLL_READY_TO_CLOSE"):
        return doing(tool("vote_close", pollId=day), WAIT)
    if news(request, "POLL_CLOSED"):
        if set(out) == set(wolves):
            return doing(broadcast("Game over"), FINISH)
        return doing(say(f"{out[-1]} is out", out[-1]), claim(day))
    return doing(WAIT)


def play(request):
    if private(request):
        return moderate(request)
    me = member_of(request)
    is_wolf = any(letter.body == "You are a wolf" for letter in heard(request))
    if news(request, f"public.*: ({me} is out|Game over)"):
        return doing(FINISH)
    if prey := news(request, f"group 'den': {me}, choose from (\\w+)"):
        return doing(tool("group_send", channelId="den", body=f"Kill {prey[1]}"), WAIT)
    if vision := news(request, r"direct: Vision for (\S+): (\w+)"):
        return doing(vote(vision[2], vision[1]), broadcast(f"In {vision[1]}, {me} accuses {vision[2]}"), WAIT)
    if charge := news(request, r"public: In (\S+), (\w+) accuses (\w+)"):
        return doing(vote(charge[2] if is_wolf else charge[3], charge[1]), WAIT)
    return doing(WAIT)


def test_a_hidden_role_game_with_a_moderator_a_group_and_polls_keeps_its_secrets(project, server):
    server.script = play
    roles = "x2m=wolf b9w=villager r4t=seer f1z=wolf n8c=villager d5h=villager"
    members = [{"id": "k7q", "prompt": roles}, *({"id": id} for id in OPAQUE[1:7])]
    ran = project.run({"objective": "Play", "members": members, "startMemberId": "k7q", "reporterId": "k7q"})
    assert (ran.code, ran.json["report"]) == (0, "Voted out: x2m, f1z"), ran.err
    for secret in ("You are a wolf", "Kill b9w", "'den'"):
        assert who_saw(server, secret) == {"k7q", "x2m", "f1z"}
    assert who_saw(server, "Vision") == {"k7q", "r4t"}
    assert who_saw(server, "tally: 'x2m' 3, 'r4t' 2.") >= {"k7q", "r4t", "n8c", "d5h"}

    assert project.cli("audit").code == 0
    with journal(project) as database, database:
        database.execute("UPDATE events SET data = replace(data, 'Kill b9w', 'Kill n8c')")
    audit = project.cli("audit")
    assert audit.code == 1 and "Posted" in audit.out and "Kill" not in audit.out


def test_a_path_claim_stops_another_members_write_tool(project, server):
    def script(request):
        me = member_of(request)
        if news(request, "direct: Begin"):
            return doing(claim("path:db"))
        if news(request, "CLAIM_ACQUIRED|direct: Try"):
            return call("write", path=f"db/{me}.sql", content="select 1;\n")
        if me == "bo":
            return doing(dm("ada", request.results[0]), FINISH)
        refusal = news(request, "direct: (.*)")
        return doing(tool("finish", summary=refusal[1])) if refusal else doing(dm("bo", "Try"), WAIT)

    server.script = script
    ran = project.run({"objective": "Begin", "members": [{"id": "ada"}, {"id": "bo"}], "startMemberId": "ada"})
    assert "ada has claimed 'path:db'" in ran.json["members"]["ada"]["summary"]
    assert [file.name for file in (project.root / "db").iterdir()] == ["ada.sql"]


def start_with_ada_stuck_on_her_claim(project, server):
    def script(request):
        if news(request, "direct: Begin"):
            return doing(claim("db"))
        return Reply(hold=threading.Event())

    server.script = script
    plan = {"objective": "Begin", "members": [{"id": "ada"}, {"id": "bo"}], "startMemberId": "ada"}
    process = project.start("run", project.plan(plan), "--json")
    server.wait_for(lambda request: news(request, "CLAIM_ACQUIRED"))
    return process


def test_a_claim_holder_that_fails_loses_the_claim_and_its_peers_are_told(project, server):
    process = start_with_ada_stuck_on_her_claim(project, server)

    def script(request):
        if member_of(request) == "ada":
            return Reply(status=401)
        return doing(tool("finish", summary=" ".join(e.kind for e in letters(request.last))))

    server.script = script
    with journal(project) as database:
        ((pid,),) = database.execute("SELECT json_extract(data, '$.pid') FROM events WHERE type = 'ChildStarted'")
    os.kill(pid, signal.SIGKILL)
    team = project.finish(process).json
    assert (team["reason"], team["members"]["ada"]["state"]) == ("errored-members-remain", "errored")
    assert team["members"]["bo"]["summary"] == "CLAIM_RELEASED MEMBER_ERRORED"


def test_a_killed_team_resumes_in_mid_turn_with_its_claims_and_no_mail_repeated(project, server):
    process = start_with_ada_stuck_on_her_claim(project, server)
    process.kill()
    process.wait()
    assert project.cli("show", "--json").json["status"] == "interrupted"
    before = len(server.requests)
    server.script = lambda request: doing(say("Done"), FINISH)
    ran = project.cli("resume", "--json")
    assert (ran.code, ran.json["members"]["ada"]["turns"]) == (0, 2), ran.err
    resumed = server.requests[before]
    assert [letter.kind for letter in heard(resumed)] == ["direct", "CLAIM_ACQUIRED"]
    assert resumed.text.count("Claim 'db': ada") == 2
    assert project.cli("audit").code == 0


def test_the_example_runs_to_its_report(project, server):
    server.script = lambda request: "Keep SQLite" if "=== REPORT ===" in request.last else doing(FINISH)
    ran = project.cli("run", Path(__file__).parents[2] / "examples/design-debate.yaml", "--json")
    assert (ran.code, ran.json["report"]) == (0, "Keep SQLite"), ran.err
    assert "write" not in server.requests[0].tools and project.cli("audit").code == 0


def count_on(request):
    """Whoever wins the claim on the next number says it, and is done."""
    me = member_of(request)
    time.sleep(random.Random(f"{request.prompt}{me}{request.step}").choice((0, 0, 0.01, 0.06)))
    if won := news(request, r"CLAIM_ACQUIRED: 'number-(\d)'"):
        return doing(broadcast(f"Said {won[1]}"), tool("finish", summary=won[1]))
    said = {int(letter.body[-1]) for letter in heard(request) if letter.body.startswith("Said")}
    if (lost := news(request, r"CLAIM_REJECTED: 'number-(\d)'")) and int(lost[1]) not in said:
        return doing(WAIT)
    return doing(claim(f"number-{max(said, default=0) + 1}"))


@pytest.mark.anyio
async def test_a_counting_relay_of_uneven_members_finishes_fifty_times_of_fifty(project, server):
    server.script = count_on
    async with teams_tui.open_session(cwd=project.root, env=project.environ, max_agents=40) as session:
        for number in range(50):
            members = [{"id": id, "access": "read"} for id in OPAQUE[:4]]
            waves = ("concurrent", "sequential")[number % 2]
            await session.start({"objective": f"Count, game {number}", "members": members, "waves": waves})
        teams = (await session.wait()).teams
    assert [sorted(member.summary for member in team.members.values()) for team in teams] == [list("1234")] * 50


def test_three_members_put_a_question_to_a_vote_and_report_in_ten_requests(project, server):
    """Each does what its instructions say, and all three think of a different name for the poll."""

    def script(request):
        me, poll = member_of(request), re.search(r"Open poll '(\w+)' by (\w+)", request.last)
        if "=== REPORT ===" in request.last:
            return re.findall(r"winner '(\w+)'", request.text)[-1]
        if news(request, "public: Tabs or"):
            return doing(say("My view"), WAIT)
        if news(request, "POLL_READY_TO_CLOSE"):
            return doing(tool("vote_close", pollId=poll[1]), FINISH)
        if poll:
            return doing(vote("tabs" if me == "bo" else "Spaces", poll[1]), FINISH)
        return doing(tool("vote_open", pollId=me, options=["Tabs", "Spaces"]), vote("spaces", me), WAIT)

    server.script = script
    members = [{"id": id, "access": "read"} for id in ("ada", "bo", "cy")]
    ran = project.run({"objective": "Tabs or spaces?", "members": members, "reporterId": "cy"})
    assert (ran.code, ran.json["report"]) == (0, "Spaces") and len(server.requests) <= 10, ran.err
