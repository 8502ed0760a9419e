"""What is worth saying about recordings that did not fail, in a line for each kind of remark."""

from collections.abc import Container, Iterable
from typing import Self

from pat_tools.errors import notify

NAMED = 3


class Remarks:
    """Says them when its context ends. One that is `usual` goes unsaid if it holds for every recording."""

    def __init__(self, usual: Container[str] = ()) -> None:
        self._usual, self._count = usual, 0
        self._names: dict[str, list[str]] = {}

    def add(self, name: str, remarks: Iterable[str]) -> None:
        self._count += 1
        for remark in remarks:
            self._names.setdefault(remark, []).append(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_failure: object) -> None:
        for remark, names in self._names.items():
            if len(names) < self._count or remark not in self._usual:
                others = len(names) - NAMED
                more = f" and {others} more of the {self._count} recordings" if others > 0 else ""
                notify(f"{', '.join(names[:NAMED])}{more}: {remark}")
