"""A web page as Markdown."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from teams_tui.schema.tools.base import ToolReply

_UNSEEN = "script, style, noscript, template, svg, iframe, nav, [hidden], img[src^='data:']"


def convert(data: bytes, encoding: str | None, url: str) -> ToolReply:
    # Python's own parser nests each paragraph and item that is not closed inside the one before.
    page = BeautifulSoup(data, "lxml", from_encoding=encoding)
    for element in page.select(_UNSEEN):
        element.decompose()
    for attribute in ("href", "src"):
        for element in page.select(f"[{attribute}]"):
            with suppress(ValueError):
                element[attribute] = urljoin(url, str(element[attribute]))
    converter = MarkdownConverter(heading_style="atx", escape_asterisks=False, escape_underscores=False)
    return ToolReply(text=re.sub(r"\n{4,}", "\n\n", converter.convert_soup(page)))
