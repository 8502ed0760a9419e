"""The failures that users are told about in one line."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec


class PatError(Exception):
    """A failure whose message says all that a user needs."""


class UsageError(PatError):
    """The request cannot work, whatever the inputs hold. Commands exit with 2."""


class ArgumentError(UsageError, TypeError):
    """A function was given an unknown keyword, or a value of the wrong type."""


class InputError(PatError):
    """A file could not be read, used or written. Commands exit with 1."""


class NotAudio(InputError):
    """No library knows a file's format."""


class InputsFailed(InputError):
    """Some of many inputs failed. The message has a line for each."""

    def __init__(self, failures: list[str]) -> None:
        super().__init__("\n".join(failures))
        self.failures = failures

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return type(self), (self.failures,)


class Notice(UserWarning):
    """Something that a user should know of a run that goes on. Commands print it as one line."""


_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


def notify(message: str) -> None:
    if (collector := _collector.get()) is None:
        warnings.warn(message, Notice, stacklevel=2)
    else:
        collector.append(message)


@contextmanager
def collected_notices(messages: list[str]) -> Iterator[None]:
    """Hold notices back in a list, as a worker must for its parent."""
    with _collector.set(messages):
        yield


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Refuse, before any work, to go on without an optional library."""
    if not find_spec(module):
        raise UsageError(
            f"{purpose} needs {module}; install pat-tools again with the extra {extra}, "
            f"as by pip install '.[{extra}]' or uv tool install '.[{extra}]' in a clone"
        )


@contextmanager
def naming(name: object, *kinds: type[Exception]) -> Iterator[None]:
    """Put the name of the file concerned in front of any failure, or of failures of some `kinds`."""
    caught = kinds or (OSError, InputError)
    try:
        yield
    except BrokenPipeError:
        raise
    except caught as error:
        # A full disk would fail every later file too, after all the work on it.
        kind = PatError if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) else InputError
        raise kind(f"{name}: {getattr(error, 'strerror', None) or error}") from error
