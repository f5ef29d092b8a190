"""Any picture, as an image that every provider takes."""

import hashlib
from io import BytesIO

import PIL.Image
import PIL.ImageFile
import PIL.ImageOps

from teams_tui.schema.errors import UserError
from teams_tui.schema.images import Image, mark
from teams_tui.schema.limits import KIB
from teams_tui.schema.tools.base import ToolReply

LONGEST_EDGE = 1568
"""What Anthropic advises, and below its limit of 2,000 for a request with many images."""
IMAGE_BYTES = 600 * KIB
_MOST_PIXELS = 80_000_000
# Not all that the library knows: for some formats it runs other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")


def convert(data: bytes) -> ToolReply:
    too_large = UserError(f"has more than {_MOST_PIXELS // 10**6} million pixels.")
    # Viewers pass over a wrong checksum in what a file says of itself. Missing pixels are still an error.
    PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        picture = PIL.Image.open(BytesIO(data), formats=_FORMATS)
    except PIL.UnidentifiedImageError:
        raise UserError(f"is not an image in one of these formats: {', '.join(_FORMATS)}.") from None
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    PIL.ImageFile.LOAD_TRUNCATED_IMAGES = False
    if picture.width * picture.height > _MOST_PIXELS:
        raise too_large
    upright = PIL.ImageOps.exif_transpose(picture)
    image, (width, height) = fitted(upright)
    scaled = f", scaled to {width}x{height}" if (width, height) != upright.size else ""
    return ToolReply(text=f"{mark(image.name)} {upright.width}x{upright.height}{scaled}", images=(image,))


def fitted(picture: PIL.Image.Image) -> tuple[Image, tuple[int, int]]:
    """Only its pixels are kept, and so not where a photograph was taken. Also returns its new size."""
    if picture.mode.startswith("I;16"):
        picture = picture.point(lambda value: value * (1 / 256))
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_EDGE, LONGEST_EDGE))
    flat = PIL.Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    # Text stays sharpest in PNG.
    format, data = "png", _encoded(flat, "png")
    while len(data) > IMAGE_BYTES:
        if format == "jpeg":
            flat.thumbnail((0.8 * max(flat.size),) * 2)
        format, data = "jpeg", _encoded(flat, "jpeg")
    return Image(name=f"{hashlib.sha256(data).hexdigest()[:16]}.{format}", data=data), flat.size


def _encoded(picture: PIL.Image.Image, format: str) -> bytes:
    picture.save(file := BytesIO(), format, quality=85)
    return file.getvalue()
