import pytest

from teams_tui.workspace.commands.checks import is_check


@pytest.mark.parametrize(
    "command",
    [
        "cd api && CI=1 uv run python -m pytest -k 'a or b; c' 2>&1 | tail -20",
        ".venv/bin/pytest -q >/dev/null\ngit status",
        "pnpm run test:unit",
        "timeout 600 cargo test --workspace",
        "./gradlew --offline test",
    ],
)
def test_tests_and_builds_are_checks(command):
    assert is_check(command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest > report.txt",
        "pytest && sed -i s/a/b/ a.py",
        "pytest\nrm a.py",
        "npx vitest run -u",
        "ruff check --fix .",
        "npm run lint:fix",
        'echo "$(rm a.py)"',
        "cat <<END\nls\nEND",
        "python generate.py",
        "pytest 'unclosed",
    ],
)
def test_whatever_may_be_meant_to_write_is_no_check(command):
    assert not is_check(command)
