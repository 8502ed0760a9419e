"""A vocoder's parameters as HDF5 or NPZ. The two large arrays pass through in blocks of rows."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.spool import IN_MEMORY
from pat_tools.errors import InputError
from pat_tools.formats import kinds
from pat_tools.formats.files import read_bytes

ENDINGS = {"h5": ".params.h5", "npz": ".params.npz"}
LARGE = "envelope", "aperiodicity"
type Blocks = Iterable[tuple[Floats, Floats]]


def _scratch() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(IN_MEMORY, prefix="pat-")


def _drained(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")


def as_hdf5(small: Mapping[str, Any], shape: tuple[int, int], blocks: Blocks) -> Iterator[bytes]:
    """Through h5py's low-level interface, as the usual one takes longer than a sentence's analysis."""
    import h5py
    from h5py import h5d, h5p, h5s, h5t

    (layout := h5p.create(h5p.DATASET_CREATE)).set_obj_track_times(False)
    with h5py.File(scratch := _scratch(), "w") as file:
        for name, value in small.items():
            array = np.asarray(value)
            kind, space = h5t.py_create(array.dtype), h5s.create_simple(array.shape)
            h5d.create(file.id, name.encode(), kind, space, layout).write(h5s.ALL, h5s.ALL, array)
        space, done = h5s.create_simple(shape), 0
        large = [h5d.create(file.id, name.encode(), h5t.IEEE_F32LE, space, layout) for name in LARGE]
        for both in blocks:
            space.select_hyperslab((done, 0), both[0].shape)
            for dataset, rows in zip(large, both, strict=True):
                dataset.write(h5s.create_simple(rows.shape), space, rows)
            done += len(rows)
    return _drained(scratch)


def as_npz(small: Mapping[str, Any], shape: tuple[int, int], blocks: Blocks) -> Iterator[bytes]:
    with zipfile.ZipFile(scratch := _scratch(), "w") as archive, _scratch() as held:

        def member(name: str) -> IO[bytes]:
            return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)

        for name, value in small.items():
            with member(name) as file:
                np.save(file, value)
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        with member(LARGE[0]) as file:
            npy.write_array_header_1_0(file, header)
            for first, second in blocks:
                file.write(first.data.cast("B"))
                held.write(second.data.cast("B"))
        with member(LARGE[1]) as file:
            npy.write_array_header_1_0(file, header)
            file.writelines(_drained(held))
    return _drained(scratch)


def is_binary(path: str) -> bool:
    """Whether a file is HDF5 or NPZ."""
    return kinds.recognize(read_bytes(path, kinds.HEAD_BYTES)) in (kinds.HDF5, kinds.NPZ)


@contextmanager
def opened(path: str) -> Iterator[Mapping[str, Any]]:
    """The arrays by their names. Those in HDF5 are read only as they are sliced."""
    import h5py

    if not is_binary(path):
        raise InputError("it is neither HDF5 nor NPZ")
    if h5py.is_hdf5(path):
        try:
            file = h5py.File(path, locking=False)
        except OSError as error:
            raise InputError(f"it is damaged ({error})") from error
        with file:
            own = [name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]
            yield dict(file.attrs) | {
                name: file[name] for name in own if isinstance(file[name], h5py.Dataset)
            }
        return
    try:
        with np.load(path) as archive:
            arrays = dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"it is damaged, or holds Python objects ({error})") from error
    yield arrays
