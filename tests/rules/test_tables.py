"""No command, event or tool is without its rule."""

import inspect

from teams_tui.rules.agent_kinds import AGENT_KINDS, JOB_KINDS
from teams_tui.rules.state import Agent, Job
from teams_tui.rules.tables import FOLDS, HANDLERS
from teams_tui.rules.team.tables import TOOL_HANDLERS
from teams_tui.schema.commands import core, user
from teams_tui.schema.commands.base import Command
from teams_tui.schema.events import agent, board, branches, changes, entries, graph, leader, session, team
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.stored import EVENT_TYPES
from teams_tui.schema.tools.team import WRITING_TEAM_TOOLS
from teams_tui.session.user_commands import USER_COMMAND_HANDLERS


def concrete(base, *modules):
    """The classes of these modules that are a `base`, and no base themselves."""
    found = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    return {each for each in found if issubclass(each, base) and not each.__subclasses__()}


def test_every_event_has_a_stored_name_and_a_fold():
    events = concrete(Event, agent, board, branches, changes, entries, graph, leader, session, team)
    assert events == set(EVENT_TYPES.values()) == set(FOLDS)


def test_every_command_has_a_handler():
    assert concrete(Command, core, user) == set(HANDLERS) | set(USER_COMMAND_HANDLERS)
    assert concrete(Command, user) == set(user.USER_COMMANDS)


def test_every_tool_of_a_member_has_a_handler():
    assert set(WRITING_TEAM_TOOLS.values()) == set(TOOL_HANDLERS)


def test_every_agent_and_job_has_a_kind():
    assert set(Agent.__subclasses__()) == set(AGENT_KINDS) and set(Job.__subclasses__()) == set(JOB_KINDS)
