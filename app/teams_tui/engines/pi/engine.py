"""Drives Pi in its RPC mode."""

import json
import tempfile
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from teams_tui.engines.base import Abilities, Child, EngineHost
from teams_tui.engines.external.child import (
    CUT_OFF,
    PROMPT_NOTE,
    ExternalChild,
    PromptResult,
    image_block,
    secrets_masked,
    spent,
)
from teams_tui.engines.external.process import Json, Process, spawn
from teams_tui.engines.external.programs import Program
from teams_tui.engines.external.resuming import ResumeToken, Resumption
from teams_tui.engines.external.tool_bridge import ToolBridge
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Usage

_EXTENSION = Path(__file__).with_name("extension.js")
# The project's own extensions and settings are not trusted, and its instructions come with ours.
_OPTIONS = ("--mode", "rpc", "--no-approve", "--no-mcp", "--no-context-files", "--no-skills", "--no-prompt-templates")
# Pis that start together can die on the lock of their settings.
_STARTS_AT_ONCE = 4


class Pi:
    abilities = Abilities(steers=True, ends_turn=True, usage_per_request=True, resumes=True)

    def __init__(self, program: Program) -> None:
        self._program = program
        self._starts = anyio.Semaphore(_STARTS_AT_ONCE)

    @asynccontextmanager
    async def open(self, spec: AgentSpec, host: EngineHost) -> AsyncIterator[Child]:
        program, workspace = self._program, spec.workspace
        resumption = Resumption(program.name, spec.agent, host)
        resume_token = resumption.resume_token or ResumeToken(session=str(uuid.uuid4()))
        with secrets_masked(spec), tempfile.TemporaryDirectory(prefix="teams-tui-") as folder:
            role, tools = Path(folder, "role.md"), Path(folder, "tools.json")
            role.write_text(spec.system_prompt(PROMPT_NOTE), "utf-8")
            environment = await run_sync(program.environment, workspace.environment)
            environment |= {"TEAMS_TUI_TOOLS": str(tools), "PI_SKIP_VERSION_CHECK": "1"}
            async with anyio.create_task_group() as tasks:
                bridge = ToolBridge(spec, host, tasks, with_workspace_tools=True)
                tools.write_text(json.dumps([spec.model_dump() for spec in bridge.specs]))
                command = [
                    *program.resolved(program.command),
                    *_OPTIONS,
                    *("--extension", str(_EXTENSION), "--append-system-prompt", str(role)),
                    *("--tools", ",".join(spec.name for spec in bridge.specs), "--session-id", resume_token.session),
                    *(("--thinking", spec.choice.effort) if spec.choice.effort else ()),
                    *(("--model", spec.choice.model) if spec.choice.model else ()),
                ]
                async with AsyncExitStack() as stack:
                    async with self._starts:
                        started = spawn(program.name, command, workspace.cwd, environment, workspace.process_mark)
                        child = _Pi(spec, host, await stack.enter_async_context(started), bridge, resumption, tasks)
                        await child.start()
                    resumption.keep(resume_token)
                    yield child
                tasks.cancel_scope.cancel()


class _Pi(ExternalChild):
    def __init__(
        self,
        spec: AgentSpec,
        host: EngineHost,
        process: Process,
        bridge: ToolBridge,
        resumption: Resumption,
        tasks: TaskGroup,
    ) -> None:
        super().__init__(spec, host, process, bridge, resumption)
        self._tasks = tasks
        self._result = PromptResult()
        self._unserved: dict[str, Call] = {}
        self._steered = anyio.Event()
        self._window: int | None = None

    async def start(self) -> None:
        state = await self._ask("get_state")
        self.resumption.reloaded = bool(state["messageCount"])
        self._window = (state.get("model") or {}).get("contextWindow")
        level = state.get("thinkingLevel")
        self.host.set_effort(None if level == "off" else level)

    async def start_afresh(self) -> None:
        await self._ask("new_session")
        self.resumption.keep(ResumeToken(session=(await self._ask("get_state"))["sessionId"]))

    async def _ask(self, command: str) -> Json:
        with self.starting():
            await self.process.send({"type": command})
            while (event := await self._next()).get("command") != command:
                self._take(event)
        self._take(event)
        return dict(event["data"])

    def _content(self, key: str, text: str) -> Json:
        text, images = self.with_images(text)
        return {key: text, "images": list(map(image_block, images))}

    async def prompt(self, text: str) -> PromptResult:
        self._result = PromptResult(cancelled=True)
        await self.process.send({"type": "prompt", **self._content("message", text)})
        while (event := await self._next()).get("type") != "agent_settled":
            self._take(event)
        return self._result

    async def cancel(self) -> None:
        await self.process.send({"type": "abort"})

    async def steer(self, text: str) -> None:
        self._steered = anyio.Event()
        await self.process.send({"type": "steer", **self._content("message", text)})
        await self._steered.wait()

    async def _next(self) -> Json:
        if (event := await self.process.receive()) is None:
            raise await self.process.death()
        return event

    def _take(self, event: Json) -> None:
        match event:
            case {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": text}}:
                self.on_text("text", text)
            case {"type": "message_update", "assistantMessageEvent": {"type": "thinking_delta", "delta": text}}:
                self.on_text("thinking", text)
            case {"type": "message_start", "message": {"role": "assistant"}}:
                # Pi goes on after all: it retries, or one of the user's extensions has more for it.
                self.record(usage=self._result.usage)
                self._result = PromptResult(cancelled=True)
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                self._replied(message)
            case {"type": "compaction_end", "result": {"usage": usage}}:
                self.host.respond(Responded(agent=self.spec.agent), usage=_usage(usage))
            case {"type": "tool_execution_end", "toolCallId": id} if id in self._unserved:
                self._show_refused(self._unserved.pop(id), event["result"])
            case {"type": "extension_ui_request", "method": "input" | "confirm" | "select" | "editor"}:
                self._tasks.start_soon(self._answer, event)
            case {"type": "response", "success": False}:
                raise UserError(f"pi: {event.get('error')}")
            case {"type": "response", "command": "prompt", "data": {"disposition": "handled"}}:
                raise UserError("One of Pi's extensions took the prompt, so no model saw it.")
            case {"type": "response", "command": "steer"}:
                self._steered.set()

    def _replied(self, message: Json) -> None:
        usage, reason = _usage(message["usage"]), message["stopReason"]
        self.host.measure(usage.tokens, self._window)
        calls = [
            Call(id=part["id"], name=part["name"], arguments=self.masked(json.dumps(part["arguments"])))
            for part in message["content"]
            if part["type"] == "toolCall"
        ]
        if reason in ("error", "aborted"):
            self.discard()
            error = message.get("errorMessage") or "the request failed"
            self._result = PromptResult(usage if usage.tokens else None, error, cancelled=reason == "aborted")
        elif calls:
            self._unserved = {call.id: call for call in calls}
            self.record(*calls, usage=usage)
        else:
            self._result = PromptResult(usage, CUT_OFF if reason == "length" else None)

    def _show_refused(self, call: Call, result: Json) -> None:
        """A call that Pi turned down itself, for its name or its arguments."""
        text = "\n".join(part.get("text", "") for part in result["content"])
        self.host.record_call(call)
        self.host.record_result(call, ToolReply(text=cut(self.masked(text), TOOL_RESULT_BYTES), ok=False))

    async def _answer(self, request: Json) -> None:
        answer: Json
        match request:
            case {"title": "teams-tui call", "placeholder": text}:
                call = Call(**json.loads(text))
                self._unserved.pop(call.id, None)
                reply = await self.bridge.run(call)
                answer = {"value": json.dumps(reply.model_dump() | self._content("text", reply.text))}
            case {"title": "teams-tui next input"}:
                answer = {"confirmed": await self.between_requests()}
            case {"method": "confirm", "title": title}:
                subject = self.masked(f"{title} {request.get('message', '')}".strip())
                answer = {"confirmed": await self.host.approve("tool", subject, "One of Pi's extensions asks.") is None}
            case _:
                answer = {"cancelled": True}
        await self.process.send({"type": "extension_ui_response", "id": request["id"], **answer})


def _usage(usage: Json) -> Usage:
    return spent(usage["input"], usage["output"], usage["cacheRead"], usage["cacheWrite"], usage["cost"]["total"])
