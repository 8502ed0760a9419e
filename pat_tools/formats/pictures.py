"""Pictures as PNG, PDF or SVG. Only encoding one loads matplotlib."""

import io
import os
import warnings
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from pat_tools.errors import UsageError, require_extra

# Draws on a matplotlib figure.
type Picture = Callable[[Any], None]
# Without a date, the same picture is the same bytes.
KINDS: dict[str, dict[str, None]] = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
STYLE: Any = {"svg.hashsalt": "pat", "text.parse_math": False, "font.size": 9, "axes.titlelocation": "left"}


def check(path: str | os.PathLike[str] | None) -> None:
    """Refuse, before any work, what `encode` could not do."""
    if path is not None and PurePath(path).suffix.lower() not in KINDS:
        raise UsageError(
            f"--plot takes a file ending in {', '.join(KINDS)}, or a folder/, not {os.fspath(path)!r}"
        )
    require_extra("matplotlib", "plot", "--plot")


def encode(picture: Picture, path: str | os.PathLike[str]) -> bytes:
    """Render a picture in the format that the path's ending names."""
    import logging

    # Its notes about font caches and unwritable folders would make cron send mail.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    ending, buffer = PurePath(path).suffix.lower(), io.BytesIO()
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(12, 6), dpi=120, layout="constrained")
        picture(figure)
        figure.savefig(buffer, format=ending[1:], metadata=KINDS[ending])
    return buffer.getvalue()
