"""Where a file's sound really ends.

Both libraries trust a header's length. They say nothing when a file was cut short, when its recorder died
before correcting the header, or when another file was joined to it.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, Literal, NamedTuple

from pat_tools.errors import InputError

HEADER_BYTES, BLOCK_BYTES = 2**16, 2**20
PADDING = 512  # bytes that may follow the samples without being sound, as when a recorder fills its sector
# Writers that cannot seek put sizes near 2^31, 2^32 or 2^63 in the header.
OPEN_SIZES = range(0x7EFF_0000, 0x8000_1000), range(0xFFFF_0000, 2**32), range(2**62, 2**64)
USUAL_HEADERS = 36, 44  # bytes that some apps count into the size of the samples
CHUNK_NAME = re.compile(rb"[A-Za-z0-9_ (]{3}[A-Za-z0-9_ )\0]")
TAG = re.compile(rb"LIST....(?:INFO|adtl)|(?:id3|ID3) ....ID3|ID3[\2-\4]\0|APETAGEX", re.DOTALL)
METADATA = re.compile(rb"\0?(?:LIST....(?:INFO|adtl)|iXML|axml|bext|_PMX|id3 |ID3 |APETAGEX)", re.DOTALL)
ID3_START = re.compile(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", re.DOTALL)
TEXT = re.compile(rb"[ -~\s]+")
WAV_START = re.compile(rb"RIFF....WAVEfmt ", re.DOTALL)
OLD_TAG_BYTES = 128  # ID3v1
FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
MP4_START = re.compile(rb"\0\0\0.ftyp", re.DOTALL)
ASF_START = re.compile(re.escape(bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")))
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
OGG_PAGE, OGG_HEADER_BYTES, OGG_LAST_PAGE = b"OggS\0", 27, 4
OGG_FIRST_PAGE = re.compile(OGG_PAGE + b"\2" + bytes(8))  # its flag, and a granule position of 0


class Chunks(NamedTuple):
    """The layout of a format that is made of named chunks."""

    first: int
    name_bytes: int
    size_bytes: int
    order: Literal["little", "big"]
    alignment: int
    prefix: int = 0  # bytes in the sound's chunk before its samples
    counts_header: bool = False

    def at(self, file: BinaryIO, offset: int) -> tuple[bytes, int, int] | None:
        """The name of the chunk there, where its content starts, and that content's size."""
        length = self.name_bytes + self.size_bytes
        if len(head := os.pread(file.fileno(), length, offset)) < length:
            return None
        size = int.from_bytes(head[self.name_bytes :], self.order) - length * self.counts_header
        return head[:4], offset + length, max(size, 0)

    def aligned(self, offset: int) -> int:
        return offset + -offset % self.alignment


RIFF = Chunks(12, 4, 4, "little", 2)
LAYOUTS = {
    b"RIFF": RIFF,
    b"RF64": RIFF,
    b"RIFX": Chunks(12, 4, 4, "big", 2),
    b"FORM": Chunks(12, 4, 4, "big", 2, prefix=8),
    b"riff": Chunks(40, 16, 8, "little", 8, counts_header=True),  # Wave64
    b"caff": Chunks(8, 4, 8, "big", 1, prefix=4),
}
AU, MAT5 = b".snd", b"MATL"


class Extent(NamedTuple):
    """The bytes that hold a file's samples."""

    start: int
    end: int
    misstated: bool = False  # by its header, so that libsndfile would read more or less


def truncated(stated: float, held: float, unit: str) -> InputError:
    return InputError(f"it is truncated: its header states {stated:.12g} {unit}, and it holds {held:.12g}")


def joined() -> InputError:
    return InputError("it is several files joined end to end; join their sound with sox or ffmpeg instead")


def chunks(file: BinaryIO, start: int, end: int, overlap: int = 0) -> Iterator[bytes]:
    for at in range(start, end, BLOCK_BYTES):
        yield os.pread(file.fileno(), min(BLOCK_BYTES + overlap, end - at), at)


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def extent(file: BinaryIO, head: bytes) -> Extent | None:
    """The extent of the samples in a WAV, AIFF, CAF, AU or related file that begins with `head`."""
    magic, size = head[:4], _size(file)
    # When libsndfile writes to a pipe, it puts the header twice before the samples and once after them.
    if magic in (b"riff", b"caff", MAT5) and (length := head.find(head[:16], 1)) > 0:
        closed = os.pread(file.fileno(), 16, size - length) == head[:16]
        if closed and size >= 3 * length:
            return Extent(2 * length, size - length, misstated=True)
    if not (found := _stated(file, head)):
        return None
    (start, stated), layout = found, LAYOUTS.get(magic, RIFF)
    held = size - start
    if stated == held:
        return Extent(start, size)
    counted = {start, start - 8, *USUAL_HEADERS}
    if stated > held and stated - held not in counted and not any(stated in sizes for sizes in OPEN_SIZES):
        raise truncated(stated, held, "bytes")
    for end in sorted(start + stated - extra for extra in counted):
        if start <= end < size and TAG.match(os.pread(file.fileno(), 16, end)):
            return Extent(start, end, misstated=True)
    for end in range(start + stated, size + 1, 2**32):  # A size of 32 bits wraps around.
        if os.pread(file.fileno(), 5, end).lstrip(b"\0").startswith(magic):
            raise joined()
        if _is_soundless(file, layout, end):
            return Extent(start, end, misstated=end > start + stated)
    if layout is RIFF:
        _refuse_another(file, WAV_START, start, b"WAVEfmt ")
    end = _before_tags(file, layout, start)
    return Extent(start, end, misstated=end < size or stated < held)


def _stated(file: BinaryIO, head: bytes) -> tuple[int, int] | None:
    """Where the samples start, and how many bytes the header gives them."""
    if head.startswith(AU):
        return int.from_bytes(head[4:8]), int.from_bytes(head[8:12])
    if not (layout := LAYOUTS.get(head[:4])):
        return None
    offset = layout.first
    while (chunk := layout.at(file, offset)) and CHUNK_NAME.match(chunk[0]):
        name, start, size = chunk
        if name in (b"data", b"SSND"):
            size = int.from_bytes(head[28:36], "little") if head.startswith(b"RF64") else size
            unused = int.from_bytes(os.pread(file.fileno(), 4, start)) if name == b"SSND" else 0
            return start + layout.prefix + unused, max(size - layout.prefix - unused, 0)
        if (offset := layout.aligned(start + size)) > _size(file):
            break
    return None


def _is_soundless(file: BinaryIO, layout: Chunks, offset: int) -> bool:
    """Whether only chunks, tags, text and padding lie from `offset` to the end."""
    size = _size(file)
    while size - offset > PADDING:
        start = os.pread(file.fileno(), PADDING, offset)
        if length := id3_length(start):
            if os.pread(file.fileno(), 2, offset + length) > b"\xff\xe0":
                raise joined()  # with an MP3
            return True
        if METADATA.match(start) or (start.isascii() and TEXT.fullmatch(start) and len(set(start)) > 16):
            return True
        # Some writers do not align their chunks.
        for place in layout.aligned(offset), offset:
            chunk = layout.at(file, place)
            if chunk and CHUNK_NAME.match(chunk[0]) and chunk[1] + chunk[2] <= size + 1:
                offset = chunk[1] + chunk[2]
                break
        else:
            return all(block == bytes(len(block)) for block in chunks(file, offset, size))
    return True


def id3_length(start: bytes) -> int:
    """The length of the ID3 tag that these bytes begin with, or 0."""
    if not ID3_START.match(start):
        return 0
    return 10 + sum(byte << 7 * place for place, byte in enumerate(start[9:5:-1]))


def _before_tags(file: BinaryIO, layout: Chunks, earliest: int) -> int:
    """The end of samples whose length is unknown."""
    size = _size(file)
    start = max(earliest, size - BLOCK_BYTES)
    tail = os.pread(file.fileno(), size - start, start)
    # One search for each word is many times quicker than one for the whole pattern.
    for place in sorted(tail.find(word) for word in (b"LIST", b"id3 ", b"ID3", b"APETAGEX")):
        if place >= 0 and TAG.match(tail, place) and _is_soundless(file, layout, start + place):
            return start + place
    return size - OLD_TAG_BYTES * tail[-OLD_TAG_BYTES:].startswith(b"TAG")


def check(file: BinaryIO, head: bytes, frames: int) -> None:
    """Refuse a FLAC or SPHERE file of which libsndfile's `frames` are not all, or not enough."""
    if head.startswith(b"fLaC"):
        _refuse_another(file, FLAC_START, 1, b"fLaC")
    count = re.search(rb"sample_count -i (\d+)", head) if head.startswith(b"NIST_1A") else None
    if count and int(count[1]) > frames:
        raise truncated(int(count[1]), frames, "samples")


def check_container(file: BinaryIO, last_packet: int) -> list[str]:
    """Refuse a truncated or joined file that FFmpeg has read up to `last_packet`. Return any notices."""
    head, size = os.pread(file.fileno(), HEADER_BYTES, 0), _size(file)
    for signature in MP4_START, ASF_START:
        if signature.match(head):
            _refuse_another(file, signature, last_packet)
    if ASF_START.match(head) and (at := head.find(ASF_PROPERTIES)) > 0:
        stated = int.from_bytes(head[at + 40 : at + 48], "little")
        if stated > size:
            raise truncated(stated, size, "bytes")
    return _check_last_page(file) if head.startswith(OGG_PAGE) else []


def _refuse_another(file: BinaryIO, signature: re.Pattern[bytes], start: int, word: bytes = b"") -> None:
    """A `word` of the signature is found several times faster than the whole pattern."""
    if any(word in each and signature.search(each) for each in chunks(file, start, _size(file), overlap=16)):
        raise joined()


def _check_last_page(file: BinaryIO) -> list[str]:
    """Ogg states no length, so only its last page shows a cut."""
    tail = os.pread(file.fileno(), HEADER_BYTES, max(_size(file) - HEADER_BYTES, 0))
    page = tail[tail.rfind(OGG_PAGE) :].ljust(OGG_HEADER_BYTES, b"\1")
    if len(page) < _page_length(page):
        raise InputError("it is truncated: its last Ogg page is cut short")
    return [] if page[5] & OGG_LAST_PAGE else ["its Ogg stream has no last page, so it may be truncated"]


def _page_length(start: bytes) -> int:
    """The length of the Ogg page that these bytes begin with, by its table of segments."""
    count = start[OGG_HEADER_BYTES - 1]
    return OGG_HEADER_BYTES + count + sum(start[OGG_HEADER_BYTES : OGG_HEADER_BYTES + count])


def ogg_links(file: BinaryIO) -> list[Extent]:
    """The links of a chained Ogg file, each of which is an Ogg file itself. Other formats have none."""
    if os.pread(file.fileno(), len(OGG_PAGE), 0) != OGG_PAGE:
        return []
    size, starts, previous_end = _size(file), [], -1
    for number, block in enumerate(chunks(file, 0, size, overlap=len(OGG_FIRST_PAGE.pattern) - 1)):
        for match in OGG_FIRST_PAGE.finditer(block):
            # Streams that play together, such as a picture and its sound, have adjacent first pages.
            if (at := number * BLOCK_BYTES + match.start()) != previous_end:
                starts.append(at)
            page = os.pread(file.fileno(), OGG_HEADER_BYTES + 255, at)
            previous_end = at + _page_length(page.ljust(OGG_HEADER_BYTES, b"\0"))
    return [Extent(start, end) for start, end in pairwise([*starts, size])]
