"""What a training has done so far, kept beside its output so that it can resume after a kill."""

import glob
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pat_tools.checked import ModelParts
from pat_tools.corpus.source import Name
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.iteration import STAGE, Saved
from pat_tools.errors import InputError, InputsFailed, naming
from pat_tools.formats import store
from pat_tools.formats.files import STANDARD, atomic, is_replaced

KIND = "checkpoint"


@dataclass(frozen=True)
class Checkpoint:
    """An `iteration.CheckpointStore`. Stages are kept as model files, so loading one runs no code."""

    folder: Path | None = None  # also for scratch files, which every worker can reach
    lasting: bool = False

    def load(self, stage: str) -> Saved | None:
        with suppress(OSError, InputError):
            if self.folder and self.lasting:
                found = store.read(self.folder / stage).parts
                return found.arrays, found.summary
        return None

    def save(self, stage: str, arrays: Mapping[str, Floats], facts: dict[str, Any]) -> None:
        if self.folder and self.lasting:
            # A run that overlaps this one may have finished, and removed the folder.
            with naming(self.folder), suppress(FileNotFoundError), atomic(self.folder / stage) as file:
                file.write(store.encode(store.ModelFile(KIND, ModelParts({}, facts, dict(arrays)))))


@contextmanager
def beside(output: Name | None, cache_key: str | None, *, shared: bool) -> Iterator[Checkpoint]:
    """It lasts if there is a file to `output`, and a `cache_key` by which to know the same training again.

    Otherwise it is temporary, and lies in the current folder if it must be `shared` with other machines.
    """
    path = os.fspath(output or STANDARD)
    if cache_key is None or not is_replaced(path):
        with tempfile.TemporaryDirectory(prefix=".pat-", dir=os.getcwd() if shared else None) as name:
            yield Checkpoint(Path(name))
        return
    home, name = os.path.split(path)
    # The name is cut to fit, and its checksum tells it from others that begin alike.
    prefix = os.path.join(home, f".{name[:50]}.{zlib.crc32(os.fsencode(name)):08x}.training-")
    for other in set(glob.glob(glob.escape(prefix) + "?" * len(cache_key))) - {prefix + cache_key}:
        shutil.rmtree(other, ignore_errors=True)
    with naming(path):
        (folder := Path(prefix + cache_key)).mkdir(exist_ok=True)
    try:
        yield Checkpoint(folder, lasting=True)
    except InputError as error:
        # It would only fail again, unless a disk or a worker failed after every recording had been read.
        if not (isinstance(error, InputsFailed) and (folder / STAGE).exists()):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    else:
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):
            folder.rmdir()
