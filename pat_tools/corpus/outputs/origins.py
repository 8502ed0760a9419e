"""Which recording an output was made from, so that another recording of the same name cannot replace it."""

import os
from typing import NamedTuple

from pat_tools.corpus.source import Source


class Origin(NamedTuple):
    """An absolute path, the same from the output folder, and a checksum of the recording.

    The path of several recordings is their folder's, with a final slash. All are empty if it is not known.
    """

    path: str = ""
    relative: str = ""
    content: str = ""

    @staticmethod
    def of(source: Source, folder: str) -> Origin:
        """`folder` is the output folder's real path."""
        return Origin(path := source.location, _relative(path, folder), source.checksum())

    def is_where(self, path: str, folder: str) -> bool:
        """Whether a recording at `path` is this one, perhaps edited, converted, or moved with the outputs."""
        if not self.path or path == self.path or _relative(path, folder) == self.relative:
            return True
        if path.endswith("/"):  # A speaker gained or lost a subfolder, or gained a second recording.
            return self.path.startswith(path) or (self.path.endswith("/") and path.startswith(self.path))
        return os.path.splitext(path)[0] == os.path.splitext(self.path)[0] and self.is_gone

    def has_content_of(self, source: Source) -> bool:
        return bool(self.content) and source.checksum() == self.content

    @property
    def is_gone(self) -> bool:
        return not os.path.exists(self.path)


def _relative(path: str, folder: str) -> str:
    return os.path.relpath(path, folder) if path.startswith("/") else path
