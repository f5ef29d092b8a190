"""GitLab, through `glab`."""

import re
from urllib.parse import quote

from teams_tui.workspace.branching.forge import Check, CheckState, Forge, Proposal

_ENDED: dict[str, CheckState] = {
    "success": "passed",
    "skipped": "passed",
    "failed": "failed",
    "canceled": "stopped",
    "manual": "stopped",
}


class GitLab(Forge):
    program_name = "glab"
    address = re.compile(r"https?://([^/\s]+)/(\S+?)/-/merge_requests/\d+")

    async def open_draft(self, proposal: Proposal) -> str:
        base = [f"--target-branch={proposal.base}"] if proposal.base else []
        texts = [f"--title={proposal.title}", f"--description={proposal.body}"]
        return await self._create(
            "mr", "create", "--draft", "--yes", f"--source-branch={proposal.branch}", *base, *texts
        )

    async def checks(self, url: str, commit: str) -> list[Check]:
        """A pipeline counts as one check, unless jobs of it have failed."""
        project = f"projects/{quote(self._parts(url)[1], safe='')}"
        newest = (await self._api(url, f"{project}/pipelines?sha={commit}"))[:1]
        if not newest:
            return []
        state = _ENDED.get(newest[0]["status"], "pending")
        query = f"{project}/pipelines/{newest[0]['id']}/jobs?scope=failed&per_page=100"
        jobs = [job for job in await self._api(url, query) if not job["allow_failure"]] if state == "failed" else []
        failed = [Check(job["name"], "failed", log=f"{project}/jobs/{job['id']}/trace") for job in jobs]
        return failed or [Check("pipeline", state)]
