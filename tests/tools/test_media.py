"""Images and PDFs, as `read` gives them."""

import random
import struct
import zlib
from io import BytesIO

import PIL.Image
import pytest

from teams_tui.schema.images import images_named
from teams_tui.tools.media.pictures import IMAGE_BYTES, LONGEST_EDGE
from tests.support.media import pdf, picture
from tests.support.toolbox import Agent

pytestmark = pytest.mark.anyio


async def test_a_photograph_is_turned_upright_scaled_and_stripped_of_what_it_says_of_itself(tmp_path):
    exif = PIL.Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Camera of Ada"})
    noise = PIL.Image.frombytes("RGB", (2000, 1500), random.Random(1).randbytes(3 * 2000 * 1500))
    noise.save(file := BytesIO(), "jpeg", exif=exif)

    reply = await Agent(tmp_path, {"really a jpeg.PNG": file.getvalue()}).calls("read", path="really a jpeg.PNG")

    [image] = reply.images
    shown = PIL.Image.open(BytesIO(image.data))
    assert images_named(reply.text) == [image.name] and "1500x2000, scaled to" in reply.text
    assert shown.width < shown.height <= LONGEST_EDGE and len(image.data) <= IMAGE_BYTES
    assert image.media_type == "image/jpeg" and b"Ada" not in image.data


async def test_a_wrong_checksum_outside_the_pixels_does_no_harm(tmp_path):
    data = picture(dpi=(72, 72)).replace(b"pHYs\0\0", b"pHYs\0\1")
    assert (await Agent(tmp_path, {"a.png": data}).does("read", path="a.png")).endswith("] 40x30")


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    return picture()[:12] + header + struct.pack(">I", zlib.crc32(header)) + picture()[33:]


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("lfs.png", b"version https://git-lfs.github.com/spec/v1", "is not an image"),
        ("half.png", picture(size=(400, 400))[:200], "may be damaged"),
        ("huge.png", huge_png(), "million pixels"),
        ("empty.pdf", b"", "is not a PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_cannot_be_shown_is_explained(tmp_path, name, data, words):
    text = await Agent(tmp_path, {name: data}).fails("read", path=name)
    assert text.startswith(name) and words in text


async def test_a_pdf_is_read_by_pages_and_one_that_holds_a_secret_is_not_drawn(tmp_path):
    pages = ["One", "The key is Zq8x7w6v5", "Three", "Four", "Five", "Six", "", "Eight"]
    agent = Agent(tmp_path, {"a.pdf": pdf(*pages)}, secrets=frozenset(["Zq8x7w6v5"]))

    first = await agent.calls("read", path="a.pdf")
    assert "Page 2 of 8 (only its text) ---\nThe key is [secret masked]" in first.text and len(first.images) == 4
    assert "Six" in first.text and "offset=7" in first.text

    rest = await agent.calls("read", path="a.pdf", offset=7)
    assert len(rest.images) == 2 and rest.text.endswith("Eight")
    assert "ends with page 8" in await agent.fails("read", path="a.pdf", offset=9)
