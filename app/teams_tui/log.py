"""Where tracebacks and libraries' complaints go: a file for each session, with secrets masked.

Code logs through the standard library. The file is the one that the running task, or thread, has inherited.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache
from logging.handlers import RotatingFileHandler
from pathlib import Path

from teams_tui.schema.errors import Error, InternalError, UserError, root_cause
from teams_tui.schema.limits import MB
from teams_tui.workspace.secrets import mask, secrets_in

SESSION_LOG = "session.log"
GENERAL_LOG = "teams-tui.log"
"""In the state folder, for faults outside any session."""
_LIBRARIES = ("acp", "mcp", "hypercorn")
_LINE = "%(asctime)s %(levelname)s %(name)s: %(message)s"

logger = logging.getLogger("teams_tui")


class LogFile(RotatingFileHandler):
    def __init__(self, path: Path, secrets: Iterable[str]) -> None:
        super().__init__(path, maxBytes=2 * MB, backupCount=1, encoding="utf-8", errors="replace", delay=True)
        self.setFormatter(logging.Formatter(_LINE))
        self.path = path
        self.secrets = set(secrets)
        self.has_faults = False

    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record), self.secrets)

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by the journal. A complaint here would be written over the console."""


_current: ContextVar[LogFile | None] = ContextVar("log", default=None)


class _ToCurrentFile(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if file := _current.get():
            file.handle(record)


@cache
def _connect_loggers() -> None:
    for name in (logger.name, *_LIBRARIES):
        logging.getLogger(name).addHandler(_ToCurrentFile())
    logger.setLevel(logging.INFO)
    # The handlers of a program that uses our API would not mask anything.
    logger.propagate = False


@contextmanager
def logging_to(path: Path, environ: Mapping[str, str]) -> Iterator[LogFile]:
    """What looks secret in `environ` is masked."""
    _connect_loggers()
    secrets = {secret for name, value in environ.items() for secret in secrets_in(name, value)}
    with closing(LogFile(path, secrets)) as file:
        earlier = _current.get()
        _current.set(file)
        try:
            yield file
        finally:
            _current.set(earlier)


@cache
def capture_asyncio() -> None:
    """For a process of our own, where its complaints would be written over the console."""
    logging.getLogger("asyncio").addHandler(_ToCurrentFile())


def keep_out_of_log(secrets: Iterable[str]) -> None:
    if file := _current.get():
        file.secrets = file.secrets.union(secrets)


def as_error(error: BaseException) -> Error:
    """Any exception as one of ours."""
    error = root_cause(error)
    if isinstance(error, Error):
        return error
    if isinstance(error, OSError):
        logger.warning("The system refused something", exc_info=error)
        return UserError(str(error))
    return as_fault(error)


def as_fault(error: BaseException) -> InternalError:
    """Log the traceback of an error that should not have happened. The result names the log."""
    logger.error("Internal error", exc_info=error)
    message = f"internal error: {type(error).__name__}: {error}"
    if file := _current.get():
        message, file.has_faults = mask(message, file.secrets), True
    return InternalError(message + where_logged())


def where_logged() -> str:
    """To go at the end of a message."""
    file = _current.get()
    return f" (the log has more: {file.path})" if file else ""


def describe(error: BaseException) -> str:
    return str(as_error(error))
