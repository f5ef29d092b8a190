"""One session with an ACP program.

Messages are read as plain JSON: the library's typed layer drops the usage that the programs report.
"""

from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from typing import Any, NamedTuple

import anyio
from acp import RequestError
from acp.connection import Connection

from teams_tui.engines.acp.dialects import Dialect, Launch, LaunchInputs
from teams_tui.engines.acp.options import nearest_effort, option_for
from teams_tui.engines.acp.own_tools import OwnTools
from teams_tui.engines.base import EngineHost
from teams_tui.engines.external.child import CUT_OFF, ExternalChild, PromptResult, image_block
from teams_tui.engines.external.process import Json, Process
from teams_tui.engines.external.programs import Program
from teams_tui.engines.external.resuming import ResumeToken, Resumption
from teams_tui.engines.external.tool_bridge import ToolBridge
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import KIB
from teams_tui.schema.outages import QuotaSpent
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.task import Report
from teams_tui.schema.truncation import cut

_NOT_LOGGED_IN, _QUOTA_EXCEEDED = -32000, -32003
_FAILURES = {
    "max_tokens": CUT_OFF,
    "max_turn_requests": "the program reached its own limit on requests",
    "refusal": "the model refused to go on",
}
_ENDED = "\n\n[Your turn has ended. Call nothing more, and end your reply now.]"
_MAIL = "\n\n[A message is waiting for you. End your reply now, without a call, and you will be given it.]"
_AT_LIMIT = ToolReply(text="Not run: a budget is used up. If you are told to go on, call it again.", ok=False)
_NOT_COUNTED = "{} did not load our plugin, so the budget is checked only between its prompts."
# How long a program may go on talking after its turn has ended.
_LINGER_SECONDS = 30


class _SessionTerms(NamedTuple):
    request: Json
    role: str
    model: str | None


class AcpChild(ExternalChild):
    def __init__(
        self,
        spec: AgentSpec,
        host: EngineHost,
        process: Process,
        bridge: ToolBridge,
        resumption: Resumption,
        program: Program,
        dialect: Dialect,
    ) -> None:
        super().__init__(spec, host, process, bridge, resumption)
        self._program = program
        self._dialect = dialect
        self._own = OwnTools(self, program.name, dialect.renamed)
        self._connection = Connection(self._handle, process)
        self._session = ""
        self._terms = _SessionTerms({}, "", None)
        self._mode: str | None = None
        self._preamble = self._complaint = ""
        self._patience: anyio.CancelScope | None = None
        """Only during a prompt."""
        self._meter = dialect.meter(host, 0)
        self._stopped_at_hook = self._has_warned = False

    async def disconnect(self) -> None:
        if self._meter.pending.tokens:
            self.host.waste(self._meter.pending)
        with anyio.CancelScope(shield=True):
            await self._connection.close()

    async def start(self, launch: Launch, inputs: LaunchInputs, cwd: str) -> None:
        hello = {
            "protocolVersion": 1,
            "clientCapabilities": {"session": {"notices": {}}},
            "clientInfo": {"name": "teams-tui", "version": version("teams-tui")},
        }
        with self.starting():
            can = (await self._ask("initialize", hello)).get("agentCapabilities") or {}
            self.can_see = bool((can.get("promptCapabilities") or {}).get("image"))
            request = {"cwd": cwd, **launch.session}
            if not self._program.known and not (can.get("mcpCapabilities") or {}).get("http"):
                if Report.spec() not in self.spec.core_tools:
                    raise UserError(f"{self._program.name} takes no MCP server over HTTP, so it can only do tasks.")
                request["mcpServers"] = []
            opened = await self._reload(can, request)
            self.resumption.reloaded = opened is not None
            self._mode, self._terms = launch.mode, _SessionTerms(request, inputs.role, launch.model)
            await self._open(opened)

    async def start_afresh(self) -> None:
        self._meter = self._dialect.meter(self.host, 0)
        with self.starting():
            await self._open(None)

    async def _open(self, reloaded: Json | None) -> None:
        request, role, model = self._terms
        if (opened := reloaded) is None:
            opened = await self._ask("session/new", request)
            self._session = opened["sessionId"]
            self._preamble = "" if self._program.known else f"{role}\n\n"
        await self._set_mode()
        if model:
            opened = await self._choose_model(opened, model)
        await self._choose_effort(opened)
        self._keep_place()

    def _keep_place(self) -> None:
        self.resumption.keep(ResumeToken(session=self._session, dollars=self._meter.dollars))

    async def _reload(self, can: Json, request: Json) -> Json | None:
        resume_token, resumes = self.resumption.resume_token, "resume" in (can.get("sessionCapabilities") or {})
        if resume_token and (resumes or can.get("loadSession")):
            # If the program has lost it, a new session is told what the journal holds.
            with suppress(UserError):
                method = "session/resume" if resumes else "session/load"
                opened = await self._ask(method, {**request, "sessionId": resume_token.session})
                self._session = resume_token.session
                if self._dialect.cost_outlives_process:
                    self._meter = self._dialect.meter(self.host, resume_token.dollars)
                return opened
        return None

    async def _set_mode(self) -> None:
        if self._mode:
            await self._ask("session/set_mode", {"sessionId": self._session, "modeId": self._mode})

    async def _choose_model(self, opened: Json, model: str) -> Json:
        """Returns the session's options, which depend on the model."""
        if option := option_for(opened, "model"):
            return await self._set_option(option, model)
        await self._ask("session/set_model", {"sessionId": self._session, "modelId": model})
        return opened

    async def _choose_effort(self, opened: Json) -> None:
        if wanted := self.spec.choice.effort:
            option = option_for(opened, "thought_level")
            level = nearest_effort(option, wanted) if option else None
            if option and level:
                await self._set_option(option, level)
            self.host.set_effort(level)

    async def _set_option(self, option: Json, value: str) -> Json:
        choice = {"sessionId": self._session, "configId": option["id"], "value": value}
        return await self._ask("session/set_config_option", choice)

    async def _ask(self, method: str, params: Json) -> Json:
        try:
            return await self._connection.send_request(method, params) or {}
        except ConnectionError:
            raise await self.process.death() from None
        except RequestError as error:
            data = error.data
            if isinstance(data, dict):
                data = data.get("message") or data.get("details")
            words = str(error).removeprefix("Internal error").strip(": ")
            words = cut(f"{words} {data}".strip() if data and str(data) not in words else words, 4 * KIB)
            if error.code == _NOT_LOGGED_IN and self._program.known:
                words += f". To log in, {self._program.known.log_in}."
            words = f"{self._program.name}: {words or f'{method} failed'}"
            if _is_quota(error):
                raise QuotaSpent(words, until=_reset_time(error.data)) from None
            raise UserError(words) from None

    async def prompt(self, text: str) -> PromptResult:
        text, self._stopped_at_hook = self._preamble + text, False
        self._meter = self._dialect.meter(self.host, self._meter.dollars)
        self._preamble = self._complaint = ""
        async with anyio.create_task_group() as timer:
            timer.start_soon(self._end_lingering, patience := anyio.CancelScope())
            self._patience = patience
            try:
                result = await self._ask("session/prompt", self._message(text))
            except UserError as error:
                result, self._complaint = {}, str(error)
                self.spent = error if isinstance(error, QuotaSpent) else None
            self._patience = None
            timer.cancel_scope.cancel()
        self._own.settle()
        reason = result.get("stopReason", "")
        failure = self._complaint.strip() or _FAILURES.get(reason)
        if (failure or reason == "cancelled") and self._dialect.forgets_when_cancelled:
            self.aside = self.resumption.since_prompt()
        usage = self._meter.rest(result, stopped_at_hook=self._stopped_at_hook)
        self._keep_place()
        return PromptResult(usage, failure, cancelled=reason == "cancelled")

    async def _end_lingering(self, patience: anyio.CancelScope) -> None:
        """A turn that has ended has no time limit, so the program must not go on talking for good."""
        with patience:
            await anyio.sleep_forever()
        await self.cancel()
        await anyio.sleep(_LINGER_SECONDS)
        raise self.process.failure("would not stop after its turn had ended")

    def _message(self, text: str) -> Json:
        text, images = self.with_images(text)
        return {"sessionId": self._session, "prompt": [{"type": "text", "text": text}, *map(image_block, images)]}

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self._session})

    async def steer(self, text: str) -> None:
        idle = {"_meta": {"steering": {"idleBehavior": "promptRequired"}}}
        with suppress(UserError):
            if (await self._ask("_session/steering", self._message(text) | idle)).get("outcome") == "injected":
                # That only says that it is on its way, and the hook's answer could overtake it. This request takes
                # the same pipe, so its answer means that the program has the message.
                with suppress(UserError):
                    await self._set_mode()
                return
        self.aside = text
        await self.interrupt()

    async def hook(self, body: Json) -> Json:
        """The program waits for this before a request."""
        self._meter.on_hook(body)
        self._keep_place()
        if self._dialect.hooked:
            self.record()
            goes_on = await self.between_requests()
        else:
            goes_on = not (self._meter.counted.requests and self.host.is_at_limit)
            if not goes_on:
                await self.interrupt()
        self._stopped_at_hook = not goes_on
        return {"continue": goes_on}

    async def call(self, call: Call) -> ToolReply:
        """A call over MCP. Where the program cannot be stopped or steered, its model is asked to stop."""
        if self._meter.is_blind and not self._has_warned:
            self._has_warned = True
            self.host.notice(_NOT_COUNTED.format(self._program.name))
        if self.bridge.open and self._meter.call_is_late:
            await self.interrupt()
            return _AT_LIMIT
        if not self.bridge.open:
            if not self._dialect.hooked and not self._dialect.forgets_when_cancelled:
                await self.cancel()
            return await self.bridge.run(call)
        self.record(call)
        reply = await self.bridge.run(call)
        if reply.ends_turn and self._patience:
            self._patience.deadline = anyio.current_time() + _LINGER_SECONDS
        about_mail = _MAIL if self.host.has_unread else ""
        note = _ENDED if reply.ends_turn else about_mail
        return reply if self._dialect.hooked else reply.model_copy(update={"text": reply.text + note})

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission":
            return await self._own.permit(params)
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "_claude/sdkMessage" and self._patience:
            self._meter.on_raw_message(params["message"])
        # Outside a prompt, updates only replay the history of a session that is being loaded.
        if method == "session/update" and self._patience and params["sessionId"] == self._session:
            match update := params["update"]:
                case {"_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}:
                    # Codex's adapter goes on to send the error as if the model had said it, and ends as usual.
                    self._complaint = self._complaint or f"{self._program.name}: "
                case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}} if self._complaint:
                    self._complaint += text
                case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}:
                    self.on_text("text", text)
                case {"sessionUpdate": "agent_thought_chunk", "content": {"text": text}}:
                    self.on_text("thinking", text)
                case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                    self._own.update(update)
                case {"sessionUpdate": "usage_update", "used": int(used), "size": int(size)}:
                    self.host.measure(used, size or None)
            self._meter.on_update(update)
            if self._meter.must_stop:
                await self.interrupt()
        return None


def _is_quota(error: RequestError) -> bool:
    """Claude has the code for some limits only, and for the rest a kind. Its words vary with the plan."""
    kind = error.data.get("errorKind") if isinstance(error.data, dict) else None
    return error.code == _QUOTA_EXCEEDED or kind == "rate_limit"


def _reset_time(data: object) -> float | None:
    if isinstance(data, dict):
        with suppress(ValueError):
            return datetime.fromisoformat(str(data.get("resetsAt"))).timestamp()
    return None
