"""A scripted model on loopback that speaks OpenAI chat, OpenAI responses, Anthropic messages and Gemini.

with ModelServer(lambda request: "Done" if request.results else call("read", path="a.py")) as server:
    run_the_product(env=server.environ())
    assert "read" in server.requests[0].tools
"""

from tests.support.model_server.script import Call, Message, Reply, Request, call
from tests.support.model_server.server import APIS, ModelServer

__all__ = ["APIS", "Call", "Message", "ModelServer", "Reply", "Request", "call"]
