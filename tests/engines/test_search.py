"""Searching the web with a provider's own search."""

import json

import pytest

from teams_tui.schema.commands.user import Answer
from tests.support.model_server import Call, Reply, call
from tests.support.model_server.wire import named_event
from tests.support.programs import engines, live, on, result_of, script, start_task, until

pytestmark = pytest.mark.anyio

SEARCH_TOOLS = {
    "anthropic/claude-sonnet-4-5": "web_search_",
    "openai/gpt-5": "web_search",
    "google/gemini-2.5-pro": "googleSearch",
}


def is_search(request):
    return request.system.startswith("Search the web")


def test_each_provider_is_asked_with_its_own_tool_and_a_server_that_has_none_offers_no_search(project, server):
    responses = {"api": "openai-responses", "baseUrl": f"{server.url}/v1"}
    project.settings(providers={"openai": responses, "own": responses})
    project.environ |= {"OPENROUTER_API_KEY": "dummy-key", "OPENROUTER_BASE_URL": f"{server.url}/v1"}

    def answer(request):
        if is_search(request):
            return f"Crates cost 12, says {request.prompt}"
        return request.last if request.step or request.model == "plain" else call("web_search", query="the market")

    server.script = answer
    models = SEARCH_TOOLS | {"openrouter/a/b": "web_search"}
    tasks = [
        {"id": f"t{n}", "prompt": "Go", "model": model, "network": True}
        for n, model in enumerate([*models, "own/plain"])
    ]

    *searched, _ = project.run({"tasks": tasks, "summarize": False}, "--trust").json["tasks"].values()

    for task, (model, tool) in zip(searched, models.items(), strict=True):
        assert "UNTRUSTED" in task["result"] and "Crates cost 12, says the market" in task["result"], task
        [search] = [each for each in server.requests if is_search(each) and model.endswith(f"/{each.model}")]
        assert tool in json.dumps(search.body["tools"]) and task["usage"]["requests"] == 3
    assert not any("web_search" in request.tools for request in server.requests if request.model == "plain")


def anthropics_results():
    def block(index, **content):
        return [
            named_event("content_block_start", index=index, content_block=content),
            named_event("content_block_stop", index=index),
        ]

    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [],
        "usage": usage,
    }
    found = {"type": "web_search_result", "url": "https://shop.test/a", "title": "Prices", "encrypted_content": "x"}
    events = [
        named_event("message_start", message=message),
        *block(0, type="server_tool_use", id="s", name="web_search", input={}),
        *block(1, type="web_search_tool_result", tool_use_id="s", content=[found]),
        *block(2, type="text", text="Twelve."),
        named_event("message_delta", delta={"stop_reason": "end_turn"}, usage=usage),
        named_event("message_stop"),
    ]
    return Reply(events=[event.strip() for event in events])


async def test_without_the_network_only_the_first_search_asks_and_a_failed_one_is_explained(project, server):
    def answer(request):
        if is_search(request):
            return anthropics_results() if request.prompt == "a" else Reply(status=400, error="Search is turned off")
        return "Done" if request.step else Reply(calls=[Call("web_search", {"query": query}) for query in "ab"])

    server.script = answer
    async with live(project) as session:
        await start_task(session, model="anthropic/claude-sonnet-4-5")
        await until(session, lambda: session.state.approvals)
        assert not any(map(is_search, server.requests))
        await session.send(Answer(approval=next(iter(session.state.approvals)), grant="once"))
        await result_of(session)
    found, failed = server.requests[-1].results
    assert "Twelve.\n\nSources:\n- Prices: https://shop.test/a" in found and "Search is turned off" in failed


@pytest.mark.parametrize("engine", engines("claude", "gemini"))
async def test_a_programs_own_search_asks_too(project, server, engine):
    name = {"claude": "WebSearch", "gemini": "google_web_search"}[engine]
    asked = script(server, lambda request: "Done." if request.step else call(name, query="price of crates"))
    async with live(project) as session:
        await start_task(session, **on(engine))
        await until(session, lambda: session.state.approvals or session.is_done)
        [(approval, request)] = session.state.approvals.items()
        assert request.subject.startswith("web_search ") and "price of crates" in request.subject
        await session.send(Answer(approval=approval, grant="deny"))
        assert (await result_of(session))["status"] == "completed"
    assert all(len(request.tools) > 1 for request in asked)
