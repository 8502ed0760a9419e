"""Warnings about recordings that did not fail, gathered into one line for each kind."""

from collections.abc import Container, Iterable

from pat_tools.errors import notify

NAMED = 3


class Notices:
    """Collects notices. One that is listed in `routine` is left out if it applies to every recording."""

    def __init__(self, routine: Container[str] = ()) -> None:
        self._routine, self._all = routine, set[str]()
        self._names: dict[str, dict[str, None]] = {}

    def add(self, name: str, notices: Iterable[str]) -> None:
        self._all.add(name)
        for notice in notices:
            self._names.setdefault(notice, {})[name] = None

    @property
    def lines(self) -> list[str]:
        lines = []
        for notice, names in self._names.items():
            if len(names) < len(self._all) or notice not in self._routine:
                others = len(names) - NAMED
                more = f" and {others} more of the {len(self._all)} recordings" if others > 0 else ""
                lines.append(f"{', '.join(list(names)[:NAMED])}{more}: {notice}")
        return lines

    def say(self) -> None:
        for line in self.lines:
            notify(line)
