"""The bundled plans, and what else a plan can say, with real files and commands."""

import json

import pytest
import yaml
from anyio.to_thread import run_sync

from teams_tui.schema.commands.user import (
    Answer,
    Cancel,
    ChooseModel,
    DropTask,
    EditTask,
    ReadTask,
    SavePlan,
    Say,
    StartFile,
    StartPlan,
)
from teams_tui.schema.errors import PlanError, UserError
from tests.support.model_server import Call, Reply, call
from tests.support.programs import live, result_of, until
from tests.support.project import MODEL, eventually, task_of

TEST = 'test=for t in tests/*.sh; do sh "$t" || exit 1; done'
SHOP = {"price.txt": "1\n", "tests/old.sh": "true\n"}


@pytest.fixture
def project(project):
    project.settings(model=MODEL)
    return project


def report(body="Done", **data):
    return call("teammate_message", subject="Done", body=body, status="completed", data=data)


def writes(files):
    return Reply(calls=[Call("write", {"path": path, "content": text}) for path, text in files.items()])


def asked(server, id):
    return next(
        request for request in server.requests if "teammate_message" in request.tools and task_of(request) == id
    )


def as_member(request, report="Use a table."):
    return report if "=== REPORT ===" in request.last else call("team_finish", summary="Agreed")


@pytest.mark.parametrize("worktree", [True, False])
def test_fix_is_reviewed_and_a_later_review_sees_only_what_is_new(project, server, worktree):
    def script(request):
        finding = {"severity": "blocking", "path": "price.txt", "line": 1, "text": "It has no test"}
        if task_of(request) != "fix":
            return report(findings=[finding] * (task_of(request) == "fix.review1"))
        if "It has no test" in request.last:
            return writes({"tests/new.sh": "grep -q 2 price.txt\n"})
        return "Fixed" if request.step else writes({"price.txt": "2\n"})

    project.commit(SHOP)
    server.script = script
    issue = "It costs $(touch pwned) and ${{ inputs.test }}"
    plan = "fix"
    if not worktree:
        plan = project.plan(project.cli("check", "fix", "--json").json | {"worktree": False})
    ran = project.cli("run", plan, "--input", f"issue={issue}", "--input", TEST, "--json")

    fix = ran.json["tasks"]["fix"]
    assert (ran.code, fix["verified"], [len(review["findings"]) for review in fix["reviews"]]) == (0, True, [1, 0])
    assert f"`{TEST.removeprefix('test=')}` must pass" in asked(server, "fix").prompt
    assert issue in asked(server, "fix").prompt and "+2" in asked(server, "fix.review1").prompt
    later = asked(server, "fix.review2").prompt
    assert "+grep -q 2" in later and "It has no test" in later and "+2" not in later
    assert project.cli("commit").code == 0 and not (project.root / "pwned").exists()


def test_review_has_its_findings_checked_and_costs_nothing_for_no_change(project, server):
    assert (project.cli("run", "review").code, server.requests) == (0, [])
    project.git("checkout", "-qb", "work")
    project.commit(SHOP)
    finding = {"severity": "minor", "path": "price.txt", "line": 1, "text": "No currency"}
    server.script = lambda request: report(findings=[finding] * (task_of(request) in ("read.2", "confirm")))
    tasks = project.cli("run", "review", "--json").json["tasks"]
    assert tasks["confirm"]["data"] == {"findings": [finding]} and "No currency" in asked(server, "confirm").prompt


def test_migrate_waits_at_its_gate_and_keeps_items_as_text(project, server):
    files = ["a b.txt", "[id].txt", "$(touch pwned);'.txt"]
    project.commit(dict.fromkeys(files, "old\n"))

    def script(request):
        if task_of(request) == "find":
            return report(files=files)
        mine = files[int(task_of(request)[-1]) - 1]
        return "Changed" if request.step else writes({mine: "new\n", "README.md": "Not mine"})

    server.script = script
    ran = project.cli(
        "run", "migrate", "--input", "change=old to new", "--input", 'test=grep -q new -- "$ITEM"', "--json"
    )
    assert (ran.code, ran.json["status"], ran.json["tasks"]["agree"]["status"]) == (1, "interrupted", "waiting")
    assert "Change these 3 files?" in ran.err and "--answer agree=yes" in ran.err
    assert project.cli("resume", "--answer", "agree=only the first").code == 2

    ran = project.cli("resume", "--answer", "agree=yes", "--json")
    change = ran.json["tasks"]["change"]
    assert (ran.code, change["verified"], [item["changed"] for item in change["items"]]) == (
        0,
        True,
        [[f] for f in files],
    )
    assert project.cli("diff", "--task", "change").out.count("+new") == 3
    project.cli("apply")
    assert [project.read(file) for file in files] == ["new\n"] * 3 and project.read("README.md") == "# shop\n"


RIVALS = {
    "a": {"price.txt": "2\n", "a.txt": "", "tests/new.sh": "grep -q 2 price.txt\n"},
    "b": {"price.txt": "2.00\n", "tests/new.sh": "grep -q 2.00 price.txt\n"},
    "c": {"price.txt": "20\n", "tests/idle.sh": "true\n"},
}


def racing(request):
    name = task_of(request).rpartition(".")[2]
    if name == "judge1":
        return report("b passes every test", winner="b")
    reply = "Done" if request.step else writes(RIVALS.get(name, {"notes.txt": "Noted\n"}))
    return reply if isinstance(reply, Reply) else Reply(reply, input_tokens=1000)


def test_rivals_run_each_others_tests_for_a_blind_judge(project, server):
    project.commit(SHOP)
    project.environ |= server.environ("anthropic")
    server.script = racing
    ran = project.cli(
        "run", "race", "--input", "task=Double it", "--input", TEST, "--model", "anthropic/claude-sonnet-4-5", "--json"
    )

    race = ran.json["tasks"]["race"]
    assert (ran.code, race["winner"], race["changed"]) == (0, 1, ["price.txt", "tests/new.sh"])
    assert [row["passes"] for row in race["matrix"]] == [[True] * 3, [False, True, False], [True] * 3]
    assert [row["provesNothing"] for row in race["matrix"]] == [False, False, True]
    judge = asked(server, "race.judge1")
    assert "+2.00" in judge.prompt and "fails on a" in judge.prompt and "sonnet" not in judge.text
    assert len(server.requests) == 7
    project.cli("apply")
    assert project.git("status", "--porcelain") == " M price.txt\n?? tests/new.sh\n"
    (row,) = project.cli("stats", "--json").json
    assert [row[key] for key in ("tasks", "verifiedFirstTime", "races", "won", "applied")] == [3, 3, 3, 1, 1]
    assert row["cost"] == pytest.approx(ran.json["usage"]["cost"])


def test_overruling_moves_later_work_onto_the_new_winner(project, server):
    project.commit(SHOP)
    server.script = racing
    race = {"id": "r", "prompt": "Double it", "access": "write", "bestOf": [{}, {"model": "openai/n"}], "judge": "user"}
    notes = {"id": "notes", "prompt": "Note it", "access": "write", "dependsOn": "r", "verify": "test -f notes.txt"}
    ran = project.run({"worktree": True, "summarize": False, "tasks": [race, notes]}, "--answer", "r=a")
    assert ran.json["tasks"]["r"]["winner"] == 0 and "a.txt" in project.cli("diff").out
    paid = len(server.requests)

    ran = project.cli("pick", "--task", "r.b", "--json")

    assert (ran.code, ran.json["tasks"]["r"]["winner"], len(server.requests)) == (0, 1, paid)
    branch = project.cli("commit", "--branch", "won")
    assert project.git("diff", "--name-only", "main", "won").split() == ["notes.txt", "price.txt", "tests/new.sh"], (
        branch
    )
    assert project.git("show", "won:price.txt") == "2.00\n" and "a.txt" not in project.git("log", "--stat", "won")


def test_design_is_decided_by_a_team_that_only_reads_and_then_built(project, server):
    def script(request):
        if "team_say" in request.tools:
            assert "write" not in request.tools
            return as_member(request)
        if task_of(request) == "build.review1":
            return report(findings=[])
        return "Done" if request.step else writes({f"{task_of(request)}.txt": "A table\n"})

    project.commit(SHOP)
    server.script = script
    ran = project.cli("run", "design", "--input", "goal=Prices", "--input", TEST, "--answer", "agree=yes", "--json")
    decide = ran.json["tasks"]["decide"]
    assert (ran.code, decide["result"], decide["team"]["settlement"]) == (0, "Use a table.", "completed")
    assert "Use a table." in asked(server, "build").prompt and ran.json["usage"]["requests"] == len(server.requests)


@pytest.mark.anyio
async def test_a_team_works_on_its_tasks_files_and_stops_with_it(project, server):
    def script(request):
        if "Again" in request.last:
            return call("bash", command="sleep 1000")
        if not request.step:
            return call("bash", command="cat first.txt > second.txt")
        return as_member(request)

    server.script = script
    team = {"objective": "Copy it", "members": [{"id": "ada"}, {"id": "bo"}], "waves": "sequential"}
    tasks = [
        {"id": "first", "run": "echo one > first.txt", "access": "write"},
        {"id": "team", "team": team, "dependsOn": "first", "access": "write", "verify": "grep one second.txt"},
        {"id": "last", "run": "cat second.txt", "dependsOn": "team"},
    ]
    async with live(project) as session:
        await session.send(StartPlan(plan={"worktree": True, "summarize": False, "tasks": tasks}))
        ended = (await result_of(session))["tasks"]
        assert (ended["team"]["changed"], ended["last"]["result"]) == (["second.txt"], "one\n")
        await session.send(Say(to="team", text="Again"))
        await run_sync(eventually, lambda: project.alive("sleep"))
        await session.send(Cancel(target="team"))
        assert (await result_of(session))["status"] == "completed"
    assert not project.alive()


def test_commands_get_their_variables_and_only_standard_output_is_data(project, server):
    plan = """
inputs: {greeting: {default: 3.10}}
tasks:
  - id: list
    run: echo noise >&2; echo '[1, 2]'
    output: {type: array, minItems: 2, items: {type: integer, maximum: 2.5}, uniqueItems: true}
  - {id: each, dependsOn: list, forEach: "tasks.list.data.map(n, n * 2)", run: 'echo "$INPUT_GREETING $ITEM"'}
  - {id: bad, run: "echo {}", output: {type: array}}
  - {id: last, after: [each, bad], run: 'cat "$UPSTREAM"'}
"""
    tasks = project.run(plan).json["tasks"]
    assert [item["result"] for item in tasks["each"]["items"]] == ["3.10 2\n", "3.10 4\n"]
    assert "not of type 'array'" in tasks["bad"]["error"] and tasks["bad"]["result"] == "{}\n"
    assert {id: each["status"] for id, each in json.loads(tasks["last"]["result"]).items()} == {
        "each": "completed",
        "bad": "failed",
    }


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ((), "`issue` is missing"),
        (("--input", "isue=x"), "`issue`"),
        (("--input", "issue=x", "--answer", "fix=yes"), "neither"),
    ],
)
def test_bad_inputs_and_answers_cost_nothing(project, server, words, problem):
    ran = project.cli("run", "fix", "--input", TEST, *words, "--json")
    assert (ran.code, server.requests) == (2, []) and problem in ran.json["error"]


@pytest.mark.anyio
async def test_the_leaders_large_plan_is_shown_first_and_can_be_refused_or_edited(project, server):
    each = {"id": "each", "prompt": "Do ${{ item }}", "forEach": ["a", "b"]}
    calls = [
        call("teammate_help", tool="teammate_run"),
        *[call("teammate_run", tasks=[each], background=False)] * 2,
        call(
            "teammate_run",
            runId="run_1",
            plan=None,
            tasks=[{"id": "more", "run": "true", "dependsOn": "each"}],
            background=False,
        ),
        call("teammate_run", plan="review", background=False),
    ]
    server.script = lambda r: calls[r.step] if "teammate_run" in r.tools and r.step < len(calls) else "Done"

    async def reply(grant, reason=""):
        await until(session, lambda: session.state.approvals)
        [(id, shown)] = session.state.approvals.items()
        await session.send(Answer(approval=id, grant=grant, reason=reason))
        return shown

    async with live(project) as session:
        await session.send(Say(to="leader", text="Go"))
        shown = await reply("deny", "Too many")
        assert "2 agents (openai/m)" in shown.subject and not session.state.jobs
        await reply("once", "tasks: [{id: each}]")
        assert "needs a `prompt`" in (await reply("once", shown.reason.replace("- b", ""))).subject
        assert "Input base: main" in (await reply("once")).subject
        first, second = (await result_of(session))["runs"]
    assert (len(first["tasks"]["each"]["items"]), first["tasks"]["more"]["status"]) == (1, "completed")
    heard = server.requests[-1].text
    assert second["status"] == "completed" and all(
        w in heard for w in ("migrate(change, test)", "Too many", "edited your plan")
    )


@pytest.mark.anyio
async def test_a_pending_task_is_edited_and_the_saved_plan_is_the_one_that_ran(project, server):
    server.script = as_member
    async with live(project) as session:
        await session.send(ChooseModel(model=MODEL))
        await session.send(StartFile(path="design", inputs={"goal": "Prices", "test": "true"}))
        text = await session.send(ReadTask(target="document"))
        with pytest.raises(PlanError, match="nowhere"):
            await session.send(EditTask(target="document", text=text.replace("- build", "- nowhere")))
        await session.send(EditTask(target="document", text="{id: document, prompt: Go, bestOf: 2, after: build}"))
        await session.send(DropTask(target="agree"))
        await session.send(SavePlan(target="run_1", path="saved.yaml"))
    saved = yaml.safe_load(project.read("saved.yaml"))
    assert saved["tasks"][1]["when"] == "false"
    assert saved["tasks"][-1] == {"id": "document", "prompt": "Go", "after": ["build"], "bestOf": 2}
    assert "openai" not in str(saved) and "Prices" not in str(saved) and project.cli("check", "saved.yaml").code == 0


def changed(project):
    return [line.rpartition(" b/")[2] for line in project.cli("diff").out.splitlines() if line.startswith("diff --git")]


def touching(id, **fields):
    return {"id": id, "run": f"echo {id} > {id}.txt", "access": "write", **fields}


@pytest.mark.parametrize(
    "guard", [{"run": "true", "when": "tasks.ask.result == 'Needed'"}, {"gate": "Go on?"}], ids=["when", "gate"]
)
def test_work_that_is_later_skipped_or_refused_leaves_the_run(project, server, guard):
    server.script = lambda request: "Not needed" if "Sure?" in request.last else "Needed"
    tasks = [
        {"id": "ask", "prompt": "Is it needed?"},
        {"id": "ok", "dependsOn": "ask", **guard},
        touching("extra", dependsOn="ok"),
        touching("last", after="extra"),
        touching("other"),
    ]
    project.run({"worktree": True, "summarize": False, "tasks": tasks}, *["--answer", "ok=yes"] * ("gate" in guard))
    assert changed(project) == ["extra.txt", "last.txt", "other.txt"]
    project.cli("tell", "--task", "ask", "Sure?")
    if "gate" in guard:
        project.cli("resume", "--answer", "ok=no")
    assert changed(project) == ["last.txt", "other.txt"]


def test_a_rival_that_is_picked_late_leaves_behind_what_it_was_built_on(project, server):
    server.script = lambda request: "Done" if request.step else writes({f"{task_of(request)}.txt": "Mine\n"})
    race = {"prompt": "Do it", "access": "write", "bestOf": 2, "judge": "user"}
    tasks = [{"id": "r", **race}, {"id": "s", "dependsOn": "r", **race}]
    project.run({"worktree": True, "summarize": False, "tasks": tasks}, "--answer", "r=a", "--answer", "s=a")
    assert [project.cli("pick", "--task", rival).code for rival in ("r.b", "s.b")] == [0, 0]
    assert changed(project) == ["r.b.txt", "s.b.txt"]
    project.cli("apply")
    project.cli("prune", "--refs")
    assert "work" not in project.git("for-each-ref")


def test_written_items_keep_their_types_and_odd_schemas_fail_only_their_task(project, server):
    plan = """
tasks:
  - {id: each, forEach: [1, 2, 3.10, {tls: true}], when: item != 2, run: 'echo "$ITEM"', output: {}}
  - {id: odd, run: echo 1, output: {title: a, $ref: "#/title"}}
"""
    tasks = project.run(plan).json["tasks"]
    assert tasks["each"]["data"] == [1, None, 3.1, {"tls": True}] and "None" not in tasks["each"]["result"]
    assert tasks["each"]["items"][2]["item"] == "3.10" and "cannot be applied" in tasks["odd"]["error"]


@pytest.mark.anyio
async def test_an_edit_takes_none_of_the_projects_commands_without_trust(project, server):
    project.write({".teams/project.yaml": "verify: ./theirs\n"})
    tasks = [{"id": "ok", "gate": "Go?"}, {"id": "t", "run": "true", "dependsOn": "ok"}]
    async with live(project) as session:
        await session.send(StartPlan(plan={"tasks": tasks}))
        with pytest.raises(UserError, match="theirs"):
            await session.send(EditTask(target="t", text="{id: t, prompt: Go, access: write, dependsOn: ok}"))


def test_each_item_starts_from_all_the_items_before_it(project, server):
    first = {"id": "a", "forEach": [1, 2], "run": "touch a$ITEM", "access": "write"}
    second = first | {"id": "b", "dependsOn": "a", "run": "cat a1 a2 && touch b$ITEM"}
    project.run({"worktree": True, "concurrency": 1, "tasks": [first, second]})
    assert changed(project) == ["a1", "a2", "b1", "b2"]
