"""The command line."""

import argparse
import math
from collections.abc import Callable, Sequence
from typing import Any

from teams_tui.schema.limits import MAX_AGENTS

_EPILOG = """\
With no command, the console opens with the prompt addressed to the leader.
Exit status: 0 completed; 1 ended otherwise; 2 bad input, nothing started; 130 interrupted."""
_ALLOW = "let commands that start so leave the sandbox; or mcp__SERVER__TOOL, web_fetch:HOST, web_search"


def _positive(kind: type[int] | type[float], most: float = math.inf) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            number = kind(text.removeprefix("$"))
        except ValueError:
            number = 0
        if not 0 < number <= most or math.isinf(number):
            whole = "whole " if kind is int else ""
            bound = f", at most {most}" if most < math.inf else ""
            raise argparse.ArgumentTypeError(f"must be a {whole}number above 0{bound}")
        return number

    return read


class _Pairs(argparse.Action):
    """Gathers NAME=TEXT into a dictionary."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, option: str | None = None) -> None:
        name, equals, text = value.encode(errors="replace").decode().partition("=")
        if not equals or not name.strip() or name.strip() in (given := getattr(namespace, self.dest)):
            parser.error(f"{option} takes {self.metavar}, once for each name")
        setattr(namespace, self.dest, given | {name.strip(): text})


def _input_option(parser: argparse.ArgumentParser) -> None:
    help = "one of the plan's inputs; repeatable"
    parser.add_argument("--input", dest="inputs", action=_Pairs, default={}, metavar="NAME=TEXT", help=help)


def _model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="PROVIDER/NAME", help="the session's model; also TEAMS_TUI_MODEL")
    parser.add_argument(
        "--effort", metavar="LEVEL", help="how hard models think: minimal, low, medium, high, xhigh, max"
    )
    parser.add_argument("--engine", metavar="NAME", help="the program that runs agents: builtin, claude, codex, …")


def _session_options(parser: argparse.ArgumentParser, *, output: bool = True) -> None:
    _model_options(parser)
    add = parser.add_argument
    add("--max-agents", type=_positive(int, MAX_AGENTS), metavar="N", help="agents working at once (default 8)")
    add("--max-cost", type=_positive(float), metavar="USD", help="the session's budget (default 10)")
    add("--max-tokens", type=_positive(int), metavar="N", help="the budget in tokens (default: 20 million unpriced)")
    add("--allow", action="append", default=[], metavar="WHAT", help=_ALLOW)
    add("--trust", action="store_true", help="approve what the plan or project asks for")
    parser.set_defaults(answers={})
    if output:
        _output_options(parser)
        add("--detach", action="store_true", help="start in the background, print the session id and return")


def _output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="no console: progress on stderr, result on stdout")
    _json_option(parser)


def _json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print exactly one JSON value")


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    top = argparse.ArgumentParser(
        prog="teams-tui",
        description="Run teams of AI coding agents in a full-screen console.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, help: str, *, session: bool = False) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.", allow_abbrev=False)
        if session:
            parser.add_argument("session", nargs="?", help="default: this project's newest")
        return parser

    _session_options(command("console", "open the console and talk to the leader (the default)"), output=False)
    run = command("run", "start a run or a team from a YAML or JSON file, or by a plan's name")
    run.add_argument("file")
    _input_option(run)
    _session_options(run)
    ask = command("ask", "give the leader a goal")
    ask.add_argument("goal", nargs="+", help="`-` reads it from standard input")
    _session_options(ask)
    _output_options(command("demo", "a scripted tour in a scratch repository: no key, no network"))
    check = command("check", "validate a plan, and print it with its defaults filled in")
    check.add_argument("file")
    _input_option(check)
    _model_options(check)
    _json_option(check)
    _json_option(command("plans", "list the plans that can be run by name"))
    _json_option(command("stats", "say how each model and engine has done in this project"))
    _json_option(command("agents", "list the agents in force, and each file's problems"))
    command("schema", "print the JSON Schema of a plan file").add_argument("kind", choices=("run", "team"))
    command("doctor", "say which models, engines, MCP servers and sandbox are usable")
    servers = command("servers", "check the MCP servers; or approve one, log in to it and list its tools")
    servers.add_argument("name", nargs="?")
    for change, help in (("login", "log in with a browser"), ("logout", "forget the login")):
        servers.add_argument(f"--{change}", dest="login", action="store_const", const=change, help=help)
    _json_option(command("sessions", "list this project's sessions"))
    show = command("show", "print a session's result, or an agent's history", session=True)
    show.add_argument("--agent", metavar="ID", help="print this task's or member's whole history")
    show.add_argument("--markdown", action="store_true", help="print everything, as Markdown")
    _json_option(show)
    _session_options(resume := command("resume", "continue a session that was stopped", session=True))
    for parser in (run, resume):
        help = "answer a gate, or name a race's winner; repeatable"
        parser.add_argument("--answer", dest="answers", action=_Pairs, default={}, metavar="TASK=TEXT", help=help)
    pick = command("pick", "make another rival the winner of its race", session=True)
    pick.add_argument("--task", metavar="ID", required=True, help="the rival, such as fix.b")
    _session_options(pick)
    tell = command("tell", "write to a task or member; one that has finished goes on")
    tell.add_argument(
        "words", nargs="*", metavar="[SESSION] MESSAGE", help="a message of `-` is read from standard input"
    )
    tell.add_argument("--task", metavar="ID", required=True, help="the task or member")
    _session_options(tell)
    command("attach", "open the console on a live session", session=True)
    command("stop", "stop a live session, so that it can be resumed", session=True)
    for name, help in (
        ("diff", "print the agents' changes as a patch"),
        ("apply", "bring worktree results into your files"),
        ("undo", "take changes back out of your files"),
    ):
        parser = command(name, help, session=True)
        parser.add_argument("--task", metavar="ID", help="this task's changes, however it ended")
        parser.add_argument("--run", metavar="ID", help="the run or team; default: the newest that changed files")
    commands.choices["apply"].add_argument(
        "--keep-mine", action="store_true", help="leave out the changes that your ignored files are in the way of"
    )
    commands.choices["apply"].add_argument(
        "--path", dest="paths", action="append", default=[], metavar="FILE", help="only this file or folder; repeatable"
    )
    for parser in (commands.choices["undo"], command("redo", "take back the last undo", session=True)):
        parser.add_argument("--force", action="store_true", help="also restore files that may hold others' edits")
    discard = command("discard", "mark worktree results as unwanted; their refs are kept", session=True)
    merge = command("merge", "have an agent resolve the conflicts that stop `apply`", session=True)
    commit = command("commit", "make a branch from HEAD with a commit for each task", session=True)
    pr = command("pr", "push that branch and open a draft pull request", session=True)
    for parser in (discard, merge, commit, pr):
        parser.add_argument("--run", metavar="ID", help="the run or team; default: the newest that changed files")
    for parser in (commit, pr):
        parser.add_argument("--branch", metavar="NAME", help="default: the run's own, or a new one under teams-tui/")
        parser.add_argument("--no-edit", dest="edit", action="store_false", help="take the messages as drafted")
    commit.add_argument(
        "--allow", action="append", default=[], metavar="PREFIX", help="let such checks leave the sandbox"
    )
    pr.add_argument("--watch", action="store_true", help="send failing checks back to the run, and push its fixes")
    _session_options(pr, output=False)
    _session_options(merge)
    prune = command("prune", "free the disk of worktrees and caches that hold nothing unsaved")
    prune.add_argument("session", nargs="?", help="default: all of this project's")
    prune.add_argument("--dry-run", action="store_true", help="only list them")
    prune.add_argument("--refs", action="store_true", help="also drop the refs of applied work, and so its diff")
    command("audit", "verify the teams' stored hash chains", session=True)
    mcp = command("mcp", "serve the leader's tools on stdio, to your own agent")
    mcp.add_argument("--resume", nargs="?", const="", metavar="SESSION", help="continue this session, or the newest")
    _session_options(mcp, output=False)
    return top, list(commands.choices)


def parse(words: Sequence[str]) -> dict[str, Any]:
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words = ["console", *words]
    parser, commands = _parser()
    if words[0] == "console" and (late := next((word for word in words[1:] if word in commands), None)):
        if parser.parse_known_args(words)[1]:
            parser.error(f"options follow the command: teams-tui {late} …")
    elif " " in words[0]:
        parser.error(f"to give the leader a goal, use: teams-tui ask {words[0]!r}")
    arguments, rest = parser.parse_known_args(words)
    # Before Python 3.12, argparse takes no further operand after an option.
    if arguments.command == "tell" and not any(word.startswith("--") for word in rest):
        if len(operands := [*vars(arguments).pop("words"), *rest]) not in (1, 2):
            parser.error('write: teams-tui tell [SESSION] --task ID "MESSAGE"')
        return vars(arguments) | {"session": operands[0] if operands[1:] else None, "message": operands[-1]}
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return vars(arguments)
