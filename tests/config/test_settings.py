import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from teams_tui.config.home import Home, project_root
from teams_tui.config.settings import Remembered, load_settings
from teams_tui.schema.errors import PlanError, UserError


def test_state_is_private_and_holds_nothing_that_agents_must_reach(home, project):
    assert home.sessions(project).is_relative_to(home.state)
    assert home.state.stat().st_mode & 0o777 == 0o700
    assert home.sessions(project) != home.sessions(project / "other" / project.name)
    for place in (home, Home.locate({})):
        assert not any(path.is_relative_to(place.state) for path in (place.all_worktrees, place.all_caches))
    assert home.worktrees(project).name == home.cache(project).name
    assert home.cache(project).name.startswith("shop-")


def test_the_project_is_the_nearest_repository(project, write):
    assert project_root(project / "a/b") == project
    write(project / "a/.git", "gitdir: elsewhere")
    assert project_root(project / "a/b") == project / "a"


def test_a_home_that_cannot_be_made_is_explained(home, project, write):
    write(home.settings, "a file")
    with pytest.raises(UserError, match="TEAMS_TUI_HOME"):
        home.sessions(project)


def test_settings_are_read_as_people_write_them(home, write):
    assert (load_settings(home).max_agents, load_settings(home).max_cost) == (8, 10)
    text = """
        max_cost: 2.5
        passEnv: CI
        sandbox: none
        keys: {cancel: [c, 1]}
        providers:
          lab: {base_url: "http://lab.test/v1/", contextWindow: 8192}
        engines:
          own: {command: own --name "A B", env: {DEBUG: 1}}
    """
    write(home.settings_file, text)
    found = load_settings(home)
    assert (found.max_cost, found.pass_env, found.sandbox, found.keys) == (2.5, ("CI",), "none", {"cancel": "c,1"})
    assert (found.providers["lab"].api, found.providers["lab"].base_url) == ("openai-chat", "http://lab.test/v1")
    assert (found.engines["own"].command, found.engines["own"].env) == (("own", "--name", "A B"), {"DEBUG": "1"})


def test_every_bad_setting_is_named_with_its_line_and_no_key_is_echoed(home, write):
    text = "modle: x\nmaxCost: .nan\nengine: nope\nproviders:\n  lab:\n    baseURL: x\n    keyEnv: sk-secret"
    write(home.settings_file, text)
    with pytest.raises(PlanError) as caught:
        load_settings(home)
    assert [problem.line for problem in caught.value.problems] == [1, 2, 3, 6, 7]
    assert f"{home.settings_file}:1: Unknown key `modle`. Did you mean `model`?" in str(caught.value)
    assert "sk-secret" not in str(caught.value)


def test_the_file_beats_a_remembered_model_and_the_later_theme_wins(home, project, write):
    Remembered(home, project).remember(model="ollama/a", theme="picked")
    assert (load_settings(home).model, load_settings(home).theme) == ("ollama/a", "picked")
    write(home.settings_file, "model: ollama/b\ntheme: typed # mine")
    assert (load_settings(home).model, load_settings(home).theme) == ("ollama/b", "typed")
    Remembered(home, project).remember(theme="again")
    assert home.settings_file.read_text().endswith("# mine")
    write(home.settings_file, "theme: typed\nmaxAgents: 3")
    assert (load_settings(home).model, load_settings(home).theme) == ("ollama/a", "again")


def test_approvals_hold_for_one_project_and_one_content(home, project):
    Remembered(home, project).allow("git push")
    Remembered(home, project).trust("plan")
    here, other = Remembered(home, project), Remembered(home, project / "other")
    assert (here.allowed, here.trusts("plan"), here.trusts("plan!")) == (("git push",), True, False)
    assert (other.allowed, other.trusts("plan")) == ((), False)
    with pytest.raises(UserError, match="every command"):
        here.allow(" ")


def test_choices_made_at_the_same_time_are_all_kept(home, project):
    prefixes = [f"tool{n}" for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda prefix: Remembered(home, project).allow(prefix), prefixes))
    assert set(Remembered(home, project).allowed) == set(prefixes)


def test_damaged_choices_are_reported_and_not_overwritten(home, project, write):
    path = write(home.state / "remembered.json", '{"model": ')
    with pytest.raises(UserError, match="damaged"):
        Remembered(home, project).allow("ls")
    assert path.read_text() == '{"model": '


def test_reading_plans_and_settings_imports_nothing_heavy():
    code = "import sys, teams_tui.config.plans.resolver, teams_tui.config.settings; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"git", "anyio", "httpx", "urllib.request", "pydantic_ai", "textual"} & set(loaded)
