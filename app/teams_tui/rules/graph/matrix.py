"""How each rival's tests fared on each other's code."""

from typing import Literal, NamedTuple

from teams_tui.rules.graph.state import Task

UNCHANGED = ""
"""In place of a rival: the code that they all began from."""
NO_TESTS = "It wrote no tests."
Verdict = Literal["passes", "fails"]


class Examination(NamedTuple):
    """By one rival's tests."""

    verdicts: dict[str, Verdict]
    """By the name of the rival whose code they ran on. One that could not be tried has none."""
    has_tests: bool = True

    @property
    def proves_nothing(self) -> bool:
        return self.verdicts.get(UNCHANGED) == "passes"

    @property
    def remark(self) -> str:
        if not self.has_tests:
            return "wrote no tests"
        return "prove nothing" if self.proves_nothing else ""


def examiner_of(row: Task) -> Task:
    """For a part that runs one rival's tests."""
    return next(rival for rival in row.subjects if rival.short_name == row.short_name.split("-")[1])


def matrix_of(race: Task) -> dict[str, Examination]:
    """By the name of the rival that wrote the tests. They pass on its own code, or it would not be here."""
    found = {}
    for row in race.parts_that_are("tests"):
        name, trials = examiner_of(row).short_name, [ran for attempt in row.attempts for ran in attempt.commands]
        codes = {name: 0} | {ran.of: ran.exit_code for ran in trials if ran.exit_code is not None}
        found[name] = Examination({code: "fails" if status else "passes" for code, status in codes.items()})
        if trials and trials[0].output == NO_TESTS:
            found[name] = Examination({}, has_tests=False)
    return found


def matrix_words(race: Task) -> str:
    lines = []
    for name, row in matrix_of(race).items():
        others = [f"{word} on {code}" for code, word in sorted(row.verdicts.items()) if code not in (name, UNCHANGED)]
        summary = f"{name} wrote no tests." if not row.has_tests else f"The suite of {name} {', '.join(others)}."
        lines.append(
            f"- {summary}{' It also passes on the unchanged code, so it proves nothing.' if row.proves_nothing else ''}"
        )
    return "\n".join(lines)
