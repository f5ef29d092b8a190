"""The HTTP side: routing, pacing and the record of requests."""

import contextlib
import json
import re
import socket
import socketserver
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from tests.support.model_server import anthropic_messages, bedrock, gemini, openai_chat, openai_responses
from tests.support.model_server.script import Reply, Request
from tests.support.model_server.wire import Mark

ROUTES = {
    "openai-chat": (r"/chat/completions$", openai_chat),
    "openai-responses": (r"/responses$", openai_responses),
    "anthropic": (r"/messages$|/models/(?P<model>.+):streamRawPredict$", anthropic_messages),
    "gemini": (r"/models/(?P<model>.+):(streamG|g)enerateContent$", gemini),
}
APIS = tuple(ROUTES)
ROUTES["bedrock"] = (r"/model/(?P<model>.+)/converse-stream$", bedrock)
KEY = "dummy-key-of-the-scripted-model"
CLOSE_CHECK_SECONDS = 0.05


class ModelServer:
    """Answers each request with `script(request)`, a Reply or its text, called in the request's own thread."""

    def __init__(self, script=lambda request: "Done."):
        self.script = script
        self.requests = []
        self.pages = {}  # other JSON to answer with, by path
        self._errors = []
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._listener = _Listener(self)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(CLOSE_CHECK_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._listener.close()
        if self._errors:
            raise self._errors[0]

    def environ(self, api="openai-chat"):
        """The variables that point a client of `api`, one of APIS, at this server."""
        openai = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}
        return {
            "openai-chat": openai,
            "openai-responses": openai,
            "anthropic": {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY},
            "gemini": {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": KEY},
        }[api]

    def wait_for(self, predicate, timeout=60):
        """The first request, past or future, that `predicate` accepts; it is asked again when a reply ends."""
        with self._changed:
            found = self._changed.wait_for(lambda: next(filter(predicate, self.requests), self._errors), timeout)
        if isinstance(found, Request):
            return found
        if found:
            raise self._errors[0]
        latest = [request.last[-200:] for request in self.requests[-5:]]
        raise TimeoutError(f"None of {len(self.requests)} requests matched in {timeout} s. The latest end in {latest}")

    @contextlib.contextmanager
    def _changing(self):
        with self._changed:
            yield
            self._changed.notify_all()

    def _fail(self, error):
        with self._changing():
            self._errors.append(error)

    def _answer(self, request):
        with self._changing():
            self.requests.append(request)
        try:
            reply = self.script(request)
            if not isinstance(reply, Reply | str):
                raise TypeError(f"A script returns a Reply or a str, not {reply!r}")
        except BaseException as error:  # pytest.fail raises no Exception
            self._fail(error)
            return Reply(status=400, error=f"The script raised {error!r}")  # a status that clients do not retry
        return Reply(reply) if isinstance(reply, str) else reply


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True  # a script may still be blocked when the test ends
    request_queue_size = 1024

    def __init__(self, owner):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.owner = owner
        self.connections = set()

    def process_request(self, request, client_address):
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # a client may go away at any point
            self.owner._fail(sys.exception())

    def close(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path in self.server.owner.pages:
            self.wfile.write(_json_response(Reply(), self.server.owner.pages[self.path]))
        else:
            self.send_error(404)

    def do_POST(self):
        data, at = self._read_body(), time.monotonic()
        path = unquote(urlsplit(self.path).path)
        for api, (pattern, protocol) in ROUTES.items():
            if match := re.search(pattern, path):
                body = json.loads(data)
                headers = {name.lower(): value for name, value in self.headers.items()}
                model = match.groupdict().get("model") or body["model"]
                request = Request(api, model, headers, body, *protocol.read(body), at)
                self._reply(protocol, request, streamed=body.get("stream") or re.search("[:-]stream", path))
                return
        self.do_GET()

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while chunk := self._read(int(self.rfile.readline() or b"0", 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def _read(self, size):
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError
        return data

    def _reply(self, protocol, request, streamed):
        owner = self.server.owner
        reply = owner._answer(request)
        if reply.body is not None:
            ending = _json_response(reply, reply.body)
        elif reply.events is not None:
            ending = self._stream(reply, _as_given(reply.events))
        elif reply.status != 200:
            reply = replace(reply, error=reply.error or f"Scripted error {reply.status}")
            ending = _json_response(reply, protocol.error(reply))
        elif streamed:
            ending = self._stream(reply, protocol.stream(request, reply))
        else:
            self._hold(reply)
            ending = _json_response(reply, protocol.whole(request, reply))
        # Stamped before the write, so that a client which has read the ending never finds it unset.
        with owner._changing():
            request.finished_at = time.monotonic()
        try:
            self.wfile.write(ending)
        except OSError:
            request.finished_at = None
            raise

    def _stream(self, reply, events):
        """Send all but the ending, and return that. Each write costs a wake-up, so only a piece of text causes one."""
        unsent = [_head(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})]
        pieces = 0

        def flush():
            self.wfile.write(b"".join(unsent))
            unsent.clear()

        for event in events:
            if event is Mark.BEFORE_PIECE:
                if pieces or reply.drop_after == 0:
                    flush()
                if pieces == reply.drop_after or (pieces and self.server.owner._closed.wait(reply.delay)):
                    raise ConnectionAbortedError
                pieces += 1
            elif event is Mark.AFTER_TEXT:
                if reply.hold or reply.drop_after is not None:
                    flush()
                self._hold(reply)
            else:
                data = event if isinstance(event, bytes) else event.encode()
                unsent.append(b"%x\r\n%b\r\n" % (len(data), data))
        return b"".join(unsent) + b"0\r\n\r\n"

    def _hold(self, reply):
        while reply.hold and not reply.hold.wait(CLOSE_CHECK_SECONDS):
            if self.server.owner._closed.is_set():
                raise ConnectionAbortedError
        if reply.drop_after is not None:
            raise ConnectionAbortedError


def _as_given(events):
    for event in events:
        yield Mark.BEFORE_PIECE
        yield f"{event}\n\n" if isinstance(event, str) else f"data: {json.dumps(event)}\n\n"


def _head(reply, headers):
    lines = [f"HTTP/1.1 {reply.status} Scripted", *(f"{k}: {v}" for k, v in {**headers, **reply.headers}.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def _json_response(reply, body):
    data = json.dumps(body).encode()
    return _head(reply, {"Content-Type": "application/json", "Content-Length": len(data)}) + data
