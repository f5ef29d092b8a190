import socket
from contextlib import aclosing

import anyio
import pytest
from anyio.abc import UNIXSocketStream

from teams_tui import channel
from teams_tui.channel import Garbled, MessageChannel, MessageTypes
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import Conflicting, NotRunning, UserError

pytestmark = pytest.mark.anyio


class Text(FrozenModel):
    text: str


TYPES = MessageTypes(1, [Text])


@pytest.fixture
async def ends():
    ours, theirs = [MessageChannel(await UNIXSocketStream.from_socket(end), TYPES) for end in socket.socketpair()]
    async with aclosing(ours), aclosing(theirs):
        yield ours, theirs


async def test_replies_find_their_requests_in_any_order_and_errors_keep_their_type(ends):
    ours, theirs = ends
    answers = {}

    async def ask(text):
        try:
            answers[text] = (await ours.request(Text(text=text), Text)).text
        except UserError as error:
            answers[text] = type(error)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ours.receive)
        for text in "abc":
            tasks.start_soon(ask, text)
        ids = {received.message.text: received.id for received in [await theirs.receive() for _ in "abc"]}
        await theirs.reply(ids["b"], Conflicting("No"))
        await theirs.reply(ids["a"], Text(text="line\nbreak"))
        await theirs.aclose()
    assert answers == {"a": "line\nbreak", "b": Conflicting, "c": NotRunning}


async def test_a_message_that_was_cut_off_does_not_spoil_the_next(ends):
    ours, theirs = ends
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ours.send, Text(text="x" * 5_000_000))
        await anyio.wait_all_tasks_blocked()
        tasks.cancel_scope.cancel()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ours.send, Text(text="whole"))
        assert (await theirs.receive()).message == Text(text="whole")


async def test_a_message_past_the_limit_is_refused_on_both_sides(ends, monkeypatch):
    ours, theirs = ends
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ours.send, Text(text="x" * 200_000))
        with pytest.raises(Garbled, match="more than 100 bytes"):
            await theirs.receive(100)
        tasks.cancel_scope.cancel()
    monkeypatch.setattr(channel, "LARGEST_MESSAGE", 100)
    with pytest.raises(UserError, match="too much to send"):
        await ours.send(Text(text="x" * 100))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (MessageTypes(2, [Text]).encode(Text(text="")), "another release"),
        (b"1 0 0 Unknown {}", "cannot be read"),
        (b"1 0 0 Text {", "cannot be read"),
        (b"", "cannot be read"),
    ],
)
def test_what_cannot_be_read_says_why(line, words):
    with pytest.raises(Garbled, match=words):
        TYPES.decode(line)
