"""The model loop: read, request, run the calls, and again."""

from collections import Counter

from pydantic_ai.messages import InstructionPart, ModelResponse
from pydantic_ai.models import ModelRequestParameters

from teams_tui.journal.codec import decode
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Usage
from teams_tui.worker import compaction, protocol
from teams_tui.worker.conversation import Conversation, blob_of, calls_of
from teams_tui.worker.parent import Parent
from teams_tui.worker.providers import connect, definition
from teams_tui.worker.request import cause, flaw, is_transient, overflowed, request, unanswered, usage_of
from teams_tui.workspace.secrets import mask

_SAME_FAILURES = 5
_COMPACTIONS_IN_A_ROW = 5
_UNKNOWN = "The agent was stopped while this call ran, so its outcome is unknown. Check before you repeat it."


class Loop:
    def __init__(self, setup: protocol.Setup, parent: Parent) -> None:
        self.spec = spec = setup.spec
        assert spec.endpoint
        self._parent = parent
        self._provider = spec.endpoint.provider
        self._conversation = Conversation(record.event for record in decode(setup.history))
        self._model, _ = connect(spec.endpoint, spec.stall_seconds)
        self._window = spec.endpoint.context_window or self._model.context_window
        self._compactions = 0
        """Since the last response."""
        self._failed_calls: Counter[tuple[str, str]] = Counter()
        self._parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart(spec.system_prompt())],
            function_tools=[definition(tool) for tool in (*spec.workspace_tools, *spec.core_tools)],
        )

    async def turn(self, *, resuming: bool) -> str | None:
        """Returns why the turn failed, if it did."""
        self._failed_calls.clear()
        self._compactions = 0
        self._conversation.closed |= not resuming
        self._parent.interrupted = False
        failures = 0
        try:
            await self._run_calls()
            while (text := await self._parent.next_input()) is not None:
                if text:
                    self._conversation.add_prompt(text)
                error = await self._step()
                failures = failures + 1 if error else 0
                if error:
                    await self._ride_out(error, failures)
        except UserError as error:
            return mask(str(error), self.spec.workspace.secrets)
        return None

    async def _step(self) -> Exception | None:
        """Make one request and act on the response. Returns the provider's error, if any."""
        if compaction.is_due(self._conversation, self._window):
            return await self._compact()
        outcome, broken = None, list[ModelResponse]()
        with self._parent.interruptible():
            outcome = await request(
                self._model, self._conversation.messages, self._parameters, self._parent.tell, broken, self._meter
            )
        if isinstance(outcome, ModelResponse):
            self._compactions = 0
            await self._respond(outcome)
            await self._run_calls()
            return None
        await self._parent.tell(protocol.Stream(kind="reset"))
        if broken or not outcome:
            await self._parent.tell(
                protocol.Waste(usage=self._estimate(broken[0] if broken else unanswered(self._model)))
            )
        if outcome and overflowed(outcome) and self._compactions < _COMPACTIONS_IN_A_ROW:
            return await self._compact()
        return outcome

    async def _meter(self, partial: ModelResponse) -> None:
        await self._parent.tell(protocol.Running(usage=self._estimate(partial)))

    def _estimate(self, partial: ModelResponse) -> Usage:
        return usage_of(partial, self._conversation.tokens).model_copy(update={"requests": 0})

    async def _ride_out(self, error: Exception, failures: int) -> None:
        words = mask(cause(error, self._provider), self.spec.workspace.secrets)
        if not is_transient(error):
            raise UserError(words)
        question = protocol.RetryRequest(
            cause=words, failures=failures, retry_after=getattr(error, "retry_after", None)
        )
        if not (await self._parent.ask(question, protocol.RetryDecision)).try_again:
            raise UserError(f"{words} (tried {failures} times)" if failures > 1 else words)

    async def _compact(self) -> Exception | None:
        outcome = None
        with self._parent.interruptible():
            outcome = await compaction.summarize(self._conversation, self._model, self._window, self._meter)
        if not isinstance(outcome, tuple):
            return outcome
        self._compactions += 1
        answer = await self._parent.ask(protocol.Compact(summary=outcome[0], usage=outcome[1]), protocol.TextReply)
        self._conversation = Conversation(())
        self._conversation.add_prompt(answer.text or "")
        return None

    async def _respond(self, response: ModelResponse) -> None:
        agent, error = self.spec.agent, flaw(response)
        entry = Responded(
            agent=agent, text=response.text or "", thinking=response.thinking or "", calls=calls_of(response)
        )
        # Providers refuse a history that holds an empty reply.
        kept = bool(entry.text.strip() or entry.calls)
        usage = usage_of(response, self._conversation.tokens)
        blob = blob_of(agent, response) if kept else None
        await self._parent.tell(protocol.Respond(response=entry, blob=blob, usage=usage, error=error))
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
