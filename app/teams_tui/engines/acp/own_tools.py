"""An ACP program's own tool calls: showing them, and answering when it asks for permission."""

import json
import re
import shlex
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field

from teams_tui.engines.acp.dialects import SERVER
from teams_tui.engines.external.child import ExternalChild
from teams_tui.engines.external.process import Json
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.tools.base import Effect
from teams_tui.tools.runner import OwnToolUse
from teams_tui.tools.web.search import require_search

# By the protocol's kinds of tool: the tool of ours that each is shown as, and what it does.
_NAMES = {"execute": "bash", "edit": "edit", "delete": "edit", "move": "edit", "read": "read", "search": "grep"}
_EFFECTS = {
    "execute": Effect.RUNS,
    **dict.fromkeys(["edit", "delete", "move"], Effect.WRITES),
    **dict.fromkeys(["read", "search"], Effect.READS),
}
_SEARCH = re.compile(r"WebSearch|google_web_search(__[\w-]+)?")


@dataclass
class _Use:
    fields: Json = field(default_factory=dict)
    """Its updates so far, merged."""
    call: Call | None = None
    """Set once it is shown."""

    @property
    def title(self) -> str:
        return str(self.fields.get("title") or "a tool")

    @property
    def name(self) -> str:
        return _NAMES.get(self.fields.get("kind", ""), cut(self.title, 60, "…"))

    @property
    def input(self) -> Json:
        return raw if isinstance(raw := self.fields.get("rawInput"), dict) else {}

    @property
    def paths(self) -> list[str]:
        places = [*self.fields.get("locations", ()), *self.fields.get("content", ())]
        return list(dict.fromkeys(place["path"] for place in places if place.get("path")))

    @property
    def command(self) -> str:
        command = self.input.get("command") or self.title
        return shlex.join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def output(self) -> str:
        texts = [part["content"].get("text", "") for part in self.fields.get("content", ()) if "content" in part]
        raw = self.fields.get("rawOutput", "")
        return "\n".join(texts) or (raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False))


class OwnTools:
    def __init__(self, child: ExternalChild, name: str, renamed: Mapping[str, str]) -> None:
        self._child = child
        self._name = name
        self._host = child.host
        self._uses: dict[str, _Use] = {}
        names = "|".join(renamed.get(spec.name, spec.name) for spec in child.bridge.specs)
        self._served = re.compile(rf"(mcp[_.]+)?{SERVER}([_./]+|: )({names})(__[\w-]+)?")

    def _merged(self, update: Json) -> _Use:
        use = self._uses.setdefault(update["toolCallId"], _Use())
        fields = {key: value for key, value in update.items() if value is not None}
        use.fields |= {**fields, "title": use.title} if self._is_served(use) else fields
        return use

    def _is_served(self, use: _Use) -> bool:
        """Such a call reaches us by MCP, and is recorded there."""
        return self._is_named(use, self._served)

    def _is_named(self, use: _Use, pattern: re.Pattern[str]) -> bool:
        """Gemini names the tool only in the call's id."""
        return any(pattern.fullmatch(use.fields.get(key, "")) for key in ("title", "name", "toolCallId"))

    def update(self, update: Json) -> None:
        use = self._merged(update)
        status = use.fields.get("status")
        ended = status in ("completed", "failed")
        if ended:
            del self._uses[update["toolCallId"]]
        if self._is_served(use):
            if ended:
                # Words that came before the call are not the answer, even if they reached us after it.
                self._child.record()
        elif ended or status == "in_progress":
            call = self._show(use)
            if ended:
                text = cut(self._child.masked(use.output), TOOL_RESULT_BYTES)
                self._host.record_result(call, ToolReply(text=text or status, ok=status == "completed"))

    def settle(self) -> None:
        """After a prompt, nothing is still running."""
        for use in self._uses.values():
            if use.call:
                self._host.record_result(use.call, ToolReply(text="It did not finish.", ok=False))
        self._uses.clear()

    def _show(self, use: _Use) -> Call:
        if not use.call:
            subject = {"command": use.command} if use.name == "bash" else {"path": ", ".join(use.paths) or use.title}
            arguments = self._child.masked(json.dumps(use.input | subject, ensure_ascii=False))
            use.call = Call(id=uuid.uuid4().hex, name=self._child.masked(use.name), arguments=arguments)
            self._child.record(use.call)
            self._host.record_call(use.call)
        return use.call

    async def permit(self, request: Json) -> Json:
        """Only ever for this once, so that the program stores no permission of its own."""
        use = self._merged(request["toolCall"])
        kind = "allow_once"
        try:
            await self._require_permission(use)
        except UserError as refusal:
            self._child.aside, kind = f"Your request ({use.title}) was refused. {refusal}", "reject_once"
        chosen = next((option["optionId"] for option in request["options"] if option["kind"] == kind), None)
        return {"outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}}

    async def _require_permission(self, use: _Use) -> None:
        if self._is_served(use):
            return
        if not self._child.bridge.open:
            raise UserError("Your turn has ended.")
        if self._child.spec.may_search and self._is_named(use, _SEARCH):
            await require_search(self._child.masked(str(use.input.get("query") or use.title)), self._host.approve)
            return
        effects = _EFFECTS.get(use.fields.get("kind", ""), Effect(0))
        subject = f"{use.title} {json.dumps(use.input or use.paths, ensure_ascii=False)}"
        subject = self._child.masked(use.command if Effect.RUNS in effects else subject)
        await self._host.permit(OwnToolUse(self._name, effects, use.paths, subject))
