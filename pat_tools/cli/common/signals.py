"""How a command ends when a signal asks it to: quietly, and with its unfinished files removed."""

import signal
import sys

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


def _leave(number: int, _frame: object) -> None:
    """A terminal that closes sends two signals, and the second must not cut the clearing up short."""
    global _received
    if not _received or not isinstance(sys.exception(), SystemExit):
        _received = number
        sys.exit(128 + number)


def _lost(unraisable: sys.UnraisableHookArgs) -> None:
    """The exit was raised where Python ignores exceptions, as in a finalizer, so it is raised again."""
    if _received:
        signal.signal(signal.SIGALRM, lambda *_: _leave(_received, None))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(unraisable)
