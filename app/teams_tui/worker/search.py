"""A search of the web, as a request of its own, so that no provider's results enter a conversation in its own form."""

from collections.abc import Iterator

from pydantic_ai.messages import (
    InstructionPart,
    ModelRequest,
    ModelResponse,
    NativeToolReturnPart,
    TextPart,
    WebCitationSource,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool

from teams_tui.worker import protocol
from teams_tui.worker.connection import connect
from teams_tui.worker.failures import Failure
from teams_tui.worker.replies import sound
from teams_tui.worker.request import request, usage_of

_INSTRUCTIONS = "Search the web for the query. Report briefly what the best results say, with each one's URL."
_PROMPT_TOKENS = 100
_MOST_SOURCES = 20


async def search(asked: protocol.Search) -> protocol.Searched:
    connection = await connect(asked.endpoint, asked.stall_seconds)
    parameters = ModelRequestParameters(
        instruction_parts=[InstructionPart(_INSTRUCTIONS)], native_tools=[WebSearchTool()]
    )
    response = await request(connection, [ModelRequest.user_text_prompt(asked.query)], parameters)
    if isinstance(response, Failure):
        return protocol.Searched(text=f"The search failed. {response}")
    sources = [f"- {title or 'Untitled'}: {url}" for url, title in dict(_sources(response)).items()][:_MOST_SOURCES]
    text = "\n".join([response.text or "Nothing was found.", *(["", "Sources:"] if sources else []), *sources])
    return protocol.Searched(text=sound(text), usage=usage_of(response, _PROMPT_TOKENS))


def _sources(response: ModelResponse) -> Iterator[tuple[str, str | None]]:
    """Those that it cites, then the other results."""
    citations = (each for part in response.parts if isinstance(part, TextPart) for each in part.citations or ())
    for source in (source for citation in citations for source in citation.sources):
        if isinstance(source, WebCitationSource):
            yield source.url, source.title
    for part in response.parts:
        results = part.content if isinstance(part, NativeToolReturnPart) and isinstance(part.content, list) else []
        for result in results:
            match result:
                case {"url": str(url), "title": str(title)} | {"uri": str(url), "title": str(title)}:
                    yield url, title
