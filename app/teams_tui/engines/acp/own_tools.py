"""An ACP program's own tool calls: showing them, and answering when it asks for permission."""

import json
import re
import shlex
import uuid
from dataclasses import dataclass, field

from teams_tui.engines.acp.dialects import SERVER
from teams_tui.engines.external.child import ExternalChild
from teams_tui.engines.external.process import Json
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import KIB, TOOL_RESULT_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.worker.tools.places import Places

_NAMES = {"execute": "bash", "edit": "edit", "delete": "edit", "move": "edit", "read": "read", "search": "grep"}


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
    def __init__(self, child: ExternalChild, name: str) -> None:
        self._child = child
        self._name = name
        self._host = child.host
        self._places = Places(child.spec.sandbox)
        self._uses: dict[str, _Use] = {}
        names = "|".join(spec.name for spec in child.bridge.specs)
        self._served = re.compile(rf"(mcp[_.]+)?{SERVER}([_./]+|: )({names})(__[\w-]+)?")

    def _merged(self, update: Json) -> _Use:
        use = self._uses.setdefault(update["toolCallId"], _Use())
        fields = {key: value for key, value in update.items() if value is not None}
        use.fields |= {**fields, "title": use.title} if self._is_served(use) else fields
        return use

    def _is_served(self, use: _Use) -> bool:
        """Such a call reaches us by MCP, and is recorded there. Gemini names the tool only in the call's id."""
        return any(self._served.fullmatch(use.fields.get(key, "")) for key in ("title", "name", "toolCallId"))

    async def update(self, update: Json) -> None:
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
            call = await self._show(use)
            if ended:
                text = cut(self._child.masked(use.output), TOOL_RESULT_BYTES)
                self._host.end_tool(call, ToolReply(text=text or status, ok=status == "completed"))

    def settle(self) -> None:
        """After a prompt, nothing is still running."""
        for use in self._uses.values():
            if use.call:
                self._host.end_tool(use.call, ToolReply(text="It did not finish.", ok=False))
        self._uses.clear()

    async def _show(self, use: _Use) -> Call:
        if not use.call:
            subject = {"command": use.command} if use.name == "bash" else {"path": ", ".join(use.paths) or use.title}
            arguments = self._child.masked(json.dumps(use.input | subject, ensure_ascii=False))
            use.call = Call(id=uuid.uuid4().hex, name=self._child.masked(use.name), arguments=arguments)
            self._child.record(use.call)
            await self._host.begin_tool(use.call)
        return use.call

    async def permit(self, request: Json) -> Json:
        """Only ever for this once, so that the program stores no permission of its own."""
        use = self._merged(request["toolCall"])
        try:
            refusal = await self._refusal(use)
        except UserError as error:
            refusal = str(error)
        if refusal:
            self._child.aside = f"Your request ({use.title}) was refused. {refusal}"
        kind = "reject_once" if refusal else "allow_once"
        chosen = next((option["optionId"] for option in request["options"] if option["kind"] == kind), None)
        return {"outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}}

    async def _refusal(self, use: _Use) -> str | None:
        if self._is_served(use):
            return None
        if not self._child.bridge.open:
            return "Your turn has ended."
        host, places, masked = self._host, self._places, self._child.masked
        paths = [places.resolve(path) for path in use.paths]
        if use.name == "bash":
            return await host.approve("command", masked(use.command), f"{self._name} runs it outside our sandbox.")
        if use.name == "edit" and not {"edit", "write"} & {*self._child.spec.coding_tools}:
            return "You may not change files. Describe the change instead."
        if use.name == "edit" and paths:
            for path in paths:
                places.check_write(path)
            return await host.may_write(*map(str, paths))
        if use.name in ("read", "grep") and paths:
            if any(map(places.is_hidden, paths)):
                return "It may hold credentials or private state, so agents cannot read it."
            if all(map(places.is_open, paths)):
                return None
        subject = cut(masked(f"{use.title} {json.dumps(use.input or use.paths, ensure_ascii=False)}"), 4 * KIB)
        return await host.approve("tool", subject, f"{self._name} asks before it uses this.")
