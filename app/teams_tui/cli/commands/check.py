"""`check`, `schema`, `plans` and `agents`: what the user's files come to."""

from typing import Literal

import yaml

from teams_tui.api import checking
from teams_tui.api.location import Location
from teams_tui.api.options import SessionOptions
from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import note, say, say_json, say_table


def check(location: Location, file: str, inputs: dict[str, str], as_json: bool, **choice: str | None) -> int:
    checked = checking.check(location, file, SessionOptions.read(choice), inputs)
    for text in checked.notes:
        note(text)
    if as_json:
        say_json(checked.plan)
    else:
        say(yaml.dump(checked.plan, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120).rstrip())
    return OK


def schema(location: Location, kind: Literal["run", "team"]) -> int:
    say_json(checking.schema(kind))
    return OK


def plans(location: Location, as_json: bool) -> int:
    found = checking.plans(location)
    if as_json:
        say_json([plan._asdict() for plan in found])
        return OK
    rows = [
        (plan.name, plan.scope, " ".join([*plan.required, *(f"[{name}]" for name in plan.optional)]), plan.description)
        for plan in found
    ]
    say_table(("PLAN", "SCOPE", "INPUTS", "DOES"), rows)
    return OK


def agents(location: Location, as_json: bool) -> int:
    catalog = checking.agents(location)
    roles = sorted(catalog.roles.values(), key=lambda role: role.name.lower())
    if as_json:
        problems = [{"source": problem.source, "message": problem.message} for problem in catalog.problems]
        say_json({"agents": [role.model_dump(exclude={"prompt"}) for role in roles], "problems": problems})
        return OK
    rows = [
        (role.name, role.scope, role.model or "", " ".join(role.tools), "" if role.scope == "bundled" else role.source)
        for role in roles
    ]
    say_table(("AGENT", "SCOPE", "MODEL", "TOOLS", "SOURCE"), rows)
    if catalog.problems:
        say("\nProblems:\n" + "\n".join(map(str, catalog.problems)))
    return OK
