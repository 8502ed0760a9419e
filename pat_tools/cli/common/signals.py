"""How a command ends when a signal asks it to: quietly, and with its unfinished files removed."""

import signal
import sys
from types import FrameType

ENDING_SIGNALS = signal.SIGINT, signal.SIGHUP, signal.SIGTERM
_received = 0


def install() -> None:
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _leave)
    sys.unraisablehook = _lost


def finish() -> None:
    """Exit as a shell reports any signal that came, even if a library has turned it into another error."""
    for number in *ENDING_SIGNALS, signal.SIGALRM:
        signal.signal(number, signal.SIG_IGN)  # Only Python's own clearing up is left.
    if _received:
        sys.exit(128 + _received)


def _leave(number: int, frame: FrameType | None) -> None:
    """A terminal that closes sends two signals, and the second must not cut the clearing up short."""
    global _received
    if _received and isinstance(sys.exception(), SystemExit):
        return
    _received = _received or number
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame:  # Some extension modules abort the process if their import is interrupted.
        _leave_soon()
    else:
        sys.exit(128 + _received)


def _leave_soon() -> None:
    signal.signal(signal.SIGALRM, _leave)
    signal.setitimer(signal.ITIMER_REAL, 0.01)


def _lost(unraisable: sys.UnraisableHookArgs) -> None:
    """The exit was raised where Python ignores exceptions, as in a finalizer, so it is raised again."""
    if _received:
        _leave_soon()
    else:
        sys.__unraisablehook__(unraisable)
