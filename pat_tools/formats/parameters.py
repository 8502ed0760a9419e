"""A vocoder's parameters as HDF5 or NPZ. The two large arrays pass through in blocks of rows."""

import io
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, tee
from operator import itemgetter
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
METADATA_BYTES = 8192  # hold every array's description, so that none comes after a large array
type Blocks = Iterable[tuple[Floats, Floats]]
type Chunks = Iterator[Any]  # bytes, or views of arrays


def _scratch() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(IN_MEMORY, prefix="pat-")


def _drained(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")


def apart(blocks: Blocks, *, can_wait: bool) -> list[Chunks]:
    """The bytes of each large array. Blocks that `can_wait` are made only as they are written."""
    chunks = ([rows.data.cast("B") for rows in both] for both in blocks)
    if can_wait:
        return [map(itemgetter(number), each) for number, each in enumerate(tee(chunks))]
    files = [tempfile.TemporaryFile(prefix="pat-") for _ in LARGE]  # noqa: SIM115
    for both in chunks:
        for file, chunk in zip(files, both, strict=True):
            file.write(chunk)
    return list(map(_drained, files))


class _Head(io.BytesIO):
    """An HDF5 file that is not lengthened to hold the large arrays."""

    length = 0

    def truncate(self, size: int | None = None) -> int:
        self.length = size or 0
        return self.length


def as_hdf5(small: Mapping[str, Any], shape: tuple[int, int], large: Sequence[Chunks]) -> Chunks:
    """HDF5 sets aside the file's end for the large arrays, and they go there without being copied.

    This uses h5py's low-level interface, as the usual one takes longer than a sentence's analysis.
    """
    from h5py import h5d, h5f, h5fd, h5p, h5s, h5t

    (access := h5p.create(h5p.FILE_ACCESS)).set_fileobj_driver(h5fd.fileobj_driver, head := _Head())
    access.set_meta_block_size(METADATA_BYTES)
    root, layout = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.DATASET_CREATE)
    for each in root, layout:
        each.set_obj_track_times(False)
    with closing(h5f.create(b"%d" % id(head), h5f.ACC_TRUNC, root, access)) as file:
        for name, value in small.items():
            is_count = isinstance(value, int)
            array = np.asarray(value, np.int64 if is_count else np.float64, order="C")
            kind = h5t.NATIVE_INT64 if is_count else h5t.NATIVE_DOUBLE
            space = h5s.create_simple(array.shape)
            h5d.create(file, name.encode(), kind, space, layout).write(h5s.ALL, h5s.ALL, array, kind)
        layout.set_alloc_time(h5d.ALLOC_TIME_EARLY)
        layout.set_fill_time(h5d.FILL_TIME_NEVER)
        space = h5s.create_simple(shape)
        places = [
            h5d.create(file, name.encode(), h5t.NATIVE_FLOAT, space, layout).get_offset() for name in LARGE
        ]
    done, content = 0, head.getvalue()
    parts: list[Iterable[Any]] = []
    for place, chunks in sorted(zip(places, large, strict=True), key=itemgetter(0)):
        parts += [content[done:place].ljust(place - done, b"\0")], chunks
        done = place + 4 * shape[0] * shape[1]
    return chain(*parts, [content[done:].ljust(head.length - done, b"\0")])


def as_npz(small: Mapping[str, Any], shape: tuple[int, int], large: Sequence[Chunks]) -> Chunks:
    with zipfile.ZipFile(scratch := _scratch(), "w") as archive:

        def member(name: str) -> IO[bytes]:
            return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)

        for name, value in small.items():
            with member(name) as file:
                np.save(file, value)
        for name, chunks in zip(LARGE, large, strict=True):
            with member(name) as file:
                npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
                file.writelines(chunks)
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
