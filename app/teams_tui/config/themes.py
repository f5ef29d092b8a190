"""Reads the bundled themes and the user's."""

from pathlib import Path

from pydantic import ValidationError

from teams_tui.config.home import BUNDLED
from teams_tui.config.parsing.document import parse_yaml, read_text
from teams_tui.schema.errors import PlanError
from teams_tui.schema.limits import MB
from teams_tui.schema.theme import Theme


def load_themes(user_folder: Path) -> tuple[dict[str, Theme], list[str]]:
    """Themes by file name, the user's replacing bundled ones, and a line for each problem in a file."""
    themes: dict[str, Theme] = {}
    problems: list[str] = []
    for path in [*sorted(BUNDLED.glob("themes/*.yaml")), *sorted(user_folder.glob("*.y*ml"))]:
        try:
            themes[path.stem] = Theme.model_validate(parse_yaml(read_text(path, MB), str(path)).data or {})
        except PlanError as error:
            problems += map(str, error.problems)
        except ValidationError as error:
            for found in error.errors():
                unquoted = found["input"] is None
                why = 'put a colour in quotes, as in "#1a1b26"' if unquoted else found["msg"]
                problems.append(": ".join([str(path), *map(str, found["loc"][:1]), why.removeprefix("Value error, ")]))
    return themes, problems
