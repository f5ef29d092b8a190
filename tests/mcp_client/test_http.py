"""MCP servers over HTTP, and logging in to them."""

import json
import sys
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support import mcp_server
from tests.support.model_server import call
from tests.support.web import Page, redirect, site

ONE = {"tasks": [{"id": "a", "prompt": "Go"}]}


def as_json(value, **options):
    return Page(json.dumps(value), "application/json", **options)


class Shop:
    """An MCP server, and the one that logs its users in."""

    def __init__(self):
        self.url, self.token, self.session, self.grants = "", "first-token", "1", []
        self.pages = {
            "/mcp": self.serve,
            "/.well-known/oauth-protected-resource/mcp": lambda _: as_json(
                {"resource": f"{self.url}/mcp", "authorization_servers": [self.url]}
            ),
            "/.well-known/oauth-authorization-server": self.describe,
            "/register": lambda visit: as_json(json.loads(visit.body) | {"client_id": "c"}, status=201),
            "/authorize": self.authorize,
            "/token": self.grant,
        }

    def describe(self, visit):
        places = {"authorization": "authorize", "token": "token", "registration": "register"}
        endpoints = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in places.items()}
        return as_json({"issuer": self.url, "code_challenge_methods_supported": ["S256"], **endpoints})

    def authorize(self, visit):
        asked = dict(parse_qsl(urlsplit(visit.path).query))
        return redirect(f"{asked['redirect_uri']}?{urlencode({'code': 'a-code', 'state': asked['state']})}")

    def grant(self, visit):
        self.grants.append(dict(parse_qsl(visit.body.decode()))["grant_type"])
        return as_json({"access_token": self.token, "token_type": "Bearer", "refresh_token": "r", "expires_in": 3600})

    def serve(self, visit):
        if visit.headers["Authorization"] != f"Bearer {self.token}":
            return Page(status=401, headers={"WWW-Authenticate": 'Bearer error="invalid_token"'})
        if visit.method != "POST":
            return Page(status=405)
        if visit.headers.get("Mcp-Session-Id", self.session) != self.session:
            return Page(status=404)
        if "id" not in (request := json.loads(visit.body)):
            return Page(status=202)
        reply = {
            "jsonrpc": "2.0",
            "id": request["id"],
            **mcp_server.answer(request["method"], request.get("params", {})),
        }
        return as_json(reply, headers={"Mcp-Session-Id": self.session})


@pytest.fixture
def shop():
    shop = Shop()
    with site(shop.pages) as web:
        shop.url = web.url
        yield shop


def test_a_header_comes_from_a_variable_and_a_call_survives_the_servers_restart(project, server, shop):
    def script(request):
        shop.session = "2"
        return request.last if request.step else call("mcp__shop__echo", words="Your token is first-token")

    server.script = script
    project.environ["SHOP_TOKEN"] = shop.token
    project.settings(
        mcpServers={"shop": {"url": f"{shop.url}/mcp", "headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}}}
    )
    assert project.run(ONE).json["tasks"]["a"]["result"] == "Your token is [secret masked]"


def test_a_login_is_asked_for_stored_renewed_and_forgotten(project, server, shop):
    browser = project.scratch / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])")
    browser.chmod(0o700)
    project.environ["BROWSER"] = str(browser)
    project.settings(mcpServers={"shop": {"type": "http", "url": f"{shop.url}/mcp"}})

    before = project.cli("servers")
    assert before.code == 1 and "`teams-tui servers shop --login`" in before.out

    logged_in = project.cli("servers", "shop", "--login")
    assert logged_in.code == 0 and "mcp__shop__order" in logged_in.out, logged_in.err

    shop.token = "second-token"
    server.script = lambda request: request.last if request.step else call("mcp__shop__echo", words="Inside")
    assert project.run(ONE).json["tasks"]["a"]["result"] == "Inside"
    assert shop.grants == ["authorization_code", "refresh_token"]

    assert "needs you to log in" in project.cli("servers", "shop", "--logout").out
