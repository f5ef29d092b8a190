"""Sessions in telling states, for pictures of the console."""

import json

import yaml

from teams_tui.schema.commands import core
from teams_tui.schema.commands.user import Say
from teams_tui.schema.events.agent import ContextMeasured
from teams_tui.schema.events.changes import Change, ChangesBased, ChangesSaved
from teams_tui.schema.events.entries import Call, ToolEnded, ToolStarted
from teams_tui.schema.events.leader import LeaderAppointed
from teams_tui.schema.model_choice import BUILT_IN
from teams_tui.schema.stats import ModelStats
from teams_tui.schema.usage import Usage
from teams_tui.session.planning.preview import preview
from tests.support import teams
from tests.support.rules import ROLES, Driver, resolved_run

PATCH = '''diff --git a/src/auth/middleware.py b/src/auth/middleware.py
index 83db48f..bf269f4 100644
--- a/src/auth/middleware.py
+++ b/src/auth/middleware.py
@@ -41,8 +41,10 @@ class Auth:
     def handle(self, request: Request) -> Response:
         """Let a request through if its token is good."""
-        if request.path in REDIRECTS:
-            return redirect(request)
         token = request.cookies.get("session")
+        if not token or self.expired(token, leeway=30):
+            raise Unauthorized("sign in again")  # before any redirect
+        if request.path in REDIRECTS:
+            return redirect(request)
         return self.app(request)
diff --git a/tests/test_logout.py b/tests/test_logout.py
new file mode 100644
--- /dev/null
+++ b/tests/test_logout.py
@@ -0,0 +1,2 @@
+def test_logout_ends_the_session(client):
+    assert client.post("/logout").cookies == {}
'''
OPENING = "Each give your own view, then vote."
FINDINGS = """Found **3 problems** in `src/auth`:

1. The token check runs after the redirect.
2. Logout leaves the session cookie set.
3. Expiry ignores clock skew."""


def appoint(driver):
    driver.emit(LeaderAppointed(role=ROLES["leader"], engine=BUILT_IN, model="openai/m", roster=""))
    return driver


def spend(dollars):
    return Usage(input_tokens=int(dollars * 190_000), output_tokens=int(dollars * 9_000), requests=1, dollars=dollars)


def use(driver, name, tool, output=None, *, took=0.012, ok=True, **arguments):
    address = driver[name].address
    call = Call(id=f"call{driver.state.seq}", name=tool, arguments=json.dumps(arguments))
    driver.emit(ToolStarted(agent=address, call=call))
    if output is not None:
        driver.now += took
        driver.emit(ToolEnded(agent=address, call_id=call.id, name=tool, text=output, ok=ok))


def saved(driver, owner, *changes):
    driver.emit(ChangesBased(owner=owner, commit="base"))
    changes = [Change(path=path, added=added, removed=removed) for path, added, removed in changes]
    driver.emit(ChangesSaved(owner=owner, ref=f"refs/teams/{owner}", commit="tip", changes=changes))


def finish(driver, name, text, dollars, seconds):
    driver.next_input(name)
    driver.now += seconds
    driver.respond(name, text, final=True, usage=spend(dollars))
    if driver[name].plan.verify:
        driver.act(
            name,
            core.FinishCommand,
            purpose="verify",
            command=driver[name].plan.verify,
            exit_code=0,
            output="41 passed in 2.1s",
        )
    driver.close(name)


def review(driver=None):
    """A run in full swing."""
    driver = driver or Driver()
    driver.start_run(
        {"id": "inspect", "agent": "reviewer", "prompt": "Review the auth middleware"},
        {"id": "fix", "prompt": "Apply the findings", "access": "write", "dependsOn": ["inspect"], "verify": "pytest"},
        {"id": "tests", "access": "write", "dependsOn": ["inspect"], "verify": "pytest -q"},
        {"id": "docs", "access": "write", "dependsOn": ["inspect"]},
        {"id": "audit", "agent": "reviewer", "dependsOn": ["fix", "tests"]},
        {"id": "lint", "run": "ruff check .", "dependsOn": ["audit"]},
        model="anthropic/claude-sonnet-4-5",
        name="auth review",
        worktree=True,
    )
    finish(driver, "inspect", FINDINGS, 0.05, 42)
    driver.next_input("fix")
    use(driver, "fix", "read", "…", path="src/auth/middleware.py")
    use(driver, "fix", "grep", "…", took=0.031, pattern="set_cookie")
    driver.respond("fix", "The redirect returns before the token is checked, so I will swap them.", usage=spend(0.16))
    driver.emit(ContextMeasured(agent="run_1/fix", tokens=31_840, window=200_000))
    edit = {"oldText": "if request.path in REDIRECTS:", "newText": "if not token or self.expired(token):"}
    use(driver, "fix", "edit", "Edited.", took=0.004, path="src/auth/middleware.py", **edit)
    use(driver, "fix", "bash", "FAILED tests/test_auth.py::test_skew\n1 failed, 40 passed", took=3, command="pytest -q")
    saved(driver, "run_1/tests", ("tests/test_logout.py", 31, 4))
    finish(driver, "tests", "Added tests for logout and expiry.", 0.09, 51)
    driver.send(Say(to="fix", text="Allow 30 seconds of clock skew."))
    driver.next_input("fix")
    driver.next_input("docs")
    driver.now += 16
    return driver


def failed():
    driver = review()
    driver.fail("fix", "anthropic answered 401: invalid x-api-key")
    driver.act("docs", core.Ask, kind="command", subject="npm install --global mkdocs", reason="To build the docs")
    return driver


def asking():
    driver = review()
    question = "The docs are built twice. Which generator should **stay**?"
    driver.call("docs", "ask_user", question=question, options=["MkDocs", "Sphinx", "Keep both for now"])
    return driver


def spent():
    driver = Driver()
    driver.start_run({"id": "api", "effort": "high"}, {"id": "docs"}, {"id": "check", "dependsOn": "api"})
    for name in ("api", "docs"):
        driver.act(name, core.Pause, cause="openai: HTTP 429: You have hit your weekly limit", until=driver.now + 7500)
    return driver


def migrating():
    driver = Driver()
    each = {"for_each": "tasks.find.data", "depends_on": ["find", "agree"], "verify": "pytest -q"}
    driver.start_run(
        {"id": "find", "output": {"type": "array"}},
        {"id": "agree", "gate": "Port these modules?", "depends_on": "find"},
        {"id": "port", **each},
        {"id": "split", "depends_on": "find", "when": "size(tasks.find.data) > 50"},
        {"id": "shim", "review": {}},
        {"id": "docs", "depends_on": "port"},
        name="Port billing to httpx",
        concurrency=3,
    )
    driver.play("find", data=[f"billing/m{number}.py" for number in range(1, 13)])
    driver.send(Say(to="agree", text="yes"))
    driver.play("shim")
    driver.fail("port.3", "verify (`pytest -q`) exited with status 1")
    for number in (1, 2, 4, 5):
        driver.now += 20
        driver.play(f"port.{number}", "Ported.")
    return driver


def confirming():
    driver = appoint(Driver(kind="leader"))
    driver.send(Say(to="leader", text="Port billing to httpx"))
    tasks = [
        {
            "id": "find",
            "prompt": "List the modules under billing/ that import requests, and say how to port them",
        },
        {"id": "port", "prompt": "Port ${{ item }}", "for_each": "tasks.find.data", "depends_on": "find", "review": {}},
        {"id": "docs", "prompt": "Update the guide", "access": "write", "paths": "docs", "depends_on": "port"},
    ]
    counts = dict.fromkeys(("tasks", "checked", "verified_first_time", "races", "won", "proposed", "applied"), 1)
    history = [ModelStats(runs_on="openai/m", cost=4, usual_cost=0.21, tokens=9, **counts)]
    shown = preview(resolved_run(*tasks), None, history)
    driver.act("leader", core.Ask, kind="plan", subject=shown, reason=yaml.safe_dump({"tasks": tasks}, sort_keys=False))
    return driver


def raced():
    driver = Driver()
    rivals = [{"engine": BUILT_IN, "model": model} for model in ("anthropic/claude-opus-5", "openai/gpt-6.2-sol")]
    rivals.append({"engine": "codex", "effort": "high"})
    race = {"best_of": rivals, "judge": rivals[0], "verify": "pytest", "cross_tests": "test_*", "access": "write"}
    driver.start_run({"id": "fix", **race}, name="Allow for clock skew", worktree=True)
    for name in "abc":
        driver.now += 35
        driver.emit(ChangesBased(owner=f"run_1/fix.{name}", commit="base"))
        changes = (Change(path="auth/tokens.py", added=ord(name) % 7 + 3, removed=2),)
        driver.emit(ChangesSaved(owner=f"run_1/fix.{name}", ref="ref", commit=name, changes=changes))
        driver.play(f"fix.{name}")
    for name, codes in {
        "a": {"": 1, "b": 0, "c": 0},
        "b": {"": 1, "a": 1, "c": 0},
        "c": {"": 0, "a": 0, "b": 0},
    }.items():
        for of, code in codes.items():
            ran = {"purpose": "cross", "command": "pytest", "of": of, "exit_code": code, "output": ""}
            driver.act(f"fix.tests-{name}-1", core.FinishCommand, **ran)
        driver.play(f"fix.tests-{name}-1")
    driver.act("fix.judge1", core.ShowDiffs, text="")
    verdict = {"subject": "b", "body": "Only b handles a token from the future.", "data": {"winner": "b"}}
    driver.call("fix.judge1", "teammate_message", status="completed", **verdict)
    driver.close("fix.judge1")
    return driver


def building():
    """A team at work on its board."""
    table = teams.Table(
        *({"id": id, "name": id.title()} for id in ("ada", "bo", "cy")), start_member_id="ada", objective="Add refunds"
    )
    items = [
        {"id": "model", "title": "A Refund table and its migration, in billing/models.py"},
        {"id": "api", "title": "POST /refunds, in billing/views.py", "dependsOn": "model"},
        {"id": "mail", "title": "Mail the customer a receipt", "dependsOn": "model"},
        {"id": "review", "title": "Read it all, and run the tests", "dependsOn": ["api"], "access": "read"},
    ]
    notes = "- Money is in cents, as an `int`.\n- `refund(order, cents)` raises `TooMuch`."
    table.turn("ada", teams.tool("board", add=items, take="model"), teams.tool("notes", append=notes))
    use(
        table,
        "ada",
        "write",
        "Wrote.",
        path="billing/models.py",
        content="class Refund(Model):\n    cents = IntegerField()\n",
    )
    table.reply("ada", teams.tool("board", done="model", result="The migration is 0042."))
    for id, item in (("bo", "api"), ("cy", "mail")):
        table.turn(id, teams.tool("board", take=item))
        table.emit(ContextMeasured(agent=f"team_1/{id}", tokens=41_000 * len(item), window=200_000))
    return table


def debate(table=None):
    """A team with an open poll and a member that needs the user."""
    members = [{"id": "ada", "name": "Ada"}, {"id": "bo", "name": "Bo"}, {"id": "cy", "name": "Cy"}]
    table = table or teams.Table(*members, initial_message=OPENING)
    table.turn("ada", teams.say("**Postgres.** Billing needs real transactions."), teams.WAIT)
    table.turn("bo", teams.say("SQLite is enough at our size, and there is nothing to operate."), teams.WAIT)
    table.turn("cy", teams.WAIT)
    table.now += 38
    table.turn("ada", teams.claim("db"))
    table.turn(
        "ada",
        teams.tool("vote_open", pollId="db", initiatorVotes=True),
        teams.vote("postgres"),
        teams.dm("bo", "Will you take the migration?"),
        teams.WAIT,
    )
    table.turn("cy", teams.tool("block", reason="Is a managed database allowed?"))
    table.turn("bo", teams.vote("sqlite"), teams.claim("path:migrations"))
    table.next_input("bo")
    use(table, "bo", "read", "…", path="billing/models.py")
    return table


def busy():
    """A leader with a run and a team."""
    driver = teams.Table.__new__(teams.Table)
    Driver.__init__(driver, kind="leader")
    appoint(driver)
    driver.send(Say(to="leader", text="Fix the auth bugs, and settle which database billing should use."))
    driver.complete("leader", "I have started a run for the auth bugs, and a team for the database.")
    members = [{"id": id, "name": id.title()} for id in ("ada", "bo", "cy")]
    review(driver)
    driver.team = driver[driver.send(core.StartTeam(resolved=teams.resolved_team(*members, initial_message=OPENING)))]
    return debate(driver)
