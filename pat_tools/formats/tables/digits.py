"""Columns of numbers as text, four bytes at a time. `%` formatting would take a tenth of a corpus run."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from pat_tools.dsp.arrays import Floats

# Stand-ins that no UTF-8 holds: for nothing, for a row's name, and for a missing number.
BLANK, NAME, GAP = b"\xff", b"\xfe", b"\xfd"
LARGEST = 1e18  # of a number's digits, read as an integer
GROUP = 1000  # A word holds one mark, such as a comma, and then three digits.


def words(texts: Iterable[bytes], width: int = 1) -> Floats:
    """A row of `width` words for each text. BLANK has all its bits set, so `|` can blank any byte."""
    padded = b"".join(text.ljust(4 * width, BLANK) for text in texts)
    return np.frombuffer(padded, np.uint32).reshape(-1, width)


_ZEROS = words(BLANK + b"%03d" % number for number in range(GROUP)).ravel()
_LEADING = words(BLANK + b"%d" % number for number in range(GROUP)).ravel()
_STARTS = words([b",", b",-", b"," + GAP]).ravel()
_POINT, _NOTHING = words([b".", b""]).ravel()
_KEEPING = words(bytes(count) for count in (0, 2, 3, 4)).ravel()  # 0 to 3 digits, and their mark


@cache
def _fractions(decimals: tuple[int, ...]) -> tuple[Floats, Floats, list[Floats]]:
    """Each column's scale, the factor that fills its groups of decimals, and each group's mask."""
    places, groups = np.array(decimals)[:, None], -(-max(decimals) // 3)
    masks = [_KEEPING[(places - 3 * group).clip(0, 3)] for group in range(groups)]
    return 10**places, 10 ** (3 * groups - places), masks


def cells(values: Floats, decimals: tuple[int, ...]) -> Floats:
    """Values (columns, rows) as words (places, rows). Each begins with a comma, and NaN becomes GAP."""
    scales, fills, masks = _fractions(decimals)
    scaled = np.rint(values * scales)
    sizes = np.abs(scaled)
    is_absent = ~(sizes < LARGEST)
    sizes[is_absent] = 0
    whole, fraction = np.divmod(sizes.astype(np.int64), scales)
    groups = -(-len(str(whole.max())) // 3)
    text = np.empty((len(values), 1 + groups + len(masks), values.shape[1]), np.uint32)
    text[:, 0] = _STARTS.take(np.where(is_absent, 2, scaled < 0))
    for group in range(groups):
        part = whole // GROUP**group if group else whole
        own = _LEADING.take(part, mode="clip")
        if group < groups - 1:
            own = np.where(part < GROUP, own, _ZEROS.take(part % GROUP))
        text[:, groups - group] = np.where(part, own, _NOTHING) if group else own
    fraction *= fills
    for group, mask in reversed(list(enumerate(masks))):
        fraction, part = np.divmod(fraction, GROUP) if group else (fraction, fraction)
        text[:, 1 + groups + group] = _ZEROS.take(part) & (_NOTHING if group else _POINT) | mask
    text[:, 1:] |= (is_absent * _NOTHING)[:, None]
    return text.reshape(-1, values.shape[1])
