"""`check`, `schema` and `agents`: what the user's files come to."""

import os
from argparse import Namespace
from pathlib import Path

import yaml

from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import note, say, say_json, say_table
from teams_tui.config.agents.catalog import load_catalog
from teams_tui.config.context import Context
from teams_tui.config.plans.file import read_plan
from teams_tui.config.plans.json_schema import plan_schema
from teams_tui.config.trust import trust_needs


def check(arguments: Namespace) -> int:
    context = Context.load(Path.cwd(), os.environ)
    resolver = context.resolver(context.asked_model(arguments.model), arguments.engine, need_models=False)
    resolved = resolver.resolve(read_plan(Path(arguments.file)))
    for notice in (
        *resolved.notices,
        *(f"Needs your approval: {need}" for need in trust_needs(resolved, context.project)),
    ):
        note(notice)
    plan = resolved.plan.model_dump(mode="json", exclude_none=True)
    if arguments.json:
        say_json(plan)
    else:
        say(yaml.dump(plan, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120).rstrip())
    return OK


def schema(arguments: Namespace) -> int:
    say_json(plan_schema(arguments.kind))
    return OK


def agents(arguments: Namespace) -> int:
    context = Context.load(Path.cwd(), os.environ)
    catalog = load_catalog(context.cwd, context.home, context.environ)
    roles = sorted(catalog.roles.values(), key=lambda role: role.name.lower())
    if arguments.json:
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
