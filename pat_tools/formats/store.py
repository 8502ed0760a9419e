"""Model files: HDF5 with a kind, a format version, settings, a training summary and arrays."""

import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pat_tools import __version__
from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError
from pat_tools.formats.files import read_bytes

FORMAT_VERSION = 2
PRODUCER = "pat-tools"
LARGEST_BYTES = 2**28
MOST_ARRAYS = 1000
SIGNATURE = b"\x89HDF\r\n\x1a\n"


class ForeignFile(InputError):
    """An HDF5 file that another program wrote."""


@dataclass(frozen=True)
class ModelFile:
    kind: str
    parts: ModelParts
    format_version: int = FORMAT_VERSION


def encode(model: ModelFile) -> bytes:
    import h5py  # Workers are sent their models, and start sooner without it.

    buffer = io.BytesIO()
    texts = {
        "producer": f"{PRODUCER} {__version__}",
        "kind": model.kind,
        "settings": json.dumps(model.parts.settings),
        "summary": json.dumps(model.parts.summary),
    }
    if model.parts.inputs:
        texts["inputs"] = json.dumps(model.parts.inputs)
    # This layout keeps checksums of its own structure, and Fletcher-32 adds them for the arrays.
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for name, text in texts.items():
            file.attrs[name] = np.bytes_(text)  # variable-length text would go unchecked
        for name, array in model.parts.arrays.items():
            file.create_dataset(name, data=array, chunks=array.shape, fletcher32=True, track_times=False)
    return buffer.getvalue()


def read(path: str | Path) -> ModelFile:
    """Read through memory, which needs neither seeking nor locks."""
    import h5py

    content = read_bytes(path, LARGEST_BYTES + 1)
    if not content.startswith(SIGNATURE):
        raise InputError("it is not a model: not an HDF5 file")
    if len(content) > LARGEST_BYTES:
        raise InputError(f"it is larger than a model may be ({LARGEST_BYTES >> 20} MB)")
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            return _decode(file)
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise InputError(f"it is a damaged model ({error})") from error


def _decode(file: Any) -> ModelFile:
    def text(name: str) -> str:
        return str(np.asarray(file.attrs[name]).astype(str))

    if "producer" not in file.attrs or not text("producer").startswith(PRODUCER):
        raise ForeignFile(f"it is an HDF5 file, but not a {PRODUCER} model")
    version = int(file.attrs["format_version"])
    if version > FORMAT_VERSION:
        raise InputError(f"it has format {version}; this release reads up to {FORMAT_VERSION}, so upgrade it")
    settings, summary = dict(json.loads(text("settings"))), dict(json.loads(text("summary")))
    listed = dict(json.loads(text("inputs"))) if "inputs" in file.attrs else {}
    inputs = {network: list(map(str, names)) for network, names in listed.items()}
    return ModelFile(text("kind"), ModelParts(settings, summary, _arrays(file), inputs), version)


def _arrays(file: Any) -> dict[str, Floats]:
    """Through h5py's low-level interface. The usual one takes a third longer on the built-in model."""
    from h5py import h5d, h5l, h5o, h5s

    if len(file) > MOST_ARRAYS:
        raise InputError(f"it has more than {MOST_ARRAYS} arrays")
    arrays, room, group = {}, LARGEST_BYTES, file.id
    for name in file:
        is_here = group.links.get_info(name.encode()).type == h5l.TYPE_HARD
        item = h5o.open(group, name.encode()) if is_here else None
        layout = item.get_create_plist() if isinstance(item, h5d.DatasetID) else None
        if not item or not layout or layout.get_layout() == h5d.VIRTUAL or layout.get_external_count():
            raise InputError(f"its {name!r} is a link or a group, not an array held in the file")
        shape, dtype = item.shape, item.dtype
        chunk = layout.get_chunk() if layout.get_layout() == h5d.CHUNKED else ()
        room -= max(math.prod(shape), math.prod(chunk)) * dtype.itemsize
        if room < 0:
            raise InputError(f"its arrays are larger than a model may be ({LARGEST_BYTES >> 20} MB)")
        arrays[name] = np.empty(shape, dtype)
        if is_numeric := dtype.kind in "fiu":
            item.read(h5s.ALL, h5s.ALL, arrays[name])
        if not is_numeric or not np.isfinite(arrays[name]).all():
            raise InputError(f"its {name!r} is not an array of finite numbers")
    return arrays
