"""An ACP program with tools of its own, as a user might bring. It follows the lines of its prompt that start with `!`.

It reports no tokens, takes no MCP server and forgets its sessions.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from acp.connection import Connection
from acp.stdio import stdio_streams

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]


class Agent:
    model = "default"
    cancelled = asyncio.Event()

    async def handle(self, method, params, _):
        match method:
            case "initialize":
                return {"protocolVersion": 1, "agentCapabilities": {}}
            case "session/new":
                return {"sessionId": "s", "configOptions": [{"id": "llm", "category": "model"}]}
            case "session/set_config_option":
                self.model = params["value"]
            case "session/cancel":
                self.cancelled.set()
            case "session/prompt":
                text = params["prompt"][0]["text"]
                steps = [line[1:].partition(" ") for line in text.splitlines() if line.startswith("!")]
                said = [await getattr(self, verb)(rest, text) for verb, _, rest in steps]
                await self.update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": " ".join(said)})
                return {"stopReason": "end_turn"}
        return {}

    async def update(self, **update):
        await self.connection.send_notification("session/update", {"sessionId": "s", "update": update})

    async def ask(self, act, **call):
        await self.update(sessionUpdate="tool_call", toolCallId="t", status="pending", **call)
        request = {"sessionId": "s", "toolCall": {"toolCallId": "t"}, "options": OPTIONS}
        answer = (await self.connection.send_request("session/request_permission", request))["outcome"]["optionId"]
        if allowed := answer == "allow_once":
            act()
        await self.update(sessionUpdate="tool_call_update", toolCallId="t", status="completed" if allowed else "failed")
        return answer

    async def edit(self, name, _):
        path = Path(name).absolute()
        return await self.ask(path.touch, title=f"Edit {name}", kind="edit", locations=[{"path": str(path)}])

    async def run(self, command, _):
        fields = {"title": "Run", "kind": "execute", "rawInput": {"command": command}}
        return await self.ask(lambda: subprocess.run(command, shell=True), **fields)

    async def unasked(self, name, _):
        try:
            Path(name).touch()
        except OSError as error:
            return error.strerror
        return "written"

    async def show(self, name, _):
        return self.model if name == "model" else os.environ.get(name, "unset")

    async def spend(self, dollars, _):
        """Three times over, and then it waits to be cancelled."""
        for count in range(1, 4):
            cost = {"amount": count * float(dollars), "currency": "USD"}
            await self.update(sessionUpdate="usage_update", used=1, size=1, cost=cost)
        await self.cancelled.wait()
        return "Stopped."

    async def hang(self, _, text):
        return text if "FROM THE RECORD" in text else await asyncio.Future()

    async def crash(self, name, _):
        print(f"Out of luck with {os.environ[name]}", file=sys.stderr, flush=True)
        os._exit(3)


async def main():
    print("A banner, as ssh might print", flush=True)
    reader, writer = await stdio_streams()
    agent = Agent()
    agent.connection = Connection(agent.handle, writer, reader, listening=False)
    await agent.connection.main_loop()


asyncio.run(main())
