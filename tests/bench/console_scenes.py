"""The console's side of a measurement, over the pure rules: `python -m tests.bench.console_scenes NAME SIZE`."""

import sys
import time

import anyio

from teams_tui.cli import startup
from teams_tui.schema.commands.user import ReadDiff
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.entries import Responded
from teams_tui.schema.events.team import Posted
from tests.support import teams
from tests.support.rules import Driver
from tests.ui import scenes

WORDS = "the token check runs after the redirect so an expired session gets through".split()  # noqa: SIM905


def tasks(count, lines=0):
    driver = Driver(max_agents=32)
    driver.start_run(*({"id": f"t{n}"} for n in range(count)), concurrency=32)
    for number in range(lines // 10):
        driver.emit(Responded(agent="run_1/t0", text=f"step {number}.\n" + "\n".join(WORDS[:9])))
    return driver


def streams(lines):
    return tasks(32, lines)


def members(count):
    return teams.Table(*(f"t{n}" for n in range(count)), max_agents=count)


def ended(count):
    """For each task, 100 lines of history and a result of 10 lines, all of them the first task's."""
    driver = tasks(count, 100 * count)
    scenes.finish(driver, "t0", "A **finding** in `auth`:\n\n- one\n- two\n\n" * 2 * count, 0.01, 1)
    while driver.working:
        scenes.finish(driver, driver.working[0], "Done", 0.01, 1)
    return driver


def messages(count):
    table = teams.Table("ada", "bo")
    for number in range(1, count + 1):
        sender, body = ("ada", "bo")[number % 2], f"Note {number}. {' '.join(WORDS * 2)}"
        table.emit(Posted(team=table.team.id, number=number + 1, sender=sender, channel="public", body=body))
    return table


async def play(driver, files):
    # Textual reads its settings as it is imported, so not before `startup.begin`.
    from tests.ui.stage import RulesClient, console

    patch = "".join(scenes.PATCH.replace(".py", f"{number}.py") for number in range(files // 2))
    client, born = RulesClient(driver, {ReadDiff: lambda _: patch}), time.monotonic()

    async def stream():
        """100 deltas a second from each agent, and a whole response from each every 5 seconds."""
        agents, began = [a.address for a in driver.state.agents.values() if a.working][:32], anyio.current_time()
        for tick in range(sys.maxsize if agents and sys.argv[1] != "messages" else 0):
            word = WORDS[tick % len(WORDS)] + ("\n\n" if tick % 60 == 59 else " ")
            client.publish([Delta(agent, "text", word) for agent in agents])
            for agent in agents[tick % 500 // 15 :][:1] if tick % 500 % 15 == 0 else ():
                driver.respond(agent, " ".join(WORDS * 10), usage=scenes.spend(0.001))
            await anyio.sleep_until(began + tick / 100)

    app = console(client, clock=lambda: driver.now + time.monotonic() - born, shown=startup.end)
    print("opening", flush=True)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(stream)
        await app.show()


if __name__ == "__main__":
    # The collector is set up as the command sets it up.
    startup.begin()
    scene, size = (
        {one.__name__: one for one in (tasks, streams, members, ended, messages)}[sys.argv[1]],
        int(sys.argv[2]),
    )
    anyio.run(play, scene(size), size if scene is ended else 0)
