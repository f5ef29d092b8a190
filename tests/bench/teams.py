"""Teams: the rules alone, then real children against the scripted model.

Run: python -m tests.bench.teams [rules | children]
"""

import gc
import json
import statistics
import time
import tracemalloc
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import anyio

from teams_tui.config.context import Context
from teams_tui.config.plans.file import read_plan
from teams_tui.engines.builtin.children import Children
from teams_tui.rules.dispatch import begin, execute, replay
from teams_tui.schema.commands import core
from teams_tui.schema.commands.core import start_command
from teams_tui.schema.commands.user import Say
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.entries import Call, Entry
from teams_tui.schema.events.session import Launched
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.session.session import open_local_session
from tests.bench.measure import report, run_parts, scripted
from tests.support.project import MODEL
from tests.support.teams import FINISH, WAIT, Table, dm, doing, letters, member_of, say

MESSAGES = 20_000


class Ring:
    """Each member in turn writes to the next. Times are CPU times, which a busy machine disturbs less."""

    def __init__(self, size):
        self.table = Table(*(f"m{n}" for n in range(size)), start_member_id="m0", max_turns=10**9)
        self.members = list(self.table.team.members.values())
        self.at = 0

    def send(self, commands, keep):
        """Returns the time that the rules took."""
        start = time.process_time()
        for command in commands:
            tx = begin(self.table.state, self.table.now)
            execute(command, tx)
            if keep is not None:
                keep += tx.records
        return time.process_time() - start

    def run(self, count, each_turn, keep=None):
        """Send `count` direct messages, `each_turn` a turn. Returns messages a second, for the calls and for all."""
        in_calls = around = 0
        for _ in range(count // each_turn):
            member = self.members[self.at]
            self.at = (self.at + 1) % len(self.members)
            turn = {"agent": member.address, "turn": member.turn}
            arguments = json.dumps({"to": self.members[self.at].id, "body": "Over to you. " * 8})
            calls = [Call(id=str(n), name="team_dm", arguments=arguments) for n in range(each_turn)]
            wait = core.CallTool(call=Call(id="last", name="team_wait", arguments="{}"), **turn)
            around += self.send([core.NextInput(**turn)], keep)
            in_calls += self.send([core.CallTool(call=call, **turn) for call in calls], keep)
            around += self.send([wait, core.Close(**turn)], keep)
        return count / in_calls, count / (in_calls + around)


def rules():
    for size in (8, 64, 128):
        sent, read = Ring(size).run(MESSAGES, 10)
        report(f"{size} members, direct messages sent", sent, "a second", least=20_000)
        report(f"{size} members, sent and read, 10 a turn", read, "a second")
        report(f"{size} members, sent and read, a whole turn for each", Ring(size).run(MESSAGES // 4, 1)[1], "a second")

    ring = Ring(8)
    rates = [ring.run(MESSAGES // 4, 1)[1] for _ in range(4)]
    report("Time a message, last 5,000 of 20,000 over the first", rates[0] / rates[-1], "x", most=1.25)
    tracemalloc.start()
    ring.run(1000, 10)
    gc.collect()
    before = tracemalloc.get_traced_memory()[0]
    ring.run(MESSAGES, 10)
    gc.collect()
    report("Memory kept after 20,000 more", (tracemalloc.get_traced_memory()[0] - before) / 1024, "KiB", most=16)
    tracemalloc.stop()

    ring = Ring(8)
    ring.run(MESSAGES, 1, ring.table.records)
    events = [record for record in ring.table.records if not isinstance(record.event, Entry)][:100_000]
    rows = [(seq, at, type(event), event.model_dump_json(by_alias=False)) for seq, at, event in events]
    start = time.process_time()
    replay(Record(seq, at, kind.model_validate_json(data)) for seq, at, kind, data in rows)
    report(f"Parsing and replaying {len(rows):,} events", time.process_time() - start, "s", most=1)


def team(ids):
    return {"objective": "Talk", "members": [{"id": id} for id in ids]}


def span(requests):
    return max(request.finished_at for request in requests) - min(request.at for request in requests)


def pairs():
    def thinking(pair, turn):
        return 1 if turn % 8 == 2 * pair else 0.05

    def script(request):
        me = member_of(request)
        pair, other = int(me[1]), {"a": "b", "b": "a"}[me[0]] + me[1]
        last = letters(request.last)[-1]
        if last.sender == "user" and me[0] == "b":
            return doing(WAIT)
        turn = 0 if last.sender == "user" else int(last.body.split()[1]) + 1
        time.sleep(thinking(pair, turn))
        if turn == 19:
            return doing(FINISH)
        return doing(dm(other, f"Move {turn} {'abcdefghijklmnopqrst'[turn] * 100}"), FINISH if turn == 18 else WAIT)

    with scripted(script) as (project, server):
        ran = project.run(team([f"{side}{pair}" for pair in range(4) for side in "ab"]))
    assert ran.code == 0, ran.err
    critical = max(sum(thinking(pair, turn) for turn in range(20)) for pair in range(4))
    report("Four pairs, over their critical path", span(server.requests) / critical, "x", most=1.05)

    wakes = defaultdict(list)
    for request in server.requests:
        wakes[member_of(request)].append(request.messages[-1].text.split())
    shares = [
        sum(len(word) for word in wake if word in last) / sum(map(len, wake))
        for texts in wakes.values()
        for last, wake in pairwise(texts)
    ]
    report("A wake's text in words that the last wake had", 100 * statistics.mean(shares), "%", most=20)


def opening():
    def script(request):
        time.sleep(0.2)
        return doing(say("My draft"), FINISH)

    with scripted(script) as (project, server):
        members = [{"id": f"m{n}", "model": f"openai/model-{n}"} for n in range(32)]
        ran = project.run({"objective": "Talk", "members": members}, "--max-agents", 32)
    assert ran.code == 0 and len(server.requests) == 32, ran.err
    report("32 drafts of 200 ms on 32 models, first request to last draft", span(server.requests), "s", most=0.6)


def steering():
    """The user writes to an idle member while seven peers keep each other busy."""

    def script(request):
        me = member_of(request)
        if me == "idle":
            return doing(WAIT)
        time.sleep(1 if me == "m0" else 0.05)
        return doing(dm(f"m{(int(me[1:]) + 1) % 7}"), WAIT)

    async def delays(project, server, children):
        context = Context.load(project.root, project.environ)
        plan = team(["idle", *(f"m{n}" for n in range(7))]) | {"maxTurns": 10_000}
        resolved = context.resolver(ModelChoice(model=MODEL)).resolve(read_plan(Path(project.plan(plan))))
        folder = project.scratch / "session"
        folder.mkdir()
        async with open_local_session(context, children, folder, kind="team") as session:
            session.launch(Launched(attended=True))
            await session.send(start_command(resolved))
            member, found = session.state.find("idle"), []
            for n in range(30):
                await session.core.until(lambda: member.state == "waiting")
                await anyio.sleep(0.037)  # out of step with the peers' turns
                text, sent = f"Question {n}?", time.monotonic()
                await session.send(Say(to="idle", text=text))
                request = await anyio.to_thread.run_sync(server.wait_for, lambda r, text=text: text in r.last)
                found.append(1000 * (request.at - sent))
            return found

    with scripted(script) as (project, server), Children(project.environ) as children:
        found = anyio.run(delays, project, server, children)
    report("The user's message to an idle member's request, median of 30", statistics.median(found), "ms", most=50)
    report("The same, slowest", max(found), "ms")


def children():
    pairs()
    opening()
    steering()


if __name__ == "__main__":
    run_parts(rules, children)
