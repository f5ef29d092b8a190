import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teams_tui.config.parsing.document import Document
from teams_tui.config.trust import trust_needs
from teams_tui.schema.errors import ModelNeeded, PlanError, UserError
from teams_tui.schema.plan import SUMMARY, MemberPlan, RunPlan, TaskPlan, TeamPlan
from teams_tui.schema.settings import Settings

ONE = "tasks: [{id: a, prompt: Go}]"
TWO = "tasks: [{id: a, prompt: Go}, {id: b, prompt: Go}]"
TEAM = "objective: Choose\nmembers: [{id: ada, name: Ada, agent: specialist}, {id: bo, engine: codex}]\n"


def expect(found, *expected):
    assert [line for line, _ in found] == [line for line, _ in expected], found
    for (_, message), (_, words) in zip(found, expected, strict=True):
        assert words in message


def test_a_run_has_its_defaults_filled_in(resolve, project):
    run = resolve(r"""
        tasks:
          - {id: fix, prompt: Fix, paths: [./src/, 'tests\unit'], depends_on: [look, look]}
          - {id: look, agent: reviewer, prompt: Look, paths: ./}
          - {id: lint, run: ruff check ., dependsOn: fix}
    """)
    assert [(task.paths, task.depends_on, task.engine, task.model) for task in run.plan.tasks] == [
        (("src", "tests/unit"), ("look",), "builtin", "ollama/small"),
        ((".",), (), "builtin", "ollama/small"),
        ((".",), ("fix",), None, None),
    ]
    assert (run.cwd, set(run.roles)) == (str(project), {"worker", "reviewer", "observer"})
    assert run.summary == TaskPlan(id=SUMMARY, agent="observer", engine="builtin", model="ollama/small")


def test_a_resolved_plan_can_be_saved_and_resolves_to_itself(resolve, resolver):
    for resolved in (resolve(TWO), resolve(TEAM)):
        assert resolver().resolve(Document.of(resolved.plan.model_dump(mode="json"))) == resolved
        assert type(resolved).model_validate_json(resolved.model_dump_json()) == resolved


def test_every_problem_is_reported_once_with_its_line(problems):
    found = problems("""
        concurency: 2
        setup: uv sync
        cwd: nowhere
        summaryAgent: nobody
        tasks:
          - {id: a, promt: Go, dependsOn: b}
          - {id: b, prompt: Go, access: all, dependsOn: a}
          - {id: c, prompt: Go, agent: reviwer}
          - {id: c, prompt: Go, run: ls}
          - {id: __summary, run: ls}
          - {id: "x\\ey", run: ls}
          - id: deploy
            timeout_ms: 5m
            depends_on:
              - a
              - deplyo
          - {id: e, prompt: Go, engine: claud}
          - {id: f, prompt: Go, model: openai/x}
          - just words
          - {run: ls}
          - {id: g, run: ls, verify: ls}
          - {id: h, run: ls, dependsOn: a, depends_on: b}
    """)
    expect(
        found,
        (1, "Did you mean `concurrency`?"),
        (2, "only with `worktree: true`"),
        (3, "`cwd` is not a folder"),
        (4, "Unknown agent `nobody`"),
        (6, "Task `a`: Unknown key `promt`. Did you mean `prompt`?"),
        (6, "a → b → a"),
        (7, "must be 'read' or 'write'"),
        (8, "Did you mean `reviewer`? Known: leader, observer, reviewer, specialist, worker."),
        (9, "used more than once"),
        (9, "both `prompt` and `run`"),
        (10, "reserved"),
        (11, "Task `x\\x1by`: `id` holds a control character"),
        (12, "needs a `prompt`"),
        (13, "`timeoutMs` must be a whole number"),
        (16, "Did you mean `deploy`?"),
        (17, "Did you mean `claude`?"),
        (18, "Set OPENAI_API_KEY"),
        (19, "Task 10: Expected a mapping"),
        (20, "Task 11: `id` is missing"),
        (21, "`verify` checks an agent's work"),
        (22, "given twice"),
    )


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["/etc"], "absolute"),
        (["/"], "absolute"),
        (["C:\\x"], "absolute"),
        (["~/x"], "absolute"),
        (["a/../b"], "`..` part"),
        (["a//b"], "an empty"),
        (["src/*.py"], "not a pattern"),
        (["a/b", "a-b", "a"], "`a/b` is covered by `a`"),
        (["a", "./a/"], "covered by `a`"),
        (["a", "."], "covered by `.`"),
        ([], "is empty"),
    ],
)
def test_bad_paths_are_refused(resolver, paths, words):
    with pytest.raises(PlanError) as caught:
        resolver().run(Document.of({"tasks": [{"id": 1, "run": True, "paths": paths}]}))
    assert str(caught.value).startswith("Task `1`: ")
    assert words in str(caught.value)


def test_the_longest_chain_resolves_its_cycle_is_named_and_one_more_task_is_refused(resolver):
    tasks = [{"id": n, "prompt": "Go", "dependsOn": [n - 1] if n else []} for n in range(2000)]
    assert resolver().run(Document.of({"tasks": tasks})).plan.tasks[-1].depends_on == ("1998",)
    tasks[0]["dependsOn"] = 1999
    with pytest.raises(PlanError, match=r"cycle.*0 → 1999 → 1998.*more"):
        resolver().run(Document.of({"tasks": tasks}))
    with pytest.raises(PlanError, match="1 to 2,000 entries, and has 2,001"):
        resolver().run(Document.of({"tasks": [*tasks, {"id": "x", "run": "x"}]}))


def test_a_flood_of_problems_is_kept_whole_and_printed_in_part(resolver):
    with pytest.raises(PlanError) as caught:
        resolver().run(Document.of({"tasks": [{"id": n, "run": "x", "dependsOn": f"x{n}"} for n in range(2000)]}))
    assert len(caught.value.problems) == 2000
    assert str(caught.value).endswith("and 1,950 more problems.")


@pytest.mark.parametrize(
    ("text", "summarized"),
    [
        (ONE, False),
        (f"{ONE}\nsummarize: yes", True),
        (f"{TWO}\nsummarize: false", False),
        ("tasks: [{id: a, run: ls}, {id: b, run: ls}]\nsummarize: true", False),
    ],
)
def test_when_a_run_is_summarized(resolve, text, summarized):
    run = resolve(text)
    assert run.plan.summarize is summarized
    assert (run.summary is not None) is summarized


@pytest.mark.parametrize(
    ("header", "fields", "session", "cast"),
    [
        ("model: ollama/role", "model: ollama/task", {}, ("builtin", "ollama/task")),
        ("model: ollama/role", "", {}, ("builtin", "ollama/role")),
        ("model: ollama/role", "model: inherit", {}, ("builtin", "ollama/small")),
        ("model: inherit", "", {}, ("builtin", "ollama/small")),
        ("engine: claude\nmodel: sonnet", "", {}, ("claude", "sonnet")),
        ("engine: claude", "engine: codex", {}, ("codex", None)),
        ("", "", {"engine": "pi", "model": "any"}, ("pi", "any")),
        ("", "", {"model": None, "settings": Settings(model="ollama/set")}, ("builtin", "ollama/set")),
        ("", "", {"model": None, "engine": "pi", "settings": Settings(model="ollama/set")}, ("pi", None)),
        ("", "engine: own", {"settings": Settings(engines={"own": {"command": "own"}})}, ("own", None)),
    ],
)
def test_the_task_beats_the_role_which_beats_the_session(resolve, write, project, header, fields, session, cast):
    write(project / ".teams/agents/worker.md", f"---\n{header}\n---\nWork.")
    [task] = resolve(f"tasks: [{{id: a, prompt: Go, {fields}}}]", **session).plan.tasks
    assert (task.engine, task.model) == cast


def test_an_alias_is_used_where_set_up_and_otherwise_the_user_is_told(resolve, environ):
    plan = "tasks: [{id: a, prompt: Go, model: opus}]"
    run = resolve(plan)
    assert run.plan.tasks[0].model == "ollama/small"
    assert "`opus` needs ANTHROPIC_API_KEY" in run.notices[0]
    environ["ANTHROPIC_API_KEY"] = "k"
    run = resolve(plan)
    assert run.plan.tasks[0].model.startswith("anthropic/claude-opus")
    assert not run.notices


def test_a_model_is_asked_for_only_when_one_is_needed_and_nothing_else_is_wrong(resolve, problems):
    with pytest.raises(ModelNeeded):
        resolve(ONE, model=None)
    expect(problems(f"{ONE}\nconcurrency: 0", model=None), (2, "at least 1"))
    assert resolve("tasks: [{id: a, run: ls}]", model=None).roles == {}
    outside = resolve(TWO.replace("Go", "Go, engine: claude"), model=None)
    assert (outside.summary.engine, outside.summary.model) == ("claude", None)


def test_checking_needs_no_model_or_key_but_still_a_known_provider(resolve, problems):
    assert resolve(ONE, model=None, need_models=False).plan.tasks[0].model is None
    assert resolve(ONE, model="openai/x", need_models=False).plan.tasks[0].model == "openai/x"
    expect(problems(TWO, model="opnai/x", need_models=False), (None, "Did you mean `openai`?"))


def test_a_session_on_another_engine_lends_no_model_to_the_built_in_one(problems, resolver):
    expect(problems(ONE.replace("Go", "Go, engine: builtin"), engine="claude", model="opus"), (1, "Give it a `model`"))
    with pytest.raises(UserError, match="Did you mean `codex`"):
        resolver(engine="codx")


def test_ephemeral_agents_shadow_files(resolve, problems):
    run = resolve(f"{ONE}\nephemeral_agents: [{{name: worker, prompt: Mine, tools: 'Read, Glob'}}]")
    role = run.roles["worker"]
    assert (role.prompt, role.tools, role.scope) == ("Mine", ("read", "find"), "ephemeral")
    found = problems(f"{ONE}\nephemeralAgents:\n- {{name: x, prompt: a}}\n- {{name: x, prompt: b, tools: web}}")
    expect(found, (4, "`tools` entry 1 must be one of read"), (4, "more than once"))


def test_a_broken_agent_file_is_explained_where_it_is_wanted(resolve, problems, write, project):
    for name in ("worker", "mine"):
        write(project / f".teams/agents/{name}.md", "---\ntools: read\nWork.")
    expect(problems(ONE), (1, "worker.md: The header is never closed"))
    (project / ".teams/agents/worker.md").unlink()
    (project / ".teams/agents/other.md").write_bytes("---\nname: worker\ntools: read\n---\nWork.".encode("utf-16"))
    expect(problems(ONE), (1, "other.md:1: The file is not UTF-8"))
    expect(problems(ONE.replace("Go", "Go, agent: mine")), (1, "mine.md: The header is never closed"))


def test_cwd_selects_agents_and_needs_trust_outside_the_project(resolve, write, project, tmp_path):
    write(project / "api/.teams/agents/worker.md", "Work on the API.")
    write(project / ".teams/agents/observer.md", "Watch.")
    inside = resolve(f"{TWO}\ncwd: api")
    assert [role.prompt for role in inside.roles.values()] == ["Work on the API.", "Watch."]
    assert trust_needs(inside, project) == []
    (project / "link").symlink_to(tmp_path)
    network, folder = trust_needs(resolve(ONE.replace("Go", "Go, network: true") + "\ncwd: link"), project)
    assert "`a` can reach the network" in network
    assert f"{tmp_path.resolve()}, which is outside" in folder


@pytest.mark.parametrize("starter", ["all", "' '", ""])
def test_a_team_has_its_defaults_filled_in(resolve, starter):
    team = resolve(f"{TEAM}startMemberId: {starter}")
    assert [(m.name, m.agent, m.engine, m.model) for m in team.plan.members] == [
        ("Ada", "specialist", "builtin", "ollama/small"),
        ("bo", None, "codex", None),
    ]
    assert (team.plan.initial_message, team.plan.max_turns, team.plan.start_member_id) == ("Choose", 256, None)
    assert list(team.roles) == ["specialist"]


def test_every_problem_of_a_team_is_reported(problems):
    found = problems("objective: ' '\nreporter_id: adda\nmembers:\n- id: ada\n- id: ada\n- id: User\n- id: ''")
    expect(found, (1, "is empty"), (2, "Did you mean `ada`?"), (5, "more than once"), (6, "reserved"), (7, "is empty"))
    expect(problems("objective: x\nmembers: [{id: a}]"), (2, "2 to 128"))


def test_the_leader_reads_only_and_can_be_replaced(resolver, write, project):
    role, choice = resolver().leader()
    looking = ("read", "grep", "find", "ls", "web_fetch", "web_search", "mcp__*")
    assert (role.tools, choice.engine, choice.model) == (looking, "builtin", "ollama/small")
    write(project / ".teams/agents/leader.md", "---\nengine: claude\n---\nLead.")
    role, choice = resolver().leader()
    assert (role.scope, choice.engine, choice.model) == ("project", "claude", None)


JUNK = st.sampled_from([None, True, 0, 1.5, "", "a", "b", "\0", "\ud800", "x" * 5000, [], ["a"], [[]], {}, {"a": 1}])


def fields_of(*models, values):
    return st.dictionaries(st.sampled_from([key for model in models for key in model.model_fields]), values, max_size=5)


ENTRIES = st.lists(fields_of(TaskPlan, MemberPlan, values=JUNK) | JUNK, max_size=3)


@settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
@given(fields_of(RunPlan, TeamPlan, values=JUNK | ENTRIES), st.sampled_from(["tasks", "members"]), ENTRIES)
def test_any_tool_arguments_give_a_valid_plan_or_printable_problems(resolver, fields, key, entries):
    try:
        plan = resolver().resolve(Document.of({key: entries} | fields)).plan
    except PlanError as error:
        assert all(str(problem).isprintable() for problem in error.problems)
    else:
        assert type(plan).model_validate_json(plan.model_dump_json()) == plan


@pytest.mark.parametrize("given", ["verify: true", "verify: No", "verify: on"])
def test_a_switch_is_not_taken_for_a_command(problems, given):
    expect(problems(ONE.replace("Go", f"Go, {given}")), (1, "`verify` is a shell command, not a switch"))
    expect(problems(f"{ONE}\n{given.replace('verify', 'setup')}\nworktree: true"), (2, "`setup` is a shell command"))


def test_the_program_true_can_still_be_named(resolve):
    assert resolve(ONE.replace("Go", 'Go, verify: "true"')).plan.tasks[0].verify == "true"


@pytest.mark.parametrize("prompt", ["Make it #ff0000 and keep the rest", "Answer in  #general", "Fix #12"])
def test_prose_is_not_cut_at_a_number_sign(problems, resolve, prompt):
    plan = "tasks:\n  - id: a\n    access: read #for now\n    prompt: {}\n"
    expect(problems(plan.format(prompt)), (4, "YAML would drop the text"))
    assert resolve(plan.format(f'"{prompt}" #why')).plan.tasks[0].prompt == prompt


def test_a_command_that_was_copied_from_a_web_page_is_not_run_with_its_odd_spaces(problems):
    expect(problems(ONE.replace("Go", "Go, verify: pytest\u00a0-q")), (1, "no-break space"))


def test_a_keyword_is_read_whatever_its_case(resolve):
    assert resolve(ONE.replace("Go", "Go, access: Write")).plan.tasks[0].access == "write"
