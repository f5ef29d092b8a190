"""Random work on a random project, with a model of what `apply`, `undo` and `redo` must then leave on the disk."""

import itertools
import os
import random
import shutil
import stat
import time
import traceback
from contextlib import suppress

import anyio

from teams_tui.journal.journal import Journal
from teams_tui.schema.errors import Conflicting, InTheWay, Skipped
from teams_tui.schema.events.changes import Replacement
from teams_tui.workspace.processes import DIED
from teams_tui.workspace.project.stores import recover
from tests.support.git import commit_all, git, make_repository
from tests.support.work import Work, exactly

NAMES = ["a", "b.txt", "n.ipynb", ".env", "é x", "d", "d/a", "d/b.log", "d/e", "d/e/f", "data", "data/x.csv", "k/l/m"]
RULES = ["*.log\n", "data/\n", ".env\n", "d/\n", "*\n", "!a\n", "*.txt\n"]
ATTRIBUTES = ["* text eol=crlf\n", "*.ipynb filter=strip\n", "* filter=strip ident\n", "* text=auto\n"]
LINES = [b"one\n", b"two\r\n", b"OUTPUT kept\n", b"$Id$\n", b"\0\xff", b"last"]
MODES = [0o600, 0o644, 0o755, 0o640, 0o700]
KILLED = 9


def change_something(dice, root):
    """One thing that a command or a user might do. What the file system refuses is not done."""
    path, kind = (
        root / dice.choice(NAMES),
        dice.choice(["write"] * 4 + ["append", "chmod", "remove", "link", "move", "mkdir"]),
    )
    if dice.random() < 0.15:
        path, kind = root / dice.choice([".gitignore", "d/.gitignore", ".gitattributes"]), "rules"
    other, content = root / dice.choice(NAMES), b"".join(dice.choices(LINES, k=dice.randrange(5)))
    rules = "".join(dice.sample(ATTRIBUTES if path.name == ".gitattributes" else RULES, dice.randrange(3)))
    mode = dice.choice([0o700, 0o755, 0o750] if path.is_dir() else MODES)
    target = dice.choice(["a", "nowhere", "d", "."])
    if any(os.path.realpath(each.parent) != str(each.parent) for each in (path, other)):
        return
    with suppress(OSError):
        if kind in ("remove", "link") or (path.is_symlink() and kind != "move"):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        if kind not in ("remove", "chmod", "move"):
            path.parent.mkdir(parents=True, exist_ok=True)
        match kind:
            case "write" | "rules":
                path.write_bytes(content if kind == "write" else rules.encode())
            case "append":
                with path.open("ab") as file:
                    file.write(content)
            case "chmod":
                path.chmod(mode)
            case "link":
                path.symlink_to(target)
            case "move":
                path.rename(other)
            case "mkdir":
                path.mkdir()


def files_of(tree):
    return {path: entry for path, entry in tree.items() if not stat.S_ISDIR(entry[0])}


def folders_of(tree):
    return tree.keys() - files_of(tree).keys()


def differing(one, other):
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}


def in_a_process(action):
    """Returns whether it was killed."""
    if not (child := os.fork()):
        try:
            action()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, KILLED)
    return code == KILLED


class Sequence:
    def __init__(self, seed, folder):
        self.dice = dice = random.Random(seed)
        self.root, self.marker = folder / "project", folder / "a filter ran"
        self.worktree = dice.random() < 0.5
        self.is_repository = self.worktree or dice.random() < 0.8
        self.root.mkdir(parents=True)
        for path in (self.root / name for name in dice.sample(NAMES, 6)):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(b"".join(dice.choices(LINES, k=3)))
                path.chmod(dice.choice(MODES))
        self.user_edits(8)
        if self.is_repository:
            make_repository(self.root, {})
            commit_all(self.root)
            git(self.root, "config", "core.autocrlf", dice.choice(["true", "input", "false"]))
            for step in ("clean", "smudge"):
                git(self.root, "config", f"filter.strip.{step}", f"touch '{self.marker}'; sed /^OUTPUT/d")
        self.user_edits(5)
        self.work = Work(self.root, worktree=self.worktree)
        self.kills = 0
        self.left_by_user = []
        """The files as they were after the edits that followed each kill."""

    def user_edits(self, most):
        for _ in range(self.dice.randrange(most + 1)):
            change_something(self.dice, self.root)

    def check(self):
        before_undo, expected, may_stay = self.apply() if self.worktree else self.work_in_place()
        said = self.maybe_killed(self.work.undo)
        now = exactly(self.root)
        skipped = differing(files_of(now), files_of(expected))
        assert skipped <= may_stay, (skipped - may_stay, said)
        assert not skipped or isinstance(said, Skipped), (skipped, said)
        states = [files_of(state) for state in (before_undo, *self.left_by_user)]
        assert all(any(files_of(now).get(path) == state.get(path) for state in states) for path in skipped), said
        if not may_stay:
            assert now == expected, (differing(now, expected), said)
        said = self.maybe_killed(self.work.redo)
        assert exactly(self.root) == before_undo, (differing(exactly(self.root), before_undo), said)
        assert not self.marker.exists()

    def maybe_killed(self, command):
        """Sometimes it is first killed as it writes, after which the next command must leave all as it was."""
        before = exactly(self.root)
        if self.dice.random() < 0.3:
            calls, last = itertools.count(), self.dice.randrange(8)

            def dying(function):
                def call(*arguments, **options):
                    if "dir_fd" in "".join(options) and next(calls) == last:
                        os._exit(KILLED)
                    return function(*arguments, **options)

                return call

            def append(journal, records, listing, original=Journal.append):
                if any(isinstance(record.event, Replacement) for record in records):
                    os._exit(KILLED)
                original(journal, records, listing)

            def attempt():
                for name in ("replace", "unlink", "mkdir", "rmdir"):
                    setattr(os, name, dying(getattr(os, name)))
                Journal.append = append
                with suppress(Conflicting, InTheWay, Skipped):
                    command()

            self.kills += in_a_process(attempt)
            recover(self.work.context, self.root)
            assert exactly(self.root) == before, differing(exactly(self.root), before)
        try:
            return command()
        except (Conflicting, InTheWay, Skipped) as refusal:
            return refusal

    def play(self, after_each):
        """The agent's tools, with the user's edits between them, over as many launches as kills make it."""
        dice = self.dice

        async def tool(actor, seed, *, dies=False):
            own = random.Random(seed)
            name, is_command = own.choice(NAMES), own.random() < 0.6
            if not is_command and (os.path.realpath(actor.root / name) != str(actor.root / name)):
                return

            def change(root):
                for _ in range(own.randrange(1, 4) if is_command else 0):
                    change_something(own, root)
                if not is_command:
                    with suppress(OSError):
                        (root / name).parent.mkdir(parents=True, exist_ok=True)
                        (root / name).write_bytes(b"".join(own.choices(LINES, k=3)))
                if dies:
                    wait_for_the_clock(self.work.folder / DIED)
                    os._exit(KILLED)

            await actor.does(change, *(("command",) if is_command else ("file", [name])))

        async def launch(finish):
            async with self.work.turns(finish=finish) as actor:
                after_each("launch", actor.root)
                for _ in range(dice.randrange(1, 4)):
                    await tool(actor, dice.random())
                    after_each("agent", actor.root)
                    if dice.random() < 0.3:
                        self.user_edits(2)
                        after_each("user", actor.root)

        async def killed(seed):
            async with self.work.turns() as actor:
                await tool(actor, seed, dies=True)
                os._exit(KILLED)

        while dice.random() < 0.25:
            anyio.run(launch, False)
            seed = dice.random()
            self.kills += in_a_process(lambda seed=seed: anyio.run(killed, seed))
            after_each("killed", None)
            if dice.random() < 0.3:
                wait_for_the_clock(self.root.parent / "later")
                self.user_edits(2)
                after_each("user after a kill", None)
        anyio.run(launch, True)

    def work_in_place(self):
        """The files now, as undo should leave them, and those that it may skip."""
        last = exactly(self.root)
        expected, agents, shared, killed_in = dict(last), set(), set(), set()

        def after_each(who, _):
            nonlocal last
            now = exactly(self.root)
            changed = differing(last, now)
            if who.startswith("user"):
                # What the user does to or around a path of the agent's leaves both in doubt.
                touched = {path for path in agents for own in changed if related(path, own)}
                shared.update(touched | (changed if touched or who != "user" else set()))
                self.left_by_user += [now] if who != "user" else []
                shared.update(killed_in if who != "user" and changed else ())
                # A new mode for a folder that the agent has put in a file's place does not keep that file away.
                for path in changed - (folders_of(last) & folders_of(now) & files_of(expected).keys()):
                    expected.pop(path, None)
                    expected.update({path: now[path]} if path in now else {})
            else:
                agents.update(changed)
                killed_in.update(changed if who == "killed" else ())
            last = now

        self.play(after_each)
        return last, expected, shared

    def apply(self):
        seen = {}

        def after_each(who, worktree):
            if worktree:
                seen.setdefault("first", exactly(worktree))
                seen.setdefault("user's first", exactly(self.root))
                seen["last"] = exactly(worktree)

        self.play(after_each)
        before, first, last = exactly(self.root), files_of(seen["first"]), files_of(seen["last"])
        users_first = files_of(seen["user's first"])
        assert all(users_first[path][1] == entry[1] for path, entry in first.items()), "the worktree's bytes differ"
        work = self.work.state.changes["run_1/a"]
        aside = set(work.set_aside.files) if work.set_aside else set()
        written = {
            path for path in differing(first, last) if path in last and first.get(path, (0, None))[1] != last[path][1]
        }
        assert written <= self.work.changed() | aside, written - self.work.changed() - aside
        said = self.maybe_killed(self.work.apply)
        after = exactly(self.root)
        if isinstance(said, Exception):
            assert after == before
            if isinstance(said, InTheWay):
                self.work.apply(keep_mine=True)
            return exactly(self.root), before, set()
        users = differing(users_first, files_of(before))
        if not users:
            assert differing(files_of(before), files_of(after)) <= self.work.changed()
            assert all(
                files_of(after).get(path, (0, None))[1] == last.get(path, (0, None))[1] for path in self.work.changed()
            )
        return after, before, set()


def related(one, other):
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def wait_for_the_clock(file):
    """Touch a file at a later time than anything before it. The file system's clock lags the process's."""
    file.touch()
    now = time.time_ns()
    while file.stat().st_mtime_ns <= now:
        time.sleep(0.001)
        file.touch()
