"""GitHub, through `gh`."""

import re
from itertools import count
from typing import Any

from teams_tui.workspace.branching.forge import Check, CheckState, Forge, Proposal

_PAGE = 100
_CONCLUSIONS: dict[str | None, CheckState] = {
    None: "pending",
    "pending": "pending",
    "success": "passed",
    "neutral": "passed",
    "skipped": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
}


class GitHub(Forge):
    program_name = "gh"
    address = re.compile(r"https?://([^/\s]+)/([^/\s]+/[^/\s]+)/pull/\d+")

    async def open_draft(self, proposal: Proposal) -> str:
        head = f"{proposal.fork_owner}:{proposal.branch}" if proposal.fork_owner else proposal.branch
        base = [f"--base={proposal.base}"] if proposal.base else []
        options = ["--draft", f"--head={head}", *base, f"--title={proposal.title}", "--body-file=-"]
        return await self._create("pr", "create", *options, stdin=proposal.body)

    async def checks(self, url: str, commit: str) -> list[Check]:
        """By commit, since a pull request's own list may still be that of the push before."""
        repository = f"repos/{self._parts(url)[1]}"
        checks = []
        for run in await self._all(url, f"{repository}/commits/{commit}/check-runs", "check_runs"):
            output = run.get("output") or {}
            summary = "\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
            # A job of GitHub's own has the id of its check.
            is_job = (run.get("app") or {}).get("slug") == "github-actions"
            log = f"{repository}/actions/jobs/{run['id']}/logs" if is_job else None
            checks.append(Check(run["name"], _CONCLUSIONS.get(run["conclusion"], "stopped"), summary, log))
        for status in await self._all(url, f"{repository}/commits/{commit}/status", "statuses"):
            checks.append(Check(status["context"], _CONCLUSIONS[status["state"]], status.get("description") or ""))
        return checks

    async def _all(self, url: str, path: str, key: str) -> list[Any]:
        found = []
        for page in count(1):
            found += (items := (await self._api(url, f"{path}?per_page={_PAGE}&page={page}"))[key])
            if len(items) < _PAGE:
                break
        return found
