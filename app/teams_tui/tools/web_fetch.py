"""The `web_fetch` tool."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from anyio.to_thread import run_sync
from pydantic import Field

from teams_tui.schema.errors import UserError
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut, head
from teams_tui.tools.base import Effect, Tool, ToolContext
from teams_tui.tools.media.apart import convert
from teams_tui.tools.media.showing import can_show, show
from teams_tui.tools.support.pages import PAGE_BYTES
from teams_tui.tools.web.page import Download
from teams_tui.tools.web.untrusted import untrusted
from teams_tui.workspace.secrets import mask

_HTML = ("text/html", "application/xhtml+xml")


class WebFetch(Tool):
    """Get a web page as Markdown."""

    tool_name = "web_fetch"
    effects = Effect.FETCHES

    url: str
    offset: int | None = Field(default=None, ge=0)

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        # Reading on must not fetch a page again, which may have changed.
        if not (self.offset and self.url in context.last_download):
            context.last_download = {self.url: await _download(self.url, context)}
        got, secrets = context.last_download[self.url], context.sandbox.secrets
        source, is_found = cut(got.url, 300, "…"), got.status < 300
        if is_found and can_show(got.media_type):
            shown = await show(got.data, got.media_type, source, secrets, self.offset)
            return shown.model_copy(update={"text": untrusted(shown.text, source)})
        if got.text is None:
            got.text = await run_sync(mask, await _text_of(got), secrets)
        if not is_found:
            return ToolReply(text=f"HTTP {got.status}.\n{untrusted(cut(got.text, 2_000), source)}", ok=False)
        return ToolReply(text=_page(got.text, self.offset or 0, source))


async def _download(url: str, context: ToolContext) -> Download:
    # The HTTP client is loaded when it is first needed, and not on the console's loop.
    await run_sync(import_module, "teams_tui.tools.web.download")
    from teams_tui.tools.web.download import download
    from teams_tui.tools.web.hosts import HostGate

    sandbox = context.sandbox
    return await download(url, HostGate(context.approve, sandbox.environment, has_network=sandbox.network))


async def _text_of(got: Download) -> str:
    if got.media_type in _HTML:
        return (await convert("html", got.url, data=got.data, encoding=got.encoding, url=got.url)).text.strip()
    text = got.data.decode(got.encoding or "utf-8", errors="replace")
    if "\0" in text:
        raise UserError(f"{got.url} is {got.media_type or 'binary'}, and not text, an image or a PDF.")
    return text


def _page(text: str, offset: int, source: str) -> str:
    if offset and offset >= len(text):
        raise UserError(f"It ends at {len(text)}. Give a smaller offset.")
    shown = head(text[offset:], PAGE_BYTES)
    if offset + len(shown) < len(text) and (line_end := shown.rfind("\n")) > len(shown) // 2:
        shown = shown[: line_end + 1]
    end = offset + len(shown)
    more = f"\n[More follows, up to {len(text)}. Read on with offset={end}.]" if end < len(text) else ""
    return untrusted(shown or "[It has no text.]", source) + more
