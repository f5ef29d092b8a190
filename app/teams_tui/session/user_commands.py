"""The user's commands. Those that need files, git or the network get that here; the rest go straight to the rules."""

from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.parsing.findings import read_fields
from teams_tui.config.trust import Trust
from teams_tui.engines.external.programs import model_chosen, programs
from teams_tui.journal.journal import Journal
from teams_tui.rules.approvals import lasting_permission
from teams_tui.rules.dispatch import replay
from teams_tui.rules.leader.state import leader_of
from teams_tui.rules.state import LEADER, Agent
from teams_tui.rules.turns import is_stopping
from teams_tui.schema.commands import user
from teams_tui.schema.commands.base import Command
from teams_tui.schema.errors import ModelNeeded, UserError
from teams_tui.schema.events.session import Moved, Noticed, ShellEnded, ShellStarted
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.session.agents.fallback import is_alternative, payer_if_usable
from teams_tui.session.markdown import markdown
from teams_tui.session.plan_commands import PLAN_HANDLERS, write_new
from teams_tui.session.planning import resolving
from teams_tui.session.planning.preflight import confirm
from teams_tui.session.review_commands import REVIEW_HANDLERS
from teams_tui.session.services import Services


async def run_user_command(command: Command, services: Services) -> str:
    handler = USER_COMMAND_HANDLERS.get(type(command))
    reply: str | None = await handler(command, services) if handler else services.core.execute(command)
    return reply or ""


async def _say(command: user.Say, services: Services) -> None:
    async with services.messages:
        if "@" in command.text:
            attached = await services.machine.attachments(command.text)
            services.core.journal.images.add(attached.images)
            command = command.model_copy(update={"attached": attached.text})
        if command.to == LEADER and not leader_of(services.core.state):
            await _appoint(services)
        services.core.execute(command)


async def _run_shell(command: user.RunShell, services: Services) -> str:
    if services.shell:
        raise UserError("Your last command is still running. Stop it first.")
    if not (line := command.command.strip()):
        raise UserError("Write a command after the !.")
    ended = ShellEnded(command=line, exit_code=None, output="")
    services.core.record(ShellStarted(command=line))
    try:
        with anyio.CancelScope() as services.shell:
            result = await services.machine.run_for_user(line)
            ended = ShellEnded(command=line, exit_code=result.exit_code, output=result.output)
    finally:
        services.shell = None
        services.core.record(ended)
    return ended.output


async def _stop_shell(command: user.StopShell, services: Services) -> None:
    if services.shell:
        services.shell.cancel()


async def _appoint(services: Services) -> None:
    try:
        facts = await services.machine.describe()
        appointed = await run_sync(resolving.appointment, services.context, services.core.state.choice, facts)
    except ModelNeeded:
        raise ModelNeeded("Choose a model first, with /model.") from None
    trust = await run_sync(Trust, services.context, appointed.role)
    trust.require(trusting=services.trusting, remedy="Start teams-tui with --trust to use it.")
    services.core.record(appointed)


async def _trust_project(command: user.TrustProject, services: Services) -> None:
    await run_sync(services.context.remembered.trust, command.message)


async def _check_servers(command: user.CheckServers, services: Services) -> str:
    return "\n".join(map(str, await services.servers.check()))


async def _connect_server(command: user.ConnectServer, services: Services) -> str:
    return str(await services.servers.connect(command, lambda text: services.core.record(Noticed(text=text))))


async def _answer(command: user.Answer, services: Services) -> None:
    state = services.core.state
    asked = state.approvals.get(command.approval)
    services.core.execute(command)
    if asked and asked.kind == "command" and command.grant == "always":
        await run_sync(services.context.remembered.allow, (command.prefix or asked.subject).strip())
    elif asked and asked.kind == "read" and command.grant == "always":
        await run_sync(services.context.remembered.allow_reading, asked.subject)
    elif asked and command.grant == "always" and (permission := lasting_permission(asked, command.grant)):
        await run_sync(services.context.remembered.allow, permission)


async def _cancel(command: user.Cancel, services: Services) -> None:
    """It returns once that is true, so that a retry can follow."""
    core = services.core
    target = core.state.find(command.target)
    core.execute(command)
    await core.until(lambda: not is_stopping(target, core.state))


async def _list_models(command: user.ListModels, services: Services) -> str:
    return "\n".join(await run_sync(services.context.models.choices, abandon_on_cancel=True))


async def _choose_model(command: user.ChooseModel, services: Services) -> None:
    model = read_fields(ModelChoice, {"model": command.model}).model
    context, choice = services.context, services.core.state.choice.with_model(model)
    await run_sync(confirm, context, {choice}, abandon_on_cancel=True)
    services.core.record(model_chosen(context, choice))
    if choice.is_built_in:
        await run_sync(lambda: context.remembered.remember(model=choice.model))


async def _choose_effort(command: user.ChooseEffort, services: Services) -> None:
    choice = services.core.state.choice.model_copy(update={"effort": command.effort})
    services.core.record(model_chosen(services.context, choice))


async def _list_engines(command: user.ListEngines, services: Services) -> str:
    return "\n".join(await run_sync(lambda: [one.name for one in programs(services.context) if is_alternative(one)]))


async def _move_on(command: user.MoveOn, services: Services) -> None:
    if not isinstance(agent := services.core.state.find(command.agent), Agent):
        raise UserError("Name one of its agents.")
    payer = await run_sync(payer_if_usable, services.context, command.choice, abandon_on_cancel=True)
    services.core.record(Moved(old=agent.profile.choice, new=command.choice, payer=payer))


async def _choose_theme(command: user.ChooseTheme, services: Services) -> None:
    await run_sync(lambda: services.context.remembered.remember(theme=command.theme))


async def _export(command: user.Export, services: Services) -> str:
    def write() -> str:
        # With a state of its own, which cannot change under it.
        with closing(Journal(services.core.folder)) as journal:
            return write_new(command.path, markdown(replay(journal.events()), journal), services)

    return await run_sync(write)


USER_COMMAND_HANDLERS: dict[type[Command], Callable[[Any, Services], Awaitable[str | None]]] = {
    user.Say: _say,
    user.TrustProject: _trust_project,
    user.CheckServers: _check_servers,
    user.ConnectServer: _connect_server,
    user.Answer: _answer,
    user.Cancel: _cancel,
    user.ListModels: _list_models,
    user.ChooseModel: _choose_model,
    user.ChooseEffort: _choose_effort,
    user.ListEngines: _list_engines,
    user.MoveOn: _move_on,
    user.ChooseTheme: _choose_theme,
    user.Export: _export,
    user.RunShell: _run_shell,
    user.StopShell: _stop_shell,
    **REVIEW_HANDLERS,
    **PLAN_HANDLERS,
}
