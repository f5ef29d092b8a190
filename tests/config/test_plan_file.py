import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teams_tui.config.parsing.document import parse_json, parse_yaml
from teams_tui.config.plans.file import read_plan
from teams_tui.schema.errors import PlanError
from teams_tui.schema.limits import PLAN_BYTES

CLEAN = "concurrency: 2\ntasks:\n  - id: a\n    prompt: |\n      Café\n      two\n"
DATA = {"concurrency": 2, "tasks": [{"id": "a", "prompt": "Café\ntwo\n"}]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plan.yaml", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("plan.yaml", f"---\n{CLEAN}---\n"),
        ("plan.json", "\ufeff" + json.dumps(DATA, indent="\t").replace("\n", "\r\n")),
        ("plan", "\t" + json.dumps(DATA, indent="\t")),
        ("plan.yaml", '{concurrency: "2", tasks: [{id: a, prompt: "Café\\ntwo\\n", model: null}]}'),
    ],
)
def test_a_plan_reads_the_same_however_it_was_saved(resolve, name, text):
    assert resolve(text.encode(), name) == resolve(CLEAN)


@pytest.mark.parametrize("typed", ["1", "01", "no", "1.10", "0x1F", "12:30", "2027-01-02", "True"])
def test_a_scalar_stays_the_text_that_was_typed(resolve, typed):
    tasks = resolve(f"tasks:\n- id: {typed}\n  run: {typed}\n- id: b\n  run: x\n  depends_on: {typed}").plan.tasks
    assert (tasks[0].id, tasks[0].run, tasks[1].depends_on) == (typed, typed, (typed,))


def test_anchors_and_merges_share_fields(resolve):
    tasks = resolve("tasks:\n- &t {id: a, prompt: &p Go, access: write}\n- {id: b, <<: *t, verify: *p}").plan.tasks
    assert (tasks[1].id, tasks[1].prompt, tasks[1].access, tasks[1].verify) == ("b", "Go", "write", "Go")


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("p.yaml", "tasks:\n- id: a\n  run: x\n  run: y", 4, "`run` is already set on line 3"),
        ("p.json", '{"tasks": [],\n"tasks": []}', 2, "`tasks` is already set on line 1"),
        ("p.json", '{"tasks": [\n{"id": 1,}]}', 2, "Not valid JSON"),
        ("p.json", '{"tasks": [{"id": 1,\n"run": "\\ud83d"}]}', 2, "surrogate"),
        ("p.yaml", "tasks:\n\t- id: a", 2, "not tabs"),
        ("p.yaml", "tasks:\n- id: a\n  prompt: Fix: the bug", 3, "Put quotes"),
        ("p.yaml", "tasks:\n- id: a\n  prompt: Fix café #12 today", 3, "would drop the text"),
        ("p.yaml", "tasks:\n- id: a\n  run: ! grep TODO x", 3, "starts with `!`"),
        ("p.yaml", "tasks:\n- {id: a, prompt: Read it, then stop}", 2, "holds a comma"),
        ("p.yaml", "name:\u00a0x\ntasks: []", 2, "no-break spaces"),
        ("p.json", "```json\n{}\n```", 1, "Markdown code block"),
        ("p.yaml", "tasks: &t [*t]", 1, "no earlier anchor"),
        ("p.yaml", "tasks: []\n---\ntasks: []", 3, "second YAML document"),
        ("p.yaml", "tasks:\n- id: \x1b", 2, "U+001B"),
        ("p.yaml", "tasks:\n- id: café".encode("cp1252"), 2, "Save it as UTF-8"),
        ("p.yaml", "tasks: []".encode("utf-16"), 1, "Save it as UTF-8"),
        ("p.yaml", "# nothing", None, "is empty"),
        ("p.yaml", "- id: a", None, "needs `tasks:`"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_line_and_cause(problems, name, text, line, words):
    [(found, message)] = problems(text, name=name)
    assert found == line
    assert words in message


def test_a_missing_file_a_folder_and_an_idle_pipe_end_in_an_error(tmp_path, resolver):
    os.mkfifo(tmp_path / "pipe")
    for name, words in [("absent", "No such file"), (".", "Is a directory"), ("pipe", "is empty")]:
        with pytest.raises(PlanError, match=words):
            resolver().resolve(read_plan(tmp_path / name))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
OVERSIZED = {
    "aliases.yaml": (BOMB, "over the limit"),
    "text.yaml": (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 5000}]", "over the limit"),
    "flow.yaml": ("[" * 5_000_000, "nest"),
    "block.yaml": ("- " * 4_000_000, "nest"),
    "deep.json": ("[" * 100_000 + "]" * 100_000, "nest"),
    "wide.json": ("[" + "{}," * 3_000_000 + "{}]", "over the limit"),
    "wide.yaml": ("tasks:\n" + "- a\n" * 2_000_000, "at most 2,000 tasks"),
    "large.yaml": ("#" * (PLAN_BYTES + 1), "limit of 10 MB"),
}
CAPPED = """
import pathlib, resource, sys
from teams_tui.config.plans.file import PlanError, read_plan
resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
for path in sys.argv[1:]:
    try:
        read_plan(pathlib.Path(path))
    except PlanError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_oversized_plans_are_refused_under_a_memory_cap(tmp_path, write):
    paths = [write(tmp_path / name, text.encode()) for name, (text, _) in OVERSIZED.items()]
    said = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True).stdout
    for line, (_, words) in zip(said.splitlines(), OVERSIZED.values(), strict=True):
        assert words in line


TREES = st.recursive(
    st.none() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TREES, st.booleans(), st.sampled_from([None, "\t"]))
def test_json_text_is_read_as_the_json_library_reads_it(tree, escaped, indent):
    assert parse_json(json.dumps(tree, ensure_ascii=escaped, indent=indent), "").data == tree


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"{}[],\n'\"|?\t", "a: ", "- ", "&a ", "*a ", "<<: ", " #1", "x", "---\n", "  "])))
def test_any_text_gives_data_or_a_problem_with_its_line(pieces):
    try:
        json.dumps(parse_yaml("".join(pieces), "plan").data)
    except PlanError as error:
        assert error.problems[0].line
