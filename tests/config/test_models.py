import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from teams_tui.config.models.providers import ALIASES, NO_KEY, PROVIDERS, Models
from teams_tui.schema.errors import UserError
from teams_tui.schema.settings import Settings


@pytest.fixture
def server():
    """Answers each path in `answers` with its status and JSON, and hangs up on any other."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            server.headers = self.headers
            if self.path in server.answers:
                status, body = server.answers[self.path]
                self.send_response(status)
                self.send_header("Location", "/moved")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def models(providers=None, **environ):
    return Models(Settings(providers=providers or {}), environ)


def listing(*names):
    return 200, {"object": "list", "data": [{"id": name} for name in names]}


@pytest.mark.parametrize(
    ("model", "environ", "expected"),
    [
        ("anthropic/m", {"ANTHROPIC_API_KEY": " k\r"}, ("anthropic", "https://api.anthropic.com", "k")),
        ("openai/m", {"OPENAI_API_KEY": "k"}, ("openai-responses", "https://api.openai.com/v1", "k")),
        ("openai/Org/m:1", {"OPENAI_BASE_URL": "http://a.test/v1/"}, ("openai-chat", "http://a.test/v1", NO_KEY)),
        ("gemini/m", {"GOOGLE_API_KEY": "k", "GOOGLE_GEMINI_BASE_URL": "http://a"}, ("google", "http://a", "k")),
        ("openrouter/a/m", {"OPENROUTER_API_KEY": "k"}, ("openrouter", "https://openrouter.ai/api/v1", "k")),
        ("ollama/m", {"OLLAMA_HOST": "0.0.0.0"}, ("ollama", "http://127.0.0.1:11434/v1", NO_KEY)),
        ("ollama/m", {"OLLAMA_HOST": "box:1"}, ("ollama", "http://box:1/v1", NO_KEY)),
        ("ollama/m", {"OLLAMA_HOST": "x", "OLLAMA_BASE_URL": "http://a/v1"}, ("ollama", "http://a/v1", NO_KEY)),
    ],
)
def test_a_model_is_found_through_its_providers_usual_variables(model, environ, expected):
    endpoint = models(**environ).endpoint(model)
    assert (endpoint.api, endpoint.base_url, endpoint.key) == expected
    assert endpoint.name == model.partition("/")[2]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("gpt", "as PROVIDER/NAME"),
        ("openai:gpt", "such as `openai/gpt`"),
        ("antropic/m", "Did you mean `anthropic`"),
        ("google/m", "Set GEMINI_API_KEY"),
        ("openai/m", "OPENAI_BASE_URL must be an address"),
        ("ollama/m", "OLLAMA_HOST must be an address"),
    ],
)
def test_an_unusable_model_says_what_to_do(model, words):
    with pytest.raises(UserError, match=words):
        models(GEMINI_API_KEY=" ", OPENAI_BASE_URL="a.test:80", OLLAMA_HOST="http://[x").endpoint(model)


def test_a_named_provider_gets_its_own_key_and_no_other():
    named = {"lab": {"baseUrl": "http://lab.test", "keyEnv": "LAB"}, "open": {"baseUrl": "http://open.test"}}
    found = models(named, LAB="l", OPENAI_API_KEY="o", GOOGLE_API_KEY="g")
    assert (found.endpoint("lab/m").key, found.endpoint("open/m").key) == ("l", NO_KEY)
    assert found.secrets() == {"l", "o", "g"}
    assert [found.payer(f"{name}/m") for name in ("lab", "open", "ollama")] == ["LAB", "open.test", "local"]


def test_choices_are_one_model_for_each_usable_provider(server):
    assert models(OLLAMA_HOST=server.url).choices() == []
    server.answers = {"/v1/models": listing("nomic-embed-text", "small:1b"), "/own/models": listing("Org/m")}
    found = models(OLLAMA_HOST=server.url, OPENAI_BASE_URL=f"{server.url}/own", ANTHROPIC_API_KEY="k")
    assert found.choices() == [ALIASES["sonnet"], "openai/Org/m", "ollama/small:1b"]


def test_default_models_are_ones_that_the_model_library_knows():
    from pydantic_ai.models import known_model_names

    defaults = [f"{name}/{PROVIDERS[name].default_model}" for name in ("anthropic", "openai", "google")]
    assert {model.replace("/", ":") for model in (*defaults, *ALIASES.values())} <= set(known_model_names())


def test_ollama_is_asked_whether_it_has_the_model(server):
    found = models(OLLAMA_HOST=server.url)
    found.confirm(found.endpoint("ollama/while-it-is-silent"))
    server.answers["/v1/models"] = listing("small:latest")
    found.confirm(found.endpoint("ollama/small"))
    with pytest.raises(UserError, match="ollama pull big"):
        found.confirm(found.endpoint("ollama/big"))


@pytest.mark.parametrize(
    ("provider", "path", "header", "error"),
    [
        ("anthropic", "/v1/models/m", "x-api-key", {"type": "not_found_error"}),
        ("openai", "/models/m", "authorization", {"code": "model_not_found"}),
        ("google", "/v1beta/models/m", "x-goog-api-key", {"status": "NOT_FOUND"}),
    ],
)
def test_only_a_definite_denial_stops_a_model(server, monkeypatch, provider, path, header, error):
    monkeypatch.setitem(PROVIDERS, provider, replace(PROVIDERS[provider], address=server.url))
    found = models(**{PROVIDERS[provider].key_variables[0]: "key"})
    endpoint = found.endpoint(f"{provider}/m")
    for answer in [(200, {}), (401, {"error": error}), (404, "a proxy's page"), (302, {})]:
        server.answers[path] = answer
        found.confirm(endpoint)
    server.answers[path] = 404, {"error": error}
    with pytest.raises(UserError, match="has no model `m`"):
        found.confirm(endpoint)
    assert server.asked == [path] * 5
    assert server.headers[header].endswith("key")


def test_an_address_that_the_user_chose_is_not_asked(server):
    found = models(ANTHROPIC_API_KEY="k", ANTHROPIC_BASE_URL=server.url)
    found.confirm(found.endpoint("anthropic/m"))
    assert server.asked == []
