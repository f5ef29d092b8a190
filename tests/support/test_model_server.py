"""The scripted server, as the providers' own SDKs see it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, IncompleteRead

import pytest
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelRequest, SystemPromptPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters, infer_model
from pydantic_ai.tools import ToolDefinition

from tests.support.model_server import APIS, Call, ModelServer, Reply, call

pytestmark = pytest.mark.anyio

MODELS = {
    "openai-chat": "openai-chat:scripted",
    "openai-responses": "openai-responses:scripted",
    "anthropic": "anthropic:scripted",
    "gemini": "google:scripted",
}
OPENING = ModelRequest([SystemPromptPart("Be brief."), UserPromptPart("Read both.")])
TOOLS = ModelRequestParameters(function_tools=[ToolDefinition(name="read")])


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=APIS)
async def model(request, server, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    for name, value in server.environ(request.param).items():
        monkeypatch.setenv(name, value)
    async with infer_model(MODELS[request.param]) as model:
        assert model.base_url.startswith(server.url)
        yield model


async def streamed(model, *messages):
    async with model_request_stream(model, list(messages), model_request_parameters=TOOLS) as stream:
        async for _ in stream:
            pass
    return stream.get()


async def whole(model, *messages):
    settings = {"max_tokens": 1000}
    return await model_request(model, list(messages), model_request_parameters=TOOLS, model_settings=settings)


def post(server, text="Hi"):
    connection = HTTPConnection(server.url.removeprefix("http://"))
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": text}]}
    connection.request("POST", "/v1/chat/completions?beta=true", json.dumps(body), {"Connection": "close"})
    return connection.getresponse()


@pytest.mark.parametrize("ask", [streamed, whole])
async def test_a_conversation_reads_the_same_in_every_protocol(server, model, ask):
    calls = [Call("read", {"path": "é.py"}), Call("read", '{"path": "b.py"}')]
    server.script = lambda _: Reply("On it, café.", calls, "Two files.", input_tokens=31, output_tokens=7, chunks=3)
    answer = await ask(model, OPENING)
    assert (answer.text, answer.thinking) == ("On it, café.", "Two files.")
    assert [made.args_as_dict() for made in answer.tool_calls] == [{"path": "é.py"}, {"path": "b.py"}]
    assert len({made.tool_call_id for made in answer.tool_calls}) == 2
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (31, 7)

    server.script = lambda _: call("read", name="c.py")
    results = [ToolReturnPart("read", f"text {n}", made.tool_call_id) for n, made in enumerate(answer.tool_calls)]
    answer = await ask(model, OPENING, answer, ModelRequest([*results, UserPromptPart("Hurry.")]))
    assert [made.args_as_dict() for made in answer.tool_calls] == [{"name": "c.py"}]
    seen = server.requests[1]
    assert (seen.model, seen.system, seen.tools, seen.prompt) == (model.model_name, "Be brief.", ["read"], "Read both.")
    assert (seen.step, seen.results, seen.last) == (1, ["text 0", "text 1"], "text 0\ntext 1\nHurry.")
    assert [made.arguments for made in seen.messages[1].calls] == [{"path": "é.py"}, {"path": "b.py"}]
    assert all(words in seen.text for words in ("Be brief.", "On it", "b.py", "Hurry."))
    assert seen.at <= seen.finished_at


async def test_a_reply_can_be_cut_off_and_lack_usage(server, model):
    server.script = lambda _: Reply("Half a", finish="length", output_tokens=None)
    answer = await streamed(model, OPENING)
    assert (answer.text, answer.finish_reason, answer.usage.total_tokens) == ("Half a", "length", 0)


async def test_an_error_reaches_the_client_with_its_message(server, model):
    server.script = lambda _: Reply(status=401, error="That key is wrong")
    with pytest.raises(ModelHTTPError, match="That key is wrong") as raised:
        await streamed(model, OPENING)
    assert raised.value.status_code == 401


async def test_a_held_reply_shows_its_text_and_ends_when_released(server, model):
    release = threading.Event()
    server.script = lambda _: Reply("So far", hold=release)
    async with model_request_stream(model, [OPENING]) as stream:
        async for _ in stream:
            if stream.get().text == "So far" and not release.is_set():
                assert server.requests[0].finished_at is None
                release.set()
    assert server.wait_for(lambda request: request.finished_at) is server.requests[0]


def test_a_dropped_stream_breaks_after_the_given_pieces(server):
    server.script = lambda _: Reply("one two six ", chunks=3, drop_after=2, headers={"X-Note": "kept"})
    with post(server) as response, pytest.raises(IncompleteRead) as raised:
        response.read()
    assert response.headers["X-Note"] == "kept"
    assert b"two " in raised.value.partial and b"six " not in raised.value.partial
    assert server.requests[0].finished_at is None


def test_128_clients_are_served_at_once(server):
    together = threading.Barrier(128, timeout=60)

    def script(request):
        together.wait()
        return f"Hello {request.prompt}."

    server.script = script
    with ThreadPoolExecutor(128) as pool:
        bodies = list(pool.map(lambda n: post(server, str(n)).read().decode(), range(128)))
    assert all(f"Hello {n}." in body for n, body in enumerate(bodies))


def test_a_failing_script_fails_the_test_when_the_server_closes():
    with pytest.raises(KeyError, match="Hi"), ModelServer(lambda request: {}[request.prompt]) as server:
        post(server).read()
