"""Pictures and PDFs to show a model, and the images that a request holds."""

import base64
import json
import re
from io import BytesIO

import PIL.Image

RED, BLUE = (255, 0, 0), (0, 0, 255)
# How a PNG and a JPEG begin in Base64. Google's SDK writes it for URLs.
_IMAGE = re.compile(r"(?:iVBORw0KGgo|[/_]9j[/_])[\w+/=-]+")


def picture(colour=RED, size=(40, 30), format="png", **options):
    PIL.Image.new("RGB", size, colour).save(file := BytesIO(), format, **options)
    return file.getvalue()


def pdf(*pages):
    """With one line of text on each small page."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for index, text in enumerate(pages):
        drawing = f"BT /F 12 Tf 10 10 Td ({text}) Tj ET"
        page = "/Type /Page /Parent 2 0 R /MediaBox [0 0 400 30] /Resources << /Font << /F 3 0 R >> >>"
        objects += [
            f"<< {page} /Contents {5 + 2 * index} 0 R >>",
            f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    count = len(objects) + 1
    trailer = f"trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {count}\n{table}{trailer}".encode()


def images_of(request):
    """In order, whatever the protocol."""
    found = _IMAGE.findall(json.dumps(request.body))
    return [PIL.Image.open(BytesIO(base64.urlsafe_b64decode(text + "=="))) for text in found]


def colours_of(request):
    """Of each image, to the nearest of none or all of red, green and blue."""
    corners = (image.convert("RGB").getpixel((0, 0)) for image in images_of(request))
    return [tuple(255 * round(part / 255) for part in corner) for corner in corners]
