"""Triggers a published ChatGPT workspace agent as a task. The API gives no answer, so the result is a link."""

import itertools
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import anyio
import httpx2 as httpx

from teams_tui.engines.base import Abilities, Child, EngineHost
from teams_tui.engines.external.programs import ONLY_TASKS, Program
from teams_tui.engines.external.resuming import ResumeToken, Resumption
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Prompted, Responded
from teams_tui.schema.limits import KIB
from teams_tui.schema.tools.task import Report
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Usage
from teams_tui.workspace.secrets import mask

_ADDRESS = "https://api.chatgpt.com"
_TRIES = 6
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0
_DONE = "The workspace agent has finished. ChatGPT's API does not return its answer; read it at {}"


class ChatGpt:
    abilities = Abilities(steers=False, ends_turn=False, usage_per_request=False, resumes=True)

    def __init__(self, program: Program) -> None:
        self._program = program

    @asynccontextmanager
    async def open(self, spec: AgentSpec, host: EngineHost) -> AsyncIterator[Child]:
        if Report.spec() not in spec.core_tools:
            raise UserError(ONLY_TASKS)
        host.set_effort(None)
        program = self._program
        token = program.context.environ.get(program.token_variable, "").strip()
        agent = quote(spec.choice.model or "", safe="")
        async with httpx.AsyncClient(
            base_url=f"{program.settings.base_url or _ADDRESS}/v1/workspace_agents/{agent}",
            headers={"Authorization": f"Bearer {token}", "OpenAI-Beta": "workspace_agent_runs=v1"},
            timeout=60,
        ) as client:
            yield _Trigger(spec.agent, host, client, token, Resumption(program.name, spec.agent, host))


class _Trigger:
    alive = False

    def __init__(
        self, agent: str, host: EngineHost, client: httpx.AsyncClient, token: str, resumption: Resumption
    ) -> None:
        self._agent = agent
        self._host = host
        self._client = client
        self._token = token
        resumption.keep(resume_token := resumption.resume_token or ResumeToken(session=uuid.uuid4().hex))
        self._key = resume_token.session

    async def interrupt(self) -> None:
        """The API has no way to stop a run, so mail waits for its end."""

    async def turn(self, *, resuming: bool) -> None:
        # A prompt with no answer may have been sent before. Its key is then the same, and nothing new is started.
        while self._unanswered() or await self._host.next_input():
            if not (unanswered := self._unanswered()):
                return
            number, text = unanswered
            body, key = {"input": text, "conversation_key": self._key}, {"Idempotency-Key": f"{self._key}-{number}"}
            started = await self._request("POST", "/trigger", json=body, headers=key)
            if not (link := started.get("conversation_url")) or not (run := started.get("agent_trigger_run_id")):
                raise UserError("ChatGPT accepted the trigger but named no run, so its outcome is unknown.")
            self._host.stream("text", f"Running at {link}")
            self._host.notice(f"{self._agent} runs at {link}")
            try:
                error = await self._outcome(run)
            except UserError as trouble:
                error = f"{trouble} The run may still be going."
            response = Responded(agent=self._agent, text=link if error else _DONE.format(link))
            self._host.respond(response, usage=Usage(requests=1), final=True, error=error and f"{error} See {link}")

    def _unanswered(self) -> tuple[int, str] | None:
        said = [entry for entry in self._host.conversation() if isinstance(entry, Prompted | Responded)]
        return (len(said), said[-1].text) if said and isinstance(said[-1], Prompted) else None

    async def _outcome(self, run: str) -> str | None:
        """Why the run failed, if it did."""
        polls = itertools.count()
        path = f"/runs/{quote(run, safe='')}"
        while (found := await self._request("GET", path)).get("status") in ("queued", "in_progress", "suspended"):
            await anyio.sleep(_pause(next(polls)))
        if found.get("status") == "completed":
            return None
        return mask(f"The workspace agent's run is {found.get('status')}: {found.get('error')}.", [self._token])

    async def _request(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        for attempt in range(_TRIES):
            await anyio.sleep(_pause(attempt) if attempt else 0)
            try:
                response = await self._client.request(method, path, **options)
                if response.is_success:
                    return dict(response.json())
            except (httpx.HTTPError, ValueError) as error:
                problem = f"{type(error).__name__} {error}"
                continue
            problem = f"status {response.status_code}, {response.text}"
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS and not response.is_server_error:
                break
        raise UserError(cut(mask(f"The request to ChatGPT failed: {problem}", [self._token]), 2 * KIB))


def _pause(count: int) -> float:
    return min(_FIRST_PAUSE * (1 << min(count, 10)), _LONGEST_PAUSE)
