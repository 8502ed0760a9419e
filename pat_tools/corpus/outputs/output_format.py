"""How a command's results become bytes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pat_tools.corpus.source import Source
from pat_tools.formats import kinds


@dataclass(frozen=True)
class OutputFormat[Result]:
    """How results are written. Several can share a file only if there is a `header`, which may be empty."""

    ending: str  # such as ".f0.csv"; its last suffix must be in `kinds.WRITTEN`
    chunks: Callable[[Source, Result], Iterable[bytes]]
    header: bytes | None = None
    binary: bool = False
    # The ending of a file beside it, and that file's line for a chunk at an offset in the first.
    index: tuple[str, Callable[[bytes, str, int], bytes]] | None = None

    @property
    def kind(self) -> str:
        return kinds.WRITTEN[kinds.ending("_" + self.ending)]
