"""A Chat Completions server on loopback that answers from the scripts."""

import json
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from teams_tui.cli.demo import leader, members, tasks
from teams_tui.cli.demo.script import Conversation, Reply

_SECONDS_A_WORD = 0.09
_WORDS_OF_SILENCE = 8
_CHARACTERS_A_TOKEN = 4


def _answer(request: dict[str, Any]) -> Reply:
    tools = {tool["function"]["name"] for tool in request.get("tools") or ()}
    by_tool = {"teammate_run": leader.reply, "team_say": members.reply}
    script = next((script for tool, script in by_tool.items() if tool in tools), tasks.reply)
    return script(Conversation(request["messages"]))


def _deltas(reply: Reply) -> Iterator[dict[str, Any]]:
    yield from [{"role": "assistant"}] + [{}] * _WORDS_OF_SILENCE
    for field, text in (("reasoning_content", reply.thinking), ("content", reply.text)):
        yield from ({field: word} for word in re.findall(r"\S+\s*", text))
    for index, call in enumerate(reply.calls):
        # A message appears all at once, so the time for reading the one before it is given here.
        yield from [{}] * len(call.arguments.get("body", "").split())
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        yield {"tool_calls": [{"index": index, "id": os.urandom(8).hex(), "type": "function", "function": function}]}


class _Server(ThreadingTCPServer):
    daemon_threads = True
    pause = 0.0

    def handle_error(self, *_: object) -> None:
        """A traceback would land on the console. The agent sees the broken reply, and says so."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        reply = _answer(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        read, written = len(body) // _CHARACTERS_A_TOKEN, len(repr(reply)) // _CHARACTERS_A_TOKEN
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        with suppress(ConnectionError):  # The agent was cancelled.
            for delta in _deltas(reply):
                if delta:
                    self._chunk(delta)
                time.sleep(self.server.pause)
            self._chunk({}, "tool_calls" if reply.calls else "stop", usage)
            self.wfile.write(b"data: [DONE]\n\n")

    def _chunk(self, delta: dict[str, Any], finish: str | None = None, usage: dict[str, int] | None = None) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {"id": "demo", "object": "chat.completion.chunk", "created": int(time.time()), "model": "scripted"}
        self.wfile.write(f"data: {json.dumps({**chunk, 'choices': [choice], 'usage': usage})}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def scripted_model(*, paced: bool) -> Iterator[str]:
    """Yields its base address."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.pause = _SECONDS_A_WORD if paced else 0.0
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()
