"""GitHub and GitLab as far as `gh` and `glab` need them for a pull request, on loopback, over a bare repository."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

_REPOSITORY = {
    "id": "R1",
    "name": "shop",
    "owner": {"login": "ann"},
    "defaultBranchRef": {"name": "main"},
    "viewerPermission": "WRITE",
}


class Forge:
    """`judge` takes a commit that was pushed, and returns its failing log, or None if it passes."""

    def __init__(self, project, kind="github"):
        self.opened, self.asked, self.judge = [], [], lambda commit: None
        self.bare, self._commits = project.scratch / "remote.git", []
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                url = urlsplit(self.path)
                forge.asked.append(url.path)
                answer = getattr(forge, f"_{kind}")(url.path, parse_qs(url.query), json.loads(body or "{}"))
                data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
                self.send_response(404 if answer is None else 200)
                self.send_header("Content-Type", "text/plain" if isinstance(answer, str) else "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        address = f"127.0.0.1:{self._server.server_port}"
        # Both programs reach every host through this proxy, and nothing else.
        self.host = f"{kind}.localhost"
        quiet = {
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "GLAB_CHECK_UPDATE": "0",
            "GLAB_SEND_TELEMETRY": "0",
        }
        project.environ |= {
            "HTTP_PROXY": f"http://{address}",
            "HTTPS_PROXY": f"http://{address}",
            "NO_PROXY": "127.0.0.1",
            **quiet,
        }
        project.environ |= {
            "GH_HOST": self.host,
            "GH_TOKEN": "dummy",
            "GITLAB_HOST": self.host,
            "GITLAB_TOKEN": "dummy",
        }
        (config := project.user / ".config/glab-cli").mkdir(parents=True)
        (config / "config.yml").write_text(f"hosts:\n  {self.host}:\n    api_protocol: http\n    token: dummy\n")
        (config / "config.yml").chmod(0o600)
        project.git("init", "-q", "--bare", self.bare)
        project.git("remote", "add", "origin", f"http://{self.host}/ann/shop.git")
        project.git("config", f"url.{self.bare}.pushInsteadOf", f"http://{self.host}/ann/shop.git")
        project.git("push", "-q", "origin", "main")

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def git(self, *words):
        return subprocess.run(["git", *words], cwd=self.bare, capture_output=True, text=True).stdout

    def _number(self, commit):
        if commit not in self._commits:
            self._commits.append(commit)
        return self._commits.index(commit)

    def _github(self, path, query, body):
        words = path.strip("/").split("/")
        if "createPullRequest" in body.get("query", ""):
            self.opened.append(body["variables"]["input"])
            pull = {"id": "P1", "url": f"http://{self.host}/ann/shop/pull/1"}
            return {"data": {"createPullRequest": {"pullRequest": pull}}}
        if "pullRequests" in body.get("query", ""):
            return {"data": {"repository": {"pullRequests": {"nodes": []}, "defaultBranchRef": {"name": "main"}}}}
        if path == "/graphql":
            return {"data": {"repo_000" if "repo_000" in body["query"] else "repository": _REPOSITORY}}
        if words[-1] == "check-runs":
            is_new = words[-2] not in self._commits
            conclusion = None if is_new else "failure" if self.judge(words[-2]) else "success"
            run = {"id": self._number(words[-2]), "name": "tests", "conclusion": conclusion}
            return {"check_runs": [run | {"app": {"slug": "github-actions"}}]}
        if words[-1] == "logs":
            lines = [self.judge(self._commits[int(words[-2])]), "##[error]Exit code 1.", "Cleaning up"]
            return "".join(f"2027-01-01T10:00:00.0000000Z {line}\n" for line in lines)
        return {"statuses": []} if words[-1] == "status" else None

    def _gitlab(self, path, query, body):
        words = path.strip("/").split("/")
        if words[-1] == "merge_requests":
            self.opened.append(body)
            return {"id": 1, "iid": 1, "state": "opened", "web_url": f"http://{self.host}/ann/shop/-/merge_requests/1"}
        if words[-1] == "pipelines":
            (commit,) = query["sha"]
            return [{"id": self._number(commit), "status": "failed" if self.judge(commit) else "success"}]
        if words[-1] == "jobs":
            return [{"id": int(words[-2]), "name": "tests", "allow_failure": False}]
        if words[-1] == "trace":
            return self.judge(self._commits[int(words[-2])])
        project = {"id": 1, "path_with_namespace": "ann/shop", "default_branch": "main", "merge_requests_enabled": True}
        about = {"namespace": {"path": "ann"}, "http_url_to_repo": f"http://{self.host}/ann/shop.git"}
        return project | about if words[-2:-1] == ["projects"] else None
