"""A web page as Markdown."""

from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from teams_tui.schema.tools.base import ToolReply

_UNSEEN = "script, style, noscript, template, svg, iframe, nav, [hidden], img[src^='data:']"


def convert(data: bytes, encoding: str | None, url: str) -> ToolReply:
    page = BeautifulSoup(data, "html.parser", from_encoding=encoding)
    for element in page.select(_UNSEEN):
        element.decompose()
    for attribute in ("href", "src"):
        for element in page.select(f"[{attribute}]"):
            with suppress(ValueError):
                element[attribute] = urljoin(url, str(element[attribute]))
    converter = MarkdownConverter(heading_style="atx", escape_asterisks=False, escape_underscores=False)
    return ToolReply(text=converter.convert_soup(page))
