"""What the built-in agent's model is shown, through each provider's SDK."""

import pytest

import teams_tui
from tests.support.media import BLUE, RED, colours_of, images_of, pdf, picture
from tests.support.model_server import APIS, Call, Reply, call
from tests.support.sandbox import put

MODELS = dict(zip(APIS, ["openai/m", "own/gpt-5", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro"], strict=True))
FULL = Reply(status=400, error="maximum context length exceeded", error_code="context_length_exceeded")
LOOK = {"tasks": [{"id": "a", "prompt": "Look"}]}


def test_each_provider_gets_a_tools_images_and_they_are_stored_once(project, server):
    project.settings(providers={"own": {"api": "openai-responses", "baseUrl": f"{server.url}/v1"}})
    project.environ |= server.environ("anthropic") | server.environ("gemini")
    put(project.root, {"wide.bmp": picture(size=(9000, 90), format="bmp"), "a.pdf": pdf("Twelve crates")})
    both = Reply(calls=[Call("read", {"path": "wide.bmp"}), Call("read", {"path": "a.pdf"})])
    server.script = lambda request: "Seen" if request.step else both
    tasks = [{"id": api, "prompt": "Look", "model": model} for api, model in MODELS.items()]

    assert project.run({"tasks": tasks, "summarize": False}).code == 0

    second = [request for request in server.requests if request.step]
    assert {request.api for request in second} == set(APIS)
    for request in second:
        assert [image.size for image in images_of(request)] == [(1568, 16), (1568, 118)], request.api
        assert len(request.results) == 2 and "Twelve crates" in request.last
    assert len(list(project.home.glob("state/sessions/*/*/images/*"))) == 2


@pytest.mark.parametrize(
    ("status", "words"), [(400, "content must be a string"), (500, "image input is not supported")]
)
def test_a_model_whose_server_refuses_images_is_told_and_goes_on(project, server, status, words):
    put(project.root, {"a.png": picture()})

    def script(request):
        if images_of(request):
            return Reply(status=status, error=words)
        return call("read", path="a.png") if request.step < 2 else request.last

    server.script = script
    ran = project.run(LOOK)
    assert "You cannot see images" in ran.json["tasks"]["a"]["result"]
    assert len(server.requests) == 4 and ran.err.count(words) == 1


@pytest.mark.anyio
async def test_an_attached_image_outlasts_its_file_and_both_kinds_of_compaction(project, server):
    put(project.user, {"my shot.png": picture(BLUE)})
    put(project.root, {"a.png": picture(RED)})
    reads = Reply(calls=[Call("read", {"path": "a.png"})] * 2 + [Call("ls")])
    replies = ["Seen", "My notes", reads, FULL, "Ok"]
    server.script = lambda request: replies.pop(0) if request.tools else "Notes"

    async with teams_tui.open_session(cwd=project.root, env=project.environ) as session:
        await session.ask('What is @"~/my shot.png"?')
        await session.wait()
        (project.user / "my shot.png").unlink()
        await session.compact()
        await session.wait()
        await session.ask("And the other?")
        await session.wait()

    seen = [colours_of(request) for request in server.requests if request.tools]
    assert seen == [[BLUE], [BLUE], [BLUE], [BLUE, RED, RED], [BLUE, RED]]


def test_only_the_newest_images_of_a_long_conversation_are_sent(project, server):
    put(project.root, {"a.pdf": pdf(*"abcdefghijklmnopqrstuvwxy")})
    server.script = lambda request: (
        call("read", path="a.pdf", offset=1 + 5 * request.step, limit=5) if request.step < 5 else "Read"
    )
    assert project.run(LOOK).code == 0
    assert [len(images_of(request)) for request in server.requests] == [0, 5, 10, 15, 20, 15]
    assert server.requests[-1].text.count("no longer shown") == 2
