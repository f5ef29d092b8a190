"""The model loop: read, request, run the calls, and again."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pydantic_ai.messages import InstructionPart, ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters

from teams_tui.journal.images import ImageStore
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.images import refusal_notice
from teams_tui.schema.outages import Outage, QuotaSpent, tells_of_spent_quota
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Usage
from teams_tui.worker import compaction, protocol, replies
from teams_tui.worker.connection import Connection
from teams_tui.worker.conversation import CHARACTERS_PER_TOKEN, Conversation, blob_of, calls_of
from teams_tui.worker.failures import Failure, more_context
from teams_tui.worker.parent import Parent
from teams_tui.worker.request import request, unanswered, usage_of
from teams_tui.workspace.secrets import mask

_SAME_FAILURES = 5
_COMPACTIONS_IN_A_ROW = 5
_ASKED_AGAIN = 3
_ROOM_TO_WORK = 0.4
"""The share of a window that must be left beside the instructions and tools."""
_UNKNOWN = "The agent was stopped while this call ran, so its outcome is unknown. Check before you repeat it."


class Loop:
    def __init__(self, setup: protocol.Setup, parent: Parent, connection: Connection) -> None:
        self.spec = spec = setup.spec
        self._parent = parent
        self._connection = connection
        instructions, tools = spec.system_prompt(), (*spec.workspace_tools, *spec.connected_tools, *spec.core_tools)
        self._tools = [tool.name for tool in tools]
        self._parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart(instructions)], function_tools=list(map(connection.definition, tools))
        )
        size = len(instructions) + sum(len(tool.model_dump_json()) for tool in tools)
        self._images = ImageStore(Path(spec.session_folder))
        self._conversation = Conversation(setup.history, size // CHARACTERS_PER_TOKEN, self._images)
        self._can_see = connection.model.profile.get("supports_image_input", True)
        self._expects_effort = spec.choice.effort is not None
        self._compactions = 0
        """Since the last response."""
        self._rejected: list[tuple[replies.Defect, str]] = []
        """The replies since then that were none, each with its text. They are in no journal."""
        self._failed_calls: Counter[tuple[str, str]] = Counter()

    async def turn(self, go: protocol.Go) -> None:
        self._failed_calls.clear()
        self._rejected.clear()
        self._compactions = 0
        self._conversation.closed |= not go.resuming
        failures = 0
        await self._run_calls()
        while (text := await self._parent.next_input()) is not None:
            if text:
                self._conversation.add_prompt(text)
            failure = await self._step()
            failures = failures + 1 if failure else 0
            if failure:
                await self._ride_out(failure, failures)

    async def _step(self) -> Failure | None:
        """Make one request and act on the response."""
        connection, parent = self._connection, self._parent
        if compaction.is_due(self._conversation, connection.window):
            return await self._compact()
        outcome, broken = None, list[ModelResponse]()
        with parent.interruptible():
            outcome = await self._request(broken)
        if self._expects_effort and not connection.has_effort:
            self._expects_effort = False
            await parent.tell(protocol.NoEffort())
        if isinstance(outcome, ModelResponse):
            return await self._take(outcome)
        await parent.tell(protocol.Stream(kind="reset"))
        if broken or not outcome:
            partial = broken[0] if broken else unanswered(connection.model)
            await parent.tell(protocol.Waste(usage=self._estimate(partial)))
        if outcome and outcome.is_overflow and self._compactions < _COMPACTIONS_IN_A_ROW:
            connection.window = outcome.window or connection.window
            return await self._compact()
        if outcome and outcome.is_unreadable_call and len(self._rejected) < _ASKED_AGAIN:
            self._rejected.append((replies.UNREADABLE_CALL, ""))
            return None
        return outcome

    async def _request(self, broken: list[ModelResponse]) -> ModelResponse | Failure:
        """If one with images is refused and one without them is not, the model does without from then on."""

        async def attempt(*, can_see: bool) -> ModelResponse | Failure:
            history = self._history(can_see=can_see)
            return await request(self._connection, history, self._parameters, self._parent.tell, broken, self._meter)

        first = await attempt(can_see=self._can_see)
        has_images = self._can_see and self._conversation.images
        if not (has_images and isinstance(first, Failure) and first.may_be_for_images):
            return first
        second = await attempt(can_see=False)
        if isinstance(second, ModelResponse):
            self._can_see = False
            words = refusal_notice(self.spec.agent, str(first))
            await self._parent.tell(protocol.Notice(text=mask(words, self.spec.workspace.secrets)))
        return second

    def _history(self, *, can_see: bool) -> list[ModelMessage]:
        messages = self._conversation.messages
        if images := self._conversation.images:
            messages = images.put_into(messages, can_see=can_see, in_results=not self._connection.is_chat)
        defect, text = self._rejected[-1] if self._rejected else (None, "")
        if not defect or not defect.nudge or not isinstance(last := messages[-1], ModelRequest):
            return messages
        if text:
            return [*messages, ModelResponse([TextPart(text)]), ModelRequest([UserPromptPart(defect.nudge)])]
        return [*messages[:-1], replace(last, parts=[*last.parts, UserPromptPart(defect.nudge)])]

    async def _take(self, response: ModelResponse) -> Failure | None:
        connection, error = self._connection, replies.flaw(response)
        defect = replies.defect(response, self._tools)
        if defect is replies.EMPTY and not self.spec.must_answer and self._conversation.ends_with_result:
            defect = None
        if await connection.has_cut(self._conversation.tokens, response.usage.input_tokens):
            await self._discard(response)
            is_cramped = self._conversation.overhead > (1 - _ROOM_TO_WORK) * (connection.window or 0)
            if self._compactions > 1 or is_cramped:
                lost = f"Ollama keeps a context of {connection.window:,} tokens, and has dropped part of the prompt."
                raise UserError(f"{lost} {more_context(connection.endpoint)}")
            return await self._compact()
        if self._has_filled_the_window(response, defect):
            await self._discard(response)
            return await self._compact()
        if defect and len(self._rejected) < _ASKED_AGAIN:
            self._rejected.append((defect, (response.text or "").strip()))
            await self._discard(response)
            return None
        if defect and (defect is not replies.EMPTY or self.spec.must_answer):
            error = f"{defect.words} (asked {_ASKED_AGAIN + 1} times)"
        self._compactions = 0
        self._rejected.clear()
        await self._respond(response, error)
        await self._run_calls()
        return None

    def _has_filled_the_window(self, response: ModelResponse, defect: replies.Defect | None) -> bool:
        """A local server may show that only by a reply that is cut off, or by one empty reply after another."""
        window = self._connection.window
        if self._compactions or self._conversation.first_tokens is None or not self._connection.is_chat:
            return False
        if window and max(response.usage.total_tokens, self._conversation.tokens) < 0.95 * window:
            return False
        if defect is replies.EMPTY:
            return len(self._rejected) == _ASKED_AGAIN - 1
        return response.finish_reason == "length" and response.usage.output_tokens < response.usage.input_tokens

    async def _discard(self, response: ModelResponse) -> None:
        await self._parent.tell(protocol.Stream(kind="reset"))
        await self._parent.tell(protocol.Waste(usage=usage_of(response, self._conversation.tokens)))

    async def _meter(self, partial: ModelResponse) -> None:
        await self._parent.tell(protocol.Running(usage=self._estimate(partial)))

    def _estimate(self, partial: ModelResponse) -> Usage:
        return usage_of(partial, self._conversation.tokens).model_copy(update={"requests": 0})

    async def _ride_out(self, failure: Failure, failures: int) -> None:
        words = mask(str(failure), self.spec.workspace.secrets)
        if failure.is_spent:
            raise QuotaSpent(words, until=failure.reset_time)
        if not failure.is_transient or failure.is_unreadable_call:
            raise UserError(words)
        question = protocol.RetryRequest(cause=words, failures=failures, retry_after=failure.pause(failures))
        if not (await self._parent.ask(question, protocol.RetryDecision)).try_again:
            # Some providers tell of a spent quota with the status of a minute's limit.
            outage = QuotaSpent if tells_of_spent_quota(words) else Outage
            raise outage(f"{words} (tried {failures} times)" if failures > 1 else words)

    async def _compact(self) -> Failure | None:
        outcome, broken = None, list[ModelResponse]()
        with self._parent.interruptible():
            outcome = await compaction.summarize(self._conversation, self._connection, broken, self._meter)
        for partial in broken:
            await self._parent.tell(protocol.Waste(usage=self._estimate(partial)))
        if not isinstance(outcome, tuple):
            return outcome
        self._compactions += 1
        answer = await self._parent.ask(protocol.Compact(summary=outcome[0], usage=outcome[1]), protocol.TextReply)
        self._conversation = Conversation((), self._conversation.overhead, self._images)
        self._conversation.add_prompt(answer.text or "")
        return None

    async def _respond(self, response: ModelResponse, error: str | None) -> None:
        agent, text = self.spec.agent, response.text or ""
        entry = Responded(
            agent=agent, text=text if text.strip() else "", thinking=response.thinking or "", calls=calls_of(response)
        )
        # Providers refuse a history that holds an empty reply.
        kept = bool(entry.text or entry.calls)
        usage = usage_of(response, self._conversation.tokens)
        blob = blob_of(agent, response) if kept else None
        window = self._connection.window
        await self._parent.tell(protocol.Respond(response=entry, blob=blob, usage=usage, error=error, window=window))
        if kept:
            self._conversation.add_response(response)
            self._conversation.closed = error is not None

    async def _run_calls(self) -> None:
        for call in list(self._conversation.unanswered.values()):
            reply = await self._run(call)
            self._conversation.add_result(call, reply)
            if reply.ok:
                self._failed_calls.clear()
            elif not self._conversation.closed and not self._parent.interrupted:
                self._failed_calls[call.name, call.arguments] += 1
                if self._failed_calls[call.name, call.arguments] >= _SAME_FAILURES:
                    raise UserError(
                        f"stopped after repeating the same failing call {_SAME_FAILURES} times: "
                        f"{cut(f'{call.name} {call.arguments}', 200, '…')} gave {cut(reply.text, 500, '…')}"
                    )

    async def _run(self, call: Call) -> ToolReply:
        conversation, parent = self._conversation, self._parent
        is_core = any(spec.name == call.name for spec in self.spec.core_tools)
        if call.id in conversation.begun and not is_core:
            reply = ToolReply(text=_UNKNOWN, ok=False)
        elif conversation.closed:
            reply = ToolReply(text="Not run: your turn had ended.", ok=False)
        elif parent.interrupted:
            reply = ToolReply(text="Not run: the user interrupted you.", ok=False)
        else:
            return await parent.ask(protocol.CallTool(call=call), ToolReply)
        await parent.tell(protocol.NotRun(call=call, reply=reply))
        return reply
