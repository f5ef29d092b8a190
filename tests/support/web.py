"""Servers of the tests' own, on loopback: a web site, and MCP servers."""

import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

MCP_SERVER = str(Path(__file__).with_name("mcp_server.py"))


def shop_server(project, **env):
    """The settings for `mcp_server.py`. `starts(project)` are its processes' ids."""
    env = {"TEST_PROJECT": str(project.scratch), "LOG": str(project.scratch / "starts"), **env}
    return {"command": sys.executable, "args": ["-I", MCP_SERVER], "env": env}


def starts(project):
    log = project.scratch / "starts"
    return list(map(int, log.read_text().split())) if log.exists() else []


class Page(NamedTuple):
    body: bytes | str = ""
    type: str = "text/html"
    status: int = 200
    headers: dict | None = None


class Visit(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


def redirect(url):
    return Page(status=302, headers={"Location": url})


@contextmanager
def site(pages, host="127.0.0.1", tls=None):
    """Each page may be a function of the visit. It yields the server, with its `url`, `port` and `visits`."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.visits.append(visit := Visit(self.command, self.path, self.headers, body))
            page = pages.get(self.path.partition("?")[0], Page("No such page", status=404))
            page = page(visit) if callable(page) else page
            with suppress(OSError):
                self.send_response(page.status)
                for name, value in {"Content-Type": page.type, **(page.headers or {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(page.body.encode() if isinstance(page.body, str) else page.body)

        do_POST = do_DELETE = do_GET

    with ThreadingHTTPServer((host, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.port, server.visits = server.server_address[1], []
        server.url = f"http://{host}:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
