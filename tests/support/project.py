"""A user's project, with the real command run in it against the scripted model."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

COMMAND = str(Path(sys.executable).with_name("teams-tui"))
MODEL = "openai/m"


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Project:
    """A git repository with one commit, and a home of its own for the user and for teams-tui."""

    def __init__(self, folder, server=None, files=None):
        self.root, self.home, self.user = folder / "shop", folder / "home", folder / "user"
        self.scratch, self.server = folder, server
        self.processes = []
        for each in (self.root, self.home, self.user):
            each.mkdir(parents=True)
        self.environ = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.user),
            "LANG": "C.UTF-8",
            "TEAMS_TUI_HOME": str(self.home),
            "TEAMS_TUI_MODEL": MODEL,
            # Every process of this project inherits it or is a descendant of one that does.
            "TEST_PROJECT": str(folder),
            **({"OLLAMA_HOST": server.url, **server.environ()} if server else {}),
        }
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.commit(files or {"README.md": "# shop\n"})
        self.settings()

    def settings(self, **settings):
        (self.home / "settings.yaml").write_text(yaml.safe_dump({"passEnv": ["TEST_PROJECT"], **settings}))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def git(self, *words, stdin=None):
        command = ["git", *words]
        ran = subprocess.run(command, cwd=self.root, env=self.environ, input=stdin, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def commit(self, files, message="Work"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)

    def plan(self, plan):
        """Write a plan outside the project's tree, and return its path."""
        path = self.scratch / f"plan{len(list(self.scratch.glob('plan*.yaml')))}.yaml"
        path.write_text(plan if isinstance(plan, str) else yaml.safe_dump(plan))
        return str(path)

    def start(self, *words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.root, "env": self.environ, "text": True, **pipes, **options}
        self.processes.append(process := subprocess.Popen([COMMAND, *map(str, words)], **options))
        return process

    def finish(self, process, timeout=150, tracebacks=False):
        out, err = process.communicate(timeout=timeout)
        assert (tracebacks or "Traceback" not in err) and "internal error" not in err, err
        return Ran(process.returncode, out, err)

    def cli(self, *words, **options):
        return self.finish(self.start(*words, **options))

    def run(self, plan, *options):
        """`teams-tui run PLAN --json`."""
        return self.cli("run", self.plan(plan), "--json", *options)

    def alive(self, *words):
        """The processes that any of this project's commands started; with `words`, those whose command starts so."""
        found = []
        for process in psutil.process_iter(["environ", "status", "cmdline"]):
            mine = (process.info["environ"] or {}).get("TEST_PROJECT") == str(self.scratch)
            command = tuple(process.info["cmdline"] or ())
            if mine and command and command[: len(words)] == words and process.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(process)
        return found

    def close(self):
        for process in [*self.processes, *self.alive()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self.processes:
            with process:
                process.wait()


def eventually(condition, timeout=60):
    """Wait for something outside this process that announces nothing, and return it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def task_of(request):
    """The id of the task that made a request."""
    return request.prompt.split("`")[1]
