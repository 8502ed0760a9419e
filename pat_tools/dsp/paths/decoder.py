"""The best path through a stream of scores, with a stated look-ahead.

The search within one window is that of `chains`, `slots` or `lattice`, each of which uses the structure of
its own transitions.
"""

from collections.abc import Callable, Iterable

import numpy as np

from pat_tools.dsp.arrays import Floats, Indices
from pat_tools.dsp.blocks import BlockFilter

# From scores with a row for each frame to each frame's state.
type Search = Callable[[Floats], Indices]


def decoder(search: Search, size: int, behind: int, ahead: int) -> BlockFilter:
    """Decides `size` frames at a time. Paths that start differently merge within about a second."""
    return BlockFilter(search, size=size, behind=behind, ahead=ahead)


def decode(search: Search, scores: Iterable[Floats], size: int, context: int) -> Indices:
    """A whole recording's blocks of scores through a `decoder`, in bounded memory."""
    own = decoder(search, size, context, context)
    return np.concatenate([*(states for block in scores for states in own.push(block)), *own.finish()])
