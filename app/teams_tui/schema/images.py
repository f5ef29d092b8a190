"""Images are stored once, apart from the journal. A text shows one to a model by holding its mark."""

import re

from pydantic import ConfigDict, Field

from teams_tui.schema.base import FrozenModel

_MARK = re.compile(r"\[image ([0-9a-f]{16}\.(?:png|jpeg))\]")
PDF = "application/pdf"
_MEDIA_TYPES = {
    "pdf": PDF,
    "jpg": "image/jpeg",
    "tif": "image/tiff",
    **{format: f"image/{format}" for format in ("png", "jpeg", "gif", "webp", "bmp", "tiff", "avif")},
}
MOST_IMAGES = 20
"""In one request. With the limit on each one's size, that fits what Anthropic, OpenAI and Google take."""
IMAGES_AFTER_COMPACTION = 4
UNSEEN = "[You cannot see images here, so those named above are not shown. Say so if it matters.]"


class Image(FrozenModel):
    """Scaled, so that any provider takes it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    """A digest of its data, and its format."""
    data: bytes = Field(repr=False)

    @property
    def media_type(self) -> str:
        return f"image/{self.name.rpartition('.')[2]}"


def mark(name: str) -> str:
    return f"[image {name}]"


def images_named(text: str) -> list[str]:
    return list(dict.fromkeys(_MARK.findall(text)))


def media_type_of(name: str) -> str | None:
    """Of a file that is shown as images, by its name."""
    return _MEDIA_TYPES.get(name.rpartition(".")[2].lower()) if "." in name else None


def refusal_notice(agent: str, error: str) -> str:
    return f"{agent} goes on without images, which its model refused. {error}"
